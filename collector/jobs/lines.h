/* Turns a job's readings into `job` and `step` records. */
#ifndef GRIDLOG_COLLECTOR_JOBS_LINES_H
#define GRIDLOG_COLLECTOR_JOBS_LINES_H

#include "collector/jobs/job.h"

/* Makes the last reading the start of the next line's interval. */
void lines_mark(struct job *job);

/* These two make the job's line due, and then call lines_mark. */
void lines_fill_epoch(struct job *job, const struct sample *sample);
void lines_fill_last(struct job *job, const struct sample *sample);

/* Writes a step's line: with the notice of its end, or with NULL if it has vanished. */
void lines_put_step(const struct job *job, const struct step *step, const struct notice *notice,
                    struct sample *sample);

#endif
