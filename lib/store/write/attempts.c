#include "lib/store/write/attempts.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "lib/base/hostlist.h"
#include "lib/base/text.h"
#include "lib/record/kinds/scheduler.h"
#include "lib/store/read/ticks.h"
#include "lib/store/write/names.h"
#include "lib/store/write/results.h"
#include "lib/store/write/snapshots.h"
#include "lib/store/write/submissions.h"

#define LABEL_SIZE 256

struct placing {
    struct writer *writer;
    result_hosts hosts;
};

static int64_t first_known(int64_t number, int64_t otherwise)
{
    return number != ABSENT ? number : otherwise;
}

static int64_t clamp(int64_t at, int64_t earliest, int64_t latest)
{
    return number_max(earliest, number_min(at, latest));
}

void attempts_write_ident(char ident[ATTEMPT_IDENT_SIZE], const struct record *line)
{
    const bool is_attempt = line->kind == &kind_attempt;
    const int64_t job = record_get(line, is_attempt ? (int)ATTEMPT_JOB : (int)PLACEMENT_JOB);
    const int64_t split = is_attempt ? record_get(line, ATTEMPT_SPLIT) : ABSENT;

    if (split == ABSENT)
        snprintf(ident, ATTEMPT_IDENT_SIZE, "j%" PRId64, job);
    else
        snprintf(ident, ATTEMPT_IDENT_SIZE, "j%" PRId64 ".%" PRId64, job, split);
}

static int64_t batch_job(const struct record *attempt)
{
    return first_known(
        record_get(attempt, ATTEMPT_ARRAY_JOB),
        first_known(record_get(attempt, ATTEMPT_HET_JOB), record_get(attempt, ATTEMPT_JOB)));
}

static void write_label(char label[LABEL_SIZE], const struct record *attempt)
{
    const char *tasks = record_get_text(attempt, ATTEMPT_ARRAY_TASKS);
    const int64_t task = record_get(attempt, ATTEMPT_ARRAY_TASK);
    const int64_t offset = record_get(attempt, ATTEMPT_HET_OFFSET);
    const int64_t job = batch_job(attempt);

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
    struct placing *placing = context;

    VECTOR_PUSH(&placing->hosts,
                names_host(placing->writer->store, placing->writer->cluster, name, NEVER));
}

static void add_hosts(struct placing *placing, const char *list)
{
    struct error error;

    /* The kinds' checks let no wrong list in. */
    (void)!hostlist_expand(text_or_empty(list), add_host, placing, &error);
}

static int compare_hosts(const void *left, const void *right)
{
    return number_compare(*(const int64_t *)left, *(const int64_t *)right);
}

static result_hosts find_hosts(struct writer *writer, int64_t id, const char *list)
{
    struct placing placing = {.writer = writer};
    size_t kept = 0;

    add_hosts(&placing, list);
    if (list == NULL) {
        struct db_rows *rows =
            db_query(writer->db, "SELECT node_list FROM placement_events WHERE result = ?1",
                     WITH(NUMBER(id)));

        while (db_next(rows))
            add_hosts(&placing, db_text(rows, 0));
    }
    VECTOR_SORT(&placing.hosts, compare_hosts);
    for (size_t i = 0; i < placing.hosts.count; i++) {
        if (i == 0 || placing.hosts.items[i] != placing.hosts.items[kept - 1])
            placing.hosts.items[kept++] = placing.hosts.items[i];
    }
    placing.hosts.count = kept;
    return placing.hosts;
}

/*
 * An unfinished attempt is over by the first census after it was last stated, or when it times
 * out. A poll states only changes, so it vouches for the attempts that the poller has stated.
 */
static void find_missed_end(struct writer *writer, const struct record *attempt,
                            struct result *result)
{
    const int64_t heard = number_max(attempt->at, record_get(attempt, ATTEMPT_SUBMITTED));
    const bool is_polled = strcmp(record_get_text(attempt, ATTEMPT_SOURCE), SOURCE_POLL) == 0;
    struct db_rows *rows =
        db_query(writer->db,
                 "SELECT at, previous FROM censuses WHERE cluster = ?1 AND at > ?2"
                 " ORDER BY at LIMIT 1",
                 WITH(NUMBER(writer->cluster), NUMBER(heard)));
    int64_t census = NEVER;

    result->settled = heard + RESULT_TIMEOUT_MS;
    result->released = is_polled ? NEVER : heard;
    if (db_next(rows)) {
        census = db_number(rows, 0);

        /* A census past the timeout may be misdated, so it alone does not stop the hours. */
        const int64_t previous = number_min(db_number(rows, 1), census);
        if (is_polled &&
            (census <= result->settled || (previous >= heard && previous < result->settled)))
            result->released = number_max(previous, heard);
        result->settled = number_min(result->settled, census);
    }
    db_stop(rows);
    db_run(writer->db,
           "INSERT INTO unfinished (result, cluster, heard, gone) VALUES (?1, ?2, ?3, ?4)"
           " ON CONFLICT (result) DO UPDATE SET heard = ?3, gone = ?4",
           WITH(NUMBER(result->id), NUMBER(writer->cluster), NUMBER(heard), NUMBER(census)));
}

static int64_t find_eligible(const struct record *attempt, enum attempt_phase phase, bool ran)
{
    const int64_t stated = record_get(attempt, ATTEMPT_ELIGIBLE);

    if (phase == ATTEMPT_IS_PENDING && record_get(attempt, ATTEMPT_INACTIVE) == 1)
        return NEVER;
    /* A dump may just lack the column, but slurmctld always knows. */
    if (stated == ABSENT && phase == ATTEMPT_IS_ENDED && !ran &&
        strcmp(record_get_text(attempt, ATTEMPT_SOURCE), SOURCE_IMPORT) != 0)
        return NEVER;
    return stated;
}

static void find_times(struct writer *writer, const struct record *attempt,
                       enum attempt_phase phase, struct result *result)
{
    const int64_t submitted = record_get(attempt, ATTEMPT_SUBMITTED);
    int64_t started = phase != ATTEMPT_IS_PENDING ? record_get(attempt, ATTEMPT_STARTED) : ABSENT;

    if (phase == ATTEMPT_IS_ENDED) {
        result->settled = number_max(record_get(attempt, ATTEMPT_ENDED), submitted);
        result->released = result->settled;
        db_run(writer->db, "DELETE FROM unfinished WHERE result = ?1", WITH(NUMBER(result->id)));
    } else {
        find_missed_end(writer, attempt, result);
    }

    const bool ran = started != ABSENT || phase == ATTEMPT_IS_RUNNING;
    if (ran)
        started = clamp(first_known(started, attempt->at), submitted,
                        number_min(result->released, result->settled));
    else
        started = result->settled;
    result->submitted = submitted;
    result->started = started;
    result->eligible = clamp(find_eligible(attempt, phase, ran), submitted, started);
    result->suspended_ms =
        clamp(record_get(attempt, ATTEMPT_SUSPENDED_S), 0, TIME_MAX_MS / SECOND_MS) * SECOND_MS;
}

static void put_result(struct writer *writer, int64_t id, const struct record *attempt)
{
    const struct attempt_state *state = attempt_find_state(record_get_text(attempt, ATTEMPT_STATE));
    const char *user = record_get_text(attempt, ATTEMPT_USER);
    char uid[NUMBER_TEXT_SIZE] = "";
    char ident[ATTEMPT_IDENT_SIZE];
    char label[LABEL_SIZE];

    if (state == NULL)
        return;
    if (record_get(attempt, ATTEMPT_UID) != ABSENT)
        number_format(uid, record_get(attempt, ATTEMPT_UID), 0);
    attempts_write_ident(ident, attempt);
    write_label(label, attempt);

    struct result result = {
        .workunit = ident,
        .owner = user != NULL ? user : uid,
        .account = text_or_empty(record_get_text(attempt, ATTEMPT_ACCOUNT)),
        .label = label,
        .name = text_or_empty(record_get_text(attempt, ATTEMPT_NAME)),
        .state = state->name,
        .id = id,
        .batch =
            submissions_find(writer, batch_job(attempt), record_get(attempt, ATTEMPT_SUBMITTED)),
        .job = record_get(attempt, ATTEMPT_JOB),
        .weight = record_get(attempt, ATTEMPT_COUNT),
        .cpus = first_known(record_get(attempt, ATTEMPT_CPUS), 0),
        .gpus = first_known(record_get(attempt, ATTEMPT_GPUS), 0),
        .outcome = state->outcome,
    };
    result_hosts hosts = {0};
    find_times(writer, attempt, state->phase, &result);
    if (state->phase != ATTEMPT_IS_PENDING)
        hosts = find_hosts(writer, id, record_get_text(attempt, ATTEMPT_NODE_LIST));
    results_put(writer, &result, &hosts);
    free(hosts.items);
}

void attempts_refresh(struct writer *writer, int64_t id)
{
    struct record *merged = snapshots_merge(writer->db, id);

    if (merged != NULL)
        put_result(writer, id, merged);
    free(merged);
}

void attempts_claim_again(struct writer *writer, int64_t id)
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
        submissions_claim(writer, batch_job(merged), &line);
    }
    free(merged);
}

void attempts_put(struct writer *writer, const struct table *table, const struct record *attempt)
{
    const int64_t unsent_since = record_get(attempt, ATTEMPT_UNSENT_SINCE);
    char ident[ATTEMPT_IDENT_SIZE];

    attempts_write_ident(ident, attempt);
    if (results_is_pruned(writer, ident, record_get(attempt, ATTEMPT_SUBMITTED),
                          first_known(record_get(attempt, ATTEMPT_ENDED), attempt->at)))
        return;

    const int64_t id = results_find(writer, ident, record_get(attempt, ATTEMPT_SUBMITTED));
    const bool is_news = snapshots_put(writer->db, table, id, writer->host, attempt);
    struct record *merged = snapshots_merge(writer->db, id);
    if (merged == NULL)
        return;
    submissions_claim(writer, batch_job(merged), attempt);
    if (unsent_since != ABSENT)
        results_add_spell(writer, id, unsent_since, attempt->at);
    if (is_news)
        put_result(writer, id, merged);
    free(merged);
}

void attempts_put_placement(struct writer *writer, const struct table *table,
                            const struct record *placement)
{
    char ident[ATTEMPT_IDENT_SIZE];

    attempts_write_ident(ident, placement);
    if (results_is_pruned(writer, ident, record_get(placement, PLACEMENT_SUBMITTED), placement->at))
        return;

    const int64_t id = results_find(writer, ident, record_get(placement, PLACEMENT_SUBMITTED));
    if (snapshots_put_placement(writer->db, table, id, writer->host, placement))
        attempts_refresh(writer, id);
}

/* Of the results that a query gives. */
static void refresh_all(struct writer *writer, struct db_rows *rows)
{
    VECTOR(int64_t) ids = {0};

    while (db_next(rows))
        VECTOR_PUSH(&ids, db_number(rows, 0));
    for (size_t i = 0; i < ids.count; i++)
        attempts_refresh(writer, ids.items[i]);
    free(ids.items);
}

static void put_census(struct writer *writer, const struct record *poll)
{
    db_run(writer->db,
           "INSERT INTO censuses AS old (cluster, at, previous) VALUES (?1, ?2, ?3)"
           " ON CONFLICT (cluster, at) DO UPDATE SET previous = max(old.previous, ?3)",
           WITH(NUMBER(writer->cluster), NUMBER(poll->at),
                NUMBER(first_known(record_get(poll, POLL_PREVIOUS), 0))));
    refresh_all(
        writer,
        db_query(writer->db,
                 "SELECT result FROM unfinished WHERE cluster = ?1 AND gone >= ?2 AND heard < ?2",
                 WITH(NUMBER(writer->cluster), NUMBER(poll->at))));
}

void attempts_put_poll(struct writer *writer, const struct table *table, const struct record *poll)
{
    if (poll->at >= writer->horizons.of[TIER_SAMPLES])
        tables_put_sample(writer->db, table, writer->host, poll);
    if (strcmp(record_get_text(poll, POLL_SOURCE), SOURCE_IMPORT) == 0) {
        db_run(writer->db,
               "INSERT INTO covers (cluster, first_at, last_at) VALUES (?1, ?2, ?3) ON CONFLICT DO "
               "NOTHING",
               WITH(NUMBER(writer->cluster),
                    NUMBER(number_max(poll->at - number_max(poll->span, 0), 0)), NUMBER(poll->at)));
        return;
    }
    ticks_put_poll(writer->db, writer->cluster, poll->at, record_get(poll, POLL_PERIOD));
    if (record_get(poll, POLL_CENSUS) == 1)
        put_census(writer, poll);
}

void attempts_add_timeouts(struct store *store)
{
    struct db *db = store->db;
    grid_clusters clusters = {0};

    grid_read_clusters(store, &clusters);
    for (size_t i = 0; i < clusters.count; i++) {
        struct writer writer = writer_begin(store);

        writer.cluster = clusters.items[i].id;
        ticks_recall_polls(db, writer.cluster);
        refresh_all(&writer, db_query(db, "SELECT result FROM unfinished WHERE cluster = ?1",
                                      WITH(NUMBER(writer.cluster))));
        writer_finish(&writer);
    }
    grid_free_clusters(&clusters);
}
