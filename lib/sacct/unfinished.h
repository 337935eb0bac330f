/*
 * A dump's pending and running jobs. Their lines bear the dump's own time, which shows only when
 * all of it is read, so they wait in a temporary file.
 */
#ifndef GRIDLOG_SACCT_UNFINISHED_H
#define GRIDLOG_SACCT_UNFINISHED_H

#include <stdio.h>

#include "lib/sacct/attempt_lines.h"
#include "lib/sacct/timestamp.h"

/* Zero it to begin. */
struct unfinished {
    FILE *file;
    int64_t count;
    int64_t clock; /* the dump's time, if a running job has shown it beyond doubt; else 0 */
};

/* The start and age are an entry's. */
MUST_CHECK bool unfinished_hold(struct unfinished *unfinished, const struct record *attempt,
                                struct timestamp start, int64_t age_ms, struct error *error);

/* Emits all that are held, as of `at`, and begins anew. */
MUST_CHECK bool unfinished_release(struct unfinished *unfinished, int64_t at,
                                   attempt_lines_sink *sink, void *context, struct error *error);

/* Emits one as of `at`, when the dump's time is known beforehand. */
void unfinished_emit(struct record *attempt, struct timestamp start, int64_t age_ms, int64_t at,
                     attempt_lines_sink *sink, void *context);

void unfinished_free(struct unfinished *unfinished);

#endif
