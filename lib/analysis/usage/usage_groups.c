#include "lib/analysis/usage/usage_groups.h"

#include <inttypes.h>
#include <stdlib.h>

#include "lib/base/text.h"

static const enum job_row_text texts[] = {[BY_ACCOUNT] = ROW_ACCOUNT,
                                          [BY_USER] = ROW_USER,
                                          [BY_PARTITION] = ROW_PARTITION,
                                          [BY_QOS] = ROW_QOS,
                                          [BY_APPLICATION] = ROW_COMMAND};

uint64_t usage_groups_texts(const struct report_request *request)
{
    uint64_t wanted = 0;

    for (size_t i = 0; i < request->key_count; i++)
        wanted |= request->keys[i] < COUNT_OF(texts) ? ROW_BIT(texts[request->keys[i]]) : 0;
    return wanted;
}

static struct key_value *find_value(struct report_groups *groups, size_t place, const char *name,
                                    wide_int rank)
{
    void **found = hash_map_at(&groups->by_name[place], name, strlen(name));

    if (*found == NULL) {
        struct key_value *value = memory_zeroed(1, sizeof *value);

        *value = (struct key_value){memory_copy_text(name), rank};
        VECTOR_PUSH(&groups->values, value);
        *found = value;
    }
    return *found;
}

/* Sizes are classes of cores: 1, 2, 3-4, 5-8 and so on. Class 0 is for jobs of unknown size. */
static struct key_value *find_size(struct report_groups *groups, size_t place, int class)
{
    const uint64_t most = class > 0 ? UINT64_C(1) << (class - 1) : 0;
    char name[2 * NUMBER_TEXT_SIZE] = "";

    if (most > 2)
        snprintf(name, sizeof name, "%" PRIu64 "-%" PRIu64, most / 2 + 1, most);
    else if (most > 0)
        snprintf(name, sizeof name, "%" PRIu64, most);
    return find_value(groups, place, name, class);
}

static int class_of(int64_t cores)
{
    return cores <= 1 ? cores == 1 : 65 - __builtin_clzll((uint64_t)cores - 1);
}

static struct key_value *name_value(struct report_groups *groups, size_t place,
                                    const struct job_row *row, size_t part)
{
    const enum report_key key = groups->request->keys[place];

    if (key >= BY_MONTH)
        return find_value(groups, place, groups->parts->items[part].labels[key - BY_MONTH], 0);
    if (key == BY_SIZE)
        return find_size(groups, place, class_of(row->of[ROW_CPUS]));

    const char *text = row->texts[texts[key]];
    if (key == BY_APPLICATION)
        text = applications_name(groups->request->applications, text);
    return find_value(groups, place, text_or_empty(text), 0);
}

static struct report_group *find_by_values(struct report_groups *groups, const struct job_row *row,
                                           size_t part)
{
    struct report_group wanted = {.part = part};

    for (size_t i = 0; i < groups->request->key_count; i++)
        wanted.values[i] = name_value(groups, i, row, part);

    void **found = hash_map_at(&groups->by_values, wanted.values, sizeof wanted.values);
    if (*found == NULL) {
        *found = memcpy(memory_zeroed(1, sizeof wanted), &wanted, sizeof wanted);
        VECTOR_PUSH(&groups->all, *found);
    }
    return *found;
}

/* Most jobs repeat the texts of an earlier one, and then cost one lookup. */
struct report_group *usage_groups_find(struct report_groups *groups, const struct job_row *row,
                                       size_t part)
{
    const struct report_request *request = groups->request;
    uint32_t numbers[2] = {(uint32_t)part, 0};
    const size_t numbers_size = sizeof numbers;

    groups->text.count = 0;
    for (size_t i = 0; i < request->key_count; i++) {
        if (request->keys[i] == BY_SIZE) {
            numbers[1] = (uint32_t)class_of(row->of[ROW_CPUS]);
        } else if (request->keys[i] < COUNT_OF(texts)) {
            const char *text = text_or_empty(row->texts[texts[request->keys[i]]]);
            const size_t size = strlen(text) + 1;

            VECTOR_APPEND(&groups->text, text, size);
        }
    }
    VECTOR_APPEND(&groups->text, numbers, numbers_size);

    void **found = hash_map_at(&groups->by_text, groups->text.items, groups->text.count);
    if (*found == NULL)
        *found = find_by_values(groups, row, part);
    return *found;
}

static int compare_groups(const void *left, const void *right)
{
    struct key_value *const *a = (*(struct report_group *const *)left)->values;
    struct key_value *const *b = (*(struct report_group *const *)right)->values;

    for (size_t i = 0; i < REPORT_KEY_COUNT; i++) {
        if (a[i] != b[i] && a[i]->rank != b[i]->rank)
            return a[i]->rank < b[i]->rank ? -1 : 1;
        if (a[i] != b[i])
            return strcmp(a[i]->name, b[i]->name);
    }
    return 0;
}

void usage_groups_sort(struct report_groups *groups)
{
    for (size_t i = 0; i < groups->all.count; i++) {
        const struct report_group *group = groups->all.items[i];

        for (size_t place = 0; place < groups->request->key_count; place++) {
            if (groups->request->keys[place] < COUNT_OF(texts))
                group->values[place]->rank -= group->sums.of[SUM_CORES];
        }
    }
    VECTOR_SORT(&groups->all, compare_groups);
}

void usage_groups_free(struct report_groups *groups)
{
    for (size_t i = 0; i < groups->all.count; i++) {
        free(groups->all.items[i]->sums.waits_ms.items);
        free(groups->all.items[i]);
    }
    for (size_t i = 0; i < groups->values.count; i++) {
        free(groups->values.items[i]->name);
        free(groups->values.items[i]);
    }
    for (size_t i = 0; i < REPORT_KEY_COUNT; i++)
        hash_map_free(&groups->by_name[i]);
    hash_map_free(&groups->by_values);
    hash_map_free(&groups->by_text);
    free((void *)groups->all.items);
    free((void *)groups->values.items);
    free(groups->text.items);
}
