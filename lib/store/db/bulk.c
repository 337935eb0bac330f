/* The bulk operations of db.h, as far as they are the same for both engines. */
#include <stdlib.h>

#include "lib/store/db/engine.h"

void db_bulk_add(struct db_bulk *bulk, struct db_arguments arguments)
{
    VECTOR_APPEND(&bulk->values, arguments.values, arguments.count);
    bulk->count++;
}

void *db_bulk_own(struct db_bulk *bulk, void *allocated)
{
    VECTOR_PUSH(&bulk->owned, allocated);
    return allocated;
}

void db_bulk_release(struct db_bulk *bulk)
{
    for (size_t i = 0; i < bulk->owned.count; i++)
        free(bulk->owned.items[i]);
    free((void *)bulk->owned.items);
    free(bulk->values.items);
    *bulk = (struct db_bulk){0};
}

struct db_arguments db_bulk_at(const struct db_bulk *bulk, size_t index)
{
    const size_t width = bulk->values.count / bulk->count;

    return (struct db_arguments){bulk->values.items + index * width, width};
}

const struct columns *db_describe(struct db *db, const char *table, const char *list)
{
    char *sql = memory_printf("SELECT %s FROM %s", list, table);

    for (size_t i = 0; i < db->described.count; i++) {
        if (strcmp(db->described.items[i]->sql, sql) == 0 && db->described.items[i]->of.count > 0) {
            free(sql);
            return db->described.items[i];
        }
    }

    struct columns *columns = memory_zeroed(1, sizeof *columns);
    columns->sql = sql;
    VECTOR_PUSH(&db->described, columns);
    if (!db->failed)
        db->engine->describe(db, columns);
    return columns;
}

void db_forget_columns(struct db *db)
{
    for (size_t i = 0; i < db->described.count; i++) {
        struct columns *columns = db->described.items[i];

        for (size_t column = 0; column < columns->of.count; column++)
            free(columns->of.items[column].name);
        free(columns->of.items);
        free(columns->sql);
        free(columns);
    }
    free((void *)db->described.items);
    memset(&db->described, 0, sizeof db->described);
}

static bool has_work(const struct db *db, const struct db_bulk *bulk)
{
    return !db->failed && bulk->count > 0;
}

static int64_t insert(struct db *db, const struct db_table *table, const char *on_conflict,
                      struct db_bulk *bulk)
{
    const int64_t changed =
        has_work(db, bulk) ? db->engine->insert(db, table, on_conflict, bulk) : 0;

    db_bulk_release(bulk);
    return changed;
}

int64_t db_insert(struct db *db, const struct db_table *table, struct db_bulk *bulk)
{
    return insert(db, table, NULL, bulk);
}

int64_t db_insert_missing(struct db *db, const struct db_table *table, struct db_bulk *bulk)
{
    return insert(db, table, "DO NOTHING", bulk);
}

static bool has_column(const struct columns *columns, const char *name)
{
    for (size_t i = 0; i < columns->of.count; i++) {
        if (strcmp(columns->of.items[i].name, name) == 0)
            return true;
    }
    return false;
}

static void print_replacements(FILE *out, struct db *db, const struct db_table *table)
{
    const struct columns *all = db_describe(db, table->name, table->columns);
    const struct columns *key = db_describe(db, table->name, table->key);
    const char *comma = "";

    for (size_t i = 0; i < all->of.count; i++) {
        const char *name = all->of.items[i].name;

        if (!has_column(key, name)) {
            fprintf(out, "%s\"%s\" = excluded.\"%s\"", comma, name, name);
            comma = ", ";
        }
    }
}

int64_t db_upsert(struct db *db, const struct db_table *table, struct db_bulk *bulk)
{
    struct sql clause;
    FILE *out = sql_begin(&clause);

    fprintf(out, "(%s) DO UPDATE SET ", table->key);
    if (table->merge != NULL)
        fputs(table->merge, out);
    else if (has_work(db, bulk))
        print_replacements(out, db, table);
    return insert(db, table, db_bulk_own(bulk, sql_end(&clause)), bulk);
}

int64_t db_delete(struct db *db, const char *table, const char *condition, struct db_bulk *bulk)
{
    const int64_t deleted =
        has_work(db, bulk) ? db->engine->delete (db, table, condition, bulk) : 0;

    db_bulk_release(bulk);
    return deleted;
}

void db_new_ids(struct db *db, const char *table, size_t count, id_list *ids)
{
    const size_t end = ids->count + count;
    int64_t last = 0;

    if (count > 0 && db_is_postgres(db))
        db_read_ids(
            db_query(db,
                     "SELECT nextval((SELECT CAST(pg_get_serial_sequence(?1, 'id') AS regclass)))"
                     " FROM generate_series(1, ?2)",
                     WITH(TEXT(table), NUMBER((int64_t)count))),
            ids);
    else if (count > 0)
        last =
            db_ask(db, db_keep(db, memory_printf("SELECT max(id) FROM %s", table)), WITH_NOTHING);
    for (last = number_max(last, 0); ids->count < end;)
        VECTOR_PUSH(ids, ++last);
}

/* Advisory locks have room for only a few thousand. An upsert locks even a row that it leaves. */
void db_lock(struct db *db, enum db_lock lock, id_list *ids)
{
    static const struct db_table locks = {"gridlog_locks", "class, id", "class, id",
                                          "id = old.id WHERE false"};
    struct db_bulk bulk = {0};

    if (!db_is_postgres(db) || db->transaction != TRANSACTION_SHARED)
        return;
    id_list_sort(ids);
    for (size_t i = 0; i < ids->count; i++)
        db_bulk_add(&bulk, WITH(NUMBER(lock), ANY_NUMBER(ids->items[i])));
    db_upsert(db, &locks, &bulk);
    /* On Citus a row's lock ends just before the workers commit, so wait for commits under way. */
    if (lock == LOCK_HOST_SAMPLES)
        db_run(db,
               "SELECT pg_advisory_lock(" ENGINE_COMMIT_LOCK
               "), pg_advisory_unlock(" ENGINE_COMMIT_LOCK ")"
               " FROM pg_extension WHERE extname = 'citus'",
               WITH_NOTHING);
}
