/* Finds how few CPUs and tasks a run could have had, from its busiest samples and its steps. */
#include <stdlib.h>
#include <string.h>

#include "lib/analysis/advice/job_needs.h"

/* The part of a CPU that a shell and a launcher may use beside the work. */
#define OVERHEAD 0.15

/* Fewer CPUs may make the run this many times as long. */
#define SLOWDOWN 1.05

#define FEWEST_SAMPLES 4

/* The CPU time of a shorter interval is mostly an error of its timing. */
#define SHORTEST_MS 500

/* Past this many samples of a run, its further nodes are judged by their profiles. */
#define MOST_SAMPLES 50000

/* What srun has of its own. */
#define SRUN_THREADS 6

/* A thread that computes keeps its core at least this busy. */
#define SATURATED_PCT 80

struct interval {
    double ms;
    double busy;    /* CPUs, as a mean */
    double running; /* threads at its end, which show a burst that the mean hides */
};

typedef VECTOR(struct interval) intervals;

struct reading {
    const struct analysis_scope *scope;
    const struct job_analysis *run;
    int64_t samples_read;
};

static void add_bucket(void *context, const struct profile_bucket *bucket)
{
    if (bucket->ms[SERIES_CPU] > 0)
        VECTOR_PUSH((intervals *)context, (struct interval){(double)bucket->ms[SERIES_CPU],
                                                            bucket->level[SERIES_CPU], 0});
}

static void add_samples(struct store *store, const struct incarnation *each, intervals *found)
{
    const struct profile_choice choice = {incarnation_get(each, JOB_JOB), each->summary.host,
                                          incarnation_get(each, JOB_INCARNATION)};
    sample_list lines = {0};

    profiles_read_lines(store, &choice, &lines);
    for (size_t i = 0; i < lines.count; i++) {
        const struct profile_bucket bucket = profiles_bucket_of_line(lines.items[i]);
        const size_t before = found->count;

        add_bucket(found, &bucket);
        if (found->count > before)
            found->items[before].running =
                fmax((double)record_get(lines.items[i], JOB_THREADS_RUNNING), 0);
        free(lines.items[i]);
    }
    free((void *)lines.items);
}

/* What its totals have beyond the intervals from `first` on was used while lines were lost. */
static void add_gap(const struct incarnation *each, size_t first, intervals *found)
{
    double ms = (double)each->length;
    double cpu_ms = (double)job_stats_cpu_us(incarnation_get(each, JOB_TOTAL_USER_US),
                                             incarnation_get(each, JOB_TOTAL_SYSTEM_US)) /
                    1000;

    for (size_t i = first; i < found->count; i++) {
        ms -= found->items[i].ms;
        cpu_ms -= found->items[i].ms * found->items[i].busy;
    }
    if (ms > CLOCK_JITTER_MS && cpu_ms > 0)
        VECTOR_PUSH(found, (struct interval){ms, cpu_ms / ms, 0});
}

static intervals read_intervals(struct reading *reading, const struct node_stats *node)
{
    const incarnations *own = &reading->run->match.own;
    intervals found = {0};

    for (const struct incarnation *each = own->items; each < VECTOR_END(own); each++) {
        const size_t first = found.count;

        if (strcmp(each->name, node->name) != 0)
            continue;
        if (reading->samples_read < MOST_SAMPLES)
            add_samples(reading->scope->store, each, &found);
        reading->samples_read += each->summary.samples;
        /* Also where the samples have been pruned. */
        if (2 * (int64_t)(found.count - first) < each->summary.samples) {
            found.count = first;
            incarnation_visit(reading->scope->store, each, add_bucket, &found);
        }
        add_gap(each, first, &found);
    }
    return found;
}

static double estimate_slowdown(const intervals *all, double held, double cpus)
{
    double before = 0;
    double after = 0;

    for (const struct interval *each = all->items; each < VECTOR_END(all); each++) {
        before += each->ms;
        after += each->ms * fmax(fmin(fmax(each->busy, each->running), held) / cpus, 1);
    }
    return after / before;
}

/* Enough for its busiest interval, and to end within its time limit. */
static double find_peak(struct reading *reading, const struct node_stats *node)
{
    const struct job_stats *stats = &reading->run->stats;
    const double allowed = fmin(SLOWDOWN, stats->time_limit / stats->seconds);
    double cpus = fmax(ceil(node->level[STAT_CPUS_BUSY] - OVERHEAD), 1);

    if (cpus >= node->cores || node->is_vacant)
        return cpus;

    const intervals all = read_intervals(reading, node);
    for (size_t i = 0; i < all.count; i++) {
        if (all.items[i].ms >= SHORTEST_MS)
            cpus = fmax(cpus, ceil(all.items[i].busy - OVERHEAD));
    }
    while (all.count > 0 && cpus < node->cpus &&
           estimate_slowdown(&all, node->cpus, cpus) > allowed)
        cpus++;
    free(all.items);
    return fmin(cpus, node->cpus);
}

/* The batch script's node also has its shell, and mpirun or srun's two processes. */
static double count_launchers(const struct job_stats *stats, const struct node_stats *node)
{
    return node != stats->nodes.items ? 1 : stats->request.steps.count > 0 ? 3 : 2;
}

/* A worker for each CPU that waits, as for files: with fewer CPUs there may be fewer workers. */
static bool has_waiting_workers(const struct reading *reading, const struct node_stats *node,
                                double peak)
{
    const struct job_stats *stats = &reading->run->stats;
    const double workers = node->level[JOB_THREADS] - count_launchers(stats, node) -
                           (stats->request.steps.count > 0 ? SRUN_THREADS : 0);
    const double wanted = fmax(node->level[STAT_CPUS_BUSY], node->level[JOB_THREADS_RUNNING]);

    if (!(workers >= fmax(node->cores, 2)) || peak >= node->cores)
        return false;
    return peak > 1 ? !(node->level[JOB_CORE_MAX_PCT] >= SATURATED_PCT)
                    : 100 * wanted < reading->scope->thresholds->cpu_use;
}

/* How many tasks shared the node's peak. mpirun's ranks are processes of the script and its step.
 */
static double count_sharing(const struct job_stats *stats, struct step_work work, double ranks)
{
    if (!work.is_in_script)
        return work.narrowest;
    return stats->request.steps.tasks > stats->request.steps.nodes ? 1 : ranks;
}

static const char *check_coverage(const struct analysis_scope *scope,
                                  const struct job_analysis *run)
{
    const struct job_stats *stats = &run->stats;
    int64_t samples = 0;

    if (stats->origin != KNOWN_FROM_NODES)
        return "only its mean use of the CPUs is known";
    if ((double)stats->nodes.count < stats->node_count)
        return "not all of its nodes were measured";
    FOR_EACH_NODE (node, stats) {
        if (100 * node->seconds[STAT_CPUS_BUSY] < scope->thresholds->min_coverage * stats->seconds)
            return "not all of its nodes were measured throughout";
    }
    for (size_t i = 0; i < run->match.own.count; i++)
        samples = number_max(samples, run->match.own.items[i].summary.samples);
    return samples < FEWEST_SAMPLES ? "too few samples show how many CPUs it used at once" : NULL;
}

const char *cpu_bound_add(struct bounds *bounds, const struct analysis_scope *scope,
                          const struct job_analysis *run, const struct sbatch_request *request)
{
    const struct job_stats *stats = &run->stats;
    struct reading reading = {.scope = scope, .run = run};
    const char *obstacle = check_coverage(scope, run);

    if (stats->origin != KNOWN_FROM_NODES)
        return obstacle;

    const struct step_work work = step_bound_add(bounds, scope, run);
    FOR_EACH_NODE (node, stats) {
        const double peak = find_peak(&reading, node);
        const double tasks = holding_count_tasks(request, stats, node);
        const double ranks =
            work.is_in_script ? fmax(node->level[JOB_PROCESSES] - count_launchers(stats, node), 1)
                              : 1;
        const double sharing = fmin(count_sharing(stats, work, ranks), tasks);
        /* Each busy thread keeps a core to itself, however many CPUs the request counts for one. */
        const double asked = request->value[SBATCH_EXCLUSIVE] > 0
                                 ? node->cpus
                                 : tasks * request->value[SBATCH_CPUS_PER_TASK];
        const double per_core =
            peak > 1 ? fmax(round(fmin(fmax(asked, tasks), node->cpus) / node->cores), 1) : 1;

        if (has_waiting_workers(&reading, node, peak) && obstacle == NULL)
            obstacle = "it had a thread for each core, and fewer may get through less work";
        bounds->node_tasks = fmax(bounds->node_tasks, ranks);
        bounds->node_cpus = fmax(bounds->node_cpus, per_core * peak);
        /* What does not divide among the tasks may all be one task's. */
        bounds->task_cpus =
            fmax(bounds->task_cpus, per_core * (floor(peak / sharing) + fmod(peak, sharing)));
    }
    return obstacle;
}
