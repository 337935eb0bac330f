/* gridlog-slurm, which turns one cluster's jobs and nodes into lines. See gridlog-slurm(8). */
#include <signal.h>
#include <slurm/slurm.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "collector/slurm/poller/poller.h"
#include "lib/base/log.h"
#include "lib/base/memory.h"
#include "lib/base/options.h"
#include "lib/base/privilege.h"

enum { OPT_CONFIG, OPT_PERIOD, OPT_COUNT, OPT_OUTPUT };

static const struct option_spec options[] = {
    [OPT_CONFIG] = {OPTION("config", "FILE", "read this file, not " CONFIG_DEFAULT_PATH),
                    .letter = 'c'},
    [OPT_PERIOD] = {OPTION("period", "D", "the time between polls, from 1s to 1h")},
    [OPT_COUNT] = {OPTION("count", "N", "stop after N polls")},
    [OPT_OUTPUT] = {OPTION("output", "TO", "syslog, syslog:SOCKET, stdout or file:PATH")},
    {OPTION_HELP("print this help")},
    {OPTION_VERSION("print the version, and the Slurm release that it is built for")},
};

static bool override(const char **given, struct config *config, struct error *error)
{
    if (given[OPT_PERIOD] != NULL &&
        !config_set(config, "slurm", "period", given[OPT_PERIOD], error))
        return error_wrap(error, "--period");
    if (given[OPT_OUTPUT] != NULL &&
        !config_set(config, "collector", "output", given[OPT_OUTPUT], error))
        return error_wrap(error, "--output");
    return true;
}

static bool run(const char **given, int64_t count, struct error *error)
{
    static const char used[] = "grid slurm collector.host collector.output";
    struct config config;

    if (!config_load(&config, given[OPT_CONFIG], used, error) || !override(given, &config, error))
        return false;
    /* Its state and output can be in a folder of Slurm's user. */
    if (!privilege_keep_only(PRIVILEGE(CAP_DAC_OVERRIDE), error))
        return false;
    /* In a pipeline it ends with its reader, as any filter does. */
    if (strcmp(config.output, "stdout") != 0)
        signal(SIGPIPE, SIG_IGN);
    return poller_run(&config, count, error);
}

int main(int argc, char **argv)
{
    char version[64];
    const struct program program = {
        .name = "gridlog-slurm",
        .version = version,
        .usage = "Usage: gridlog-slurm [OPTION]...\n"
                 "Polls slurmctld, and writes a line whenever a job or node changes.\n",
        .epilogue = "To try it: gridlog-slurm --count 1 --output stdout",
        .options = options,
        .option_count = COUNT_OF(options),
    };
    const char *given[COUNT_OF(options)];
    struct config trial = {0};
    struct error error;

    snprintf(version, sizeof version, PACKAGE_VERSION ", for Slurm %d.%02d",
             SLURM_VERSION_MAJOR(SLURM_VERSION_NUMBER), SLURM_VERSION_MINOR(SLURM_VERSION_NUMBER));
    options_parse(&program, argc, argv, given);
    if (!override(given, &trial, &error))
        options_usage_error(&program, "%s", error.message);
    if (!run(given, options_count(&program, given[OPT_COUNT]), &error)) {
        log_say("%s", error.message);
        return EXIT_FAILURE;
    }
    return log_finish(EXIT_SUCCESS);
}
