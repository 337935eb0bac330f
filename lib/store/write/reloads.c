#include "lib/store/write/reloads.h"

#include <stdlib.h>

/* One stream's records of the batch. */
struct run {
    size_t first;
    size_t end;
};

struct range {
    struct run records;
    int64_t reload_id;
    int64_t first;
    int64_t last;
    struct reload reload;
};

typedef VECTOR(struct range) range_list;

struct removal {
    struct record *const *records;
    struct reload *found;
    struct db_bulk gone;
    struct db_bulk left;
};

void reloads_begin(struct db *db, struct reload reload)
{
    db_run(db,
           "INSERT INTO reloads (version, samples_before, rollups_before, jobs_before)"
           " VALUES (?1, ?2, ?3, ?4)",
           WITH(NUMBER(reload.version), NUMBER(reload.pruned.of[TIER_SAMPLES]),
                NUMBER(reload.pruned.of[TIER_ROLLUPS]), NUMBER(reload.pruned.of[TIER_JOBS])));
    db_script(db, "INSERT INTO reload_ranges (stream, reload, first_seq, last_seq)"
                  " SELECT stream, (SELECT max(id) FROM reloads), first_seq, last_seq FROM ledger");
}

static range_list read_ranges(struct db *db, struct record *const *records, size_t count,
                              const bool *is_new)
{
    VECTOR(struct run) runs = {0};
    struct db_bulk wanted = {0};
    range_list ranges = {0};

    for (size_t first = 0, end; first < count; first = end) {
        bool has_repeat = false;

        for (end = first; end < count && records[end]->stream == records[first]->stream; end++)
            has_repeat |= !is_new[end];
        if (!has_repeat)
            continue;
        VECTOR_PUSH(&runs, (struct run){first, end});
        db_bulk_add(&wanted, WITH(store_stream(records[first]->stream), NUMBER(records[first]->seq),
                                  NUMBER(records[end - 1]->seq)));
    }

    struct db_rows *rows = db_query_each(
        db,
        "SELECT reload, first_seq, last_seq, version, samples_before, rollups_before, jobs_before"
        " FROM reload_ranges JOIN reloads ON id = reload"
        " WHERE stream = ?1 AND last_seq >= ?2 AND first_seq <= ?3",
        &wanted);
    while (runs.count > 0 && db_next(rows))
        VECTOR_PUSH(&ranges, (struct range){
                                 runs.items[db_which(rows)],
                                 db_number(rows, 0),
                                 db_number(rows, 1),
                                 db_number(rows, 2),
                                 {(int)db_number(rows, 3),
                                  {{db_number(rows, 4), db_number(rows, 5), db_number(rows, 6)}}},
                             });
    free(runs.items);
    return ranges;
}

/* A line that is in several reloads lacks all that any of them says. */
static void combine(struct reload *found, const struct reload *other)
{
    if (found->version == 0 || other->version < found->version)
        found->version = other->version;
    for (int tier = 0; tier < TIER_COUNT; tier++)
        found->pruned.of[tier] = number_max(found->pruned.of[tier], other->pruned.of[tier]);
}

/* Of a line that the batch has twice, only the first is found. */
static void remove_from_range(struct removal *removal, const struct range *range)
{
    const struct value stream = store_stream(removal->records[range->records.first]->stream);
    const struct value id = NUMBER(range->reload_id);
    int64_t next = range->first;

    for (size_t i = range->records.first; i < range->records.end; i++) {
        const int64_t seq = removal->records[i]->seq;

        if (seq < next || seq > range->last)
            continue;
        combine(&removal->found[i], &range->reload);
        if (seq > next)
            db_bulk_add(&removal->left, WITH(stream, id, NUMBER(next), NUMBER(seq - 1)));
        next = seq + 1;
    }
    if (next == range->first)
        return;
    db_bulk_add(&removal->gone, WITH(stream, id, NUMBER(range->first)));
    if (next <= range->last)
        db_bulk_add(&removal->left, WITH(stream, id, NUMBER(next), NUMBER(range->last)));
}

void reloads_take(struct db *db, struct record *const *records, size_t count, const bool *is_new,
                  struct reload *found)
{
    static const struct db_table table = {.name = "reload_ranges",
                                          .columns = "stream, reload, first_seq, last_seq"};
    const range_list ranges = read_ranges(db, records, count, is_new);
    struct removal removal = {.records = records, .found = found};

    for (size_t i = 0; i < ranges.count; i++)
        remove_from_range(&removal, &ranges.items[i]);
    free(ranges.items);
    db_delete(db, table.name, "stream = ?1 AND reload = ?2 AND first_seq = ?3", &removal.gone);
    db_insert(db, &table, &removal.left);
}
