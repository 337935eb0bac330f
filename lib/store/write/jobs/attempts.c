#include "lib/store/write/jobs/attempts.h"

#include <search.h>
#include <stdlib.h>
#include <string.h>

#include "lib/store/write/jobs/contributions.h"
#include "lib/store/write/jobs/first_seen.h"

#define SELECT_ATTEMPT "SELECT " ATTEMPT_ROW_COLUMNS ", ident FROM results WHERE "
#define IDENT_COLUMN 19

/* The columns that can change, with the members of struct attempt_row that hold them. */
/* clang-format off */
#define ROW_COLUMNS(X) \
    X(workunit, TEXT, job_key) X(owner, TEXT, owner) X(account, TEXT, account) \
    X(label, TEXT, label) X(name, TEXT, name) X(state, TEXT, state) X(job, NUMBER, job) \
    X(weight, NUMBER, weight) X(cpus, NUMBER, cpus) X(gpus, NUMBER, gpus) \
    X(eligible, NUMBER, eligible) X(started, NUMBER, started) X(released, NUMBER, released) \
    X(settled, NUMBER, settled) X(suspended_ms, NUMBER, suspended_ms) X(outcome, NUMBER, outcome)
/* clang-format on */
#define COLUMN_NAME(column, type, member) ", " #column
#define COLUMN_MERGE(column, type, member) ", " #column " = excluded." #column
#define COLUMN_VALUE(column, type, member) , row != NULL ? type(row->member) : NUMBER(ABSENT)

static const struct db_table attempts_table = {
    "results", "id, cluster, ident, submitted, batch" ROW_COLUMNS(COLUMN_NAME), "id",
    "batch = excluded.batch" ROW_COLUMNS(COLUMN_MERGE)};
static const struct db_table hosts_table = {.name = "result_hosts", .columns = "result, host"};
static const struct db_table periods_table = {"eligible_periods", "result, since, until",
                                              "result, since", NULL};

struct attempt_writes {
    struct db_bulk added;
    struct db_bulk changed;
    struct db_bulk old_hosts;
    struct db_bulk hosts;
    struct db_bulk periods;
};

static int compare_keys(const void *left, const void *right)
{
    const struct attempt *a = left;
    const struct attempt *b = right;

    return a->submitted != b->submitted ? number_compare(a->submitted, b->submitted)
                                        : strcmp(a->ident, b->ident);
}

struct attempt *attempts_want(struct attempts *attempts, const char *ident, int64_t submitted)
{
    const struct attempt key = {.ident = ident, .submitted = submitted, .id = ABSENT};
    struct attempt *const *found = tfind(&key, &attempts->by_key, compare_keys);

    if (found != NULL)
        return *found;

    struct attempt *attempt = memory_zeroed(1, sizeof *attempt + strlen(ident) + 1);
    *attempt = key;
    attempt->ident = memcpy(attempt + 1, ident, strlen(ident));
    memory_check(tsearch(attempt, &attempts->by_key, compare_keys));
    VECTOR_PUSH(&attempts->all, attempt);
    return attempt;
}

static struct attempt *take_row(struct attempts *attempts, struct db_rows *rows)
{
    const struct attempt_row row = attempt_row_read(rows);
    struct attempt *attempt = attempts_want(attempts, db_text(rows, IDENT_COLUMN), row.submitted);

    if (!attempt->was_stored && row.submission != ABSENT)
        attempt->stored.row = attempt_row_copy(&row);
    attempt->was_stored = true;
    attempt->id = row.id;
    return attempt;
}

/* Runs a query for each attempt that is still to be read. */
static struct db_rows *query_unread(const struct attempts *attempts, const char *sql)
{
    struct db_bulk ids = {0};

    for (size_t i = attempts->read_count; i < attempts->all.count; i++)
        db_bulk_add(&ids, WITH(NUMBER(attempts->all.items[i]->id)));
    return db_query_each(attempts->writer->db, sql, &ids);
}

static struct attempt *answered(const struct attempts *attempts, const struct db_rows *rows)
{
    return attempts->all.items[attempts->read_count + db_which(rows)];
}

/* Moves those that the store lacks ahead of the others that are still to be read, as read. */
static void pass_over_new(struct attempts *attempts)
{
    for (size_t i = attempts->read_count; i < attempts->all.count; i++) {
        struct attempt *attempt = attempts->all.items[i];

        if (!attempt->was_stored) {
            attempts->all.items[i] = attempts->all.items[attempts->read_count];
            attempts->all.items[attempts->read_count++] = attempt;
        }
    }
}

static void read_slurm_details(struct attempts *attempts)
{
    struct db_rows *rows =
        query_unread(attempts, snapshots_sql(attempts->writer->db, &kind_placement));

    while (db_next(rows))
        snapshots_add_stored(&answered(attempts, rows)->placements, &kind_placement, rows);
    rows = query_unread(
        attempts, "SELECT since, until FROM eligible_periods WHERE result = ?1 ORDER BY since");
    while (db_next(rows)) {
        const struct eligible_period period = {db_number(rows, 0), db_number(rows, 1)};

        VECTOR_PUSH(&answered(attempts, rows)->stored.periods, period);
        VECTOR_PUSH(&answered(attempts, rows)->made.periods, period);
    }
}

static void read_details(struct attempts *attempts)
{
    pass_over_new(attempts);

    struct db_rows *rows =
        query_unread(attempts, snapshots_sql(attempts->writer->db, attempts->kind));
    while (db_next(rows))
        snapshots_add_stored(&answered(attempts, rows)->snapshots, attempts->kind, rows);
    rows = query_unread(attempts, "SELECT host FROM result_hosts WHERE result = ?1 ORDER BY host");
    while (db_next(rows))
        VECTOR_PUSH(&answered(attempts, rows)->stored.hosts, db_number(rows, 0));
    if (attempts->kind == &kind_attempt)
        read_slurm_details(attempts);
    attempts->read_count = attempts->all.count;
}

void attempts_read(struct attempts *attempts)
{
    struct db_bulk keys = {0};

    for (size_t i = attempts->read_count; i < attempts->all.count; i++)
        db_bulk_add(&keys,
                    WITH(NUMBER(attempts->writer->cluster), TEXT(attempts->all.items[i]->ident),
                         NUMBER(attempts->all.items[i]->submitted)));

    /* Unary `+` stops a planner with no statistics from choosing the time indexes. */
    struct db_rows *rows =
        db_query_each(attempts->writer->db,
                      SELECT_ATTEMPT "+cluster = ?1 AND ident = ?2 AND +submitted = ?3", &keys);
    while (db_next(rows))
        take_row(attempts, rows);
    read_details(attempts);
}

void attempts_read_stale(struct attempts *attempts, const int64_t *ids, size_t count)
{
    struct db_bulk wanted = {0};

    for (size_t i = 0; i < count; i++)
        db_bulk_add(&wanted, WITH(NUMBER(ids[i]), NUMBER(attempts->writer->cluster)));

    struct db_rows *rows =
        db_query_each(attempts->writer->db, SELECT_ATTEMPT "id = ?1 AND +cluster = ?2", &wanted);
    while (db_next(rows))
        take_row(attempts, rows)->is_stale = true;
    read_details(attempts);
}

static bool exists(const struct attempt *attempt)
{
    return attempt->was_stored || attempt->snapshots.count + attempt->placements.count > 0;
}

bool attempts_is_pruned(const struct attempts *attempts, const struct attempt *attempt, int64_t at)
{
    return at < attempts->writer->cutoffs.of[TIER_JOBS] && !exists(attempt);
}

void attempts_add_period(struct attempt *attempt, struct eligible_period period)
{
    __typeof__(attempt->made.periods) *periods = &attempt->made.periods;
    size_t i = periods->count;

    attempt->is_stale = true;
    while (i > 0 && periods->items[i - 1].since > period.since)
        i--;
    if (i > 0 && periods->items[i - 1].since == period.since) {
        periods->items[i - 1].until = number_min(periods->items[i - 1].until, period.until);
        return;
    }
    VECTOR_PUSH(periods, period);
    memmove(&periods->items[i + 1], &periods->items[i], (periods->count - 1 - i) * sizeof period);
    periods->items[i] = period;
}

static bool is_new(const struct attempt *attempt)
{
    return !attempt->was_stored && exists(attempt);
}

static void give_ids(struct attempts *attempts)
{
    id_list ids = {0};
    size_t count = 0;

    for (size_t i = 0; i < attempts->all.count; i++)
        count += is_new(attempts->all.items[i]);
    db_new_ids(attempts->writer->db, "results", count, &ids);
    for (size_t i = attempts->all.count; i-- > 0;) {
        if (is_new(attempts->all.items[i]))
            attempts->all.items[i]->id = ids.items[--count];
    }
    free(ids.items);
}

#define HAS_SAME_ITEMS(a, b) \
    ((a).count == (b).count && \
     ((a).count == 0 || memcmp((a).items, (b).items, (a).count * sizeof *(a).items) == 0))

static void gather(struct attempt_writes *writes, int64_t cluster, const struct attempt *attempt)
{
    const struct attempt_version *made = &attempt->made;
    const struct attempt_row *row = made->row;
    const struct value id = NUMBER(attempt->id);

    db_bulk_add(attempt->was_stored ? &writes->changed : &writes->added,
                WITH(id, NUMBER(cluster), TEXT(attempt->ident), NUMBER(attempt->submitted),
                     NUMBER(row != NULL ? row->submission : ABSENT) ROW_COLUMNS(COLUMN_VALUE)));
    if (!HAS_SAME_ITEMS(made->hosts, attempt->stored.hosts)) {
        if (attempt->stored.hosts.count > 0)
            db_bulk_add(&writes->old_hosts, WITH(id));
        for (size_t i = 0; i < made->hosts.count; i++)
            db_bulk_add(&writes->hosts, WITH(id, NUMBER(made->hosts.items[i])));
    }
    if (HAS_SAME_ITEMS(made->periods, attempt->stored.periods))
        return;
    for (size_t i = 0; i < made->periods.count; i++)
        db_bulk_add(&writes->periods, WITH(id, NUMBER(made->periods.items[i].since),
                                           NUMBER(made->periods.items[i].until)));
}

static void write_snapshots(const struct attempts *attempts)
{
    struct snapshot_writes snapshots = {.kind = attempts->kind};
    struct snapshot_writes placements = {.kind = &kind_placement};

    for (size_t i = 0; i < attempts->all.count; i++) {
        const struct attempt *attempt = attempts->all.items[i];

        snapshots_gather(&snapshots, attempt->id, &attempt->snapshots);
        snapshots_gather(&placements, attempt->id, &attempt->placements);
    }
    snapshots_write(attempts->writer->db, &snapshots);
    snapshots_write(attempts->writer->db, &placements);
}

void attempts_write(struct attempts *attempts)
{
    struct writer *writer = attempts->writer;
    struct attempt_writes writes = {0};
    membership_changes members = {0};

    give_ids(attempts);
    write_snapshots(attempts);
    for (size_t i = 0; i < attempts->all.count; i++) {
        const struct attempt *attempt = attempts->all.items[i];
        const struct attempt_row *row =
            attempt->made.row != NULL ? attempt->made.row : attempt->stored.row;

        if (!attempt->is_stale)
            continue;
        gather(&writes, writer->cluster, attempt);
        contributions_add(writer, &attempt->stored, -1);
        contributions_add(writer, &attempt->made, +1);
        first_seen_note(&members, attempt->stored.row, attempt->made.row);
        if (row != NULL)
            job_marks_add_attempt(&writer->marks, writer->cluster, attempt->id, row->job);
    }
    db_insert(writer->db, &attempts_table, &writes.added);
    db_upsert(writer->db, &attempts_table, &writes.changed);
    db_delete(writer->db, hosts_table.name, "result = ?1", &writes.old_hosts);
    db_insert(writer->db, &hosts_table, &writes.hosts);
    db_upsert(writer->db, &periods_table, &writes.periods);
    first_seen_write(writer, &members);
}

static void free_version(struct attempt_version *version)
{
    free(version->row);
    free(version->hosts.items);
    free(version->periods.items);
}

static void free_attempt(void *item)
{
    struct attempt *attempt = item;

    snapshots_free(&attempt->snapshots);
    snapshots_free(&attempt->placements);
    free_version(&attempt->stored);
    free_version(&attempt->made);
    free(attempt->merged);
    free(attempt);
}

void attempts_free(struct attempts *attempts)
{
    tdestroy(attempts->by_key, free_attempt);
    free((void *)attempts->all.items);
}
