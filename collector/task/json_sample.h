/* Reads a node sample, written as one JSON object, into a `tasks` record. */
#ifndef GRIDLOG_COLLECTOR_TASK_JSON_SAMPLE_H
#define GRIDLOG_COLLECTOR_TASK_JSON_SAMPLE_H

#include "lib/record/record.h"

struct sample_parser;

/* The epoch is for samples that do not state their own. */
struct sample_parser *sample_parser_open(int64_t epoch_ms);

/* The line is terminated. The record borrows from the parser until its next call. */
MUST_CHECK bool sample_parse(struct sample_parser *parser, const char *line, size_t length,
                             struct record *record, struct error *error);

void sample_parser_close(struct sample_parser *parser);

#endif
