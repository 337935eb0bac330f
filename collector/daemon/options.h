/* The command line of gridlogd, and the config as it overrides it. */
#ifndef GRIDLOG_COLLECTOR_DAEMON_OPTIONS_H
#define GRIDLOG_COLLECTOR_DAEMON_OPTIONS_H

#include "lib/config/config.h"

enum action { ACTION_COLLECT, ACTION_PROBE, ACTION_HELP, ACTION_VERSION };

/* It borrows from argv. A flag that was not given is NULL, but the root is then "". */
struct options {
    enum action action;
    const char *config_path;
    const char *epoch;
    const char *awake;
    const char *output;
    const char *root;
    int64_t count; /* 0: no end */
    bool keeps_capabilities;
};

/* A failure is wrong usage. */
MUST_CHECK bool options_parse(struct options *options, int argc, char **argv, struct error *error);

MUST_CHECK bool options_load_config(const struct options *options, struct config *config,
                                    struct error *error);

void options_print_help(void);

#endif
