#include "lib/analysis/lists/storms.h"

#include "lib/analysis/job_stats.h"
#include "lib/analysis/quantity.h"

const struct storm_type storm_types[STORM_KIND_COUNT] = {
    [STORM_FAILING] = {"failing_jobs", "A storm of failing jobs",
                       "Stop what submits them, read the output of one, and get that one to "
                       "succeed before you submit the rest."},
    [STORM_SHORT] =
        {"short_jobs", "A storm of very short jobs",
         "Let each job do many of these pieces of work, for half an hour or more. "
         "Every job loads the scheduler, and its cores stand idle until the next starts."},
};

enum storm_kind storms_kind_of(const struct job_row *row, const struct thresholds *thresholds)
{
    if (row->of[ROW_ENDING] == ENDING_FAILED)
        return STORM_FAILING;
    return row->of[ROW_ENDING] == ENDING_COMPLETED &&
                   (double)row->of[ROW_ELAPSED] < thresholds->storm_run * SECOND_MS
               ? STORM_SHORT
               : STORM_NONE;
}

struct storm_job storms_job_of(const struct job_row *row, enum storm_kind kind, const char *user)
{
    const int64_t elapsed = row->of[ROW_ELAPSED];
    const int64_t whole = 100 * job_row_unit(ROW_EFFICIENCY_PCT);
    const int64_t core_ms =
        number_max(number_divide((wide_int)number_max(row->of[ROW_CPUS], 0) * elapsed, 1), 0);
    const bool has_use = row->of[ROW_EFFICIENCY_PCT] != ABSENT && row->of[ROW_GPUS] == ABSENT;

    return (struct storm_job){
        .user = user,
        .kind = kind,
        .is_from_accounting = row->of[ROW_ORIGIN] == KNOWN_FROM_ACCOUNTING,
        .ended = row->of[ROW_STARTED] + elapsed + number_max(row->of[ROW_SUSPENDED], 0),
        .elapsed_ms = elapsed,
        .core_ms = core_ms,
        .idle_core_ms =
            has_use
                ? number_divide(
                      (wide_int)core_ms * number_max(whole - row->of[ROW_EFFICIENCY_PCT], 0), whole)
                : ABSENT,
        .storm = SIZE_MAX,
        .wasted_share = NAN,
    };
}

static int compare_jobs(const void *left, const void *right)
{
    const struct storm_job *a = left;
    const struct storm_job *b = right;

    if (a->user != b->user)
        return strcmp(a->user, b->user);
    return a->kind != b->kind ? number_compare(a->kind, b->kind)
                              : number_compare(a->ended, b->ended);
}

/* A job is in the storm if enough jobs, it among them, ended within one window. */
static void mark_members(struct storm_job *jobs, size_t count, size_t storm,
                         const struct thresholds *thresholds)
{
    const size_t least = (size_t)fmin(fmax(ceil(thresholds->storm_jobs), 1), (double)count + 1);

    for (size_t first = 0, marked = 0; first + least <= count; first++) {
        if ((double)(jobs[first + least - 1].ended - jobs[first].ended) >
            thresholds->storm_window * SECOND_MS)
            continue;
        for (marked = marked > first ? marked : first; marked < first + least; marked++)
            jobs[marked].storm = storm;
    }
}

static struct storm judge(struct storm_job *jobs, size_t count, const struct thresholds *thresholds)
{
    struct storm storm = {jobs->user, jobs->kind, .first_end = NEVER};
    double least_use = thresholds->cpu_use;
    wide_int elapsed_ms = 0;
    wide_int known_ms = 0;
    wide_int idle_ms = 0;

    for (const struct storm_job *job = jobs; job < jobs + count; job++) {
        if (job->storm == SIZE_MAX)
            continue;
        storm.jobs++;
        storm.first_end = number_min(storm.first_end, job->ended);
        storm.last_end = job->ended;
        elapsed_ms += job->elapsed_ms;
        if (job->kind != STORM_SHORT || job->idle_core_ms == ABSENT)
            continue;
        known_ms += job->core_ms;
        idle_ms += job->idle_core_ms;
        /* Accounting counts hardware threads, of which a busy core may use only one. */
        least_use = job->is_from_accounting ? thresholds->cpu_use / 2 : least_use;
    }
    storm.mean_seconds = (double)elapsed_ms / SECOND_MS / (double)number_max(storm.jobs, 1);
    storm.cpu_pct = known_ms > 0 ? 100 - 100 * (double)idle_ms / (double)known_ms : NAN;
    for (struct storm_job *job = jobs; job < jobs + count; job++) {
        if (job->storm != SIZE_MAX && job->kind == STORM_FAILING)
            job->wasted_share = 1;
        else if (job->storm != SIZE_MAX && job->idle_core_ms != ABSENT && job->core_ms > 0)
            job->wasted_share =
                storm.cpu_pct < least_use ? (double)job->idle_core_ms / (double)job->core_ms : 0;
    }
    return storm;
}

storm_list storms_find(storm_jobs *jobs, const struct thresholds *thresholds)
{
    struct storm_job *items = jobs->items;
    storm_list storms = {0};

    VECTOR_SORT(jobs, compare_jobs);
    for (size_t first = 0, end = 0; first < jobs->count; first = end) {
        while (end < jobs->count && items[end].user == items[first].user &&
               items[end].kind == items[first].kind)
            end++;
        mark_members(items + first, end - first, storms.count, thresholds);

        const struct storm storm = judge(items + first, end - first, thresholds);
        if (storm.jobs > 0)
            VECTOR_PUSH(&storms, storm);
    }
    return storms;
}

char *storms_evidence(const struct storm *storm)
{
    const struct quantity jobs = quantity_count((double)storm->jobs, "job");
    const struct quantity length = quantity_seconds(storm->mean_seconds);

    if (storm->kind == STORM_FAILING)
        return memory_printf("%s failed, after %s on average.", jobs.text, length.text);
    if (isnan(storm->cpu_pct))
        return memory_printf("%s ran for %s on average.", jobs.text, length.text);
    return memory_printf("%s ran for %s on average, with their cores %s busy.", jobs.text,
                         length.text, quantity_percent(storm->cpu_pct).text);
}
