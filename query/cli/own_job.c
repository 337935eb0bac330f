#include "query/cli/own_job.h"

#include <inttypes.h>
#include <poll.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "lib/base/text.h"
#include "lib/base/times.h"
#include "lib/control/client.h"

#define COLLECTOR_TIMEOUT_MS 1000

/* The job holds its nodes while it waits for its last sample to reach the store. */
#define FIRST_PAUSE_MS 250
#define MOST_WAIT_MS (4 * SECOND_MS)

static const char *get(const char *name)
{
    return text_or_empty(getenv(name));
}

/* One task of an array has the array's own id, which would name them all. */
static char *name_job(void)
{
    return *get("SLURM_ARRAY_JOB_ID") != '\0' && *get("SLURM_ARRAY_TASK_ID") != '\0'
               ? memory_printf("%s_%s", get("SLURM_ARRAY_JOB_ID"), get("SLURM_ARRAY_TASK_ID"))
               : memory_copy_text(get("SLURM_JOB_ID"));
}

static bool flush_collector(const struct config *config)
{
    struct error ignored;
    struct packet packet;
    const int fd = client_connect(config->control, &ignored);

    if (fd < 0)
        return false;
    packet_begin(&packet, VERB_FLUSH);

    const bool is_flushed = client_ask(fd, &packet, COLLECTOR_TIMEOUT_MS, &ignored) == CLIENT_OK;
    close(fd);
    return is_flushed;
}

static json_object *find_started(json_object *reply)
{
    json_object *attempts = reply_get(reply, "attempts");

    for (size_t i = 0; i < reply_length(attempts); i++) {
        if (reply_get(reply_at(attempts, i), "started") != NULL &&
            reply_get(reply_at(attempts, i), "ended") == NULL)
            return reply_at(attempts, i);
    }
    return NULL;
}

static bool has_last_sample(json_object *attempt)
{
    json_object *hosts = reply_get(attempt, "hosts");

    for (size_t i = 0; i < reply_length(hosts); i++) {
        json_object *host = reply_at(hosts, i);

        if (!json_object_get_boolean(reply_get(host, "tail_missing")) &&
            (reply_length(hosts) == 1 ||
             strcmp(reply_get_text(host, "host_id"), get("SLURMD_NODENAME")) == 0))
            return true;
    }
    return false;
}

static json_object *read_when_sampled(struct invocation *invocation, struct error *error)
{
    const int64_t deadline =
        clock_steady_ms() + (flush_collector(&invocation->config) ? MOST_WAIT_MS : 0);

    for (int pause_ms = FIRST_PAUSE_MS;; pause_ms *= 2) {
        json_object *reply = command_read(invocation, &api_job, error);

        if ((reply == NULL && error->code != ERROR_NOT_FOUND) ||
            has_last_sample(find_started(reply)) || clock_steady_ms() + pause_ms > deadline)
            return reply;
        json_object_put(reply);
        poll(NULL, 0, pause_ms);
    }
}

json_object *own_job_read(struct invocation *invocation, struct error *error)
{
    struct request *request = &invocation->request;
    const int64_t now = clock_wall_ms();
    const char *as_of = request_text(request, "now");
    char *id = name_job();
    char second[TIME_TEXT_SIZE];

    time_format_utc(second, now);

    char *ended =
        memory_printf("%.*s.%03" PRId64 "Z", (int)strcspn(second, "Z"), second, now % SECOND_MS);
    VECTOR_PUSH(&request->parameters, (struct parameter){"operand", id});
    VECTOR_PUSH(&request->parameters,
                (struct parameter){"as-ended", as_of != NULL ? as_of : ended});

    json_object *reply = read_when_sampled(invocation, error);
    if (reply == NULL ? error->code == ERROR_NOT_FOUND
                      : reply_get(reply_at(reply_get(reply, "attempts"), 0), "started") == NULL) {
        error_set_as(error, ERROR_NOT_FOUND,
                     "the store has not yet heard that job %s runs; try 'gridlog job %s' later", id,
                     id);
        json_object_put(reply);
        reply = NULL;
    }
    request->parameters.count -= 2;
    free(ended);
    free(id);
    return reply;
}
