#include "lib/store/db/partitions.h"

#include <inttypes.h>
#include <stdlib.h>

#include "lib/store/db/tables.h"

/* A host whose clock is further off than this gets no partitions of its own. */
#define AHEAD_MS (2 * DAY_MS)
#define BEHIND_MS (400 * DAY_MS)

/*
 * A day is in sample_days while it is compressed, or being copied for that (see compression.h).
 * Each batch that writes to such a day adds a row to late_batches, which needs no lock.
 */
void partitions_create_tables(struct db *db)
{
    if (db_is_postgres(db))
        db_script(db, "CREATE TABLE IF NOT EXISTS sample_days (kind TEXT, day INTEGER,"
                      " is_compressed INTEGER NOT NULL, copied_until INTEGER,"
                      " PRIMARY KEY (kind, day));"
                      "CREATE TABLE IF NOT EXISTS late_batches (kind TEXT, day INTEGER)");
}

char *partitions_indexes(const struct kind *kind, const char *name, const char *table)
{
    char *key = tables_key(kind);
    struct sql sql;
    FILE *out = sql_begin(&sql);

    if (tables_is_narrow(kind))
        fprintf(out, "CREATE UNIQUE INDEX IF NOT EXISTS %s_key ON %s (%s);", name, table, key);
    if (tables_is_narrow(kind) && kind->is_indexed_by_host)
        fprintf(out, "CREATE INDEX IF NOT EXISTS %s_by_host ON %s (host, at);", name, table);
    free(key);
    return sql_end(&sql);
}

char *partitions_name(const struct kind *kind, int64_t day)
{
    return memory_printf("%s_%s_%" PRId64, kind->name, tables_suffix(kind), day / DAY_MS);
}

static char *name_default(const struct kind *kind)
{
    return memory_printf("%s_%s_other", kind->name, tables_suffix(kind));
}

void partitions_create_default(struct db *db, const struct kind *kind)
{
    char *name = name_default(kind);
    char *indexes = partitions_indexes(kind, name, name);

    if (db_is_postgres(db))
        db_script_own(db, memory_printf("CREATE TABLE %s PARTITION OF %s_%s DEFAULT; %s", name,
                                        kind->name, tables_suffix(kind), indexes));
    free(indexes);
    free(name);
}

static bool exists(struct db *db, const char *name)
{
    return db_ask(db,
                  "SELECT 1 FROM pg_tables WHERE tablename = ?1 AND schemaname = current_schema()",
                  WITH(TEXT(name))) == 1;
}

char *partitions_holder(struct db *db, const struct kind *kind, int64_t day)
{
    if (!db_is_postgres(db) || !tables_is_narrow(kind))
        return tables_name(kind);

    char *name = partitions_name(kind, day);
    if (exists(db, name))
        return name;
    free(name);
    return name_default(kind);
}

/* Any of the day's rows that are in the default partition have to leave it first. */
static void create(struct db *db, const struct kind *kind, const char *name, int64_t day)
{
    char *table = tables_name(kind);
    char *other = name_default(kind);
    char *indexes = partitions_indexes(kind, name, name);
    char *rows = memory_printf("FROM %s WHERE at >= %" PRId64 " AND at < %" PRId64, other, day,
                               day + DAY_MS);

    db_script_own(
        db, memory_printf(PARTITIONS_UNLESS_LOCKED(
                              "LOCK %s; IF to_regclass('%s') IS NULL THEN"
                              " CREATE TEMP TABLE early AS SELECT * %s; DELETE %s;"
                              " CREATE TABLE %s PARTITION OF %s"
                              " FOR VALUES FROM (%" PRId64 ") TO (%" PRId64 "); %s"
                              " INSERT INTO %s SELECT * FROM early; DROP TABLE early; END IF;"),
                          table, name, rows, rows, name, table, day, day + DAY_MS, indexes, table));
    free(rows);
    free(indexes);
    free(other);
    free(table);
}

void partitions_prepare(struct store *store, const struct kind *kind, int64_t at)
{
    const int64_t day = number_floor(at, DAY_MS);

    if (!db_is_postgres(store->db) || !tables_is_pruned(kind))
        return;
    for (size_t i = store->partitions.count; i-- > 0;) {
        const struct known_partition *known = &store->partitions.items[i];

        if (known->kind == kind && known->day == day) {
            if (known->retry_at > clock_steady_ms())
                return;
            store->partitions.items[i] = store->partitions.items[--store->partitions.count];
        }
    }
    if (day > clock_wall_ms() + AHEAD_MS || day < clock_wall_ms() - BEHIND_MS)
        return;

    char *name = partitions_name(kind, day);
    if (!exists(store->db, name))
        create(store->db, kind, name, day);
    VECTOR_PUSH(
        &store->partitions,
        (struct known_partition){
            kind, day, exists(store->db, name) ? INT64_MAX : clock_steady_ms() + 5 * SECOND_MS});
    free(name);
}

void partitions_read_days(struct db *db, const char *table, id_list *days)
{
    if (db_is_postgres(db))
        db_read_ids(db_query(db,
                             "SELECT CAST(substring(relname FROM '_([0-9]+)$') AS INTEGER) * ?2"
                             " FROM pg_inherits JOIN pg_class ON pg_class.oid = inhrelid"
                             " WHERE inhparent = to_regclass(?1) AND relname ~ '_[0-9]+$'"
                             " ORDER BY 1",
                             WITH(TEXT(table), NUMBER(DAY_MS))),
                    days);
}

int64_t partitions_drop(struct db *db, const struct kind *kind, int64_t until)
{
    char *table = tables_name(kind);
    id_list days = {0};
    int64_t dropped = 0;

    partitions_read_days(db, table, &days);
    for (size_t i = 0; i < days.count && days.items[i] + DAY_MS <= until; i++) {
        char *name = partitions_name(kind, days.items[i]);
        char *of_day = memory_printf("kind = '%s' AND day = %" PRId64, kind->name, days.items[i]);

        db_script_own(db, memory_printf(PARTITIONS_UNLESS_LOCKED(
                                            "DROP TABLE IF EXISTS %s; DROP TABLE IF EXISTS %s_next;"
                                            " DELETE FROM sample_days WHERE %s;"
                                            " DELETE FROM late_batches WHERE %s;"),
                                        name, name, of_day, of_day));
        dropped += !exists(db, name);
        free(of_day);
        free(name);
    }
    free(days.items);
    free(table);
    return dropped;
}

int64_t partitions_compressed_until(struct db *db, const struct kind *kind, int64_t before)
{
    if (!db_is_postgres(db) || !tables_is_narrow(kind))
        return 0;

    const int64_t day = db_ask(
        db, "SELECT max(day) FROM sample_days WHERE kind = ?1 AND day < ?2 AND is_compressed = 1",
        WITH(TEXT(kind->name), NUMBER(before)));
    return day != ABSENT ? day + DAY_MS : 0;
}

void partitions_note_days(struct db *db, const struct kind *kind, id_list *days)
{
    id_list compressed = {0};
    struct db_bulk late = {0};

    if (db_is_postgres(db) && tables_is_narrow(kind) && days->count > 0) {
        struct db_rows *rows = db_query(
            db,
            "SELECT day, is_compressed FROM sample_days WHERE kind = ?1 AND day >= ?2 ORDER BY day",
            WITH(TEXT(kind->name), NUMBER(days->items[0])));

        while (db_next(rows)) {
            if (!id_list_has(days->items, days->count, db_number(rows, 0)))
                continue;
            db_bulk_add(&late, WITH(TEXT(kind->name), NUMBER(db_number(rows, 0))));
            if (db_number(rows, 1) == 1)
                VECTOR_PUSH(&compressed, db_number(rows, 0));
        }
    }
    db_insert(db, &(struct db_table){.name = "late_batches", .columns = "kind, day"}, &late);
    free(days->items);
    *days = compressed;
}
