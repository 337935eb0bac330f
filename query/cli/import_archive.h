/*
 * Lines that gridlog itself adds to a store. They are first kept in a gzipped file, so that the
 * archive can rebuild the store: beside the archive, if the store is the configured one and that
 * folder exists, and else beside the store, or for one on a server in the current folder.
 */
#ifndef GRIDLOG_QUERY_CLI_IMPORT_ARCHIVE_H
#define GRIDLOG_QUERY_CLI_IMPORT_ARCHIVE_H

#include "query/cli/command.h"

struct import_archive;

/* Whether that is where this store's lines are kept. */
bool import_archive_is_beside_archive(const struct config *config, const char *db);

/* The folder in which this store's files are kept. Free it. */
char *import_archive_folder(const struct invocation *invocation);

/* Waits for its turn at that folder, if that can be locked. Close the result, unless it is -1. */
int import_archive_lock(const struct invocation *invocation);

/* When a depot began this stream. */
int64_t import_archive_time_of(uint64_t stream);

/* Within the folder, and so that it survives a power cut. */
MUST_CHECK bool import_archive_rename(const char *folder, const char *from, const char *to,
                                      struct error *error);

/* Begins a stream, and a file whose name starts with the purpose, as in "import". */
struct import_archive *import_archive_open(const struct invocation *invocation, const char *purpose,
                                           struct error *error);

/* Sets the record's stream and seq, and writes its line. A failure shows in import_archive_check.
 */
void import_archive_put(struct import_archive *depot, struct record *record);

MUST_CHECK bool import_archive_check(const struct import_archive *depot, struct error *error);

/* Makes the file last and loads it, with progress. The store is made if it is missing. */
MUST_CHECK bool import_archive_load(struct import_archive *depot, struct error *error);

/* Where import_archive_load keeps the lines. It lasts until the depot is closed. */
const char *import_archive_path(const struct import_archive *depot);

/* Without import_archive_load, nothing is kept. Takes NULL too. */
void import_archive_close(struct import_archive *depot);

#endif
