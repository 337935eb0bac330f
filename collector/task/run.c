#include <getopt.h>
#include <inttypes.h>
#include <poll.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/random.h>
#include <sys/sysinfo.h>
#include <sys/wait.h>
#include <unistd.h>

#include "collector/task/child.h"
#include "collector/task/commands.h"
#include "collector/task/reporter.h"
#include "lib/base/log.h"
#include "lib/base/memory.h"
#include "lib/config/config.h"
#include "lib/record/kinds/task.h"

struct run {
    const char *config_path;
    const char *control;
    char **command;
    struct record task;
    char id[NUMBER_TEXT_SIZE];
    char program[TASK_COMMAND_MAX + 1];
};

static int set_name(struct record *task, int field, const char *text)
{
    const struct field *row = &kind_task.fields[field];

    if (strlen(text) > (size_t)row->limit)
        return usage_error("--%s has %zu bytes, and the limit is %d", row->name, strlen(text),
                           (int)row->limit);
    record_set_text(task, field, text);
    return GO_ON;
}

static int set_cpus(struct record *task, const char *text)
{
    const int64_t limit = kind_task.fields[TASK_CPUS].limit;
    int64_t cpus;

    if (!number_parse(text, 0, &cpus) || cpus < 1 || cpus > limit)
        return usage_error("--cpus needs a whole number from 1 to %d, not '%.40s'", (int)limit,
                           text);
    if (cpus > get_nprocs())
        log_say("--cpus %d is more than this node has; the task is counted with %d", (int)cpus,
                get_nprocs());
    record_set(task, TASK_CPUS, cpus);
    return GO_ON;
}

static int take_option(struct run *run, int option, char **argv)
{
    switch (option) {
    case 'b':
        return set_name(&run->task, TASK_BATCH, optarg);
    case 'n':
        return set_name(&run->task, TASK_NAME, optarg);
    case 'a':
        return set_name(&run->task, TASK_ACCOUNT, optarg);
    case 'p':
        return set_cpus(&run->task, optarg);
    case 's':
        run->control = optarg;
        return GO_ON;
    case 'c':
        run->config_path = optarg;
        return GO_ON;
    case 'h':
        return usage_help();
    case 'V':
        return usage_version();
    default:
        return usage_bad_option(option, argv);
    }
}

static int parse_options(struct run *run, int argc, char **argv)
{
    static const struct option options[] = {
        {"batch", required_argument, NULL, 'b'},
        {"name", required_argument, NULL, 'n'},
        {"account", required_argument, NULL, 'a'},
        {"cpus", required_argument, NULL, 'p'},
        {"control", required_argument, NULL, 's'},
        {"config", required_argument, NULL, 'c'},
        {"help", no_argument, NULL, 'h'},
        {"version", no_argument, NULL, 'V'},
        {0},
    };
    int option;

    while ((option = getopt_long(argc, argv, "+:c:h", options, NULL)) != -1) {
        const int status = take_option(run, option, argv);

        if (status != GO_ON)
            return status;
    }
    run->command = argv + optind;
    return optind < argc ? GO_ON : usage_error("name the command to run, after --");
}

/* The start of its base name, ending between two UTF-8 characters. */
static void name_program(char program[TASK_COMMAND_MAX + 1], const char *path)
{
    const char *name = basename(path);
    size_t length = strnlen(name, TASK_COMMAND_MAX);

    while (length > 0 && ((unsigned char)name[length] & 0xc0) == 0x80)
        length--;
    snprintf(program, TASK_COMMAND_MAX + 1, "%.*s", (int)length, name);
}

static void describe_start(struct run *run)
{
    uint64_t id;

    /* Early in a boot there may be no randomness, and with the start a pid tells tasks apart. */
    if (getrandom(&id, sizeof id, GRND_NONBLOCK) != sizeof id)
        id = (uint64_t)getpid();
    snprintf(run->id, sizeof run->id, "%016" PRIx64, id);
    name_program(run->program, run->command[0]);
    record_set_text(&run->task, TASK_ID, run->id);
    record_set_text(&run->task, TASK_COMMAND, run->program);
    record_set_text(&run->task, TASK_STATE, TASK_RUNNING);
    record_set(&run->task, TASK_STARTED, clock_wall_ms());
}

static int64_t microseconds(struct timeval time)
{
    return (int64_t)time.tv_sec * 1000000 + time.tv_usec;
}

static void describe_end(struct record *task, const struct child *child, int64_t duration_ms)
{
    const char *failure = child->interrupted ? TASK_WITHDRAWN : TASK_FAILED;

    record_set_text(task, TASK_STATE, child->status == 0 ? TASK_SUCCESS : failure);
    record_set(task, TASK_ENDED, clock_wall_ms());
    record_set(task, TASK_DURATION_MS, duration_ms);
    if (WIFEXITED(child->status))
        record_set(task, TASK_EXIT_CODE, WEXITSTATUS(child->status));
    else
        record_set(task, TASK_SIGNAL, WTERMSIG(child->status));
    record_set(task, TASK_INPUT_BYTES, child->read_bytes);
    record_set(task, TASK_OUTPUT_BYTES, child->written_bytes);
    record_set(task, TASK_CPU_USER_US, microseconds(child->usage.ru_utime));
    record_set(task, TASK_CPU_SYSTEM_US, microseconds(child->usage.ru_stime));
    record_set(task, TASK_RSS_PEAK_BYTES, (int64_t)child->usage.ru_maxrss * 1024);
}

/* NULL, after a warning, if it is left to a config that is wrong. */
static const char *find_control_socket(const struct run *run, struct config *config)
{
    const char *named = named_control_socket(run->control);
    struct error error;

    if (named != NULL)
        return named;
    if (config_load(config, run->config_path, "collector.control", &error))
        return config->control;
    log_say("%s; the command runs anyway, but is not counted", error.message);
    return NULL;
}

static void wait_for_end(struct child *child, struct reporter *reporter)
{
    while (!child_attend(child)) {
        struct pollfd wanted[] = {
            {.fd = child->signals, .events = POLLIN},
            {.fd = reporter->fd, .events = POLLIN},
        };

        poll(wanted, COUNT_OF(wanted), reporter_timeout_ms(reporter));
        reporter_attend(reporter);
    }
}

static int run_task(struct run *run)
{
    struct config config;
    struct reporter reporter;
    struct child child;
    struct error error;

    describe_start(run);

    const int64_t began = clock_steady_ms();
    if (!child_start(&child, run->command, &error)) {
        log_say("cannot watch the command: %s; it runs anyway, but is not counted", error.message);
        child_execute(run->command);
    }

    const char *control = find_control_socket(run, &config);
    child_leave_descriptors(&child);
    reporter_start(&reporter, control, &run->task);
    wait_for_end(&child, &reporter);
    describe_end(&run->task, &child, clock_steady_ms() - began);
    reporter_finish(&reporter, &run->task);
    return child_imitate_end(&child);
}

int run_main(int argc, char **argv)
{
    struct run run = {0};

    record_init(&run.task, &kind_task);
    record_set(&run.task, TASK_CPUS, 1);

    const int status = parse_options(&run, argc, argv);
    return status != GO_ON ? status : run_task(&run);
}
