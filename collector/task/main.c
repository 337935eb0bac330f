/* gridlog-task: its options, and the choice of a subcommand. See gridlog-task(1). */
#include <stdlib.h>
#include <string.h>

#include "collector/task/commands.h"
#include "lib/base/memory.h"
#include "lib/base/number.h"

enum { RUN = 1 << 0, PUBLISH = 1 << 1, SUSPEND = 1 << 2, PROFILE = 1 << 3 };

static const struct subcommand {
    const char *name;
    const char *alias; /* a name of the program under which it is this subcommand */
    unsigned bit;
    enum operands operands;
    int (*run)(const struct arguments *arguments);
} subcommands[] = {
    {"run", NULL, RUN, OPERANDS_COMMAND, run_main},
    {"publish", NULL, PUBLISH, OPERANDS_FILES, publish_main},
    {"suspend", "hpcmd_suspend", SUSPEND, OPERANDS_COMMAND, suspend_main},
    {"profile", "hpcmd_slurm", PROFILE, OPERANDS_COMMAND, profile_main},
};

static const struct option_spec options[] = {
    [OPT_BATCH] = {OPTION("batch", "NAME",
                          "the batch that it belongs to (default: a batch of one)"),
                   .commands = RUN,
                   .heading =
                       "run: runs a command, and reports it to this node's collector as a task.\n"},
    [OPT_NAME] = {OPTION("name", "NAME", "its name; the same name again is a retry"),
                  .commands = RUN},
    [OPT_ACCOUNT] = {OPTION("account", "NAME", "the account to count it under"), .commands = RUN},
    [OPT_CPUS] = {OPTION("cpus", "N", "the CPUs that it is counted as holding (default: 1)"),
                  .commands = RUN},
    [OPT_PUBLISH_OUTPUT] =
        {OPTION("output", "OUTPUT", "write lines to syslog[:SOCKET], stdout or file:PATH instead"),
         .commands = PUBLISH,
         .heading =
             "\npublish: reads node samples as JSON lines, from FILE or standard input, and hands\n"
             "them to the collector.\n"},
    [OPT_TIMEOUT] = {OPTION("timeout", "TIME",
                            "the wait for a silent collector or absent syslog (default: 10s)"),
                     .commands = PUBLISH},
    [OPT_UNTIL] = {OPTION("until", "WHEN",
                          "they come back at the end of the command (the default) or of the\n"
                          "job (the default of hpcmd_suspend)"),
                   .commands = SUSPEND,
                   .heading = "\nsuspend, or hpcmd_suspend: has the collector release the hardware "
                              "counters, and runs a\n"
                              "command that needs them.\n"},
    [OPT_EPOCH] = {OPTION("epoch", "TIME", "the time between samples (default: 1s)"),
                   .commands = PROFILE,
                   .heading = "\nprofile, or hpcmd_slurm: measures a command without a collector, "
                              "into a file for each\n"
                              "node that `gridlog load` reads.\n"},
    [OPT_AWAKE] = {OPTION("awake", "TIME",
                          "count hardware events for only this much of each epoch"),
                   .commands = PROFILE},
    [OPT_PROFILE_OUTPUT] = {OPTION("output", "FILE",
                                   "%j is the job id, %h the node (default: gridlog-%j-%h.log)"),
                            .commands = PROFILE},
    [OPT_JOB] = {OPTION("job", "ID", "the job id (default: Slurm's, else the process id)"),
                 .commands = PROFILE},
    [OPT_CONTROL] = {OPTION("control", "SOCKET",
                            "the collector's socket (default: $GRIDLOG_CONTROL, or the config's)"),
                     .commands = RUN | PUBLISH | SUSPEND,
                     .heading = "\nAll, but that profile has no use for a socket:\n"},
    [OPT_CONFIG] = {OPTION("config", "FILE",
                           "the config (default: $GRIDLOG_CONFIG, or the system's)"),
                    .letter = 'c'},
    {OPTION_HELP("print this help")},
    {OPTION_VERSION("print the version")},
};

const struct program task_program = {
    .name = "gridlog-task",
    .version = PACKAGE_VERSION,
    .usage = "Usage: gridlog-task run [OPTION]... -- COMMAND [ARGUMENT]...\n"
             "       gridlog-task publish [OPTION]... [FILE]\n"
             "       gridlog-task suspend [OPTION]... COMMAND [ARGUMENT]...\n"
             "       gridlog-task profile [OPTION]... COMMAND [ARGUMENT]...\n",
    .epilogue = "See gridlog-task(1).",
    .options = options,
    .option_count = COUNT_OF(options),
};

const char *named_control_socket(const char *flag)
{
    const char *path = flag != NULL ? flag : getenv("GRIDLOG_CONTROL");

    return path != NULL && *path != '\0' ? path : NULL;
}

int64_t slurm_number(const char *variable)
{
    const char *text = getenv(variable);
    int64_t number;

    return text != NULL && number_parse(text, 0, &number) && number <= UINT32_MAX ? number : ABSENT;
}

static int dispatch(const struct subcommand *subcommand, bool is_hpcmd, int argc, char **argv)
{
    struct arguments arguments = {.is_hpcmd = is_hpcmd};
    struct program program = task_program;

    program.command = subcommand->bit;
    program.operands = subcommand->operands;
    arguments.operands = options_parse(&program, argc, argv, arguments.given);
    return subcommand->run(&arguments);
}

int main(int argc, char **argv)
{
    const char *given[COUNT_OF(options)];

    argv[0] = argc > 0 ? basename(argv[0]) : NULL;
    for (size_t i = 0; argc > 0 && i < COUNT_OF(subcommands); i++) {
        if (subcommands[i].alias != NULL && strcmp(argv[0], subcommands[i].alias) == 0)
            return dispatch(&subcommands[i], true, argc, argv);
    }
    if (argc < 2)
        USAGE_ERROR("name a command: run, publish, suspend or profile");
    for (size_t i = 0; i < COUNT_OF(subcommands); i++) {
        if (strcmp(argv[1], subcommands[i].name) == 0)
            return dispatch(&subcommands[i], false, argc - 1, argv + 1);
    }
    if (strcmp(argv[1], "--help") == 0 || strcmp(argv[1], "-h") == 0 ||
        strcmp(argv[1], "--version") == 0)
        options_parse(&task_program, argc, argv, given);
    USAGE_ERROR("'%.100s' is not a command; use run, publish, suspend or profile", argv[1]);
}
