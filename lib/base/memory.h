/* Provides growing arrays, and allocation that exits when memory runs out; release with free(). */
#ifndef GRIDLOG_BASE_MEMORY_H
#define GRIDLOG_BASE_MEMORY_H

#include <stddef.h>
#include <string.h>

#include "lib/base/error.h"

#define COUNT_OF(array) (sizeof(array) / sizeof((array)[0]))
#define NEVER_NULL __attribute__((returns_nonnull))

/* Passes on what a library allocated, unless that is NULL. */
void *memory_check(void *allocated) NEVER_NULL;

void *memory_zeroed(size_t count, size_t size) NEVER_NULL;
char *memory_copy_text(const char *text) NEVER_NULL;
char *memory_printf(const char *format, ...) PRINTF_LIKE(1, 2) NEVER_NULL;

/* A growing array. Zero it to begin; free its items to end. */
#define VECTOR(type) \
    struct { \
        type *items; \
        size_t count; \
        size_t capacity; \
    }

/* Appends one item, given as a value or a compound literal. Earlier items may move. */
#define VECTOR_PUSH(vector, ...) \
    do { \
        (vector)->items = memory_make_room((vector)->items, (vector)->count, &(vector)->capacity, \
                                           sizeof(__typeof__(*(vector)->items))); \
        (vector)->items[(vector)->count++] = (__VA_ARGS__); \
    } while (0)

/* Appends `length` items from an array. */
#define VECTOR_APPEND(vector, array, length) \
    do { \
        (vector)->items = memory_make_room((vector)->items, (vector)->count + (length), \
                                           &(vector)->capacity, sizeof *(vector)->items); \
        memcpy((vector)->items + (vector)->count, array, (length) * sizeof *(vector)->items); \
        (vector)->count += (length); \
    } while (0)

/* Just past the last item. An empty vector may have no items, and nothing may be added to NULL. */
#define VECTOR_END(vector) \
    ((vector)->count > 0 ? (vector)->items + (vector)->count : (vector)->items)

#define VECTOR_SORT(vector, compare) \
    memory_sort((vector)->items, (vector)->count, sizeof(__typeof__(*(vector)->items)), compare)

/* Grows an array until its capacity exceeds `count`. */
void *memory_make_room(void *items, size_t count, size_t *capacity, size_t size) NEVER_NULL;

/* qsort, for an array that may be NULL while it is empty. */
void memory_sort(void *items, size_t count, size_t size,
                 int (*compare)(const void *, const void *));

#endif
