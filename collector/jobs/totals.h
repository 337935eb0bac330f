/* A job's running totals, which never fall, even when a step ends or a counter restarts. */
#ifndef GRIDLOG_COLLECTOR_JOBS_TOTALS_H
#define GRIDLOG_COLLECTOR_JOBS_TOTALS_H

#include "collector/jobs/job.h"

/* Keeps what a step has used, before it is forgotten. */
void totals_carry_step(struct job *job, const struct layout *layout, const struct step *step);

/* These two follow a reading of the job and its steps. */
void totals_advance(struct job *job, const struct layout *layout);
void totals_advance_peak(struct job *job);

#endif
