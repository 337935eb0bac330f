#include "lib/store/write/streams.h"

#include "lib/record/kinds/attempt.h"
#include "lib/record/kinds/node.h"

#define GREATER(column) \
#column " = CASE WHEN excluded." #column " > old." #column " THEN excluded." #column \
            " ELSE old." #column " END"

static bool is_for_another_host(const struct record *record)
{
    return record->kind->sender == SENT_BY_ADMIN ||
           record_role(record, record->kind->published).number == 1;
}

/* Successive arrivals take successive slots, so the newest few are kept without deleting any. */
static void note_arrival(struct stream_change *change, const struct record *record)
{
    const int64_t epoch = record_role(record, record->kind->period).number;

    change->producer = record->kind->sender == SENT_BY_HOST ? DELIVERY_COLLECTOR : DELIVERY_POLLER;
    change->epoch = number_max(epoch, 0);
    if (record->arrived != ABSENT)
        change->arrivals[record->at / number_max(epoch, SECOND_MS) % DELIVERY_ARRIVALS] =
            (struct delivery_arrival){record->seq, record->at, record->arrived};
}

static void close_change(struct stream_changes *changes)
{
    struct stream_change *change = &changes->open;
    const struct value stream = store_stream(change->stream);

    if (!change->is_open)
        return;
    change->is_open = false;
    db_bulk_add(&changes->streams, WITH(stream, NUMBER(change->host), NUMBER(change->named_by),
                                        NUMBER(change->producer), NUMBER(change->epoch),
                                        NUMBER(change->heard), NUMBER(change->dropped)));
    for (int slot = 0; slot < DELIVERY_ARRIVALS; slot++) {
        const struct delivery_arrival *arrival = &change->arrivals[slot];

        if (arrival->seq > 0)
            db_bulk_add(&changes->arrivals, WITH(stream, NUMBER(slot), NUMBER(arrival->seq),
                                                 NUMBER(arrival->at), NUMBER(arrival->arrived)));
    }
}

void streams_put(struct stream_changes *changes, int64_t host, const struct record *record)
{
    struct stream_change *change = &changes->open;
    const int64_t heard = record->arrived != ABSENT ? record->arrived : record->at;

    if (change->stream != record->stream)
        close_change(changes);
    if (!change->is_open)
        *change = (struct stream_change){.is_open = true, .stream = record->stream, .host = host};
    if (!is_for_another_host(record)) {
        change->host = host;
        change->named_by = record->seq;
        change->heard = heard;
    } else if (change->named_by == 0) {
        change->heard = number_max(change->heard, heard);
    }
    if (record->kind->period != NULL &&
        (record->kind->source == NULL || record_is_from(record, SOURCE_POLL)))
        note_arrival(change, record);
    if (record->kind == &kind_node)
        change->dropped = number_max(change->dropped, record_get(record, NODE_LINES_DROPPED));
}

void streams_write(struct db *db, struct stream_changes *changes)
{
    /* clang-format off */
    static const struct db_table streams = {
        "streams", "stream, host, named_by, producer, epoch, heard, dropped", "stream",
        "host = CASE WHEN excluded.named_by > old.named_by THEN excluded.host ELSE old.host END,"
        " epoch = CASE WHEN excluded.epoch > 0"
        "  AND (excluded.named_by > old.named_by OR old.epoch = 0)"
        "  THEN excluded.epoch ELSE old.epoch END,"
        " heard = CASE WHEN excluded.named_by > old.named_by"
        "  OR (old.named_by = 0 AND excluded.heard > old.heard)"
        "  THEN excluded.heard ELSE old.heard END, "
        GREATER(named_by) ", " GREATER(producer) ", " GREATER(dropped)};
    /* clang-format on */
    static const struct db_table arrivals = {"arrival_times", "stream, slot, seq, at, arrived",
                                             "stream, slot",
                                             "seq = excluded.seq, at = excluded.at, arrived = "
                                             "excluded.arrived WHERE excluded.seq > old.seq"};

    close_change(changes);
    db_upsert(db, &streams, &changes->streams);
    db_upsert(db, &arrivals, &changes->arrivals);
}
