/* Adds per-node statistics and a timeline to a job's stats, whose run and allocation are set. */
#include <stdlib.h>
#include <string.h>

#include "lib/analysis/bins.h"
#include "lib/analysis/job_stats.h"
#include "lib/record/kinds/node.h"
#include "lib/record/rollup.h"

/* Slurm's times are whole seconds, so this much of a run can seem unmeasured when none is. */
#define ROUNDING_MS (2 * SECOND_MS)

/* A part of the timeline that was measured for less than this share of it is a gap. */
#define LEAST_OF_PART 0.25

/* One node's incarnations, oldest first. */
struct node_history {
    const struct incarnation *first;
    const struct incarnation *end;
    int64_t host;
};

static struct node_stats new_node(const char *name)
{
    struct node_stats node = {.name = name != NULL ? memory_copy_text(name) : NULL};

    for (int stat = 0; stat < STAT_COUNT; stat++)
        node.level[stat] = NAN;
    for (int field = 0; field < JOB_FIELD_COUNT; field++)
        node.exact[field] = ABSENT;
    for (int part = 0; part < TIMELINE_PARTS; part++)
        node.memory[part] = NAN;
    return node;
}

static void set_stat(struct node_stats *node, int stat, double level, double seconds)
{
    node->level[stat] = isfinite(level) ? level : NAN;
    node->seconds[stat] = isfinite(level) ? seconds : 0;
}

static void set_field(struct node_stats *node, int index, int64_t exact, double seconds)
{
    const struct field *field = &kind_job.fields[index];

    node->exact[index] = exact;
    if (exact != ABSENT)
        set_stat(node, index,
                 (double)exact / (double)number_scale(field->decimals) /
                     (field->rollup == ROLLUP_SUM ? seconds : 1),
                 seconds);
}

/* From a pair of running totals, which survive a lost line; else from the per-line amounts. */
static void set_rate(struct node_stats *node, int stat, int total, int amount, double factor)
{
    const double seconds = node->seconds[total];

    if (!isnan(node->level[total] + node->level[total + 1]) && !node->is_unplaced)
        set_stat(node, stat, factor * (node->level[total] + node->level[total + 1]) / seconds,
                 seconds);
    else
        set_stat(node, stat, factor * (node->level[amount] + node->level[amount + 1]),
                 node->seconds[amount]);
}

/* With SMT, CPU time alone misstates how many cores are busy, so the per-core mean bounds it. */
static void derive_rates(struct node_stats *node)
{
    set_rate(node, STAT_CPUS_BUSY, JOB_TOTAL_USER_US, JOB_CPU_USER_US, 1e-6);
    set_rate(node, STAT_IO_BYTES_PER_S, JOB_TOTAL_READ_BYTES, JOB_READ_BYTES, 1);

    const double seconds = node->seconds[STAT_CPUS_BUSY];
    double busy = node->level[STAT_CPUS_BUSY];
    if (busy > node->cores && node->cores > 0)
        busy = node->cores;
    if (node->cpus > node->cores &&
        2 * node->seconds[JOB_CORE_MEAN_PCT] > node->seconds[JOB_CPU_USER_US] &&
        busy > node->cores * node->level[JOB_CORE_MEAN_PCT] / 100)
        busy = node->cores * node->level[JOB_CORE_MEAN_PCT] / 100;
    set_stat(node, STAT_CORES_BUSY, busy, seconds);
    set_stat(node, STAT_CPU_PCT, 100 * busy / node->cores, seconds);
}

/*
 * A job has a cgroup on most nodes only while a step runs there. Time between those, in which the
 * collector ran, is known to be idle, unless short steps can have come and gone unseen.
 */
static int64_t count_vacant_ms(const struct job_stats *stats, struct store *store,
                               const struct node_history *history)
{
    int64_t from = stats->since;
    int64_t host = history->host;
    int64_t shift = 0;
    int64_t vacant = 0;

    if (stats->has_unplaced_lines)
        return 0;
    for (const struct incarnation *each = history->first; each < history->end; each++) {
        const int64_t began = number_min(incarnation_start(each), stats->until);
        const struct clock_segment *clocks = each->segments.items;

        if (incarnation_get(each, JOB_CLOSED) == JOB_CLOSED_TAIL_MISSING)
            return 0;
        host = each->summary.host;
        shift = clocks != NULL ? incarnation_start(each) - clocks[0].zero : each->shift;
        if (began - from > ROUNDING_MS)
            vacant += jobs_online_ms(store, host, from - shift, began - shift);
        from = incarnation_get(each, JOB_CLOSED) == JOB_GOES_ON
                   ? stats->until
                   : number_max(from, incarnation_end(each));
        if (clocks != NULL)
            shift = incarnation_start(each) - clocks[each->segments.count - 1].zero;
    }

    /* Before a job line, the collector that wrote it was tracking jobs. */
    const int64_t tail = stats->until - from > ROUNDING_MS
                             ? jobs_online_ms(store, host, from - shift, stats->until - shift)
                             : 0;
    return tail == 0 || jobs_are_tracked(store, host, stats->until - shift,
                                         history->first < history->end)
               ? vacant + tail
               : 0;
}

static void roll_fields(struct node_stats *node, const struct node_history *history,
                        double known_seconds)
{
    for (int index = 0; index < JOB_FIELD_COUNT; index++) {
        const struct field *field = &kind_job.fields[index];
        const bool is_total = field->rollup == ROLLUP_TOTAL;
        const bool is_timed = field->rollup == ROLLUP_MEAN || field->rollup == ROLLUP_SUM;
        const enum rollup rule = is_total ? ROLLUP_SUM : field->rollup;
        struct rollup_value rollup = {0};
        double ms = 0;

        for (const struct incarnation *each = history->first; each < history->end; each++) {
            rollup_add(&rollup, rule, incarnation_get(each, index), each->summary.ms[index]);
            ms += (double)each->summary.ms[index];
        }
        set_field(node, index, rollup_result(&rollup, rule),
                  is_timed                                   ? ms / 1000
                  : is_total || index == JOB_PEAK_USED_BYTES ? known_seconds
                                                             : (double)node->covered_ms / 1000);
    }
}

/* The means and rates that are zero while a job's processes are stopped. */
static const int work_fields[] = {
    JOB_CPU_USER_US,  JOB_CPU_SYSTEM_US,   JOB_CPU_BUSY_PCT,  JOB_CORE_MIN_PCT,   JOB_CORE_MEAN_PCT,
    JOB_CORE_MAX_PCT, JOB_THREADS_RUNNING, JOB_CORES_RUNNING, JOB_PSI_CPU_PCT,    JOB_PSI_MEM_PCT,
    JOB_PSI_IO_PCT,   JOB_READ_BYTES,      JOB_WRITE_BYTES,   JOB_GFLOPS,         JOB_MEM_GB_PER_S,
    JOB_FABRIC_BYTES, JOB_ETH_BYTES,       JOB_FS_READ_BYTES, JOB_FS_WRITE_BYTES, JOB_FS_OPS,
    JOB_GPU_BUSY_PCT, JOB_GPU_MIN_PCT,     JOB_GPU_SM_PCT,
};

/* Lines go on while a job is suspended. This makes its work a mean over the time that it ran. */
static void leave_out_suspensions(struct node_stats *node, double running_share)
{
    for (size_t i = 0; i < COUNT_OF(work_fields); i++) {
        const int index = work_fields[i];
        const struct field *field = &kind_job.fields[index];
        const double most = (double)field->limit / (double)number_scale(field->decimals);
        const double level = node->level[index] / running_share;

        set_stat(node, index, isfinite(level) ? fmin(level, most) : NAN,
                 node->seconds[index] * running_share);
    }
}

/* A job with a shard or an MPS share holds no card, not even while no other job is on it. */
static void mark_gpu_shares(const struct job_stats *stats, struct node_stats *node)
{
    static const int of_cards[] = {JOB_GPUS, JOB_GPUS_USED, JOB_GPU_MIN_PCT, JOB_NODE_GPUS};

    if (node->exact[JOB_GPUS_HOW] == ABSENT ||
        (node->exact[JOB_GPUS_HOW] != JOB_SHARED && !stats->request.holds_gpu_shares))
        return;
    node->exact[JOB_GPUS_HOW] = JOB_SHARED;
    node->exact[JOB_GPU_PART] = JOB_GPU_PROCESSES;
    for (size_t i = 0; i < COUNT_OF(of_cards); i++)
        set_stat(node, of_cards[i], NAN, 0);
}

static struct node_stats read_node(const struct job_stats *stats, struct store *store,
                                   const struct node_history *history, const char *name)
{
    const int64_t run_ms = llround(stats->seconds * 1000);
    const int64_t vacant_ms = count_vacant_ms(stats, store, history);
    struct node_stats node = new_node(name);
    const int64_t suspended_ms = stats->until - stats->since - run_ms;
    int64_t known_ms = vacant_ms - suspended_ms;

    node.covered_ms = vacant_ms;
    for (const struct incarnation *each = history->first; each < history->end; each++) {
        const struct record *values = each->summary.values;

        node.covered_ms += number_min(values->span, run_ms);
        known_ms += each->length;
        node.is_tail_missing |= record_get(values, JOB_CLOSED) != JOB_CLOSED_EXACT;
        node.is_unplaced |= each->is_unplaced;
        if (record_get_text(values, JOB_COMMAND) != NULL)
            node.command = record_get_text(values, JOB_COMMAND);
    }
    if (suspended_ms >= SECOND_MS)
        node.covered_ms = number_min(node.covered_ms, number_max(known_ms, 0));
    if (node.covered_ms + (node.is_tail_missing ? 0 : ROUNDING_MS) >= run_ms)
        node.covered_ms = run_ms;
    if (known_ms > run_ms + ROUNDING_MS && run_ms > 0)
        known_ms = run_ms;
    roll_fields(&node, history, (double)number_max(known_ms, 0) / 1000);
    if (suspended_ms >= SECOND_MS)
        leave_out_suspensions(&node, (double)number_max(known_ms, 0) /
                                         (double)(number_max(known_ms, 0) + suspended_ms));
    mark_gpu_shares(stats, &node);
    node.is_vacant = history->first == history->end;
    for (int total = JOB_TOTAL_USER_US; node.is_vacant && total <= JOB_TOTAL_WRITE_BYTES; total++)
        set_field(&node, total, 0, (double)node.covered_ms / 1000);
    return node;
}

static void add_to_timeline(struct job_stats *stats, struct store *store,
                            const struct node_history *history, struct node_stats *node,
                            struct bin *sums)
{
    struct bin items[TIMELINE_PARTS] = {0};
    struct bins bins = {stats->since, (double)(stats->until - stats->since) / TIMELINE_PARTS,
                        TIMELINE_PARTS, items};

    for (const struct incarnation *each = history->first; each < history->end && bins.width_ms > 0;
         each++)
        incarnation_visit(store, each, bins_add, &bins);
    for (size_t part = 0; part < TIMELINE_PARTS; part++) {
        for (int series = 0; series < SERIES_COUNT; series++) {
            const double level = bins_level(&bins, part, series, LEAST_OF_PART * bins.width_ms);

            if (series == SERIES_MEMORY)
                node->memory[part] = level;
            if (!isnan(level)) {
                sums[part].amount[series] += level;
                sums[part].ms[series]++;
            }
        }
    }
}

/* A node whose cgroup does not say gets an equal part of the CPUs that the others leave. */
static void share_out_cpus(struct job_stats *stats)
{
    double unknown = stats->node_count;
    double cpus = 0;
    double cores = 0;

    FOR_EACH_NODE (node, stats) {
        if (node->level[JOB_CPUS] > 0) {
            unknown--;
            cpus += node->level[JOB_CPUS];
            cores += fmin(node->level[JOB_CORES], node->level[JOB_CPUS]);
        }
    }

    const double each =
        stats->cpus > cpus ? (stats->cpus - cpus) / unknown : cpus / (stats->node_count - unknown);
    for (size_t i = 0; i < stats->nodes.count; i++) {
        struct node_stats *node = &stats->nodes.items[i];
        const bool is_stated = node->level[JOB_CPUS] > 0;

        node->cpus = is_stated ? node->level[JOB_CPUS] : each;
        node->cores = is_stated ? fmin(node->level[JOB_CORES], node->cpus)
                                : each * (cpus > 0 ? cores / cpus : 1);
        if (node->cores > node->level[JOB_NODE_CORES])
            node->cores = node->level[JOB_NODE_CORES];
        derive_rates(node);
    }
    if (!(stats->cpus > 0))
        stats->cpus = cpus;
}

static int compare_with_name(const void *name, const void *incarnation)
{
    return strcmp(name, ((const struct incarnation *)incarnation)->name);
}

static int compare_names(const void *left, const void *right)
{
    return strverscmp(((const struct node_stats *)left)->name,
                      ((const struct node_stats *)right)->name);
}

static void add_vacant_nodes(struct job_stats *stats, struct store *store, const incarnations *own,
                             const grid_hosts *hosts)
{
    const size_t with_lines = stats->nodes.count;

    for (const struct grid_host *host = hosts->items; host < VECTOR_END(hosts); host++) {
        const struct node_history none = {own->items, own->items, host->id};

        if (bsearch(host->name, own->items, own->count, sizeof *own->items, compare_with_name) ==
                NULL &&
            count_vacant_ms(stats, store, &none) > 0)
            VECTOR_PUSH(&stats->nodes, read_node(stats, store, &none, host->name));
    }
    /* Too many: one of them has written its lines under another name. */
    if ((double)stats->nodes.count > stats->node_count) {
        stats->has_unplaced_lines |= stats->nodes.count > with_lines;
        while (stats->nodes.count > with_lines)
            free(stats->nodes.items[--stats->nodes.count].name);
    }
}

void node_stats_read(struct job_stats *stats, struct store *store, const incarnations *own,
                     const grid_hosts *hosts)
{
    const struct incarnation *const end = VECTOR_END(own);
    struct bin items[TIMELINE_PARTS] = {0};
    const struct bins sums = {.count = TIMELINE_PARTS, .items = items};

    stats->origin = KNOWN_FROM_NODES;
    for (struct node_history history = {.end = own->items}; history.end < end;) {
        history = (struct node_history){history.end, history.end, history.end->node};
        while (history.end < end && history.end->node == history.host)
            history.end++;

        struct node_stats node = read_node(stats, store, &history, history.first->name);
        add_to_timeline(stats, store, &history, &node, items);
        VECTOR_PUSH(&stats->nodes, node);
    }
    add_vacant_nodes(stats, store, own, hosts);
    VECTOR_SORT(&stats->nodes, compare_names);
    stats->node_count = fmax(stats->node_count, (double)stats->nodes.count);
    stats->gpus = fmax(stats->gpus, job_stats_figure(stats, JOB_GPUS).total);
    if (!(stats->mem_bytes > 0))
        stats->mem_bytes =
            job_stats_figure(stats, JOB_MEM_LIMIT_BYTES).per_node * stats->node_count;
    share_out_cpus(stats);
    for (int series = 0; series < SERIES_COUNT; series++) {
        for (size_t part = 0; part < TIMELINE_PARTS; part++)
            stats->timeline[series][part] = bins_level(&sums, part, series, 1);
    }
}

void node_stats_add_whole(struct job_stats *stats, enum origin origin, struct whole_job totals)
{
    struct node_stats whole = new_node(NULL);

    whole.cores = whole.cpus = stats->cpus;
    whole.covered_ms = llround(stats->seconds * 1000);
    whole.command = totals.command;
    set_field(&whole, JOB_TOTAL_USER_US, totals.user_us, stats->seconds);
    set_field(&whole, JOB_TOTAL_SYSTEM_US, totals.system_us, stats->seconds);
    set_field(&whole, JOB_TOTAL_READ_BYTES, totals.read_bytes, stats->seconds);
    set_field(&whole, JOB_TOTAL_WRITE_BYTES, totals.write_bytes, stats->seconds);
    set_field(&whole, JOB_PEAK_USED_BYTES, totals.peak_bytes, stats->seconds);
    derive_rates(&whole);
    stats->origin = origin;
    VECTOR_PUSH(&stats->nodes, whole);
}
