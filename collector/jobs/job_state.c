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

/* Change it with the meaning of a memo: a file of another format is begun afresh. */
#define FORMAT (INT64_C(0x676c6a0100000000) + (int64_t)sizeof(struct job_state))

struct memo_file {
    int64_t format;
    uint64_t count; /* those past it have never been used, and their pages are not touched */
    struct job_state memos[JOBS_MAX];
};

/* The blocks are claimed first, since writing to a mapped hole of a full disk would be fatal. */
static bool claim(int fd)
{
    struct stat status;

    if (fstat(fd, &status) != 0 || flock(fd, LOCK_EX | LOCK_NB) != 0)
        return false;
    errno = EPERM;
    if (status.st_uid == geteuid() && status.st_nlink == 1)
        errno = posix_fallocate(fd, 0, sizeof(struct memo_file));
    return errno == 0;
}

static void *map_file(struct memos *memos, const char *path)
{
    const int fd = open(path, O_RDWR | O_CREAT | O_NOFOLLOW | O_CLOEXEC, 0600);
    void *file = fd >= 0 && claim(fd) ? mmap(NULL, sizeof(struct memo_file), PROT_READ | PROT_WRITE,
                                             MAP_SHARED, fd, 0)
                                      : MAP_FAILED;

    memos->lock = (struct kept_file){.fd = fd, .is_open = fd >= 0};
    /* A child's copy of the mapping would hold the lock. */
    if (file != MAP_FAILED)
        madvise(file, sizeof(struct memo_file), MADV_DONTFORK);
    else
        log_say("jobs' I/O totals and peaks will not outlive a restart: cannot use %s: %s", path,
                errno == EWOULDBLOCK ? "another collector has it" : strerror(errno));
    return file;
}

void memos_open(struct memos *memos, const char *path)
{
    void *file = path != NULL ? map_file(memos, path) : MAP_FAILED;

    if (file == MAP_FAILED)
        file = mmap(NULL, sizeof(struct memo_file), PROT_READ | PROT_WRITE,
                    MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    memos->file = memory_check(file != MAP_FAILED ? file : NULL);
    if (memos->file->format != FORMAT || memos->file->count > JOBS_MAX)
        memos->file->count = 0;
    memos->file->format = FORMAT;
}

struct job_state *memos_find(const struct memos *memos, int64_t incarnation)
{
    for (size_t i = 0; i < memos->file->count; i++) {
        if (memos->file->memos[i].incarnation == incarnation)
            return &memos->file->memos[i];
    }
    return NULL;
}

struct job_state *memos_add(struct memos *memos, int64_t incarnation)
{
    struct job_state *memo = memos_find(memos, 0);

    assert(memo != NULL || memos->file->count < JOBS_MAX);
    if (memo == NULL)
        memo = &memos->file->memos[memos->file->count++];
    *memo = (struct job_state){.incarnation = incarnation, .began = ABSENT, .peak_used = ABSENT};
    return memo;
}

void memos_prune(struct memos *memos, bool (*is_wanted)(void *context, int64_t incarnation),
                 void *context)
{
    for (size_t i = 0; i < memos->file->count; i++) {
        if (!is_wanted(context, memos->file->memos[i].incarnation))
            memos->file->memos[i].incarnation = 0;
    }
}

void memos_close(struct memos *memos)
{
    if (memos->file != NULL)
        munmap(memos->file, sizeof *memos->file);
    kept_file_close(&memos->lock);
}
