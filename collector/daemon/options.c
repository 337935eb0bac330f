#include "collector/daemon/options.h"

#include <string.h>

#include "collector/sampler/source.h"
#include "lib/base/memory.h"
#include "lib/base/options.h"

enum {
    OPT_CONFIG,
    OPT_EPOCH,
    OPT_AWAKE,
    OPT_COUNT,
    OPT_OUTPUT,
    OPT_ROOT,
    OPT_PROBE,
    OPT_VERIFY,
    OPT_KEEP
};

static const struct option_spec specs[] = {
    [OPT_CONFIG] = {OPTION("config", "FILE", "read this file, not " CONFIG_DEFAULT_PATH),
                    .letter = 'c'},
    [OPT_EPOCH] = {OPTION("epoch", "D", "the time between samples, from 1s to 1h")},
    [OPT_AWAKE] = {OPTION("awake", "D", "count hardware events for only this much of each epoch")},
    [OPT_COUNT] = {OPTION("count", "N", "stop after N samples")},
    [OPT_OUTPUT] = {OPTION("output", "TO", "syslog, syslog:SOCKET, stdout or file:PATH")},
    [OPT_ROOT] = {OPTION("root", "DIR", "look for /proc and /sys under this folder")},
    [OPT_PROBE] = {OPTION("probe", NULL,
                          "print which sources were found and their readings, and stop")},
    [OPT_VERIFY] = {OPTION("verify", NULL,
                           "check the hardware counters against known loops, and stop")},
    [OPT_KEEP] = {OPTION("keep-capabilities", NULL, "as root, drop none of them")},
    {OPTION_HELP("print this help")},
    {OPTION_VERSION("print the version")},
};

static const struct program program = {
    .name = "gridlogd",
    .version = PACKAGE_VERSION,
    .usage = "Usage: gridlogd [OPTION]...\n"
             "Samples this node once per epoch, and writes the figures as lines.\n",
    .epilogue = "To try it: gridlogd --epoch 1s --count 3 --output stdout",
    .options = specs,
    .option_count = COUNT_OF(specs),
};

static bool override(const struct daemon_options *options, struct config *config,
                     struct error *error)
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

struct daemon_options daemon_options_parse(int argc, char **argv)
{
    const char *given[COUNT_OF(specs)];
    struct config trial = {0};
    struct error error;

    options_parse(&program, argc, argv, given);

    const struct daemon_options options = {
        .config_path = given[OPT_CONFIG],
        .epoch = given[OPT_EPOCH],
        .awake = given[OPT_AWAKE],
        .output = given[OPT_OUTPUT],
        .root = given[OPT_ROOT] == NULL || strcmp(given[OPT_ROOT], "/") == 0 ? "" : given[OPT_ROOT],
        .count = options_count(&program, given[OPT_COUNT]),
        .probes = given[OPT_PROBE] != NULL,
        .verifies = given[OPT_VERIFY] != NULL,
        .keeps_capabilities = given[OPT_KEEP] != NULL,
    };
    if (options.probes && options.verifies)
        options_usage_error(&program, "give either --probe or --verify");
    if (!override(&options, &trial, &error))
        options_usage_error(&program, "%s", error.message);
    return options;
}

static bool check_awake(const struct config *config, struct error *error)
{
    if (config->awake_ms <= config->epoch_ms)
        return true;
    error_set(error, "the time awake is longer than the epoch; shorten it, or leave it out");
    return config_blame(config, "collector", "awake", error);
}

bool daemon_options_load_config(const struct daemon_options *options, struct config *config,
                                struct error *error)
{
    return config_load(config, options->config_path, "grid collector", error) &&
           override(options, config, error) && source_check_config(config, error) &&
           check_awake(config, error);
}
