#include "lib/base/hash_map.h"

#include <stdlib.h>

#include "lib/base/memory.h"
#include "lib/base/text.h"

struct hash_slot {
    const void *key; /* NULL if it is free */
    size_t length;
    uint64_t hash;
    void *value;
};

static struct hash_slot *find_slot(const struct hash_map *map, const struct hash_slot *wanted)
{
    for (size_t i = (size_t)(wanted->hash ^ wanted->hash >> 32);; i++) {
        struct hash_slot *slot = &map->slots[i & (map->size - 1)];

        if (slot->key == NULL || (slot->hash == wanted->hash && slot->length == wanted->length &&
                                  memcmp(slot->key, wanted->key, wanted->length) == 0))
            return slot;
    }
}

static void grow(struct hash_map *map)
{
    const struct hash_map old = *map;

    map->size = old.size > 0 ? 2 * old.size : 64;
    map->slots = memory_zeroed(map->size, sizeof *map->slots);
    for (size_t i = 0; i < old.size; i++) {
        if (old.slots[i].key != NULL)
            *find_slot(map, &old.slots[i]) = old.slots[i];
    }
    free(old.slots);
}

static struct hash_slot *enter(struct hash_map *map, const void *key, size_t length)
{
    const struct hash_slot wanted = {key, length, text_hash(key, length), NULL};

    if (2 * map->count >= map->size)
        grow(map);

    struct hash_slot *slot = find_slot(map, &wanted);
    if (slot->key == NULL) {
        *slot = wanted;
        slot->key = memcpy(memory_zeroed(1, length + 1), key, length);
        map->count++;
    }
    return slot;
}

void **hash_map_at(struct hash_map *map, const void *key, size_t length)
{
    return &enter(map, key, length)->value;
}

const char *hash_map_keep_text(struct hash_map *map, const char *text)
{
    return enter(map, text, strlen(text))->key;
}

void hash_map_free(struct hash_map *map)
{
    for (size_t i = 0; i < map->size; i++)
        free((void *)map->slots[i].key);
    free(map->slots);
}
