#include "collector/perf/holds.h"

#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "collector/sampler/reader.h"
#include "collector/sampler/scan.h"
#include "lib/base/log.h"

#define FIELDS_FROM_STATE_TO_START 19

/*
 * When the process started, in ticks since boot; ABSENT once it has ended. The id is from the live
 * kernel, so no root prefix applies.
 */
static int64_t find_start(int64_t pid)
{
    char text[1024];

    reader_peek(&(struct reader){.root = ""}, text, sizeof text, "/proc/%d/stat", (int)pid);

    const char *cursor = strrchr(text, ')');
    if (!(cursor != NULL && scan_prefix(&cursor, ") ")) || *cursor == 'Z' || *cursor == 'X')
        return ABSENT;
    for (int i = 0; i < FIELDS_FROM_STATE_TO_START && cursor != NULL; i++)
        cursor = strchr(cursor + 1, ' ');
    return cursor != NULL ? scan_number(&cursor) : ABSENT;
}

/* The folder may be one that others can write to, so the file is always a new one. */
static void save(const struct holds *holds)
{
    const size_t size = holds->all.count * sizeof(struct hold);

    if (holds->path == NULL)
        return;
    unlink(holds->path);
    if (size == 0)
        return;

    const int fd = open(holds->path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
    if (fd < 0 || write(fd, holds->all.items, size) != (ssize_t)size)
        log_say("cannot write %s, so a restart would end the suspension", holds->path);
    if (fd >= 0)
        close(fd);
}

void holds_load(struct holds *holds, const char *control_path)
{
    struct stat status;
    struct hold hold;

    holds->path = memory_printf("%s.holds", control_path);

    const int fd = open(holds->path, O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC);
    if (fd < 0)
        return;
    if (fstat(fd, &status) == 0 && status.st_uid == geteuid()) {
        while (holds->all.count < HOLDS_MAX && read(fd, &hold, sizeof hold) == sizeof hold)
            VECTOR_PUSH(&holds->all, hold);
    }
    close(fd);
}

static void keep_if(struct holds *holds, bool (*is_kept)(const struct hold *, const void *),
                    const void *context)
{
    const size_t before = holds->all.count;

    for (size_t i = before; i-- > 0;) {
        if (!is_kept(&holds->all.items[i], context))
            holds->all.items[i] = holds->all.items[--holds->all.count];
    }
    if (holds->all.count != before)
        save(holds);
}

static bool has_its_process(const struct hold *hold, const void *context)
{
    (void)context;
    return hold->pid == ABSENT || find_start(hold->pid) == hold->started;
}

bool holds_add(struct holds *holds, int64_t incarnation, int64_t pid, struct error *error)
{
    const struct hold hold = {incarnation, pid, pid != ABSENT ? find_start(pid) : ABSENT};

    if (pid != ABSENT && hold.started == ABSENT)
        return error_set(error, "the collector cannot see the caller's process in /proc");
    for (size_t i = 0; i < holds->all.count; i++) {
        if (memcmp(&holds->all.items[i], &hold, sizeof hold) == 0)
            return true;
    }
    if (holds->all.count == HOLDS_MAX)
        keep_if(holds, has_its_process, NULL);
    if (holds->all.count == HOLDS_MAX)
        return error_set(error, "the node is at its limit of %d suspensions", HOLDS_MAX);
    VECTOR_PUSH(&holds->all, hold);
    save(holds);
    return true;
}

static bool is_of_another_job(const struct hold *hold, const void *incarnation)
{
    return hold->incarnation != *(const int64_t *)incarnation;
}

void holds_end_job(struct holds *holds, int64_t incarnation)
{
    keep_if(holds, is_of_another_job, &incarnation);
}

static bool has_its_job(const struct hold *hold, const void *context)
{
    const struct sample *sample = context;

    for (size_t i = 0; i < sample->jobs.count; i++) {
        if (sample->jobs.items[i]->incarnation == hold->incarnation)
            return true;
    }
    return hold->incarnation == ABSENT;
}

void holds_check_jobs(struct holds *holds, const struct sample *sample)
{
    keep_if(holds, has_its_job, sample);
}

void holds_check_processes(struct holds *holds)
{
    const size_t before = holds->all.count;

    while (holds->all.count > 0 && !has_its_process(&holds->all.items[holds->all.count - 1], NULL))
        holds->all.count--;
    if (holds->all.count != before)
        save(holds);
}

void holds_release(struct holds *holds)
{
    free(holds->all.items);
    free(holds->path);
}
