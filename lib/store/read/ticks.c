#include "lib/store/read/ticks.h"

#include <stdlib.h>

#include "lib/store/db/internal.h"
#include "lib/store/db/lookups.h"

/* The ticks from `first` to that of `last_at`, all but the last of them covered to their ends. */
struct import_range {
    int64_t first;
    int64_t last_at;
};

struct counting {
    int64_t start;
    int64_t end;
    int64_t width;
    struct tick_bucket *buckets;
    VECTOR(struct import_range) imports; /* in order, sharing no tick */
};

static int64_t tick_of(int64_t at)
{
    return number_floor(at, GRID_TICK_MS);
}

static void read_import_ranges(struct db *db, int64_t cluster, struct counting *counting)
{
    struct db_rows *rows = db_query(
        db, "SELECT first_at, last_at FROM import_ranges WHERE cluster = ?1 ORDER BY first_at",
        WITH(NUMBER(cluster)));

    while (db_next(rows)) {
        const struct import_range next = {tick_of(db_number(rows, 0)), db_number(rows, 1)};
        struct import_range *last = counting->imports.count > 0
                                        ? &counting->imports.items[counting->imports.count - 1]
                                        : NULL;

        if (last != NULL && next.first <= last->last_at)
            last->last_at = number_max(last->last_at, next.last_at);
        else
            VECTOR_PUSH(&counting->imports, next);
    }
}

static void add(const struct counting *counting, int64_t newest, int64_t samples, bool is_live)
{
    if (newest < counting->start || newest >= counting->end)
        return;

    struct tick_bucket *bucket = &counting->buckets[(newest - counting->start) / counting->width];
    bucket->samples += samples;
    bucket->newest = number_max(bucket->newest, newest);
    bucket->is_live |= is_live;
}

/* A tick within an import's range is counted with that range, which a live line can extend. */
static void add_live_ticks(struct db *db, int64_t cluster, struct counting *counting)
{
    struct db_rows *rows = db_query(
        db,
        "SELECT last_at FROM ticks WHERE cluster = ?1 AND tick >= ?2 AND tick < ?3 ORDER BY tick",
        WITH(NUMBER(cluster), NUMBER(tick_of(counting->start)), NUMBER(counting->end)));

    for (size_t next = 0; db_next(rows);) {
        const int64_t at = db_number(rows, 0);

        while (next < counting->imports.count &&
               counting->imports.items[next].last_at < tick_of(at))
            next++;
        if (next == counting->imports.count || counting->imports.items[next].first > at) {
            add(counting, at, 1, true);
            continue;
        }

        struct import_range *import_range = &counting->imports.items[next];
        import_range->last_at = number_max(import_range->last_at, at);
        add(counting, number_min(import_range->last_at, tick_of(at) + GRID_TICK_MS - 1), 0, true);
    }
}

static void add_import_range(const struct counting *counting,
                             const struct import_range *import_range)
{
    const int64_t from = number_max(import_range->first, counting->start);
    const int64_t to = number_min(tick_of(import_range->last_at), counting->end);

    for (int64_t low = from, high; low < to; low = high) {
        high = number_min(low - (low - counting->start) % counting->width + counting->width, to);
        if (tick_of(high) > low)
            add(counting, tick_of(high) - 1, (tick_of(high) - tick_of(low)) / GRID_TICK_MS, false);
    }
    add(counting, import_range->last_at, 1, false);
}

void ticks_add_to_buckets(struct store *store, int64_t cluster, int64_t start, int64_t width,
                          struct tick_bucket *buckets, size_t count)
{
    struct counting counting = {start, start + width * (int64_t)count, width, buckets, {0}};

    read_import_ranges(store->db, cluster, &counting);
    add_live_ticks(store->db, cluster, &counting);
    for (size_t i = 0; i < counting.imports.count; i++)
        add_import_range(&counting, &counting.imports.items[i]);
    free(counting.imports.items);
}

struct tick_newest ticks_find_newest(struct store *store, int64_t cluster, int64_t now)
{
    /* A tick that reaches past `now` is known by its first line. */
    const int64_t live =
        db_ask(store->db,
               "SELECT CASE WHEN last_at <= ?2 THEN last_at ELSE first_at END FROM ticks"
               " WHERE cluster = ?1 AND tick <= ?2 AND first_at <= ?2 ORDER BY tick DESC LIMIT 1",
               WITH(NUMBER(cluster), NUMBER(now)));
    const int64_t covered = db_ask(
        store->db, "SELECT max(last_at) FROM import_ranges WHERE cluster = ?1 AND first_at <= ?2",
        WITH(NUMBER(cluster), NUMBER(now)));
    struct tick_newest newest = {number_max(live, number_min(covered, now)), live != ABSENT, false};
    struct grid_counts counts = {0};

    if (newest.at != ABSENT && now - newest.at > 2 * GRID_TICK_MS) {
        grid_add_changes(store, cluster, 0, now + 1, &counts);
        newest.is_stale = counts.of[GRID_ONLINE_HOSTS] == 0;
    }
    return newest;
}

int64_t ticks_polled_until(struct store *store, int64_t cluster, int64_t now)
{
    char *polled_until = attempt_row_polled_until_sql("?1", "?2");
    const char *sql = db_keep(store->db, memory_printf("SELECT %s", polled_until));

    free(polled_until);

    struct db_rows *rows = db_lookup(store->db, sql, WITH(NUMBER(cluster), NUMBER(now)));
    const int64_t until = db_next(rows) ? db_number(rows, 0) : 0;
    db_stop(rows);
    return until;
}
