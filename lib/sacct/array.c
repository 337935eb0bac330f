#include "lib/sacct/array.h"

#include <stdlib.h>
#include <string.h>

#include "lib/base/number.h"

static bool take_number(const char **cursor, int64_t *number)
{
    const size_t digits = strspn(*cursor, "0123456789");

    if (digits == 0 || digits > 10)
        return false;
    *number = strtoll(*cursor, NULL, 10);
    *cursor += digits;
    return *number <= UINT32_MAX;
}

static bool take_mark(const char **cursor, char mark)
{
    const bool is_there = **cursor == mark;

    *cursor += is_there;
    return is_there;
}

static int64_t take_range(const char **cursor, int64_t *first, int64_t *step)
{
    int64_t last;

    *step = 1;
    if (!take_number(cursor, first))
        return ABSENT;
    if (!take_mark(cursor, '-'))
        return 1;
    if (!take_number(cursor, &last) || (take_mark(cursor, ':') && !take_number(cursor, step)))
        return ABSENT;
    return last >= *first && *step > 0 ? (last - *first) / *step + 1 : ABSENT;
}

int64_t array_count_tasks(const char *list, int64_t *least)
{
    int64_t total = 0;
    int64_t lowest = UINT32_MAX;
    int64_t throttle;

    if (list == NULL)
        return ABSENT;

    const bool is_bracketed = take_mark(&list, '[');
    do {
        int64_t first;
        int64_t step;
        const int64_t count = take_range(&list, &first, &step);

        if (count == ABSENT || (total += count) > UINT32_MAX)
            return ABSENT;
        lowest = number_min(lowest, first);
    } while (take_mark(&list, ','));
    if (take_mark(&list, '%') && !take_number(&list, &throttle))
        return ABSENT;
    if (is_bracketed != take_mark(&list, ']') || *list != '\0')
        return ABSENT;
    if (least != NULL)
        *least = lowest;
    return total;
}

void array_visit_tasks(const char *list, array_visitor *visit, void *context)
{
    if (array_count_tasks(list, NULL) == ABSENT)
        return;
    take_mark(&list, '[');
    do {
        int64_t task = 0;
        int64_t step;

        for (int64_t left = take_range(&list, &task, &step); left > 0; left--, task += step)
            visit(context, task);
    } while (take_mark(&list, ','));
}
