#include "lib/store/read/sample_scan.h"

#include <stdlib.h>

#include "lib/base/hash_map.h"
#include "lib/store/db/sample_rows.h"

/* The defaults that so many rows lack are read in one round trip. */
#define PAGE_ROWS 8192

/* The first columns of a sample's row. */
enum { AT_HOST, AT_TIME, AT_DEFAULTS, AT_SPAN, AT_FIELDS };

/* Where a field is in a sample's row and in its defaults. Zero is nowhere. */
struct source {
    int kept;
    int other;
    bool is_text;
};

struct sample_scan {
    struct db *db;
    const struct sample_choice *choice;
    sample_visitor *visit;
    void *context;
    bool has_ended;
    struct source sources[RECORD_MAX_FIELDS];
    size_t kept_count;
    size_t other_count;
    const char *select;
    const char *select_defaults; /* NULL if the view adds them */
    struct hash_map texts;
    struct hash_map by_key;          /* of `known`, by host and id */
    VECTOR(struct value *) known;    /* defaults: the span, and then the fields */
    struct db_bulk unread;           /* the keys of the last of them */
    VECTOR(struct value) page;       /* row after row */
    VECTOR(struct value *) defaults; /* of each row */
};

/* Citus joins on its workers, and only the view leaves out compressed rows that were replaced. */
static bool needs_view(struct db *db)
{
    return db_is_postgres(db) &&
           db_ask(db, "SELECT to_regclass('pg_dist_partition') IS NOT NULL", WITH_NOTHING) == 1;
}

static void choose_columns(struct sample_scan *scan, bool is_view)
{
    const struct kind *kind = scan->choice->kind;
    struct sql kept;
    struct sql other;

    fputs("SELECT host, at, defaults, span", sql_begin(&kept));
    fputs("SELECT span", sql_begin(&other));
    for (size_t i = 0; i < scan->choice->field_count; i++) {
        const struct field *field = &kind->fields[scan->choice->fields[i]];

        scan->sources[i].is_text = field->is_text;
        if (is_view || !sample_rows_is_steady(field)) {
            scan->sources[i].kept = (int)scan->kept_count++;
            fprintf(kept.out, ", \"%s\"", field->name);
        }
        if (!is_view && field->need != FIELD_KEY) {
            scan->sources[i].other = (int)scan->other_count++;
            fprintf(other.out, ", \"%s\"", field->name);
        }
    }
    fprintf(kept.out, " FROM %s_%s", kind->name, is_view ? "samples" : "data");
    fprintf(other.out, " FROM %s_defaults WHERE host = ?1 AND id = ?2", kind->name);
    scan->select = db_keep(scan->db, sql_end(&kept));
    scan->select_defaults = db_keep(scan->db, sql_end(&other));
    if (is_view)
        scan->select_defaults = NULL;
}

struct sample_scan *sample_scan_begin(struct store *store, const struct sample_choice *choice,
                                      sample_visitor *visit, void *context)
{
    struct sample_scan *scan = memory_zeroed(1, sizeof *scan);

    scan->db = store->db;
    scan->choice = choice;
    scan->visit = visit;
    scan->context = context;
    scan->kept_count = AT_FIELDS;
    scan->other_count = 1;
    choose_columns(scan, needs_view(store->db));
    return scan;
}

const char *sample_scan_select(const struct sample_scan *scan)
{
    return scan->select;
}

static struct value read_text(struct sample_scan *scan, struct db_rows *rows, int column)
{
    const char *text = db_text(rows, column);

    return TEXT(text != NULL ? hash_map_keep_text(&scan->texts, text) : NULL);
}

/* New ones are empty until read_defaults. */
static struct value *find_defaults(struct sample_scan *scan, int64_t host, int64_t id)
{
    const int64_t key[] = {host, id};
    void **place = hash_map_at(&scan->by_key, key, sizeof key);

    if (*place == NULL) {
        *place = memory_zeroed(scan->other_count, sizeof(struct value));
        VECTOR_PUSH(&scan->known, *place);
        db_bulk_add(&scan->unread, WITH(NUMBER(host), NUMBER(id)));
    }
    return *place;
}

static void read_defaults(struct sample_scan *scan)
{
    struct value **unread = scan->known.items + scan->known.count - scan->unread.count;

    for (struct db_rows *rows = db_query_each(scan->db, scan->select_defaults, &scan->unread);
         db_next(rows);) {
        struct value *values = unread[db_which(rows)];

        values[0] = NUMBER(sample_rows_from_default(db_number(rows, 0)));
        for (size_t i = 0; i < scan->choice->field_count; i++) {
            const int column = scan->sources[i].other;

            if (column != 0)
                values[column] = scan->sources[i].is_text
                                     ? read_text(scan, rows, column)
                                     : NUMBER(sample_rows_from_default(db_number(rows, column)));
        }
    }
}

static void visit_page(struct sample_scan *scan)
{
    const struct sample_choice *choice = scan->choice;
    struct record sample;

    if (scan->unread.count > 0)
        read_defaults(scan);
    record_init(&sample, choice->kind);
    for (size_t i = 0; i < scan->defaults.count && !scan->has_ended; i++) {
        const struct value *row = &scan->page.items[i * scan->kept_count];
        const struct value *defaults = scan->defaults.items[i];

        sample.at = row[AT_TIME].number;
        sample.span = row[AT_SPAN].number;
        if (sample.span == ABSENT && defaults != NULL)
            sample.span = defaults[0].number;
        for (size_t j = 0; j < choice->field_count; j++) {
            const struct source *source = &scan->sources[j];
            const bool is_default = defaults != NULL && source->other != 0 &&
                                    (source->kept == 0 || row[source->kept].number == ABSENT);

            sample.values[choice->fields[j]] =
                is_default ? defaults[source->other] : row[source->kept];
        }
        scan->has_ended = !scan->visit(scan->context, row[AT_HOST].number, &sample);
    }
    scan->page.count = scan->defaults.count = 0;
}

void sample_scan_take(struct sample_scan *scan, struct db_rows *rows)
{
    struct value row[AT_FIELDS + RECORD_MAX_FIELDS];

    while (!scan->has_ended && db_next(rows)) {
        for (int i = 0; i < AT_FIELDS; i++)
            row[i] = NUMBER(db_number(rows, i));
        for (size_t i = 0; i < scan->choice->field_count; i++) {
            const int column = scan->sources[i].kept;

            if (column != 0)
                row[column] = scan->sources[i].is_text ? read_text(scan, rows, column)
                                                       : NUMBER(db_number(rows, column));
        }
        VECTOR_APPEND(&scan->page, row, scan->kept_count);
        VECTOR_PUSH(&scan->defaults,
                    scan->select_defaults != NULL
                        ? find_defaults(scan, row[AT_HOST].number, row[AT_DEFAULTS].number)
                        : NULL);
        if (scan->defaults.count == PAGE_ROWS)
            visit_page(scan);
    }
    db_stop(rows);
}

void sample_scan_end(struct sample_scan *scan)
{
    visit_page(scan);
    for (size_t i = 0; i < scan->known.count; i++)
        free(scan->known.items[i]);
    free((void *)scan->known.items);
    free((void *)scan->defaults.items);
    free(scan->page.items);
    hash_map_free(&scan->by_key);
    hash_map_free(&scan->texts);
    free(scan);
}
