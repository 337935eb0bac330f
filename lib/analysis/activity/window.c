/* Folds the job lines of the window into each job's nodes, and finds the nodes that it has left. */
#include <stdlib.h>

#include "lib/analysis/activity/parts.h"
#include "lib/record/kinds/node.h"

/* For a line to reach the store. */
#define DELIVERY_MS (15 * SECOND_MS)

/* A node that uses this many CPUs outside the jobs that it reports may be running an unseen step.
 */
#define UNEXPLAINED_CPUS 0.5

#define FOR(key) (1 << ACTIVITY_##key)
#define ALWAYS (~0)

/* The keys that need each field. All are read for a complete job. */
static const struct {
    int field;
    int keys;
} needs[] = {
    {JOB_JOB, ALWAYS},
    {JOB_BEGAN, ALWAYS},
    {JOB_CLOSED, ALWAYS},
    {JOB_CPUS, ALWAYS},
    {JOB_CORES, ALWAYS},
    {JOB_NODE_CORES, ALWAYS},
    {JOB_CPU_USER_US, ALWAYS},
    {JOB_CPU_SYSTEM_US, ALWAYS},
    {JOB_CORE_MEAN_PCT, ALWAYS},
    {JOB_GPUS, FOR(IDLE_GPUS)},
    {JOB_GPUS_HOW, FOR(IDLE_GPUS)},
    {JOB_GPU_BUSY_PCT, FOR(IDLE_GPUS)},
    {JOB_GPU_MIN_PCT, FOR(IDLE_GPUS)},
    {JOB_GPUS_USED, FOR(IDLE_GPUS)},
    {JOB_MEM_USED_BYTES, FOR(MEMORY)},
    {JOB_MEM_LIMIT_BYTES, FOR(MEMORY)},
    {JOB_READ_BYTES, FOR(IO) | FOR(OPS)},
    {JOB_WRITE_BYTES, FOR(IO) | FOR(OPS)},
    {JOB_TRAFFIC_HOW, FOR(OPS) | FOR(FABRIC)},
    {JOB_FS_OPS, FOR(OPS)},
    {JOB_FABRIC_BYTES, FOR(FABRIC)},
    {JOB_ENERGY_J, FOR(POWER)},
    {JOB_ENERGY_HOW, FOR(POWER)},
    {JOB_GPU_ENERGY_J, FOR(POWER)},
    {JOB_NODE_JOBS, 0},
    {JOB_COMMAND, 0},
};

/* What a host says of itself and of all its jobs, whoever may see those. */
struct host_window {
    int64_t jobs_us;
    struct timed_sum own_us;
    int64_t at, span;
    bool has_job_lines, has_jobs, is_untracked;
};

struct reading {
    const struct analysis_scope *scope;
    int64_t from;
    bool is_complete;
    struct node_index index;
    struct host_window *hosts;
};

bool window_is_current(int64_t at, int64_t span, int64_t now)
{
    return now - at <= span + number_max(span / 2, DELIVERY_MS);
}

void timed_sum_add(struct timed_sum *sum, int64_t amount, int64_t ms, int64_t span)
{
    if (amount == ABSENT || ms == 0)
        return;
    amount = ms == span ? amount : number_divide((wide_int)amount * ms, span);
    if (!__builtin_add_overflow(sum->amount, amount, &amount))
        *sum = (struct timed_sum){amount, sum->ms + ms};
}

static int64_t add_fields(const struct record *line, int first, int second)
{
    int64_t sum;

    return record_get(line, first) == ABSENT || record_get(line, second) == ABSENT ||
                   __builtin_add_overflow(record_get(line, first), record_get(line, second), &sum)
               ? ABSENT
               : sum;
}

static void add_sums(struct timed_sum *sums, const struct record *line, int64_t ms)
{
    const int64_t core_use = record_get(line, JOB_CORE_MEAN_PCT);
    const int64_t gpu_use = record_get(line, JOB_GPU_BUSY_PCT);

    timed_sum_add(&sums[SUM_CPU_US], add_fields(line, JOB_CPU_USER_US, JOB_CPU_SYSTEM_US), ms,
                  line->span);
    timed_sum_add(&sums[SUM_CORE_USE], core_use != ABSENT ? core_use * ms : ABSENT, ms, ms);
    timed_sum_add(&sums[SUM_GPU_USE], gpu_use != ABSENT ? gpu_use * ms : ABSENT, ms, ms);
    timed_sum_add(&sums[SUM_IO], add_fields(line, JOB_READ_BYTES, JOB_WRITE_BYTES), ms, line->span);
    timed_sum_add(&sums[SUM_OPS], record_get(line, JOB_FS_OPS), ms, line->span);
    timed_sum_add(&sums[SUM_FABRIC], record_get(line, JOB_FABRIC_BYTES), ms, line->span);
    timed_sum_add(&sums[SUM_ENERGY], record_get(line, JOB_ENERGY_J), ms, line->span);
    timed_sum_add(&sums[SUM_GPU_ENERGY], record_get(line, JOB_GPU_ENERGY_J), ms, line->span);
}

/* The fewest of its cards that can have been idle. */
static void add_gpus(struct node_window *window, const struct record *line, double idle_pct)
{
    const int64_t cards = record_get(line, JOB_GPUS);
    const int64_t busy = record_get(line, JOB_GPU_BUSY_PCT);
    const int64_t least = record_get(line, JOB_GPU_MIN_PCT);
    const int64_t used = record_get(line, JOB_GPUS_USED);

    if (cards <= 0)
        return;
    window->gpus = cards;
    if (busy == ABSENT)
        return;

    const int64_t idle = (double)(busy * cards) < 100 * idle_pct
                             ? cards
                             : number_max(used != ABSENT ? cards - used : 0,
                                          least != ABSENT && (double)least < 100 * idle_pct);
    window->idle_gpus = window->idle_gpus == ABSENT ? idle : number_min(window->idle_gpus, idle);
}

static void add_memory(struct node_window *window, const struct record *line)
{
    const int64_t used = record_get(line, JOB_MEM_USED_BYTES);

    if (used == ABSENT)
        return;
    if (window->memory == ABSENT) {
        window->first_memory = used;
        window->first_memory_at = line->at;
    } else {
        window->memory_rises += used > window->memory ? 1 : -1;
    }
    window->memory = used;
    window->memory_at = line->at;
    window->memory_limit = record_get(line, JOB_MEM_LIMIT_BYTES);
}

static void add_work(const struct thresholds *thresholds, struct activity_node *node,
                     const struct record *line)
{
    const struct profile_bucket bucket = profiles_bucket_of_line(line);
    struct node_window *window = &node->window;
    double level[SERIES_COUNT];

    for (int series = 0; series < SERIES_COUNT; series++)
        level[series] = bucket.ms[series] > 0 ? bucket.level[series] : NAN;
    level[SERIES_GPU] *= (double)number_max(window->gpus, 1);
    for (int work = 0; work < WORK_COUNT; work++) {
        const int64_t is_done =
            work_is_done(thresholds, work, node->job->attempt->gpus > 0 || window->gpus > 0, level);

        window->has_worked[work] |= is_done == 1;
        if (is_done != 0)
            window->idle_since[work] = is_done == 1 ? line->at : ABSENT;
        else if (window->idle_since[work] == ABSENT)
            window->idle_since[work] = number_max(bucket.since, node->job->since);
    }
}

/* Of the node whose busiest line is the job's busiest. */
static void add_command(struct activity_node *node, const struct record *line)
{
    const char *command = record_get_text(line, JOB_COMMAND);
    struct activity_job *job = node->job;
    int64_t *most = &job->nodes->window.command_us;
    const int64_t used = number_max(record_get(line, JOB_CPU_USER_US), 0);

    if (command != NULL && (used > *most || (used == *most && strcmp(command, job->command) > 0))) {
        snprintf(job->command, sizeof job->command, "%s", command);
        *most = used;
    }
}

/* Time between two lines is a gap, unless one cgroup had ended and the next had not begun. */
static void add_pause(struct node_window *window, const struct record *line)
{
    const int64_t start = line->at - line->span;

    if (start <= window->until + CLOCK_JITTER_MS)
        return;
    if (window->closed == JOB_CLOSED_EXACT &&
        record_get(line, JOB_BEGAN) >= start - CLOCK_JITTER_MS) {
        window->vacant_ms += start - window->until;
        window->vacant_until = start;
    } else {
        window->idle_since[WORK_ANY] = window->idle_since[WORK_GPU] = ABSENT;
    }
}

static void note_how(struct activity_figures *figures, enum activity_key key, int64_t how)
{
    figures->how[key] = (int)number_max(figures->how[key], how);
}

static bool add_line(void *context, int64_t host, const struct record *line)
{
    const struct reading *reading = context;
    struct activity_node *node = node_index_find(&reading->index, host, line);

    if (host < reading->index.size) {
        struct timed_sum used = {reading->hosts[host].jobs_us, 0};

        timed_sum_add(&used, add_fields(line, JOB_CPU_USER_US, JOB_CPU_SYSTEM_US),
                      window_overlap(line, reading->from), line->span);
        reading->hosts[host].jobs_us = used.amount;
        reading->hosts[host].has_job_lines = true;
    }
    if (node == NULL)
        return true;

    struct node_window *window = &node->window;
    const int64_t ms = window_overlap(line, window->until);
    /* A line that reaches back before a start or a resumption is partly of something else. */
    if (ms == 0 || (node->job->since > reading->from &&
                    line->at - line->span < node->job->since - CLOCK_JITTER_MS))
        return true;
    add_pause(window, line);
    add_sums(window->sums, line, ms);
    add_gpus(window, line, reading->scope->thresholds->idle);
    add_memory(window, line);
    window->until = line->at;
    window->span = number_max(window->span, line->span);
    window->covered_ms += ms;
    window->closed = record_get(line, JOB_CLOSED);
    window->cpus = record_get(line, JOB_CPUS);
    window->cores = record_get(line, JOB_CORES);
    window->node_cores = record_get(line, JOB_NODE_CORES);
    window->has_company |= record_get(line, JOB_NODE_JOBS) > 1;
    note_how(&node->figures, ACTIVITY_IDLE_GPUS, record_get(line, JOB_GPUS_HOW));
    note_how(&node->figures, ACTIVITY_OPS, record_get(line, JOB_TRAFFIC_HOW));
    note_how(&node->figures, ACTIVITY_FABRIC, record_get(line, JOB_TRAFFIC_HOW));
    note_how(&node->figures, ACTIVITY_POWER, record_get(line, JOB_ENERGY_HOW));
    if (reading->is_complete) {
        add_work(reading->scope->thresholds, node, line);
        add_command(node, line);
    }
    return true;
}

static bool add_node_line(void *context, int64_t host, const struct record *line)
{
    const struct reading *reading = context;
    const int64_t ms = window_overlap(line, reading->from);
    const int64_t busy = record_get(line, NODE_CPU_BUSY_PCT);
    const int64_t cpus = record_get(line, NODE_CPUS);

    if (host >= reading->index.size || ms == 0 || busy == ABSENT || cpus == ABSENT)
        return true;

    struct host_window *window = &reading->hosts[host];
    timed_sum_add(&window->own_us, number_divide((wide_int)busy * cpus * ms, 10), ms, ms);
    window->at = line->at;
    window->span = line->span;
    window->has_jobs |= record_get(line, NODE_JOBS) > 0;
    window->is_untracked |= record_get(line, NODE_JOBS) == ABSENT;
    return true;
}

/* Whether the host would have told of any work of a job that has no cgroup there. */
static bool is_watched(const struct reading *reading, const struct host_window *host)
{
    return host->own_us.ms > 0 && !host->is_untracked && (host->has_job_lines || !host->has_jobs) &&
           window_is_current(host->at, host->span, reading->scope->now) &&
           host->own_us.ms + CLOCK_JITTER_MS >= host->at - reading->from &&
           (double)(host->own_us.amount - host->jobs_us) <
               UNEXPLAINED_CPUS * 1000 * (double)host->own_us.ms;
}

static bool may_be_vacant(const struct activity_node *node)
{
    return node->window.vacant_ms > 0 || node->window.closed == JOB_CLOSED_EXACT;
}

/* A job has a cgroup on most nodes only while a step runs there. */
static void finish_node(const struct reading *reading, struct activity_node *node)
{
    const struct host_window *host = &reading->hosts[node->host];
    const int64_t now = reading->scope->now;
    struct node_window *window = &node->window;

    if (may_be_vacant(node) && !(node->job->is_confirmed && is_watched(reading, host))) {
        window->vacant_ms = 0;
        for (int work = 0; work < WORK_COUNT; work++) {
            if (window->idle_since[work] != ABSENT)
                window->idle_since[work] =
                    number_max(window->idle_since[work], window->vacant_until);
        }
    } else if (window->closed == JOB_CLOSED_EXACT && host->at > window->until) {
        window->vacant_ms += host->at - window->until;
        window->until = host->at;
        window->span = host->span;
        window->memory = ABSENT;
    }

    const int64_t known_ms = window->covered_ms + window->vacant_ms;
    window->is_measured = known_ms > 0 && window_is_current(window->until, window->span, now) &&
                          100 * (double)known_ms >= reading->scope->thresholds->min_coverage *
                                                        (double)(window->until - node->job->since);
}

static void begin_node(struct activity_node *node, int64_t since)
{
    node->figures = figures_unknown();
    node->window = (struct node_window){.until = since,
                                        .closed = JOB_CLOSED_EXACT,
                                        .idle_gpus = ABSENT,
                                        .idle_since = {since, since},
                                        .memory = ABSENT};
}

void window_read(struct activity *activity, size_t count, enum activity_key key)
{
    static const int node_fields[] = {NODE_CPUS, NODE_CPU_BUSY_PCT, NODE_JOBS};
    const struct analysis_scope *scope = activity->scope;
    struct activity_job *jobs = activity->jobs.items;
    struct reading reading = {scope, scope->now - activity->window_ms, key == ACTIVITY_KEY_COUNT,
                              node_index_make(jobs, count), NULL};
    int fields[COUNT_OF(needs)];
    struct sample_choice choice = {&kind_job, fields, .field_count = 0};
    host_periods periods = {0};

    for (size_t i = 0; i < COUNT_OF(needs); i++) {
        if (reading.is_complete || needs[i].keys & 1 << key)
            fields[choice.field_count++] = needs[i].field;
    }
    reading.hosts = memory_zeroed((size_t)reading.index.size + 1, sizeof *reading.hosts);
    for (int64_t host = 0; host < reading.index.size; host++) {
        for (struct activity_node *node = reading.index.first[host]; node; node = node->next)
            begin_node(node, node->job->since);
        if (reading.index.first[host] != NULL)
            VECTOR_PUSH(&periods, (struct host_period){host, reading.from, scope->now});
    }
    running_visit_samples(scope->store, &choice, &periods, add_line, &reading);

    periods.count = 0;
    for (size_t i = 0; i < count; i++) {
        FOR_EACH_PART (node, &jobs[i]) {
            if (may_be_vacant(node))
                VECTOR_PUSH(&periods, (struct host_period){node->host, reading.from, scope->now});
        }
    }
    choice = (struct sample_choice){&kind_node, node_fields, .field_count = COUNT_OF(node_fields)};
    running_visit_samples(scope->store, &choice, &periods, add_node_line, &reading);
    for (size_t i = 0; i < count; i++) {
        FOR_EACH_PART (node, &jobs[i])
            finish_node(&reading, node);
    }
    free(periods.items);
    free(reading.hosts);
    free((void *)reading.index.first);
}
