#include "lib/store/db/partitions.h"

#include <inttypes.h>
#include <stdlib.h>

#include "lib/store/db/tables.h"

/* A host whose clock is further off than this gets no partitions of its own. */
#define AHEAD_MS (2 * DAY_MS)
#define BEHIND_MS (400 * DAY_MS)

/* A reader must not hold up loading, so what it keeps from being done is left for later. */
#define UNLESS_LOCKED(statements) \
    "DO $$ DECLARE old_timeout varchar = current_setting('lock_timeout'); BEGIN" \
    " SET LOCAL lock_timeout = 200; " statements \
    " PERFORM set_config('lock_timeout', old_timeout, true);" \
    " EXCEPTION WHEN lock_not_available THEN NULL; END $$"

static char *name_partition(const struct kind *kind, int64_t day)
{
    return memory_printf("%s_samples_%" PRId64, kind->name, day / DAY_MS);
}

static bool exists(struct db *db, const char *name)
{
    return db_ask(db,
                  "SELECT 1 FROM pg_tables WHERE tablename = ?1 AND schemaname = current_schema()",
                  WITH(TEXT(name))) == 1;
}

/* Any of the day's rows that are in the default partition have to leave it first. */
static void create(struct db *db, const struct kind *kind, const char *name, int64_t day)
{
    char *rows = memory_printf("FROM %s_samples WHERE at >= %" PRId64 " AND at < %" PRId64,
                               kind->name, day, day + DAY_MS);

    db_script_own(
        db, memory_printf(
                UNLESS_LOCKED("LOCK %s_samples; CREATE TEMP TABLE early AS SELECT * %s;"
                              " DELETE %s; CREATE TABLE IF NOT EXISTS %s PARTITION OF"
                              " %s_samples FOR VALUES FROM (%" PRId64 ") TO (%" PRId64 ");"
                              " INSERT INTO %s_samples SELECT * FROM early; DROP TABLE early;"),
                kind->name, rows, rows, name, kind->name, day, day + DAY_MS, kind->name));
    free(rows);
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

    char *name = name_partition(kind, day);
    if (!exists(store->db, name))
        create(store->db, kind, name, day);
    VECTOR_PUSH(
        &store->partitions,
        (struct known_partition){
            kind, day, exists(store->db, name) ? INT64_MAX : clock_steady_ms() + 5 * SECOND_MS});
    free(name);
}

int64_t partitions_drop(struct db *db, const struct kind *kind, int64_t until)
{
    VECTOR(char *) names = {0};
    int64_t dropped = 0;

    if (!db_is_postgres(db))
        return 0;

    struct db_rows *rows =
        db_query(db,
                 "SELECT relname FROM pg_inherits JOIN pg_class ON pg_class.oid = inhrelid"
                 " WHERE inhparent = to_regclass(?1 || '_samples')"
                 " AND CAST(substring(relname FROM '_([0-9]+)$') AS INTEGER) < ?2",
                 WITH(TEXT(kind->name), NUMBER(until / DAY_MS)));
    while (db_next(rows))
        VECTOR_PUSH(&names, memory_copy_text(db_text(rows, 0)));
    for (size_t i = 0; i < names.count; i++) {
        db_script_own(db, memory_printf(UNLESS_LOCKED("DROP TABLE IF EXISTS %s;"), names.items[i]));
        dropped += !exists(db, names.items[i]);
        free(names.items[i]);
    }
    free((void *)names.items);
    return dropped;
}
