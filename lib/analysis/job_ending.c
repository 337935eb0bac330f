#include "lib/analysis/job_ending.h"

#include <string.h>

#include "lib/analysis/job_steps.h"

void job_ending_assume(struct job_analysis *analysis, struct store *store, int64_t ended_at)
{
    const incarnations *own = &analysis->match.own;

    if (strcmp(analysis->state, "RUNNING") != 0)
        return;

    struct job_steps steps = job_steps_read(store, own);
    analysis->is_as_ended = analysis->stats.has_completed = true;
    for (size_t i = 0; i < steps.totals.count; i++)
        analysis->stats.has_completed &= steps.totals.items[i].failed != 1;
    job_steps_free(&steps);
    for (size_t i = 0; i < own->count; i++) {
        struct record *values = own->items[i].summary.values;

        if (record_get(values, JOB_CLOSED) == JOB_GOES_ON && values->at >= ended_at)
            record_set(values, JOB_CLOSED, JOB_CLOSED_EXACT);
    }
}
