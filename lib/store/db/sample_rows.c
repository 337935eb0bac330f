#include "lib/store/db/sample_rows.h"

#include <stdlib.h>

#include "lib/base/text.h"
#include "lib/store/db/partitions.h"
#include "lib/store/db/tables.h"

/* Room for the defaults that 100,000 nodes use at a time. */
#define KNOWN_DEFAULTS (1 << 20)

/* Only KIND_defaults has these fields, and all texts but keys. Stores depend on this list. */
static const char steady_names[] =
    " epoch sockets cores cpus numa_nodes mem_total_bytes swap_total_bytes peak_gflops"
    " peak_mem_gb_per_s peak_gb_per_s lines_dropped link_bytes_per_s active mig job job_how began"
    " uid node_cores mem_limit_bytes gpus gpus_how node_mem_gib node_gpus gpu_mem_total_bytes"
    " energy_scope mem_huge_total_bytes meter_scope sockets_shared gpu_part ";

/* The numbers of a line's header that are stored like fields. */
static const struct field header[] = {{.name = "seq", TYPE_COUNT}, {.name = "span", TYPE_MS}};

bool sample_rows_is_steady(const struct field *field)
{
    char word[80];

    snprintf(word, sizeof word, " %s ", field->name);
    return field->need != FIELD_KEY && (field->is_text || strstr(steady_names, word) != NULL);
}

/* The greatest value of its column. Counts and decimals pass 31 bits only in a total. */
static int64_t column_limit(const struct field *field)
{
    if (field->limit <= INT32_MAX)
        return field->limit <= INT16_MAX ? INT16_MAX : INT32_MAX;
    if (field->need == FIELD_KEY || field->rollup == ROLLUP_TOTAL)
        return INT64_MAX;
    return field->type == FIELD_NUMBER || field->type == FIELD_MS || field->type == FIELD_SECONDS
               ? INT32_MAX
               : INT64_MAX;
}

static const char *column_type(const struct field *field)
{
    const int64_t limit = column_limit(field);

    return field->is_text       ? "TEXT"
           : limit == INT16_MAX ? "SMALLINT"
           : limit == INT32_MAX ? "INT"
                                : "INTEGER";
}

static void print_columns_of_type(FILE *out, const struct kind *kind, const char *type)
{
    for (size_t i = 0; i < kind->field_count; i++) {
        const struct field *field = &kind->fields[i];

        if (!sample_rows_is_steady(field) && strcmp(column_type(field), type) == 0)
            fprintf(out, ", \"%s\" %s%s", field->name, type,
                    field->need == FIELD_KEY ? " NOT NULL" : "");
    }
}

/* The widest columns come first, so that none needs padding. */
static void create_rows(struct db *db, const struct kind *kind)
{
    char *key = tables_key(kind);
    struct sql sql;
    FILE *out = sql_begin(&sql);

    /* With NOT NULL before a column of the key, SQLite 3.40's integrity_check calls it damaged. */
    fprintf(out, "CREATE TABLE %s_data (at INTEGER NOT NULL, defaults INTEGER", kind->name);
    print_columns_of_type(out, kind, "INTEGER");
    fputs(", host INT NOT NULL, seq INT, span INT", out);
    print_columns_of_type(out, kind, "INT");
    print_columns_of_type(out, kind, "SMALLINT");
    print_columns_of_type(out, kind, "TEXT");
    if (db_is_postgres(db))
        fputs(") PARTITION BY RANGE (at);", out);
    else
        fprintf(out, ", PRIMARY KEY (%s)) WITHOUT ROWID;", key);
    if (!db_is_postgres(db) && kind->is_indexed_by_host)
        fprintf(out, "CREATE INDEX %s_data_by_host ON %s_data (host, at)", kind->name, kind->name);
    db_script_own(db, sql_end(&sql));
    partitions_create_default(db, kind);
    free(key);
}

/* A column's own default is for when a migration adds it. */
static void create_defaults(struct db *db, const struct kind *kind)
{
    struct sql sql;
    FILE *out = sql_begin(&sql);

    fprintf(out,
            "CREATE TABLE %s_defaults (at INTEGER NOT NULL, id INTEGER, stream INTEGER, host INT,"
            " %sseq INTEGER, span INTEGER",
            kind->name, db_is_postgres(db) ? "replaced INT[], " : "");
    for (size_t i = 0; i < kind->field_count; i++) {
        if (kind->fields[i].need != FIELD_KEY)
            fprintf(out, ", \"%s\" %s", kind->fields[i].name,
                    kind->fields[i].is_text ? "TEXT" : "INTEGER DEFAULT -1");
    }
    fprintf(out,
            ", PRIMARY KEY (host, id)) WITHOUT ROWID;"
            "CREATE INDEX %s_defaults_by_day ON %s_defaults (at)",
            kind->name, kind->name);
    db_script_own(db, sql_end(&sql));
}

void sample_rows_create(struct db *db, const struct kind *kind)
{
    create_rows(db, kind);
    create_defaults(db, kind);
}

char *sample_rows_from(const struct db *db, const struct kind *kind)
{
    /* An outer join keeps both planners from beginning with the defaults. */
    return memory_printf(" FROM %s_data AS kept LEFT JOIN %s_defaults AS other"
                         " ON other.host = kept.host AND other.id = kept.defaults WHERE %s",
                         kind->name, kind->name,
                         db_is_postgres(db)
                             ? "(replaced IS NULL OR coalesce(kept.seq, 0) <> ALL (replaced))"
                             : "true");
}

static void print_value(FILE *out, const struct field *field)
{
    const char *name = field->name;

    if (field->is_text)
        fprintf(out, ", %s.\"%s\"", sample_rows_is_steady(field) ? "other" : "kept", name);
    else if (field->need == FIELD_KEY)
        fprintf(out, ", kept.\"%s\"", name);
    else if (sample_rows_is_steady(field))
        fprintf(out, ", nullif(coalesce(other.\"%s\", 0), -1)", name);
    else
        fprintf(out, ", coalesce(kept.\"%s\", nullif(coalesce(other.\"%s\", 0), -1))", name, name);
    fprintf(out, " AS \"%s\"", name);
}

void sample_rows_create_view(struct db *db, const struct kind *kind)
{
    char *from = sample_rows_from(db, kind);
    struct sql sql;
    FILE *out = sql_begin(&sql);

    if (!db_is_postgres(db))
        fprintf(out, "DROP VIEW IF EXISTS %s_samples;", kind->name);
    fprintf(out,
            "CREATE %sVIEW %s_samples AS SELECT kept.at AS at, kept.host AS host, stream, defaults",
            db_is_postgres(db) ? "OR REPLACE " : "", kind->name);
    for (size_t i = 0; i < COUNT_OF(header); i++)
        print_value(out, &header[i]);
    for (size_t i = 0; i < kind->field_count; i++)
        print_value(out, &kind->fields[i]);
    fputs(from, out);
    db_script_own(db, sql_end(&sql));
    free(from);
}

char *sample_rows_columns(const struct kind *kind)
{
    struct sql sql;
    FILE *out = sql_begin(&sql);

    fputs("at, host, defaults, seq, span", out);
    for (size_t i = 0; i < kind->field_count; i++) {
        if (!sample_rows_is_steady(&kind->fields[i]))
            fprintf(out, ", \"%s\"", kind->fields[i].name);
    }
    return sql_end(&sql);
}

void sample_rows_begin(struct sample_defaults *defaults, struct store *store,
                       const struct kind *kind)
{
    /* Only after a repair can defaults that were pruned be needed again. */
    const int64_t reload = db_ask(store->db, "SELECT max(id) FROM reloads", WITH_NOTHING);

    if (store->known_defaults == NULL || store->known_defaults_reload != reload) {
        free(store->known_defaults);
        store->known_defaults = memory_zeroed(KNOWN_DEFAULTS, sizeof *store->known_defaults);
        store->known_defaults_reload = reload;
    }
    *defaults = (struct sample_defaults){store, kind, .added = {.count = 0}};
    for (size_t i = 0; i < kind->field_count; i++) {
        defaults->is_steady[i] = sample_rows_is_steady(&kind->fields[i]);
        defaults->limit[i] = column_limit(&kind->fields[i]);
    }
}

/* A sample's two rows. */
struct split {
    struct value row[5 + RECORD_MAX_FIELDS];
    struct value other[6 + RECORD_MAX_FIELDS];
    size_t row_count;
    size_t other_count;
};

enum { ROW_DEFAULTS = 2, OTHER_ID = 0 };

static struct value as_default(int64_t number)
{
    return NUMBER(number == ABSENT ? -1 : number == 0 ? ABSENT : number);
}

static void split_number(struct split *split, int64_t number, int64_t limit)
{
    const bool fits = number > 0 && number <= limit;

    split->row[split->row_count++] = NUMBER(fits ? number : ABSENT);
    split->other[split->other_count++] = fits ? NUMBER(ABSENT) : as_default(number);
}

static uint64_t mix(uint64_t hash, uint64_t word)
{
    hash = (hash ^ word) * UINT64_C(0x9e3779b97f4a7c15);
    hash = (hash ^ hash >> 32) * UINT64_C(0xd6e8feb86659fd93);
    return hash ^ hash >> 32;
}

/* A hash of their values, so that no loader has to look an id up. Only one host's can collide. */
static int64_t find_id(const struct kind *kind, const struct split *split)
{
    uint64_t hash = mix(text_hash(kind->name, strlen(kind->name)), split->other_count);

    for (size_t i = OTHER_ID + 1; i < split->other_count; i++) {
        const struct value *value = &split->other[i];

        if (value->text != NULL)
            hash = mix(mix(hash, i), text_hash(value->text, strlen(value->text)));
        else if (value->number != ABSENT)
            hash = mix(mix(hash, i), (uint64_t)value->number);
    }
    return number_max((int64_t)(hash >> 1), 1);
}

int64_t sample_rows_add(struct sample_defaults *defaults, int64_t host, const struct record *sample,
                        struct db_bulk *rows)
{
    const struct kind *kind = defaults->kind;
    struct split split;

    split.row[0] = NUMBER(sample->at);
    split.row[1] = split.other[2] = NUMBER(host);
    split.other[1] = NUMBER(number_floor(sample->at, DAY_MS));
    split.other[3] = store_stream(sample->stream);
    split.row_count = 3;
    split.other_count = 4;
    split_number(&split, sample->seq, INT32_MAX);
    split_number(&split, sample->span, INT32_MAX);
    for (size_t i = 0; i < kind->field_count; i++) {
        const struct value *value = &sample->values[i];

        if (kind->fields[i].need == FIELD_KEY)
            split.row[split.row_count++] = *value;
        else if (!defaults->is_steady[i])
            split_number(&split, value->number, defaults->limit[i]);
        else
            split.other[split.other_count++] =
                kind->fields[i].is_text ? TEXT(value->text) : as_default(value->number);
    }

    const int64_t id = find_id(kind, &split);
    int64_t *known = &defaults->store->known_defaults[id % KNOWN_DEFAULTS];

    split.row[ROW_DEFAULTS] = split.other[OTHER_ID] = NUMBER(id);
    db_bulk_add(rows, (struct db_arguments){split.row, split.row_count});
    if (*known != id)
        db_bulk_add(&defaults->added, (struct db_arguments){split.other, split.other_count});
    return *known = id;
}

void sample_rows_flush(struct sample_defaults *defaults)
{
    const struct kind *kind = defaults->kind;
    char *name = memory_printf("%s_defaults", kind->name);
    struct sql sql;
    FILE *out = sql_begin(&sql);

    fputs("id, at, host, stream, seq, span", out);
    for (size_t i = 0; i < kind->field_count; i++) {
        if (kind->fields[i].need != FIELD_KEY)
            fprintf(out, ", \"%s\"", kind->fields[i].name);
    }

    char *columns = sql_end(&sql);
    db_insert_missing(defaults->store->db, &(struct db_table){name, columns, "host, id", NULL},
                      &defaults->added);
    free(columns);
    free(name);
}

void sample_rows_hide(struct db *db, const struct kind *kind, int64_t host, int64_t defaults,
                      int64_t seq)
{
    db_run(db,
           db_keep(db, memory_printf("UPDATE %s_defaults SET replaced = replaced || CAST(?3 AS INT)"
                                     " WHERE host = ?1 AND id = ?2",
                                     kind->name)),
           WITH(NUMBER(host), NUMBER(defaults), NUMBER(seq <= INT32_MAX ? seq : 0)));
}
