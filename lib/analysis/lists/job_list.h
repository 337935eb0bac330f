/* Lists the jobs of a cluster that match a filter, in its order. */
#ifndef GRIDLOG_ANALYSIS_JOB_LIST_H
#define GRIDLOG_ANALYSIS_JOB_LIST_H

#include "lib/analysis/lists/job_figures.h"
#include "lib/store/read/job_choice.h"

/*
 * The figures are in `row`: job_row_get(row, ROW_CPU_PCT). The analysis has the attempt, its
 * record, hosts, state and times, but may lack match, stats and diagnosis. Both last for the call.
 * Returning false ends the visit.
 */
typedef bool job_list_visitor(void *context, const struct job_analysis *analysis,
                              const struct job_row *row);

void job_list_visit(const struct analysis_scope *scope, const struct job_filter *filter,
                    job_list_visitor *visit, void *context);

/*
 * Visits in any order the rows of the jobs that ran between the filter's times, and perhaps of some
 * that did not. Columns other than the wanted and ROW_ATTEMPT may be left unknown.
 */
void job_list_scan(const struct analysis_scope *scope, const struct job_filter *filter,
                   struct job_row_columns wanted, job_row_visitor *visit, void *context);

/* Whether any job that the reader may see matches. */
bool job_list_knows(const struct analysis_scope *scope, const struct job_filter *filter);

#endif
