/* Scans a period's job rows from their hourly packs, which is several times quicker. */
#ifndef GRIDLOG_STORE_READ_JOB_PACKS_H
#define GRIDLOG_STORE_READ_JOB_PACKS_H

#include "lib/store/read/job_choice.h"

/* As job_choice_scan, which it calls for what the packs cannot answer. */
void job_packs_scan(struct store *store, const struct job_choice *choice,
                    struct job_row_columns wanted, job_row_visitor *visit, void *context);

#endif
