#include "lib/sacct/gres.h"

#include <stdio.h>
#include <string.h>
#include <strings.h>

#include "lib/base/number.h"
#include "lib/sacct/tres.h"

#define ITEM_END ",;("

struct gres {
    int64_t untyped;
    int64_t typed; /* of all types together */
};

struct item {
    const char *type;
    int type_length; /* 0 if it has none */
    int64_t count;
};

/* Commas within brackets, as in (IDX:0,2), do not end an item. */
static const char *skip_item(const char *list)
{
    list += strcspn(list, ITEM_END);
    if (*list == '(')
        list += strcspn(list, ")");
    list += strcspn(list, ",;");
    return list + strspn(list, ",; ");
}

/* The last word is the count if it is a number; a type can begin with digits, as 1g.5gb does. */
static bool read_item(const char *text, const char *name, struct item *item)
{
    if (strncasecmp(text, "gres:", 5) == 0 || strncasecmp(text, "gres/", 5) == 0)
        text += 5;
    if (strcspn(text, ":=" ITEM_END) != strlen(name) || strncasecmp(text, name, strlen(name)) != 0)
        return false;
    *item = (struct item){.count = 1};
    for (text += strlen(name); *text == ':' || *text == '=';) {
        const char *word = text + 1;
        int64_t count;

        text = word + strcspn(word, ":=" ITEM_END);
        if (*text != ':' && *text != '=' && tres_take_size(word, 1, &count) == text) {
            item->count = number_min(count, UINT32_MAX);
        } else if (item->type_length == 0 && strncmp(word, "no_consume", 10) != 0) {
            item->type = word;
            item->type_length = (int)number_min(text - word, GRES_TYPES_SIZE);
        }
    }
    return true;
}

static struct gres find(const char *list, const char *name)
{
    struct gres found = {0};
    struct item item;

    for (; list != NULL && *list != '\0'; list = skip_item(list)) {
        if (read_item(list, name, &item))
            *(item.type_length > 0 ? &found.typed : &found.untyped) += item.count;
    }
    return found;
}

int64_t gres_count(const char *list, const char *name)
{
    const struct gres found = find(list, name);

    return found.untyped + found.typed;
}

bool gres_has_other(const char *list, const char *name)
{
    struct item item;

    while (list != NULL && *list != '\0' && read_item(list, name, &item))
        list = skip_item(list);
    return list != NULL && *list != '\0';
}

/* In a list of TRES, the untyped count includes the typed ones. */
int64_t gres_count_gpu_shares(const char *list)
{
    const struct gres shards = find(list, "shard");
    const struct gres mps = find(list, "mps");
    const int64_t count =
        number_max(shards.untyped, shards.typed) + number_max(mps.untyped, mps.typed);

    return count > 0 ? count : ABSENT;
}

static bool is_listed(const char *types, const struct item *item)
{
    for (; *types != '\0'; types += strspn(types, ",")) {
        const size_t length = strcspn(types, ",");

        if (length == (size_t)item->type_length && strncmp(types, item->type, length) == 0)
            return true;
        types += length;
    }
    return false;
}

void gres_add_gpu_types(const char *list, char types[GRES_TYPES_SIZE])
{
    struct item item;

    for (; list != NULL && *list != '\0'; list = skip_item(list)) {
        const size_t used = strlen(types);

        if (read_item(list, "gpu", &item) && item.type_length > 0 && !is_listed(types, &item))
            snprintf(types + used, GRES_TYPES_SIZE - used, "%s%.*s", used > 0 ? "," : "",
                     item.type_length, item.type);
    }
}
