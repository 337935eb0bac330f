/* Sums up the rows of a job's steps into fields of its attempt. */
#ifndef GRIDLOG_SACCT_STEPS_H
#define GRIDLOG_SACCT_STEPS_H

#include "lib/record/kinds/attempt.h"
#include "lib/sacct/columns.h"

/* Zero it for each job. */
struct step_sums {
    int64_t count;
    int64_t cpu_us; /* by TRESUsageInTot */
    int64_t task_peak_bytes;
    int64_t rounded_bytes; /* the most that a step can have had whose memory was rounded to 0 */
    int64_t peak_bytes;
    uint64_t signals; /* a bit for each that ended a step */
    bool has_bad_row; /* which may have been a step */
    bool has_batch;
    bool has_interactive;
    bool lacks_peak; /* a step had several tasks, and only one's memory is known */

    /* Of the steps that srun launched. A size is ABSENT once one step lacks it. */
    int64_t launched;
    int64_t next_number;
    int64_t tasks;
    int64_t cpus;
    int64_t nodes;
};

/* Fails, and adds nothing, if a cell cannot be read. */
MUST_CHECK bool step_sums_add(struct step_sums *sums, const char *id, const struct row *row,
                              struct error *error);

void step_sums_apply(const struct step_sums *sums, struct record *attempt);

#endif
