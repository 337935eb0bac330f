/*
 * Writes the lines of an import or a retirement to a gzipped file, and then loads that.
 *
 * The file is kept so that the store can be rebuilt: beside the archive, if the store is the
 * configured one and that folder exists, and else beside the store, or for one on a server in the
 * current folder.
 */
#ifndef GRIDLOG_QUERY_CLI_IMPORT_ARCHIVE_H
#define GRIDLOG_QUERY_CLI_IMPORT_ARCHIVE_H

#include "query/cli/command.h"

struct import_archive;

/* The folder in which this store's files are kept. Free it. */
char *import_archive_folder(const struct invocation *invocation);

/* Waits for a lock on that folder, if it can be locked. Close the result, unless it is -1. */
int import_archive_lock(const struct invocation *invocation);

/* When import_archive_open began this stream. */
int64_t import_archive_time_of(uint64_t stream);

/* Renames within the folder, and syncs that. */
MUST_CHECK bool import_archive_rename(const char *folder, const char *from, const char *to,
                                      struct error *error);

/* Begins a stream, and a file whose name starts with the purpose, as in "import". */
struct import_archive *import_archive_open(const struct invocation *invocation, const char *purpose,
                                           struct error *error);

/* Sets the record's stream and seq, and writes its line. import_archive_check tells a failure. */
void import_archive_put(struct import_archive *archive, struct record *record);

/* In each line so far, replaces a " key=value " by another of the same length. */
void import_archive_amend(struct import_archive *archive, const char *old, const char *new);

MUST_CHECK bool import_archive_check(const struct import_archive *archive, struct error *error);

/* Syncs the file, gives it its name and loads it, into a new store if there is none. */
MUST_CHECK bool import_archive_load(struct import_archive *archive, struct error *error);

/* Where import_archive_load keeps the lines. It lasts until the archive is closed. */
const char *import_archive_path(const struct import_archive *archive);

/* Without import_archive_load, nothing is kept. Takes NULL too. */
void import_archive_close(struct import_archive *archive);

#endif
