/*
 * Brings a store to this program's version. New tables and columns follow from the schema, so a
 * version needs a step here only for what changes the rows that are there.
 */
#include "lib/store/admin/sql_views.h"
#include "lib/store/db/internal.h"
#include "lib/store/db/schema.h"
#include "lib/store/write/attempts.h"
#include "lib/store/write/reloads.h"
#include "lib/store/write/wrapped_tasks.h"

static void migrate(struct store *store, struct store_versions *versions)
{
    struct db *db = store->db;

    versions->added = schema_complete(db);
    if (versions->from < 2) {
        wrapped_tasks_migrate_to_2(db);
        attempts_add_timeouts(store);
    }
    if (versions->from < SCHEMA_VERSION)
        reloads_begin(db, (struct reload){.version = (int)versions->from});
    if (versions->from < SCHEMA_VERSION || versions->added > 0) {
        sql_views_create(db);
        db_set_version(db, SCHEMA_VERSION);
    }
}

bool store_migrate_opened(struct store *store, struct store_versions *versions, struct error *error)
{
    db_begin(store->db, STORE_WRITE);
    *versions = (struct store_versions){.from = db_version(store->db)};

    bool is_done = store_check_ours(store, versions->from, error);
    if (is_done && versions->from > 0) {
        versions->to = SCHEMA_VERSION;
        migrate(store, versions);
        is_done = store_end_writing(store, error);
    }
    return is_done;
}

bool store_migrate(const char *location, struct store_versions *versions, struct error *error)
{
    struct store *store = store_connect(location, STORE_CHANGE, error);
    const bool is_done = store != NULL && store_migrate_opened(store, versions, error);

    store_close(store);
    return is_done;
}
