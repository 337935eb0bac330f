#include "lib/store/write/jobs/snapshots.h"

#include <stddef.h>
#include <stdlib.h>

#include "lib/record/kinds/task.h"
#include "lib/store/db/tables.h"
#include "lib/store/read/delivery.h"
#include "lib/store/read/snapshots.h"

_Static_assert(ATTEMPT_FIRST_POLLED_ONLY <= 58, "a rank has a bit for each field of accounting");

/*
 * An import's snapshots are kept apart from those that the poller took from accounting, so that
 * undoing the import leaves those. In a store of version 1 they were not.
 */
#define IMPORTED_RANK ((INT64_C(1) << 58) * PRIORITY_COUNT)

#define LEADING_COLUMNS "result, rank, at, host, stream, seq, span"
enum {
    RANK_COLUMN = 1,
    AT_COLUMN,
    HOST_COLUMN,
    STREAM_COLUMN,
    SEQ_COLUMN,
    SPAN_COLUMN,
    FIRST_FIELD
};

static int rank_source(const struct record *line)
{
    if (record_is_from(line, SOURCE_POLL))
        return FROM_POLLER;
    return record_is_from(line, SOURCE_INFERRED) ? FROM_INFERENCE : FROM_ACCOUNTING;
}

static int64_t rank_import(const struct record *line)
{
    return record_is_from(line, SOURCE_IMPORT) ? IMPORTED_RANK : 0;
}

/* Which fields it has, as bits. Those of version 1 keep the places that stored ranks have. */
static int64_t find_field_bits(const struct record *line)
{
    int64_t bits = 0;

    for (int field = 0; field < ATTEMPT_FIRST_POLLED_ONLY; field++)
        bits |= (int64_t)record_has(line, field)
                << (field <= ATTEMPT_STEPS ? ATTEMPT_STEPS - field : field);
    return bits;
}

static int64_t find_rank(const struct record *line)
{
    if (line->kind == &kind_task)
        return strcmp(record_get_text(line, TASK_STATE), TASK_RUNNING) != 0;

    const int source = rank_source(line);
    if (line->kind == &kind_placement)
        return rank_import(line) + source;

    const int64_t priority =
        (int64_t)attempt_find_state(record_get_text(line, ATTEMPT_STATE))->phase * SOURCE_COUNT +
        source;
    return source == FROM_ACCOUNTING
               ? rank_import(line) + find_field_bits(line) * PRIORITY_COUNT + priority
               : priority;
}

/* Whether only one of the two is kept. */
static bool compete(const struct snapshot *a, const struct snapshot *b)
{
    if (a->line->kind == &kind_task)
        return true;
    if (a->line->kind == &kind_placement)
        return a->rank == b->rank &&
               record_get(a->line, PLACEMENT_PART) == record_get(b->line, PLACEMENT_PART);
    return a->rank % SOURCE_COUNT == FROM_ACCOUNTING
               ? a->rank == b->rank
               : a->rank % SOURCE_COUNT == b->rank % SOURCE_COUNT;
}

static int compare_lines(const struct record *a, const struct record *b)
{
    if (a->at != b->at)
        return number_compare(a->at, b->at);
    if (a->stream != b->stream)
        return a->stream < b->stream ? -1 : 1;
    return number_compare(a->seq, b->seq);
}

bool snapshots_put(snapshot_list *snapshots, int64_t host, const struct record *line)
{
    const struct snapshot new = {.rank = find_rank(line), .host = host, .line = line};

    for (size_t i = 0; i < snapshots->count; i++) {
        struct snapshot *kept = &snapshots->items[i];

        if (!compete(kept, &new))
            continue;
        /* A line replaces itself when it is loaded again for its newer fields. */
        if (kept->rank != new.rank ? kept->rank > new.rank : compare_lines(kept->line, line) > 0)
            return false;
        *kept = (struct snapshot){new.rank, host, line, kept->stored, kept->stored_rank};
        return true;
    }
    VECTOR_PUSH(snapshots, new);
    return true;
}

const char *snapshots_sql(struct db *db, const struct kind *kind)
{
    char *fields = tables_columns(kind);
    char *sql = memory_printf("SELECT " LEADING_COLUMNS "%s FROM %s_events WHERE result = ?1",
                              fields, kind->name);

    free(fields);
    return db_keep(db, sql);
}

void snapshots_add_stored(snapshot_list *snapshots, const struct kind *kind, struct db_rows *rows)
{
    const int64_t rank = db_number(rows, RANK_COLUMN);
    struct record line;

    record_init(&line, kind);
    line.at = db_number(rows, AT_COLUMN);
    line.stream = store_stream_id(db_number(rows, STREAM_COLUMN));
    line.seq = db_number(rows, SEQ_COLUMN);
    line.span = db_number(rows, SPAN_COLUMN);
    tables_read_fields(rows, FIRST_FIELD, &line);

    struct record *stored = record_copy(&line);
    VECTOR_PUSH(snapshots,
                (struct snapshot){rank, db_number(rows, HOST_COLUMN), stored, stored, rank});
}

static int compare_best_first(const void *left, const void *right)
{
    const struct snapshot *a = left;
    const struct snapshot *b = right;
    const int order = number_compare(b->rank % PRIORITY_COUNT, a->rank % PRIORITY_COUNT);

    return order != 0 ? order : compare_lines(b->line, a->line);
}

struct record *snapshots_merge_list(snapshot_list *snapshots)
{
    struct snapshot_merge merge = {0};
    struct record line;

    VECTOR_SORT(snapshots, compare_best_first);
    for (size_t i = 0; i < snapshots->count; i++) {
        memcpy(&line, snapshots->items[i].line,
               offsetof(struct record, values[ATTEMPT_FIELD_COUNT]));
        snapshots_merge_next(&merge, snapshots->items[i].rank, &line);
    }
    return merge.merged;
}

void snapshots_gather(struct snapshot_writes *writes, int64_t attempt,
                      const snapshot_list *snapshots)
{
    for (size_t i = 0; i < snapshots->count; i++) {
        const struct snapshot *snapshot = &snapshots->items[i];
        const struct record *line = snapshot->line;
        const bool has_row = snapshot->stored != NULL && snapshot->stored_rank == snapshot->rank;
        struct db_bulk *bulk = has_row ? &writes->replaced : &writes->added;

        if (line == snapshot->stored)
            continue;
        if (snapshot->stored != NULL && !has_row)
            db_bulk_add(&writes->gone, WITH(NUMBER(attempt), NUMBER(snapshot->stored_rank)));
        db_bulk_add(bulk, WITH(NUMBER(attempt), NUMBER(snapshot->rank), NUMBER(line->at),
                               NUMBER(snapshot->host), store_stream(line->stream),
                               NUMBER(line->seq), NUMBER(line->span)));
        VECTOR_APPEND(&bulk->values, line->values, line->kind->field_count);
    }
}

void snapshots_write(struct db *db, struct snapshot_writes *writes)
{
    char *name = tables_name(writes->kind);
    char *fields = tables_columns(writes->kind);
    char *columns = memory_printf(LEADING_COLUMNS "%s", fields);
    const struct db_table table = {
        name, columns, writes->kind == &kind_placement ? "result, rank, part" : "result, rank",
        NULL};

    db_delete(db, name, "result = ?1 AND rank = ?2", &writes->gone);
    db_insert(db, &table, &writes->added);
    db_upsert(db, &table, &writes->replaced);
    free(columns);
    free(fields);
    free(name);
}

void snapshots_free(snapshot_list *snapshots)
{
    for (size_t i = 0; i < snapshots->count; i++)
        free(snapshots->items[i].stored);
    free(snapshots->items);
}

bool snapshots_may_hide_sacct(struct db *db, uint64_t stream)
{
    return db_ask(
               db,
               "SELECT 1 FROM attempt_events JOIN hosts ON id = host WHERE stream = ?1 "
               "AND rank < ?2 AND cluster IN"
               " (SELECT cluster FROM streams JOIN hosts ON id = host WHERE producer = ?3) LIMIT 1",
               WITH(store_stream(stream), NUMBER(IMPORTED_RANK), NUMBER(DELIVERY_POLLER))) == 1;
}
