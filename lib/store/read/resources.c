#include "lib/store/read/resources.h"

#include <stdlib.h>

#include "lib/store/db/internal.h"

struct capacity_step capacity_at(const capacity_steps *steps, int64_t at)
{
    size_t low = 0;

    for (size_t high = steps->count; low < high;) {
        const size_t middle = low + (high - low) / 2;

        if (steps->items[middle].at <= at)
            low = middle + 1;
        else
            high = middle;
    }

    struct capacity_step step = low > 0 ? steps->items[low - 1] : (struct capacity_step){0};
    for (int i = 0; i < CAPACITY_COLUMN_COUNT; i++)
        step.ms_before[i] += (wide_int)step.of[i] * (at - step.at);
    step.at = at;
    return step;
}

static void add_change(capacity_steps *steps, struct db_rows *rows)
{
    struct capacity_step step = capacity_at(steps, db_number(rows, 0));

    for (int i = 0; i < CAPACITY_COLUMN_COUNT; i++)
        step.of[i] += db_number(rows, 2 + i);
    steps->count -= steps->count > 0 && steps->items[steps->count - 1].at == step.at;
    VECTOR_PUSH(steps, step);
}

static struct node_set *find_set(struct capacity *capacity, const char *partitions)
{
    for (size_t i = 0; i < capacity->sets.count; i++) {
        if (strcmp(capacity->sets.items[i].partitions, partitions) == 0)
            return &capacity->sets.items[i];
    }
    VECTOR_PUSH(&capacity->sets, (struct node_set){.partitions = memory_copy_text(partitions)});
    return &capacity->sets.items[capacity->sets.count - 1];
}

#define TOTAL(constant, name) ", CAST(sum(" #name ") AS INTEGER)"

struct capacity capacity_read(struct store *store, int64_t cluster, int64_t from, int64_t to)
{
    struct db_rows *rows =
        db_query(store->db,
                 "SELECT max(at, ?2), partitions" CAPACITY_COLUMNS(
                     TOTAL) " FROM capacity_changes"
                            " WHERE cluster = ?1 AND at <= ?3 GROUP BY 1, 2 ORDER BY 1, 2",
                 WITH(NUMBER(cluster), NUMBER(from), NUMBER(to)));
    struct capacity capacity = {0};

    while (db_next(rows)) {
        add_change(&find_set(&capacity, db_text(rows, 1))->steps, rows);
        add_change(&capacity.whole, rows);
    }
    return capacity;
}

void capacity_free(struct capacity *capacity)
{
    for (size_t i = 0; i < capacity->sets.count; i++) {
        free(capacity->sets.items[i].partitions);
        free(capacity->sets.items[i].steps.items);
    }
    free(capacity->sets.items);
    free(capacity->whole.items);
}

/*
 * The last minutes lack the hosts whose samples are not due yet. So of those within two epochs,
 * which are an hour at most, the one with the most hosts is taken.
 */
#define FULLEST_MINUTE \
    "SELECT busy_cores, CASE WHEN cards > 0 THEN busy_gpus END FROM load_minutes" \
    " WHERE cluster = ?1 AND at <= ?2 AND at >= ?2 - 7260000 AND hosts > 0" \
    " AND (?2 - at - 60000) * hosts <= 2 * spans_ms" \
    " ORDER BY hosts DESC, cards DESC, at DESC LIMIT 1"

static void add_known(int64_t *sum, int64_t amount)
{
    *sum = amount != ABSENT ? number_max(*sum, 0) + amount : *sum;
}

void load_add(struct store *store, int64_t cluster, const int64_t *times, size_t count,
              struct load *loads)
{
    struct db_bulk wanted = {0};

    for (size_t i = 0; i < count; i++)
        db_bulk_add(&wanted, WITH(NUMBER(cluster), NUMBER(number_max(times[i], -1))));
    for (struct db_rows *rows = db_query_each(store->db, FULLEST_MINUTE, &wanted); db_next(rows);) {
        add_known(&loads[db_which(rows)].cores, db_number(rows, 0));
        add_known(&loads[db_which(rows)].gpus, db_number(rows, 1));
    }
}
