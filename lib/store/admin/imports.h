/* Listing the imports that a store holds, and undoing one. */
#ifndef GRIDLOG_STORE_ADMIN_IMPORTS_H
#define GRIDLOG_STORE_ADMIN_IMPORTS_H

#include "lib/base/memory.h"
#include "lib/record/record.h"
#include "lib/store/db/store.h"

/* The lines' host. The same on every machine, so that it adds nothing to the answers. */
#define IMPORT_HOST "import"

struct stored_import {
    uint64_t stream;
    int64_t lines;
    int64_t dumped_at; /* NEVER if its last line was not loaded */
};

typedef VECTOR(struct stored_import) stored_imports;

/* Appends them, oldest first. */
void imports_read(struct store *store, stored_imports *imports);

/* Whether undoing it needs the poller's lines from the archive: see snapshots_may_hide_sacct. */
bool imports_needs_archive(struct store *store, uint64_t stream);

/*
 * An undo is one transaction. The store keeps only the newest of like snapshots, so those that the
 * import replaced must be handed in again, between its beginning and its end.
 */
struct undo;

/* `polls` are the import's poll lines, one for each cluster. They must outlast the undo. */
struct undo *imports_begin_undo(struct store *store, uint64_t stream, struct record *const *polls,
                                size_t poll_count, struct error *error);

/* Takes any line, and ignores those that the undo does not need or the store has not loaded. */
void imports_restore(struct undo *undo, const struct record *line);

/* After the last line: brings all that is derived into line. Commit or cancel next. */
MUST_CHECK bool imports_finish_undo(struct undo *undo, struct error *error);

/* Each releases the undo. The first returns the number of attempts that it changed, or -1. */
int64_t imports_commit_undo(struct undo *undo, struct error *error);
void imports_cancel_undo(struct undo *undo);

#endif
