/* A job's or an array's report in a mail, drawn from the JSON of `gridlog job`. */
#ifndef GRIDLOG_QUERY_NOTIFY_JOB_REPORT_H
#define GRIDLOG_QUERY_NOTIFY_JOB_REPORT_H

#include "query/api/reply.h"
#include "query/notify/site.h"

/* Whether no later attempt at the same job, task or component is among them. */
bool job_report_is_last_attempt(json_object *attempts, size_t index);

void job_report_add(struct document *document, const struct config *config, json_object *reply);

/* A finding's advice, with the lines to set and the options to remove. */
void job_report_add_advice(struct document *document, json_object *finding);

/* "120 core-hours", "8 GPU-hours", or both. */
struct excerpt job_report_hours(double core_hours, double gpu_hours);

#endif
