#include "lib/store/write/slurm_jobs.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

#include "lib/base/hostlist.h"
#include "lib/base/text.h"
#include "lib/record/kinds/scheduler.h"
#include "lib/store/read/snapshots.h"
#include "lib/store/write/attempts.h"
#include "lib/store/write/names.h"
#include "lib/store/write/snapshots.h"
#include "lib/store/write/submissions.h"

#define LABEL_SIZE 256

struct host_lookup {
    struct writer *writer;
    id_list hosts;
};

static int64_t first_known(int64_t number, int64_t otherwise)
{
    return number != ABSENT ? number : otherwise;
}

static int64_t clamp(int64_t at, int64_t earliest, int64_t latest)
{
    return number_max(earliest, number_min(at, latest));
}

static int64_t submission_job(const struct record *line)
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
    const int64_t job = submission_job(line);

    if (tasks != NULL)
        snprintf(label, LABEL_SIZE, "%" PRId64 "_[%s]", job, tasks);
    else if (task != ABSENT)
        snprintf(label, LABEL_SIZE, "%" PRId64 "_%" PRId64, job, task);
    else if (offset != ABSENT)
        snprintf(label, LABEL_SIZE, "%" PRId64 "+%" PRId64, job, offset);
    else
        snprintf(label, LABEL_SIZE, "%" PRId64, job);
}

static void add_host(void *context, const char *name)
{
    struct host_lookup *host_lookup = context;

    VECTOR_PUSH(&host_lookup->hosts,
                names_host(host_lookup->writer->store, host_lookup->writer->cluster, name, NEVER));
}

static void add_hosts(struct host_lookup *host_lookup, const char *list)
{
    struct error error;

    /* The kinds' checks let no wrong list in. */
    (void)!hostlist_expand(text_or_empty(list), add_host, host_lookup, &error);
}

static id_list find_hosts(struct writer *writer, int64_t id, const char *list)
{
    struct host_lookup host_lookup = {.writer = writer};

    add_hosts(&host_lookup, list);
    if (list == NULL) {
        struct db_rows *rows =
            db_query(writer->db, "SELECT node_list FROM placement_events WHERE result = ?1",
                     WITH(NUMBER(id)));

        while (db_next(rows))
            add_hosts(&host_lookup, db_text(rows, 0));
    }
    id_list_sort(&host_lookup.hosts);
    return host_lookup.hosts;
}

/*
 * An unfinished attempt is over by the first full poll after it was last stated, or when it times
 * out. A poll states only changes, so it confirms every attempt that the poller has stated.
 */
static void find_missed_end(struct writer *writer, const struct record *line,
                            struct attempt_row *attempt)
{
    const int64_t heard = number_max(line->at, record_get(line, ATTEMPT_SUBMITTED));
    const bool is_polled = record_is_from(line, SOURCE_POLL);
    struct db_rows *rows =
        db_query(writer->db,
                 "SELECT at, previous FROM censuses WHERE cluster = ?1 AND at > ?2"
                 " ORDER BY at LIMIT 1",
                 WITH(NUMBER(writer->cluster), NUMBER(heard)));
    int64_t full_poll = NEVER;

    attempt->settled = heard + ATTEMPT_TIMEOUT_MS;
    attempt->released = is_polled ? NEVER : heard;
    if (db_next(rows)) {
        full_poll = db_number(rows, 0);

        /* A full poll past the timeout may be misdated, so it alone does not stop its core-hours.
         */
        const int64_t previous = number_min(db_number(rows, 1), full_poll);
        if (is_polled &&
            (full_poll <= attempt->settled || (previous >= heard && previous < attempt->settled)))
            attempt->released = number_max(previous, heard);
        attempt->settled = number_min(attempt->settled, full_poll);
    }
    db_stop(rows);
    db_run(writer->db,
           "INSERT INTO unfinished (result, cluster, heard, gone) VALUES (?1, ?2, ?3, ?4)"
           " ON CONFLICT (result) DO UPDATE SET heard = ?3, gone = ?4",
           WITH(NUMBER(attempt->id), NUMBER(writer->cluster), NUMBER(heard), NUMBER(full_poll)));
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

static void find_times(struct writer *writer, const struct record *line, enum attempt_phase phase,
                       struct attempt_row *attempt)
{
    const int64_t submitted = record_get(line, ATTEMPT_SUBMITTED);
    int64_t started = phase != ATTEMPT_IS_PENDING ? record_get(line, ATTEMPT_STARTED) : ABSENT;

    if (phase == ATTEMPT_IS_ENDED) {
        attempt->settled = number_max(record_get(line, ATTEMPT_ENDED), submitted);
        attempt->released = attempt->settled;
        db_run(writer->db, "DELETE FROM unfinished WHERE result = ?1", WITH(NUMBER(attempt->id)));
    } else {
        find_missed_end(writer, line, attempt);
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

static void put_attempt(struct writer *writer, int64_t id, const struct record *line)
{
    const struct attempt_state *state = attempt_find_state(record_get_text(line, ATTEMPT_STATE));
    const char *user = record_get_text(line, ATTEMPT_USER);
    char uid[NUMBER_TEXT_SIZE] = "";
    char ident[ATTEMPT_IDENT_SIZE];
    char label[LABEL_SIZE];

    if (state == NULL)
        return;
    if (record_get(line, ATTEMPT_UID) != ABSENT)
        number_format(uid, record_get(line, ATTEMPT_UID), 0);
    attempt_row_ident(ident, line);
    write_label(label, line);

    struct attempt_row attempt = {
        .job_key = ident,
        .owner = user != NULL ? user : uid,
        .account = text_or_empty(record_get_text(line, ATTEMPT_ACCOUNT)),
        .label = label,
        .name = text_or_empty(record_get_text(line, ATTEMPT_NAME)),
        .state = state->name,
        .id = id,
        .submission =
            submissions_find(writer, submission_job(line), record_get(line, ATTEMPT_SUBMITTED)),
        .job = record_get(line, ATTEMPT_JOB),
        .weight = record_get(line, ATTEMPT_COUNT),
        .cpus = first_known(record_get(line, ATTEMPT_CPUS), 0),
        .gpus = first_known(record_get(line, ATTEMPT_GPUS), 0),
        .outcome = state->outcome,
    };
    id_list hosts = {0};
    find_times(writer, line, state->phase, &attempt);
    if (state->phase != ATTEMPT_IS_PENDING)
        hosts = find_hosts(writer, id, record_get_text(line, ATTEMPT_NODE_LIST));
    attempts_put(writer, &attempt, &hosts);
    free(hosts.items);
}

void slurm_jobs_refresh(struct writer *writer, int64_t id)
{
    struct record *merged = snapshots_merge(writer->db, id);

    if (merged != NULL)
        put_attempt(writer, id, merged);
    free(merged);
}

void slurm_jobs_claim_again(struct writer *writer, int64_t id)
{
    struct record *merged = snapshots_merge(writer->db, id);
    struct record line;

    if (merged == NULL)
        return;

    struct db_rows *rows =
        db_query(writer->db, "SELECT at, ended, restarts FROM attempt_events WHERE result = ?1",
                 WITH(NUMBER(id)));
    record_init(&line, &kind_attempt);
    record_set(&line, ATTEMPT_SUBMITTED, record_get(merged, ATTEMPT_SUBMITTED));
    while (db_next(rows)) {
        line.at = db_number(rows, 0);
        record_set(&line, ATTEMPT_ENDED, db_number(rows, 1));
        record_set(&line, ATTEMPT_RESTARTS, db_number(rows, 2));
        submissions_claim(writer, submission_job(merged), &line);
    }
    free(merged);
}

void slurm_jobs_put(struct writer *writer, const struct table *table, const struct record *line)
{
    const int64_t unsent_since = record_get(line, ATTEMPT_UNSENT_SINCE);
    char ident[ATTEMPT_IDENT_SIZE];

    attempt_row_ident(ident, line);
    if (attempts_is_pruned(writer, ident, record_get(line, ATTEMPT_SUBMITTED),
                           first_known(record_get(line, ATTEMPT_ENDED), line->at)))
        return;

    const int64_t id = attempts_find_or_add(writer, ident, record_get(line, ATTEMPT_SUBMITTED));
    const bool is_changed = snapshots_put(writer->db, table, id, writer->host, line);
    struct record *merged = snapshots_merge(writer->db, id);
    if (merged == NULL)
        return;
    submissions_claim(writer, submission_job(merged), line);
    if (unsent_since != ABSENT)
        attempts_add_eligible_period(writer, id, unsent_since, line->at);
    if (is_changed)
        put_attempt(writer, id, merged);
    free(merged);
}

void slurm_jobs_put_placement(struct writer *writer, const struct table *table,
                              const struct record *placement)
{
    char ident[ATTEMPT_IDENT_SIZE];

    attempt_row_ident(ident, placement);
    if (attempts_is_pruned(writer, ident, record_get(placement, PLACEMENT_SUBMITTED),
                           placement->at))
        return;

    const int64_t id =
        attempts_find_or_add(writer, ident, record_get(placement, PLACEMENT_SUBMITTED));
    if (snapshots_put_placement(writer->db, table, id, writer->host, placement))
        slurm_jobs_refresh(writer, id);
}

void slurm_jobs_refresh_all(struct writer *writer, struct db_rows *rows)
{
    id_list ids = {0};

    db_read_ids(rows, &ids);
    for (size_t i = 0; i < ids.count; i++)
        slurm_jobs_refresh(writer, ids.items[i]);
    free(ids.items);
}

static void put_full_poll(struct writer *writer, const struct record *poll)
{
    db_run(writer->db,
           "INSERT INTO censuses AS old (cluster, at, previous) VALUES (?1, ?2, ?3)"
           " ON CONFLICT (cluster, at) DO UPDATE SET previous = max(old.previous, ?3)",
           WITH(NUMBER(writer->cluster), NUMBER(poll->at),
                NUMBER(first_known(record_get(poll, POLL_PREVIOUS), 0))));
    slurm_jobs_refresh_all(
        writer,
        db_query(writer->db,
                 "SELECT result FROM unfinished WHERE cluster = ?1 AND gone >= ?2 AND heard < ?2",
                 WITH(NUMBER(writer->cluster), NUMBER(poll->at))));
}

void slurm_jobs_note_poll(struct db *db, int64_t cluster, int64_t at, int64_t period)
{
    db_run(db,
           "INSERT INTO polls AS old (cluster, hour, last_at, overdue_at) VALUES (?1, ?2, ?3, ?4)"
           " ON CONFLICT (cluster, hour) DO UPDATE SET last_at = max(old.last_at, ?3),"
           " overdue_at = max(old.overdue_at, ?4)",
           WITH(NUMBER(cluster), NUMBER(number_floor(at, HOUR_MS)), NUMBER(at),
                NUMBER(at + number_max(record_heartbeat_timeout(period), ATTEMPT_FRESH_MS))));
}

void slurm_jobs_put_poll(struct writer *writer, const struct table *table,
                         const struct record *poll)
{
    if (poll->at >= writer->cutoffs.of[TIER_SAMPLES])
        tables_put_sample(writer->db, table, writer->host, poll);
    if (record_is_from(poll, SOURCE_IMPORT)) {
        db_run(writer->db,
               "INSERT INTO covers (cluster, first_at, last_at) VALUES (?1, ?2, ?3) ON CONFLICT DO "
               "NOTHING",
               WITH(NUMBER(writer->cluster),
                    NUMBER(number_max(poll->at - number_max(poll->span, 0), 0)), NUMBER(poll->at)));
        return;
    }
    slurm_jobs_note_poll(writer->db, writer->cluster, poll->at, record_get(poll, POLL_PERIOD));
    if (record_get(poll, POLL_IS_FULL) == 1)
        put_full_poll(writer, poll);
}
