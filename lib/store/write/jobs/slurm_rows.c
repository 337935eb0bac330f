#include "lib/store/write/jobs/slurm_rows.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

#include "lib/base/text.h"
#include "lib/store/write/names.h"

#define LABEL_SIZE 256

/* The first full poll after an attempt was last stated; at NEVER if there is none. */
struct full_poll {
    int64_t at;
    int64_t previous;
};

static int64_t first_known(int64_t number, int64_t otherwise)
{
    return number != ABSENT ? number : otherwise;
}

static int64_t clamp(int64_t at, int64_t earliest, int64_t latest)
{
    return number_max(earliest, number_min(at, latest));
}

int64_t slurm_rows_submission_job(const struct record *line)
{
    return first_known(
        record_get(line, ATTEMPT_ARRAY_JOB),
        first_known(record_get(line, ATTEMPT_HET_JOB), record_get(line, ATTEMPT_JOB)));
}

static void write_label(char label[LABEL_SIZE], const struct record *line)
{
    const char *tasks = record_get_text(line, ATTEMPT_ARRAY_TASKS);
    const int64_t task = record_get(line, ATTEMPT_ARRAY_TASK);
    const int64_t offset = record_get(line, ATTEMPT_HET_OFFSET);
    const int64_t job = slurm_rows_submission_job(line);

    if (tasks != NULL)
        snprintf(label, LABEL_SIZE, "%" PRId64 "_[%s]", job, tasks);
    else if (task != ABSENT)
        snprintf(label, LABEL_SIZE, "%" PRId64 "_%" PRId64, job, task);
    else if (offset != ABSENT)
        snprintf(label, LABEL_SIZE, "%" PRId64 "+%" PRId64, job, offset);
    else
        snprintf(label, LABEL_SIZE, "%" PRId64, job);
}

static void find_hosts(struct writer *writer, struct attempt *attempt)
{
    const char *list = record_get_text(attempt->merged, ATTEMPT_NODE_LIST);
    id_list *hosts = &attempt->made.hosts;

    names_list_hosts(&writer->names, writer->cluster, list, hosts);
    for (size_t i = 0; list == NULL && i < attempt->placements.count; i++)
        names_list_hosts(&writer->names, writer->cluster,
                         record_get_text(attempt->placements.items[i].line, PLACEMENT_NODE_LIST),
                         hosts);
    id_list_sort(hosts);
}

static const struct attempt_state *state_of(const struct record *line)
{
    return attempt_find_state(record_get_text(line, ATTEMPT_STATE));
}

static int64_t last_heard(const struct record *line)
{
    return number_max(line->at, record_get(line, ATTEMPT_SUBMITTED));
}

/*
 * An unfinished attempt is over by the first full poll after it was last stated, or when it times
 * out. A poll states only changes, so it confirms every attempt that the poller has stated.
 */
static void find_missed_end(const struct record *line, struct full_poll next,
                            struct attempt_row *attempt)
{
    const int64_t heard = last_heard(line);
    const int64_t timeout = heard + ATTEMPT_TIMEOUT_MS;
    const int64_t previous = number_min(next.previous, next.at);

    attempt->settled = number_min(timeout, next.at);
    /* A full poll past the timeout may be misdated, so it alone does not stop the core-hours. */
    if (!record_is_from(line, SOURCE_POLL))
        attempt->released = heard;
    else if (next.at <= timeout || (previous >= heard && previous < timeout))
        attempt->released = number_max(previous, heard);
    else
        attempt->released = NEVER;
}

static int64_t find_eligible(const struct record *line, enum attempt_phase phase, bool ran)
{
    const int64_t stated = record_get(line, ATTEMPT_ELIGIBLE);

    if (phase == ATTEMPT_IS_PENDING && record_get(line, ATTEMPT_INACTIVE) == 1)
        return NEVER;
    /* A dump may just lack the column, but slurmctld always knows. */
    if (stated == ABSENT && phase == ATTEMPT_IS_ENDED && !ran &&
        !record_is_from(line, SOURCE_IMPORT))
        return NEVER;
    return stated;
}

static void find_times(const struct record *line, enum attempt_phase phase, struct full_poll next,
                       struct attempt_row *attempt)
{
    const int64_t submitted = record_get(line, ATTEMPT_SUBMITTED);
    int64_t started = phase != ATTEMPT_IS_PENDING ? record_get(line, ATTEMPT_STARTED) : ABSENT;

    if (phase == ATTEMPT_IS_ENDED) {
        attempt->settled = number_max(record_get(line, ATTEMPT_ENDED), submitted);
        attempt->released = attempt->settled;
    } else {
        find_missed_end(line, next, attempt);
    }

    const bool ran = started != ABSENT || phase == ATTEMPT_IS_RUNNING;
    if (ran)
        started = clamp(first_known(started, line->at), submitted,
                        number_min(attempt->released, attempt->settled));
    else
        started = attempt->settled;
    if (attempt_is_suspended(line))
        attempt->released = clamp(first_known(record_get(line, ATTEMPT_SUSPENDED_SINCE), line->at),
                                  started, attempt->released);
    attempt->submitted = submitted;
    attempt->started = started;
    attempt->eligible = clamp(find_eligible(line, phase, ran), submitted, started);
    attempt->suspended_ms =
        clamp(record_get(line, ATTEMPT_SUSPENDED_S), 0, TIME_MAX_MS / SECOND_MS) * SECOND_MS;
}

static void make_row(struct writer *writer, struct attempt *attempt, const claim_list *submissions,
                     struct full_poll next)
{
    const struct record *line = attempt->merged;
    const struct attempt_state *state = state_of(line);
    const char *user = record_get_text(line, ATTEMPT_USER);
    char uid[NUMBER_TEXT_SIZE] = "";
    char label[LABEL_SIZE];

    if (user == NULL && record_has(line, ATTEMPT_UID))
        number_format(uid, record_get(line, ATTEMPT_UID), 0);
    write_label(label, line);

    struct attempt_row row = {
        .job_key = attempt->ident,
        .owner = user != NULL ? user : uid,
        .account = text_or_empty(record_get_text(line, ATTEMPT_ACCOUNT)),
        .label = label,
        .name = text_or_empty(record_get_text(line, ATTEMPT_NAME)),
        .state = state->name,
        .submission =
            submissions_find(submissions, slurm_rows_submission_job(line), attempt->submitted),
        .job = record_get(line, ATTEMPT_JOB),
        .weight = record_get(line, ATTEMPT_COUNT),
        .cpus = first_known(record_get(line, ATTEMPT_CPUS), 0),
        .gpus = first_known(record_get(line, ATTEMPT_GPUS), 0),
        .outcome = state->outcome,
    };
    find_times(line, state->phase, next, &row);
    attempt->made.row = attempt_row_copy(&row);
    if (state->phase != ATTEMPT_IS_PENDING)
        find_hosts(writer, attempt);
}

static bool is_to_be_made(const struct attempt *attempt)
{
    return attempt->is_stale && attempt->merged != NULL && state_of(attempt->merged) != NULL;
}

static bool is_unfinished(const struct attempt *attempt)
{
    return state_of(attempt->merged)->phase != ATTEMPT_IS_ENDED;
}

/* One for each of the attempts. Free them. */
static struct full_poll *read_full_polls(const struct attempts *attempts)
{
    struct full_poll *found = memory_zeroed(attempts->all.count + 1, sizeof *found);
    VECTOR(size_t) asking = {0};
    struct db_bulk wanted = {0};

    for (size_t i = 0; i < attempts->all.count; i++) {
        const struct attempt *attempt = attempts->all.items[i];

        found[i] = (struct full_poll){NEVER, NEVER};
        if (is_to_be_made(attempt) && is_unfinished(attempt)) {
            VECTOR_PUSH(&asking, i);
            db_bulk_add(&wanted, WITH(NUMBER(attempts->writer->cluster),
                                      NUMBER(last_heard(attempt->merged))));
        }
    }

    struct db_rows *rows = db_query_each(
        attempts->writer->db,
        "SELECT at, previous FROM full_polls WHERE cluster = ?1 AND at > ?2 ORDER BY at LIMIT 1",
        &wanted);
    while (asking.count > 0 && db_next(rows))
        found[asking.items[db_which(rows)]] =
            (struct full_poll){db_number(rows, 0), db_number(rows, 1)};
    free(asking.items);
    return found;
}

static void write_unfinished(const struct attempts *attempts, const struct full_poll *next)
{
    static const struct db_table table = {"unfinished", "result, cluster, heard, gone", "result",
                                          "heard = excluded.heard, gone = excluded.gone"};
    struct db_bulk ended = {0};
    struct db_bulk open = {0};

    for (size_t i = 0; i < attempts->all.count; i++) {
        const struct attempt *attempt = attempts->all.items[i];

        if (attempt->made.row != NULL && is_unfinished(attempt))
            db_bulk_add(&open, WITH(NUMBER(attempt->id), NUMBER(attempts->writer->cluster),
                                    NUMBER(last_heard(attempt->merged)), NUMBER(next[i].at)));
        else if (attempt->is_stale && attempt->was_stored)
            db_bulk_add(&ended, WITH(NUMBER(attempt->id)));
    }
    db_delete(attempts->writer->db, table.name, "result = ?1", &ended);
    db_upsert(attempts->writer->db, &table, &open);
}

void slurm_rows_write(struct attempts *attempts, const claim_list *submissions)
{
    struct full_poll *next = read_full_polls(attempts);

    for (size_t i = 0; i < attempts->all.count; i++) {
        if (is_to_be_made(attempts->all.items[i]))
            make_row(attempts->writer, attempts->all.items[i], submissions, next[i]);
    }
    attempts_write(attempts);
    write_unfinished(attempts, next);
    free(next);
}
