/*
 * Usage is the all-time totals, corrected by the attempts that were not done a day before `now`.
 * So its cost follows the queue and one day's work, however long the history.
 */
#include "lib/store/read/usage.h"

#include <stdlib.h>
#include <string.h>

#include "lib/base/text.h"
#include "lib/store/db/internal.h"
#include "lib/store/db/sql_views.h"
#include "lib/store/read/acl.h"
#include "lib/store/read/ticks.h"

#define NAME(constant, name) #name,
const char *const usage_column_names[USAGE_COLUMN_COUNT] = {USAGE_COLUMNS(NAME)};

struct tally {
    struct usage_group group;
    wide_int core_ms;
    wide_int gpu_ms;
    wide_int claimed_core_ms;
};

struct reading {
    struct db *db;
    int64_t cluster;
    int64_t now;
    int64_t polled_until;
    const char *column; /* "owner" or "account" */
    VECTOR(struct tally) tallies;
    struct store *store;
};

static int compare_keys(const void *left, const void *right)
{
    return strcmp(((const struct tally *)left)->group.key,
                  ((const struct tally *)right)->group.key);
}

static struct tally *find_tally(const struct reading *reading, const char *key)
{
    const struct tally wanted = {.group.key = (char *)key};

    if (reading->tallies.count == 0 || key == NULL)
        return NULL;
    return bsearch(&wanted, reading->tallies.items, reading->tallies.count, sizeof wanted,
                   compare_keys);
}

/* A reader sees others' work only by account, so there a submission counts once per account. */
static const char *count_of(const struct reading *reading, const char *what)
{
    const char *owner = acl_owner(reading->store, reading->cluster);

    if (*acl_condition(reading->store, reading->cluster) == '\0')
        return db_keep(reading->db, memory_printf("%s_%s", reading->column, what));
    return db_keep(reading->db,
                   memory_printf("CASE WHEN owner = '%s' THEN %s_%s ELSE account_%s END",
                                 text_or_empty(owner), reading->column, what, what));
}

/* A saturated total is scaled up, so that it overflows later and reads as a gap. */
static wide_int read_ms(struct db_rows *rows, int column)
{
    const int64_t ms = db_number(rows, column);

    return ms < INT64_MAX ? ms : (wide_int)ms << 32;
}

/* Summed here, since SQLite fails the whole query when a sum overflows. */
static void read_totals(struct reading *reading)
{
    const char *sql =
        db_keep(reading->db, memory_printf("SELECT %s, %s, %s, results, core_ms, gpu_ms,"
                                           " claimed_results, claimed_core_ms FROM usage_totals"
                                           " WHERE cluster = ?1%s ORDER BY 1",
                                           reading->column, count_of(reading, "batches"),
                                           count_of(reading, "workunits"),
                                           acl_condition(reading->store, reading->cluster)));
    struct db_rows *rows = db_query(reading->db, sql, WITH(NUMBER(reading->cluster)));

    for (struct tally *tally = NULL; db_next(rows);) {
        if (tally == NULL || strcmp(tally->group.key, db_text(rows, 0)) != 0) {
            VECTOR_PUSH(&reading->tallies,
                        (struct tally){.group.key = memory_copy_text(db_text(rows, 0))});
            tally = &reading->tallies.items[reading->tallies.count - 1];
        }
        tally->group.of[USAGE_BATCHES] += db_number(rows, 1);
        tally->group.of[USAGE_WORKUNITS] += db_number(rows, 2);
        tally->group.of[USAGE_RESULTS] += db_number(rows, 3);
        tally->core_ms += read_ms(rows, 4);
        tally->gpu_ms += read_ms(rows, 5);
        tally->group.of[USAGE_RESULTS_CLAIMED] += db_number(rows, 6);
        tally->claimed_core_ms += read_ms(rows, 7);
    }
    VECTOR_SORT(&reading->tallies, compare_keys);
}

/* Since when it has been unsent, or NEVER if it is inactive. */
static int64_t find_unsent_since(const struct reading *reading, const struct attempt_row *attempt)
{
    if (reading->now >= attempt->eligible)
        return attempt->eligible;

    const int64_t since = db_ask(
        reading->db, "SELECT min(since) FROM eligible_periods WHERE result = ?1 AND until > ?2",
        WITH(NUMBER(attempt->id), NUMBER(reading->now)));
    return since != ABSENT && since <= reading->now ? number_max(since, attempt->submitted) : NEVER;
}

static void count_attempt(const struct reading *reading, struct tally *tally,
                          const struct attempt_row *attempt)
{
    const int64_t now = reading->now;
    int64_t *of = tally->group.of;

    if (now < attempt->submitted) {
        of[USAGE_RESULTS] -= attempt->weight;
        of[USAGE_RESULTS_CLAIMED] -= attempt_row_is_claimed(attempt) ? attempt->weight : 0;
    } else if (now < attempt->started) {
        const int64_t since = find_unsent_since(reading, attempt);

        of[since == NEVER ? USAGE_RESULTS_INACTIVE : USAGE_RESULTS_UNSENT] += attempt->weight;
        if (since != NEVER && attempt->weight > 0)
            of[USAGE_OLDEST_UNSENT_SECONDS] = number_max(
                of[USAGE_OLDEST_UNSENT_SECONDS],
                (attempt_row_known_until(attempt, now, reading->polled_until) - since) / SECOND_MS);
    } else if (now < attempt->settled) {
        of[USAGE_RESULTS_IN_PROGRESS] += attempt->weight;
    } else if (attempt->outcome != OUTCOME_WITHDRAWN && attempt->outcome != OUTCOME_UNKNOWN) {
        of[attempt->outcome == OUTCOME_SUCCESS ? USAGE_OUTCOMES_SUCCESS : USAGE_OUTCOMES_FAILED] +=
            attempt->weight;
    }

    if (now < attempt->settled || attempt->released == NEVER) {
        const int64_t in_totals =
            attempt->settled != NEVER ? attempt_row_elapsed_at(attempt, NEVER, NEVER) : 0;
        const wide_int correction =
            attempt_row_elapsed_at(attempt, now, reading->polled_until) - in_totals;

        tally->core_ms += attempt->cpus * correction;
        tally->claimed_core_ms += attempt_row_is_claimed(attempt) ? attempt->cpus * correction : 0;
        tally->gpu_ms += attempt->gpus * correction;
    }
}

static const char recent_sql[] =
    "SELECT " ATTEMPT_ROW_COLUMNS " FROM results WHERE cluster = ?1 AND settled > ?2";

/* The totals lack their time from their last line to the last poll. */
static const char timed_out_sql[] =
    "SELECT " ATTEMPT_ROW_COLUMNS " FROM results WHERE id = ?1 AND +settled <= ?2"
    " AND released > settled";

static void count_attempts(struct reading *reading, enum usage_grouping grouping,
                           struct db_rows *rows)
{
    while (db_next(rows)) {
        const struct attempt_row attempt = attempt_row_read(rows);
        struct tally *tally =
            find_tally(reading, grouping == USAGE_BY_USER ? attempt.owner : attempt.account);

        if (tally != NULL)
            count_attempt(reading, tally, &attempt);
    }
}

/* Those that timed out are read one by one, since for a join PostgreSQL would scan all attempts. */
static void read_attempts(struct reading *reading, enum usage_grouping grouping)
{
    struct db *db = reading->db;
    const struct value cluster = NUMBER(reading->cluster);
    const struct value since = NUMBER(reading->now - GRID_OUTCOME_WINDOW_MS);
    struct db_bulk timed_out = {0};

    count_attempts(reading, grouping,
                   db_scan(db, acl_statement(reading->store, reading->cluster, recent_sql, ""),
                           WITH(cluster, since)));

    struct db_rows *rows = db_query(db,
                                    "SELECT result FROM unfinished WHERE cluster = ?1"
                                    " AND gone > heard + ?3 AND heard + ?3 <= ?2",
                                    WITH(cluster, since, NUMBER(ATTEMPT_TIMEOUT_MS)));
    while (db_next(rows))
        db_bulk_add(&timed_out, WITH(NUMBER(db_number(rows, 0)), since));
    count_attempts(reading, grouping,
                   db_query_each(db,
                                 acl_statement(reading->store, reading->cluster, timed_out_sql, ""),
                                 &timed_out));
}

/* Takes out the submissions and jobs that appear only after `now`. */
static void read_later(struct reading *reading)
{
    const char *column = reading->column;
    const char *sql =
        db_keep(reading->db,
                memory_printf(
                    "SELECT %s, workunit = '', max(weight) FROM first_seen AS later"
                    " WHERE cluster = ?1 AND first_at > ?2 AND NOT EXISTS (SELECT 1 FROM first_seen"
                    "  WHERE batch = later.batch AND workunit = later.workunit"
                    "  AND %s = later.%s AND first_at <= ?2)%s"
                    " GROUP BY 1, batch, workunit",
                    column, column, column, acl_condition(reading->store, reading->cluster)));
    struct db_rows *rows =
        db_query(reading->db, sql, WITH(NUMBER(reading->cluster), NUMBER(reading->now)));

    while (db_next(rows)) {
        struct tally *tally = find_tally(reading, db_text(rows, 0));

        if (tally != NULL)
            tally->group.of[db_number(rows, 1) ? USAGE_BATCHES : USAGE_WORKUNITS] -=
                db_number(rows, 2);
    }
}

static int compare_groups(const void *left, const void *right)
{
    const struct usage_group *a = left;
    const struct usage_group *b = right;
    const int order = number_compare(b->of[USAGE_RESULTS], a->of[USAGE_RESULTS]);

    return order != 0 ? order : strcmp(a->key, b->key);
}

bool usage_has_scheduler(struct store *store, int64_t cluster)
{
    return db_ask(store->db, "SELECT 1 WHERE " USAGE_HAS_SCHEDULER("?1"), WITH(NUMBER(cluster))) ==
           1;
}

void usage_read(struct store *store, int64_t cluster, enum usage_grouping grouping, int64_t now,
                usage_groups *groups)
{
    struct reading reading = {store->db,
                              cluster,
                              now,
                              ticks_polled_until(store, cluster, now),
                              grouping == USAGE_BY_USER ? "owner" : "account",
                              .store = store};
    const bool has_scheduler = usage_has_scheduler(store, cluster);

    read_totals(&reading);
    read_attempts(&reading, grouping);
    read_later(&reading);
    for (size_t i = 0; i < reading.tallies.count; i++) {
        struct tally *tally = &reading.tallies.items[i];
        int64_t *of = tally->group.of;

        of[USAGE_RESULTS_DONE] = of[USAGE_RESULTS] - of[USAGE_RESULTS_INACTIVE] -
                                 of[USAGE_RESULTS_UNSENT] - of[USAGE_RESULTS_IN_PROGRESS];
        of[USAGE_CORE_SECONDS] = number_divide(tally->core_ms, SECOND_MS);
        of[USAGE_CORE_SECONDS_CLAIMED] = number_divide(tally->claimed_core_ms, SECOND_MS);
        if (has_scheduler && of[USAGE_CORE_SECONDS] != ABSENT)
            of[USAGE_CORE_SECONDS] =
                number_divide(tally->core_ms - tally->claimed_core_ms, SECOND_MS);
        of[USAGE_GPU_SECONDS] = number_divide(tally->gpu_ms, SECOND_MS);
        if (of[USAGE_RESULTS] > 0)
            VECTOR_PUSH(groups, tally->group);
        else
            free(tally->group.key);
    }
    free(reading.tallies.items);
    VECTOR_SORT(groups, compare_groups);
}

void usage_free(usage_groups *groups)
{
    for (size_t i = 0; i < groups->count; i++)
        free(groups->items[i].key);
    free(groups->items);
}
