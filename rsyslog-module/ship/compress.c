#include "rsyslog-module/ship/compress.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>
#include <zlib.h>

#include "lib/base/memory.h"

/* One name for all, so that crashes leave at most one such file. */
#define TEMPORARY ".compressing"

/* Returns the size of the target, which it closes, or -1. */
static int64_t deflate_into(int target, int source)
{
    gzFile file = memory_check(gzdopen(target, "wb"));
    char chunk[16384];
    ssize_t length;

    while ((length = read(source, chunk, sizeof chunk)) > 0 &&
           gzwrite(file, chunk, (unsigned)length) == length)
        continue;

    /* Without the sync, a power cut could take lines that had long been on the disk. */
    const bool is_whole = length == 0 && gzflush(file, Z_FINISH) == Z_OK && fsync(target) == 0;
    const int64_t size = is_whole ? lseek(target, 0, SEEK_CUR) : -1;
    return gzclose(file) == Z_OK ? size : -1;
}

int64_t compress_file(const char *path)
{
    const char *slash = strrchr(path, '/');
    char *temporary =
        memory_printf("%.*s" TEMPORARY, slash != NULL ? (int)(slash + 1 - path) : 0, path);
    char *compressed = memory_printf("%s" COMPRESS_SUFFIX, path);
    const int source = open(path, O_RDONLY | O_CLOEXEC);
    struct stat status;
    int64_t size = -1;
    int target = -1;

    unlink(temporary);
    if (source >= 0 && fstat(source, &status) == 0)
        target = open(temporary, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, status.st_mode & 0777);
    if (target >= 0)
        size = deflate_into(target, source);
    if (size >= 0 && rename(temporary, compressed) != 0)
        size = -1;

    const int cause = errno;
    unlink(size >= 0 ? path : temporary);
    if (source >= 0)
        close(source);
    free(compressed);
    free(temporary);
    errno = cause;
    return size;
}
