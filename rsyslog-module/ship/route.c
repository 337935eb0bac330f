#include "rsyslog-module/ship/route.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "lib/base/memory.h"

bool route_parse_centres(struct route *route, const char *list, struct error *error)
{
    char *copy = memory_copy_text(list);
    char *rest = copy;
    bool parsed = true;

    route->centre_count = 0;
    for (const char *word; parsed && (word = strtok_r(rest, ", \t", &rest)) != NULL;)
        parsed = route->centre_count < ROUTE_MAX_CENTRES
                     ? address_parse(&route->centres[route->centre_count++], word, error)
                     : error_set(error, "at most %d centres can be named", ROUTE_MAX_CENTRES);
    free(copy);
    return parsed && (route->centre_count > 0 ||
                      error_set(error, "no centre is named; put centre = HOST:PORT under [ship] "
                                       "in the config, or give --centre"));
}

bool route_configure(struct route *route, const struct config *config, struct error *error)
{
    route->timeout_ms = config->ship_timeout_ms;
    route->is_plain = config->ships_plain;
    snprintf(route->ca, sizeof route->ca, "%s/ca.pem", config->tls_dir);
    snprintf(route->certificate, sizeof route->certificate, "%s/node.pem", config->tls_dir);
    snprintf(route->key, sizeof route->key, "%s/node.key", config->tls_dir);
    return route_parse_centres(route, config->centre, error) ||
           config_blame(config, "ship", "centre", error);
}

bool route_check_files(const struct route *route, struct error *error)
{
    const char *const files[] = {route->ca, route->certificate, route->key};
    struct stat status;

    if (route->is_plain)
        return true;
    for (size_t i = 0; i < COUNT_OF(files); i++) {
        if (access(files[i], R_OK) != 0)
            return error_set(error, "cannot read %s: %s; gridlog-certs(8) makes it", files[i],
                             strerror(errno));
    }
    return (stat(route->key, &status) == 0 && (status.st_mode & S_IRWXO) == 0) ||
           error_set(error, "any user could forge lines with the key %s; chmod 600 it", route->key);
}
