/* The command line of gridlogd, and the config as it overrides it. */
#ifndef GRIDLOG_COLLECTOR_DAEMON_OPTIONS_H
#define GRIDLOG_COLLECTOR_DAEMON_OPTIONS_H

#include "lib/config/config.h"

/* It borrows from argv. A flag that was not given is NULL, but the root is then "". */
struct daemon_options {
    const char *config_path;
    const char *epoch;
    const char *awake;
    const char *output;
    const char *root;
    int64_t count; /* 0: no end */
    bool probes;
    bool verifies;
    bool keeps_capabilities;
};

/* Exits after --help, --version or wrong usage. */
struct daemon_options daemon_options_parse(int argc, char **argv);

MUST_CHECK bool daemon_options_load_config(const struct daemon_options *options,
                                           struct config *config, struct error *error);

#endif
