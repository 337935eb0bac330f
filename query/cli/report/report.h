/* The terminal output of `gridlog job`, drawn from its JSON reply. */
#ifndef GRIDLOG_QUERY_CLI_REPORT_REPORT_H
#define GRIDLOG_QUERY_CLI_REPORT_REPORT_H

#include <math.h>

#include "lib/analysis/quantity.h"
#include "lib/record/job_metrics.h"
#include "query/cli/command.h"
#include "query/cli/report/terminal.h"

/* Where the text after a line's label begins. */
#define REPORT_INDENT 9

/* Of one job's attempts, the one that the report is about. */
size_t report_find_chosen(json_object *attempts, size_t first, size_t last);

/* Attempts `first` to `last` of the array are of one job; the last is shown in full. */
void report_attempts(struct terminal *term, json_object *attempts, size_t first, size_t last);

void report_array(struct terminal *term, json_object *reply);
void report_comparison(struct terminal *term, json_object *reply);
void report_series(json_object *attempts, enum format format);
void report_detail(struct terminal *term, json_object *attempt);
void report_detail_csv(json_object *attempts);

/* The `findings` and `unchecked` of an attempt or an array. */
void report_findings(struct terminal *term, json_object *entry);

/* A line for each thing that the attempt used. */
void report_gauges(struct terminal *term, json_object *attempt);

typedef struct quantity quantity_format(double number);

/* By a metric's style, the format of its value; for a rate, of its total over the run. */
extern quantity_format *const report_amount_formats[];

void report_label(struct terminal *term, const char *label);
json_object *report_figure(json_object *attempt, const char *key);
struct quantity report_limit(json_object *attempt);
enum ink report_ink_of_state(const char *state);

#endif
