/* Checks of the centre's own machine: its config, the loader's backlog, and free disk space. */
#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <unistd.h>

#include "lib/analysis/health/check.h"
#include "lib/base/times.h"
#include "lib/record/arrival.h"
#include "lib/store/write/loader.h"

#define BACKLOG_WARNING_MS MINUTE_MS
#define BACKLOG_CRITICAL_MS (15 * MINUTE_MS)
#define GIB (INT64_C(1) << 30)

static void add_config_fault(void *health, const char *fault)
{
    health_add(health, SEVERITY_WARNING, "config", health_text(health, "%s", fault),
               "Correct the line. Until then, a program that uses the setting cannot start.");
}

/* When the whole line at this offset arrived, or ABSENT. */
static int64_t read_arrival(int fd, int64_t offset)
{
    char line[LOADER_MAX_RAW_BYTES];
    const ssize_t length = pread(fd, line, sizeof line, offset);
    const char *end = length > 0 ? memchr(line, '\n', (size_t)length) : NULL;

    return end != NULL ? arrival_read(line, (size_t)(end - line)) : ABSENT;
}

static void add_unreadable_archive(struct health_report *health, const char *archive,
                                   const char *cause)
{
    health_add(health, SEVERITY_WARNING, "loader",
               health_text(health, "the loader is not checked: cannot read %s: %s", archive, cause),
               health_text(health,
                           "Ask as a member of the group gridlog, and let that group read the "
                           "archive: chgrp gridlog %s && chmod 640 %s",
                           archive, archive));
}

static void measure_backlog(struct health_report *health, struct store *store, const char *archive)
{
    struct read_offset place = {.path = archive};
    struct error error;
    struct stat file;

    /* A store without a read offset in this archive is not the one that is loaded from it. */
    if (!store_check(store, &error) || !read_offsets_find(store, &place, &error) ||
        place.inode == 0)
        return;

    const int fd = open(archive, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    if (fd < 0) {
        if (errno != ENOENT)
            add_unreadable_archive(health, archive, strerror(errno));
        return;
    }
    if (fstat(fd, &file) == 0) {
        const bool is_same = place.inode == (int64_t)file.st_ino && place.offset <= file.st_size;
        const int64_t offset = is_same ? place.offset : 0;
        const int64_t arrived = read_arrival(fd, offset);

        health->has_loader = true;
        health->backlog_bytes = file.st_size - offset;
        health->backlog_ms = arrived != ABSENT ? number_max(health->now - arrived, 0) : 0;
    }
    close(fd);
}

static void check_backlog(struct health_report *health, const char *archive)
{
    char waited[TIME_TEXT_SIZE];

    if (health->backlog_ms <= BACKLOG_WARNING_MS)
        return;
    duration_describe(waited, health->backlog_ms);
    health_add(
        health, health->backlog_ms > BACKLOG_CRITICAL_MS ? SEVERITY_CRITICAL : SEVERITY_WARNING,
        "loader",
        health_text(health, "lines have waited %s in the archive %s, so hosts can seem silent",
                    waited, archive),
        "Read gridlog-load's log, beside the archive. It catches up by itself once "
        "rsyslog runs it and the store can be written.");
}

/* Both the share and the amount must be low: either alone misjudges a huge or a small disk. */
static enum severity judge_space(const struct statvfs *disk, int64_t free_bytes)
{
    if ((disk->f_flag & ST_RDONLY) == 0 && disk->f_files > 0 && disk->f_favail == 0)
        return SEVERITY_CRITICAL;
    if (disk->f_bavail < disk->f_blocks / 50 && free_bytes < GIB)
        return SEVERITY_CRITICAL;
    return disk->f_bavail < disk->f_blocks / 10 && free_bytes < 10 * GIB ? SEVERITY_WARNING
                                                                         : SEVERITY_OK;
}

static void check_space(struct health_report *health, const char *what, const char *path,
                        const char *remedy)
{
    char free_text[NUMBER_TEXT_SIZE], disk_text[NUMBER_TEXT_SIZE];
    struct statvfs disk;
    struct stat file;

    if (stat(path, &file) != 0 || statvfs(path, &disk) != 0)
        return;

    const int64_t free_bytes = (int64_t)(disk.f_bavail * disk.f_frsize);
    const int64_t disk_bytes = (int64_t)(disk.f_blocks * disk.f_frsize);
    const enum severity severity = judge_space(&disk, free_bytes);
    VECTOR_PUSH(&health->disks, (struct health_disk){what, health_text(health, "%s", path),
                                                     file.st_size, free_bytes, disk_bytes});
    number_describe_bytes(free_text, (double)free_bytes);
    number_describe_bytes(disk_text, (double)disk_bytes);
    if (severity != SEVERITY_OK)
        health_add(health, severity, "space",
                   health_text(health, "the disk of the %s %s has %s free of %s%s", what, path,
                               free_text, disk_text,
                               disk.f_files > 0 && disk.f_favail == 0 ? ", and no inode" : ""),
                   remedy);
}

void health_check_centre(struct health_report *health, struct store *store,
                         const struct config *config, const char *db)
{
    config_visit_faults(config, add_config_fault, health);
    measure_backlog(health, store, config->archive);
    check_backlog(health, config->archive);
    if (!store_is_url(db))
        check_space(health, "store", db,
                    "Make room there. While the store is full, lines wait in the archive.");
    check_space(health, "archive", config->archive,
                "Make room there, or keep fewer rotated archives in gridlog's logrotate config. "
                "While the archive is full, a second fault loses lines.");
    certificates_check(health, config->tls_dir);
}
