/* A hash table from bytes to pointers, for lookups that are too many for tsearch. */
#ifndef GRIDLOG_BASE_HASH_MAP_H
#define GRIDLOG_BASE_HASH_MAP_H

#include <stddef.h>

/* Zero it to begin. */
struct hash_map {
    struct hash_slot *slots;
    size_t size;
    size_t count;
};

/* The place of a key's pointer, which is NULL at first. It lasts until the next call. */
void **hash_map_at(struct hash_map *map, const void *key, size_t length);

/* The map's own copy of a text, which is the same for equal texts. */
const char *hash_map_keep_text(struct hash_map *map, const char *text);

/* It frees its copies of the keys, and not what the pointers point to. */
void hash_map_free(struct hash_map *map);

#endif
