/* gridlog-slurm, which turns one cluster's jobs and nodes into lines. See gridlog-slurm(8). */
#include <getopt.h>
#include <signal.h>
#include <slurm/slurm.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "collector/slurm/poller/poller.h"
#include "lib/base/log.h"
#include "lib/base/number.h"
#include "lib/base/privilege.h"

struct options {
    const char *config_path;
    const char *period;
    const char *output;
    int64_t count;
    bool wants_help;
    bool wants_version;
};

static const struct option flags[] = {
    {"config", required_argument, NULL, 'c'},
    {"period", required_argument, NULL, 'p'},
    {"count", required_argument, NULL, 'n'},
    {"output", required_argument, NULL, 'o'},
    {"help", no_argument, NULL, 'h'},
    {"version", no_argument, NULL, 'V'},
    {0},
};

static void print_help(void)
{
    fputs("Usage: gridlog-slurm [OPTION]...\n"
          "Polls slurmctld, and writes a line whenever a job or node changes.\n"
          "\n"
          "  -c, --config FILE  read this file, not " CONFIG_DEFAULT_PATH "\n"
          "      --period D     the time between polls, from 1s to 1h\n"
          "      --count N      stop after N polls\n"
          "      --output TO    syslog, syslog:SOCKET, stdout or file:PATH\n"
          "  -h, --help         print this help\n"
          "      --version      print the version, and the Slurm release that it is built for\n"
          "\n"
          "To try it: gridlog-slurm --count 1 --output stdout\n",
          stdout);
}

static bool override(const struct options *options, struct config *config, struct error *error)
{
    if (options->period != NULL && !config_set(config, "slurm", "period", options->period, error))
        return error_wrap(error, "--period");
    if (options->output != NULL &&
        !config_set(config, "collector", "output", options->output, error))
        return error_wrap(error, "--output");
    return true;
}

static bool take_flag(struct options *options, int flag, const char *word, struct error *error)
{
    switch (flag) {
    case 'c':
        options->config_path = optarg;
        return true;
    case 'p':
        options->period = optarg;
        return true;
    case 'n':
        return (number_parse(optarg, 0, &options->count) && options->count > 0) ||
               error_set(error, "--count: '%s' is not a whole number above 0", optarg);
    case 'o':
        options->output = optarg;
        return true;
    case 'h':
        options->wants_help = true;
        return true;
    case 'V':
        options->wants_version = true;
        return true;
    case ':':
        return error_set(error, "%s needs a value", word);
    default:
        return optopt != 0 && strncmp(word, "--", 2) != 0
                   ? error_set(error, "there is no option -%c", optopt)
                   : error_set(error, "there is no option %s", word);
    }
}

static bool parse_options(struct options *options, int argc, char **argv, struct error *error)
{
    struct config trial = {0};

    for (int flag; (flag = getopt_long(argc, argv, ":c:h", flags, NULL)) != -1;) {
        if (!take_flag(options, flag, argv[optind - 1], error))
            return false;
    }
    if (optind < argc)
        return error_set(error, "'%s' is not an option", argv[optind]);
    return override(options, &trial, error);
}

static bool run(const struct options *options, struct error *error)
{
    static const char used[] = "grid slurm collector.host collector.output";
    struct config config;

    if (!config_load(&config, options->config_path, used, error) ||
        !override(options, &config, error))
        return false;
    /* Its state and output can be in a folder of Slurm's user. */
    if (!privilege_keep_only(PRIVILEGE(CAP_DAC_OVERRIDE), error))
        return false;
    /* In a pipeline it ends with its reader, as any filter does. */
    if (strcmp(config.output, "stdout") != 0)
        signal(SIGPIPE, SIG_IGN);
    return poller_run(&config, options->count, error);
}

int main(int argc, char **argv)
{
    struct options options = {0};
    struct error error;

    if (!parse_options(&options, argc, argv, &error)) {
        log_say("%s; see gridlog-slurm --help", error.message);
        return EXIT_USAGE;
    }
    if (options.wants_help) {
        print_help();
    } else if (options.wants_version) {
        printf("gridlog-slurm " PACKAGE_VERSION ", for Slurm %d.%02d\n",
               SLURM_VERSION_MAJOR(SLURM_VERSION_NUMBER),
               SLURM_VERSION_MINOR(SLURM_VERSION_NUMBER));
    } else if (!run(&options, &error)) {
        log_say("%s", error.message);
        return EXIT_FAILURE;
    }
    return log_finish(EXIT_SUCCESS);
}
