/* The centres to ship to, the timeout and the TLS files, from the config. */
#ifndef GRIDLOG_SHIP_ROUTE_H
#define GRIDLOG_SHIP_ROUTE_H

#include <stddef.h>

#include "lib/base/address.h"
#include "lib/config/config.h"

#define ROUTE_MAX_CENTRES 8
#define ROUTE_PATH_SIZE (CONFIG_TEXT_SIZE + 16)

struct route {
    struct address centres[ROUTE_MAX_CENTRES]; /* in order of preference */
    size_t centre_count;
    int64_t timeout_ms;
    bool is_plain;
    char ca[ROUTE_PATH_SIZE];
    char certificate[ROUTE_PATH_SIZE];
    char key[ROUTE_PATH_SIZE];
};

/* Sets the centres from a list with commas or blanks. */
MUST_CHECK bool route_parse_centres(struct route *route, const char *list, struct error *error);

MUST_CHECK bool route_configure(struct route *route, const struct config *config,
                                struct error *error);

/* Whether the files for TLS are there, and the key is a secret. They may change at any time. */
MUST_CHECK bool route_check_files(const struct route *route, struct error *error);

#endif
