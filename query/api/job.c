#include <string.h>

#include "lib/store/read/ticks.h"
#include "query/api/figures.h"
#include "query/api/findings.h"
#include "query/api/job_array.h"
#include "query/api/job_id.h"
#include "query/api/job_series.h"
#include "query/api/measured.h"
#include "query/api/reads.h"
#include "query/api/result.h"

/* Past this many attempts, their figures have no profiles. */
#define MOST_PROFILED 64

struct report {
    struct inquiry inquiry;
    const struct request *request;
    struct error *error;
    size_t attempts;
};

static json_object *describe_accounting(const struct record *attempt)
{
    json_object *accounting = reply_object();
    bool has_any = false;

    for (int field = ATTEMPT_CPU_USER_US; field <= ATTEMPT_STEPS; field++) {
        reply_put(accounting, kind_attempt.fields[field].name,
                  reply_number(record_get(attempt, field)));
        has_any = has_any || record_get(attempt, field) != ABSENT;
    }
    if (has_any)
        return accounting;
    json_object_put(accounting);
    return NULL;
}

static bool put_use(const struct report *report, const struct dossier *dossier, json_object *entry)
{
    figures_put_brief(dossier, report->inquiry.thresholds, entry);
    figures_put(&dossier->facts, report->attempts <= MOST_PROFILED, entry);
    findings_put(dossier->has_started ? &dossier->diagnosis : NULL, entry);
    measured_describe(report->inquiry.store, dossier, entry);
    return request_text(report->request, "series") == NULL ||
           job_series_put(&report->inquiry, report->request, dossier, report->attempts, entry,
                          report->error);
}

static bool add_attempt(const struct report *report, const struct result *result,
                        json_object *attempts)
{
    const struct inquiry *inquiry = &report->inquiry;
    struct dossier dossier;
    bool is_added = true;

    dossier_open(&dossier, inquiry, result);
    if (dossier.record != NULL) {
        json_object *entry =
            reply_append(attempts, result_describe(result, dossier.record, &dossier.hosts,
                                                   inquiry->now, inquiry->horizon));

        reply_put(entry, "accounting",
                  result->job != ABSENT ? describe_accounting(dossier.record) : NULL);
        is_added = put_use(report, &dossier, entry);
    }
    dossier_close(&dossier);
    return is_added;
}

static bool add_unlisted(const struct report *report, int64_t job, json_object *attempts)
{
    struct dossier dossier;
    char id[NUMBER_TEXT_SIZE];
    bool is_added = true;

    dossier_open_unlisted(&dossier, &report->inquiry, job);
    if (dossier.has_started) {
        json_object *entry = reply_append(attempts, reply_object());

        number_format(id, job, 0);
        reply_put(entry, "id", reply_text(id));
        reply_put(entry, "job", reply_number(job));
        reply_put(entry, "state", NULL);
        reply_put(entry, "started", reply_time(dossier.facts.since));
        reply_put(entry, "elapsed_seconds", reply_real(dossier.facts.seconds, 3));
        is_added = put_use(report, &dossier, entry);
    }
    dossier_close(&dossier);
    return is_added;
}

/* Several workunits, which are not the components of a heterogeneous job. */
static bool is_array(const job_results *results)
{
    for (size_t i = 0; i < results->count; i++) {
        const struct result *result = results->items[i];

        if (result->job != ABSENT && strchr(result->label, '+') != NULL)
            return false;
        if (strcmp(result->workunit, results->items[0]->workunit) != 0)
            return true;
    }
    return false;
}

static bool describe_job(struct report *report, const char *id, const char *cluster,
                         json_object *object)
{
    const struct inquiry *inquiry = &report->inquiry;
    job_results results = {0};
    bool is_read = true;
    int64_t number;

    job_id_find(inquiry->store, inquiry->cluster, id, inquiry->now, &results, &number);
    report->attempts = results.count > 0 ? results.count : 1;
    reply_put(object, "id", reply_text(id));
    reply_put(object, "earlier_use", reply_time(number));

    json_object *attempts = reply_put(object, "attempts", reply_array());
    for (size_t i = 0; i < results.count && is_read; i++)
        is_read = add_attempt(report, results.items[i], attempts);
    if (results.count == 0 && number_parse(id, 0, &number))
        is_read = add_unlisted(report, number, attempts);
    reply_put(object, "array",
              is_read && is_array(&results) ? job_array_describe(attempts, inquiry->thresholds)
                                            : NULL);
    jobs_free_results(&results);
    return is_read &&
           (reply_length(attempts) > 0 ||
            error_set_as(report->error, ERROR_NOT_FOUND,
                         "the cluster %s has no job '%s'; 'gridlog jobs' lists those that it has",
                         cluster, id));
}

static bool check_one_run(json_object *job, struct error *error)
{
    json_object *attempts = reply_get(job, "attempts");
    json_object *last = reply_at(attempts, reply_length(attempts) - 1);
    const bool has_components = reply_get_number(last, "het_offset") !=
                                reply_get_number(reply_at(attempts, 0), "het_offset");

    return (reply_get(job, "array") == NULL && !has_components) ||
           error_set(error, "--compare: '%s' is several jobs; name one of them, such as %s",
                     reply_get_text(job, "id"), reply_get_text(reply_at(attempts, 0), "id"));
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
    struct report report = {
        {store, .now = request->now, .thresholds = request->thresholds}, request, error, 0};
    const char *other = request_text(request, "compare");
    json_object *reply = check_flags(request, error)
                             ? request_cluster(store, request, &report.inquiry.cluster, error)
                             : NULL;

    if (reply == NULL)
        return NULL;
    report.inquiry.horizon = ticks_horizon(store, report.inquiry.cluster, request->now);

    const char *cluster = reply_get_text(reply, "cluster");
    bool is_read = describe_job(&report, request_text(request, "operand"), cluster, reply);
    if (is_read && other != NULL) {
        json_object *compared = reply_put(reply, "compare", reply_object());

        is_read = check_one_run(reply, error) && describe_job(&report, other, cluster, compared) &&
                  check_one_run(compared, error);
    }
    if (is_read)
        return reply;
    json_object_put(reply);
    return NULL;
}
