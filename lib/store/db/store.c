#include "lib/store/db/store.h"

#include <inttypes.h>
#include <search.h>
#include <stdlib.h>
#include <string.h>

#include "lib/store/db/engine.h"
#include "lib/store/db/internal.h"
#include "lib/store/db/schema.h"
#include "lib/store/db/sqlite.h"

bool store_is_url(const char *location)
{
    return strstr(location, "://") != NULL;
}

bool store_check_ours(struct store *store, int64_t version, struct error *error)
{
    if (!db_check(store->db, error))
        return false;
    if (version < 0)
        return error_set(error, "%s is a database, but not a gridlog store; check its name",
                         db_name(store->db));
    if (version > SCHEMA_VERSION && version != SCHEMA_UNFINISHED)
        return error_set(error,
                         "the store %s is of a newer version (%" PRId64
                         ") than this gridlog knows (%d); upgrade gridlog",
                         db_name(store->db), version, SCHEMA_VERSION);
    return true;
}

static bool check_current(struct store *store, int64_t version, struct error *error)
{
    if (version == SCHEMA_UNFINISHED)
        return error_set(error,
                         "the store %s is being migrated; if that was interrupted, run 'gridlog db "
                         "migrate' again",
                         db_name(store->db));
    return store_check_ours(store, version, error) &&
           (version == 0 || version == SCHEMA_VERSION ||
            error_set(error,
                      "the store %s is of an older version (%" PRId64 "); run 'gridlog db migrate'",
                      db_name(store->db), version));
}

bool store_check_current(struct store *store, struct error *error)
{
    return check_current(store, db_version(store->db), error);
}

void store_forget_hosts(struct store *store)
{
    tdestroy(store->hosts, free);
    store->hosts = NULL;
}

bool store_roll_back(struct store *store)
{
    db_rollback(store->db);
    store_forget_hosts(store);
    store->partitions.count = 0;
    free(store->known_defaults);
    store->known_defaults = NULL;
    return false;
}

bool store_begin_writing(struct store *store, struct error *error)
{
    db_begin(store->db, STORE_WRITE);
    return store_check_current(store, error) || store_roll_back(store);
}

bool store_begin_shared(struct store *store, struct error *error)
{
    db_begin_shared(store->db);
    return store_check_current(store, error) || store_roll_back(store);
}

bool store_end_writing(struct store *store, struct error *error)
{
    db_commit(store->db);
    return db_check(store->db, error) || store_roll_back(store);
}

static bool prepare_to_read(struct store *store, struct error *error)
{
    db_begin(store->db, STORE_READ);

    const int64_t version = db_version(store->db);
    if (!check_current(store, version, error))
        return false;
    if (version == 0) {
        db_close(store->db);
        store->db = sqlite_open_scratch();
        schema_create(store->db);
    }
    return db_check(store->db, error);
}

void store_become_owner(struct store *store)
{
    if (db_is_postgres(store->db))
        db_run(store->db,
               "SELECT set_config('role', pg_get_userbyid(relowner), false) FROM pg_class"
               " WHERE oid = to_regclass('ledger') AND pg_has_role(relowner, 'MEMBER')"
               " AND has_schema_privilege(relowner, relnamespace, 'CREATE')"
               " AND current_schema() <> current_user", /* or "$user" would lead elsewhere */
               WITH_NOTHING);
}

void store_become_caller(struct store *store)
{
    db_script(store->db, "RESET ROLE");
}

static bool prepare_to_write(struct store *store, struct error *error)
{
    const int64_t version = db_version(store->db);

    /* Another program may be making the tables at this moment, and has the answer under its lock.
     */
    if (!(version < 0 && db_is_postgres(store->db)) && !check_current(store, version, error))
        return false;
    db_prepare_to_write(store->db);
    store_become_owner(store);
    if (version > 0)
        return db_check(store->db, error);
    if (!store_begin_writing(store, error))
        return false;
    if (db_version(store->db) == 0)
        schema_create(store->db);
    return store_end_writing(store, error);
}

static const struct engine *choose_engine(const char *location, struct error *error)
{
    if (!store_is_url(location))
        return &engine_sqlite;
    if (strncmp(location, "postgresql://", strlen("postgresql://")) != 0 &&
        strncmp(location, "postgres://", strlen("postgres://")) != 0) {
        error_set(error, "a store is the path of an SQLite file, or a postgresql:// URL");
        return NULL;
    }
#ifdef WITH_POSTGRES
    return &engine_postgres;
#else
    error_set(error, "this gridlog was built without PostgreSQL; install libpq and build again");
    return NULL;
#endif
}

struct store *store_connect(const char *location, enum store_mode mode, struct error *error)
{
    const struct engine *engine = choose_engine(location, error);

    if (engine == NULL)
        return NULL;

    struct store *store = memory_zeroed(1, sizeof *store);
    store->db = db_make(engine, mode);
    engine->open(store->db, location);
    if (db_check(store->db, error))
        return store;
    store_close(store);
    return NULL;
}

struct store *store_open(const char *location, enum store_mode mode, struct error *error)
{
    struct store *store = store_connect(location, mode, error);

    if (store == NULL ||
        (mode == STORE_READ ? prepare_to_read(store, error) : prepare_to_write(store, error)))
        return store;
    store_close(store);
    return NULL;
}

bool store_check(struct store *store, struct error *error)
{
    return db_check(store->db, error);
}

struct cutoffs store_cutoffs(struct store *store)
{
    struct db_rows *rows = db_query(store->db, "SELECT tier, at FROM horizons", WITH_NOTHING);
    struct cutoffs cutoffs = {0};

    while (db_next(rows))
        cutoffs.of[(uint64_t)db_number(rows, 0) % TIER_COUNT] = db_number(rows, 1);
    return cutoffs;
}

void store_close(struct store *store)
{
    if (store == NULL)
        return;
    store_forget_hosts(store);
    db_close(store->db);
    free(store->partitions.items);
    free(store->known_defaults);
    free(store->acl);
    free(store);
}
