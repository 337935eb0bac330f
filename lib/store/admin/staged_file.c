#include "lib/store/admin/staged_file.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "lib/base/memory.h"

static const char *_Atomic unfinished_path;

static void remove_and_die(int number)
{
    const char *path = unfinished_path;

    if (path != NULL)
        unlink(path);
    raise(number);
}

/* A signal that is ignored, as under nohup, stays so. */
static void remove_at_signals(const char *path)
{
    static const int numbers[] = {SIGHUP, SIGINT, SIGTERM, SIGXFSZ};
    const struct sigaction action = {.sa_handler = remove_and_die, .sa_flags = (int)SA_RESETHAND};
    struct sigaction before;

    unfinished_path = path;
    for (size_t i = 0; i < COUNT_OF(numbers); i++) {
        if (sigaction(numbers[i], NULL, &before) == 0 && before.sa_handler == SIG_DFL)
            sigaction(numbers[i], &action, NULL);
    }
}

static bool fail(const struct staged_file *file, struct error *error)
{
    if (errno == EAGAIN || errno == EEXIST)
        return error_set(error, "another copy to %s is under way; wait for it", file->target);
    return error_set(error, "cannot write %s: %s", file->path, strerror(errno));
}

/* The lock is on one byte that SQLite does not use. On NFS, flock() would cover SQLite's too. */
static int open_locked(const char *path, int flags)
{
    struct flock lock = {.l_type = F_WRLCK, .l_len = 1};
    const int fd = open(path, flags | O_RDWR | O_NOFOLLOW | O_CLOEXEC, 0644);
    struct stat opened;
    struct stat named;

    if (fd < 0)
        return -1;
    if (fcntl(fd, F_OFD_SETLK, &lock) == 0) {
        if (fstat(fd, &opened) == 0 && lstat(path, &named) == 0 && opened.st_ino == named.st_ino)
            return fd;
        errno = EAGAIN;
    }

    const int cause = errno;
    close(fd);
    errno = cause;
    return -1;
}

static bool remove_abandoned(const char *path)
{
    const int fd = open_locked(path, 0);

    return fd < 0 ? errno == ENOENT : (unlink(path) | close(fd)) == 0;
}

bool staged_file_open(struct staged_file *file, const char *target, struct error *error)
{
    char *resolved = realpath(target, NULL);
    struct stat status;

    *file = (struct staged_file){.target = resolved != NULL ? resolved : memory_copy_text(target),
                                 .fd = -1};

    const char *name = basename(file->target);
    const int folder_length = (int)(name - file->target);
    const bool exists = lstat(file->target, &status) == 0;

    file->folder = memory_printf("%.*s.", folder_length, file->target);
    file->path = memory_printf("%.*s.%s.part", folder_length, file->target, name);
    if (*name == '\0' || (exists && !S_ISREG(status.st_mode)))
        return error_set(error, "'%s' is not a plain file; name the file to write", target);
    if (!remove_abandoned(file->path) || (file->fd = open_locked(file->path, O_CREAT | O_EXCL)) < 0)
        return fail(file, error);
    remove_at_signals(file->path);
    return !exists || staged_file_set_owner(file, &status, error);
}

/* Some file systems refuse even a change to what is so already. */
bool staged_file_set_owner(struct staged_file *file, const struct stat *model, struct error *error)
{
    const mode_t mode = model->st_mode & DEFFILEMODE;
    struct stat own;

    return (fstat(file->fd, &own) == 0 &&
            ((own.st_mode & DEFFILEMODE) == mode || fchmod(file->fd, mode) == 0) &&
            ((own.st_uid == model->st_uid && own.st_gid == model->st_gid) ||
             fchown(file->fd, model->st_uid, model->st_gid) == 0)) ||
           error_set(error, "cannot keep the owner and mode of %s (%s); run this as root",
                     file->target, strerror(errno));
}

bool staged_file_sync(struct staged_file *file, struct error *error)
{
    return fsync(file->fd) == 0 || fail(file, error);
}

bool staged_file_rename(struct staged_file *file, struct error *error)
{
    if (rename(file->path, file->target) != 0)
        return error_set(error, "cannot replace %s: %s", file->target, strerror(errno));
    unfinished_path = NULL;
    return true;
}

bool staged_file_sync_folder(struct staged_file *file, struct error *error)
{
    const int fd = open(file->folder, O_RDONLY | O_DIRECTORY | O_CLOEXEC);

    return (fd >= 0 && (fsync(fd) | close(fd)) == 0) ||
           error_set(error, "%s is written, but its folder cannot be synced: %s", file->target,
                     strerror(errno));
}

void staged_file_close(struct staged_file *file)
{
    if (unfinished_path != NULL)
        unlink(file->path);
    unfinished_path = NULL;
    if (file->fd >= 0)
        close(file->fd);
    free(file->path);
    free(file->folder);
    free(file->target);
}
