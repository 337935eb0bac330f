#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "lib/analysis/health/centre.h"
#include "lib/base/times.h"
#include "lib/record/arrival.h"
#include "lib/store/write/loader.h"

#define WARNING_MS MINUTE_MS
#define CRITICAL_MS (15 * MINUTE_MS)

/* When the whole line at this offset arrived, or ABSENT. */
static int64_t read_arrival(int fd, int64_t offset)
{
    char line[LOADER_MAX_RAW_BYTES];
    const ssize_t length = pread(fd, line, sizeof line, offset);
    const char *end = length > 0 ? memchr(line, '\n', (size_t)length) : NULL;

    return end != NULL ? arrival_read(line, (size_t)(end - line)) : ABSENT;
}

static void report(json_object *reply, const char *archive, int64_t waited)
{
    char figure[TIME_TEXT_SIZE];

    duration_describe(figure, waited);
    problems_remedy(problems_add(reply, waited > CRITICAL_MS ? SEVERITY_CRITICAL : SEVERITY_WARNING,
                                 "loader", NULL, NULL,
                                 "lines have waited %s in the archive %s, so hosts can seem silent",
                                 figure, archive),
                    "Read gridlog-load's log, beside the archive. It catches up by itself once "
                    "rsyslog runs it and the store can be written.");
}

void backlog_check(json_object *reply, struct store *store, const char *archive, int64_t now)
{
    struct place place = {.path = archive};
    struct error error;
    struct stat file;
    const int fd = open(archive, O_RDONLY | O_CLOEXEC | O_NONBLOCK);

    reply_put(reply, "loader", NULL);
    if (fd < 0)
        return;
    /* A store that has no place in this archive is not the one that follows it. */
    if (fstat(fd, &file) == 0 && store_check(store, &error) &&
        read_offsets_find(store, &place, &error) && place.inode != 0) {
        const bool is_same = place.inode == (int64_t)file.st_ino && place.offset <= file.st_size;
        const int64_t offset = is_same ? place.offset : 0;
        const int64_t arrived = read_arrival(fd, offset);
        const int64_t waited = arrived != ABSENT ? number_max(now - arrived, 0) : 0;
        json_object *loader = reply_put(reply, "loader", reply_object());

        reply_put(loader, "behind_bytes", reply_number(file.st_size - offset));
        reply_put(loader, "behind_seconds", reply_number(waited / SECOND_MS));
        if (waited > WARNING_MS)
            report(reply, archive, waited);
    }
    close(fd);
}
