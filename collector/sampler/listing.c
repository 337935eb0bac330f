#include "collector/sampler/listing.h"

#include <fcntl.h>
#include <string.h>
#include <unistd.h>

bool listing_open(struct folder *folder, const struct reader *reader, const char *path)
{
    char full[PATH_MAX];

    if (!folder_open(folder, AT_FDCWD, reader_path(reader, full, "%s", path)))
        return false;
    folder->with_links = true;
    return true;
}

bool listing_has(const struct reader *reader, const char *path, const char *prefix)
{
    struct folder folder;
    const char *name;

    if (!listing_open(&folder, reader, path))
        return false;
    do {
        name = folder_next(&folder);
    } while (name != NULL && strncmp(name, prefix, strlen(prefix)) != 0);
    folder_close(&folder);
    return name != NULL;
}

bool listing_mounts_mention(const struct reader *reader, const char *text)
{
    char window[PATH_MAX];
    const size_t length = strlen(text);
    const int fd = open(reader_path(reader, window, MOUNTSTATS_PATH), O_RDONLY | O_CLOEXEC);
    bool found = false;
    size_t kept = 0;

    if (fd < 0)
        return false;
    for (ssize_t got; !found && (got = read(fd, window + kept, sizeof window - kept)) > 0;) {
        const size_t used = kept + (size_t)got;

        found = memmem(window, used, text, length) != NULL;
        kept = used < length ? used : length;
        memmove(window, window + used - kept, kept);
    }
    close(fd);
    return found;
}
