#include "lib/analysis/rule.h"

#include <stdarg.h>
#include <stdio.h>

#include "lib/base/text.h"

bool rule_cannot(struct hearing *hearing, const char *reason)
{
    hearing->verdict->status = VERDICT_UNCHECKED;
    hearing->verdict->reason = reason;
    return false;
}

bool rule_can_judge_run(struct hearing *hearing)
{
    const double seconds = hearing->facts->seconds;

    if (!(seconds > 0 && seconds >= hearing->limits->min_run))
        return rule_cannot(hearing, "too short a run");
    return !hearing->facts->has_unplaced_lines ||
           rule_cannot(hearing, "a clock or host name was wrong");
}

double rule_level(const struct hearing *hearing, const struct node_facts *node, int fact)
{
    const double needed = hearing->facts->seconds * hearing->limits->min_coverage / 100;

    return job_stats_how(node, fact) != JOB_SHARED && node->seconds[fact] >= needed
               ? node->level[fact]
               : NAN;
}

double rule_mean(const struct hearing *hearing, int fact)
{
    double sum = 0;
    double count = 0;

    FOR_EACH_NODE (node, hearing->facts) {
        if (!isnan(rule_level(hearing, node, fact))) {
            sum += node->level[fact];
            count++;
        }
    }
    return count > 0 ? sum / count : NAN;
}

bool rule_can_use(struct hearing *hearing, int fact)
{
    const struct job_stats *facts = hearing->facts;
    double nodes = facts->origin == KNOWN_FROM_NODES ? facts->node_count : 1;
    double trusted = 0;

    FOR_EACH_NODE (node, facts) {
        if (!isnan(rule_level(hearing, node, fact)))
            trusted += fmin(node->seconds[fact] / facts->seconds, 1);
        else if (node->is_vacant)
            nodes--;
    }
    if (trusted > 0 && 100 * trusted >= hearing->limits->min_coverage * nodes)
        return true;

    const struct figure figure = job_stats_figure(facts, fact);
    return rule_cannot(hearing, figure.nodes == 0          ? "not measured"
                                : figure.how == JOB_SHARED ? "shared with other jobs"
                                                           : "low coverage");
}

bool rule_can_follow(struct hearing *hearing, enum trace trace)
{
    double parts = 0;

    for (int part = 0; part < COURSE_PARTS; part++)
        parts += !isnan(hearing->facts->course[trace][part]);
    return (parts > 0 && 100 * parts >= hearing->limits->min_coverage * COURSE_PARTS) ||
           rule_cannot(hearing, parts > 0 ? "low coverage" : "not measured");
}

const struct node_facts *rule_find_worst(const struct hearing *hearing, node_score *score)
{
    const struct node_facts *worst = NULL;
    double greatest = -INFINITY;

    FOR_EACH_NODE (node, hearing->facts) {
        if (score(hearing, node) > greatest) {
            greatest = score(hearing, node);
            worst = node;
        }
    }
    return worst;
}

bool rule_is_idle(const struct hearing *hearing, const struct node_facts *node)
{
    const double idle = hearing->limits->idle;

    return 100 * rule_level(hearing, node, FACT_CORES_BUSY) < idle &&
           !(node->level[JOB_GPU_BUSY_PCT] >= idle);
}

struct cpu_use rule_cpu_use(const struct hearing *hearing)
{
    const struct job_stats *facts = hearing->facts;
    struct cpu_use use = {.peak = NAN};
    bool any_works = false;
    double measured = 0;

    FOR_EACH_NODE (node, facts) {
        any_works |=
            !isnan(rule_level(hearing, node, FACT_CPU_PCT)) && !rule_is_idle(hearing, node);
        measured += !node->is_vacant;
    }
    FOR_EACH_NODE (node, facts) {
        const double busy = node->level[FACT_CORES_BUSY];
        const double waiting = node->level[JOB_THREADS_RUNNING] * node->cores / node->cpus;

        if (isnan(rule_level(hearing, node, FACT_CPU_PCT)) ||
            (any_works && rule_is_idle(hearing, node)))
            continue;
        use.nodes++;
        use.cores += node->cores;
        use.busy += busy;
        use.wanted += fmin(fmax(busy, waiting), node->cores);
        use.job_part += node->cpus / facts->cpus;
    }
    for (int part = 0; part < COURSE_PARTS; part++)
        use.peak = fmax(use.peak, facts->course[TRACE_CPU][part] * measured);
    use.job_part = fmin(use.job_part, 1);
    return use;
}

bool rule_feeds_gpus(const struct hearing *hearing)
{
    const double busy = job_stats_figure(hearing->facts, JOB_GPU_BUSY_PCT).per_node;

    return isnan(busy) ? hearing->facts->gpus > 0 : busy >= hearing->limits->idle;
}

void rule_find(struct hearing *hearing, double value, double threshold, const char *evidence, ...)
{
    hearing->verdict->status = VERDICT_FOUND;
    hearing->verdict->value = value;
    hearing->verdict->threshold = threshold;
    TEXT_FORMAT_INTO(hearing->verdict->evidence, evidence);
}

void rule_advise(struct hearing *hearing, const char *advice, ...)
{
    TEXT_FORMAT_INTO(hearing->verdict->advice, advice);
}

const char *rule_blame(struct hearing *hearing, const struct node_facts *node)
{
    hearing->verdict->host = node->name;
    return node->name != NULL ? node->name : "its node";
}

void rule_stake(struct hearing *hearing, enum stake stake, double of_cores, double of_gpus)
{
    const struct job_stats *facts = hearing->facts;

    hearing->verdict->stake = stake;
    hearing->verdict->core_hours = fmax(of_cores * facts->cpus * facts->seconds / 3600, 0);
    hearing->verdict->gpu_hours = fmax(of_gpus * facts->gpus * facts->seconds / 3600, 0);
}

void rule_suggest(struct hearing *hearing, const char *option, ...)
{
    struct verdict *verdict = hearing->verdict;

    if (!hearing->facts->is_slurms || verdict->option_count == VERDICT_OPTIONS)
        return;
    TEXT_FORMAT_INTO(verdict->options[verdict->option_count], option);
    verdict->option_count++;
}

/* Unless the job was read as it ended, a peak between two samples shows only in the kernel's mark.
 */
double rule_memory_need(const struct node_facts *node)
{
    const double cache = fmax(node->level[JOB_TOTAL_READ_BYTES], 0) +
                         fmax(node->level[JOB_TOTAL_WRITE_BYTES], 0) +
                         fmax(node->level[JOB_MEM_CACHE_BYTES], 0);
    const double seen = node->level[JOB_PEAK_USED_BYTES];

    return node->is_tail_missing && !isnan(seen)
               ? fmax(seen, node->level[JOB_PEAK_CHARGED_BYTES] - cache)
               : seen;
}

void rule_suggest_memory(struct hearing *hearing, double bytes)
{
    const double least_headroom = 32 * MIB;
    const double asked = fmax(bytes * hearing->limits->memory_headroom, bytes + least_headroom);

    if (asked > 8 * GIB)
        rule_suggest(hearing, "--mem=%.0fG", ceil(asked / GIB));
    else
        rule_suggest(hearing, "--mem=%.0fM", 10 * ceil(asked / MIB / 10));
}

void rule_keep_memory(struct hearing *hearing, double kept)
{
    const struct job_stats *facts = hearing->facts;
    double need = NAN;

    FOR_EACH_NODE (node, facts)
        need = fmax(need, rule_memory_need(node));
    if (facts->origin != KNOWN_FROM_NODES)
        need = facts->mem_bytes / facts->node_count / hearing->limits->memory_headroom;
    if (need * hearing->limits->memory_headroom > kept * facts->mem_bytes / facts->node_count)
        rule_suggest_memory(hearing, need);
}
