/* Finds a job that loses its time at its memory limit, fetching again what was just evicted. */
#include "lib/analysis/memory_need.h"
#include "lib/analysis/rule.h"

/* Reading back once what it wrote is no thrashing, however much that is. */
#define LEAST_TURNOVERS 3

static double user_cpus(const struct node_stats *node)
{
    return node->level[JOB_CPU_USER_US] / 1e6;
}

/* Its threads wait or work in the kernel. A job that is busy all the same loses nothing. */
static bool is_slowed(const struct rule_context *context, const struct node_stats *node)
{
    const double wanted = fmax(fmin(node->level[JOB_THREADS_RUNNING], node->cores), 1);

    return 100 * user_cpus(node) < context->thresholds->cpu_use * wanted &&
           !(node->level[JOB_GPU_BUSY_PCT] >= context->thresholds->cpu_use);
}

/*
 * Pressure can be only the reclaim that streaming needs. But the kernel forgets evictions past
 * about eight times the limit, so without reads and writes to explain it, pressure needs no
 * refaults.
 */
static bool only_streams(const struct node_stats *node)
{
    return memory_need_turnovers(node) < LEAST_TURNOVERS &&
           !(node->level[JOB_TOTAL_READ_BYTES] + node->level[JOB_TOTAL_WRITE_BYTES] <
             node->level[JOB_MEM_LIMIT_BYTES]);
}

/* How far it is past the nearer threshold. */
static double severity(const struct rule_context *context, const struct node_stats *node)
{
    const struct thresholds *thresholds = context->thresholds;
    const double by_refaults =
        is_slowed(context, node) && memory_need_turnovers(node) >= LEAST_TURNOVERS
            ? rule_level(context, node, JOB_REFAULT_BYTES) / thresholds->refault_rate
            : NAN;

    if (!memory_need_filled_limit(thresholds, node) || only_streams(node))
        return NAN;
    return fmax(by_refaults,
                rule_level(context, node, JOB_PSI_MEM_PCT) / thresholds->memory_pressure);
}

static bool is_unknown_at_limit(const struct rule_context *context)
{
    FOR_EACH_NODE (node, context->stats) {
        if (memory_need_filled_limit(context->thresholds, node) &&
            isnan(rule_level(context, node, JOB_REFAULT_BYTES)) &&
            isnan(rule_level(context, node, JOB_PSI_MEM_PCT)))
            return true;
    }
    return false;
}

static void report(struct rule_context *context, const struct node_stats *node)
{
    const struct thresholds *thresholds = context->thresholds;
    const double refaults = node->level[JOB_REFAULT_BYTES];
    const double stalled = node->level[JOB_PSI_MEM_PCT];
    const char *name = rule_name_node(context, node);
    const struct quantity limit = quantity_bytes(node->level[JOB_MEM_LIMIT_BYTES]);

    if (stalled >= thresholds->memory_pressure)
        rule_report(context, stalled, thresholds->memory_pressure,
                    "On %s, it waited for memory %s of the time, at its limit of %s.", name,
                    quantity_percent(stalled).text, limit.text);
    else
        rule_report(context, refaults, thresholds->refault_rate,
                    "On %s, it fetched %s a second again that its limit of %s had pushed out.",
                    name, quantity_bytes(refaults).text, limit.text);
}

static void judge(struct rule_context *context)
{
    const struct worst worst = rule_find_worst(context, severity);
    const struct node_stats *node = worst.node;

    if (worst.score < 1) {
        if (is_unknown_at_limit(context))
            rule_skip(context, "not measured");
        return;
    }
    report(context, node);
    rule_advise(context, "The files that it keeps using do not fit beside its own memory. Ask for "
                         "enough to hold them; how much that is, is not known.");
    if (is_slowed(context, node) && !rule_feeds_gpus(context))
        rule_impact(
            context, IMPACT_WASTED,
            fmin(node->cpus / context->stats->cpus, 1) * (1 - user_cpus(node) / node->cores), 0);
    else
        rule_impact(context, IMPACT_AFFECTED, 1, 1);
    rule_suggest_memory(context, 2 * node->level[JOB_MEM_LIMIT_BYTES] /
                                     context->thresholds->memory_headroom);
}

DEFINE_RULE(thrashing, .title = "Thrashing at the memory limit",
            .supersedes = RULE_BIT(memory_excess) | RULE_BIT(idle_cores) | RULE_BIT(serial_code) |
                          RULE_BIT(io_bound));
