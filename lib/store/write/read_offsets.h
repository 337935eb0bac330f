/* How far each centre has loaded its files. An offset is committed together with the lines. */
#ifndef GRIDLOG_STORE_WRITE_READ_OFFSETS_H
#define GRIDLOG_STORE_WRITE_READ_OFFSETS_H

#include "lib/store/db/store.h"

/* The offset in a file that has been read to its end and will not grow. */
#define READ_OFFSET_DONE (-1)

struct read_offset {
    const char *path;
    int64_t reload; /* the id of the reload that reads the file again; 0 for its first reading */
    int64_t inode;
    int64_t offset;
    int64_t fingerprint; /* the follower's own mark, against a reused inode or a truncation */
};

/* Fills in the offset last committed for its path and reload, or zeros. */
MUST_CHECK bool read_offsets_find(struct store *store, struct read_offset *position,
                                  struct error *error);

/*
 * Goes on to the first reload after position->reload that is not done with the file, and sets the
 * least `v` of the lines that it needs. With no such reload, that is 0.
 */
MUST_CHECK bool read_offsets_find_reload(struct store *store, struct read_offset *position,
                                         int64_t *least_version, struct error *error);

/* Within a transaction. */
struct db;
void read_offsets_write(struct db *db, const struct read_offset *position);

#endif
