#include "lib/store/admin/repack.h"

#include <inttypes.h>
#include <stdlib.h>

#include "lib/store/db/packed/summary.h"
#include "lib/store/db/partitions.h"
#include "lib/store/db/schema.h"
#include "lib/store/write/samples.h"

#define SAMPLES_PER_PASS 16384
#define SUMMARIES_PER_PASS 2048

struct repack {
    struct store *store;
    struct db *db;
    struct migration *migration;
    const struct kind *kind;
    const char *table; /* the old one */

    /* The kind's fields that it has. */
    int fields[RECORD_MAX_FIELDS];
    size_t field_count;

    /* The first and last time or job id, for the progress. */
    int64_t first;
    int64_t last;
};

bool repack_begin(struct store *store)
{
    struct db *db = store->db;

    if (!db_has_column(db, "job_profiles", NULL))
        return false;
    /* A site's own views keep the old names, which are those of the new views. */
    if (!db_is_postgres(db))
        db_script(db, "PRAGMA legacy_alter_table = ON");
    for (const struct kind *const *kind = record_kinds; *kind != NULL; kind++) {
        const char *table = db_keep(db, memory_printf("%s_samples", (*kind)->name));

        if (tables_is_narrow(*kind) && db_has_column(db, table, NULL))
            db_script_own(db,
                          memory_printf("ALTER TABLE %s RENAME TO %s_old", table, (*kind)->name));
    }
    db_script(db, "ALTER TABLE job_summaries RENAME TO summaries_old;"
                  "ALTER TABLE job_profiles RENAME TO profiles_old");
    return true;
}

/* The old table's least `column` from this value on, after so many rows. ABSENT if there is none.
 */
static int64_t find_after(const struct repack *repack, const char *column, int64_t from, int rows)
{
    return db_ask(
        repack->db,
        db_keep(repack->db,
                memory_printf("SELECT %s FROM %s WHERE %s >= ?1 ORDER BY 1 LIMIT 1 OFFSET %d",
                              column, repack->table, column, rows)),
        WITH(NUMBER(from)));
}

static int64_t find_greatest(struct db *db, const char *column, const char *table)
{
    return db_ask(db, db_keep(db, memory_printf("SELECT max(%s) FROM %s", column, table)),
                  WITH_NOTHING);
}

static void note_progress(const struct repack *repack, int64_t rows, int64_t reached)
{
    struct migration *migration = repack->migration;

    migration->rows += rows;
    if (migration->observe != NULL)
        migration->observe(migration, repack->table,
                           number_min(reached, repack->last) - repack->first,
                           repack->last - repack->first);
}

static struct db_rows *query_samples(const struct repack *repack, int64_t from, int64_t last)
{
    struct sql sql;
    FILE *out = sql_begin(&sql);

    fputs("SELECT at, host, stream, seq, span", out);
    for (size_t i = 0; i < repack->field_count; i++)
        fprintf(out, ", \"%s\"", repack->kind->fields[repack->fields[i]].name);
    fprintf(out, " FROM %s WHERE at >= ?1 AND at <= ?2", repack->table);
    return db_query(repack->db, db_keep(repack->db, sql_end(&sql)),
                    WITH(NUMBER(from), NUMBER(last)));
}

static int64_t move_samples(const struct repack *repack, int64_t from, int64_t last)
{
    struct db_rows *rows = query_samples(repack, from, last);
    host_samples samples = {0};
    struct record sample;

    record_init(&sample, repack->kind);
    while (db_next(rows)) {
        sample.at = db_number(rows, 0);
        sample.stream = store_stream_id(db_number(rows, 2));
        sample.seq = db_number(rows, 3);
        sample.span = db_number(rows, 4);
        for (int i = 0; i < (int)repack->field_count; i++)
            sample.values[repack->fields[i]] =
                db_value(rows, 5 + i, repack->kind->fields[repack->fields[i]].is_text);
        VECTOR_PUSH(&samples,
                    (struct host_sample){db_number(rows, 1), .record = record_copy(&sample)});
    }
    for (size_t i = 0; i < samples.count; i++)
        partitions_prepare(repack->store, repack->kind, samples.items[i].record->at);
    if (samples.count > 0)
        samples_put(repack->store, &samples, 0);
    for (size_t i = 0; i < samples.count; i++)
        free((void *)samples.items[i].record);
    free(samples.items);
    return (int64_t)samples.count;
}

/* PostgreSQL gives space back only when a whole partition goes. */
static void release_samples(const struct repack *repack, int64_t last)
{
    struct db *db = repack->db;
    id_list days = {0};

    if (!db_is_postgres(db))
        db_script_own(db,
                      memory_printf("DELETE FROM %s WHERE at <= %" PRId64, repack->table, last));
    partitions_read_days(db, repack->table, &days);
    for (size_t i = 0; i < days.count && days.items[i] + DAY_MS - 1 <= last; i++)
        db_script_own(db,
                      memory_printf(PARTITIONS_UNLESS_LOCKED("DROP TABLE %s_samples_%" PRId64 ";"),
                                    repack->kind->name, days.items[i] / DAY_MS));
    free(days.items);
}

/* Samples move oldest first, and all of one time together. False once none is left. */
static bool move_some_samples(struct repack *repack)
{
    const int64_t moved =
        find_greatest(repack->db, "at", db_keep(repack->db, tables_name(repack->kind)));
    const int64_t from = moved != ABSENT ? moved + 1 : 0;
    const int64_t later = find_after(repack, "at", from, SAMPLES_PER_PASS);
    const int64_t last = later != ABSENT ? later : NEVER;

    note_progress(repack, move_samples(repack, from, last), last);
    if (later != ABSENT)
        release_samples(repack, last);
    return later != ABSENT;
}

static struct db_rows *query_buckets(struct db *db, int64_t last)
{
    struct sql sql;
    FILE *out = sql_begin(&sql);

    fputs("SELECT " SUMMARY_KEY ", slot, since, until", out);
    for (int series = 0; series < SERIES_COUNT; series++) {
        const char *key = job_metric_of(series)->series.key;

        if (db_has_column(db, "profiles_old", key))
            fprintf(out, ", %s, %s_ms", key, key);
        else
            fputs(", 0, 0", out);
    }
    fputs(" FROM profiles_old WHERE job <= ?1 ORDER BY " SUMMARY_KEY ", slot", out);
    return db_scan(db, db_keep(db, sql_end(&sql)), WITH(NUMBER(last)));
}

static int compare_rows(struct db_rows *a, struct db_rows *b)
{
    int order = 0;

    for (int i = 0; i < 3 && order == 0; i++)
        order = number_compare(db_number(a, i), db_number(b, i));
    return order;
}

static void add_bucket(struct summary *summary, struct db_rows *rows)
{
    struct summary_bucket bucket = {db_number(rows, 3), db_number(rows, 4),
                                    .until = db_number(rows, 5)};

    for (int series = 0; series < SERIES_COUNT; series++) {
        bucket.amount[series] = number_max(db_number(rows, 6 + 2 * series), 0);
        bucket.ms[series] = number_max(db_number(rows, 7 + 2 * series), 0);
    }
    VECTOR_PUSH(&summary->buckets, bucket);
}

/* Both tables are read in the order of their keys. */
static int64_t move_summaries(const struct repack *repack, int64_t last)
{
    struct db *db = repack->db;
    char *columns = rollup_row_list_columns(&kind_job, repack->fields, repack->field_count);
    const char *sql = db_keep(db, memory_printf("SELECT " SUMMARY_KEY ", %s FROM summaries_old"
                                                " WHERE job <= ?1 ORDER BY " SUMMARY_KEY,
                                                columns));
    struct db_rows *buckets = query_buckets(db, last);
    struct db_rows *rows = db_scan(db, sql, WITH(NUMBER(last)));
    struct db_bulk bulk = {0};
    struct summary summary;

    for (bool has_bucket = db_next(buckets); db_next(rows); summary_free(&summary)) {
        summary_begin(&summary);
        rollup_row_read(rows, 3, &summary.rollup, repack->fields, repack->field_count);
        for (; has_bucket && compare_rows(buckets, rows) <= 0; has_bucket = db_next(buckets)) {
            if (compare_rows(buckets, rows) == 0)
                add_bucket(&summary, buckets);
        }
        summary_write(&summary, db_number(rows, 0), db_number(rows, 1), db_number(rows, 2), &bulk);
    }
    db_stop(buckets);
    free(columns);
    return db_insert(db, &summary_table, &bulk);
}

static bool move_some_summaries(struct repack *repack)
{
    const int64_t later = find_after(repack, "job", 0, SUMMARIES_PER_PASS);
    const int64_t last = later != ABSENT ? later : NEVER;

    note_progress(repack, move_summaries(repack, last), last);
    db_script_own(repack->db,
                  later == ABSENT
                      ? memory_copy_text("DROP TABLE profiles_old")
                      : memory_printf("DELETE FROM summaries_old WHERE job <= %" PRId64
                                      "; DELETE FROM profiles_old WHERE job <= %" PRId64,
                                      last, last));
    return later != ABSENT;
}

static void describe(struct repack *repack, const char *column)
{
    for (size_t i = 0; i < repack->kind->field_count; i++) {
        if (db_has_column(repack->db, repack->table, repack->kind->fields[i].name))
            repack->fields[repack->field_count++] = (int)i;
    }
    repack->first = number_max(find_after(repack, column, 0, 0), 0);
    repack->last = number_max(find_greatest(repack->db, column, repack->table), 0);
}

/* Each transaction finds its own place, so two programs can share the work. */
static bool move_table(struct repack repack, const char *column, bool (*move_some)(struct repack *),
                       struct error *error)
{
    struct db *db = repack.db;

    for (bool goes_on = true; goes_on;) {
        db_begin(db, STORE_WRITE);
        goes_on = db_has_column(db, repack.table, NULL);
        if (goes_on && repack.field_count == 0)
            describe(&repack, column);
        if (goes_on && !(goes_on = move_some(&repack)))
            db_script_own(db, memory_printf("DROP TABLE %s", repack.table));
        if (!store_end_writing(repack.store, error))
            return false;
    }
    return true;
}

bool repack_finish(struct store *store, struct migration *migration, struct error *error)
{
    struct repack repack = {store, store->db, migration, &kind_job, .table = "summaries_old"};

    if (!move_table(repack, "job", move_some_summaries, error))
        return false;
    for (const struct kind *const *kind = record_kinds; *kind != NULL; kind++) {
        repack.kind = *kind;
        repack.table = db_keep(store->db, memory_printf("%s_old", (*kind)->name));
        if (tables_is_narrow(*kind) && !move_table(repack, "at", move_some_samples, error))
            return false;
    }
    db_begin(store->db, STORE_WRITE);
    db_set_version(store->db, SCHEMA_VERSION);
    return store_end_writing(store, error);
}
