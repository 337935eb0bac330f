/*
 * Holds a dump's pending and running jobs in a temporary file.
 * Their lines carry the time of the dump, which is known only once all of it is read.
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

/* The start and age are as in struct job_row. */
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
