#include "lib/store/admin/grants.h"

#include <stdlib.h>
#include <string.h>

#include "lib/store/db/internal.h"

/* PostgreSQL would cut a longer name, which might then be another role's. */
#define ROLE_MAX_BYTES 63

#define OF_STORE "relnamespace = (SELECT oid FROM pg_namespace WHERE nspname = current_schema())"

/* Runs the statements that the server's format() makes of the role, the schema and the database. */
static void run_formatted(struct db *db, const char *pattern, const char *role)
{
    struct db_rows *rows =
        db_query(db, "SELECT format(?1, ?2, current_schema(), current_database())",
                 WITH(TEXT(pattern), TEXT(role)));
    char *sql = memory_copy_text(db_next(rows) ? db_text(rows, 0) : "");

    db_stop(rows);
    db_script_own(db, sql);
}

/* Itself, or as any role that it can become. */
static bool can_write(struct db *db, const char *role)
{
    return db_ask(db,
                  "SELECT 1 FROM pg_roles, pg_class WHERE pg_has_role(?1, pg_roles.oid, 'MEMBER')"
                  " AND relkind IN ('r', 'p') AND " OF_STORE " AND has_table_privilege("
                  "pg_roles.oid, pg_class.oid, 'INSERT, UPDATE, DELETE, TRUNCATE') LIMIT 1",
                  WITH(TEXT(role))) == 1;
}

static bool grant(struct store *store, const char *role, bool *was_made, struct error *error)
{
    struct db *db = store->db;

    /* From anyone else a GRANT is only a warning. */
    if (db_ask(db,
               "SELECT pg_has_role(relowner, 'USAGE') FROM pg_class"
               " WHERE oid = to_regclass('ledger')",
               WITH_NOTHING) == 0)
        return error_set(error, "only the owner of the store %s can grant; connect as that role",
                         db_name(db));
    *was_made = db_ask(db, "SELECT 1 FROM pg_roles WHERE rolname = ?1", WITH(TEXT(role))) != 1;
    if (*was_made) {
        store_become_caller(store);
        run_formatted(db, "CREATE ROLE %I LOGIN", role);
        store_become_owner(store);
    }
    if (!db_check(db, error))
        return error_wrap(error, "cannot make the role '%s', so make it with createuser", role);
    if (can_write(db, role))
        return error_set(error, "the role '%s' can write to the store; name another, or a new one",
                         role);
    run_formatted(db,
                  "GRANT CONNECT ON DATABASE %3$I TO %1$I; GRANT USAGE ON SCHEMA %2$I TO %1$I;"
                  "GRANT SELECT ON ALL TABLES IN SCHEMA %2$I TO %1$I;"
                  "ALTER DEFAULT PRIVILEGES IN SCHEMA %2$I GRANT SELECT ON TABLES TO %1$I",
                  role);
    return true;
}

bool grants_grant(struct store *store, const char *role, bool *was_made, struct error *error)
{
    if (!db_is_postgres(store->db))
        return error_set(error,
                         "%s is an SQLite file, which has no roles; whoever may read it "
                         "and its -wal and -shm files can query it",
                         db_name(store->db));
    if (*role == '\0' || strlen(role) > ROLE_MAX_BYTES)
        return error_set(error, "a role's name has 1 to %d bytes", ROLE_MAX_BYTES);
    if (!store_begin_writing(store, error))
        return false;
    return grant(store, role, was_made, error) ? store_end_writing(store, error)
                                               : store_roll_back(store);
}
