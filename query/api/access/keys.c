#include "query/api/access/keys.h"

#include <errno.h>
#include <fcntl.h>
#include <gnutls/crypto.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "lib/base/memory.h"

#define KEY_FILE "key"
#define MOST_BYTES 4096

void keys_to_hex(char *hex, const void *bytes, size_t count)
{
    for (size_t i = 0; i < count; i++)
        snprintf(hex + 2 * i, 3, "%02x", ((const unsigned char *)bytes)[i]);
}

void keys_draw_hex(char *hex, size_t count)
{
    unsigned char bytes[KEYS_SECRET_BYTES];

    if (count > sizeof bytes || gnutls_rnd(GNUTLS_RND_KEY, bytes, count) != 0)
        abort();
    keys_to_hex(hex, bytes, count);
}

char *keys_read(const struct keys *keys, const char *name)
{
    const int fd = openat(keys->folder, name, O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC);
    char text[MOST_BYTES];

    if (fd < 0)
        return NULL;

    const ssize_t length = read(fd, text, sizeof text);
    close(fd);
    return length >= 0 ? memory_check(strndup(text, (size_t)length)) : NULL;
}

/* What root writes here must be the server's. */
static bool fill(const struct keys *keys, int fd, const char *text)
{
    struct stat folder;

    return fstat(keys->folder, &folder) == 0 &&
           (geteuid() != 0 || fchown(fd, folder.st_uid, folder.st_gid) == 0) &&
           write(fd, text, strlen(text)) == (ssize_t)strlen(text) && fsync(fd) == 0;
}

bool keys_write(const struct keys *keys, const char *name, const char *text, bool replaces,
                struct error *error)
{
    char draft[20] = ".";

    keys_draw_hex(draft + 1, 8);

    const int fd = openat(keys->folder, draft, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
    const bool is_written = fd >= 0 && fill(keys, fd, text) &&
                            (replaces ? renameat(keys->folder, draft, keys->folder, name)
                                      : linkat(keys->folder, draft, keys->folder, name, 0)) == 0;
    const int fault = errno;
    if (fd >= 0) {
        close(fd);
        unlinkat(keys->folder, draft, 0);
    }
    if (!is_written)
        error_set(error, "cannot write %s/%s: %s", keys->path, name, strerror(fault));
    errno = fault;
    return is_written;
}

static bool load_secret(struct keys *keys, struct error *error)
{
    char fresh[2 * KEYS_SECRET_BYTES + 1];

    keys_draw_hex(fresh, KEYS_SECRET_BYTES);
    if (faccessat(keys->folder, KEY_FILE, F_OK, 0) != 0 &&
        !keys_write(keys, KEY_FILE, fresh, false, error) && errno != EEXIST)
        return false;

    char *text = keys_read(keys, KEY_FILE);
    const bool is_sound =
        text != NULL && strlen(text) >= strlen(fresh) &&
        gnutls_hash_fast(GNUTLS_DIG_SHA256, text, strlen(text), keys->secret) == 0;
    free(text);
    return is_sound || error_set(error,
                                 "%s/" KEY_FILE " is unreadable or cut; remove it to get a new "
                                 "key, which ends all tokens",
                                 keys->path);
}

bool keys_open(struct keys *keys, const char *path, struct error *error)
{
    struct stat status;

    keys->path = path;
    keys->folder = mkdir(path, 0700) == 0 || errno == EEXIST
                       ? open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC)
                       : -1;
    if (keys->folder < 0)
        return error_set(error, "cannot open the folder %s, which [serve] keys names: %s", path,
                         strerror(errno));
    if (fstat(keys->folder, &status) != 0 || (status.st_mode & 077) != 0)
        error_set(error, "others can enter %s, where the key for tokens is; chmod 700 it", path);
    else if (load_secret(keys, error))
        return true;
    keys_close(keys);
    return false;
}

void keys_close(struct keys *keys)
{
    close(keys->folder);
    explicit_bzero(keys->secret, sizeof keys->secret);
}
