/* The site's file of users' addresses: on each line a user, and then one address or more. */
#ifndef GRIDLOG_QUERY_NOTIFY_ADDRESS_MAP_H
#define GRIDLOG_QUERY_NOTIFY_ADDRESS_MAP_H

#include "lib/base/hash_map.h"
#include "query/api/request.h"

/* Zero it to begin. */
struct address_map {
    struct hash_map by_user; /* to one of `lists` */
    request_words lists;
};

/* Free the map, also after a failure. */
MUST_CHECK bool address_map_read(struct address_map *map, const char *path, struct error *error);
void address_map_free(struct address_map *map);

/* A list of addresses, or NULL. */
const char *address_map_find(struct address_map *map, const char *user);

#endif
