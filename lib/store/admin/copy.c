#include "lib/store/admin/copy.h"

#include <fcntl.h>
#include <stdlib.h>
#include <unistd.h>

#include "lib/store/admin/imports.h"
#include "lib/store/admin/migrations.h"
#include "lib/store/admin/staged_file.h"
#include "lib/store/db/internal.h"
#include "lib/store/db/schema.h"
#include "lib/store/db/sqlite.h"

/* How long a store that is being replaced may stay busy with readers and writers. */
#define SWAP_WAIT_MS (60 * SECOND_MS)

#define TO_REPLACE "; copy into a new store, or add --replace to discard what this one has"

struct copy {
    const struct copy_request *request;
    struct store *from;
    struct store *to;
    int64_t rows;
};

/* A backup may be read-only, and must still suit its own release, so a scratch copy is migrated. */
static struct store *open_migrated(struct store *old, struct error *error)
{
    struct store *store = memory_zeroed(1, sizeof *store);

    store->db = sqlite_open_scratch();
    sqlite_copy_pages(old->db, store->db);
    if (store_migrate_opened(store, &(struct migration){0}, error))
        return store;
    error_wrap(error,
               "%s is of an older version, and cannot be migrated in a temporary file; set TMPDIR "
               "to a folder with room, or run 'gridlog db migrate --db' on it",
               db_name(old->db));
    store_close(store);
    return NULL;
}

static struct store *open_source(const char *location, struct error *error)
{
    if (store_is_url(location))
        return store_open(location, STORE_READ, error);

    struct store *found = store_connect(location, STORE_READ, error);
    if (found == NULL)
        return NULL;

    const int64_t version = db_version(found->db);
    struct store *store = (version > 0 && version < SCHEMA_VERSION) || version == SCHEMA_UNFINISHED
                              ? open_migrated(found, error)
                              : store_open(location, STORE_READ, error);
    store_close(found);
    return store;
}

static bool has_lines(struct db *db)
{
    return db_version(db) > 0 && db_ask(db, "SELECT 1 FROM ledger LIMIT 1", WITH_NOTHING) == 1;
}

/* Ends the target's transaction. */
static bool fill(struct copy *copy, struct error *error)
{
    const struct copy_request *request = copy->request;

    if (db_version(copy->to->db) == 0)
        schema_create(copy->to->db);
    copy->rows = transfer_rows(copy->from, copy->to, request->observe, request->context);
    /* By this a running loader sees that its store was replaced. */
    db_set_version(copy->to->db, SCHEMA_VERSION);
    return (store_check(copy->from, error) && store_end_writing(copy->to, error)) ||
           error_wrap(error, "nothing was copied");
}

/* One transaction, which also makes the tables. */
static bool copy_to_server(struct copy *copy, struct error *error)
{
    if ((copy->to = store_connect(copy->request->to, STORE_WRITE, error)) == NULL)
        return false;

    struct db *db = copy->to->db;
    db_prepare_to_write(db);
    store_become_owner(copy->to);
    if (!store_begin_writing(copy->to, error))
        return false;
    if (!copy->request->replaces && has_lines(db))
        return error_set(error, "the store %s has lines already" TO_REPLACE, db_name(db));
    return fill(copy, error);
}

/* Whether the source has the target's lines. The ledger is never pruned, but imports are undone. */
static bool is_earlier_copy(struct db *target, struct db *source)
{
    struct db_rows *rows = db_query(target,
                                    "SELECT stream, first_seq, last_seq, name = '" IMPORT_HOST "'"
                                    " FROM ledger LEFT JOIN streams USING (stream)"
                                    " LEFT JOIN hosts ON id = host",
                                    WITH_NOTHING);
    bool shares_lines = false;
    bool lacks_lines = false;

    while (!lacks_lines && db_next(rows)) {
        const bool is_there =
            db_ask(source,
                   "SELECT last_seq FROM ledger WHERE stream = ?1 AND first_seq <= ?2"
                   " ORDER BY first_seq DESC LIMIT 1",
                   WITH(db_value(rows, 0, false), db_value(rows, 1, false))) >= db_number(rows, 2);

        shares_lines |= is_there;
        lacks_lines = !is_there && db_number(rows, 3) != 1;
    }
    db_stop(rows);
    return shares_lines && !lacks_lines;
}

/* -1 if there is no -wal file. */
static int64_t wal_size(const char *path)
{
    char *wal = memory_printf("%s-wal", path);
    struct stat status;
    const int64_t size = stat(wal, &status) == 0 ? status.st_size : -1;

    free(wal);
    return size;
}

/* In WAL mode each connection holds a lock. Closing the file here would drop this program's own. */
static bool is_in_use(const char *path)
{
    struct flock lock = {.l_type = F_WRLCK};
    const int fd = wal_size(path) >= 0 ? open(path, O_RDONLY | O_CLOEXEC) : -1;

    return fd >= 0 && (fcntl(fd, F_OFD_GETLK, &lock) | close(fd)) == 0 && lock.l_type != F_UNLCK;
}

/* With the write lock and an empty -wal file, whose pages must never be applied to the copy. */
static bool lock_drained(struct db *db, const char *path, struct error *error)
{
    for (const int64_t until = clock_steady_ms() + SWAP_WAIT_MS;; db_rollback(db)) {
        db_script(db, "PRAGMA wal_checkpoint(TRUNCATE)");
        db_begin(db, STORE_WRITE);
        if (db_check(db, error) && wal_size(path) <= 0)
            return true;
        if (clock_steady_ms() > until)
            return db_check(db, error) &&
                   error_set(error, "the store %s stays busy; end the programs that read it", path);
        usleep(20000);
    }
}

static bool check_target(const struct copy *copy, struct store *target, bool is_live,
                         struct error *error)
{
    struct db *db = target->db;

    if (!store_check_ours(target, db_version(db), error))
        return error_wrap(error, "will not overwrite it");
    if (copy->request->replaces || !has_lines(db))
        return store_check(target, error);
    if (is_live)
        return error_set(error, "the store %s has lines already, and is in use" TO_REPLACE,
                         db_name(db));
    return is_earlier_copy(db, copy->from->db) ||
           (store_check(copy->from, error) && store_check(target, error) &&
            error_set(error,
                      "the store %s has lines already which the source lacks, so it is no earlier "
                      "copy of that" TO_REPLACE,
                      db_name(db)));
}

/* Sets *target to the store that is at the path now, if any. The caller closes it. */
static bool open_target(const struct copy *copy, const char *path, struct store **target,
                        struct error *error)
{
    if (access(path, F_OK) != 0)
        return true;

    const bool is_live = copy->request->is_to_configured || is_in_use(path);
    *target = store_connect(path, STORE_CHANGE, error);
    return *target != NULL && check_target(copy, *target, is_live, error);
}

static void remove_journals(const char *path)
{
    static const char *const suffixes[] = {"-wal", "-shm", "-journal"};

    for (size_t i = 0; i < COUNT_OF(suffixes); i++) {
        char *journal = memory_printf("%s%s", path, suffixes[i]);

        unlink(journal);
        free(journal);
    }
}

/* The copy is still locked, so nobody opens it with the journal files of the store before it. */
static bool swap(const struct copy *copy, struct staged_file *file, struct error *error)
{
    struct store *old = NULL;
    bool is_done = open_target(copy, file->target, &old, error);

    if (is_done && old == NULL)
        remove_journals(file->target);
    is_done = is_done && (old == NULL || lock_drained(old->db, file->target, error)) &&
              staged_file_rename(file, error);
    if (is_done)
        remove_journals(file->target);
    store_close(old);
    return is_done && staged_file_sync_folder(file, error);
}

/* The loader and the server, which may be other users, must be able to open a restored store. */
static bool take_folders_owner(struct staged_file *file, struct error *error)
{
    struct stat folder;

    if (geteuid() != 0 || stat(file->folder, &folder) != 0)
        return true;
    folder.st_mode &= (mode_t)~S_IWOTH;
    return staged_file_set_owner(file, &folder, error);
}

static bool write_staged(struct copy *copy, struct staged_file *file, struct error *error)
{
    struct store *old = NULL;
    const bool may_write = open_target(copy, file->target, &old, error);
    const bool is_new_store = old == NULL && copy->request->is_to_configured;

    store_close(old);
    if (!may_write || (is_new_store && !take_folders_owner(file, error)) ||
        (copy->to = store_connect(file->path, STORE_WRITE, error)) == NULL)
        return false;
    /* A journal would only take room, since a failure discards the file. */
    db_script(copy->to->db, "PRAGMA locking_mode = EXCLUSIVE; PRAGMA journal_mode = OFF;"
                            "PRAGMA synchronous = OFF; PRAGMA cache_size = -32768");
    return store_begin_writing(copy->to, error) && fill(copy, error) &&
           staged_file_sync(file, error);
}

static bool copy_to_file(struct copy *copy, struct error *error)
{
    struct staged_file file;
    const bool is_done = staged_file_open(&file, copy->request->to, error) &&
                         write_staged(copy, &file, error) && swap(copy, &file, error);

    staged_file_close(&file);
    return is_done;
}

int64_t copy_store(const struct copy_request *request, struct error *error)
{
    struct copy copy = {request, open_source(request->from, error), NULL, 0};
    const bool is_done =
        copy.from != NULL &&
        (store_is_url(request->to) ? copy_to_server(&copy, error) : copy_to_file(&copy, error));

    store_close(copy.to);
    store_close(copy.from);
    return is_done ? copy.rows : -1;
}
