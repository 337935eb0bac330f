#include "collector/sampler/scan.h"

#include <string.h>

const char *scan_next_line(const char *text)
{
    const char *end = strchrnul(text, '\n');

    return *end == '\n' ? end + 1 : end;
}

bool scan_prefix(const char **cursor, const char *prefix)
{
    const char *text = *cursor;

    while (*prefix != '\0') {
        if (*text++ != *prefix++)
            return false;
    }
    *cursor = text;
    return true;
}

int64_t scan_number(const char **cursor)
{
    const char *text = *cursor;
    uint64_t number = 0;
    bool fits = true;

    while (*text == ' ' || *text == '\t')
        text++;

    const char *const first = text;
    for (; *text >= '0' && *text <= '9'; text++) {
        fits &= number <= INT64_MAX / 10;
        number = number * 10 + (uint64_t)(*text - '0');
    }
    *cursor = text;
    return fits && text > first && number <= INT64_MAX ? (int64_t)number : ABSENT;
}

void scan_numbers(const char **cursor, int64_t *numbers, size_t count)
{
    for (size_t i = 0; i < count; i++)
        numbers[i] = scan_number(cursor);
}

static uint64_t initial_of(const char *text)
{
    return UINT64_C(1) << (*text & 63);
}

void scan_keyed(const char *text, size_t indent, const char *const *keys, int64_t *numbers,
                size_t count)
{
    size_t found = 0;
    uint64_t initials = 0; /* most lines are passed over by their first letter */

    for (size_t i = 0; i < count; i++) {
        numbers[i] = ABSENT;
        initials |= initial_of(keys[i]);
    }
    while (*text != '\0' && found < count) {
        const char *const next = scan_next_line(text);
        const char *cursor = (size_t)(next - text) > indent ? text + indent : "";

        for (size_t i = (initials & initial_of(cursor)) != 0 ? 0 : count; i < count; i++) {
            if (numbers[i] == ABSENT && scan_prefix(&cursor, keys[i])) {
                numbers[i] = scan_number(&cursor);
                found++;
                break;
            }
        }
        text = next;
    }
}

const char *scan_value(const char *text, const char *key)
{
    for (; *text != '\0'; text = scan_next_line(text)) {
        const char *cursor = text;

        if (scan_prefix(&cursor, key) && cursor[strspn(cursor, " \t")] == ':')
            return cursor + strspn(cursor, " \t:");
    }
    return "";
}

bool scan_range(const char **cursor, int64_t *first, int64_t *last)
{
    *first = scan_number(cursor);
    *last = scan_prefix(cursor, "-") ? scan_number(cursor) : *first;
    scan_prefix(cursor, ",");
    return *first >= 0 && *last >= *first;
}
