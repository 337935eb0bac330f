/* The subcommands of gridlog-task, and their options. */
#ifndef GRIDLOG_COLLECTOR_TASK_COMMANDS_H
#define GRIDLOG_COLLECTOR_TASK_COMMANDS_H

#include <stdint.h>

#include "lib/base/options.h"

enum task_option {
    OPT_BATCH,
    OPT_NAME,
    OPT_ACCOUNT,
    OPT_CPUS,
    OPT_PUBLISH_OUTPUT,
    OPT_TIMEOUT,
    OPT_UNTIL,
    OPT_EPOCH,
    OPT_AWAKE,
    OPT_PROFILE_OUTPUT,
    OPT_JOB,
    OPT_CONTROL,
    OPT_CONFIG,
};

struct arguments {
    const char *given[OPTIONS_MAX]; /* by task_option */
    char **operands;
    bool is_hpcmd; /* the program was run as hpcmd_suspend or hpcmd_slurm */
};

extern const struct program task_program;

#define USAGE_ERROR(...) options_usage_error(&task_program, __VA_ARGS__)

/* Each returns the exit status. */
int run_main(const struct arguments *arguments);
int publish_main(const struct arguments *arguments);
int suspend_main(const struct arguments *arguments);
int profile_main(const struct arguments *arguments);

/* The socket that the flag, which may be NULL, or the environment names; else NULL. */
const char *named_control_socket(const char *flag);

/* A number that Slurm has put in the environment, or ABSENT. */
int64_t slurm_number(const char *variable);

#endif
