#include "collector/daemon/options.h"

#include <getopt.h>
#include <stdio.h>
#include <string.h>

#include "collector/sampler/source.h"

static const struct option flags[] = {
    {"config", required_argument, NULL, 'c'},
    {"epoch", required_argument, NULL, 'e'},
    {"awake", required_argument, NULL, 'a'},
    {"count", required_argument, NULL, 'n'},
    {"output", required_argument, NULL, 'o'},
    {"root", required_argument, NULL, 'r'},
    {"probe", no_argument, NULL, 'p'},
    {"help", no_argument, NULL, 'h'},
    {"keep-capabilities", no_argument, NULL, 'k'},
    {"version", no_argument, NULL, 'V'},
    {0},
};

void options_print_help(void)
{
    fputs("Usage: gridlogd [OPTION]...\n"
          "Samples this node once per epoch, and writes the figures as lines.\n"
          "\n"
          "  -c, --config FILE  read this file, not " CONFIG_DEFAULT_PATH "\n"
          "      --epoch D      the time between samples, from 1s to 1h\n"
          "      --awake D      count hardware events for only this much of each epoch\n"
          "      --count N      stop after N samples\n"
          "      --output TO    syslog, syslog:SOCKET, stdout or file:PATH\n"
          "      --root DIR     look for /proc and /sys under this folder\n"
          "      --probe        print which sources were found and their readings, and stop\n"
          "      --keep-capabilities\n"
          "                     as root, drop none of them\n"
          "  -h, --help         print this help\n"
          "      --version      print the version\n"
          "\n"
          "To try it: gridlogd --epoch 1s --count 3 --output stdout\n",
          stdout);
}

static bool override(const struct options *options, struct config *config, struct error *error)
{
    if (options->epoch != NULL && !config_set(config, "collector", "epoch", options->epoch, error))
        return error_wrap(error, "--epoch");
    if (options->awake != NULL && !config_set(config, "collector", "awake", options->awake, error))
        return error_wrap(error, "--awake");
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
    case 'e':
        options->epoch = optarg;
        return true;
    case 'a':
        options->awake = optarg;
        return true;
    case 'n':
        return (number_parse(optarg, 0, &options->count) && options->count > 0) ||
               error_set(error, "--count: '%s' is not a whole number above 0", optarg);
    case 'o':
        options->output = optarg;
        return true;
    case 'r':
        options->root = strcmp(optarg, "/") == 0 ? "" : optarg;
        return true;
    case 'p':
        options->action = options->action == ACTION_COLLECT ? ACTION_PROBE : options->action;
        return true;
    case 'k':
        options->keeps_capabilities = true;
        return true;
    case 'h':
        options->action = ACTION_HELP;
        return true;
    case 'V':
        options->action = ACTION_VERSION;
        return true;
    case ':':
        return error_set(error, "%s needs a value", word);
    default:
        return optopt != 0 && strncmp(word, "--", 2) != 0
                   ? error_set(error, "there is no option -%c", optopt)
                   : error_set(error, "there is no option %s", word);
    }
}

bool options_parse(struct options *options, int argc, char **argv, struct error *error)
{
    struct config trial = {0};

    *options = (struct options){.root = ""};
    for (int flag; (flag = getopt_long(argc, argv, ":c:h", flags, NULL)) != -1;) {
        if (!take_flag(options, flag, argv[optind - 1], error))
            return false;
    }
    if (optind < argc)
        return error_set(error, "'%s' is not an option", argv[optind]);
    return override(options, &trial, error);
}

static bool check_awake(const struct config *config, struct error *error)
{
    if (config->awake_ms <= config->epoch_ms)
        return true;
    error_set(error, "the time awake is longer than the epoch; shorten it, or leave it out");
    return config_blame(config, "collector", "awake", error);
}

bool options_load_config(const struct options *options, struct config *config, struct error *error)
{
    return config_load(config, options->config_path, "grid collector", error) &&
           override(options, config, error) && source_check_config(config, error) &&
           check_awake(config, error);
}
