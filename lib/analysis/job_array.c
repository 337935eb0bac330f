#include "lib/analysis/job_array.h"

#include <stdlib.h>
#include <string.h>

#define FEWEST_FOR_OUTLIERS 4

/* An outlier is also this many median deviations away, so that a wide spread has none. */
#define DEVIATIONS 5

#define ELAPSED (-1)

static const struct measure {
    const char *name;
    int stat;
    int decimals;
    double least_gap; /* a smaller difference is noise, whatever the ratio */
} measures[ARRAY_SPREADS] = {
    {"elapsed_seconds", ELAPSED, 3, 10},
    {"cpu_pct", STAT_CPU_PCT, 1, 10},
    {"peak_used_bytes", JOB_PEAK_USED_BYTES, 0, 64 << 20},
    {"gpu_busy_pct", JOB_GPU_BUSY_PCT, 1, 10},
    {"gflops", JOB_GFLOPS, 3, 0.1},
};

/* By id, then newest first. */
static int compare_tasks(const void *left, const void *right)
{
    const struct job_analysis *a = *(const struct job_analysis *const *)left;
    const struct job_analysis *b = *(const struct job_analysis *const *)right;
    const int order = strverscmp(a->result->label, b->result->label);

    return order != 0 ? order : number_compare(b->result->submitted, a->result->submitted);
}

static job_analyses list_last_attempts(const job_analyses *attempts)
{
    job_analyses tasks = {0};
    size_t kept = 0;

    for (size_t i = 0; i < attempts->count; i++)
        VECTOR_PUSH(&tasks, attempts->items[attempts->count - 1 - i]);
    VECTOR_SORT(&tasks, compare_tasks);
    for (size_t i = 0; i < tasks.count; i++) {
        if (kept == 0 ||
            strcmp(tasks.items[i]->result->label, tasks.items[kept - 1]->result->label) != 0)
            tasks.items[kept++] = tasks.items[i];
    }
    tasks.count = kept;
    return tasks;
}

static void sum_attempts(struct job_array *array, const job_analyses *attempts)
{
    double covered = 0;
    double elapsed = 0;

    for (size_t i = 0; i < attempts->count; i++) {
        const struct job_analysis *each = attempts->items[i];
        const double seconds = (double)each->elapsed_ms / 1000;

        array->core_seconds += seconds * (double)each->result->cpus;
        array->gpu_seconds += seconds * (double)each->result->gpus;
        elapsed += seconds;
        covered += seconds * job_stats_coverage_pct(&each->stats);
        if (each->diagnosis.is_judged) {
            array->wasted_core_hours =
                fmax(array->wasted_core_hours, 0) + each->diagnosis.wasted_core_hours;
            array->wasted_gpu_hours =
                fmax(array->wasted_gpu_hours, 0) + each->diagnosis.wasted_gpu_hours;
        }
    }
    array->coverage_pct = covered / elapsed;
}

static void count_task(struct job_array *array, const struct job_analysis *task)
{
    size_t at = 0;

    while (at < array->states.count && strcmp(array->states.items[at].name, task->state) != 0)
        at++;
    if (at == array->states.count)
        VECTOR_PUSH(&array->states, (struct array_state){task->state, 0});
    array->states.items[at].tasks += task->result->weight;
    array->tasks += task->result->weight;
    if (task->is_done && (task->result->outcome == OUTCOME_CLIENT_ERROR ||
                          task->result->outcome == OUTCOME_NO_REPLY))
        VECTOR_PUSH(&array->failed, task->result->label);
}

static double value_of(const struct job_analysis *task, int stat)
{
    if (stat == ELAPSED)
        return task->has_started && task->has_ended ? (double)task->elapsed_ms / 1000 : NAN;
    if (stat == STAT_CPU_PCT)
        return job_stats_cpu_pct(&task->stats);

    const struct figure figure = job_stats_figure(&task->stats, stat);
    return stat == JOB_GPU_BUSY_PCT ? figure.per_node : figure.total;
}

static int compare_reals(const void *left, const void *right)
{
    return (*(const double *)left > *(const double *)right) -
           (*(const double *)left < *(const double *)right);
}

/* Sorts the values. */
static double find_median(double *values, size_t count)
{
    memory_sort(values, count, sizeof *values, compare_reals);
    return (values[(count - 1) / 2] + values[count / 2]) / 2;
}

static void find_spread(struct job_array *array, const job_analyses *tasks, int index,
                        double factor)
{
    const struct measure *measure = &measures[index];
    struct array_spread *spread = &array->spreads[index];
    VECTOR(double) values = {0};

    for (size_t i = 0; i < tasks->count; i++) {
        if (!isnan(value_of(tasks->items[i], measure->stat)))
            VECTOR_PUSH(&values, value_of(tasks->items[i], measure->stat));
    }
    *spread = (struct array_spread){measure->name, measure->decimals, .tasks = values.count};
    if (values.count == 0)
        return;
    spread->median = find_median(values.items, values.count);
    spread->least = values.items[0];
    spread->greatest = values.items[values.count - 1];
    for (size_t i = 0; i < values.count; i++)
        values.items[i] = fabs(values.items[i] - spread->median);

    const double gap =
        fmax(DEVIATIONS * find_median(values.items, values.count), measure->least_gap);
    for (size_t i = 0; i < tasks->count && values.count >= FEWEST_FOR_OUTLIERS; i++) {
        const double value = value_of(tasks->items[i], measure->stat);
        const double ratio = fmax(value / spread->median, spread->median / value);

        if (fabs(value - spread->median) >= gap && ratio >= factor)
            VECTOR_PUSH(&array->outliers, (struct array_outlier){tasks->items[i]->result->label,
                                                                 spread, value, ratio});
    }
    free(values.items);
}

static int compare_outliers(const void *left, const void *right)
{
    const struct array_outlier *a = left;
    const struct array_outlier *b = right;
    int order = compare_reals(&b->ratio, &a->ratio);

    order = order != 0 ? order : strverscmp(a->id, b->id);
    return order != 0 ? order : strcmp(a->spread->name, b->spread->name);
}

/* Keeps the greatest value of each option. */
static void merge_options(struct sbatch_options *merged, const struct sbatch_options *options)
{
    for (size_t i = 0; i < options->count; i++) {
        size_t at = 0;

        while (at < merged->count && merged->items[at].name != options->items[i].name)
            at++;
        if (at == merged->count)
            merged->items[merged->count++] = options->items[i];
        else if (options->items[i].value > merged->items[at].value)
            merged->items[at] = options->items[i];
    }
}

/* One script serves every task, so it may ask for less only where each of them could do with it. */
static void merge_verdicts(struct job_array *array, const job_analyses *tasks, int rule)
{
    struct verdict *worst = &array->verdicts[rule];
    struct sbatch_options options = {0};
    bool all_have_options = true;
    bool is_checked = false;
    double core_hours = 0;
    double gpu_hours = 0;

    for (size_t i = 0; i < tasks->count; i++) {
        const struct verdict *verdict = &tasks->items[i]->diagnosis.verdicts[rule];

        all_have_options &= verdict->status == VERDICT_FOUND && verdict->options.count > 0;
        is_checked |= tasks->items[i]->has_started && verdict->status != VERDICT_UNCHECKED;
        worst->reason = worst->reason != NULL ? worst->reason : verdict->reason;
        if (verdict->status != VERDICT_FOUND)
            continue;
        core_hours += verdict->core_hours;
        gpu_hours += verdict->gpu_hours;
        merge_options(&options, &verdict->options);
        if (array->found_in[rule]++ == 0 || verdict->core_hours > worst->core_hours) {
            *worst = *verdict;
            array->worst_task[rule] = tasks->items[i]->result->label;
        }
    }
    if (!is_checked && worst->reason != NULL)
        worst->status = VERDICT_UNCHECKED;
    worst->core_hours = core_hours;
    worst->gpu_hours = gpu_hours;
    worst->options = all_have_options || diagnosis_rules[rule]->asks_for_more
                         ? options
                         : (struct sbatch_options){0};
}

void job_array_open(struct job_array *array, const job_analyses *attempts,
                    const struct thresholds *thresholds)
{
    const job_analyses tasks = list_last_attempts(attempts);

    *array = (struct job_array){.wasted_core_hours = NAN, .wasted_gpu_hours = NAN};
    sum_attempts(array, attempts);
    for (size_t i = 0; i < tasks.count; i++)
        count_task(array, tasks.items[i]);
    for (int i = 0; i < ARRAY_SPREADS; i++)
        find_spread(array, &tasks, i, thresholds->outlier);
    VECTOR_SORT(&array->outliers, compare_outliers);
    for (int rule = 0; rule < RULE_COUNT; rule++)
        merge_verdicts(array, &tasks, rule);
    free((void *)tasks.items);
}

void job_array_close(struct job_array *array)
{
    free(array->states.items);
    free(array->outliers.items);
    free((void *)array->failed.items);
}
