/* gridlog-ship's command line, laid over the config. */
#ifndef GRIDLOG_SHIP_OPTIONS_H
#define GRIDLOG_SHIP_OPTIONS_H

#include "rsyslog-module/ship/resend.h"

struct ship_options {
    struct config config;
    struct route route;
    char *command;      /* how to run it with the same config, centres and files */
    const char *capped; /* the raw file to rotate, if that is the task */
    bool resends;
    struct resend resend;
};

/* Ends the program after --help, --version, wrong usage or a wrong config. */
void ship_options_parse(struct ship_options *options, int argc, char **argv);

#endif
