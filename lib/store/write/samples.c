#include "lib/store/write/samples.h"

#include <stdlib.h>

#include "lib/store/db/partitions.h"
#include "lib/store/db/sample_rows.h"

/* A sample whose key may be in the table, and what the table has there. */
struct doubt {
    struct host_sample *sample;
    bool is_there;
    uint64_t stream;
    int64_t seq;
    int64_t defaults;
};

struct batch {
    struct db *db;
    const struct kind *kind;
    struct db_table table;
    struct sample_defaults defaults; /* of a narrow kind */
    id_list compressed_days;
    VECTOR(struct doubt) doubts;
};

static int compare_keys(const struct host_sample *a, const struct host_sample *b)
{
    const struct kind *kind = a->record->kind;
    int order = number_compare(a->record->at, b->record->at);

    order = order != 0 ? order : number_compare(a->host, b->host);
    for (size_t i = 0; order == 0 && i < kind->field_count; i++) {
        const struct value *x = &a->record->values[i];
        const struct value *y = &b->record->values[i];

        if (kind->fields[i].need == FIELD_KEY)
            order =
                x->text != NULL ? strcmp(x->text, y->text) : number_compare(x->number, y->number);
    }
    return order;
}

static int compare_lines(const struct record *line, uint64_t stream, int64_t seq)
{
    return line->stream != stream ? (line->stream > stream) - (line->stream < stream)
                                  : number_compare(line->seq, seq);
}

/* By key, and of those with one key the winner first. */
static int compare_samples(const void *left, const void *right)
{
    const struct host_sample *a = left;
    const struct host_sample *b = right;
    const int order = compare_keys(a, b);

    return order != 0 ? order : compare_lines(b->record, a->record->stream, a->record->seq);
}

static int compare_doubts(const void *left, const void *right)
{
    return compare_keys(((const struct doubt *)left)->sample,
                        ((const struct doubt *)right)->sample);
}

static int64_t day_of(const struct host_sample *sample)
{
    return number_floor(sample->record->at, DAY_MS);
}

static bool is_compressed(const struct batch *batch, const struct host_sample *sample)
{
    return id_list_has(batch->compressed_days.items, batch->compressed_days.count, day_of(sample));
}

/* Returns the id of its defaults, if it has any. */
static int64_t add_row(struct batch *batch, const struct host_sample *sample, struct db_bulk *rows)
{
    const struct record *record = sample->record;

    if (tables_is_narrow(batch->kind))
        return sample_rows_add(&batch->defaults, sample->host, record, rows);
    db_bulk_add(rows, WITH(NUMBER(record->at), NUMBER(sample->host), store_stream(record->stream),
                           NUMBER(record->seq), NUMBER(record->span)));
    VECTOR_APPEND(&rows->values, record->values, batch->kind->field_count);
    return ABSENT;
}

/* Nearly always every key is new, and then none has to be looked up. */
static void insert_new(struct batch *batch, host_samples *samples, size_t first)
{
    struct db_bulk rows = {0};

    for (size_t i = first; i < samples->count; i++) {
        const struct host_sample *sample = &samples->items[i];

        if (sample->change == TABLE_ADDED && sample->record->loaded_as == 0 &&
            !is_compressed(batch, sample))
            add_row(batch, sample, &rows);
    }

    const int64_t offered = (int64_t)rows.count;
    const bool are_new = db_insert(batch->db, &batch->table, &rows) == offered;
    for (size_t i = first; i < samples->count; i++) {
        struct host_sample *sample = &samples->items[i];

        if (sample->change == TABLE_ADDED &&
            (!are_new || sample->record->loaded_as != 0 || is_compressed(batch, sample)))
            VECTOR_PUSH(&batch->doubts, (struct doubt){.sample = sample});
    }
}

static struct db_rows *query_doubts(const struct batch *batch)
{
    char *select = memory_printf("SELECT stream, seq, %s, %s FROM %s_samples",
                                 tables_is_narrow(batch->kind) ? "defaults" : "0", batch->table.key,
                                 batch->kind->name);
    const struct host_sample *last = NULL;
    struct db_bulk pairs = {0};

    for (size_t i = 0; i < batch->doubts.count; last = batch->doubts.items[i++].sample) {
        const struct host_sample *sample = batch->doubts.items[i].sample;

        if (last == NULL || last->record->at != sample->record->at || last->host != sample->host)
            db_bulk_add(&pairs, WITH(NUMBER(sample->record->at), NUMBER(sample->host)));
    }

    struct db_rows *rows = tables_query_pairs(batch->db, select, &pairs);
    free(select);
    return rows;
}

static void look_up_doubts(struct batch *batch)
{
    const struct kind *kind = batch->kind;
    struct db_rows *rows = query_doubts(batch);
    struct record key;

    record_init(&key, kind);
    while (db_next(rows)) {
        struct host_sample stored = {.host = db_number(rows, 4), .record = &key};

        key.at = db_number(rows, 3);
        for (int i = 0, column = 5; i < (int)kind->field_count; i++) {
            if (kind->fields[i].need == FIELD_KEY)
                key.values[i] = db_value(rows, column++, kind->fields[i].is_text);
        }

        struct doubt *doubt = bsearch(&(struct doubt){.sample = &stored}, batch->doubts.items,
                                      batch->doubts.count, sizeof *doubt, compare_doubts);
        if (doubt != NULL)
            *doubt = (struct doubt){doubt->sample, true, store_stream_id(db_number(rows, 0)),
                                    db_number(rows, 1), db_number(rows, 2)};
    }
}

/* A line replaces itself when it is loaded again for its newer fields. */
static void settle(struct batch *batch, const struct doubt *doubt, struct db_bulk *rows)
{
    struct host_sample *sample = doubt->sample;
    const int order =
        doubt->is_there ? compare_lines(sample->record, doubt->stream, doubt->seq) : 1;

    if (doubt->is_there && order != 0)
        sample->change = order > 0 ? TABLE_REPLACED : TABLE_UNCHANGED;
    if (order < 0 ||
        (order == 0 && sample->record->loaded_as == 0 && !is_compressed(batch, sample)))
        return;

    const size_t end = rows->values.count;
    const int64_t defaults = add_row(batch, sample, rows);
    if (!doubt->is_there || !is_compressed(batch, sample))
        return;
    /* The defaults tell which fields a row has, so with the same ones it is the same row. */
    if (order == 0 && defaults == doubt->defaults) {
        rows->values.count = end;
        rows->count--;
    } else {
        sample_rows_hide(batch->db, batch->kind, sample->host, doubt->defaults, doubt->seq);
    }
}

static void settle_doubts(struct batch *batch)
{
    /* The view needs them for the rows that were just added. */
    if (tables_is_narrow(batch->kind))
        sample_rows_flush(&batch->defaults);
    look_up_doubts(batch);
    for (size_t i = 0; i < batch->doubts.count;) {
        const struct host_sample *first = batch->doubts.items[i].sample;
        struct db_table table = batch->table;
        struct db_bulk rows = {0};

        for (; i < batch->doubts.count && day_of(batch->doubts.items[i].sample) == day_of(first);
             i++)
            settle(batch, &batch->doubts.items[i], &rows);
        if (rows.count == 0 || is_compressed(batch, first)) {
            db_insert(batch->db, &table, &rows);
        } else {
            table.name =
                db_bulk_own(&rows, partitions_holder(batch->db, batch->kind, day_of(first)));
            db_upsert(batch->db, &table, &rows);
        }
    }
}

static struct db_table describe(struct db *db, const struct kind *kind)
{
    char *fields = tables_columns(kind);
    char *columns = tables_is_narrow(kind) ? sample_rows_columns(kind)
                                           : memory_printf("at, host, stream, seq, span%s", fields);

    free(fields);
    return (struct db_table){db_keep(db, tables_name(kind)), db_keep(db, columns),
                             db_keep(db, tables_key(kind)), NULL};
}

void samples_put(struct store *store, host_samples *samples, int64_t cutoff)
{
    const struct kind *kind = samples->items[0].record->kind;
    struct batch batch = {store->db, kind, .table = describe(store->db, kind)};
    size_t first = 0;

    VECTOR_SORT(samples, compare_samples);
    for (size_t i = 0; i < samples->count; i++) {
        struct host_sample *sample = &samples->items[i];

        sample->change =
            i > 0 && compare_keys(sample - 1, sample) == 0 ? TABLE_UNCHANGED : TABLE_ADDED;
        if (sample->record->at < cutoff)
            first++;
        else if (i == first || day_of(sample - 1) != day_of(sample))
            VECTOR_PUSH(&batch.compressed_days, day_of(sample));
    }
    partitions_note_days(batch.db, kind, &batch.compressed_days);
    if (tables_is_narrow(kind))
        sample_rows_begin(&batch.defaults, store, kind);
    insert_new(&batch, samples, first);
    if (batch.doubts.count > 0)
        settle_doubts(&batch);
    if (tables_is_narrow(kind))
        sample_rows_flush(&batch.defaults);
    free(batch.compressed_days.items);
    free(batch.doubts.items);
}
