#include "lib/store/db/tables.h"

#include <inttypes.h>
#include <stdlib.h>

#include "lib/store/db/partitions.h"
#include "lib/store/db/sample_rows.h"

bool tables_is_pruned(const struct kind *kind)
{
    return kind->is_sample && kind->tier == TIER_SAMPLES && kind->holds_ms == 0;
}

bool tables_is_narrow(const struct kind *kind)
{
    return tables_is_pruned(kind) && kind->sender == SENT_BY_HOST;
}

const char *tables_suffix(const struct kind *kind)
{
    return tables_is_narrow(kind) ? "rows" : kind->is_sample ? "samples" : "events";
}

char *tables_name(const struct kind *kind)
{
    return memory_printf("%s_%s", kind->name, tables_suffix(kind));
}

/* Samples are in time order, so that a batch of every host's newest is written to a few pages. */
char *tables_key(const struct kind *kind)
{
    struct sql sql;
    FILE *out = sql_begin(&sql);

    fputs(kind->is_sample ? "at, host" : "result, rank", out);
    for (size_t i = 0; i < kind->field_count; i++) {
        if (kind->fields[i].need == FIELD_KEY)
            fprintf(out, ", \"%s\"", kind->fields[i].name);
    }
    return sql_end(&sql);
}

void tables_create(struct db *db, const struct kind *kind)
{
    if (tables_is_narrow(kind)) {
        sample_rows_create(db, kind);
        return;
    }

    const bool is_partitioned = db_is_postgres(db) && tables_is_pruned(kind);
    char *key = tables_key(kind);
    struct sql sql;
    FILE *out = sql_begin(&sql);

    fprintf(out, "CREATE TABLE %s_%s (%s", kind->name, tables_suffix(kind),
            kind->is_sample ? "" : "result INTEGER, rank INTEGER, ");
    fputs("at INTEGER, host INTEGER, stream INTEGER, seq INTEGER, span INTEGER", out);
    for (size_t i = 0; i < kind->field_count; i++)
        fprintf(out, ", \"%s\" %s", kind->fields[i].name,
                kind->fields[i].is_text ? "TEXT" : "INTEGER");
    fprintf(out, ", PRIMARY KEY (%s)) %s;", key,
            is_partitioned ? "PARTITION BY RANGE (at)" : "WITHOUT ROWID");
    if (kind->is_indexed_by_host)
        fprintf(out, "CREATE INDEX %s_by_host ON %s_samples (host, at)", kind->name, kind->name);
    db_script_own(db, sql_end(&sql));
    if (is_partitioned)
        partitions_create_default(db, kind);
    free(key);
}

static const char *make_put_sql(struct db *db, const struct kind *kind, bool replaces)
{
    struct sql sql;
    FILE *out = sql_begin(&sql);
    char *columns = tables_columns(kind);

    fprintf(out,
            "INSERT INTO %s_%s AS old (%sat, host, stream, seq, span%s) VALUES (%s?, ?, ?, ?, ?",
            kind->name, tables_suffix(kind), kind->is_sample ? "" : "result, rank, ", columns,
            kind->is_sample ? "" : "?, ?, ");
    free(columns);
    for (size_t i = 0; i < kind->field_count; i++)
        fputs(", ?", out);
    fprintf(out, ") ON CONFLICT (%s)", db_keep(db, tables_key(kind)));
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

/* As the text of an array. Free it. */
static char *list_column(const struct db_bulk *pairs, size_t column, int64_t *least, int64_t *most)
{
    struct sql list;
    FILE *out = sql_begin(&list);

    *least = INT64_MAX;
    *most = 0;
    for (size_t i = 0; i < pairs->count; i++) {
        const int64_t number = pairs->values.items[2 * i + column].number;

        fprintf(out, "%c%" PRId64, i == 0 ? '{' : ',', number);
        *least = number_min(*least, number);
        *most = number_max(*most, number);
    }
    fputc('}', out);
    return sql_end(&list);
}

struct db_rows *tables_query_pairs(struct db *db, const char *select, struct db_bulk *pairs)
{
    if (!db_is_postgres(db) || pairs->count == 0)
        return db_query_each(db, db_keep(db, memory_printf("%s WHERE at = ?1 AND host = ?2", select)),
                             pairs);

    /* The ranges choose the partitions, and the chunks of those that are compressed. */
    const char *sql = db_keep(
        db, memory_printf("%s WHERE (at, host) IN (SELECT * FROM unnest(CAST(?1 AS INTEGER[]),"
                          " CAST(?2 AS INTEGER[]))) AND at >= ?3 AND at <= ?4"
                          " AND host >= CAST(?5 AS INT) AND host <= CAST(?6 AS INT)",
                          select));
    int64_t range[4];
    char *times = list_column(pairs, 0, &range[0], &range[1]);
    char *hosts = list_column(pairs, 1, &range[2], &range[3]);
    struct db_rows *rows = db_query(db, sql,
                                    WITH(TEXT(times), TEXT(hosts), NUMBER(range[0]),
                                         NUMBER(range[1]), NUMBER(range[2]), NUMBER(range[3])));

    free(hosts);
    free(times);
    db_bulk_release(pairs);
    return rows;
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

void tables_read_fields(struct db_rows *rows, int first_column, struct record *record)
{
    for (int i = 0; i < (int)record->kind->field_count; i++)
        record->values[i] = record->kind->fields[i].is_text
                                ? TEXT(db_text(rows, first_column + i))
                                : NUMBER(db_number(rows, first_column + i));
}
