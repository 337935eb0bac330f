#include "lib/base/error.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "lib/base/text.h"

#define CUT_MARK "..."
#define KEPT_END_BYTES 300

/* A message that quotes a long value loses its middle, since its end says what is wrong. */
PRINTF_LIKE(2, 0)
static void format_message(struct error *error, const char *format, va_list arguments)
{
    const int size = sizeof error->message;
    va_list again;
    char *whole;

    va_copy(again, arguments);
    const int length = vsnprintf(error->message, size, format, arguments);
    if (length >= size && vasprintf(&whole, format, again) == length) {
        char *cut = error->message + size - KEPT_END_BYTES - sizeof CUT_MARK;

        stpcpy(stpcpy(cut, CUT_MARK), whole + length - KEPT_END_BYTES);
        free(whole);
    }
    va_end(again);
}

bool error_set_as(struct error *error, enum error_code code, const char *format, ...)
{
    va_list arguments;

    va_start(arguments, format);
    format_message(error, format, arguments);
    va_end(arguments);
    error->code = code;
    return false;
}

bool error_wrap(struct error *error, const char *format, ...)
{
    const struct error cause = *error;
    struct error context;

    TEXT_FORMAT_INTO(context.message, format);
    return error_set_as(error, cause.code, "%s: %s", context.message, cause.message);
}

bool error_append(struct error *error, const char *format, ...)
{
    const size_t used = strlen(error->message);
    va_list arguments;

    va_start(arguments, format);
    vsnprintf(error->message + used, sizeof error->message - used, format, arguments);
    va_end(arguments);
    return false;
}
