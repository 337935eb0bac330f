/* Reads a job's memory, and keeps the two ends of its need: `peak_used` and the bound. */
#include <sys/stat.h>

#include "collector/jobs/job.h"
#include "collector/sampler/scan.h"

void job_memory_read_node(struct job_context *context)
{
    static const char *const key = "thp_fault_alloc ";
    struct error error;
    int64_t faults;

    context->vmstat_reader.root = context->reader->root;

    const char *text =
        reader_read(&context->vmstat_reader, &context->vmstat, "/proc/vmstat", &error);
    scan_keyed(text != NULL ? text : "", 0, &key, &faults, 1);
    context->node_huge_faulted = amount_times(number_max(faults, 0), cgroup_huge_page_size());
}

void job_memory_read(struct job *job, struct job_context *context)
{
    struct cgroup_tree *tree = &context->tree;
    const int64_t limit = job->memory.limit;

    cgroup_read_memory(tree, &job->cgroup, &job->memory);
    if (job->memory.charged == ABSENT && job->memory.limit == ABSENT)
        job->memory.limit = limit;
    if (tree->layout.version == 1)
        job->memory.huge_faulted = context->node_huge_faulted;
    job->peak = number_max(job->peak, cgroup_read_number(tree, &job->cgroup, CGROUP_PEAK));
}

/*
 * The kernel's peak catches what falls between readings, but includes cache. A job whose steps are
 * all accounted for cannot have had more cache than was seen, or than it has moved to and from
 * storage. What is left of the peak, it needed.
 */
static void advance_peak_used(struct job *job)
{
    struct job_state *state = job->state;
    const int64_t used = cgroup_memory_used(&job->memory);

    state->peak_used = number_max(state->peak_used, used);
    state->peak_unneeded = number_max(state->peak_unneeded, amount_less(job->memory.charged, used));

    const int64_t most_unneeded = number_max(state->peak_unneeded, state->total[USED_STORAGE]);
    if (job->is_between_steps && !job->may_have_missed_steps && job->is_known[USED_STORAGE] &&
        amount_add(job->memory.charged, used) != ABSENT)
        state->peak_used = number_max(state->peak_used, amount_less(job->peak, most_unneeded));
}

/* Whether a file has been made or removed in /dev/shm since then. Its clock is coarse. */
static bool has_shm_changed(const struct reader *reader, int64_t since)
{
    char path[PATH_MAX];
    struct stat status;

    return stat(reader_path(reader, path, "/dev/shm"), &status) == 0 &&
           status.st_mtim.tv_sec >= since / SECOND_MS - 1;
}

void job_memory_advance(struct job *job, struct job_context *context, const struct notice *notice)
{
    struct job_state *state = job->state;
    struct memory_bound *bound = &state->memory_bound;
    struct process_marks marks;
    struct memory_reading now = {
        .cgroup = job->memory,
        .peak = job->peak,
        .is_traffic_current = job->is_known[USED_STORAGE],
        .has_notices = job->has_notices,
        .process_faults = notice == NULL ? job->count.faults : ABSENT,
        .resident = notice == NULL ? job->count.resident : ABSENT,
        .ended_peak = notice != NULL ? notice->peak_rss : ABSENT,
    };

    for (int i = 0; i < USED_KINDS; i++)
        now.used[i] = state->total[i];
    now.may_use_tmpfs =
        (now.used[USED_WRITTEN] > bound->last.used[USED_WRITTEN] ||
         (!now.has_notices && now.cgroup.faults > bound->last.cgroup.faults)) &&
        has_shm_changed(context->reader, number_max(state->memory_read_at, state->began));
    state->memory_read_at = job->read_at;

    const bool has_marks = memory_bound_wants_marks(bound, &now) &&
                           process_count_read_marks(&context->processes, &marks);
    memory_bound_advance(bound, &now, has_marks ? &marks : NULL);
    advance_peak_used(job);
}
