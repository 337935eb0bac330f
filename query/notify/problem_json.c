/* The JSON of a running job's problem, from which its mail and its event are made. */
#include <stdlib.h>

#include "lib/analysis/quantity.h"
#include "query/notify/job_report.h"
#include "query/notify/problems.h"

/* A job that has been idle for this share of its run never began to work. */
#define WHOLE_RUN 0.9

struct words {
    char *title; /* it follows the job's name */
    char *evidence;
    const char *advice;
};

/* What the idleness has cost, and can still cost. */
static struct excerpt tell_cost(const struct activity_job *job, double seconds, double cores,
                                double gpus)
{
    const double left = problem_seconds_left(job);
    struct excerpt cost;
    const int used = snprintf(cost.text, sizeof cost.text, "That is %.100s so far",
                              job_report_hours(cores * seconds / 3600, gpus * seconds / 3600).text);

    if (isfinite(left) && left > seconds / 10)
        snprintf(
            cost.text + used, sizeof cost.text - (size_t)used,
            ", and will be %.100s by its time limit, in %.20s.",
            job_report_hours(cores * (seconds + left) / 3600, gpus * (seconds + left) / 3600).text,
            site_duration(left).text);
    else
        snprintf(cost.text + used, sizeof cost.text - (size_t)used, ".");
    return cost;
}

static const char *tell_past(const struct activity_job *job, struct idle_time idle)
{
    if (idle.worked_before)
        return ", after working before";
    return 1000 * idle.seconds >= WHOLE_RUN * (double)job->elapsed_ms ? ", which is all of its run"
                                                                      : "";
}

static struct words tell_stalled(const struct activity_job *job, const struct symptom *symptom)
{
    const double gpus = (double)job->attempt->gpus;

    return (struct words){
        memory_printf("has done no work for %s", site_duration(symptom->seconds).text),
        memory_printf("It has used next to no CPU%s time and done next to no I/O for %s%s. %s",
                      gpus > 0 ? " or GPU" : "", site_duration(symptom->seconds).text,
                      tell_past(job, job->idle),
                      tell_cost(job, symptom->seconds, (double)job->attempt->cpus, gpus).text),
        job->idle.worked_before
            ? "Look at the end of its output for a deadlock, a dead rank or a prompt."
            : "Check that its program started, or whether it is a session that was left open."};
}

static struct words tell_idle_gpus(const struct activity_job *job, const struct symptom *symptom)
{
    const struct quantity gpus = quantity_count(symptom->count, "GPU");
    const bool works = job->idle.seconds == 0;

    return (struct words){
        memory_printf("has left %s idle for %s", gpus.text, site_duration(symptom->seconds).text),
        memory_printf("It has run next to nothing on its %s for %s%s. %s%s",
                      symptom->count > 1 ? gpus.text : "GPU", site_duration(symptom->seconds).text,
                      tell_past(job, job->gpu_idle),
                      works                   ? "Its CPUs are still at work. "
                      : job->idle.seconds > 0 ? "Its CPUs are idle too. "
                                              : "",
                      tell_cost(job, symptom->seconds, 0, symptom->count).text),
        !works ? "Look at the end of its output for a deadlock, a dead rank or a prompt, or "
                 "whether it is a session that was left open."
        : job->gpu_idle.worked_before
            ? "If its GPU work is over, run the rest as a job without GPUs next time."
            : "Check that the program is built for GPUs and finds them. If it needs none, submit "
              "it without GPUs."};
}

static struct words tell_some_gpus(const struct activity_job *job, const struct symptom *symptom)
{
    const struct quantity held = quantity_count((double)job->attempt->gpus, "GPU");

    return (struct words){
        memory_printf("leaves %.0f of its %s idle", symptom->count, held.text),
        memory_printf("At least %.0f of its %s ran next to nothing throughout the last %s. %s",
                      symptom->count, held.text, site_duration(symptom->seconds).text,
                      tell_cost(job, symptom->seconds, 0, symptom->count).text),
        "Give each rank a card of its own, or ask for fewer GPUs."};
}

static struct words tell_idle_nodes(const struct activity_job *job, const struct symptom *symptom)
{
    const double share = symptom->count / (double)job->node_count;

    return (struct words){
        memory_printf("leaves %.0f of its %zu nodes idle", symptom->count, job->node_count),
        memory_printf("%.0f of its %zu nodes %s done no work for %s. %s", symptom->count,
                      job->node_count, symptom->count > 1 ? "have" : "has",
                      site_duration(symptom->seconds).text,
                      tell_cost(job, symptom->seconds, share * (double)job->attempt->cpus,
                                share * (double)job->attempt->gpus)
                          .text),
        "A program runs on all nodes only if srun or mpirun starts it there. If it cannot use "
        "them, ask for fewer."};
}

static double seconds_to_limit(const struct activity_job *job, const struct symptom *symptom)
{
    return fmax(job->memory_limit_bytes - job->memory_bytes, 0) / symptom->bytes_per_s;
}

static struct words tell_memory(const struct activity_job *job, const struct symptom *symptom)
{
    const struct excerpt soon = site_duration(fmax(seconds_to_limit(job, symptom), 60));
    const bool has_limit = isfinite(problem_seconds_left(job));

    return (struct words){
        memory_printf("may run out of memory in about %s", soon.text),
        memory_printf(
            "It holds %s of its %s%s, and that has grown by %s an hour over the last %s. "
            "At that rate it reaches the limit in about %s%s%s.",
            quantity_bytes(job->memory_bytes).text, quantity_bytes(job->memory_limit_bytes).text,
            job->node_count > 1 ? " on its fullest node" : "",
            quantity_bytes(3600 * symptom->bytes_per_s).text, site_duration(symptom->seconds).text,
            soon.text, has_limit ? ", while its time runs for another " : "",
            has_limit ? site_duration(problem_seconds_left(job)).text : ""),
        "If it gets there, it is killed. Unless it will end or stop growing before then, have it "
        "write a checkpoint now. Then look for a leak, or submit it with more --mem."};
}

static const struct {
    const char *name;
    struct words (*tell)(const struct activity_job *job, const struct symptom *symptom);
} kinds[] = {
    [PROBLEM_STALLED] = {"stalled", tell_stalled},
    [PROBLEM_IDLE_GPUS] = {"idle_gpus", tell_idle_gpus},
    [PROBLEM_IDLE_NODES] = {"idle_nodes", tell_idle_nodes},
    [PROBLEM_SOME_IDLE_GPUS] = {"some_idle_gpus", tell_some_gpus},
    [PROBLEM_MEMORY] = {"memory", tell_memory},
};

static void put_own(json_object *object, const char *key, char *text)
{
    reply_put(object, key, reply_text(text));
    free(text);
}

static void put_job(json_object *json, const struct activity_job *job)
{
    const struct attempt_row *attempt = job->attempt;

    reply_put(json, "id", reply_text(attempt->label));
    reply_put(json, "job", reply_number(attempt->job));
    reply_put(json, "name", reply_text(attempt->name));
    reply_put(json, "user", reply_text(attempt->owner));
    reply_put(json, "account", reply_text(attempt->account));
    reply_put(json, "partition", reply_text(record_get_text(job->record, ATTEMPT_PARTITION)));
    reply_put(json, "qos", reply_text(record_get_text(job->record, ATTEMPT_QOS)));
    reply_put(json, "submitted", reply_time(attempt->submitted));
    reply_put(json, "started", reply_time(attempt->started));
    reply_put(json, "elapsed_seconds", reply_number(job->elapsed_ms / SECOND_MS));
    reply_put(json, "time_limit_s", reply_number(record_get(job->record, ATTEMPT_TIME_LIMIT_S)));
    reply_put(json, "nodes", reply_number((int64_t)job->node_count));
    reply_put(json, "cpus", reply_number(attempt->cpus));
    reply_put(json, "gpus", reply_number(attempt->gpus));
}

static void put_figures(json_object *json, const struct activity_job *job,
                        const struct symptom *symptom)
{
    if (symptom->kind == PROBLEM_MEMORY) {
        reply_put(json, "memory_bytes", reply_real(job->memory_bytes, 0));
        reply_put(json, "memory_limit_bytes", reply_real(job->memory_limit_bytes, 0));
        reply_put(json, "memory_growth_bytes_per_s", reply_real(symptom->bytes_per_s, 0));
        reply_put(json, "seconds_to_limit", reply_real(seconds_to_limit(job, symptom), 0));
        return;
    }
    reply_put(json, "idle_seconds", reply_real(symptom->seconds, 0));
    if (symptom->kind != PROBLEM_STALLED)
        reply_put(json, symptom->kind == PROBLEM_IDLE_NODES ? "idle_nodes" : "idle_gpus",
                  reply_real(symptom->count, 0));
}

json_object *problem_describe(const struct config *config, const char *cluster,
                              const struct activity_job *job, const struct symptom *symptom)
{
    const struct attempt_row *attempt = job->attempt;
    const struct words words = kinds[symptom->kind].tell(job, symptom);
    const bool is_named = *attempt->name != '\0';
    json_object *json = reply_object();

    reply_put(json, "cluster", reply_text(cluster));
    reply_put(json, "problem", reply_text(kinds[symptom->kind].name));
    put_job(json, job);
    put_figures(json, job, symptom);
    put_own(json, "summary",
            memory_printf("Job %s%s%s%s %s", attempt->label, is_named ? " (" : "",
                          document_excerpt(attempt->name, 40).text, is_named ? ")" : "",
                          words.title));
    put_own(json, "title", words.title);
    put_own(json, "evidence", words.evidence);
    reply_put(json, "advice", reply_text(words.advice));
    put_own(json, "url",
            site_url(config, (struct page){"job", attempt->label, cluster,
                                           .submitted = attempt->submitted}));
    return json;
}
