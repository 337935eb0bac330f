#include "lib/store/admin/citus.h"

#include <stdlib.h>

#include "lib/store/db/internal.h"
#include "lib/store/db/tables.h"

static bool check_cluster(struct db *db, struct error *error)
{
    if (!db_is_postgres(db))
        return error_set(error,
                         "%s is an SQLite file; move it to PostgreSQL with Citus first, by "
                         "'gridlog db copy'",
                         db_name(db));
    if (db_ask(db, "SELECT 1 FROM pg_extension WHERE extname = 'citus'", WITH_NOTHING) != 1)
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
    const bool is_local =
        db_ask(db, "SELECT 1 FROM pg_dist_partition WHERE logicalrelid = to_regclass(?1)",
               WITH(TEXT(table))) != 1;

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
                                    " WHERE logicalrelid = to_regclass('node_samples')",
                                    WITH_NOTHING);

    while (db_next(rows)) {
        layout->shards = db_number(rows, 0);
        layout->workers = db_number(rows, 1);
    }
}

bool citus_distribute(struct store *store, struct citus_layout *layout, struct error *error)
{
    struct db *db = store->db;

    *layout = (struct citus_layout){0};
    if (!check_cluster(db, error) || !store_begin_writing(store, error))
        return false;
    /* The schema has to reach the workers within this transaction, so over one connection each. */
    db_script(db, "SET LOCAL citus.multi_shard_modify_mode = sequential");
    for (const struct kind *const *kind = record_kinds; *kind != NULL; kind++) {
        if (tables_is_pruned(*kind))
            layout->tables += distribute(db, *kind, "samples");
        if ((*kind)->has_hours)
            layout->tables += distribute(db, *kind, "hours");
    }
    count_shards(db, layout);
    return store_end_writing(store, error);
}
