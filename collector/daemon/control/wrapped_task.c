#include "collector/daemon/control/wrapped_task.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/sysinfo.h>
#include <time.h>
#include <unistd.h>

#include "collector/jobs/process.h"
#include "lib/base/memory.h"
#include "lib/base/text.h"

/* No line of a task is dated before its start, so that may be only a little in the future. */
#define START_AHEAD_MAX_MS MINUTE_MS

#define COPY_TEXT(target, report, field) \
    snprintf(target, sizeof(target), "%s", text_or_empty(record_get_text(report, field)))

bool wrapped_task_begin(struct wrapped_task *execution, const struct record *report, int64_t now,
                        struct error *error)
{
    const char *id = text_or_empty(record_get_text(report, TASK_ID));

    execution->began_ms = ABSENT;
    execution->cpus = number_min(record_get(report, TASK_CPUS), get_nprocs());
    execution->started = execution->stated_at = record_get(report, TASK_STARTED);
    if (*id == '\0' || id[strspn(id, "0123456789abcdef")] != '\0')
        return error_set(error, "id needs lower-case hexadecimal digits");
    if (execution->cpus == ABSENT || execution->started == ABSENT)
        return error_set(error, "cpus and started need values");
    if (execution->started > now + START_AHEAD_MAX_MS)
        return error_set(error, "started is in the future");
    COPY_TEXT(execution->id, report, TASK_ID);
    COPY_TEXT(execution->account, report, TASK_ACCOUNT);
    COPY_TEXT(execution->batch, report, TASK_BATCH);
    COPY_TEXT(execution->name, report, TASK_NAME);
    COPY_TEXT(execution->command, report, TASK_COMMAND);
    return true;
}

/* The longest that the peer can have run: 0 if it has gone, the uptime if it is hidden. */
static int64_t peer_age_ms(int socket)
{
    struct timespec boot;
    struct process process;
    struct ucred peer;

    if (getsockopt(socket, SOL_SOCKET, SO_PEERCRED, &peer, &(socklen_t){sizeof peer}) != 0)
        return 0;

    /* The id is from the live kernel, so no root prefix applies. It is 0 from another namespace. */
    const int proc = open("/proc", O_PATH | O_DIRECTORY | O_CLOEXEC);
    const bool is_seen = proc >= 0 && process_read(proc, peer.pid, &process);
    if (proc >= 0)
        close(proc);
    if (!is_seen && peer.pid != 0 && kill(peer.pid, 0) != 0 && errno == ESRCH)
        return 0;
    clock_gettime(CLOCK_BOOTTIME, &boot);
    return boot.tv_sec * SECOND_MS - (is_seen ? process.started_ms : 0);
}

bool wrapped_task_check_age(struct wrapped_task *execution, const struct record *report,
                            int64_t now, int socket, struct error *error)
{
    const bool is_first = execution->began_ms == ABSENT;
    const int64_t known = is_first ? 0 : clock_steady_ms() - execution->began_ms;
    const int64_t claimed = number_max(is_first ? now - execution->started : 0,
                                       number_max(record_get(report, TASK_DURATION_MS), 0));

    if (claimed > known + WRAPPED_TASK_TOLERANCE_MS &&
        claimed > peer_age_ms(socket) + WRAPPED_TASK_TOLERANCE_MS)
        return error_set(
            error, "by started or duration_ms, the task is older than the process that reports it");
    if (is_first)
        execution->began_ms = clock_steady_ms() - claimed;
    return true;
}

/* A clock that was set forward, perhaps by years, must not count as time that CPUs were held. */
static int64_t find_end(const struct wrapped_task *execution, int64_t ended, int64_t duration_ms)
{
    const int64_t length = number_max(ended - execution->started, 0);

    return execution->started +
           (length - duration_ms > WRAPPED_TASK_TOLERANCE_MS ? duration_ms : length);
}

static void describe(struct wrapped_task *execution, const char *state, int64_t now,
                     struct record *record)
{
    record_init(record, &kind_task);
    record->at = execution->stated_at = number_max(execution->stated_at, now);
    record_set_text(record, TASK_ID, execution->id);
    record_set_text(record, TASK_ACCOUNT, execution->account);
    record_set_text(record, TASK_BATCH, execution->batch);
    record_set_text(record, TASK_NAME, execution->name);
    record_set_text(record, TASK_COMMAND, execution->command);
    record_set_text(record, TASK_STATE, state);
    record_set(record, TASK_CPUS, execution->cpus);
    record_set(record, TASK_STARTED, execution->started);
}

void wrapped_task_state_running(struct wrapped_task *execution, int64_t now, int64_t timeout_ms,
                                struct record *record)
{
    describe(execution, TASK_RUNNING, now, record);
    record_set(record, TASK_EXPIRES, record->at + timeout_ms);
}

bool wrapped_task_state_end(struct wrapped_task *execution, const struct record *report,
                            int64_t now, struct record *record, struct error *error)
{
    static const int measured[] = {
        TASK_EXIT_CODE,    TASK_SIGNAL,      TASK_DURATION_MS,   TASK_INPUT_BYTES,
        TASK_OUTPUT_BYTES, TASK_CPU_USER_US, TASK_CPU_SYSTEM_US, TASK_RSS_PEAK_BYTES,
    };
    const char *state = text_or_empty(record_get_text(report, TASK_STATE));
    const int64_t ended = record_get(report, TASK_ENDED);

    if (strcmp(text_or_empty(record_get_text(report, TASK_ID)), execution->id) != 0 ||
        record_get(report, TASK_STARTED) != execution->started)
        return error_set(error, "a connection carries one task, with one id and start");
    if (strcmp(state, TASK_SUCCESS) != 0 && strcmp(state, TASK_FAILED) != 0 &&
        strcmp(state, TASK_WITHDRAWN) != 0)
        return error_set(error, "state is not success, failed or withdrawn, or running at first");
    if (ended == ABSENT || record_get(report, TASK_DURATION_MS) == ABSENT)
        return error_set(error, "ended and duration_ms need values");
    describe(execution, state, now, record);
    record_set(
        record, TASK_ENDED,
        find_end(execution, number_min(ended, record->at), record_get(report, TASK_DURATION_MS)));
    for (size_t i = 0; i < COUNT_OF(measured); i++)
        record_set(record, measured[i], record_get(report, measured[i]));
    return true;
}
