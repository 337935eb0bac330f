/*
 * Listing the files beside the archive in which imports and retirements keep their lines.
 * A store that is rebuilt without them is not whole.
 */
#ifndef GRIDLOG_STORE_READ_KEPT_FILES_H
#define GRIDLOG_STORE_READ_KEPT_FILES_H

#include <stdint.h>

#include "lib/base/memory.h"

struct kept_file {
    char *path;
    uint64_t stream; /* of all its lines */
};

typedef VECTOR(struct kept_file) kept_files;

/* In the order of their names. None if the folder cannot be read. */
kept_files kept_files_list(const char *archive);

void kept_files_free(kept_files *files);

#endif
