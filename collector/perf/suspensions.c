#include "collector/perf/suspensions.h"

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
static void save(const struct suspensions *suspensions)
{
    const size_t size = suspensions->all.count * sizeof(struct suspension);

    if (suspensions->path == NULL)
        return;
    unlink(suspensions->path);
    if (size == 0)
        return;

    const int fd = open(suspensions->path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
    if (fd < 0 || write(fd, suspensions->all.items, size) != (ssize_t)size)
        log_say("cannot write %s, so a restart would end the suspension", suspensions->path);
    if (fd >= 0)
        close(fd);
}

void suspensions_load(struct suspensions *suspensions, const char *control_path)
{
    struct stat status;
    struct suspension suspension;

    suspensions->path = memory_printf("%s.holds", control_path);

    const int fd = open(suspensions->path, O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC);
    if (fd < 0)
        return;
    if (fstat(fd, &status) == 0 && status.st_uid == geteuid()) {
        while (suspensions->all.count < SUSPENSIONS_MAX &&
               read(fd, &suspension, sizeof suspension) == sizeof suspension)
            VECTOR_PUSH(&suspensions->all, suspension);
    }
    close(fd);
}

static void keep_if(struct suspensions *suspensions,
                    bool (*is_kept)(const struct suspension *, const void *), const void *context)
{
    const size_t before = suspensions->all.count;

    for (size_t i = before; i-- > 0;) {
        if (!is_kept(&suspensions->all.items[i], context))
            suspensions->all.items[i] = suspensions->all.items[--suspensions->all.count];
    }
    if (suspensions->all.count != before)
        save(suspensions);
}

static bool has_its_process(const struct suspension *suspension, const void *context)
{
    (void)context;
    return suspension->pid == ABSENT || find_start(suspension->pid) == suspension->started;
}

bool suspensions_add(struct suspensions *suspensions, int64_t incarnation, int64_t pid,
                     struct error *error)
{
    const struct suspension suspension = {incarnation, pid,
                                          pid != ABSENT ? find_start(pid) : ABSENT};

    if (pid != ABSENT && suspension.started == ABSENT)
        return error_set(error, "the collector cannot see the caller's process in /proc");
    for (size_t i = 0; i < suspensions->all.count; i++) {
        if (memcmp(&suspensions->all.items[i], &suspension, sizeof suspension) == 0)
            return true;
    }
    if (suspensions->all.count == SUSPENSIONS_MAX)
        keep_if(suspensions, has_its_process, NULL);
    if (suspensions->all.count == SUSPENSIONS_MAX)
        return error_set(error, "the node is at its limit of %d suspensions", SUSPENSIONS_MAX);
    VECTOR_PUSH(&suspensions->all, suspension);
    save(suspensions);
    return true;
}

static bool is_of_another_job(const struct suspension *suspension, const void *incarnation)
{
    return suspension->incarnation != *(const int64_t *)incarnation;
}

void suspensions_end_job(struct suspensions *suspensions, int64_t incarnation)
{
    keep_if(suspensions, is_of_another_job, &incarnation);
}

static bool has_its_job(const struct suspension *suspension, const void *context)
{
    const struct sample *sample = context;

    for (size_t i = 0; i < sample->jobs.count; i++) {
        if (sample->jobs.items[i]->incarnation == suspension->incarnation)
            return true;
    }
    return suspension->incarnation == ABSENT;
}

void suspensions_check_jobs(struct suspensions *suspensions, const struct sample *sample)
{
    keep_if(suspensions, has_its_job, sample);
}

void suspensions_check_processes(struct suspensions *suspensions)
{
    const size_t before = suspensions->all.count;

    while (suspensions->all.count > 0 &&
           !has_its_process(&suspensions->all.items[suspensions->all.count - 1], NULL))
        suspensions->all.count--;
    if (suspensions->all.count != before)
        save(suspensions);
}

void suspensions_release(struct suspensions *suspensions)
{
    free(suspensions->all.items);
    free(suspensions->path);
}
