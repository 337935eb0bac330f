#include "collector/sampler/folder.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "lib/base/clock.h"
#include "lib/base/number.h"

/* On cgroup v1 a step's folder belongs to its user, who can make any number below it. */
#define WALK_MAX_DEPTH 8
#define WALK_MAX_FOLDERS 8192

#define THREAD_ENTRY_BYTES 32
#define DOT_ENTRIES 2

struct walk {
    bool (*visit)(int fd, void *context);
    void *context;
    int folders_left;
};

bool folder_open(struct folder *folder, int parent, const char *path)
{
    folder->fd = openat(parent, path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    folder->failed = folder->with_links = false;
    folder->batch = sizeof folder->entries;
    folder->next = folder->end = 0;
    return folder->fd >= 0;
}

const char *folder_next(struct folder *folder)
{
    for (;;) {
        if (folder->next == folder->end) {
            const long got = syscall(SYS_getdents64, folder->fd, folder->entries, folder->batch);

            folder->failed = got < 0 && !folder_has_gone(errno);
            if (got <= 0)
                return NULL;
            folder->next = 0;
            folder->end = (size_t)got;
        }

        const struct dirent64 *entry = (const void *)(folder->entries + folder->next);
        folder->next += entry->d_reclen;
        folder->inode = entry->d_ino;
        if ((entry->d_type == DT_DIR || entry->d_type == DT_UNKNOWN ||
             (entry->d_type == DT_LNK && folder->with_links)) &&
            *entry->d_name != '.')
            return entry->d_name;
    }
}

bool folder_open_rooted(struct folder *folder, const struct reader *reader, const char *path)
{
    char full[PATH_MAX];

    if (!folder_open(folder, AT_FDCWD, reader_path(reader, full, "%s", path)))
        return false;
    folder->with_links = true;
    return true;
}

bool folder_has_subfolder(const struct reader *reader, const char *path, const char *prefix)
{
    struct folder folder;
    const char *name;

    if (!folder_open_rooted(&folder, reader, path))
        return false;
    do {
        name = folder_next(&folder);
    } while (name != NULL && strncmp(name, prefix, strlen(prefix)) != 0);
    folder_close(&folder);
    return name != NULL;
}

void folder_seek_thread(struct folder *folder, int64_t index, size_t count)
{
    lseek(folder->fd, DOT_ENTRIES + index, SEEK_SET);
    folder->next = folder->end = 0;
    if (count * THREAD_ENTRY_BYTES < sizeof folder->entries)
        folder->batch = count * THREAD_ENTRY_BYTES;
}

void folder_close(struct folder *folder)
{
    const int cause = errno;

    close(folder->fd);
    errno = cause;
}

/* NOLINTNEXTLINE(misc-no-recursion): no deeper than WALK_MAX_DEPTH */
static bool walk_from(struct walk *walk, int parent, const char *path, int depth)
{
    struct folder folder;
    struct stat status;

    if (depth > WALK_MAX_DEPTH || walk->folders_left-- == 0)
        return false;
    if (!folder_open(&folder, parent, path))
        return depth > 0 && (folder_has_gone(errno) || errno == ENOTDIR);

    /* The link count shows a folder with no subfolders, whose many files need no listing. */
    bool is_whole = walk->visit(folder.fd, walk->context) && fstat(folder.fd, &status) == 0;
    if (is_whole && status.st_nlink != DOT_ENTRIES) {
        for (const char *name; is_whole && (name = folder_next(&folder)) != NULL;)
            is_whole = walk_from(walk, folder.fd, name, depth + 1);
    }
    folder_close(&folder);
    return is_whole && !folder.failed;
}

bool folder_walk(int parent, const char *path, bool (*visit)(int fd, void *context), void *context)
{
    return walk_from(&(struct walk){visit, context, WALK_MAX_FOLDERS}, parent, path, 0);
}

bool folder_read(int parent, const char *path, char *text, size_t size)
{
    const int fd = openat(parent, path, O_RDONLY | O_CLOEXEC);
    const ssize_t got = fd >= 0 ? read(fd, text, size - 1) : -1;
    const int cause = errno;

    if (fd >= 0)
        close(fd);
    text[got > 0 ? got : 0] = '\0';
    errno = cause;
    return got >= 0;
}

int64_t folder_made_at(int parent, const char *path)
{
    struct stat status;

    if (fstatat(parent, path, &status, 0) != 0)
        return ABSENT;
    return status.st_ctim.tv_sec * SECOND_MS + status.st_ctim.tv_nsec / 1000000;
}

bool folder_has_gone(int cause)
{
    return cause == ENOENT || cause == ENODEV || cause == ESRCH;
}
