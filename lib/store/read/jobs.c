#include "lib/store/read/jobs.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "lib/base/text.h"
#include "lib/record/kinds/step.h"
#include "lib/record/kinds/task.h"
#include "lib/store/db/internal.h"
#include "lib/store/db/lookups.h"
#include "lib/store/db/packed/summary.h"
#include "lib/store/db/sample_rows.h"
#include "lib/store/db/tables.h"
#include "lib/store/read/acl.h"
#include "lib/store/read/reliance.h"
#include "lib/store/read/snapshots.h"
#include "lib/store/read/state_history.h"
#include "lib/store/read/ticks.h"

#define COLUMN(constant, key, ...) ", \"" #key "\""

#define SELECT_ATTEMPTS(condition) \
    "SELECT " ATTEMPT_ROW_COLUMNS " FROM results WHERE " condition " AND +submitted <= ?3" \
    " AND +batch IS NOT NULL"

static void read_attempts(struct store *store, const char *sql, int64_t cluster, const char *text,
                          int64_t now, attempt_rows *attempts)
{
    struct db_rows *rows =
        db_query(store->db, acl_statement(store, cluster, sql, " ORDER BY +submitted, job, ident"),
                 WITH(NUMBER(cluster), TEXT(text), NUMBER(now)));

    while (db_next(rows)) {
        const struct attempt_row attempt = attempt_row_read(rows);

        VECTOR_PUSH(attempts, attempt_row_copy(&attempt));
    }
}

void jobs_read_by_raw_id(struct store *store, int64_t cluster, int64_t job, int64_t now,
                         attempt_rows *attempts)
{
    char *ident = memory_printf("j%" PRId64, job);

    read_attempts(store, SELECT_ATTEMPTS("+cluster = ?1 AND ident = ?2"), cluster, ident, now,
                  attempts);
    free(ident);
}

void jobs_read_by_submission(struct store *store, int64_t cluster, const char *name, int64_t now,
                             attempt_rows *attempts)
{
    read_attempts(
        store,
        SELECT_ATTEMPTS("batch IN (SELECT id FROM batches WHERE cluster = ?1 AND name = ?2)"),
        cluster, name, now, attempts);
}

void jobs_read_by_task(struct store *store, int64_t cluster, const char *id_or_name, int64_t now,
                       attempt_rows *attempts)
{
    read_attempts(
        store,
        SELECT_ATTEMPTS("+cluster = ?1 AND ident > 't' AND ident < 'u' AND ?2 IN (label, name)"),
        cluster, id_or_name, now, attempts);
}

void jobs_free_attempts(attempt_rows *attempts)
{
    for (size_t i = 0; i < attempts->count; i++)
        free(attempts->items[i]);
    free((void *)attempts->items);
}

struct record *jobs_read_record(struct store *store, const struct attempt_row *attempt)
{
    struct record *record = NULL;
    struct record task;

    if (attempt->job != ABSENT)
        return snapshots_merge(store->db, attempt->id);

    struct db_rows *rows =
        db_lookup(store->db, "SELECT at" TASK_FIELDS(COLUMN) " FROM task_events WHERE result = ?1",
                  WITH(NUMBER(attempt->id)));
    if (db_next(rows)) {
        record_init(&task, &kind_task);
        task.at = db_number(rows, 0);
        tables_read_fields(rows, 1, &task);
        record_set(&task, TASK_CPUS, attempt->cpus); /* limited to its node's */
        record = record_copy(&task);
    }
    db_stop(rows);
    return record;
}

static int compare_hosts(const void *left, const void *right)
{
    return strcmp(((const struct grid_host *)left)->name, ((const struct grid_host *)right)->name);
}

/* Not a join, which a PostgreSQL without statistics would begin with all hosts. */
#define OF_HOST(column) "(SELECT " column " FROM hosts WHERE id = host)"

void jobs_read_hosts(struct store *store, const struct attempt_row *attempt, grid_hosts *hosts)
{
    struct db_rows *rows =
        db_lookup(store->db, "SELECT host, " OF_HOST("name") " FROM result_hosts WHERE result = ?1",
                  WITH(NUMBER(attempt->id)));

    while (db_next(rows))
        VECTOR_PUSH(hosts,
                    (struct grid_host){.id = db_number(rows, 0),
                                       .name = memory_copy_text(text_or_empty(db_text(rows, 1)))});
    VECTOR_SORT(hosts, compare_hosts);
}

/* A poll that is later still is taken for a wrong clock, not for a question about the past. */
#define POLL_LOOKAHEAD_MS (30 * DAY_MS)

void jobs_read_runs(struct store *store, int64_t cluster, const struct attempt_row *attempt,
                    int64_t heard, job_runs *runs)
{
    char *ident = memory_printf("j%" PRId64, attempt->job);
    struct db_rows *rows =
        db_lookup(store->db,
                  "SELECT id, started, released, settled, state, host FROM results"
                  " LEFT JOIN result_hosts ON result = id"
                  " WHERE ident = ?2 AND +cluster = ?1 AND (+started < +settled OR +id = ?3)"
                  " ORDER BY +submitted, host",
                  WITH(NUMBER(cluster), TEXT(ident), NUMBER(attempt->id)));

    while (db_next(rows)) {
        const bool has_ended = db_number(rows, 2) == db_number(rows, 3);

        if (runs->count == 0 || runs->items[runs->count - 1].id != db_number(rows, 0))
            VECTOR_PUSH(runs,
                        (struct job_run){
                            .id = db_number(rows, 0),
                            .since = db_number(rows, 1),
                            .known_until = db_number(rows, 2),
                            .until = db_number(rows, 3),
                            .uid = ABSENT,
                            .has_ended = has_ended,
                            .was_killed = has_ended && strcmp(db_text(rows, 4), "COMPLETED") != 0,
                            .was_resized = strcmp(db_text(rows, 4), "RESIZING") == 0,
                        });
        if (db_number(rows, 5) != ABSENT)
            VECTOR_PUSH(&runs->items[runs->count - 1].hosts, db_number(rows, 5));
    }
    free(ident);
    for (size_t i = 0; i < runs->count; i++) {
        struct job_run *run = &runs->items[i];

        if (run->has_ended)
            continue;

        const int64_t polled = ticks_polled_until(store, cluster, heard + POLL_LOOKAHEAD_MS);
        const struct attempt_row times = {.released = run->known_until, .settled = run->until};
        if (i + 1 < runs->count)
            run->until = number_min(run->until, run[1].since);
        run->until = number_max(number_min(run->until, number_max(heard, polled)), run->since);
        run->known_until = attempt_row_known_until(&times, run->until, polled);
    }
}

bool jobs_run_lists(const struct job_run *run, int64_t host)
{
    return id_list_has(run->hosts.items, run->hosts.count, host);
}

void jobs_free_runs(job_runs *runs)
{
    for (size_t i = 0; i < runs->count; i++)
        free(runs->items[i].hosts.items);
    free(runs->items);
}

static void read_stats(struct db_rows *rows, const struct rollup_row *rollup,
                       struct job_summary *summary, struct record *values)
{
    *summary = (struct job_summary){
        .host = db_number(rows, 2), .first_at = rollup->first_at, .samples = rollup->samples};
    for (int i = 0; i < JOB_FIELD_COUNT; i++) {
        const struct field *field = &kind_job.fields[i];

        values->values[i] = field->is_text ? TEXT(rollup->texts[i])
                                           : NUMBER(rollup_result(&rollup->of[i], field->rollup));
        if (field->rollup == ROLLUP_MEAN || field->rollup == ROLLUP_SUM)
            summary->ms[i] = rollup->of[i].weight;
    }
    values->host = db_text(rows, 0);
    values->at = rollup->last_at;
    values->span = rollup->covered_ms;
    record_set(values, JOB_JOB, db_number(rows, 1));
    record_set(values, JOB_INCARNATION, db_number(rows, 3));
}

static int compare_summaries(const void *left, const void *right)
{
    const struct record *a = ((const struct job_summary *)left)->values;
    const struct record *b = ((const struct job_summary *)right)->values;
    int order = strcmp(a->host, b->host);

    order = order != 0 ? order : number_compare(record_get(a, JOB_BEGAN), record_get(b, JOB_BEGAN));
    return order != 0
               ? order
               : number_compare(record_get(a, JOB_INCARNATION), record_get(b, JOB_INCARNATION));
}

void jobs_read_summaries(struct store *store, int64_t cluster, int64_t job,
                         job_summaries *summaries)
{
    struct db_rows *rows =
        db_lookup(store->db,
                  "SELECT " OF_HOST("name") ", " SUMMARY_KEY ", " SUMMARY_COLUMNS
                                            " FROM job_summaries WHERE job = ?2 AND " OF_HOST(
                                                "cluster") " = ?1",
                  WITH(NUMBER(cluster), NUMBER(job)));
    struct job_summary summary;
    struct record values;

    record_init(&values, &kind_job);
    for (struct summary stored;
         db_next(rows) && summary_read(store->db, rows, 4, SUMMARY_ROLLUP, &stored);) {
        read_stats(rows, &stored.rollup, &summary, &values);
        summary.values = record_copy(&values);
        VECTOR_PUSH(summaries, summary);
        summary_free(&stored);
    }
    db_stop(rows);
    VECTOR_SORT(summaries, compare_summaries);
}

/* With `job` as a key, PostgreSQL may take the primary key, and search all hosts' steps. */
void jobs_visit_steps(struct store *store, const struct job_summary *summary, int64_t from,
                      int64_t to, sample_visitor *visit, void *context)
{
    struct db_rows *rows =
        db_lookup(store->db,
                  "SELECT at, span" JOB_STEP_FIELDS(
                      COLUMN) " FROM step_samples WHERE host = ?1"
                              " AND at >= ?2 AND at < ?3 AND +job = ?4 ORDER BY at, step",
                  WITH(NUMBER(summary->host), NUMBER(from), NUMBER(to),
                       NUMBER(record_get(summary->values, JOB_JOB))));
    struct record step;

    record_init(&step, &kind_step);
    for (bool goes_on = true; goes_on && db_next(rows);) {
        step.at = db_number(rows, 0);
        step.span = db_number(rows, 1);
        tables_read_fields(rows, 2, &step);
        goes_on = visit(context, summary->host, &step);
    }
    db_stop(rows);
}

#define HOST_STEPS " FROM state_history WHERE kind = ?1 AND subject = ?2"

int64_t jobs_online_ms(struct store *store, int64_t host, int64_t from, int64_t to)
{
    struct db_rows *rows = db_lookup(
        store->db,
        "SELECT at, online" HOST_STEPS " AND at < ?4 AND at >= coalesce((SELECT at" HOST_STEPS
        " AND at <= ?3 ORDER BY at DESC LIMIT 1), ?3) ORDER BY at",
        WITH(NUMBER(SUBJECT_HOST), NUMBER(host), NUMBER(from), NUMBER(to)));
    bool is_online = false;
    int64_t online = 0;

    rely_on_host(store, host, from, to);
    while (db_next(rows)) {
        const int64_t at = number_max(db_number(rows, 0), from);

        online += is_online ? at - from : 0;
        from = at;
        is_online = db_number(rows, 1) != 0;
    }
    return online + (is_online ? number_max(to - from, 0) : 0);
}

/* Sets `at` to the sample's time. ABSENT if there is none, or else whether it counts jobs. */
static int64_t read_tracking(struct store *store, const char *sql, int64_t host, int64_t *at)
{
    struct db_rows *rows = db_query(store->db, sql, WITH(NUMBER(host), NUMBER(*at)));

    if (!db_next(rows))
        return ABSENT;

    const bool is_tracking = db_number(rows, 1) != ABSENT;
    *at = db_number(rows, 0);
    rely_on_sample(store, *at);
    db_stop(rows);
    return is_tracking;
}

#define SELECT_TRACKING "SELECT at, jobs FROM node_samples WHERE host = ?1 AND "

bool jobs_are_tracked(struct store *store, int64_t host, int64_t at, bool has_job_lines)
{
    int64_t found = at;
    int64_t is_tracking = read_tracking(
        store, SELECT_TRACKING "at <= ?2" SAMPLE_ROWS_NEAR_BEFORE("") " ORDER BY at DESC LIMIT 1",
        host, &found);

    rely_on_host(store, host, is_tracking != ABSENT ? found : 0, at);
    if (is_tracking != ABSENT || has_job_lines)
        return is_tracking != 0;
    is_tracking = read_tracking(
        store, SELECT_TRACKING "at > ?2" SAMPLE_ROWS_NEAR_AFTER " ORDER BY at LIMIT 1", host,
        &found);
    rely_on_host(store, host, at, is_tracking != ABSENT ? found : NEVER);
    return is_tracking == 1;
}

struct reliance jobs_take_reliance(struct store *store)
{
    const struct reliance reliance = store->reliance;

    store->reliance = (struct reliance){0};
    return reliance;
}

enum submission_state jobs_submission_state(struct store *store, int64_t cluster, const char *name,
                                            int64_t now)
{
    const char *seen =
        *acl_condition(store, cluster) == '\0'
            ? ""
            : acl_statement(store, cluster,
                            " AND EXISTS (SELECT 1 FROM results WHERE batch = batches.id", ")");
    struct db_rows *rows = db_query(
        store->db,
        db_keep(
            store->db,
            memory_printf(
                "SELECT id FROM batches WHERE cluster = ?1 AND name = ?2%s AND (opens IS NOT NULL"
                " OR NOT EXISTS (SELECT 1 FROM batches WHERE cluster = ?1 AND name = ?2%s"
                "  AND opens IS NOT NULL))",
                seen, seen)),
        WITH(NUMBER(cluster), TEXT(name)));
    enum submission_state state = SUBMISSION_UNKNOWN;

    while (db_next(rows)) {
        const int64_t submission = db_number(rows, 0);
        struct state_row last;

        state_history_read(store->db, SUBJECT_SUBMISSION, &submission, 1, NEVER, &last);
        if (last.at > now || last.of[LEVEL_HELD] > 0)
            state = SUBMISSION_ACTIVE;
        else if (state == SUBMISSION_UNKNOWN || state == SUBMISSION_DONE)
            state = db_ask(store->db,
                           "SELECT 1 FROM results JOIN unfinished ON result = id"
                           " WHERE batch = ?1 AND gone = ?2 AND weight > 0 LIMIT 1",
                           WITH(NUMBER(submission), NUMBER(NEVER))) == 1
                        ? SUBMISSION_UNHEARD
                        : SUBMISSION_DONE;
    }
    return state;
}

enum submission_state jobs_attempt_state(struct store *store, const struct attempt_row *attempt,
                                         int64_t now)
{
    if (attempt->settled > now)
        return SUBMISSION_ACTIVE;
    return db_ask(store->db, "SELECT gone FROM unfinished WHERE result = ?1",
                  WITH(NUMBER(attempt->id))) == NEVER
               ? SUBMISSION_UNHEARD
               : SUBMISSION_DONE;
}
