#include "lib/store/write/ledger.h"

#include <stdlib.h>

#include "lib/store/read/delivery.h"

static const struct db_table table = {
    "ledger", "stream, first_seq, last_seq, first_at, last_at, first_heard", "stream, first_seq",
    "last_seq = excluded.last_seq, last_at = excluded.last_at"};

/* One stream's records of the batch, and the stored ranges that they touch. */
struct entry {
    size_t first;
    size_t end;
    delivery_ranges stored;
};

struct ledger_writes {
    struct db_bulk gone;
    struct db_bulk saved;
};

static int compare_records(const void *left, const void *right)
{
    const struct record *a = *(struct record *const *)left;
    const struct record *b = *(struct record *const *)right;

    if (a->stream != b->stream)
        return a->stream < b->stream ? -1 : 1;
    return number_compare(a->seq, b->seq);
}

static struct delivery_range range_of(const struct record *record)
{
    return (struct delivery_range){record->seq, record->seq, record->at, record->at,
                                   record->arrived != ABSENT ? record->arrived : record->at};
}

/* Walks the stored ranges and the records together, joining whatever touches. */
static void enter(const struct entry *entry, struct record *const *records, bool *is_new,
                  struct ledger_writes *writes)
{
    const struct value stream = store_stream(records[entry->first]->stream);
    const struct delivery_range *stored = entry->stored.items;
    size_t next = 0;

    for (size_t i = entry->first; i < entry->end;) {
        const bool is_stored =
            next < entry->stored.count && stored[next].first_seq <= records[i]->seq;
        struct delivery_range whole = is_stored ? stored[next++] : range_of(records[i]);
        bool has_grown = !is_stored;

        if (!is_stored)
            is_new[i++] = true;
        for (struct delivery_range more;;
             whole.last_seq = more.last_seq, whole.last_at = more.last_at) {
            while (i < entry->end && records[i]->seq <= whole.last_seq)
                i++;
            if (next < entry->stored.count && stored[next].first_seq == whole.last_seq + 1) {
                more = stored[next++];
                db_bulk_add(&writes->gone, WITH(stream, NUMBER(more.first_seq)));
            } else if (i < entry->end && records[i]->seq == whole.last_seq + 1) {
                more = range_of(records[i]);
                has_grown = is_new[i] = true;
            } else {
                break;
            }
        }
        if (has_grown)
            db_bulk_add(&writes->saved, WITH(stream, NUMBER(whole.first_seq),
                                             NUMBER(whole.last_seq), NUMBER(whole.first_at),
                                             NUMBER(whole.last_at), NUMBER(whole.first_heard)));
    }
}

void ledger_enter(struct db *db, struct record **records, size_t count, bool *is_new)
{
    VECTOR(struct entry) entries = {0};
    struct ledger_writes writes = {0};
    struct db_bulk wanted = {0};
    id_list streams = {0};

    memory_sort((void *)records, count, sizeof(struct record *), compare_records);
    for (size_t first = 0, end; first < count; first = end) {
        for (end = first + 1; end < count && records[end]->stream == records[first]->stream;)
            end++;
        VECTOR_PUSH(&entries, (struct entry){.first = first, .end = end});
        db_bulk_add(&wanted,
                    WITH(store_stream(records[first]->stream), NUMBER(records[first]->seq - 1),
                         NUMBER(records[end - 1]->seq + 1)));
        VECTOR_PUSH(&streams, store_stream(records[first]->stream).number);
    }
    db_lock(db, LOCK_STREAM, &streams);
    free(streams.items);

    struct db_rows *rows =
        db_query_each(db,
                      "SELECT first_seq, last_seq, first_at, last_at, first_heard FROM ledger"
                      " WHERE stream = ?1 AND last_seq >= ?2"
                      " AND first_seq <= ?3 AND first_seq >= coalesce("
                      "  (SELECT first_seq FROM ledger WHERE stream = ?1 AND first_seq <= ?2"
                      "   ORDER BY first_seq DESC LIMIT 1), ?2)"
                      " ORDER BY first_seq",
                      &wanted);
    while (entries.count > 0 && db_next(rows))
        VECTOR_PUSH(&entries.items[db_which(rows)].stored,
                    (struct delivery_range){db_number(rows, 0), db_number(rows, 1),
                                            db_number(rows, 2), db_number(rows, 3),
                                            db_number(rows, 4)});
    for (size_t i = 0; i < entries.count; i++) {
        enter(&entries.items[i], records, is_new, &writes);
        free(entries.items[i].stored.items);
    }
    free(entries.items);

    db_delete(db, table.name, "stream = ?1 AND first_seq = ?2", &writes.gone);
    db_upsert(db, &table, &writes.saved);
}
