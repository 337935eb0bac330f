/* Writes the poller's records to its output, and waits for a slow one, so that none is dropped. */
#ifndef GRIDLOG_COLLECTOR_SLURM_POLLER_POLLER_OUTPUT_H
#define GRIDLOG_COLLECTOR_SLURM_POLLER_POLLER_OUTPUT_H

#include "lib/config/config.h"
#include "lib/record/record.h"

struct poller_output;

/* It borrows the config. */
struct poller_output *poller_output_open(const struct config *config, struct error *error);

/* For a file that was rotated. */
void poller_output_reopen(struct poller_output *output);

/* Gives the record its header, and cuts its texts to fit. */
void poller_output_put(struct poller_output *output, struct record *record, int64_t at);

/*
 * Waits until the output has taken every line. False if the poller was asked to stop and the
 * output takes no more; from then on nothing is written.
 */
bool poller_output_flush(struct poller_output *output);

void poller_output_close(struct poller_output *output);

#endif
