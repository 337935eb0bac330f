#include "lib/store/write/writer.h"

#include <stdlib.h>
#include <string.h>

#include "lib/store/db/internal.h"

struct writer writer_begin(struct store *store)
{
    return (struct writer){.store = store, .db = store->db, .cutoffs = store_cutoffs(store)};
}

static int64_t narrow(wide_int amount)
{
    return amount > INT64_MAX ? INT64_MAX : amount < -INT64_MAX ? -INT64_MAX : (int64_t)amount;
}

static void write_totals(struct db *db, struct totals_change *change)
{
    struct value values[3 + TOTAL_COUNT] = {NUMBER(change->cluster), TEXT(change->owner),
                                            TEXT(change->account)};

    if (change->owner == NULL)
        return;
    for (int i = 0; i < TOTAL_COUNT; i++)
        values[3 + i] = NUMBER(narrow(change->of[i]));
    db_run(
        db,
        "INSERT INTO usage_totals AS old (cluster, owner, account, results, core_ms, gpu_ms,"
        " account_batches, account_workunits, owner_batches, owner_workunits, claimed_results,"
        " claimed_core_ms) VALUES (?1, ?2, ?3, ?4, ?5, ?6, ?7, ?8, ?9, ?10, ?11, ?12)"
        " ON CONFLICT (cluster, owner, account) DO UPDATE SET results = old.results + ?4,"
        " core_ms = old.core_ms + ?5, gpu_ms = old.gpu_ms + ?6,"
        " account_batches = old.account_batches + ?7,"
        " account_workunits = old.account_workunits + ?8,"
        " owner_batches = old.owner_batches + ?9, owner_workunits = old.owner_workunits + ?10,"
        " claimed_results = old.claimed_results + ?11, claimed_core_ms = old.claimed_core_ms + ?12",
        (struct db_arguments){values, COUNT_OF(values)});
    free(change->owner);
    free(change->account);
    *change = (struct totals_change){0};
}

wide_int *writer_totals(struct writer *writer, const char *owner, const char *account)
{
    struct totals_change *change = &writer->totals;

    if (change->owner == NULL || change->cluster != writer->cluster ||
        strcmp(change->owner, owner) != 0 || strcmp(change->account, account) != 0) {
        write_totals(writer->db, change);
        change->cluster = writer->cluster;
        change->owner = memory_copy_text(owner);
        change->account = memory_copy_text(account);
    }
    return change->of;
}

static int compare_ticks(const void *left, const void *right)
{
    const struct writer_tick *a = left;
    const struct writer_tick *b = right;

    return a->cluster != b->cluster ? number_compare(a->cluster, b->cluster)
                                    : number_compare(a->at, b->at);
}

static void write_ticks(struct writer *writer)
{
    struct db_bulk bulk = {0};

    VECTOR_SORT(&writer->ticks, compare_ticks);
    for (size_t i = 0; i < writer->ticks.count;) {
        const struct writer_tick first = writer->ticks.items[i];
        const int64_t start = number_floor(first.at, GRID_TICK_MS);

        while (i < writer->ticks.count && writer->ticks.items[i].cluster == first.cluster &&
               writer->ticks.items[i].at < start + GRID_TICK_MS)
            i++;
        db_bulk_add(&bulk, WITH(NUMBER(first.cluster), NUMBER(start), NUMBER(first.at),
                                NUMBER(writer->ticks.items[i - 1].at)));
    }
    db_run_each(writer->db,
                "INSERT INTO ticks AS old (cluster, tick, first_at, last_at) VALUES (?, ?, ?, ?)"
                " ON CONFLICT (cluster, tick)"
                " DO UPDATE SET first_at = min(old.first_at, excluded.first_at),"
                " last_at = max(old.last_at, excluded.last_at)",
                &bulk);
}

void writer_finish(struct writer *writer)
{
    streams_write(writer->db, &writer->streams);
    write_totals(writer->db, &writer->totals);
    write_ticks(writer);
    job_marks_write(writer->db, &writer->marks);
    state_history_write(writer->db, &writer->states, &writer->counters);
    counters_write(writer->db, &writer->counters);
    free(writer->counters.items);
    free(writer->states.items);
    free(writer->ticks.items);
}
