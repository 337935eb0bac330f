#include "lib/sacct/attempt_lines.h"

#include <stdlib.h>
#include <string.h>

#include "lib/base/hostlist.h"
#include "lib/base/memory.h"
#include "lib/record/kinds/attempt.h"
#include "lib/record/line.h"

struct names {
    VECTOR(const char *) list;
};

size_t attempt_lines_cut_length(const char *text, size_t most)
{
    const size_t length = strnlen(text, most);

    for (size_t back = 0; back < 4 && back <= length; back++) {
        if (((unsigned char)text[length - back] & 0xc0) != 0x80)
            return length - back;
    }
    return length;
}

static bool fits(struct record *record)
{
    const int64_t seq = record->seq;
    char line[LINE_SIZE];

    record->seq = INT64_MAX;
    const size_t length = line_format(line, record);
    record->seq = seq;
    return length > 0;
}

static void keep_name(void *context, const char *name)
{
    VECTOR_PUSH(&((struct names *)context)->list, memory_copy_text(name));
}

/* Each level halves the names, and one name always fits. */
/* NOLINTNEXTLINE(misc-no-recursion) */
static void place_names(struct record *placement, const char **names, size_t count,
                        attempt_lines_sink *sink, void *context)
{
    const int64_t part = record_get(placement, PLACEMENT_PART);

    if (count == 0 || part == ABSENT)
        return;

    char *list = hostlist_compress(names, count);
    record_set_text(placement, PLACEMENT_NODE_LIST, list);
    if (fits(placement)) {
        sink(context, placement);
        record_set(placement, PLACEMENT_PART, part + 1);
    } else if (count > 1) {
        place_names(placement, names, count / 2, sink, context);
        place_names(placement, names + count / 2, count - count / 2, sink, context);
    }
    record_set_text(placement, PLACEMENT_NODE_LIST, NULL);
    free(list);
}

static void move_node_list(struct record *attempt, attempt_lines_sink *sink, void *context)
{
    const char *list = record_get_text(attempt, ATTEMPT_NODE_LIST);
    struct names names = {0};
    struct record placement;
    struct error ignored;

    record_set_text(attempt, ATTEMPT_NODE_LIST, NULL);
    if (list == NULL || !hostlist_expand(list, keep_name, &names, &ignored))
        return;
    record_init(&placement, &kind_placement);
    placement.cluster = attempt->cluster;
    placement.host = attempt->host;
    placement.at = attempt->at;
    record_set_text(&placement, PLACEMENT_SOURCE, record_get_text(attempt, ATTEMPT_SOURCE));
    record_set(&placement, PLACEMENT_JOB, record_get(attempt, ATTEMPT_JOB));
    record_set(&placement, PLACEMENT_SUBMITTED, record_get(attempt, ATTEMPT_SUBMITTED));
    record_set(&placement, PLACEMENT_PART, 0);
    place_names(&placement, names.list.items, names.list.count, sink, context);
    for (size_t i = 0; i < names.list.count; i++)
        free((char *)names.list.items[i]);
    free((void *)names.list.items);
}

static void cut(struct record *attempt, int field, size_t most, char *copies[])
{
    const char *text = record_get_text(attempt, field);

    if (text == NULL || strnlen(text, most + 1) <= most)
        return;

    char *copy = memory_check(strndup(text, attempt_lines_cut_length(text, most)));
    free(copies[field]);
    copies[field] = copy;
    record_set_text(attempt, field, copy);
}

void attempt_lines_attempt(const struct record *attempt, attempt_lines_sink *sink, void *context)
{
    const char *list = record_get_text(attempt, ATTEMPT_NODE_LIST);
    char *copies[ATTEMPT_FIELD_COUNT] = {0};
    struct record fitted;
    struct error ignored;

    /* What record_copy made has no room for the values of other kinds. */
    memcpy(&fitted, attempt,
           offsetof(struct record, values) + ATTEMPT_FIELD_COUNT * sizeof attempt->values[0]);
    if (list != NULL && hostlist_count(list, &ignored) == ABSENT)
        record_set_text(&fitted, ATTEMPT_NODE_LIST, NULL);
    for (int i = 0; i < ATTEMPT_FIELD_COUNT; i++) {
        if (i != ATTEMPT_NODE_LIST && kind_attempt.fields[i].is_text)
            cut(&fitted, i, (size_t)kind_attempt.fields[i].limit, copies);
    }
    if (!fits(&fitted))
        move_node_list(&fitted, sink, context);
    sink(context, &fitted);
    for (int i = 0; i < ATTEMPT_FIELD_COUNT; i++)
        free(copies[i]);
}
