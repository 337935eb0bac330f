/* The parts of the JSON that `gridlog job`, `jobs` and `waste` are made of; see also figures.h. */
#ifndef GRIDLOG_QUERY_API_JOB_JSON_H
#define GRIDLOG_QUERY_API_JOB_JSON_H

#include "lib/analysis/job_array.h"
#include "lib/analysis/lists/job_figures.h"
#include "lib/analysis/lists/job_sum.h"
#include "lib/store/read/job_filter.h"
#include "query/api/reply.h"
#include "query/api/request.h"

/* Begins a reply as request_cluster does, and fills in the scope of its analyses. */
json_object *jobs_begin_reply(struct store *store, const struct request *request,
                              struct analysis_scope *scope, struct error *error);

/* A wrapped task has the same keys as a job, and null for those that only the scheduler gives. */
json_object *result_describe(const struct job_analysis *analysis, int64_t now);

/* What every entry of `jobs` and `job` has: shares, waste and the roofline's point. */
void job_brief_put(const struct request *request, const struct job_row *row, json_object *entry);

/* Puts `finding_names`, of a bit for each rule. */
void job_findings_put_names(uint64_t findings, json_object *entry);

/* The second turns the entry of one of an array's tasks into that of them all. */
void job_sum_put(const struct job_sum *sum, json_object *entry);
void job_sum_put_array(const struct job_sum *sum, int64_t array, json_object *entry);

/* The summary of an array's attempts, which are oldest first. */
json_object *job_array_describe(const struct analysis_scope *scope, const attempt_rows *attempts);

/* By the filter's order and direction. */
void job_tasks_sort(const struct analysis_scope *scope, const struct job_filter *filter,
                    attempt_rows *tasks);

/* The values of --sort, by enum job_order, ending in NULL. */
extern const char *const job_order_names[];

/* Puts `measured`, `hosts`, `steps` and `step_totals` into an entry. */
void measured_put(struct store *store, const struct job_analysis *analysis, json_object *entry);

/* Puts `request`, `widest_step` and `whole_seconds`. */
void job_request_put(const struct job_analysis *analysis, struct step_extent steps,
                     json_object *entry);

/* Both put `findings` and `unchecked`. */
void findings_put(const struct analysis_scope *scope, const struct job_analysis *analysis,
                  json_object *entry);
void findings_put_array(const struct job_array *array, json_object *entry);

struct advice;

/* A finding, with its part of the advice. */
json_object *findings_describe(const struct verdict *verdict, int rule,
                               const struct advice *advice);

/* Puts `sbatch` and `remove`: the changes that go with any of these causes. */
void findings_put_lines(const struct advice *advice, unsigned causes, json_object *entry);

/*
 * Puts `series` into an entry, by the request's bucket, hosts, start and end; null if no node
 * measured it. This many attempts share the limit on cells.
 */
MUST_CHECK bool job_series_put(const struct analysis_scope *scope, const struct request *request,
                               const struct job_analysis *analysis, size_t attempts,
                               json_object *entry, struct error *error);

/* Null where its state says it all. The other three are as the scheduler gave them. */
json_object *cause_describe(const struct job_analysis *analysis, const char *reason,
                            int64_t exit_code, int64_t signal);

#endif
