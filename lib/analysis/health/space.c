#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/statvfs.h>

#include "lib/analysis/health/centre.h"
#include "lib/base/memory.h"
#include "query/cli/format.h"

#define GIB (INT64_C(1) << 30)

/* A share alone would fret about a huge disk, and an amount alone about a small one. */
static enum severity judge(const struct statvfs *disk, int64_t free_bytes)
{
    if ((disk->f_flag & ST_RDONLY) == 0 && disk->f_files > 0 && disk->f_favail == 0)
        return SEVERITY_CRITICAL;
    if (disk->f_bavail < disk->f_blocks / 50 && free_bytes < GIB)
        return SEVERITY_CRITICAL;
    return disk->f_bavail < disk->f_blocks / 10 && free_bytes < 10 * GIB ? SEVERITY_WARNING
                                                                         : SEVERITY_OK;
}

static void check_file(json_object *reply, const char *what, const char *path, const char *remedy)
{
    struct statvfs disk;
    struct stat file;

    if (stat(path, &file) != 0 || statvfs(path, &disk) != 0)
        return;

    json_object *entry = reply_append(reply_get(reply, "space"), reply_object());
    const int64_t free_bytes = (int64_t)(disk.f_bavail * disk.f_frsize);
    reply_put(entry, "what", reply_text(what));
    reply_put(entry, "path", reply_text(path));
    reply_put(entry, "file_bytes", reply_number(file.st_size));
    reply_put(entry, "free_bytes", reply_number(free_bytes));
    reply_put(entry, "disk_bytes", reply_number((int64_t)(disk.f_blocks * disk.f_frsize)));

    const enum severity severity = judge(&disk, free_bytes);
    if (severity != SEVERITY_OK)
        problems_remedy(
            problems_add(reply, severity, "space", NULL, NULL,
                         "the disk of the %s %s has %s free of %s%s", what, path,
                         format_member(entry, "free_bytes", LOOK_BYTES).text,
                         format_member(entry, "disk_bytes", LOOK_BYTES).text,
                         disk.f_files > 0 && disk.f_favail == 0 ? ", and no inode" : ""),
            "%s", remedy);
}

void space_check(json_object *reply, const char *db, const char *archive)
{
    reply_put(reply, "space", reply_array());
    if (!store_is_url(db))
        check_file(reply, "store", db,
                   "Make room there. While the store is full, lines wait in the archive.");
    check_file(reply, "archive", archive,
               "Make room there, or keep fewer rotated archives in gridlog's logrotate config. "
               "While the archive is full, a second fault loses lines.");
}
