/* Escapes and hashes text that may hold any bytes. */
#ifndef GRIDLOG_BASE_TEXT_H
#define GRIDLOG_BASE_TEXT_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define TEXT_ESCAPED_SIZE(length) (4 * (length) + 1)

/* In a function whose arguments follow `format`: prints them into an array, cut to fit. */
#define TEXT_FORMAT_INTO(array, format) \
    do { \
        va_list arguments; \
        va_start(arguments, format); \
        vsnprintf(array, sizeof(array), format, arguments); \
        va_end(arguments); \
    } while (0)

enum text_use {
    TEXT_FOR_STORE,    /* valid UTF-8 */
    TEXT_FOR_TERMINAL, /* and no control characters */
};

/* Copies text, with each byte that does not suit the use written as \xNN. Returns the length. */
size_t text_escape(char *escaped, size_t size, const char *text, enum text_use use);

/* Whether a UTF-8 text matches a shell pattern in any letter case. */
bool text_matches_any_case(const char *pattern, const char *text);

/* For telling texts apart in tables; not proof against forgery. */
uint64_t text_hash(const char *bytes, size_t length);

static inline const char *text_or_empty(const char *text)
{
    return text != NULL ? text : "";
}

#endif
