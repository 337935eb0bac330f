#include "lib/store/write/snapshots.h"

#include "lib/store/read/delivery.h"
#include "lib/store/read/snapshots.h"

_Static_assert(ATTEMPT_FIRST_POLLED_ONLY <= 58, "a rank has a bit for each field of accounting");

/*
 * An import's snapshots are kept apart from those that the poller took from accounting, so that
 * undoing the import leaves those. In a store of version 1 they were not.
 */
#define IMPORTED_RANK ((INT64_C(1) << 58) * PRIORITY_COUNT)

static int rank_source(const struct record *line)
{
    if (record_is_from(line, SOURCE_POLL))
        return FROM_POLLER;
    return record_is_from(line, SOURCE_INFERRED) ? FROM_INFERENCE : FROM_ACCOUNTING;
}

static int64_t rank_import(const struct record *line)
{
    return record_is_from(line, SOURCE_IMPORT) ? IMPORTED_RANK : 0;
}

/* Which fields it has, as bits. Those of version 1 keep the places that stored ranks have. */
static int64_t find_field_bits(const struct record *line)
{
    int64_t bits = 0;

    for (int field = 0; field < ATTEMPT_FIRST_POLLED_ONLY; field++)
        bits |= (int64_t)record_has(line, field)
                << (field <= ATTEMPT_STEPS ? ATTEMPT_STEPS - field : field);
    return bits;
}

bool snapshots_put(struct db *db, const struct table *table, int64_t attempt, int64_t host,
                   const struct record *line)
{
    const int source = rank_source(line);
    const int64_t rank =
        (int64_t)attempt_find_state(record_get_text(line, ATTEMPT_STATE))->phase * SOURCE_COUNT +
        source;

    if (source == FROM_ACCOUNTING)
        return tables_put_event(db, table, attempt,
                                rank_import(line) + find_field_bits(line) * PRIORITY_COUNT + rank,
                                host, line);

    const int64_t kept =
        db_ask(db, "SELECT rank FROM attempt_events WHERE result = ?1 AND rank % ?2 = ?3",
               WITH(NUMBER(attempt), NUMBER(SOURCE_COUNT), NUMBER(source)));

    if (kept > rank)
        return false;
    if (kept != ABSENT && kept < rank)
        db_run(db, "DELETE FROM attempt_events WHERE result = ?1 AND rank = ?2",
               WITH(NUMBER(attempt), NUMBER(kept)));
    return tables_put_event(db, table, attempt, rank, host, line);
}

bool snapshots_put_placement(struct db *db, const struct table *table, int64_t attempt,
                             int64_t host, const struct record *placement)
{
    return tables_put_event(db, table, attempt, rank_import(placement) + rank_source(placement),
                            host, placement);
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
