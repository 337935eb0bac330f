#include "lib/store/write/snapshots.h"

#include <stdlib.h>
#include <string.h>

#include "lib/store/db/internal.h"
#include "lib/store/read/delivery.h"

enum { FROM_INFERENCE, FROM_ACCOUNTING, FROM_POLLER, SOURCE_COUNT };

/* A rank is a standing, of phase and source, plus a multiple of this that tells shapes apart. */
enum { STANDINGS = (ATTEMPT_IS_ENDED + 1) * SOURCE_COUNT };

_Static_assert(ATTEMPT_FIELD_COUNT <= 58, "a rank has a bit for each field");

/*
 * An import's snapshots are kept apart from those that the poller took from accounting, so that
 * undoing the import leaves those. In a store of version 1 they were not.
 */
#define IMPORTED_RANK ((INT64_C(1) << 58) * STANDINGS)

#define COLUMN(constant, key, ...) ", \"" #key "\""
#define ALL_COLUMNS ATTEMPT_FIELDS(COLUMN)
#define BEST_FIRST_SQL \
    "SELECT rank, at" ALL_COLUMNS " FROM attempt_events WHERE result = ?1" \
    " ORDER BY rank % ?2 DESC, at DESC, stream DESC, seq DESC"

static int rank_source(const char *source)
{
    if (strcmp(source, SOURCE_POLL) == 0)
        return FROM_POLLER;
    return strcmp(source, SOURCE_INFERRED) == 0 ? FROM_INFERENCE : FROM_ACCOUNTING;
}

static int64_t rank_import(const char *source)
{
    return strcmp(source, SOURCE_IMPORT) == 0 ? IMPORTED_RANK : 0;
}

static bool has(const struct record *attempt, int field)
{
    return attempt->values[field].text != NULL || attempt->values[field].number != ABSENT;
}

/* Which fields it has, as bits. */
static int64_t find_shape(const struct record *attempt)
{
    int64_t shape = 0;

    for (int field = 0; field < ATTEMPT_FIELD_COUNT; field++)
        shape = 2 * shape + has(attempt, field);
    return shape;
}

bool snapshots_put(struct db *db, const struct table *table, int64_t result, int64_t host,
                   const struct record *attempt)
{
    const int source = rank_source(record_get_text(attempt, ATTEMPT_SOURCE));
    const int64_t rank =
        (int64_t)attempt_find_state(record_get_text(attempt, ATTEMPT_STATE))->phase * SOURCE_COUNT +
        source;

    if (source == FROM_ACCOUNTING)
        return tables_put_event(db, table, result,
                                rank_import(record_get_text(attempt, ATTEMPT_SOURCE)) +
                                    find_shape(attempt) * STANDINGS + rank,
                                host, attempt);

    const int64_t kept =
        db_ask(db, "SELECT rank FROM attempt_events WHERE result = ?1 AND rank % ?2 = ?3",
               WITH(NUMBER(result), NUMBER(SOURCE_COUNT), NUMBER(source)));

    if (kept > rank)
        return false;
    if (kept != ABSENT && kept < rank)
        db_run(db, "DELETE FROM attempt_events WHERE result = ?1 AND rank = ?2",
               WITH(NUMBER(result), NUMBER(kept)));
    return tables_put_event(db, table, result, rank, host, attempt);
}

bool snapshots_put_placement(struct db *db, const struct table *table, int64_t result, int64_t host,
                             const struct record *placement)
{
    const char *source = record_get_text(placement, PLACEMENT_SOURCE);

    return tables_put_event(db, table, result, rank_import(source) + rank_source(source), host,
                            placement);
}

bool snapshots_may_hide_sacct(struct db *db, uint64_t stream)
{
    return db_ask(db,
                  "SELECT 1 FROM attempt_events JOIN hosts ON id = host WHERE stream = ?1 AND rank "
                  "< ?2"
                  " AND cluster IN (SELECT cluster FROM streams JOIN hosts ON id = host WHERE "
                  "producer = ?3) LIMIT 1",
                  WITH(store_stream(stream), NUMBER(IMPORTED_RANK), NUMBER(DELIVERY_POLLER))) == 1;
}

/* What holds for one phase only, such as the CPU time that a running job had used so far. */
static bool is_of_phase(int field)
{
    switch (field) {
    case ATTEMPT_REASON:
    case ATTEMPT_INACTIVE:
    case ATTEMPT_ENDED:
    case ATTEMPT_EXIT_CODE:
    case ATTEMPT_SIGNAL:
    case ATTEMPT_CPU_USER_US:
    case ATTEMPT_CPU_SYSTEM_US:
    case ATTEMPT_CPU_US:
    case ATTEMPT_TASK_RSS_PEAK_BYTES:
    case ATTEMPT_STEPS:
        return true;
    default:
        return false;
    }
}

static bool takes_from_lower(const struct record *merged, int field, bool is_current)
{
    if (field == ATTEMPT_TIME_LIMIT_S || field == ATTEMPT_TIME_LIMIT_WORD)
        return !has(merged, ATTEMPT_TIME_LIMIT_S) && !has(merged, ATTEMPT_TIME_LIMIT_WORD);
    return !has(merged, field) && field != ATTEMPT_ARRAY_TASKS &&
           (is_current || !is_of_phase(field));
}

static struct record *fill_in(struct record *merged, struct record *lower, bool is_current)
{
    for (int field = 0; field < ATTEMPT_FIELD_COUNT; field++) {
        if (!takes_from_lower(merged, field, is_current))
            lower->values[field] = merged->values[field];
    }
    lower->at = number_max(lower->at, merged->at);

    struct record *both = record_copy(lower);
    free(merged);
    return both;
}

struct record *snapshots_merge(struct db *db, int64_t result)
{
    struct db_rows *rows = db_query(db, BEST_FIRST_SQL, WITH(NUMBER(result), NUMBER(STANDINGS)));
    struct record *merged = NULL;
    int64_t top_phase = 0;
    int64_t standing = ABSENT;
    int64_t newest = 0; /* of that standing */
    struct record row;

    record_init(&row, &kind_attempt);
    while (db_next(rows)) {
        row.at = db_number(rows, 1);
        if (db_number(rows, 0) % STANDINGS != standing) {
            standing = db_number(rows, 0) % STANDINGS;
            newest = row.at;
        }
        top_phase = number_max(top_phase, standing / SOURCE_COUNT);

        const bool is_current = standing / SOURCE_COUNT == top_phase && row.at == newest;
        tables_read_fields(rows, 2, &row);
        merged = merged == NULL ? record_copy(&row) : fill_in(merged, &row, is_current);
    }
    return merged;
}
