#include "lib/store/admin/citus.h"

#include <stdlib.h>

#include "lib/store/db/internal.h"
#include "lib/store/db/tables.h"

static bool has_extension(struct db *db, const char *name)
{
    return db_is_postgres(db) &&
           db_ask(db, "SELECT 1 FROM pg_extension WHERE extname = ?1", WITH(TEXT(name))) == 1;
}

static bool is_distributed(struct db *db, const char *table)
{
    return db_ask(db,
                  "SELECT 1 FROM pg_dist_partition WHERE logicalrelid = to_regclass(?1)"
                  " AND partmethod = 'h'",
                  WITH(TEXT(table))) == 1;
}

bool citus_is_distributed(struct store *store)
{
    return has_extension(store->db, "citus") && is_distributed(store->db, "node_hours");
}

bool citus_enable_columnar(struct store *store, struct error *error)
{
    if (!has_extension(store->db, "citus_columnar")) {
        store_become_caller(store);
        /* Of two that create it at once, one would fail in spite of IF NOT EXISTS. */
        db_script(store->db, "SELECT pg_advisory_xact_lock(hashtext('citus_columnar'));"
                             "CREATE EXTENSION IF NOT EXISTS citus_columnar");
        store_become_owner(store);
    }
    if (store_check(store, error))
        return true;
    error_wrap(error, "finished days cannot be compressed until a superuser has run 'CREATE "
                      "EXTENSION citus_columnar'");
    return store_roll_back(store);
}

static bool check_cluster(struct db *db, struct error *error)
{
    if (!db_is_postgres(db))
        return error_set(error,
                         "%s is an SQLite file; move it to PostgreSQL with Citus first, by "
                         "'gridlog db copy'",
                         db_name(db));
    if (!has_extension(db, "citus"))
        return db_check(db, error) &&
               error_set(error, "the store %s has no Citus; install it, and CREATE EXTENSION citus",
                         db_name(db));
    if (db_ask(db, "SELECT count(*) FROM citus_get_active_worker_nodes()", WITH_NOTHING) == 0)
        return error_set(error, "the store %s has no Citus workers; add them with citus_add_node()",
                         db_name(db));
    return true;
}

/* Returns 1 if it was not distributed before. Citus leaves a copy of its rows behind. */
static int64_t distribute(struct db *db, const struct kind *kind, const char *suffix)
{
    char *table = memory_printf("%s_%s", kind->name, suffix);
    const bool is_local = !is_distributed(db, table);

    if (is_local)
        db_script_own(db, memory_printf("SELECT create_distributed_table('%s', 'host');"
                                        "SELECT truncate_local_data_after_distributing_table('%s')",
                                        table, table));
    free(table);
    return is_local;
}

static void count_shards(struct db *db, struct citus_layout *layout)
{
    struct db_rows *rows = db_query(db,
                                    "SELECT count(DISTINCT shardid), count(DISTINCT groupid)"
                                    " FROM pg_dist_shard JOIN pg_dist_placement USING (shardid)"
                                    " WHERE logicalrelid = to_regclass('node_data')",
                                    WITH_NOTHING);

    while (db_next(rows)) {
        layout->shards = db_number(rows, 0);
        layout->workers = db_number(rows, 1);
    }
}

/* The schema has to reach the workers within the transaction, so over one connection each. */
void citus_begin_changes(struct store *store)
{
    db_script(store->db, "SET LOCAL citus.multi_shard_modify_mode = sequential");
}

int64_t citus_distribute_tables(struct store *store)
{
    int64_t tables = 0;

    for (const struct kind *const *kind = record_kinds; *kind != NULL; kind++) {
        if (tables_is_pruned(*kind))
            tables += distribute(store->db, *kind, tables_suffix(*kind));
        if (tables_is_narrow(*kind))
            tables += distribute(store->db, *kind, "defaults");
        if ((*kind)->has_hours)
            tables += distribute(store->db, *kind, "hours");
    }
    return tables;
}

bool citus_distribute(struct store *store, struct citus_layout *layout, struct error *error)
{
    *layout = (struct citus_layout){0};
    if (!check_cluster(store->db, error) || !store_begin_writing(store, error))
        return false;
    citus_begin_changes(store);
    layout->tables = citus_distribute_tables(store);
    count_shards(store->db, layout);
    return store_end_writing(store, error);
}
