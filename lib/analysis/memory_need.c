#include "lib/analysis/memory_need.h"

/* Ends that differ by less than this factor, or these bytes, are as good as one figure. */
#define WIDE_FACTOR 1.25
#define WIDE_BYTES (32 << 20)

struct memory_need memory_need_of_node(const struct job_stats *stats,
                                       const struct thresholds *thresholds,
                                       const struct node_stats *node)
{
    const double low = node->level[JOB_PEAK_USED_BYTES];
    const double needed = stats->seconds * thresholds->min_coverage / 100;

    if (node->is_vacant)
        return (struct memory_need){0, 0};
    if (!(node->seconds[JOB_PEAK_USED_BYTES] >= needed) || stats->origin != KNOWN_FROM_NODES ||
        stats->ran_out_of_memory || node->level[JOB_TOTAL_OOM_KILLS] > 0)
        return (struct memory_need){low, NAN};
    return (struct memory_need){low, fmax(low, node->level[JOB_PEAK_CHARGED_BYTES]) +
                                         fmax(node->level[JOB_SWAP_BYTES], 0)};
}

struct memory_need memory_need_of_job(const struct job_stats *stats,
                                      const struct thresholds *thresholds)
{
    struct memory_need job = {NAN, NAN};
    bool is_bounded = (double)stats->nodes.count >= stats->node_count;

    FOR_EACH_NODE (node, stats) {
        const struct memory_need need = memory_need_of_node(stats, thresholds, node);

        job = (struct memory_need){fmax(job.low, need.low), fmax(job.high, need.high)};
        is_bounded = is_bounded && !isnan(need.high);
    }
    return (struct memory_need){job.low, is_bounded ? job.high : NAN};
}

bool memory_need_is_wide(struct memory_need need)
{
    return need.high > WIDE_FACTOR * need.low && need.high - need.low > WIDE_BYTES;
}
