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
    return tables_is_narrow(kind) ? "data" : kind->is_sample ? "samples" : "events";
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
        return db_query_each(
            db, db_keep(db, memory_printf("%s WHERE at = ?1 AND host = ?2", select)), pairs);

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
