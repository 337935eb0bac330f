#include "collector/sources/switchdev.h"

#include <fnmatch.h>
#include <stdio.h>

#include "collector/sampler/folder.h"

/* devlink names them like pf0vf3, pf0sf1 or c1pf0, and an uplink like p0. */
bool switchdev_is_representor(const struct reader *reader, const char *interface)
{
    char name[32];

    reader_peek(reader, name, sizeof name, "/sys/class/net/%s/phys_port_name", interface);
    return fnmatch("*pf[0-9]*", name, 0) == 0;
}

bool switchdev_is_on(const struct reader *reader, const char *device)
{
    char path[PATH_MAX];
    struct folder interfaces;
    bool is_on = false;

    snprintf(path, sizeof path, "%s/net", device);
    if (!folder_open_rooted(&interfaces, reader, path))
        return false;
    for (const char *name; !is_on && (name = folder_next(&interfaces)) != NULL;)
        is_on = switchdev_is_representor(reader, name);
    folder_close(&interfaces);
    return is_on;
}
