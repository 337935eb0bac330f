/* `gridlog-task run`: runs a command, and reports its start and end to the collector. */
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

static void set_name(struct record *task, int field, const char *text)
{
    const struct field *row = &kind_task.fields[field];

    if (text != NULL && strlen(text) > (size_t)row->limit)
        USAGE_ERROR("--%s has %zu bytes, and the limit is %d", row->name, strlen(text),
                    (int)row->limit);
    if (text != NULL)
        record_set_text(task, field, text);
}

static void set_cpus(struct record *task, const char *text)
{
    const int64_t limit = kind_task.fields[TASK_CPUS].limit;
    int64_t cpus = 1;

    if (text != NULL && (!number_parse(text, 0, &cpus) || cpus < 1 || cpus > limit))
        USAGE_ERROR("--cpus needs a whole number from 1 to %d, not '%.40s'", (int)limit, text);
    if (cpus > 1 && cpus > get_nprocs())
        log_say("--cpus %d is more than this node has; the task is counted with %d", (int)cpus,
                get_nprocs());
    record_set(task, TASK_CPUS, cpus);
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
    record_set(task, TASK_CPU_USER_US, child->user_us);
    record_set(task, TASK_CPU_SYSTEM_US, child->system_us);
    record_set(task, TASK_RSS_PEAK_BYTES, child->rss_peak_bytes);
}

/* NULL, after a warning, if only the config names it and the config is wrong. */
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
    while (!child_update(child)) {
        struct pollfd wanted[] = {
            {.fd = child->signals, .events = POLLIN},
            {.fd = reporter->fd, .events = POLLIN},
        };

        poll(wanted, COUNT_OF(wanted), reporter_timeout_ms(reporter));
        reporter_update(reporter);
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
    child_close_descriptors(&child);
    reporter_start(&reporter, control, &run->task);
    wait_for_end(&child, &reporter);
    describe_end(&run->task, &child, clock_steady_ms() - began);
    reporter_finish(&reporter, &run->task);
    return child_propagate_exit(&child);
}

int run_main(const struct arguments *arguments)
{
    const char *const *given = arguments->given;
    struct run run = {.config_path = given[OPT_CONFIG],
                      .control = given[OPT_CONTROL],
                      .command = arguments->operands};

    record_init(&run.task, &kind_task);
    set_name(&run.task, TASK_BATCH, given[OPT_BATCH]);
    set_name(&run.task, TASK_NAME, given[OPT_NAME]);
    set_name(&run.task, TASK_ACCOUNT, given[OPT_ACCOUNT]);
    set_cpus(&run.task, given[OPT_CPUS]);
    if (*run.command == NULL)
        USAGE_ERROR("name the command to run, after --");
    return run_task(&run);
}
