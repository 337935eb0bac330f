#include "lib/store/write/writer.h"

#include <stdlib.h>

#include "lib/store/write/samples.h"

struct writer writer_begin(struct store *store)
{
    return (struct writer){
        .store = store, .db = store->db, .cutoffs = store_cutoffs(store), .names.store = store};
}

void writer_put_samples(struct writer *writer, host_samples *samples, int64_t cutoff)
{
    if (samples->count > 0)
        samples_put(writer->store, samples, cutoff);
}

void writer_write_states(struct writer *writer)
{
    job_marks_write(writer->db, &writer->marks);
    state_history_write(writer->db, &writer->states, &writer->reserved_hosts, &writer->counters);
    writer->states.count = writer->reserved_hosts.count = 0;
}

static int compare_ticks(const void *left, const void *right)
{
    const struct writer_tick *a = left;
    const struct writer_tick *b = right;

    return a->cluster != b->cluster ? number_compare(a->cluster, b->cluster)
                                    : number_compare(a->at, b->at);
}

static struct db_bulk gather_ticks(struct writer *writer)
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
    return bulk;
}

/* Each table's rows are in key order, so that two loaders cannot wait for each other. */
void writer_finish(struct writer *writer)
{
    static const struct db_table ticks_table = {"ticks", "cluster, tick, first_at, last_at",
                                                "cluster, tick",
                                                "first_at = min(old.first_at, excluded.first_at), "
                                                "last_at = max(old.last_at, excluded.last_at)"};
    struct db_bulk ticks = gather_ticks(writer);

    writer_write_states(writer);
    counters_write(writer->db, &writer->counters);
    totals_write(writer->db, &writer->totals);
    resources_write(writer->db, &writer->resources);
    db_upsert(writer->db, &ticks_table, &ticks);
    free(writer->counters.items);
    free(writer->states.items);
    free(writer->reserved_hosts.items);
    free(writer->ticks.items);
}
