#include "lib/store/db/store.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "lib/store/db/schema.h"
#include "lib/store/write/names.h"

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
    if (version > SCHEMA_VERSION)
        return error_set(error,
                         "the store %s is of a newer version (%" PRId64
                         ") than this gridlog knows (%d); upgrade gridlog",
                         db_name(store->db), version, SCHEMA_VERSION);
    return true;
}

static bool check_current(struct store *store, int64_t version, struct error *error)
{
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

bool store_roll_back(struct store *store)
{
    db_rollback(store->db);
    names_forget(store);
    store->partitions.count = 0;
    return false;
}

bool store_begin_writing(struct store *store, struct error *error)
{
    db_begin(store->db, STORE_WRITE);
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
        store->db = db_open_scratch();
        schema_create(store->db);
    }
    return db_check(store->db, error);
}

static bool prepare_to_write(struct store *store, struct error *error)
{
    const int64_t version = db_version(store->db);

    /* Another program may be making the tables at this moment, and has the answer under its lock.
     */
    if (!(version < 0 && db_is_postgres(store->db)) && !check_current(store, version, error))
        return false;
    db_prepare_to_write(store->db);
    if (version > 0)
        return db_check(store->db, error);
    if (!store_begin_writing(store, error))
        return false;
    if (db_version(store->db) == 0)
        schema_create(store->db);
    return store_end_writing(store, error);
}

struct store *store_connect(const char *location, enum store_mode mode, struct error *error)
{
    struct db *db = db_open(location, mode, error);
    struct store *store = db != NULL ? memory_zeroed(1, sizeof *store) : NULL;

    if (store != NULL)
        store->db = db;
    return store;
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

void store_close(struct store *store)
{
    if (store == NULL)
        return;
    names_forget(store);
    db_close(store->db);
    free(store->partitions.items);
    free(store->view);
    free(store);
}
