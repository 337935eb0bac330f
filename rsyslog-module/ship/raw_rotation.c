#include "rsyslog-module/ship/raw_rotation.h"

#include <errno.h>
#include <glob.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "lib/base/number.h"
#include "rsyslog-module/ship/compress.h"
#include "rsyslog-module/ship/spool_dir.h"

#define INFIX ".full."

/* The files may take this much, and TIMES_THE_SPOOL times what the spool takes. */
#define LEAST_BYTES (INT64_C(32) << 20)
#define TIMES_THE_SPOOL 2

struct rotated {
    char *path;
    int64_t number;
    int64_t bytes;
};

typedef VECTOR(struct rotated) rotated_list;

int64_t raw_rotation_allowance(const struct config *config)
{
    extent_list segments = {0};
    struct error ignored;
    int64_t bytes = 0;
    int64_t end = 0;
    const bool is_listed = spool_dir_list(config->spool, &segments, &ignored);

    for (size_t i = 0; i < segments.count; i++) {
        bytes += segments.items[i].disk_bytes;
        end = segments.items[i].end;
    }
    free(segments.items);

    /* The spool shrinks once the centre is back, but what it dropped has yet to be resent. */
    if (!is_listed || end < spool_dir_read_overrun(config->spool))
        bytes = config->spool_bytes;
    return LEAST_BYTES + TIMES_THE_SPOOL * bytes;
}

static int newest_first(const void *a, const void *b)
{
    return number_compare(((const struct rotated *)b)->number, ((const struct rotated *)a)->number);
}

/* PATH.full.gz, which has no number, is the oldest. */
static rotated_list list_rotated(const char *path)
{
    char *pattern = memory_printf("%s" INFIX "*", path);
    const size_t prefix = strlen(pattern) - 1;
    rotated_list list = {0};
    glob_t found = {0};
    struct stat status;

    glob(pattern, GLOB_NOSORT, NULL, &found);
    for (size_t i = 0; i < found.gl_pathc; i++) {
        const char *name = found.gl_pathv[i];

        if (strncmp(name, pattern, prefix) == 0 && stat(name, &status) == 0)
            VECTOR_PUSH(&list,
                        (struct rotated){memory_copy_text(name),
                                         number_min(strtoll(name + prefix, NULL, 10), INT32_MAX),
                                         status.st_size});
    }
    globfree(&found);
    free(pattern);
    VECTOR_SORT(&list, newest_first);
    return list;
}

bool raw_rotation_rotate(const char *path, int64_t allowance, struct error *error)
{
    rotated_list older = list_rotated(path);
    char *newest = memory_printf("%s" INFIX "%06" PRId64, path,
                                 older.count > 0 ? older.items[0].number + 1 : 1);
    int64_t bytes = rename(path, newest) == 0 ? compress_file(newest) : -1;
    const bool rotated =
        bytes >= 0 || error_set(error, "cannot rotate and compress %s: %s", path, strerror(errno));

    for (size_t i = 0; i < older.count; i++) {
        bytes += older.items[i].bytes;
        if (bytes > allowance)
            unlink(older.items[i].path);
        free(older.items[i].path);
    }
    free(older.items);
    free(newest);
    return rotated;
}
