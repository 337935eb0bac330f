#include "query/cli/format.h"

#include <langinfo.h>
#include <stdio.h>
#include <string.h>
#include <sys/ioctl.h>
#include <time.h>
#include <unistd.h>

#include "lib/base/memory.h"
#include "lib/base/text.h"
#include "lib/base/times.h"

#define TABLE_WIDTH 100

static struct formatted write_time(json_object *value, const char *format)
{
    const time_t seconds = reply_as_time(value) / SECOND_MS;
    struct formatted formatted = {"-"};
    struct tm local;

    tzset();
    if (value != NULL && localtime_r(&seconds, &local) != NULL) {
#pragma GCC diagnostic ignored "-Wformat-nonliteral"
        strftime(formatted.text, sizeof formatted.text, format, &local);
    }
    return formatted;
}

struct formatted format_value(json_object *value, enum look look)
{
    const double number = json_object_get_double(value);
    const int64_t whole = json_object_get_int64(value);
    struct formatted formatted = {"-"};

    if (value == NULL || *json_object_get_string(value) == '\0')
        return formatted;
    switch (look) {
    case LOOK_PERCENT:
        snprintf(formatted.text, sizeof formatted.text, "%.1f%%", number);
        break;
    case LOOK_WHOLE_PERCENT:
    case LOOK_WHOLE:
        snprintf(formatted.text, sizeof formatted.text, "%.0f%s", number,
                 look == LOOK_WHOLE ? "" : "%");
        break;
    case LOOK_DECIMAL:
    case LOOK_KWH:
        snprintf(formatted.text, sizeof formatted.text, "%.2f",
                 look == LOOK_KWH ? number / 3.6e6 : number);
        break;
    case LOOK_BYTES:
        number_describe_bytes(formatted.text, number);
        break;
    case LOOK_US:
        duration_describe(formatted.text, number_divide(whole, 1000));
        break;
    case LOOK_MS:
        duration_describe(formatted.text, whole);
        break;
    case LOOK_SECONDS:
        duration_describe(formatted.text,
                          number < 1e15 ? (int64_t)(number * 1000 + 0.5) : INT64_MAX / 2);
        break;
    case LOOK_HOURS:
        snprintf(formatted.text, sizeof formatted.text, "%.*f", number < 1000 * 3600 ? 2 : 0,
                 number / 3600);
        break;
    case LOOK_TIME:
        return write_time(value, "%F %T");
    default:
        text_escape(formatted.text, sizeof formatted.text, json_object_get_string(value),
                    TEXT_FOR_TERMINAL);
    }
    return formatted;
}

struct formatted format_member(json_object *object, const char *key, enum look look)
{
    return format_value(reply_get(object, key), look);
}

char *format_escape(const char *text)
{
    const size_t size = TEXT_ESCAPED_SIZE(strlen(text));
    char *escaped = memory_zeroed(size, 1);

    text_escape(escaped, size, text, TEXT_FOR_TERMINAL);
    return escaped;
}

struct formatted format_zone(json_object *time)
{
    return write_time(time, "%Z");
}

enum look format_look_of(const struct field *field)
{
    static const enum look looks[] = {
        [FIELD_NUMBER] = LOOK_NUMBER,   [FIELD_PERCENT] = LOOK_PERCENT,
        [FIELD_BYTES] = LOOK_BYTES,     [FIELD_BYTES_PER_S] = LOOK_NUMBER,
        [FIELD_US] = LOOK_US,           [FIELD_MS] = LOOK_MS,
        [FIELD_SECONDS] = LOOK_SECONDS, [FIELD_TIME] = LOOK_NUMBER,
    };

    return field->is_text ? LOOK_TEXT : looks[field->type];
}

int format_width(void)
{
    struct winsize size = {0};

    ioctl(STDOUT_FILENO, TIOCGWINSZ, &size);
    return (int)number_max(size.ws_col, TABLE_WIDTH);
}

bool format_can_draw(void)
{
    return isatty(STDOUT_FILENO);
}

json_object *format_greatest(json_object *column, json_object *samples, size_t first, size_t count)
{
    json_object *greatest = NULL;

    for (size_t i = first; i < first + count; i++) {
        json_object *value = reply_at(column, i);

        if (value == NULL || (samples != NULL && json_object_get_int64(reply_at(samples, i)) == 0))
            continue;
        if (greatest == NULL || json_object_get_double(value) > json_object_get_double(greatest))
            greatest = value;
    }
    return greatest;
}

struct formatted format_sparkline(json_object *column, json_object *samples, size_t first,
                                  size_t count)
{
    static const char *const blocks[] = {"▁", "▂", "▃", "▄", "▅", "▆", "▇", "█"};
    static const char *const plain[] = {"_", ".", "-", ":", "=", "+", "*", "#"};
    const char *const *marks = strcmp(nl_langinfo(CODESET), "UTF-8") == 0 ? blocks : plain;
    const double top = json_object_get_double(format_greatest(column, samples, first, count));
    const size_t step = (count + SPARKLINE_WIDTH - 1) / SPARKLINE_WIDTH;
    struct formatted formatted = {""};
    char *next = formatted.text;

    for (size_t i = 0; i < count; i += step) {
        json_object *value =
            format_greatest(column, samples, first + i, count - i < step ? count - i : step);
        const double height = json_object_get_double(value);

        /* Only zero is at the bottom. */
        next =
            stpcpy(next, value == NULL ? " " : marks[height > 0 ? 1 + (int)(6 * height / top) : 0]);
    }
    return formatted;
}
