/* Answers the query `job`: the JSON report of one job or array, or of two to compare. */
#include <stdlib.h>
#include <string.h>

#include "query/api/job/figures.h"
#include "query/api/job/job_id.h"
#include "query/api/job/job_json.h"
#include "query/api/parts/parts.h"
#include "query/api/reads.h"

/* Past this many attempts, their figures have no profiles. */
#define MOST_PROFILED 64

#define MOST_OUTLIERS 100
#define DEFAULT_LIMIT 100

struct report {
    struct analysis_scope scope;
    const struct request *request;
    const char *cluster;
    int64_t offset, limit; /* of an array's attempts */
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
    job_brief_put(report->request, &row, entry);
    figures_put(&analysis->stats, attempts <= MOST_PROFILED, entry);
    reply_put(entry, "memory_need",
              figures_describe_memory_need(&analysis->stats, report->scope.thresholds));
    findings_put(&report->scope, analysis, entry);
    measured_put(report->scope.store, analysis, entry);
    if (request_text(report->request, "detail") != NULL &&
        !job_detail_put(&report->scope, report->request, analysis, entry, report->error))
        return false;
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

        json_object *parts = reply_put(entry, "by_task", reply_array());
        for (size_t part = 0; part < spread->parts; part++)
            reply_append(parts, reply_real(spread->by_task[part], spread->decimals));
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

static json_object *describe_array(const struct analysis_scope *scope, const attempt_rows *attempts)
{
    json_object *object = reply_object();
    struct job_array array;

    job_array_open(&array, scope, attempts);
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
    findings_put_array(&array, object);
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

/* Several tasks of an array, or components of a heterogeneous job. */
static bool is_several(const attempt_rows *results)
{
    for (size_t i = 1; i < results->count; i++) {
        if (strchr(results->items[i]->label, '+') != NULL && results->items[i]->job != ABSENT &&
            strcmp(results->items[i]->label, results->items[0]->label) != 0)
            return true;
    }
    return is_array(results);
}

static bool put_unlisted(const struct report *report, const char *id, json_object *object)
{
    int64_t job;
    struct job_analysis *analysis =
        number_parse(id, 0, &job) ? job_analysis_open_unlisted(&report->scope, job) : NULL;

    if (analysis == NULL)
        return error_set_as(
            report->error, ERROR_NOT_FOUND,
            "the cluster %s has no job '%s'; 'gridlog jobs' lists those that it has",
            report->cluster, id);

    const bool is_read = add_attempt(report, analysis, job, 1, reply_get(object, "attempts"));
    job_analysis_close(analysis);
    return is_read;
}

/* Of an array only a page, and the summary with the first page. */
static bool put_attempts(const struct report *report, const char *id, const attempt_rows *results,
                         json_object *object)
{
    const bool is_paged = is_array(results);
    const int64_t count = number_max((int64_t)results->count, 1);
    const int64_t first = is_paged ? number_min(report->offset, count) : 0;
    const int64_t end =
        is_paged && report->limit > 0 ? first + number_min(report->limit, count - first) : count;
    bool is_read = true;

    reply_put(object, "array",
              is_paged && first == 0 ? describe_array(&report->scope, results) : NULL);
    reply_put(object, "attempt_count", reply_number(count));
    reply_put(object, "has_more", json_object_new_boolean(end < count));
    reply_put(object, "next_offset", reply_number(end < count ? end : ABSENT));

    json_object *entries = reply_put(object, "attempts", reply_array());
    if (results->count == 0)
        return put_unlisted(report, id, object);
    for (int64_t i = first; is_read && i < end; i++) {
        struct job_analysis *analysis = job_analysis_open(&report->scope, results->items[i]);

        is_read = add_attempt(report, analysis, ABSENT, (size_t)count, entries);
        job_analysis_close(analysis);
        if (is_read && is_paged)
            request_flush_rows(report->request, report->scope.store, object, "attempts");
    }
    return is_read;
}

static bool put_job(const struct report *report, const char *id, json_object *object)
{
    const struct analysis_scope *scope = &report->scope;
    attempt_rows results = {0};
    int64_t earlier;

    job_id_find(scope->store, scope->cluster, id, scope->now, &results, &earlier);
    reply_put(object, "id", reply_text(id));
    reply_put(object, "earlier_use", reply_time(earlier));

    const bool is_read =
        request_text(report->request, "compare") != NULL && is_several(&results)
            ? error_set(report->error,
                        "--compare: '%s' is several jobs; name one of them, such as %s", id,
                        results.items[0]->label)
            : put_attempts(report, id, &results, object);
    jobs_free_attempts(&results);
    return is_read;
}

static bool check_flags(const struct request *request, struct error *error)
{
    static const char *const of_series[] = {"bucket", "start", "end", "hosts"};
    const bool has_detail = request_text(request, "detail") != NULL; /* which takes the last too */

    for (size_t i = 0; i < COUNT_OF(of_series) - has_detail; i++) {
        if (request_text(request, of_series[i]) != NULL && request_text(request, "series") == NULL)
            return error_set(error, "--%s applies to a series; add --series", of_series[i]);
    }
    return true;
}

json_object *read_job(struct store *store, const struct request *request, struct error *error)
{
    const char *other = request_text(request, "compare");
    struct report report = {.request = request, .limit = DEFAULT_LIMIT, .error = error};
    const bool is_valid = check_flags(request, error) &&
                          request_count(request, "offset", &report.offset, error) &&
                          request_count(request, "limit", &report.limit, error);
    json_object *reply = is_valid ? jobs_begin_reply(store, request, &report.scope, error) : NULL;

    if (reply == NULL)
        return NULL;
    report.cluster = reply_get_text(reply, "cluster");
    if (request_time(request, "as-ended", &report.scope.ended_at, error) &&
        put_job(&report, request_text(request, "operand"), reply) &&
        (other == NULL || put_job(&report, other, reply_put(reply, "compare", reply_object()))))
        return reply;
    json_object_put(reply);
    return NULL;
}
