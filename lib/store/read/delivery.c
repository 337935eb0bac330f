#include "lib/store/read/delivery.h"

#include "lib/record/kinds/attempt.h"
#include "lib/store/db/grid_columns.h"
#include "lib/store/db/sample_rows.h"

/* A server's answer is held whole, and a stream can have thousands of ranges. */
#define STREAMS_PER_QUERY 100

static struct db_rows *query_each(struct db *db, const char *sql,
                                  const struct delivery_stream *streams, size_t count)
{
    struct db_bulk wanted = {0};

    for (size_t i = 0; i < count; i++)
        db_bulk_add(&wanted, WITH(store_stream(streams[i].id)));
    return db_query_each(db, sql, &wanted);
}

void delivery_visit_ranges(struct store *store, const struct delivery_stream *streams, size_t count,
                           delivery_range_visitor *visit, void *context)
{
    for (size_t first = 0; first < count; first += STREAMS_PER_QUERY) {
        struct db_rows *rows = query_each(
            store->db,
            "SELECT first_seq, last_seq, first_at, last_at, first_heard"
            " FROM ledger WHERE stream = ?1 ORDER BY first_seq",
            streams + first, count - first < STREAMS_PER_QUERY ? count - first : STREAMS_PER_QUERY);
        struct delivery_range earlier;

        for (size_t which = SIZE_MAX; db_next(rows);) {
            const struct delivery_range range = {db_number(rows, 0), db_number(rows, 1),
                                                 db_number(rows, 2), db_number(rows, 3),
                                                 db_number(rows, 4)};

            if (which != db_which(rows))
                earlier = (struct delivery_range){.last_seq = 0, .last_at = ABSENT};
            which = db_which(rows);
            visit(context, first + which, &earlier, &range);
            earlier = range;
        }
    }
}

static void read_arrivals(struct db *db, delivery_streams *streams)
{
    struct db_rows *rows = query_each(
        db, "SELECT seq, at, arrived FROM arrival_times WHERE stream = ?1 ORDER BY seq DESC",
        streams->items, streams->count);

    while (db_next(rows)) {
        struct delivery_stream *stream = &streams->items[db_which(rows)];

        if (stream->arrival_count < DELIVERY_ARRIVALS)
            stream->arrivals[stream->arrival_count++] = (struct delivery_arrival){
                db_number(rows, 0), db_number(rows, 1), db_number(rows, 2)};
    }
}

void delivery_read_streams(struct store *store, int64_t since, delivery_streams *streams)
{
    struct db_rows *rows = db_query(
        store->db,
        "SELECT stream, host, producer, epoch, heard, dropped FROM ("
        " SELECT stream, host, producer, epoch, heard, dropped, row_number() OVER ("
        "  PARTITION BY host, producer, heard >= ?1 ORDER BY heard DESC, stream DESC) AS age"
        " FROM streams WHERE heard >= ?1 OR producer > 0) AS ranked"
        " WHERE heard >= ?1 OR age = 1 ORDER BY host, heard, stream",
        WITH(NUMBER(since)));

    *streams = (delivery_streams){0};
    while (db_next(rows))
        VECTOR_PUSH(streams, (struct delivery_stream){
                                 .id = store_stream_id(db_number(rows, 0)),
                                 .host = db_number(rows, 1),
                                 .producer = (enum delivery_producer)db_number(rows, 2),
                                 .epoch = db_number(rows, 3),
                                 .heard = db_number(rows, 4),
                                 .dropped = db_number(rows, 5),
                             });
    if (streams->count > 0)
        read_arrivals(store->db, streams);
}

void delivery_read_pollers(struct store *store, delivery_hosts *hosts)
{
    struct db_rows *rows =
        db_query(store->db, "SELECT DISTINCT host FROM streams WHERE producer = ?1",
                 WITH(NUMBER(DELIVERY_POLLER)));

    while (db_next(rows))
        VECTOR_PUSH(hosts, db_number(rows, 0));
}

int64_t delivery_dropped_before(struct store *store, const struct delivery_stream *stream,
                                int64_t at)
{
    return number_max(
        db_ask(store->db,
               "SELECT lines_dropped FROM node_samples WHERE host = ?1 AND at < ?2 AND stream = "
               "?3" SAMPLE_ROWS_NEAR_BEFORE(" AND stream = ?3") " ORDER BY at DESC LIMIT 1",
               WITH(NUMBER(stream->host), NUMBER(at), store_stream(stream->id))),
        0);
}

bool delivery_has_line(struct store *store, uint64_t stream, int64_t seq)
{
    return db_ask(store->db,
                  "SELECT last_seq FROM ledger WHERE stream = ?1 AND first_seq <= ?2"
                  " ORDER BY first_seq DESC LIMIT 1",
                  WITH(store_stream(stream), NUMBER(seq))) >= seq;
}

bool delivery_has_live_line(struct store *store, int64_t cluster)
{
    return db_ask(store->db, "SELECT 1 FROM ticks WHERE cluster = ?1 LIMIT 1",
                  WITH(NUMBER(cluster))) == 1;
}

/* The end of the last period with this level that began by ?3. States outlast the samples. */
#define END_OF(level) \
    "SELECT min(at) FROM state_history WHERE kind = ?1 AND subject = ?2 AND " level \
    " = 0 AND at > (" \
    "SELECT max(at) FROM state_history WHERE kind = ?1 AND subject = ?2 AND " level \
    " > 0 AND at <= ?3)"

int64_t delivery_last_heartbeat(struct store *store, int64_t host, int64_t now)
{
    const int64_t end =
        db_ask(store->db, END_OF("known"), WITH(NUMBER(SUBJECT_HOST), NUMBER(host), NUMBER(now)));
    const int64_t last = end != ABSENT ? end - GRID_HOST_MEMORY_MS - 1 : ABSENT;

    return last <= now ? last : grid_last_heard(store, host, now);
}

int64_t delivery_last_poll(struct store *store, int64_t host, int64_t now)
{
    return db_ask(store->db,
                  "SELECT at FROM poll_samples WHERE host = ?1 AND at <= ?2 AND source = ?3"
                  " ORDER BY at DESC LIMIT 1",
                  WITH(NUMBER(host), NUMBER(now), TEXT(SOURCE_POLL)));
}

int64_t delivery_retired_at(struct store *store, int64_t host, int64_t now)
{
    return db_ask(store->db,
                  "SELECT CASE WHEN retired = 1 THEN at END FROM retirement_samples"
                  " WHERE host = ?1 AND at <= ?2 ORDER BY at DESC LIMIT 1",
                  WITH(NUMBER(host), NUMBER(now)));
}

int64_t delivery_unlisted_at(struct store *store, int64_t host, int64_t now)
{
    const int64_t end =
        db_ask(store->db, END_OF("listed"), WITH(NUMBER(SUBJECT_HOST), NUMBER(host), NUMBER(now)));

    return end <= now ? end : ABSENT;
}

bool delivery_is_powered_down(struct store *store, int64_t host, int64_t at)
{
    return db_ask(store->db,
                  "SELECT CASE WHEN powered_down = 1 OR state LIKE '%POWERING%' THEN 1 ELSE 0 END"
                  " FROM listing_samples WHERE host = ?1 AND at <= ?2 ORDER BY at DESC LIMIT 1",
                  WITH(NUMBER(host), NUMBER(at))) == 1;
}

void delivery_visit_rejects(struct store *store, int64_t since, delivery_reject_visitor *visit,
                            void *context)
{
    if (store->acl != NULL)
        return;

    struct db_rows *rows = db_query(
        store->db, "SELECT at, origin, reason, line FROM rejects WHERE at >= ?1 ORDER BY id DESC",
        WITH(NUMBER(since)));

    while (db_next(rows))
        visit(context, &(struct delivery_reject){db_number(rows, 0), db_text(rows, 1),
                                                 db_text(rows, 2), db_text(rows, 3)});
}
