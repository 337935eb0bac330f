#include "lib/store/write/counters.h"

#include <stdlib.h>
#include <string.h>

#define PARAMETER(constant, name) ", ?"
#define ADD(constant, name) ", " #name " = old." #name " + excluded." #name
#define IS_ZERO(constant, name) " AND " #name " = 0"
#define LIST(constant, name) ", " #name

/* clang-format off */
static const char add_start[] =
    "INSERT INTO counters AS old (cluster, width, at" GRID_COUNTERS(LIST) ")"
    " VALUES (?, ?, ?" GRID_COUNTERS(PARAMETER) ")"
    " ON CONFLICT (cluster, width, at) DO UPDATE SET";
static const char add_list[] = GRID_COUNTERS(ADD);
static const char drop_sql[] =
    "DELETE FROM counters WHERE cluster = ?1 AND width = ?2 AND at = ?3" GRID_COUNTERS(IS_ZERO);
/* clang-format on */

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
    struct value values[3 + GRID_COUNTER_COUNT] = {NUMBER(cluster), NUMBER(width), NUMBER(at)};

    if (memcmp(sum, &(struct grid_counts){0}, sizeof *sum) == 0)
        return;
    for (int i = 0; i < GRID_COUNTER_COUNT; i++)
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

void counters_write(struct db *db, counter_changes *changes)
{
    struct counter_writes writes = {0};

    VECTOR_SORT(changes, compare_changes);
    for (size_t level = 0; level < COUNT_OF(counter_widths); level++)
        write_level(&writes, changes, counter_widths[level]);
    db_run_each(db, db_keep(db, memory_printf("%s%s", add_start, &add_list[strlen(",")])),
                &writes.added);
    /* Each heartbeat moves its host's future "goes offline" change, which leaves a row of zeros. */
    db_run_each(db, drop_sql, &writes.keys);
}
