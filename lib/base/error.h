/* An error's message and code, passed up to the caller that can report it. */
#ifndef GRIDLOG_BASE_ERROR_H
#define GRIDLOG_BASE_ERROR_H

#include <stdbool.h>

#define MUST_CHECK __attribute__((warn_unused_result))
#define PRINTF_LIKE(format_at, first_at) __attribute__((format(printf, format_at, first_at)))

/* The exit statuses of every program, beside EXIT_SUCCESS and EXIT_FAILURE. */
#define EXIT_USAGE 2

/* For programs to branch on. gridlog(1) lists their names, which failed JSON replies carry. */
enum error_code {
    ERROR_FAILED,
    ERROR_BAD_REQUEST,
    ERROR_NOT_FOUND,
    ERROR_AMBIGUOUS_CLUSTER,
    ERROR_PRUNED,
    ERROR_TOO_LARGE,
    ERROR_UNAUTHORIZED,
    ERROR_FORBIDDEN,
    ERROR_BUSY,
    ERROR_STORE_FAILED,
};

struct error {
    char message[1024];
    enum error_code code;
};

/* All four return false, for `return error_set(...)`. The code of this one is ERROR_FAILED. */
#define error_set(error, ...) error_set_as(error, ERROR_FAILED, __VA_ARGS__)
bool error_set_as(struct error *error, enum error_code code, const char *format, ...)
    PRINTF_LIKE(3, 4);

/* Puts "CONTEXT: " before the message, and keeps the code. */
bool error_wrap(struct error *error, const char *format, ...) PRINTF_LIKE(2, 3);

/* Puts more after the message, as far as there is room. */
bool error_append(struct error *error, const char *format, ...) PRINTF_LIKE(2, 3);

#endif
