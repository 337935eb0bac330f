#include "lib/store/ticks.h"

#include <stdlib.h>

#include "lib/store/delivery.h"
#include "lib/store/internal.h"

/* The ticks from `first` to that of `last_at`, all but the last of them covered to their ends. */
struct cover {
    int64_t first;
    int64_t last_at;
};

struct counting {
    int64_t start;
    int64_t end;
    int64_t width;
    struct tick_bucket *buckets;
    VECTOR(struct cover) covers; /* in order, sharing no tick */
};

static int64_t tick_of(int64_t at)
{
    return number_floor(at, GRID_TICK_MS);
}

static void read_covers(struct db *db, int64_t cluster, struct counting *counting)
{
    struct db_rows *rows =
        db_query(db, "SELECT first_at, last_at FROM covers WHERE cluster = ?1 ORDER BY first_at",
                 WITH(NUMBER(cluster)));

    while (db_next(rows)) {
        const struct cover next = {tick_of(db_number(rows, 0)), db_number(rows, 1)};
        struct cover *last =
            counting->covers.count > 0 ? &counting->covers.items[counting->covers.count - 1] : NULL;

        if (last != NULL && next.first <= last->last_at)
            last->last_at = number_max(last->last_at, next.last_at);
        else
            VECTOR_PUSH(&counting->covers, next);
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

/* A covered tick is counted with its cover, whose last moment a live line can move on. */
static void add_live_ticks(struct db *db, int64_t cluster, struct counting *counting)
{
    struct db_rows *rows = db_query(
        db,
        "SELECT last_at FROM ticks WHERE cluster = ?1 AND tick >= ?2 AND tick < ?3 ORDER BY tick",
        WITH(NUMBER(cluster), NUMBER(tick_of(counting->start)), NUMBER(counting->end)));

    for (size_t next = 0; db_next(rows);) {
        const int64_t at = db_number(rows, 0);

        while (next < counting->covers.count && counting->covers.items[next].last_at < tick_of(at))
            next++;
        if (next == counting->covers.count || counting->covers.items[next].first > at) {
            add(counting, at, 1, true);
            continue;
        }

        struct cover *cover = &counting->covers.items[next];
        cover->last_at = number_max(cover->last_at, at);
        add(counting, number_min(cover->last_at, tick_of(at) + GRID_TICK_MS - 1), 0, true);
    }
}

static void add_cover(const struct counting *counting, const struct cover *cover)
{
    const int64_t from = number_max(cover->first, counting->start);
    const int64_t to = number_min(tick_of(cover->last_at), counting->end);

    for (int64_t low = from, high; low < to; low = high) {
        high = number_min(low - (low - counting->start) % counting->width + counting->width, to);
        if (tick_of(high) > low)
            add(counting, tick_of(high) - 1, (tick_of(high) - tick_of(low)) / GRID_TICK_MS, false);
    }
    add(counting, cover->last_at, 1, false);
}

void ticks_add_to_buckets(struct store *store, int64_t cluster, int64_t start, int64_t width,
                          struct tick_bucket *buckets, size_t count)
{
    struct counting counting = {start, start + width * (int64_t)count, width, buckets, {0}};

    read_covers(store->db, cluster, &counting);
    add_live_ticks(store->db, cluster, &counting);
    for (size_t i = 0; i < counting.covers.count; i++)
        add_cover(&counting, &counting.covers.items[i]);
    free(counting.covers.items);
}

struct tick_newest ticks_find_newest(struct store *store, int64_t cluster, int64_t now)
{
    /* A tick that reaches past `now` is known by its first line. */
    const int64_t live =
        db_ask(store->db,
               "SELECT CASE WHEN last_at <= ?2 THEN last_at ELSE first_at END FROM ticks"
               " WHERE cluster = ?1 AND tick <= ?2 AND first_at <= ?2 ORDER BY tick DESC LIMIT 1",
               WITH(NUMBER(cluster), NUMBER(now)));
    const int64_t covered =
        db_ask(store->db, "SELECT max(last_at) FROM covers WHERE cluster = ?1 AND first_at <= ?2",
               WITH(NUMBER(cluster), NUMBER(now)));
    struct tick_newest newest = {number_max(live, number_min(covered, now)), live != ABSENT, false};
    struct grid_counts counts = {0};

    if (newest.at != ABSENT && now - newest.at > 2 * GRID_TICK_MS) {
        grid_add_changes(store, cluster, 0, now + 1, &counts);
        newest.is_stale = counts.of[GRID_ONLINE_HOSTS] == 0;
    }
    return newest;
}

void ticks_put_poll(struct db *db, int64_t cluster, int64_t at, int64_t period)
{
    db_run(db,
           "INSERT INTO polls AS old (cluster, hour, last_at, overdue_at) VALUES (?1, ?2, ?3, ?4)"
           " ON CONFLICT (cluster, hour) DO UPDATE SET last_at = max(old.last_at, ?3),"
           " overdue_at = max(old.overdue_at, ?4)",
           WITH(NUMBER(cluster), NUMBER(number_floor(at, HOUR_MS)), NUMBER(at),
                NUMBER(at + number_max(record_patience(period), RESULT_FRESH_MS))));
}

/* Only those since the oldest open attempt's last line matter. The ledger outlives the samples. */
void ticks_recall_polls(struct db *db, int64_t cluster)
{
    const int64_t since =
        db_ask(db, "SELECT min(heard) FROM unfinished WHERE cluster = ?1 AND gone = ?2",
               WITH(NUMBER(cluster), NUMBER(NEVER)));
    struct db_rows *pollers =
        db_query(db,
                 "SELECT last_at, epoch, host, row_number() OVER (PARTITION BY host)"
                 " FROM streams JOIN hosts ON id = host JOIN ledger USING (stream)"
                 " WHERE cluster = ?1 AND producer = ?2",
                 WITH(NUMBER(cluster), NUMBER(DELIVERY_POLLER)));

    /* Host by host, since Citus cannot join its samples with the coordinator's tables. */
    while (db_next(pollers)) {
        ticks_put_poll(db, cluster, db_number(pollers, 0), db_number(pollers, 1));
        if (since == ABSENT || db_number(pollers, 3) > 1)
            continue;

        struct db_rows *rows =
            db_query(db,
                     "SELECT max(at), max(period) FROM poll_samples WHERE host = ?1 AND at >= ?2"
                     " AND source = '" SOURCE_POLL "' GROUP BY at / 3600000",
                     WITH(NUMBER(db_number(pollers, 2)), NUMBER(since)));
        while (db_next(rows))
            ticks_put_poll(db, cluster, db_number(rows, 0), db_number(rows, 1));
    }
}

char *ticks_horizon_sql(const char *cluster, const char *now)
{
    return memory_printf("coalesce((SELECT CASE WHEN %s <= overdue_at THEN %s ELSE last_at END"
                         " FROM polls WHERE polls.cluster = %s AND hour <= %s"
                         " ORDER BY hour DESC LIMIT 1), 0)",
                         now, now, cluster, now);
}

int64_t ticks_horizon(struct store *store, int64_t cluster, int64_t now)
{
    char *horizon = ticks_horizon_sql("?1", "?2");
    const char *sql = db_keep(store->db, memory_printf("SELECT %s", horizon));

    free(horizon);
    return db_ask(store->db, sql, WITH(NUMBER(cluster), NUMBER(now)));
}
