/* Answers the query `job`: the JSON report of one job or array, or of two to compare. */
#include <stdlib.h>
#include <string.h>

#include "query/api/figures.h"
#include "query/api/job_id.h"
#include "query/api/job_json.h"
#include "query/api/reads.h"

/* Past this many attempts, their figures have no profiles. */
#define MOST_PROFILED 64

#define MOST_OUTLIERS 100

struct report {
    struct analysis_scope scope;
    const struct request *request;
    const char *cluster;
    struct error *error;
};

static json_object *describe_accounting(const struct job_analysis *analysis)
{
    const struct record *attempt = analysis->stats.is_slurms ? analysis->record : NULL;
    json_object *accounting = reply_object();
    bool has_any = false;

    for (int field = ATTEMPT_CPU_USER_US; attempt != NULL && field <= ATTEMPT_STEPS; field++) {
        reply_put(accounting, kind_attempt.fields[field].name,
                  reply_number(record_get(attempt, field)));
        has_any = has_any || record_get(attempt, field) != ABSENT;
    }
    if (has_any)
        return accounting;
    json_object_put(accounting);
    return NULL;
}

static json_object *describe_unlisted(const struct job_analysis *analysis, int64_t job)
{
    json_object *entry = reply_object();
    char id[NUMBER_TEXT_SIZE];

    number_format(id, job, 0);
    reply_put(entry, "id", reply_text(id));
    reply_put(entry, "job", reply_number(job));
    reply_put(entry, "state", NULL);
    reply_put(entry, "started", reply_time(analysis->stats.since));
    reply_put(entry, "elapsed_seconds", reply_real(analysis->stats.seconds, 3));
    return entry;
}

/* `job` is the raw id, for a job that only its nodes know. */
static bool add_attempt(const struct report *report, const struct job_analysis *analysis,
                        int64_t job, size_t attempts, json_object *entries)
{
    json_object *entry = reply_append(entries, analysis->result != NULL
                                                   ? result_describe(analysis, report->scope.now)
                                                   : describe_unlisted(analysis, job));

    if (analysis->result != NULL)
        reply_put(entry, "accounting", describe_accounting(analysis));
    const struct job_row row = job_figures_of(analysis, report->scope.thresholds);
    job_brief_put(&row, entry);
    figures_put(&analysis->stats, attempts <= MOST_PROFILED, entry);
    findings_put(analysis->diagnosis.verdicts, NULL, entry);
    measured_put(report->scope.store, analysis, entry);
    return request_text(report->request, "series") == NULL ||
           job_series_put(&report->scope, report->request, analysis, attempts, entry,
                          report->error);
}

static void put_spreads(const struct job_array *array, json_object *object)
{
    json_object *spreads = reply_put(object, "spreads", reply_object());
    json_object *outliers = reply_put(object, "outliers", reply_array());

    for (int i = 0; i < ARRAY_SPREADS; i++) {
        const struct array_spread *spread = &array->spreads[i];
        json_object *entry =
            reply_put(spreads, spread->name, spread->tasks > 0 ? reply_object() : NULL);

        if (entry == NULL)
            continue;
        reply_put(entry, "tasks", reply_number((int64_t)spread->tasks));
        reply_put(entry, "least", reply_real(spread->least, spread->decimals));
        reply_put(entry, "median", reply_real(spread->median, spread->decimals));
        reply_put(entry, "greatest", reply_real(spread->greatest, spread->decimals));
    }
    for (size_t i = 0; i < array->outliers.count && i < MOST_OUTLIERS; i++) {
        const struct array_outlier *outlier = &array->outliers.items[i];
        json_object *entry = reply_append(outliers, reply_object());

        reply_put(entry, "id", reply_text(outlier->id));
        reply_put(entry, "measure", reply_text(outlier->spread->name));
        reply_put(entry, "value", reply_real(outlier->value, outlier->spread->decimals));
        reply_put(entry, "median", reply_real(outlier->spread->median, outlier->spread->decimals));
    }
    reply_put(object, "outlier_count", reply_number((int64_t)array->outliers.count));
}

static json_object *describe_array(const job_analyses *attempts,
                                   const struct thresholds *thresholds)
{
    json_object *object = reply_object();
    struct job_array array;

    job_array_open(&array, attempts, thresholds);
    reply_put(object, "tasks", reply_number(array.tasks));

    json_object *states = reply_put(object, "states", reply_object());
    for (size_t i = 0; i < array.states.count; i++)
        reply_put(states, array.states.items[i].name, reply_number(array.states.items[i].tasks));
    reply_put(object, "core_seconds", reply_real(array.core_seconds, 3));
    reply_put(object, "gpu_seconds", reply_real(array.gpu_seconds, 3));
    reply_put(object, "wasted_core_hours", reply_real(array.wasted_core_hours, 3));
    reply_put(object, "wasted_gpu_hours", reply_real(array.wasted_gpu_hours, 3));
    reply_put(object, "coverage_pct", reply_real(array.coverage_pct, 1));
    put_spreads(&array, object);

    json_object *failed = reply_put(object, "failed", reply_array());
    for (size_t i = 0; i < array.failed.count; i++)
        reply_append(failed, reply_text(array.failed.items[i]));
    findings_put(array.verdicts, &array, object);
    job_array_close(&array);
    return object;
}

/* Several workunits, which are not the components of a heterogeneous job. */
static bool is_array(const attempt_rows *results)
{
    for (size_t i = 0; i < results->count; i++) {
        const struct attempt_row *result = results->items[i];

        if (result->job != ABSENT && strchr(result->label, '+') != NULL)
            return false;
        if (strcmp(result->job_key, results->items[0]->job_key) != 0)
            return true;
    }
    return false;
}

static int64_t het_offset(const struct job_analysis *analysis)
{
    return analysis->record != NULL && analysis->stats.is_slurms
               ? record_get(analysis->record, ATTEMPT_HET_OFFSET)
               : ABSENT;
}

static bool put_job(const struct report *report, const char *id, json_object *object)
{
    const struct analysis_scope *scope = &report->scope;
    attempt_rows results = {0};
    job_analyses attempts = {0};
    struct job_analysis *unlisted;
    int64_t earlier;
    int64_t job = ABSENT;

    job_id_find(scope->store, scope->cluster, id, scope->now, &results, &earlier);
    for (size_t i = 0; i < results.count; i++)
        VECTOR_PUSH(&attempts, job_analysis_open(scope, results.items[i]));
    if (results.count == 0 && number_parse(id, 0, &job) &&
        (unlisted = job_analysis_open_unlisted(scope, job)) != NULL)
        VECTOR_PUSH(&attempts, unlisted);
    reply_put(object, "id", reply_text(id));
    reply_put(object, "earlier_use", reply_time(earlier));

    json_object *entries = reply_put(object, "attempts", reply_array());
    const bool is_several =
        results.count > 1 &&
        (is_array(&results) ||
         het_offset(attempts.items[0]) != het_offset(attempts.items[attempts.count - 1]));
    bool is_read =
        attempts.count > 0 ||
        error_set_as(report->error, ERROR_NOT_FOUND,
                     "the cluster %s has no job '%s'; 'gridlog jobs' lists those that it has",
                     report->cluster, id);

    /* The array comes first, so that each attempt's memory is free for the JSON of the next. */
    reply_put(object, "array",
              is_array(&results) ? describe_array(&attempts, scope->thresholds) : NULL);
    for (size_t i = 0; i < attempts.count; i++) {
        is_read = is_read && add_attempt(report, attempts.items[i], job, attempts.count, entries);
        job_analysis_close(attempts.items[i]);
    }
    if (is_read && is_several && request_text(report->request, "compare") != NULL)
        is_read = error_set(report->error,
                            "--compare: '%s' is several jobs; name one of them, such as %s", id,
                            results.items[0]->label);
    free((void *)attempts.items);
    jobs_free_attempts(&results);
    return is_read;
}

static bool check_flags(const struct request *request, struct error *error)
{
    static const char *const of_series[] = {"bucket", "hosts", "start", "end"};

    for (size_t i = 0; i < COUNT_OF(of_series); i++) {
        if (request_text(request, of_series[i]) != NULL && request_text(request, "series") == NULL)
            return error_set(error, "--%s applies to a series; add --series", of_series[i]);
    }
    return true;
}

json_object *read_job(struct store *store, const struct request *request, struct error *error)
{
    const char *other = request_text(request, "compare");
    struct report report = {.request = request, .error = error};
    json_object *reply =
        check_flags(request, error) ? jobs_begin_reply(store, request, &report.scope, error) : NULL;

    if (reply == NULL)
        return NULL;
    report.cluster = reply_get_text(reply, "cluster");
    if (put_job(&report, request_text(request, "operand"), reply) &&
        (other == NULL || put_job(&report, other, reply_put(reply, "compare", reply_object()))))
        return reply;
    json_object_put(reply);
    return NULL;
}
