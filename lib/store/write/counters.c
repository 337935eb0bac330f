#include "lib/store/write/counters.h"

#include <stdlib.h>
#include <string.h>

#define ADD(constant, name) ", " #name " = old." #name " + excluded." #name
#define IS_ZERO(constant, name) " AND " #name " = 0"
#define LIST(constant, name) ", " #name

/* So many rows are worth statements of their own, ahead of the wider ones that all loaders need. */
#define MANY_ROWS 256

void counters_change(counter_changes *changes, int64_t cluster, int64_t at,
                     enum grid_counter counter, int64_t amount)
{
    if (amount != 0 && at != NEVER)
        VECTOR_PUSH(changes, (struct counter_change){cluster, at, amount, counter});
}

static int compare_changes(const void *left, const void *right)
{
    const struct counter_change *a = left;
    const struct counter_change *b = right;

    return a->cluster != b->cluster ? number_compare(a->cluster, b->cluster)
                                    : number_compare(a->at, b->at);
}

struct counter_writes {
    struct db_bulk added;
    struct db_bulk keys;
};

static void write_row(struct counter_writes *writes, int64_t cluster, int64_t width, int64_t at,
                      const struct grid_counts *sum)
{
    struct value values[3 + STORED_COUNTER_COUNT] = {NUMBER(cluster), NUMBER(width), NUMBER(at)};

    if (memcmp(sum, &(struct grid_counts){0}, sizeof *sum) == 0)
        return;
    for (int i = 0; i < STORED_COUNTER_COUNT; i++)
        values[3 + i] = NUMBER(sum->of[i]);
    db_bulk_add(&writes->added, (struct db_arguments){values, COUNT_OF(values)});
    db_bulk_add(&writes->keys, (struct db_arguments){values, 3});
}

static void write_level(struct counter_writes *writes, const counter_changes *changes,
                        int64_t width)
{
    for (size_t i = 0; i < changes->count;) {
        const int64_t cluster = changes->items[i].cluster;
        const int64_t start = number_floor(changes->items[i].at, width);
        struct grid_counts sum = {0};

        for (; i < changes->count && changes->items[i].cluster == cluster &&
               changes->items[i].at < start + width;
             i++)
            sum.of[changes->items[i].counter] += changes->items[i].amount;
        write_row(writes, cluster, width, start, &sum);
    }
}

static void flush(struct db *db, struct counter_writes *writes)
{
    static const char sums[] = STORED_COUNTERS(ADD);
    static const struct db_table table = {"counters", "cluster, width, at" STORED_COUNTERS(LIST),
                                          "cluster, width, at", &sums[sizeof ","]};

    db_upsert(db, &table, &writes->added);
    /* Each heartbeat moves its host's future "goes offline" change, which leaves a row of zeros. */
    db_delete(db, table.name, "cluster = ?1 AND width = ?2 AND at = ?3" STORED_COUNTERS(IS_ZERO),
              &writes->keys);
}

/* Every loader locks the rows in the order of width, cluster and time. */
void counters_write(struct db *db, counter_changes *changes)
{
    struct counter_writes writes = {0};

    VECTOR_SORT(changes, compare_changes);
    for (size_t level = 0; level < COUNT_OF(counter_widths); level++) {
        if (writes.added.count >= MANY_ROWS)
            flush(db, &writes);
        write_level(&writes, changes, counter_widths[level]);
    }
    flush(db, &writes);
}
