#include "lib/store/write/load_minutes.h"

#include <inttypes.h>
#include <stdlib.h>

#include "lib/record/kinds/gpu.h"
#include "lib/record/kinds/node.h"

/* A sample that is longer than any epoch tells only of its end. */
#define LONGEST_SPAN_MS (2 * HOUR_MS)

/* Samples that are further apart, such as a backlog and live lines, are looked up apart. */
#define WINDOW_MS HOUR_MS

#define SELECT_NODES "SELECT host, 0 AS card, at, span, cpus, cpu_busy_pct FROM node_samples"
#define SELECT_GPUS "SELECT host, minor AS card, at, span, 1, busy_pct FROM gpu_samples"

/* The whole minutes in (from, to]. */
struct minutes {
    int64_t from;
    int64_t to;
};

bool load_minutes_takes(const struct kind *kind)
{
    return kind == &kind_node || kind == &kind_gpu;
}

static int64_t length_of(const struct load_interval *interval)
{
    return number_min(number_max(interval->span, 0), LONGEST_SPAN_MS);
}

static int64_t start_of(const struct load_interval *interval)
{
    return interval->at - length_of(interval);
}

static struct load_interval read_row(struct db_rows *rows)
{
    return (struct load_interval){db_number(rows, 0), db_number(rows, 1), db_number(rows, 2),
                                  db_number(rows, 3), db_number(rows, 4), db_number(rows, 5),
                                  .cluster = ABSENT};
}

void load_minutes_add(load_intervals *intervals, int64_t cluster, const struct host_sample *sample)
{
    const struct record *record = sample->record;
    const bool is_node = record->kind == &kind_node;

    VECTOR_PUSH(intervals,
                (struct load_interval){
                    sample->host, is_node ? 0 : record_get(record, GPU_MINOR), record->at,
                    record->span, is_node ? record_get(record, NODE_CPUS) : 1,
                    record_get(record, is_node ? (int)NODE_CPU_BUSY_PCT : GPU_BUSY_PCT), cluster});
}

#define OVERLAPS " WHERE at > ?1 AND at < ?2 AND at - span < ?3 AND "

static void read_overlapping(struct db *db, const struct kind *kind, const id_list *hosts,
                             struct minutes range, load_intervals *stored)
{
    const struct value from = NUMBER(range.from);
    const struct value until = NUMBER(range.to + LONGEST_SPAN_MS);
    struct db_bulk each = {0};
    struct db_rows *rows;

    if (db_is_postgres(db)) {
        struct sql list;
        FILE *out = sql_begin(&list);

        for (size_t i = 0; i < hosts->count; i++)
            fprintf(out, "%c%" PRId64, i == 0 ? '{' : ',', hosts->items[i]);
        fputc('}', out);

        char *array = sql_end(&list);
        rows = db_query(db,
                        kind == &kind_node ? SELECT_NODES OVERLAPS "host = ANY (CAST(?4 AS INT[]))"
                                           : SELECT_GPUS OVERLAPS "host = ANY (CAST(?4 AS INT[]))",
                        WITH(from, until, NUMBER(range.to + 1), TEXT(array)));
        free(array);
    } else {
        for (size_t i = 0; i < hosts->count; i++)
            db_bulk_add(&each, WITH(from, until, NUMBER(range.to + 1), NUMBER(hosts->items[i])));
        rows = db_query_each(db,
                             kind == &kind_node ? SELECT_NODES OVERLAPS "host = ?4"
                                                : SELECT_GPUS OVERLAPS "host = ?4",
                             &each);
    }
    while (db_next(rows))
        VECTOR_PUSH(stored, read_row(rows));
}

static int compare_times(const void *left, const void *right)
{
    return number_compare(((const struct load_interval *)left)->at,
                          ((const struct load_interval *)right)->at);
}

/* By node or card and by time, and then those that are counted already first. */
static int compare_intervals(const void *left, const void *right)
{
    const struct load_interval *a = left;
    const struct load_interval *b = right;
    int order = number_compare(a->host, b->host);

    order = order != 0 ? order : number_compare(a->card, b->card);
    order = order != 0 ? order : number_compare(a->at, b->at);
    return order != 0 ? order : number_compare(a->cluster, b->cluster);
}

/* The window is in the order of time. */
static void read_window(struct db *db, const struct kind *kind, const struct load_interval *window,
                        size_t count, load_intervals *stored)
{
    struct minutes range = {window->at - 1, window[count - 1].at};
    const size_t first = stored->count;
    id_list hosts = {0};

    for (size_t i = 0; i < count; i++) {
        range.from = number_min(range.from, start_of(&window[i]));
        VECTOR_PUSH(&hosts, window[i].host);
    }
    id_list_sort(&hosts);
    read_overlapping(db, kind, &hosts, range, stored);

    /* A sample that is replaced leaves its minutes to others, and may have been the longer. */
    struct minutes earlier = {range.from, range.from};
    for (size_t i = first; i < stored->count; i++) {
        if (bsearch(&stored->items[i], window, count, sizeof *window, compare_times) != NULL)
            earlier.from = number_min(earlier.from, start_of(&stored->items[i]));
    }
    if (earlier.from < earlier.to)
        read_overlapping(db, kind, &hosts, earlier, stored);
    free(hosts.items);
}

load_intervals load_minutes_read_near(struct db *db, const host_samples *samples)
{
    load_intervals coming = {0};
    load_intervals stored = {0};

    for (size_t i = 0; i < samples->count; i++) {
        if (samples->items[i].adds_load)
            load_minutes_add(&coming, ABSENT, &samples->items[i]);
    }
    VECTOR_SORT(&coming, compare_times);
    for (size_t first = 0, end = 0; first < coming.count; first = end) {
        while (end < coming.count && coming.items[end].at - coming.items[first].at <= WINDOW_MS)
            end++;
        read_window(db, samples->items[0].record->kind, &coming.items[first], end - first, &stored);
    }
    free(coming.items);
    return stored;
}

/* Of the intervals of one node or card, in order. */
struct sweep {
    struct resource_changes *changes;
    const struct kind *kind;
    int64_t cluster;
    int64_t sign;
    VECTOR(struct minutes) covered; /* in order, and apart */
};

/* Counts it in the minutes that no earlier one covers. */
static void sweep_over(struct sweep *sweep, const struct load_interval *interval)
{
    if (interval->count == ABSENT || interval->busy_pct == ABSENT)
        return;

    const bool is_node = sweep->kind == &kind_node;
    const int field = is_node ? (int)NODE_CPU_BUSY_PCT : GPU_BUSY_PCT;
    const int64_t whole = 100 * number_scale(sweep->kind->fields[field].decimals);
    struct minutes all = {start_of(interval), interval->at};
    int64_t of[LOAD_COLUMN_COUNT] = {0};
    int64_t to = interval->at;

    of[is_node ? LOAD_HOSTS : LOAD_CARDS] = sweep->sign;
    of[LOAD_SPANS] = is_node ? sweep->sign * length_of(interval) : 0;
    of[is_node ? LOAD_BUSY_CORES : LOAD_BUSY_GPUS] =
        sweep->sign * resources_count_on_node(interval->count) *
        number_min(interval->busy_pct, whole) * LOAD_UNIT / whole;
    while (sweep->covered.count > 0 &&
           sweep->covered.items[sweep->covered.count - 1].to >= all.from) {
        const struct minutes earlier = sweep->covered.items[--sweep->covered.count];

        resources_add_load(sweep->changes, sweep->cluster, earlier.to, to, of);
        to = earlier.from;
        all.from = number_min(all.from, earlier.from);
    }
    resources_add_load(sweep->changes, sweep->cluster, all.from, to, of);
    VECTOR_PUSH(&sweep->covered, all);
}

static bool is_same_part(const struct load_interval *a, const struct load_interval *b)
{
    return a->host == b->host && a->card == b->card;
}

/* Takes back what the stored ones of a part counted, and counts them again with the new ones. */
static void recount(struct sweep *sweep, const struct load_interval *first,
                    const struct load_interval *end)
{
    sweep->cluster = ABSENT;
    for (const struct load_interval *each = first; each < end; each++)
        sweep->cluster = number_max(sweep->cluster, each->cluster);
    for (sweep->sign = -1; sweep->sign <= 1 && sweep->cluster != ABSENT; sweep->sign += 2) {
        sweep->covered.count = 0;
        for (const struct load_interval *each = first; each < end; each++) {
            if (sweep->sign < 0 ? each->cluster == ABSENT
                                : each + 1 == end || each[1].at != each->at)
                sweep_over(sweep, each);
        }
    }
}

void load_minutes_count(struct resource_changes *changes, const struct kind *kind,
                        load_intervals *intervals)
{
    struct sweep sweep = {changes, .kind = kind};
    const struct load_interval *items = intervals->items;

    VECTOR_SORT(intervals, compare_intervals);
    for (size_t first = 0, end = 0; first < intervals->count; first = end) {
        while (end < intervals->count && is_same_part(&items[first], &items[end]))
            end++;
        recount(&sweep, &items[first], &items[end]);
    }
    free(sweep.covered.items);
    free(intervals->items);
}

static void recall_kind(struct db *db, struct sweep sweep, const id_list *clusters, const char *sql)
{
    struct load_interval last = {.host = ABSENT};

    for (struct db_rows *rows = db_scan(db, sql, WITH_NOTHING); db_next(rows);) {
        const struct load_interval interval = read_row(rows);

        if ((uint64_t)interval.host >= clusters->count)
            continue;
        if (!is_same_part(&last, &interval))
            sweep.covered.count = 0;
        sweep.cluster = clusters->items[interval.host];
        sweep_over(&sweep, &interval);
        last = interval;
    }
    free(sweep.covered.items);
}

void load_minutes_recall(struct db *db, struct resource_changes *changes, const id_list *clusters)
{
    recall_kind(db, (struct sweep){changes, &kind_node, .sign = 1}, clusters,
                SELECT_NODES " ORDER BY host, at");
    recall_kind(db, (struct sweep){changes, &kind_gpu, .sign = 1}, clusters,
                SELECT_GPUS " ORDER BY host, card, at");
}
