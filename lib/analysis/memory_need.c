#include "lib/analysis/memory_need.h"

/* Ends that differ by less than this factor, or these bytes, are as good as one figure. */
#define WIDE_FACTOR 1.25
#define WIDE_BYTES (96 << 20)

/* Slurm's times are whole seconds, and it takes a moment to start a job and to note its end. */
#define SLACK_SECONDS 3

bool memory_need_filled_limit(const struct thresholds *thresholds, const struct node_stats *node)
{
    const double charged = fmax(node->level[JOB_PEAK_CHARGED_BYTES],
                                node->level[JOB_MEM_USED_BYTES] + node->level[JOB_MEM_CACHE_BYTES]);

    return 100 * charged >= thresholds->memory_full * node->level[JOB_MEM_LIMIT_BYTES];
}

double memory_need_turnovers(const struct node_stats *node)
{
    return node->level[JOB_REFAULT_BYTES] * node->seconds[JOB_REFAULT_BYTES] /
           node->level[JOB_MEM_LIMIT_BYTES];
}

/* Lines of version 1 have only the kernel's peak, which counts every cached file as needed. */
static double find_top(const struct node_stats *node)
{
    return isnan(node->level[JOB_PEAK_BOUND_BYTES])
               ? node->level[JOB_PEAK_CHARGED_BYTES] + fmax(node->level[JOB_SWAP_BYTES], 0)
               : node->level[JOB_PEAK_BOUND_BYTES];
}

/* Then it may have needed more than it could get. */
static bool was_held_back(const struct job_stats *stats, const struct thresholds *thresholds,
                          const struct node_stats *node)
{
    return stats->ran_out_of_memory || node->level[JOB_TOTAL_OOM_KILLS] > 0 ||
           (memory_need_filled_limit(thresholds, node) && memory_need_turnovers(node) >= 1);
}

/*
 * Without the plugin a short step can pass unseen, so the cgroups must span the run. The one cgroup
 * of a batch script spans all of it but the prolog.
 */
static bool was_measured_throughout(const struct job_stats *stats,
                                    const struct thresholds *thresholds,
                                    const struct node_stats *node)
{
    const double seconds = node->seconds[JOB_PEAK_USED_BYTES];

    if (stats->has_unplaced_lines || 100 * seconds < thresholds->min_coverage * stats->seconds)
        return false;
    return !node->is_tail_missing ||
           (node->exact[JOB_DRAINED] == 1 && node->exact[JOB_CLOSED] != JOB_GOES_ON &&
            (seconds >= stats->seconds - SLACK_SECONDS ||
             (stats->node_count == 1 && stats->request.mode == MODE_BATCH)));
}

struct memory_need memory_need_of_node(const struct job_stats *stats,
                                       const struct thresholds *thresholds,
                                       const struct node_stats *node)
{
    const double low = node->level[JOB_PEAK_USED_BYTES];

    if (node->is_vacant)
        return (struct memory_need){0, 0, 0};
    if (isnan(find_top(node)) || was_held_back(stats, thresholds, node))
        return (struct memory_need){low, NAN, NAN};

    const double top = fmax(low, find_top(node));
    return (struct memory_need){low, was_measured_throughout(stats, thresholds, node) ? top : NAN,
                                top};
}

static double greatest_or_gap(double a, double b)
{
    return isnan(a + b) ? NAN : fmax(a, b);
}

struct memory_need memory_need_of_job(const struct job_stats *stats,
                                      const struct thresholds *thresholds)
{
    struct memory_need job = {NAN, 0, 0};
    bool has_vacant_node = false;
    bool can_miss_steps = false;

    FOR_EACH_NODE (node, stats) {
        const struct memory_need need = memory_need_of_node(stats, thresholds, node);

        job = (struct memory_need){fmax(job.low, need.low), greatest_or_gap(job.high, need.high),
                                   greatest_or_gap(job.measured_high, need.measured_high)};
        has_vacant_node |= node->is_vacant;
        can_miss_steps |= node->is_tail_missing;
    }
    if (!(job.measured_high > 0))
        return (struct memory_need){job.low, NAN, NAN};
    if ((double)stats->nodes.count < stats->node_count || (has_vacant_node && can_miss_steps))
        job.high = NAN;
    return job;
}

bool memory_need_is_wide(struct memory_need need)
{
    return need.measured_high > WIDE_FACTOR * need.low &&
           need.measured_high - need.low > WIDE_BYTES;
}
