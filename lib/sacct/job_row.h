/* Converts a job's row of an sacct dump into an attempt record. */
#ifndef GRIDLOG_SACCT_JOB_ROW_H
#define GRIDLOG_SACCT_JOB_ROW_H

#include "lib/record/kinds/attempt.h"
#include "lib/sacct/columns.h"
#include "lib/sacct/gres.h"
#include "lib/sacct/timestamp.h"

struct job_row {
    /* It borrows from the row and this struct. Its header and source are left to the caller. */
    struct record attempt;

    /* For a running job: its start, which may yet be ambiguous, and how long before the dump. */
    struct timestamp start;
    int64_t age_ms;

    char tasks[64];
    char gpu_types[GRES_TYPES_SIZE];
};

enum job_row_verdict {
    JOB_ROW_READ,
    JOB_ROW_WRONG,
    JOB_ROW_OUT_OF_ZONE,  /* its times cannot be of the local zone */
    JOB_ROW_NEEDS_ORDER,  /* of day and month */
    JOB_ROW_NEEDS_COLUMN, /* the error names it */
};

enum job_row_verdict job_row_read(const struct row *row, enum date_order *order,
                                  struct job_row *parsed, struct error *error);

#endif
