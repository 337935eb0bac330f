#include "collector/task/reporter.h"

#include <poll.h>
#include <unistd.h>

#include "lib/base/log.h"
#include "lib/control/client.h"
#include "lib/record/kinds/task.h"

#define RETRY_MS SECOND_MS
#define RETRY_AFTER_REFUSAL_MS (10 * SECOND_MS)

/* An end that is not answered in this time stays in the socket, and is counted when it is read. */
#define ANSWER_WAIT_MS 200

/* But a collector accepts the start of a long task only while it can see this process. */
#define LONG_TASK_MS (5 * MINUTE_MS)
#define LONG_ANSWER_WAIT_MS (5 * SECOND_MS)

#define RESTART_WAIT_MS (2 * SECOND_MS)
#define RESTART_STEP_MS 50

static void warn(struct reporter *reporter, const struct error *error, const char *consequence)
{
    if (!reporter->has_warned)
        log_say("cannot report to the collector at %s: %s; %s", reporter->path, error->message,
                consequence);
    reporter->has_warned = true;
}

static void warn_while_running(struct reporter *reporter, const struct error *error)
{
    warn(reporter, error, "the command runs anyway, and is counted if gridlogd takes it in time");
}

static void disconnect(struct reporter *reporter, enum client_result cause)
{
    if (reporter->fd >= 0)
        close(reporter->fd);
    reporter->fd = -1;
    reporter->retry_at_ms =
        clock_steady_ms() + (cause == CLIENT_REFUSED ? RETRY_AFTER_REFUSAL_MS : RETRY_MS);
}

static enum client_result connect_and_send(struct reporter *reporter, const struct packet *packet,
                                           struct error *error)
{
    reporter->fd = client_connect(reporter->path, error);

    const enum client_result result =
        reporter->fd >= 0 ? client_send(reporter->fd, packet, 0, error) : CLIENT_GONE;
    if (result != CLIENT_OK)
        disconnect(reporter, result);
    reporter->start_was_sent |= result == CLIENT_OK;
    return result;
}

static void describe(struct packet *packet, const struct record *task)
{
    packet_begin(packet, VERB_TASK);
    packet_add_record(packet, task);
}

void reporter_start(struct reporter *reporter, const char *path, const struct record *task)
{
    struct error error;

    *reporter = (struct reporter){.path = path, .fd = -1};
    describe(&reporter->running, task);
    if (path != NULL && connect_and_send(reporter, &reporter->running, &error) != CLIENT_OK)
        warn_while_running(reporter, &error);
}

int reporter_timeout_ms(const struct reporter *reporter)
{
    if (reporter->path == NULL || reporter->fd >= 0)
        return -1;
    return (int)number_max(reporter->retry_at_ms - clock_steady_ms(), 0);
}

void reporter_update(struct reporter *reporter)
{
    enum client_result result = CLIENT_OK;
    struct error error;

    if (reporter->fd >= 0) {
        result = client_await_reply(reporter->fd, 0, &error);
        if (result == CLIENT_GONE || result == CLIENT_REFUSED)
            disconnect(reporter, result);
    } else if (reporter_timeout_ms(reporter) == 0) {
        result = connect_and_send(reporter, &reporter->running, &error);
    }
    if (result == CLIENT_REFUSED)
        warn_while_running(reporter, &error);
}

/* A collector that knew of the task and has gone may be restarting. */
static enum client_result reconnect_and_send(struct reporter *reporter, const struct packet *end,
                                             struct error *error)
{
    const int64_t give_up_at = clock_steady_ms() + (reporter->start_was_sent ? RESTART_WAIT_MS : 0);
    enum client_result result;

    disconnect(reporter, CLIENT_GONE);
    while ((result = connect_and_send(reporter, end, error)) == CLIENT_GONE &&
           clock_steady_ms() < give_up_at)
        poll(NULL, 0, RESTART_STEP_MS);
    return result;
}

void reporter_finish(struct reporter *reporter, const struct record *task)
{
    enum client_result result = CLIENT_OK;
    struct packet end;
    struct error error;

    if (reporter->path == NULL)
        return;
    describe(&end, task);
    if (reporter->fd < 0 || !packet_send(&end, reporter->fd))
        result = reconnect_and_send(reporter, &end, &error);
    if (result == CLIENT_OK)
        result = client_await_reply(reporter->fd,
                                    record_get(task, TASK_DURATION_MS) > LONG_TASK_MS
                                        ? LONG_ANSWER_WAIT_MS
                                        : ANSWER_WAIT_MS,
                                    &error);
    if (result == CLIENT_GONE || result == CLIENT_REFUSED)
        warn(reporter, &error, "the task's end goes unrecorded");
    disconnect(reporter, result);
}
