#include "lib/store/db/tables.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "lib/record/job_metrics.h"

static const char *suffix(const struct kind *kind)
{
    return kind->is_sample ? "samples" : "events";
}

/* Samples are in time order, so that a batch of every host's newest is written to a few pages. */
static void print_key(FILE *out, const struct kind *kind)
{
    fputs(kind->is_sample ? "(at, host" : "(result, rank", out);
    for (size_t i = 0; i < kind->field_count; i++) {
        if (kind->fields[i].need == FIELD_KEY)
            fprintf(out, ", \"%s\"", kind->fields[i].name);
    }
    fputs(")", out);
}

bool tables_is_pruned(const struct kind *kind)
{
    return kind->is_sample && kind->tier == TIER_SAMPLES && kind->holds_ms == 0;
}

char *tables_name(const struct kind *kind)
{
    return memory_printf("%s_%s", kind->name, suffix(kind));
}

void tables_create(struct db *db, const struct kind *kind)
{
    struct sql sql;
    FILE *out = sql_begin(&sql);

    fprintf(out, "CREATE TABLE %s_%s (%s", kind->name, suffix(kind),
            kind->is_sample ? "" : "result INTEGER, rank INTEGER, ");
    fputs("at INTEGER, host INTEGER, stream INTEGER, seq INTEGER, span INTEGER", out);
    for (size_t i = 0; i < kind->field_count; i++)
        fprintf(out, ", \"%s\" %s", kind->fields[i].name,
                kind->fields[i].is_text ? "TEXT" : "INTEGER");
    fputs(", PRIMARY KEY ", out);
    print_key(out, kind);
    if (db_is_postgres(db) && tables_is_pruned(kind))
        fprintf(out,
                ") PARTITION BY RANGE (at); CREATE TABLE %s_samples_other PARTITION OF %s_samples "
                "DEFAULT;",
                kind->name, kind->name);
    else
        fputs(") WITHOUT ROWID;", out);
    if (kind->is_indexed_by_host)
        fprintf(out, "CREATE INDEX %s_by_host ON %s_samples (host, at)", kind->name, kind->name);
    db_script_own(db, sql_end(&sql));
}

static const char *make_put_sql(struct db *db, const struct kind *kind, bool replaces)
{
    struct sql sql;
    FILE *out = sql_begin(&sql);
    char *columns = tables_columns(kind);

    fprintf(out,
            "INSERT INTO %s_%s AS old (%sat, host, stream, seq, span%s) VALUES (%s?, ?, ?, ?, ?",
            kind->name, suffix(kind), kind->is_sample ? "" : "result, rank, ", columns,
            kind->is_sample ? "" : "?, ?, ");
    free(columns);
    for (size_t i = 0; i < kind->field_count; i++)
        fputs(", ?", out);
    fputs(") ON CONFLICT ", out);
    print_key(out, kind);
    if (!replaces) {
        fputs(" DO NOTHING", out);
        return db_keep(db, sql_end(&sql));
    }
    fprintf(out,
            " DO UPDATE SET %sstream = excluded.stream, seq = excluded.seq, span = excluded.span",
            kind->is_sample ? "" : "at = excluded.at, host = excluded.host, ");
    for (size_t i = 0; i < kind->field_count; i++) {
        if (kind->fields[i].need != FIELD_KEY)
            fprintf(out, ", \"%s\" = excluded.\"%s\"", kind->fields[i].name, kind->fields[i].name);
    }
    /* A line replaces itself when it is loaded again for its newer fields. */
    fputs(" WHERE (excluded.at, excluded.stream, excluded.seq) >= (old.at, old.stream, old.seq)",
          out);
    return db_keep(db, sql_end(&sql));
}

struct table tables_prepare(struct db *db, const struct kind *kind)
{
    return (struct table){make_put_sql(db, kind, false), make_put_sql(db, kind, true)};
}

#define ROW_SIZE (7 + RECORD_MAX_FIELDS)

static struct db_arguments make_row(struct value values[ROW_SIZE], struct db_arguments lead,
                                    int64_t host, const struct record *record)
{
    size_t count = 0;

    for (; count < lead.count; count++)
        values[count] = lead.values[count];
    values[count++] = NUMBER(record->at);
    values[count++] = NUMBER(host);
    values[count++] = store_stream(record->stream);
    values[count++] = NUMBER(record->seq);
    values[count++] = NUMBER(record->span);
    memcpy(values + count, record->values, record->kind->field_count * sizeof values[0]);
    return (struct db_arguments){values, count + record->kind->field_count};
}

static enum table_change put(struct db *db, const struct table *table, struct db_arguments lead,
                             int64_t host, const struct record *record)
{
    struct value values[ROW_SIZE];
    const struct db_arguments row = make_row(values, lead, host, record);

    if (db_run(db, table->add_sql, row) > 0)
        return TABLE_ADDED;
    return db_run(db, table->replace_sql, row) > 0 ? TABLE_REPLACED : TABLE_UNCHANGED;
}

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

/* By key, and of those with one key the winner first. */
static int compare_samples(const void *left, const void *right)
{
    const struct host_sample *a = left;
    const struct host_sample *b = right;
    int order = compare_keys(a, b);

    if (order == 0)
        order = (b->record->stream > a->record->stream) - (b->record->stream < a->record->stream);
    return order != 0 ? order : number_compare(b->record->seq, a->record->seq);
}

/* For a batch in which some key was there already. */
static enum table_change resolve_conflict(struct db *db, const struct table *table,
                                          const char *find_sql, const struct host_sample *sample)
{
    const struct record *record = sample->record;

    if (db_ask(db, find_sql,
               WITH(NUMBER(record->at), NUMBER(sample->host), store_stream(record->stream),
                    NUMBER(record->seq))) == 1)
        return TABLE_ADDED;
    return put(db, table, WITH_NOTHING, sample->host, record);
}

void tables_put_samples(struct db *db, const struct table *table, host_samples *samples,
                        int64_t cutoff)
{
    struct value values[ROW_SIZE];
    struct db_bulk added = {0};
    struct db_bulk reloaded = {0};

    VECTOR_SORT(samples, compare_samples);
    for (size_t i = 0; i < samples->count; i++) {
        struct host_sample *sample = &samples->items[i];

        sample->change =
            i > 0 && compare_keys(sample - 1, sample) == 0 ? TABLE_UNCHANGED : TABLE_ADDED;
        if (sample->change == TABLE_ADDED && sample->record->at >= cutoff)
            db_bulk_add(sample->record->loaded_as == 0 ? &added : &reloaded,
                        make_row(values, WITH_NOTHING, sample->host, sample->record));
    }

    const int64_t offered = (int64_t)(added.count + reloaded.count);
    if (db_run_each(db, table->add_sql, &added) + db_run_each(db, table->replace_sql, &reloaded) ==
        offered)
        return;

    const char *find_sql =
        db_keep(db, memory_printf("SELECT 1 FROM %s_samples WHERE at = ?1 AND host = ?2"
                                  " AND stream = ?3 AND seq = ?4",
                                  samples->items[0].record->kind->name));
    for (struct host_sample *sample = samples->items; sample < samples->items + samples->count;
         sample++) {
        if (sample->change == TABLE_ADDED && sample->record->at >= cutoff)
            sample->change = resolve_conflict(db, table, find_sql, sample);
    }
}

void tables_read_samples(struct db *db, const struct kind *kind, int64_t host, int64_t from,
                         int64_t to, sample_list *samples)
{
    char *columns = tables_columns(kind);
    const char *sql = db_keep(db, memory_printf("SELECT at, span%s FROM %s_samples"
                                                " WHERE host = ?1 AND at >= ?2 AND at < ?3",
                                                columns, kind->name));
    struct db_rows *rows = db_query(db, sql, WITH(NUMBER(host), NUMBER(from), NUMBER(to)));
    struct record sample;

    free(columns);
    record_init(&sample, kind);
    while (db_next(rows)) {
        sample.at = db_number(rows, 0);
        sample.span = db_number(rows, 1);
        tables_read_fields(rows, 2, &sample);
        VECTOR_PUSH(samples, record_copy(&sample));
    }
}

void tables_free_samples(sample_list *samples)
{
    for (size_t i = 0; i < samples->count; i++)
        free(samples->items[i]);
    free((void *)samples->items);
}

char *tables_order(const struct kind *kind, const char *direction)
{
    struct sql sql;
    FILE *out = sql_begin(&sql);

    fprintf(out, "ORDER BY at%s, host%s", direction, direction);
    for (size_t i = 0; i < kind->field_count; i++) {
        if (kind->fields[i].need == FIELD_KEY)
            fprintf(out, ", \"%s\"%s", kind->fields[i].name, direction);
    }
    return sql_end(&sql);
}

enum table_change tables_put_sample(struct db *db, const struct table *table, int64_t host,
                                    const struct record *record)
{
    return put(db, table, WITH_NOTHING, host, record);
}

bool tables_put_event(struct db *db, const struct table *table, int64_t attempt, int64_t rank,
                      int64_t host, const struct record *record)
{
    return put(db, table, WITH(NUMBER(attempt), NUMBER(rank)), host, record) != TABLE_UNCHANGED;
}

char *tables_columns(const struct kind *kind)
{
    struct sql sql;
    FILE *out = sql_begin(&sql);

    for (size_t i = 0; i < kind->field_count; i++)
        fprintf(out, ", \"%s\"", kind->fields[i].name);
    return sql_end(&sql);
}

char *tables_profile_columns(const char *pattern)
{
    struct sql sql;
    FILE *out = sql_begin(&sql);

    for (int series = 0; series < SERIES_COUNT; series++) {
        for (const char *next = pattern; *next != '\0'; next++) {
            if (*next == '@')
                fputs(job_metric_of(series)->series.key, out);
            else
                fputc(*next, out);
        }
    }
    return sql_end(&sql);
}

void tables_read_fields(struct db_rows *rows, int first_column, struct record *record)
{
    for (int i = 0; i < (int)record->kind->field_count; i++)
        record->values[i] = record->kind->fields[i].is_text
                                ? TEXT(db_text(rows, first_column + i))
                                : NUMBER(db_number(rows, first_column + i));
}
