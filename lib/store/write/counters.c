#include "lib/store/write/counters.h"

#include <stdlib.h>
#include <string.h>

const int64_t counter_widths[COUNTER_WIDTH_COUNT] = {1, MINUTE_MS, HOUR_MS, DAY_MS, 32 * DAY_MS};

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
static const char read_sql[] =
    "SELECT at" GRID_COUNTERS(LIST) " FROM counters"
    " WHERE cluster = ?1 AND width = ?2 AND at >= ?3 AND at < ?4";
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
    struct db_batch added;
    struct db_batch keys;
};

static void write_row(struct counter_writes *writes, int64_t cluster, int64_t width, int64_t at,
                      const struct grid_counts *sum)
{
    struct value values[3 + GRID_COUNTER_COUNT] = {NUMBER(cluster), NUMBER(width), NUMBER(at)};

    if (memcmp(sum, &(struct grid_counts){0}, sizeof *sum) == 0)
        return;
    for (int i = 0; i < GRID_COUNTER_COUNT; i++)
        values[3 + i] = NUMBER(sum->of[i]);
    db_batch_add(&writes->added, (struct db_arguments){values, COUNT_OF(values)});
    db_batch_add(&writes->keys, (struct db_arguments){values, 3});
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
    for (size_t level = 0; level < COUNTER_WIDTH_COUNT; level++)
        write_level(&writes, changes, counter_widths[level]);
    db_run_each(db, db_keep(db, memory_printf("%s%s", add_start, &add_list[strlen(",")])),
                &writes.added);
    /* Each heartbeat moves the time at which its host would go offline, and empties a row. */
    db_run_each(db, drop_sql, &writes.keys);
}

/* Ranges of rows to read, and for each the counts that it adds to. */
struct reading {
    int64_t cluster;
    struct db_batch ranges;
    VECTOR(size_t) targets;
};

static void want_rows(struct reading *reading, size_t target, int64_t width, int64_t from,
                      int64_t to)
{
    if (from >= to)
        return;
    db_batch_add(&reading->ranges,
                 WITH(NUMBER(reading->cluster), NUMBER(width), NUMBER(from), NUMBER(to)));
    VECTOR_PUSH(&reading->targets, target);
}

/* Takes the ragged ends at each level, and leaves the middle to the next. */
static void want_range(struct reading *reading, size_t target, int64_t from, int64_t to)
{
    size_t level = 0;

    for (; level + 1 < COUNTER_WIDTH_COUNT; level++) {
        const int64_t middle_from = number_ceil(from, counter_widths[level + 1]);
        const int64_t middle_to = number_floor(to, counter_widths[level + 1]);

        if (middle_from >= middle_to)
            break;
        want_rows(reading, target, counter_widths[level], from, middle_from);
        want_rows(reading, target, counter_widths[level], middle_to, to);
        from = middle_from;
        to = middle_to;
    }
    want_rows(reading, target, counter_widths[level], from, to);
}

void counters_add_ranges(struct db *db, int64_t cluster, const int64_t *bounds, size_t count,
                         struct grid_counts *counts)
{
    struct reading reading = {.cluster = cluster};

    for (size_t i = 0; i < count; i++)
        want_range(&reading, i, bounds[i], bounds[i + 1]);

    struct db_rows *rows = db_query_each(db, read_sql, &reading.ranges);
    while (reading.targets.count > 0 && db_next(rows)) {
        for (int i = 0; i < GRID_COUNTER_COUNT; i++)
            counts[reading.targets.items[db_which(rows)]].of[i] += db_number(rows, 1 + i);
    }
    free(reading.targets.items);
}
