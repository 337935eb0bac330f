#include "lib/analysis/advice/job_needs.h"

#include <stdio.h>
#include <string.h>

#include "lib/analysis/memory_need.h"
#include "lib/analysis/rule.h"
#include "lib/base/text.h"

/* Less of an array than this says too little about the rest of it. */
#define LEAST_COMPLETED 0.75

/* One run, as the parts of the fold see it. */
struct addition {
    struct job_needs *needs;
    const struct analysis_scope *scope;
    const struct job_analysis *run;
    const struct job_stats *stats;
    struct sbatch_request request;
    bool must_fit; /* so that a bound which it lacks is an obstacle */
};

static void set_obstacle(const struct addition *adding, enum resource resource, const char *reason)
{
    char *obstacle = adding->needs->obstacles[resource];
    const struct attempt_row *row = adding->run->result;
    const bool is_one_of_many =
        row != NULL && (adding->needs->has_script || strchr(row->label, '_') != NULL);

    if (reason != NULL && *obstacle == '\0')
        snprintf(obstacle, NEEDS_REASON_SIZE, "%s%s%.40s%s", reason, is_one_of_many ? " (job " : "",
                 is_one_of_many ? row->label : "", is_one_of_many ? ")" : "");
}

/* A run that failed, or that was too short to be judged, shows only what it needed at least. */
static void lack_bound(const struct addition *adding, enum resource resource, const char *reason)
{
    if (adding->must_fit)
        set_obstacle(adding, resource, reason);
}

/* An older plugin tells of every step too, though not of its size. */
static bool are_steps_known(const struct job_stats *stats)
{
    return stats->request.steps.is_complete ||
           (!(stats->request.steps.count > 0) && stats->origin == KNOWN_FROM_NODES &&
            (double)stats->nodes.count >= stats->node_count &&
            !job_stats_totals(stats, NULL).is_tail_missing);
}

static void add_steps(const struct addition *adding)
{
    const struct job_stats *stats = adding->stats;
    const struct step_extent *steps = &stats->request.steps;
    const struct rule_context context = {stats, adding->scope->thresholds, NULL};
    struct bounds *bounds = &adding->needs->bounds;
    double nodes = stats->node_count;

    FOR_EACH_NODE (node, stats)
        nodes -= rule_is_idle(&context, node) && !(node->level[JOB_PROCESSES] > 1);
    bounds->nodes = fmax(fmax(bounds->nodes, steps->nodes), adding->must_fit ? nodes : 1);
    bounds->step_nodes = fmax(bounds->step_nodes, steps->nodes);
    bounds->tasks = fmax(bounds->tasks, steps->tasks);
    bounds->step_task_cpus =
        fmax(bounds->step_task_cpus,
             steps->count > 0 && isnan(steps->cpus_per_task) ? INFINITY : steps->cpus_per_task);
    bounds->step_node_tasks =
        fmax(bounds->step_node_tasks, ceil(steps->tasks / fmax(steps->nodes, 1)));
    if (adding->must_fit && !are_steps_known(stats)) {
        bounds->tasks = INFINITY;
        set_obstacle(adding, RESOURCE_NODES,
                     "without the Slurm plugin or accounting, a wide step can have been missed");
    }
}

/* Older lines tell only whether the least used card was idle. */
static void add_gpus(const struct addition *adding)
{
    const double idle = adding->scope->thresholds->idle;
    struct bounds *bounds = &adding->needs->bounds;

    if (adding->stats->gpus > 0 && (double)adding->stats->nodes.count < adding->stats->node_count)
        lack_bound(adding, RESOURCE_GPUS, "not all of its nodes were measured");
    FOR_EACH_NODE (node, adding->stats) {
        const double used = isnan(node->level[JOB_GPUS_USED])
                                ? node->level[JOB_GPUS] - (node->level[JOB_GPU_MIN_PCT] < idle)
                                : node->level[JOB_GPUS_USED];

        if (adding->stats->gpus > 0 && !node->is_vacant &&
            (isnan(node->level[JOB_GPU_BUSY_PCT]) || job_stats_how(node, JOB_GPUS) == JOB_SHARED))
            lack_bound(adding, RESOURCE_GPUS, "not all of its GPUs were measured");
        bounds->node_gpus = fmax(bounds->node_gpus, used);
    }
}

static double find_memory(const struct addition *adding, const struct node_stats *node)
{
    const struct thresholds *thresholds = adding->scope->thresholds;
    const struct memory_need need = memory_need_of_node(adding->stats, thresholds, node);

    return rule_add_headroom(thresholds,
                             fmax(fmax(need.high, need.measured_high), fmax(need.low, 0)));
}

/* Whole nodes do not show which of them had a task fewer. */
static double count_fewest_tasks(const struct addition *adding, const struct node_stats *node)
{
    const struct job_stats *stats = adding->stats;
    const double tasks = sbatch_count_tasks(&adding->request, stats->node_count);

    return fmin(holding_count_tasks(&adding->request, stats, node),
                fmax(floor(tasks * node->cpus / stats->cpus + 0.01), 1));
}

static void add_memory(const struct addition *adding)
{
    const struct job_stats *stats = adding->stats;
    struct bounds *bounds = &adding->needs->bounds;
    double least_each = INFINITY;
    double total = 0;

    if (isnan(memory_need_of_job(stats, adding->scope->thresholds).high))
        lack_bound(adding, RESOURCE_MEMORY, "the most memory that it needed is not known");
    FOR_EACH_NODE (node, stats)
        least_each = fmin(least_each, find_memory(adding, node) / count_fewest_tasks(adding, node));
    FOR_EACH_NODE (node, stats) {
        const double bytes = find_memory(adding, node);
        const double others = count_fewest_tasks(adding, node) - 1;

        total += bytes;
        bounds->node_bytes = fmax(bounds->node_bytes, bytes);
        /* What a node needed beyond the others may all be one task's. */
        bounds->task_bytes = fmax(bounds->task_bytes, bytes - others * least_each);
    }
    bounds->job_bytes = fmax(bounds->job_bytes, total);
}

static void add_time(const struct addition *adding)
{
    const struct job_stats *stats = adding->stats;
    const struct record *attempt = adding->run->record;
    struct bounds *bounds = &adding->needs->bounds;

    bounds->seconds = fmax(bounds->seconds, fmax(stats->request.whole_seconds, stats->seconds) *
                                                adding->scope->thresholds->time_headroom);
    if (attempt != NULL && record_get(attempt, ATTEMPT_RESTARTS) > 0)
        lack_bound(adding, RESOURCE_TIME,
                   "it was requeued, and may have gone on from a checkpoint");
}

/* What a finding says the run needed holds for any request. */
static void add_stated_needs(const struct addition *adding, const struct verdict *verdict)
{
    const struct job_stats *stats = adding->stats;
    const double *least = verdict->suggestion.least;
    struct bounds *bounds = &adding->needs->bounds;
    double tasks =
        ceil(sbatch_count_tasks(&adding->request, stats->node_count) / stats->node_count);

    FOR_EACH_NODE (node, stats) {
        if (node->name != NULL && node->name == verdict->host)
            tasks = holding_count_tasks(&adding->request, stats, node);
    }
    bounds->node_bytes = fmax(bounds->node_bytes, least[RESOURCE_MEMORY]);
    bounds->task_bytes = fmax(bounds->task_bytes, least[RESOURCE_MEMORY] / tasks);
    bounds->job_bytes = fmax(bounds->job_bytes, least[RESOURCE_MEMORY]);
    bounds->seconds = fmax(bounds->seconds, least[RESOURCE_TIME]);
}

static void add_suggestion(const struct addition *adding, const struct verdict *verdict)
{
    const struct suggestion *own = &verdict->suggestion;
    struct job_needs *needs = adding->needs;
    struct suggestion *all = &needs->suggestion;

    all->less |= own->less;
    all->more |= own->more;
    all->packs_tasks |= own->packs_tasks;
    all->excludes_host |= own->excludes_host;
    for (int resource = 0; resource < RESOURCE_COUNT; resource++)
        all->least[resource] = fmax(all->least[resource], own->least[resource]);
    if (own->excludes_host && verdict->host != NULL && verdict->value > needs->excluded_score &&
        (adding->run->record == NULL || holding_has_spare_node(adding->scope, adding->run))) {
        needs->excluded_score = verdict->value;
        snprintf(needs->excluded_host, sizeof needs->excluded_host, "%s", verdict->host);
    }
}

static void add_bounds(const struct addition *adding)
{
    const char *doubt = adding->stats->has_unplaced_lines    ? "a clock or host name was wrong"
                        : adding->stats->request.was_resized ? "its size was changed while it ran"
                                                             : NULL;

    for (int resource = 0; resource < RESOURCE_TIME; resource++)
        lack_bound(adding, resource, doubt);
    add_steps(adding);
    lack_bound(adding, RESOURCE_CPUS,
               cpu_bound_add(&adding->needs->bounds, adding->scope, adding->run, &adding->request));
    add_gpus(adding);
    add_memory(adding);
    add_time(adding);
}

/* Tasks that are still to end may be the long ones. */
static void count_array_task(const struct addition *adding)
{
    const struct job_analysis *run = adding->run;

    if (run->record == NULL || !record_has(run->record, ATTEMPT_ARRAY_JOB) ||
        (run->is_done && !run->has_started))
        return;
    adding->needs->array_tasks += run->result->weight;
    adding->needs->completed_array_tasks += adding->stats->has_completed;
    if (!run->is_done && !adding->stats->has_completed)
        set_obstacle(adding, RESOURCE_TIME, "not all of its tasks have ended");
}

static bool check_match(const struct addition *adding)
{
    struct job_needs *needs = adding->needs;
    const char *asked = needs->request.text[SBATCH_PARTITION];
    const struct record *attempt = adding->run->record;
    const char *partition = attempt != NULL ? record_get_text(attempt, ATTEMPT_PARTITION) : NULL;
    char difference[NEEDS_REASON_SIZE / 2];

    if (!needs->has_script)
        return true;
    if (asked != NULL && partition != NULL && !sbatch_lists(asked, partition))
        snprintf(difference, sizeof difference, "had --partition=%s", partition);
    else if (!sbatch_differs(&needs->request, adding->stats, difference, sizeof difference))
        return true;
    if (*needs->difference == '\0')
        snprintf(needs->difference, sizeof needs->difference, "job %.60s %s",
                 adding->run->result->label, difference);
    return false;
}

bool job_needs_add(struct job_needs *needs, const struct analysis_scope *scope,
                   const struct job_analysis *run)
{
    const struct job_stats *stats = &run->stats;
    struct addition adding = {needs,
                              scope,
                              run,
                              stats,
                              sbatch_request_of(stats),
                              stats->has_completed && stats->seconds >= scope->thresholds->min_run};

    if (!stats->is_slurms || stats->request.mode == MODE_INTERACTIVE)
        return false;
    count_array_task(&adding);
    if (!run->has_started)
        return false;

    const bool matches = check_match(&adding);
    if (needs->runs++ == 0 && !needs->has_script)
        needs->request = adding.request;
    if (matches && needs->has_script)
        adding.request = needs->request;
    add_bounds(&adding);
    for (int rule = 0; rule < RULE_COUNT; rule++) {
        const struct verdict *verdict = &run->diagnosis.verdicts[rule];

        if (verdict->status == VERDICT_FOUND)
            add_stated_needs(&adding, verdict);
        if (verdict->status == VERDICT_FOUND && matches)
            add_suggestion(&adding, verdict);
    }
    if (matches) {
        needs->matching_runs++;
        needs->completed_runs += adding.must_fit;
        holding_add(&needs->held, scope, run, &adding.request);
    }
    return matches;
}

const char *job_needs_obstacle(const struct job_needs *needs, enum resource resource)
{
    if (needs->completed_runs == 0)
        return "it has not completed, and may need more than it has used";
    if ((double)needs->completed_array_tasks < LEAST_COMPLETED * (double)needs->array_tasks)
        return "too few of its tasks have completed";
    if (needs->steps.kept >> resource & 1)
        return "a command in the script asks for its own amount";
    return *needs->obstacles[resource] != '\0' ? needs->obstacles[resource] : NULL;
}
