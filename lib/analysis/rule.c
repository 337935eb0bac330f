#include "lib/analysis/rule.h"

#include <stdarg.h>
#include <stdio.h>

#include "lib/base/text.h"

bool rule_skip(struct rule_context *context, const char *reason)
{
    context->verdict->status = VERDICT_UNCHECKED;
    context->verdict->reason = reason;
    return false;
}

bool rule_can_judge_run(struct rule_context *context)
{
    const double seconds = context->stats->seconds;

    if (!(seconds > 0 && seconds >= context->thresholds->min_run))
        return rule_skip(context, "too short a run");
    return !context->stats->has_unplaced_lines ||
           rule_skip(context, "a clock or host name was wrong");
}

double rule_level(const struct rule_context *context, const struct node_stats *node, int stat)
{
    const double needed = context->stats->seconds * context->thresholds->min_coverage / 100;

    return job_stats_how(node, stat) != JOB_SHARED && node->seconds[stat] >= needed
               ? node->level[stat]
               : NAN;
}

double rule_mean(const struct rule_context *context, int stat)
{
    double sum = 0;
    double count = 0;

    FOR_EACH_NODE (node, context->stats) {
        if (!isnan(rule_level(context, node, stat))) {
            sum += node->level[stat];
            count++;
        }
    }
    return count > 0 ? sum / count : NAN;
}

bool rule_can_use(struct rule_context *context, int stat)
{
    const struct job_stats *stats = context->stats;
    double nodes = stats->origin == KNOWN_FROM_NODES ? stats->node_count : 1;
    double trusted = 0;

    if (stats->origin == KNOWN_FROM_ACCOUNTING && job_stats_figure(stats, stat).nodes > 0) {
        if (stat == JOB_PEAK_USED_BYTES || stat == JOB_MEM_LIMIT_BYTES)
            return rule_skip(context, "accounting can miss a peak, or count the cache");
        if (!stats->has_completed)
            return rule_skip(context, "accounting loses the time of killed processes");
    }
    FOR_EACH_NODE (node, stats) {
        if (!isnan(rule_level(context, node, stat)))
            trusted += fmin(node->seconds[stat] / stats->seconds, 1);
        else if (node->is_vacant)
            nodes--;
    }
    if (trusted > 0 && 100 * trusted >= context->thresholds->min_coverage * nodes)
        return true;
    if (job_stats_lacks_source(stats, stat))
        return false;

    const struct figure figure = job_stats_figure(stats, stat);
    return rule_skip(context, figure.nodes == 0          ? "not measured"
                              : figure.how == JOB_SHARED ? "shared with other jobs"
                                                         : "low coverage");
}

struct worst rule_find_worst(const struct rule_context *context, node_score *score)
{
    struct worst worst = {NULL, -INFINITY};

    FOR_EACH_NODE (node, context->stats) {
        if (score(context, node) > worst.score)
            worst = (struct worst){node, score(context, node)};
    }
    return worst;
}

bool rule_is_idle(const struct rule_context *context, const struct node_stats *node)
{
    const double idle = context->thresholds->idle;

    return 100 * rule_level(context, node, STAT_CORES_BUSY) < idle &&
           !(node->level[JOB_GPU_BUSY_PCT] >= idle);
}

struct cpu_use rule_cpu_use(const struct rule_context *context)
{
    const struct job_stats *stats = context->stats;
    struct cpu_use use = {.peak = NAN};
    bool any_works = false;
    double measured = 0;

    FOR_EACH_NODE (node, stats) {
        any_works |=
            !isnan(rule_level(context, node, STAT_CPU_PCT)) && !rule_is_idle(context, node);
        measured += !node->is_vacant;
    }
    FOR_EACH_NODE (node, stats) {
        const double busy = node->level[STAT_CORES_BUSY];
        const double waiting = node->level[JOB_THREADS_RUNNING] * node->cores / node->cpus;

        if (isnan(rule_level(context, node, STAT_CPU_PCT)) ||
            (any_works && rule_is_idle(context, node)))
            continue;
        use.nodes++;
        use.cores += node->cores;
        use.busy += busy;
        use.wanted += fmin(fmax(busy, waiting), node->cores);
        use.job_share += node->cpus / stats->cpus;
    }
    for (int part = 0; part < TIMELINE_PARTS; part++)
        use.peak = fmax(use.peak, stats->timeline[SERIES_CPU][part] * measured);
    use.job_share = fmin(use.job_share, 1);
    return use;
}

bool rule_feeds_gpus(const struct rule_context *context)
{
    const struct figure use = job_stats_figure(context->stats, JOB_GPU_BUSY_PCT);
    const double busy = use.how != JOB_SHARED ? use.per_node : NAN;

    return isnan(busy) ? job_stats_may_use_gpus(context->stats) : busy >= context->thresholds->idle;
}

void rule_report(struct rule_context *context, double value, double threshold, const char *evidence,
                 ...)
{
    context->verdict->status = VERDICT_FOUND;
    context->verdict->value = value;
    context->verdict->threshold = threshold;
    TEXT_FORMAT_INTO(context->verdict->evidence, evidence);
}

void rule_advise(struct rule_context *context, const char *advice, ...)
{
    TEXT_FORMAT_INTO(context->verdict->advice, advice);
}

const char *rule_name_node(struct rule_context *context, const struct node_stats *node)
{
    context->verdict->host = node->name;
    return node->name != NULL ? node->name : "its node";
}

void rule_impact(struct rule_context *context, enum impact impact, double of_cores, double of_gpus)
{
    const struct job_stats *stats = context->stats;

    context->verdict->impact = impact;
    context->verdict->core_hours = fmax(of_cores * stats->cpus * stats->seconds / 3600, 0);
    context->verdict->gpu_hours = fmax(of_gpus * stats->gpus * stats->seconds / 3600, 0);
}

void rule_suggest_less(struct rule_context *context, enum resource resource)
{
    context->verdict->suggestion.less |= 1U << resource;
}

void rule_suggest_more(struct rule_context *context, enum resource resource, double least)
{
    context->verdict->suggestion.more |= 1U << resource;
    context->verdict->suggestion.least[resource] = least;
}

void rule_suggest_packing(struct rule_context *context, double nodes)
{
    context->verdict->suggestion.packs_tasks = true;
    context->verdict->suggestion.least[RESOURCE_NODES] = nodes;
}

void rule_suggest_exclusion(struct rule_context *context)
{
    context->verdict->suggestion.excludes_host = true;
}

void rule_suggest_memory(struct rule_context *context, double bytes)
{
    const double least = rule_add_headroom(context->thresholds, bytes);
    double given = context->stats->mem_bytes / context->stats->node_count;

    FOR_EACH_NODE (node, context->stats) {
        if (node->name == context->verdict->host && node->level[JOB_MEM_LIMIT_BYTES] > 0)
            given = node->level[JOB_MEM_LIMIT_BYTES];
    }
    if (least < given)
        rule_suggest_less(context, RESOURCE_MEMORY);
    else if (least > 0)
        rule_suggest_more(context, RESOURCE_MEMORY, least);
}

double rule_add_headroom(const struct thresholds *thresholds, double bytes)
{
    const double least_headroom = 32 * MIB;

    return fmax(bytes * thresholds->memory_headroom, bytes + least_headroom);
}

double rule_round_minutes(double seconds)
{
    const double minutes = seconds / 60;
    const double step = minutes > 120 ? 30 : minutes > 10 ? 5 : 1;

    return step * ceil(minutes / step);
}
