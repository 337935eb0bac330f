#include "collector/jobs/job_state.h"

#include <assert.h>
#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/file.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include "lib/base/log.h"

/* Change it with the meaning of an entry: a file of another format is emptied. */
#define FORMAT (INT64_C(0x676c6a0100000000) + (int64_t)sizeof(struct job_state))

struct job_state_file {
    int64_t format;
    uint64_t count; /* those past it have never been used, and their pages are not touched */
    struct job_state states[JOBS_MAX];
};

/* The blocks are claimed first, since writing to a mapped hole of a full disk would be fatal. */
static bool claim(int fd)
{
    struct stat status;

    if (fstat(fd, &status) != 0 || flock(fd, LOCK_EX | LOCK_NB) != 0)
        return false;
    errno = EPERM;
    if (status.st_uid == geteuid() && status.st_nlink == 1)
        errno = posix_fallocate(fd, 0, sizeof(struct job_state_file));
    return errno == 0;
}

static void *map_file(struct job_states *states, const char *path)
{
    const int fd = open(path, O_RDWR | O_CREAT | O_NOFOLLOW | O_CLOEXEC, 0600);
    void *file = fd >= 0 && claim(fd) ? mmap(NULL, sizeof(struct job_state_file),
                                             PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0)
                                      : MAP_FAILED;

    states->lock = (struct kept_file){.fd = fd, .is_open = fd >= 0};
    /* A child's copy of the mapping would hold the lock. */
    if (file != MAP_FAILED)
        madvise(file, sizeof(struct job_state_file), MADV_DONTFORK);
    else
        log_say("jobs' I/O totals and peaks will not outlive a restart: cannot use %s: %s", path,
                errno == EWOULDBLOCK ? "another collector has it" : strerror(errno));
    return file;
}

void job_states_open(struct job_states *states, const char *path)
{
    void *file = path != NULL ? map_file(states, path) : MAP_FAILED;

    if (file == MAP_FAILED)
        file = mmap(NULL, sizeof(struct job_state_file), PROT_READ | PROT_WRITE,
                    MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    states->file = memory_check(file != MAP_FAILED ? file : NULL);
    if (states->file->format != FORMAT || states->file->count > JOBS_MAX)
        states->file->count = 0;
    states->file->format = FORMAT;
}

struct job_state *job_states_find(const struct job_states *states, int64_t incarnation)
{
    for (size_t i = 0; i < states->file->count; i++) {
        if (states->file->states[i].incarnation == incarnation)
            return &states->file->states[i];
    }
    return NULL;
}

struct job_state *job_states_add(struct job_states *states, int64_t incarnation)
{
    struct job_state *state = job_states_find(states, 0);

    assert(state != NULL || states->file->count < JOBS_MAX);
    if (state == NULL)
        state = &states->file->states[states->file->count++];
    *state = (struct job_state){.incarnation = incarnation, .began = ABSENT, .peak_used = ABSENT};
    return state;
}

void job_states_prune(struct job_states *states,
                      bool (*is_wanted)(void *context, int64_t incarnation), void *context)
{
    for (size_t i = 0; i < states->file->count; i++) {
        if (!is_wanted(context, states->file->states[i].incarnation))
            states->file->states[i].incarnation = 0;
    }
}

void job_states_close(struct job_states *states)
{
    if (states->file != NULL)
        munmap(states->file, sizeof *states->file);
    kept_file_close(&states->lock);
}
