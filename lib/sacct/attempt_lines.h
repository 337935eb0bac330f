/* Cuts an attempt's texts and splits its node list, so that its lines are within the limits. */
#ifndef GRIDLOG_SACCT_ATTEMPT_LINES_H
#define GRIDLOG_SACCT_ATTEMPT_LINES_H

#include "lib/record/record.h"

/* The record lasts for the call. The sink may set its stream and seq, as producer_put does. */
typedef void attempt_lines_sink(void *context, struct record *record);

/*
 * Takes an attempt whose texts have any length and any bytes; its cluster and host must be within
 * their limits. Hands the sink records that line_format accepts: placements, if the node list is
 * too long, and then the attempt. Texts are cut to their limits, between UTF-8 characters. A
 * node list that is no host list is left out.
 */
void attempt_lines_attempt(const struct record *attempt, attempt_lines_sink *sink, void *context);

/* The length of the text's longest start that has at most this many bytes and whole characters. */
size_t attempt_lines_cut_length(const char *text, size_t most);

#endif
