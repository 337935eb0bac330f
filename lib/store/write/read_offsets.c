#include "lib/store/write/read_offsets.h"

#include <inttypes.h>
#include <stdlib.h>
#include <sys/utsname.h>

#include "lib/store/db/internal.h"

/* Centres that share a database each have an archive of their own, under one path. Free it. */
static char *name_position(const struct read_offset *position)
{
    struct utsname kernel;

    uname(&kernel);
    if (position->reload == 0)
        return memory_printf("%s:%s", kernel.nodename, position->path);
    return memory_printf("reload %" PRId64 " %s:%s", position->reload, kernel.nodename,
                         position->path);
}

void read_offsets_write(struct db *db, const struct read_offset *position)
{
    char *name = name_position(position);

    db_run(db,
           "INSERT INTO read_offsets (path, inode, position, fingerprint) VALUES (?1, ?2, ?3, ?4)"
           " ON CONFLICT (path) DO UPDATE SET inode = ?2, position = ?3, fingerprint = ?4",
           WITH(TEXT(name), NUMBER(position->inode), NUMBER(position->offset),
                NUMBER(position->fingerprint)));
    free(name);
}

bool read_offsets_find(struct store *store, struct read_offset *position, struct error *error)
{
    char *name = name_position(position);
    struct db_rows *rows =
        db_query(store->db, "SELECT inode, position, fingerprint FROM read_offsets WHERE path = ?1",
                 WITH(TEXT(name)));

    position->inode = position->offset = position->fingerprint = 0;
    while (db_next(rows)) {
        position->inode = db_number(rows, 0);
        position->offset = db_number(rows, 1);
        position->fingerprint = db_number(rows, 2);
    }
    free(name);
    return db_check(store->db, error) || store_roll_back(store);
}

bool read_offsets_find_reload(struct store *store, struct read_offset *position,
                              int64_t *least_version, struct error *error)
{
    do {
        struct db_rows *rows =
            db_query(store->db,
                     "SELECT id, CASE WHEN samples_before > 0 THEN 1 ELSE version + 1 END"
                     " FROM reloads WHERE id > ?1 ORDER BY id LIMIT 1",
                     WITH(NUMBER(position->reload)));

        *least_version = 0;
        while (db_next(rows)) {
            position->reload = db_number(rows, 0);
            *least_version = db_number(rows, 1);
        }
        if (*least_version == 0)
            return db_check(store->db, error) || store_roll_back(store);
        if (!read_offsets_find(store, position, error))
            return false;
    } while (position->offset == READ_OFFSET_DONE);
    return true;
}
