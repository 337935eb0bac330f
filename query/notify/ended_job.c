#include "query/notify/ended_job.h"

#include <errno.h>
#include <poll.h>
#include <stdlib.h>

#include "lib/base/clock.h"
#include "lib/base/text.h"
#include "query/api/remote.h"
#include "query/notify/job_report.h"

#define FIRST_PAUSE_MS 500
#define LONGEST_PAUSE_MS 8000

/* A job that ended earlier than this had the same id before. */
#define RECENT_MS (6 * HOUR_MS)

enum progress { NOT_THIS_JOB, NOT_ENDED, LACKS_LINES, WHOLE };

static const char *get(const char *name)
{
    return text_or_empty(getenv(name));
}

bool ended_job_is_subject(void)
{
    const char *type = get("SLURM_JOB_MAIL_TYPE");

    return (strcmp(type, "Ended") == 0 || strcmp(type, "Failed") == 0) &&
           *get("SLURM_JOB_ID") != '\0' && *get("SLURM_JOB_USER") != '\0';
}

/* Only the subject tells an array's summary from a task's mail. The job's name comes later in it.
 */
static char *name_job(const char *subject)
{
    static const char summary[] = "Slurm Array Summary ";
    const char *array = get("SLURM_ARRAY_JOB_ID");

    if (*array == '\0')
        return memory_copy_text(get("SLURM_JOB_ID"));
    return strncmp(subject, summary, strlen(summary)) == 0
               ? memory_copy_text(array)
               : memory_printf("%s_%s", array, get("SLURM_ARRAY_TASK_ID"));
}

static bool is_unfinished(const char *state)
{
    const struct attempt_state *known = attempt_find_state(state);

    return known != NULL && known->phase != ATTEMPT_IS_ENDED;
}

static bool lacks_lines(json_object *attempt)
{
    json_object *measured = reply_get(attempt, "measured");

    return reply_get(attempt, "started") != NULL &&
           (measured == NULL || json_object_get_boolean(reply_get(measured, "tail_missing")) ||
            (int64_t)reply_length(reply_get(attempt, "hosts")) <
                reply_get_number(attempt, "nodes"));
}

/* Slurm mails at the end of a heterogeneous job's first component, and counts its restarts. */
static enum progress judge_attempt(json_object *attempt, int64_t now)
{
    const int64_t ended = reply_as_time(reply_get(attempt, "ended"));
    const int64_t known = reply_get_number(attempt, "restarts");
    int64_t restarts;

    if (reply_get_number(attempt, "het_offset") > 0)
        return ended == ABSENT || lacks_lines(attempt) ? LACKS_LINES : WHOLE;
    if (ended == ABSENT || ended < now - RECENT_MS ||
        (known != ABSENT && number_parse(get("SLURM_JOB_RESTART_COUNT"), 0, &restarts) &&
         known < restarts))
        return NOT_ENDED;
    return lacks_lines(attempt) ? LACKS_LINES : WHOLE;
}

/* The reply has only the first tasks, so an old end counts against it only if those are all. */
static enum progress judge_array(json_object *reply, int64_t now)
{
    json_object *attempts = reply_get(reply, "attempts");
    bool is_recent = json_object_get_boolean(reply_get(reply, "has_more"));
    enum progress progress = WHOLE;

    json_object_object_foreach (reply_get(reply_get(reply, "array"), "states"), state, count) {
        if (count != NULL && is_unfinished(state))
            return NOT_ENDED;
    }
    for (size_t i = 0; i < reply_length(attempts); i++) {
        const int64_t ended = reply_as_time(reply_get(reply_at(attempts, i), "ended"));

        is_recent |= ended >= now - RECENT_MS;
        if (ended >= now - MINUTE_MS && lacks_lines(reply_at(attempts, i)))
            progress = LACKS_LINES;
    }
    return is_recent ? progress : NOT_ENDED;
}

static enum progress judge(json_object *reply)
{
    json_object *attempts = reply_get(reply, "attempts");
    const int64_t now = reply_as_time(reply_get(reply, "now"));
    const bool is_array = reply_get(reply, "array") != NULL;
    enum progress progress = is_array ? judge_array(reply, now) : WHOLE;

    for (size_t i = 0; i < reply_length(attempts); i++) {
        json_object *attempt = reply_at(attempts, i);

        if (strcmp(text_or_empty(reply_get_text(attempt, "user")), get("SLURM_JOB_USER")) != 0)
            return NOT_THIS_JOB;
        if (!is_array && job_report_is_last_attempt(attempts, i))
            progress = (enum progress)number_min(progress, judge_attempt(attempt, now));
    }
    return reply_length(attempts) > 0 ? progress : NOT_THIS_JOB;
}

static bool take_token(const char *path, struct error *error)
{
    char token[4096];
    FILE *file = fopen(path, "re");

    if (file == NULL)
        return error_set(error, "cannot read %s: %s", path, strerror(errno));

    const bool is_read = fgets(token, sizeof token, file) != NULL;
    fclose(file);
    return (is_read && setenv("GRIDLOG_TOKEN", token, 1) == 0) ||
           error_set(error, "%s holds no token", path);
}

/* As for gridlog itself, the environment comes before the config. */
static json_object *ask(const struct config *config, struct request *request, struct error *error)
{
    const char *db = get("GRIDLOG_DB");
    const char *server = *get("GRIDLOG_SERVER") != '\0' ? get("GRIDLOG_SERVER") : config->server;

    if (*db == '\0' && *server != '\0')
        return remote_ask(&(struct remote){server, config, request, 0}, &api_job, "GET", error);
    if (!config_require(config, "findings", error))
        return NULL;
    return reads_answer(read_job, store_open(*db != '\0' ? db : config->db, STORE_READ, error),
                        request, error);
}

static json_object *wait_for_lines(const struct config *config, struct request *request,
                                   struct error *error)
{
    const int64_t deadline = clock_steady_ms() + config->notify.report_wait_ms;
    json_object *best = NULL;

    for (int64_t pause = FIRST_PAUSE_MS;; pause = number_min(2 * pause, LONGEST_PAUSE_MS)) {
        json_object *reply = ask(config, request, error);
        const enum progress progress = reply != NULL ? judge(reply) : NOT_THIS_JOB;
        const int64_t left = deadline - clock_steady_ms();

        if (reply == NULL && error->code != ERROR_NOT_FOUND && error->code != ERROR_BUSY)
            return best;
        if (reply != NULL)
            error_set(error, "the store has not heard of its end");
        else if (error->code == ERROR_NOT_FOUND)
            error_append(error, "; gridlog-mail(8) says how to let Slurm's user read all jobs");
        json_object_put(progress >= LACKS_LINES ? best : reply);
        best = progress >= LACKS_LINES ? reply : best;
        if (progress == WHOLE || left <= 0)
            return best;
        poll(NULL, 0, (int)number_min(pause, left));
    }
}

json_object *ended_job_read(const struct config *config, const char *subject, struct error *error)
{
    struct request request = {.now = clock_wall_ms(),
                              .configured_cluster = config->cluster,
                              .thresholds = &config->findings,
                              .report = &config->report};

    if (!config_require(config, "grid store.db store.server", error) ||
        (*config->notify.token_file != '\0' && !take_token(config->notify.token_file, error)))
        return NULL;

    char *id = name_job(subject);
    VECTOR_PUSH(&request.parameters, (struct parameter){"operand", id});
    if (strcmp(config->cluster, "default") != 0)
        VECTOR_PUSH(&request.parameters, (struct parameter){"cluster", config->cluster});

    json_object *reply = wait_for_lines(config, &request, error);
    free(request.parameters.items);
    free(id);
    return reply;
}
