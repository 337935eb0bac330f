#include "lib/analysis/gather.h"

#include <stdlib.h>
#include <string.h>

#include "lib/analysis/bins.h"
#include "lib/record/kinds/node.h"
#include "lib/record/rollup.h"
#include "lib/store/read/newest.h"

/* Slurm's times are whole seconds, so this much of a run can seem unmeasured when none is. */
#define ROUNDING_MS (2 * SECOND_MS)

/* A part of the course that was measured for less than this share of it is a gap. */
#define LEAST_OF_PART 0.25

/* One node's incarnations, oldest first. */
struct stay {
    const struct incarnation *first;
    const struct incarnation *end;
    int64_t host;
};

static struct node_facts new_node(const char *name)
{
    struct node_facts node = {.name = name != NULL ? memory_copy_text(name) : NULL};

    for (int fact = 0; fact < FACT_COUNT; fact++)
        node.level[fact] = NAN;
    for (int field = 0; field < JOB_FIELD_COUNT; field++)
        node.exact[field] = ABSENT;
    for (int part = 0; part < COURSE_PARTS; part++)
        node.memory[part] = NAN;
    return node;
}

static void set_fact(struct node_facts *node, int fact, double level, double seconds)
{
    node->level[fact] = isfinite(level) ? level : NAN;
    node->seconds[fact] = isfinite(level) ? seconds : 0;
}

static void set_field(struct node_facts *node, int index, int64_t exact, double seconds)
{
    const struct field *field = &kind_job.fields[index];

    node->exact[index] = exact;
    if (exact != ABSENT)
        set_fact(node, index,
                 (double)exact / (double)number_scale(field->decimals) /
                     (field->rollup == ROLLUP_SUM ? seconds : 1),
                 seconds);
}

/* From two running totals, which lose nothing with a line; else from the two amounts. */
static void set_rate(struct node_facts *node, int fact, int total, int amount, double factor)
{
    const double seconds = node->seconds[total];

    if (!isnan(node->level[total] + node->level[total + 1]) && !node->is_unplaced)
        set_fact(node, fact, factor * (node->level[total] + node->level[total + 1]) / seconds,
                 seconds);
    else
        set_fact(node, fact, factor * (node->level[amount] + node->level[amount + 1]),
                 node->seconds[amount]);
}

/* CPU time over cores would call a job half idle, or with two threads on half its cores, busy. */
static void derive(struct node_facts *node)
{
    set_rate(node, FACT_CPUS_BUSY, JOB_TOTAL_USER_US, JOB_CPU_USER_US, 1e-6);
    set_rate(node, FACT_IO_BYTES_PER_S, JOB_TOTAL_READ_BYTES, JOB_READ_BYTES, 1);

    const double seconds = node->seconds[FACT_CPUS_BUSY];
    double busy = node->level[FACT_CPUS_BUSY];
    if (busy > node->cores && node->cores > 0)
        busy = node->cores;
    if (node->cpus > node->cores &&
        2 * node->seconds[JOB_CORE_MEAN_PCT] > node->seconds[JOB_CPU_USER_US] &&
        busy > node->cores * node->level[JOB_CORE_MEAN_PCT] / 100)
        busy = node->cores * node->level[JOB_CORE_MEAN_PCT] / 100;
    set_fact(node, FACT_CORES_BUSY, busy, seconds);
    set_fact(node, FACT_CPU_PCT, 100 * busy / node->cores, seconds);
}

static bool note_watching(void *is_watching, int64_t host, const struct record *node)
{
    (void)host;
    *(int64_t *)is_watching = record_get(node, NODE_JOBS) != ABSENT;
    return true;
}

/* By its last sample of the run; once that is pruned, by its newest. */
static bool looks_for_jobs(struct store *store, int64_t id, int64_t until)
{
    char no_name[] = "";
    const grid_hosts host = {&(struct grid_host){.id = id, .name = no_name}, 1, 1};
    int64_t is_watching = ABSENT;

    newest_visit(store, &kind_node, &host, until, note_watching, &is_watching);
    if (is_watching == ABSENT)
        newest_visit(store, &kind_node, &host, TIME_MAX_MS, note_watching, &is_watching);
    return is_watching == 1;
}

/*
 * A job has a cgroup on most nodes only while a step runs there. Time between those, in which the
 * collector ran, is known to be idle, unless short steps can have come and gone unseen.
 */
static int64_t count_vacant_ms(const struct job_stats *facts, struct store *store,
                               const struct stay *stay)
{
    int64_t from = facts->since;
    int64_t host = stay->host;
    int64_t shift = 0;
    int64_t vacant = 0;

    if (facts->has_unplaced_lines)
        return 0;
    for (const struct incarnation *each = stay->first; each < stay->end; each++) {
        const int64_t began = number_min(incarnation_start(each), facts->until);
        const struct clock_segment *clocks = each->segments.items;

        if (incarnation_get(each, JOB_CLOSED) == JOB_CLOSED_TAIL_MISSING)
            return 0;
        host = each->summary.host;
        shift = clocks != NULL ? incarnation_start(each) - clocks[0].zero : each->shift;
        if (began - from > ROUNDING_MS)
            vacant += jobs_online_ms(store, host, from - shift, began - shift);
        from = incarnation_get(each, JOB_CLOSED) == JOB_GOES_ON
                   ? facts->until
                   : number_max(from, incarnation_end(each));
        if (clocks != NULL)
            shift = incarnation_start(each) - clocks[each->segments.count - 1].zero;
    }
    if (facts->until - from > ROUNDING_MS)
        vacant += jobs_online_ms(store, host, from - shift, facts->until - shift);
    return vacant > 0 && looks_for_jobs(store, host, facts->until - shift) ? vacant : 0;
}

static void roll_fields(struct node_facts *node, const struct stay *stay, double known_seconds)
{
    for (int index = 0; index < JOB_FIELD_COUNT; index++) {
        const struct field *field = &kind_job.fields[index];
        const bool is_total = field->rollup == ROLLUP_TOTAL;
        const bool is_timed = field->rollup == ROLLUP_MEAN || field->rollup == ROLLUP_SUM;
        const enum rollup rule = is_total ? ROLLUP_SUM : field->rollup;
        struct rolling rolling = {0};
        double ms = 0;

        for (const struct incarnation *each = stay->first; each < stay->end; each++) {
            rolling_add(&rolling, rule, incarnation_get(each, index), each->summary.ms[index]);
            ms += (double)each->summary.ms[index];
        }
        set_field(node, index, rolling_result(&rolling, rule),
                  is_timed                                   ? ms / 1000
                  : is_total || index == JOB_PEAK_USED_BYTES ? known_seconds
                                                             : (double)node->covered_ms / 1000);
    }
}

static struct node_facts read_node(const struct job_stats *facts, struct store *store,
                                   const struct stay *stay, const char *name)
{
    const int64_t run_ms = llround(facts->seconds * 1000);
    const int64_t vacant_ms = count_vacant_ms(facts, store, stay);
    struct node_facts node = new_node(name);
    int64_t known_ms = vacant_ms - (facts->until - facts->since - run_ms);

    node.covered_ms = vacant_ms;
    for (const struct incarnation *each = stay->first; each < stay->end; each++) {
        const struct record *values = each->summary.values;

        node.covered_ms += number_min(values->span, run_ms);
        known_ms += each->length;
        node.is_tail_missing |= record_get(values, JOB_CLOSED) != JOB_CLOSED_EXACT;
        node.is_unplaced |= each->is_unplaced;
        if (record_get_text(values, JOB_COMMAND) != NULL)
            node.command = record_get_text(values, JOB_COMMAND);
    }
    if (node.covered_ms + (node.is_tail_missing ? 0 : ROUNDING_MS) >= run_ms)
        node.covered_ms = run_ms;
    if (known_ms > run_ms + ROUNDING_MS && run_ms > 0)
        known_ms = run_ms;
    roll_fields(&node, stay, (double)number_max(known_ms, 0) / 1000);
    node.is_vacant = stay->first == stay->end;
    for (int total = JOB_TOTAL_USER_US; node.is_vacant && total <= JOB_TOTAL_WRITE_BYTES; total++)
        set_field(&node, total, 0, (double)node.covered_ms / 1000);
    return node;
}

static void follow_node(struct job_stats *facts, struct store *store, const struct stay *stay,
                        struct node_facts *node, struct bin *sums)
{
    struct bin items[COURSE_PARTS] = {0};
    struct bins bins = {facts->since, (double)(facts->until - facts->since) / COURSE_PARTS,
                        COURSE_PARTS, items};

    for (const struct incarnation *each = stay->first; each < stay->end && bins.width_ms > 0;
         each++)
        incarnation_visit(store, each, bins_add, &bins);
    for (size_t part = 0; part < COURSE_PARTS; part++) {
        for (int trace = 0; trace < TRACE_COUNT; trace++) {
            const double level = bins_level(&bins, part, trace, LEAST_OF_PART * bins.width_ms);

            if (trace == TRACE_MEMORY)
                node->memory[part] = level;
            if (!isnan(level)) {
                sums[part].amount[trace] += level;
                sums[part].ms[trace]++;
            }
        }
    }
}

/* A node whose cgroup does not say gets an equal part of the CPUs that the others leave. */
static void share_out_cpus(struct job_stats *facts)
{
    double unknown = facts->node_count;
    double cpus = 0;
    double cores = 0;

    FOR_EACH_NODE (node, facts) {
        if (node->level[JOB_CPUS] > 0) {
            unknown--;
            cpus += node->level[JOB_CPUS];
            cores += fmin(node->level[JOB_CORES], node->level[JOB_CPUS]);
        }
    }

    const double each =
        facts->cpus > cpus ? (facts->cpus - cpus) / unknown : cpus / (facts->node_count - unknown);
    for (size_t i = 0; i < facts->nodes.count; i++) {
        struct node_facts *node = &facts->nodes.items[i];
        const bool is_stated = node->level[JOB_CPUS] > 0;

        node->cpus = is_stated ? node->level[JOB_CPUS] : each;
        node->cores = is_stated ? fmin(node->level[JOB_CORES], node->cpus)
                                : each * (cpus > 0 ? cores / cpus : 1);
        if (node->cores > node->level[JOB_NODE_CORES])
            node->cores = node->level[JOB_NODE_CORES];
        derive(node);
    }
    if (!(facts->cpus > 0))
        facts->cpus = cpus;
}

static int compare_ids(const void *left, const void *right)
{
    return number_compare(*(const int64_t *)left, *(const int64_t *)right);
}

static int compare_names(const void *left, const void *right)
{
    return strverscmp(((const struct node_facts *)left)->name,
                      ((const struct node_facts *)right)->name);
}

static void add_vacant_nodes(struct job_stats *facts, struct store *store, const incarnations *own,
                             const grid_hosts *hosts)
{
    const size_t with_lines = facts->nodes.count;
    int64_t *seen = memory_zeroed(own->count, sizeof *seen);

    for (size_t i = 0; i < own->count; i++)
        seen[i] = own->items[i].node;
    memory_sort(seen, own->count, sizeof *seen, compare_ids);
    for (const struct grid_host *host = hosts->items;
         host != NULL && host < hosts->items + hosts->count; host++) {
        const struct stay none = {own->items, own->items, host->id};

        if (bsearch(&host->id, seen, own->count, sizeof *seen, compare_ids) == NULL &&
            count_vacant_ms(facts, store, &none) > 0)
            VECTOR_PUSH(&facts->nodes, read_node(facts, store, &none, host->name));
    }
    free(seen);
    /* Too many: one of them has written its lines under another name. */
    if ((double)facts->nodes.count > facts->node_count) {
        facts->has_unplaced_lines |= facts->nodes.count > with_lines;
        while (facts->nodes.count > with_lines)
            free(facts->nodes.items[--facts->nodes.count].name);
    }
}

void gather_nodes(struct job_stats *facts, struct store *store, const incarnations *own,
                  const grid_hosts *hosts)
{
    const struct incarnation *const end = own->items + own->count;
    struct bin items[COURSE_PARTS] = {0};
    const struct bins sums = {.count = COURSE_PARTS, .items = items};

    facts->origin = KNOWN_FROM_NODES;
    for (struct stay stay = {.end = own->items}; stay.end < end;) {
        stay = (struct stay){stay.end, stay.end, stay.end->node};
        while (stay.end < end && stay.end->node == stay.host)
            stay.end++;

        struct node_facts node = read_node(facts, store, &stay, stay.first->name);
        follow_node(facts, store, &stay, &node, items);
        VECTOR_PUSH(&facts->nodes, node);
    }
    add_vacant_nodes(facts, store, own, hosts);
    VECTOR_SORT(&facts->nodes, compare_names);
    facts->node_count = fmax(facts->node_count, (double)facts->nodes.count);
    facts->gpus = fmax(facts->gpus, job_stats_figure(facts, JOB_GPUS).total);
    if (!(facts->mem_bytes > 0))
        facts->mem_bytes =
            job_stats_figure(facts, JOB_MEM_LIMIT_BYTES).per_node * facts->node_count;
    share_out_cpus(facts);
    for (int trace = 0; trace < TRACE_COUNT; trace++) {
        for (size_t part = 0; part < COURSE_PARTS; part++)
            facts->course[trace][part] = bins_level(&sums, part, trace, 1);
    }
}

struct node_facts *gather_whole(struct job_stats *facts, enum origin origin, int64_t user_us,
                                int64_t system_us)
{
    struct node_facts whole = new_node(NULL);

    whole.cores = whole.cpus = facts->cpus;
    whole.covered_ms = llround(facts->seconds * 1000);
    set_field(&whole, JOB_TOTAL_USER_US, user_us, facts->seconds);
    set_field(&whole, JOB_TOTAL_SYSTEM_US, system_us, facts->seconds);
    derive(&whole);
    facts->origin = origin;
    VECTOR_PUSH(&facts->nodes, whole);
    return facts->nodes.items;
}

void gather_totals(struct node_facts *whole, double seconds, int64_t read_bytes,
                   int64_t write_bytes, int64_t peak_bytes)
{
    set_field(whole, JOB_TOTAL_READ_BYTES, read_bytes, seconds);
    set_field(whole, JOB_TOTAL_WRITE_BYTES, write_bytes, seconds);
    set_field(whole, JOB_PEAK_USED_BYTES, peak_bytes, seconds);
    derive(whole);
}
