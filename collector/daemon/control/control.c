#include "collector/daemon/control/control.h"

#include <stdlib.h>
#include <string.h>

#include "collector/daemon/control/publish_queue.h"
#include "collector/daemon/control/server.h"
#include "collector/daemon/control/suspend_request.h"
#include "collector/daemon/control/wrapped_task.h"
#include "collector/jobs/job_table.h"
#include "collector/sampler/sampler.h"
#include "lib/base/memory.h"
#include "lib/base/text.h"
#include "lib/record/kinds/tasks.h"

/* An epoch's starts and ends of tasks past this many are a burst, and go through the queue. */
#define EVENTS_BEFORE_BURST 128

/* Users must not multiply the node's lines. */
#define FLUSH_BURST 8
#define FLUSH_PAUSE_MS MINUTE_MS

#define STOP_WAIT_MS SECOND_MS

struct control {
    struct loop *loop;
    struct daemon_output *output;
    const struct config *config;
    int64_t epoch_ms;
    struct server *server;
    struct publish_queue
        *publish_queue; /* NULL until someone publishes, or tasks come in a burst */
    struct sample *sample;
    int64_t sampled_at;
    int64_t flushed_ms;  /* by the steady clock; each flush moves it on by a pause */
    int64_t stop_by_ms;  /* by the steady clock; 0 until it is closing */
    int64_t events;      /* in this epoch */
    const char *cluster; /* these two are borrowed from the output */
    const char *host;
};

static void on_relay_room(void *context)
{
    const struct control *control = context;

    server_resume(control->server);
}

static bool need_relay(struct control *control, struct error *error)
{
    if (control->publish_queue == NULL)
        control->publish_queue = publish_queue_open(control->loop, control->config->output,
                                                    on_relay_room, control, error);
    return control->publish_queue != NULL;
}

static void attribute(const struct control *control, const struct user *user, struct record *record)
{
    record_set(record, TASK_UID, user->uid);
    record_set_text(record, TASK_USER, user->name);
    record_set(record, TASK_EPOCH, control->epoch_ms);
}

/* A burst goes to the queue, or it would push the node's lines out of the output's ring. */
static void put_event(struct control *control, struct user *user, struct record *record)
{
    struct error error;

    attribute(control, user, record);
    if (++control->events > EVENTS_BEFORE_BURST && need_relay(control, &error)) {
        record->cluster = control->cluster;
        record->host = control->host;
        user->burst_since = control->sampled_at;
        publish_queue_put(control->publish_queue, record);
        return;
    }
    daemon_output_put(control->output, record);
    daemon_output_flush(control->output);
    control->cluster = record->cluster;
    control->host = record->host;
}

static void put_running(struct control *control, const struct connection *connection, int64_t now,
                        int64_t timeout_ms)
{
    struct record record;

    wrapped_task_state_running(connection->task, now, timeout_ms, &record);
    put_event(control, connection->user, &record);
}

static void restate_running(struct control *control, int64_t now)
{
    for (const struct connection *each = server_next(control->server, NULL); each != NULL;
         each = server_next(control->server, each)) {
        struct record record;

        if (each->task == NULL)
            continue;
        wrapped_task_state_running(each->task, now, record_heartbeat_timeout(control->epoch_ms),
                                   &record);
        attribute(control, each->user, &record);
        daemon_output_put(control->output, &record);
    }
}

static enum verdict end_task(struct control *control, struct connection *connection,
                             const struct record *report, struct error *error)
{
    struct record end;

    if (!wrapped_task_state_end(connection->task, report, clock_wall_ms(), &end, error))
        return VERDICT_REFUSED;
    task_counts_add(&control->sample->tasks,
                    strcmp(record_get_text(&end, TASK_STATE), TASK_FAILED) == 0,
                    record_get(&end, TASK_DURATION_MS), record_get(&end, TASK_INPUT_BYTES),
                    record_get(&end, TASK_OUTPUT_BYTES));
    put_event(control, connection->user, &end);
    return VERDICT_LAST_OK;
}

static enum verdict take_task(struct control *control, struct connection *connection,
                              const struct message *message, struct error *error)
{
    const bool is_first = connection->task == NULL;
    const int64_t now = clock_wall_ms();
    struct record report;
    enum verdict verdict = VERDICT_REFUSED;

    if (!message_get_record(message, &kind_task, &report, error))
        return VERDICT_REFUSED;
    if (is_first)
        connection->task = memory_zeroed(1, sizeof *connection->task);
    if ((!is_first || wrapped_task_begin(connection->task, &report, now, error)) &&
        (connection->user->is_trusted ||
         wrapped_task_check_age(connection->task, &report, now, connection->watch.fd, error))) {
        if (is_first && strcmp(text_or_empty(message_get(message, "state")), TASK_RUNNING) == 0) {
            put_running(control, connection, now, record_heartbeat_timeout(control->epoch_ms));
            return VERDICT_SILENT;
        }
        verdict = end_task(control, connection, &report, error);
    }
    if (is_first || verdict == VERDICT_LAST_OK) {
        free(connection->task);
        connection->task = NULL;
    }
    return verdict;
}

static bool admit_publisher(struct control *control, struct connection *connection,
                            struct error *error)
{
    const struct user *user = connection->user;

    if (!user->is_trusted && !user_is_listed(user, control->config->publishers))
        return error_set(error,
                         "uid %u (%s) may not publish; add it to `publishers` in gridlog.conf",
                         user->uid, *user->name != '\0' ? user->name : "name unknown");
    connection->is_publisher = need_relay(control, error);
    return connection->is_publisher;
}

static enum verdict take_sample(struct control *control, struct connection *connection,
                                const struct message *message, struct error *error)
{
    struct record sample;

    if (!connection->is_publisher) {
        error_set(error, "`" VERB_PUBLISHER "` must come before the first sample");
        return VERDICT_REFUSED;
    }
    /* A reload may have taken the right away. */
    if (!admit_publisher(control, connection, error) ||
        !message_get_record(message, &kind_tasks, &sample, error))
        return VERDICT_REFUSED;
    record_set(&sample, TASKS_PUBLISHED, 1);
    if (!record_check(&sample, error))
        return VERDICT_REFUSED;
    publish_queue_put(control->publish_queue, &sample);
    return VERDICT_SILENT;
}

static enum verdict take_notice(struct control *control, struct connection *connection,
                                const struct message *message, struct error *error)
{
    struct notice notice;

    if (connection->user->uid != 0) {
        error_set(error, "only root may speak for Slurm, and this is uid %u",
                  connection->user->uid);
        return VERDICT_REFUSED;
    }
    if (!notice_unpack(&notice, message, error))
        return VERDICT_REFUSED;
    if (control->sample->job_table != NULL)
        job_table_take_notice(control->sample->job_table, &notice);
    daemon_output_flush(control->output);
    return VERDICT_LAST_OK;
}

static enum verdict take_flush(struct control *control, struct error *error)
{
    const int64_t now = clock_steady_ms();
    const int64_t until_ms = number_max(control->flushed_ms, now) + FLUSH_PAUSE_MS;

    if (until_ms - now > FLUSH_BURST * FLUSH_PAUSE_MS || !sampler_flush(control->sample->sampler)) {
        error_set(error, "no extra sample can be taken now; the next comes within an epoch");
        return VERDICT_REFUSED;
    }
    control->flushed_ms = until_ms;
    return VERDICT_LAST_OK;
}

static enum verdict take(void *context, struct connection *connection,
                         const struct message *message, struct error *error)
{
    struct control *control = context;

    if (strcmp(message->verb, VERB_SYNC) == 0)
        return VERDICT_OK;
    if (strcmp(message->verb, VERB_FLUSH) == 0)
        return take_flush(control, error);
    if (strcmp(message->verb, VERB_TASK) == 0)
        return take_task(control, connection, message, error);
    if (strcmp(message->verb, VERB_PUBLISHER) == 0)
        return admit_publisher(control, connection, error) ? VERDICT_OK : VERDICT_REFUSED;
    if (strcmp(message->verb, VERB_SAMPLE) == 0)
        return take_sample(control, connection, message, error);
    if (strcmp(message->verb, VERB_SLURM) == 0)
        return take_notice(control, connection, message, error);
    if (strcmp(message->verb, VERB_SUSPEND) == 0)
        return suspend_request_grant(control->sample, connection->watch.fd, message, error)
                   ? VERDICT_LAST_OK
                   : VERDICT_REFUSED;
    error_set(error, "gridlogd " PACKAGE_VERSION " has no verb '%.40s'", message->verb);
    return VERDICT_REFUSED;
}

static bool can_take(void *context, const struct connection *connection)
{
    const struct control *control = context;
    const bool feeds_relay =
        connection->is_publisher || connection->user->burst_since == control->sampled_at;

    if (!feeds_relay || control->publish_queue == NULL ||
        !publish_queue_is_full(control->publish_queue))
        return true;
    /* The loop has stopped, and what stays in the sockets now is lost. */
    return control->stop_by_ms != 0 &&
           publish_queue_drain(control->publish_queue, control->stop_by_ms - clock_steady_ms());
}

static void on_connection_ended(void *context, struct connection *connection)
{
    struct control *control = context;

    if (connection->task == NULL)
        return;
    put_running(control, connection, clock_wall_ms(), 0);
    free(connection->task);
}

struct control *control_open(struct loop *loop, struct daemon_output *output,
                             const struct config *config, struct sample *sample)
{
    static const struct server_handlers handlers = {
        .can_take = can_take,
        .take = take,
        .ended = on_connection_ended,
    };
    struct control *control = memory_zeroed(1, sizeof *control);

    control->loop = loop;
    control->output = output;
    control->sample = sample;
    control->config = config;
    control->epoch_ms = config->epoch_ms;
    control->sampled_at = clock_wall_ms();
    control->server = server_open(loop, config->control, &handlers, control);
    return control;
}

void control_configure(struct control *control, const struct config *config)
{
    const bool has_new_epoch = config->epoch_ms != control->epoch_ms;

    control->config = config;
    control->epoch_ms = config->epoch_ms;
    server_move(control->server, config->control);
    if (control->publish_queue != NULL)
        publish_queue_redirect(control->publish_queue, config->output);
    /* Running tasks could otherwise expire before the first longer epoch ends. */
    if (has_new_epoch) {
        restate_running(control, clock_wall_ms());
        daemon_output_flush(control->output);
    }
}

static void put_sample(struct control *control, int64_t at, int64_t span)
{
    struct record sample;

    task_counts_take(&control->sample->tasks, &sample);
    sample.at = control->sampled_at = at;
    sample.span = span;
    record_set_text(&sample, TASKS_MACHINE, daemon_output_machine(control->output));
    record_set(&sample, TASKS_EPOCH, control->epoch_ms);
    daemon_output_put(control->output, &sample);
}

void control_sample(struct control *control, int64_t at, int64_t span)
{
    put_sample(control, at, span);
    restate_running(control, at);
    control->events = 0;
    server_resume(control->server);
}

void control_close(struct control *control)
{
    control->stop_by_ms = clock_steady_ms() + STOP_WAIT_MS;
    server_stop(control->server);
    if (control->sample->tasks.recent > 0) {
        const int64_t at = number_max(clock_wall_ms(), control->sampled_at + 1);

        put_sample(control, at, at - control->sampled_at);
    }
    /* Running tasks do not expire here: their wrappers restate them to the next collector. */
    for (const struct connection *each = server_next(control->server, NULL); each != NULL;
         each = server_next(control->server, each))
        free(each->task);
    server_close(control->server);
    if (control->publish_queue != NULL)
        publish_queue_close(control->publish_queue);
    free(control);
}
