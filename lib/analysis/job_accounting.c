#include "lib/analysis/job_accounting.h"

#include <string.h>

#include "lib/record/kinds/attempt.h"

/* The run is known to whole seconds, and Slurm's own processes count too. */
#define SLACK_SECONDS 2
#define SLACK_FACTOR 1.05

/* Under this share of one CPU, a killed job has only its shell's time: its program's was lost. */
#define LEAST_OF_KILLED 0.01

static bool was_killed(const struct job_stats *stats, const struct record *attempt)
{
    return !stats->has_completed && strcmp(record_get_text(attempt, ATTEMPT_STATE), "FAILED") != 0;
}

/* More than its CPUs can give is a fault of accounting, or of a job that was not confined. */
static int64_t find_cpu_us(const struct job_stats *stats, const struct record *attempt)
{
    const int64_t cpu_us = record_get(attempt, ATTEMPT_CPU_US);
    const double most = 1e6 * stats->cpus * (stats->seconds + SLACK_SECONDS) * SLACK_FACTOR;
    const double least = was_killed(stats, attempt) ? 1e6 * stats->seconds * LEAST_OF_KILLED : 0;

    return (double)cpu_us > least && (stats->cpus == 0 || (double)cpu_us <= most) ? cpu_us : ABSENT;
}

void job_accounting_add(struct job_stats *stats, const struct record *attempt)
{
    const int64_t cpu_us = find_cpu_us(stats, attempt);
    const bool is_one_task = stats->cpus == 1 && !record_has(attempt, ATTEMPT_RSS_PEAK_BYTES);
    const int64_t peak =
        record_get(attempt, is_one_task ? ATTEMPT_TASK_RSS_PEAK_BYTES : ATTEMPT_RSS_PEAK_BYTES);
    const int64_t given = record_get(attempt, ATTEMPT_MEM_BYTES);
    const int64_t limit = given > 0 ? given : record_get(attempt, ATTEMPT_REQ_MEM_BYTES);

    /* Accounting puts a step's use down to the size that the job had when the step began. */
    if (stats->request.was_resized || (cpu_us == ABSENT && peak == ABSENT))
        return;
    node_stats_add_whole(
        stats, KNOWN_FROM_ACCOUNTING,
        (struct whole_job){cpu_us, cpu_us != ABSENT ? 0 : ABSENT, ABSENT, ABSENT, peak, NULL});
    if (peak != ABSENT && limit > 0)
        stats->nodes.items[0].level[JOB_MEM_LIMIT_BYTES] = (double)limit;
}
