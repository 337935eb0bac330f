#include "lib/store/read/job_filter.h"

#include <stdlib.h>

void job_filter_add(struct job_filter *filter, enum job_key key, const char *value)
{
    VECTOR_PUSH(&filter->lists[key], memory_copy_text(value));
}

void job_filter_free(struct job_filter *filter)
{
    for (text_list *list = filter->lists; list < filter->lists + FILTER_KEY_COUNT; list++) {
        for (size_t i = 0; i < list->count; i++)
            free(list->items[i]);
        free((void *)list->items);
    }
}
