#include "query/api/access/sessions.h"

#include <dirent.h>
#include <errno.h>
#include <inttypes.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "lib/base/clock.h"

#define LINK "link"
#define SESSION "session"

/* STAGE~KIND~NAME~EXPIRES~ID, so that one user's files sort by their expiry. */
struct file {
    char name[NAME_MAX + 1];
    size_t owner_length; /* of the part before EXPIRES */
};

static struct file name_file(const char *stage, const struct claims *claims)
{
    struct file file;

    file.owner_length = (size_t)snprintf(file.name, sizeof file.name, "%s~%s~%s~", stage,
                                         claims->is_service ? "service" : "user", claims->name);
    snprintf(file.name + file.owner_length, sizeof file.name - file.owner_length,
             "%015" PRId64 "~%s", claims->expires, claims->id);
    return file;
}

static bool is_expired(const char *name)
{
    char digits[NUMBER_TEXT_SIZE];
    int64_t expires;

    return sscanf(name, "%*[a-z]~%*[a-z]~%*[^~]~%15[0-9]", digits) == 1 &&
           number_parse(digits, 0, &expires) && expires <= clock_wall_ms();
}

/* Removes everyone's expired files, and those that the new file's owner has too many of. */
static void make_room(const struct keys *keys, const struct file *added)
{
    struct dirent **entries;
    const int count = scandirat(keys->folder, ".", &entries, NULL, alphasort);

    if (count < 0)
        return;
    for (int i = count - 1, kept = 1; i >= 0; i--) {
        const char *name = entries[i]->d_name;
        const bool is_sibling =
            strncmp(name, added->name, added->owner_length) == 0 && strcmp(name, added->name) != 0;

        if (is_expired(name) || (is_sibling && ++kept > SESSIONS_MOST_EACH))
            unlinkat(keys->folder, name, 0);
        free(entries[i]);
    }
    free((void *)entries);
}

bool sessions_add_link(const struct keys *keys, const struct claims *claims, struct error *error)
{
    const struct file link = name_file(LINK, claims);

    make_room(keys, &link);
    return keys_write(keys, link.name, "", false, error);
}

bool sessions_begin(const struct keys *keys, const struct claims *claims, struct error *error)
{
    const struct file link = name_file(LINK, claims), session = name_file(SESSION, claims);

    if (renameat(keys->folder, link.name, keys->folder, session.name) != 0 ||
        fsync(keys->folder) != 0) {
        const int fault = errno;

        error_set(error, "cannot record a login in %s: %s", keys->path, strerror(fault));
        errno = fault;
        return false;
    }
    make_room(keys, &session);
    return true;
}

bool sessions_is_open(const struct keys *keys, const struct claims *claims)
{
    const struct file session = name_file(SESSION, claims);

    return faccessat(keys->folder, session.name, F_OK, 0) == 0;
}

bool sessions_end(const struct keys *keys, const struct claims *claims, struct error *error)
{
    const struct file session = name_file(SESSION, claims);

    return (unlinkat(keys->folder, session.name, 0) == 0 ? fsync(keys->folder) == 0
                                                         : errno == ENOENT) ||
           error_set(error, "cannot record a logout in %s: %s", keys->path, strerror(errno));
}
