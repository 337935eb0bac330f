/* gridlog watch: follows the live stream, directly or through ssh, or polls one job. */
#include <signal.h>
#include <stdio.h>

#include "lib/base/signals.h"
#include "lib/record/kinds/attempt.h"
#include "query/cli/table.h"
#include "query/cli/watch/tail.h"
#include "query/cli/watch/tunnel.h"

#define USUAL_PORT 9000
#define RETRY_MS 50
#define JOB_POLL_MS (2 * SECOND_MS)
#define GRID_ROW "%-19s %8s %8s %8s %8s %7s %9s\n"
#define JOB_ROW "%-19s %-14s %-13s %8s %10s %9s\n"

static const struct flag flags[] = {
    {.name = "port", .value = "PORT", .help = "of the stream on 127.0.0.1; 9000"},
    {.name = "raw", .help = "print each frame as indented JSON"},
    {.name = "count", .value = "N", .help = "stop after this many frames"},
    {.name = "job", .value = "ID", .help = "follow this job to its end, through the API"},
    {.name = "ssh", .value = "HOST", .help = "reach the stream of this host through a tunnel"},
    {.name = "jump", .value = "HOST", .help = "with --ssh: by way of this host"},
    {.name = "local-port", .value = "PORT", .help = "with --ssh: the tunnel's end here; 9000"},
    {.name = "remote-port", .value = "PORT", .help = "with --ssh: the stream's port there; 9000"},
    {.name = "ssh-config", .value = "FILE", .help = "with --ssh: a config for ssh -F"},
    {0},
};

struct watch {
    struct invocation *invocation;
    int64_t left; /* frames to print */
    bool has_printed;
};

static bool has(const struct watch *watch, const char *flag)
{
    return request_text(&watch->invocation->request, flag) != NULL;
}

static bool check_flag_combination(const struct watch *watch, struct error *error)
{
    static const char *const of_ssh[] = {"jump", "local-port", "remote-port", "ssh-config"};

    for (size_t i = 0; i < COUNT_OF(of_ssh); i++) {
        if (has(watch, of_ssh[i]) && !has(watch, "ssh"))
            return request_refuse(error, "--%s needs --ssh", of_ssh[i]);
    }
    if (has(watch, "job") + has(watch, "ssh") + has(watch, "port") > 1)
        return request_refuse(error, "choose one of --job, --ssh and --port");
    if (has(watch, "server") && !has(watch, "job"))
        return request_refuse(error, "--server needs --job; the stream is reached with --ssh");
    return watch->invocation->format != FORMAT_CSV ||
           request_refuse(error, "there is no CSV of the stream; --json prints a line per frame");
}

static bool read_port(const struct request *request, const char *flag, int *port,
                      struct error *error)
{
    const char *text = request_text(request, flag);
    int64_t number = *port;

    if (text != NULL && (!number_parse(text, 0, &number) || number < 1 || number > UINT16_MAX))
        return request_refuse(error, "--%s: '%s' is not a port from 1 to 65535", flag, text);
    *port = (int)number;
    return true;
}

/* Prints JSON if that is asked for, and says whether it did. */
static bool print_json(const struct watch *watch, json_object *object)
{
    const bool is_json = has(watch, "raw") || watch->invocation->format == FORMAT_JSON;

    if (is_json)
        reply_write(&(struct reply_writer){stdout, has(watch, "raw"), ""}, object);
    return is_json;
}

static bool wants_more(struct watch *watch)
{
    watch->has_printed = true;
    return fflush(stdout) == 0 && --watch->left > 0;
}

static void print_frame(const struct watch *watch, json_object *frame)
{
    json_object *time = reply_time(reply_get_number(frame, "ts"));

    if (!watch->has_printed)
        printf(GRID_ROW, "TIME", "ELAPSED", "RUNNING", "PENDING", "THREADS", "CPU", "RSS");
    printf(GRID_ROW, format_value(time, LOOK_TIME).text,
           format_member(frame, "elapsed_seconds", LOOK_SECONDS).text,
           format_member(frame, "results_in_progress", LOOK_NUMBER).text,
           format_member(frame, "results_unsent", LOOK_NUMBER).text,
           format_member(frame, "threads", LOOK_NUMBER).text,
           format_member(frame, "cpu_busy_pct", LOOK_PERCENT).text,
           format_member(frame, "mem_used_bytes", LOOK_BYTES).text);
    json_object_put(time);
}

static bool print_frames(struct watch *watch, struct tail *tail, struct error *error)
{
    bool is_wanted = true;

    for (json_object *frame; is_wanted && (frame = tail_next(tail, error)) != NULL;) {
        if (!print_json(watch, frame))
            print_frame(watch, frame);
        json_object_put(frame);
        is_wanted = wants_more(watch);
    }
    tail_close(tail);
    return !is_wanted || signals_stop_requested();
}

static bool watch_local(struct watch *watch, struct error *error)
{
    int64_t configured;
    struct tail tail;
    int port = number_parse(watch->invocation->config.serve.stream_port, 0, &configured) &&
                       configured > 0 && configured <= UINT16_MAX
                   ? (int)configured
                   : USUAL_PORT;

    return read_port(&watch->invocation->request, "port", &port, error) &&
           tail_open(&tail, port, error) && print_frames(watch, &tail, error);
}

static bool watch_tunnel(struct watch *watch, struct tunnel *tunnel, struct error *error)
{
    struct tail tail;

    while (!tail_open(&tail, tunnel->local_port, error)) {
        if (!signals_sleep(RETRY_MS) || !tunnel_check(tunnel, error))
            return signals_stop_requested();
    }
    if (print_frames(watch, &tail, error))
        return true;
    if (tunnel_check(tunnel, error) && !watch->has_printed)
        error_wrap(error, "no frame came from port %d of %s, where 'gridlog serve' should run",
                   tunnel->remote_port, tunnel->host);
    return signals_stop_requested();
}

static bool watch_over_ssh(struct watch *watch, struct error *error)
{
    const struct request *request = &watch->invocation->request;
    struct tunnel tunnel = {.host = request_text(request, "ssh"),
                            .jump = request_text(request, "jump"),
                            .config = request_text(request, "ssh-config"),
                            .local_port = USUAL_PORT,
                            .remote_port = USUAL_PORT};

    if (!read_port(request, "local-port", &tunnel.local_port, error) ||
        !read_port(request, "remote-port", &tunnel.remote_port, error) ||
        !tunnel_open(&tunnel, error))
        return false;

    const bool succeeded = watch_tunnel(watch, &tunnel, error);
    tunnel_close(&tunnel);
    return succeeded;
}

/* Prints the first attempt that has not ended, else the last. Returns whether all have. */
static bool print_job(const struct watch *watch, json_object *reply)
{
    json_object *attempts = reply_get(reply, "attempts");
    json_object *attempt = NULL;
    bool has_ended = true;

    for (size_t i = 0; i < reply_length(attempts) && has_ended; i++) {
        const char *state = reply_get_text(attempt = reply_at(attempts, i), "state");
        const struct attempt_state *known = state != NULL ? attempt_find_state(state) : NULL;

        has_ended = state != NULL && (known == NULL || known->phase == ATTEMPT_IS_ENDED);
    }
    if (print_json(watch, reply))
        return has_ended;
    if (!watch->has_printed)
        printf(JOB_ROW, "TIME", "JOB", "STATE", "ELAPSED", "CPU-TIME", "PEAK");
    printf(JOB_ROW, format_member(reply, "now", LOOK_TIME).text,
           format_member(attempt, "id", LOOK_TEXT).text,
           format_member(attempt, "state", LOOK_TEXT).text,
           format_member(attempt, "elapsed_seconds", LOOK_SECONDS).text,
           format_member(reply_get(attempt, "measured"), "cpu_seconds", LOOK_SECONDS).text,
           format_member(reply_get(attempt, "measured"), "peak_used_bytes", LOOK_BYTES).text);
    return has_ended;
}

static bool watch_job(struct watch *watch, struct error *error)
{
    struct invocation *invocation = watch->invocation;
    const struct parameter id = {"operand", request_text(&invocation->request, "job")};
    bool has_ended;

    VECTOR_PUSH(&invocation->request.parameters, id);
    do {
        json_object *reply = command_read(invocation, &api_job, error);

        if (reply == NULL)
            return signals_stop_requested();
        has_ended = print_job(watch, reply);
        json_object_put(reply);
    } while (wants_more(watch) && !has_ended && signals_sleep(JOB_POLL_MS));
    return true;
}

static json_object *run(struct invocation *invocation, struct error *error)
{
    struct watch watch = {.invocation = invocation, .left = INT64_MAX};

    if (!check_flag_combination(&watch, error) ||
        !request_count(&invocation->request, "count", &watch.left, error))
        return NULL;
    signals_catch();
    signal(SIGPIPE, SIG_DFL);

    const bool succeeded = has(&watch, "job")   ? watch_job(&watch, error)
                           : has(&watch, "ssh") ? watch_over_ssh(&watch, error)
                                                : watch_local(&watch, error);

    /* Nothing follows the last frame. */
    invocation->format = succeeded ? FORMAT_TABLE : invocation->format;
    return succeeded ? reply_new() : NULL;
}

const struct command command_watch = {
    .name = "watch",
    .summary = "Follow the live stream, or one job",
    .flags = flags,
    .settings = "serve.stream_port",
    .is_client = true,
    .run = run,
};
