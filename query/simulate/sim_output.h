/* Where simulated lines go: standard output, or RELP connections. Calls wait for the reader. */
#ifndef GRIDLOG_QUERY_SIMULATE_SIM_OUTPUT_H
#define GRIDLOG_QUERY_SIMULATE_SIM_OUTPUT_H

#include "lib/record/record.h"

struct sim_output;

/* With a NULL centre, standard output. */
struct sim_output *sim_output_open(const char *centre, size_t connections, struct error *error);

/* A sender always uses the same connection. After a failure, lines are no longer taken. */
void sim_output_put(struct sim_output *output, size_t sender, const struct record *record);

void sim_output_flush(struct sim_output *output);
bool sim_output_has_failed(const struct sim_output *output);

/* True if every line was written, or acknowledged by the centre. */
MUST_CHECK bool sim_output_close(struct sim_output *output, int64_t *lines, struct error *error);

#endif
