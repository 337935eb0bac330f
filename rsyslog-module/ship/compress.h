/* Replaces a closed file by its gzip, as the spool and the raw files both need. */
#ifndef GRIDLOG_SHIP_COMPRESS_H
#define GRIDLOG_SHIP_COMPRESS_H

#include <stdint.h>

#define COMPRESS_SUFFIX ".gz"

/*
 * Makes PATH.gz and removes PATH; a crash leaves at least one of them whole. Returns the new size,
 * or -1 with errno set and PATH as it was. One process at a time may use it in a folder.
 */
int64_t compress_file(const char *path);

#endif
