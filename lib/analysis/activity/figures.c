/* Turns the windows of a job's nodes into its figures. */
#include "lib/analysis/activity/parts.h"

struct activity_figures figures_unknown(void)
{
    struct activity_figures figures = {.cores = NAN, .gpus = NAN, .busy_gpus = NAN};

    for (int key = 0; key < ACTIVITY_KEY_COUNT; key++)
        figures.of[key] = NAN;
    return figures;
}

static double add_known(double a, double b)
{
    return isnan(a) ? b : isnan(b) ? a : a + b;
}

void figures_add(struct activity_figures *sum, const struct activity_figures *part)
{
    for (int key = 0; key < ACTIVITY_KEY_COUNT; key++) {
        sum->of[key] = key == ACTIVITY_MEMORY ? fmax(sum->of[key], part->of[key])
                                              : add_known(sum->of[key], part->of[key]);
        if (!isnan(part->of[key]) && part->how[key] > sum->how[key])
            sum->how[key] = part->how[key];
    }
    sum->cores = add_known(sum->cores, part->cores);
    sum->gpus = add_known(sum->gpus, part->gpus);
    sum->busy_gpus = add_known(sum->busy_gpus, part->busy_gpus);
}

/* Jobs on one node share its operations, so their own I/O tells them apart. */
int figures_compare(const struct activity_figures *a, const struct activity_figures *b,
                    enum activity_key key)
{
    const int order = compare_falling(round(100 * a->of[key]), round(100 * b->of[key]));

    if (order == 0 && key == ACTIVITY_OPS)
        return figures_compare(a, b, ACTIVITY_IO);
    if (order == 0 && key == ACTIVITY_IDLE_GPUS)
        return compare_falling(round(100 * (a->gpus - a->busy_gpus)),
                               round(100 * (b->gpus - b->busy_gpus)));
    return order;
}

/* For each millisecond, if the field was there for enough of the time. */
static double mean_of(const struct node_window *window, enum node_sum which, double min_coverage)
{
    const struct timed_sum *sum = &window->sums[which];

    if (window->covered_ms == 0)
        return which <= SUM_IO ? 0 : NAN;
    if (sum->ms == 0 || 100 * (double)sum->ms < min_coverage * (double)window->covered_ms)
        return NAN;
    return (double)sum->amount / (double)sum->ms * (double)window->covered_ms /
           (double)(window->covered_ms + window->vacant_ms);
}

/* For a node whose cgroup does not say: an equal part of the CPUs that the others leave. */
static double share_out_cores(const struct activity_job *job)
{
    double unknown = (double)job->node_count;
    double cpus = 0;
    double cores = 0;

    FOR_EACH_PART (node, job) {
        if (node->window.cpus > 0 && node->window.cores > 0) {
            unknown--;
            cpus += (double)node->window.cpus;
            cores += (double)node->window.cores;
        }
    }
    return fmax((double)job->attempt->cpus - cpus, 0) / unknown * (cpus > 0 ? cores / cpus : 1);
}

/* With SMT, CPU time alone misstates how many cores are busy, so the per-core mean bounds it. */
static void set_cores(struct activity_node *node, double unstated, double min_coverage)
{
    const struct node_window *window = &node->window;
    double cores = window->cores > 0 ? (double)window->cores : unstated;
    double busy = mean_of(window, SUM_CPU_US, min_coverage) / 1000;

    if (isnan(busy))
        return;
    if (window->node_cores > 0)
        cores = fmin(cores, (double)window->node_cores);
    if (window->cpus > window->cores)
        busy = fmin(busy, cores * mean_of(window, SUM_CORE_USE, min_coverage) / 10000);
    node->figures.cores = cores;
    node->figures.of[ACTIVITY_IDLE_CORES] = fmax(cores - busy, 0);
}

static void set_gpus(struct activity_node *node, const struct activity_job *job,
                     double min_coverage)
{
    const struct node_window *window = &node->window;
    const bool is_vacant = window->covered_ms == 0;
    const int64_t cards = is_vacant ? job->attempt->gpus / (int64_t)job->node_count : window->gpus;
    const double busy = mean_of(window, SUM_GPU_USE, min_coverage) / 10000;

    /* A job with a shard or an MPS share holds no card, even while it is alone on one. */
    if (cards == 0 || job->attempt->gpus == 0 || isnan(busy))
        return;
    node->figures.gpus = (double)cards;
    node->figures.busy_gpus = (double)cards * busy;
    node->figures.of[ACTIVITY_IDLE_GPUS] = (double)(is_vacant ? cards : window->idle_gpus);
}

static void set_rates(struct activity_node *node, double min_coverage)
{
    const struct node_window *window = &node->window;
    double *of = node->figures.of;

    if (window->memory != ABSENT && window->memory_limit > 0)
        of[ACTIVITY_MEMORY] = 100 * (double)window->memory / (double)window->memory_limit;
    of[ACTIVITY_IO] = 1000 * mean_of(window, SUM_IO, min_coverage);
    of[ACTIVITY_OPS] = 1000 * mean_of(window, SUM_OPS, min_coverage);
    of[ACTIVITY_FABRIC] = 1000 * mean_of(window, SUM_FABRIC, min_coverage);
    of[ACTIVITY_POWER] = 100 * add_known(mean_of(window, SUM_ENERGY, min_coverage),
                                         mean_of(window, SUM_GPU_ENERGY, min_coverage));
}

static void set_memory(struct activity_job *job)
{
    const struct activity_node *fullest = NULL;

    FOR_EACH_PART (node, job) {
        if (node->figures.of[ACTIVITY_MEMORY] == job->figures.of[ACTIVITY_MEMORY] &&
            (fullest == NULL || node->window.first_memory < fullest->window.first_memory))
            fullest = node;
    }
    job->memory_bytes = job->memory_limit_bytes = job->memory_bytes_per_s = NAN;
    if (fullest == NULL)
        return;

    const struct node_window *window = &fullest->window;
    job->memory_bytes = (double)window->memory;
    job->memory_limit_bytes = (double)window->memory_limit;
    if (window->memory_at > window->first_memory_at)
        job->memory_bytes_per_s = window->memory_rises > 0 && window->memory > window->first_memory
                                      ? 1000 * (double)(window->memory - window->first_memory) /
                                            (double)(window->memory_at - window->first_memory_at)
                                      : 0;
}

/* One node at work is enough to know that the job is, but only all can tell that it is not. */
static struct idle_time find_idle_time(const struct activity_job *job, enum work work)
{
    int64_t since = 0;
    int64_t until = NEVER;
    bool is_known = job->node_count > 0;
    bool works = false;
    bool has_worked = false;

    FOR_EACH_PART (node, job) {
        const struct node_window *window = &node->window;

        has_worked |= window->has_worked[work];
        is_known &= window->is_measured && window->idle_since[work] != ABSENT;
        works |= window->is_measured && window->idle_since[work] == window->until;
        since = number_max(since, window->idle_since[work]);
        until = number_min(until, window->until);
    }
    return (struct idle_time){works      ? 0
                              : is_known ? (double)number_max(until - since, 0) / 1000
                                         : NAN,
                              has_worked};
}

static void set_idleness(struct activity_job *job)
{
    job->idle = find_idle_time(job, WORK_ANY);
    job->gpu_idle =
        job->figures.gpus > 0 ? find_idle_time(job, WORK_GPU) : (struct idle_time){NAN, false};
    job->idle_nodes = job->measured_nodes > 0 ? 0 : NAN;
    job->idle_nodes_seconds = NAN;
    FOR_EACH_PART (node, job) {
        const struct node_window *window = &node->window;
        const int64_t since = window->idle_since[WORK_ANY];

        if (window->is_measured && since != ABSENT && since <= job->since) {
            job->idle_nodes++;
            job->idle_nodes_seconds =
                fmin(job->idle_nodes_seconds, (double)(window->until - since) / 1000);
        }
    }
}

static void forget_idleness(struct activity_figures *figures)
{
    figures->of[ACTIVITY_IDLE_CORES] = figures->of[ACTIVITY_IDLE_GPUS] = NAN;
    figures->cores = figures->gpus = figures->busy_gpus = NAN;
}

/* While the poller is silent, a job that has stopped may have been suspended. */
static bool may_be_suspended(const struct analysis_scope *scope, const struct activity_job *job)
{
    return job->is_suspended || strcmp(job->state, "RUNNING") != 0 ||
           (!job->is_confirmed && scope->polled_until > 0 &&
            job->figures.of[ACTIVITY_IDLE_CORES] > job->figures.cores / 2);
}

void figures_of_job(const struct analysis_scope *scope, struct activity_job *job)
{
    const double min_coverage = scope->thresholds->min_coverage;
    const double unstated = share_out_cores(job);
    int64_t known_ms = 0;

    job->figures = figures_unknown();
    job->measured_nodes = 0;
    FOR_EACH_PART (node, job) {
        const struct node_window *window = &node->window;

        known_ms += window->covered_ms + window->vacant_ms;
        if (!window->is_measured)
            continue;
        known_ms += scope->now - window->until;
        job->measured_nodes++;
        set_cores(node, unstated, min_coverage);
        set_gpus(node, job, min_coverage);
        set_rates(node, min_coverage);
        figures_add(&job->figures, &node->figures);
    }
    job->coverage_pct =
        known_ms > 0 ? 100 * (double)known_ms / (double)job->window_ms / (double)job->node_count
                     : 0;
    set_memory(job);
    set_idleness(job);
    if (!may_be_suspended(scope, job))
        return;
    forget_idleness(&job->figures);
    job->idle.seconds = job->gpu_idle.seconds = job->idle_nodes = job->idle_nodes_seconds = NAN;
}
