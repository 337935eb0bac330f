/* The reply of `gridlog job`, for people. Everything is drawn from its JSON. */
#ifndef GRIDLOG_QUERY_CLI_REPORT_REPORT_H
#define GRIDLOG_QUERY_CLI_REPORT_REPORT_H

#include <math.h>

#include "lib/analysis/quantity.h"
#include "query/cli/command.h"
#include "query/cli/report/terminal.h"

/* Where the text after a line's label begins. */
#define REPORT_INDENT 9

/* Attempts `first` to `last` of the array are of one job; the last is shown in full. */
void report_attempts(struct terminal *pen, json_object *attempts, size_t first, size_t last);

void report_array(struct terminal *pen, json_object *reply);
void report_comparison(struct terminal *pen, json_object *reply);
void report_series(json_object *attempts, enum format format);

/* The `findings` and `unchecked` of an attempt or an array. */
void report_findings(struct terminal *pen, json_object *entry);

/* A line for each thing that the attempt used. */
void report_gauges(struct terminal *pen, json_object *attempt);

void report_label(struct terminal *pen, const char *label);
json_object *report_figure(json_object *attempt, const char *key);
struct quantity report_limit(json_object *attempt);
enum ink report_ink_of_state(const char *state);

#endif
