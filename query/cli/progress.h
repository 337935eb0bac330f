/*
 * Shows a long task's progress on standard error; a short task prints nothing.
 * On a terminal one line is redrawn; elsewhere a new one is printed every few seconds.
 */
#ifndef GRIDLOG_QUERY_CLI_PROGRESS_H
#define GRIDLOG_QUERY_CLI_PROGRESS_H

#include <stdbool.h>
#include <stdint.h>

struct progress {
    const char *unit; /* as in "lines" */
    int64_t began;
    int64_t due;
    bool is_drawn;
};

struct progress progress_begin(const char *unit);

/* `done` units so far in all; `position` of the `size` bytes of `name`, where 0 is unknown. */
void progress_update(struct progress *progress, const char *name, int64_t done, int64_t position,
                     int64_t size);

/* Takes the line off the terminal, before something else is printed. */
void progress_clear(struct progress *progress);

#endif
