#include "lib/analysis/parts/job_parts.h"

#include <stdlib.h>
#include <string.h>

#include "lib/record/kinds/filesystem.h"
#include "lib/record/kinds/gpu.h"
#include "lib/record/kinds/node.h"
#include "lib/record/kinds/socket.h"
#include "lib/store/admin/cutoffs.h"

#define EVERY_SOCKET INT64_MAX

/* The first few of each, which are means, also have a series. */
#define SOCKET_SERIES 5
#define GPU_SERIES 4

static const struct part_metric socket_metrics[] = {
    {"cpu_busy_pct", SOCKET_CPU_BUSY_PCT, ROLLUP_MEAN},
    {"gflops", SOCKET_GFLOPS, ROLLUP_MEAN},
    {"mem_gb_per_s", SOCKET_MEM_GB_PER_S, ROLLUP_MEAN},
    {"ipc", SOCKET_IPC, ROLLUP_MEAN},
    {"clock_ghz", SOCKET_CLOCK_GHZ, ROLLUP_MEAN},
    {"vector_pct", SOCKET_VECTOR_PCT, ROLLUP_MEAN},
    {"peak_used_bytes", SOCKET_MEM_USED_BYTES, ROLLUP_GREATEST},
    {"energy_j", SOCKET_ENERGY_J, ROLLUP_SUM},
};

static const struct part_metric gpu_metrics[] = {
    {"busy_pct", GPU_BUSY_PCT, ROLLUP_MEAN},
    {"sm_pct", GPU_SM_PCT, ROLLUP_MEAN},
    {"mem_used_bytes", GPU_MEM_USED_BYTES, ROLLUP_MEAN},
    {"power_w", GPU_POWER_W, ROLLUP_MEAN},
    {"peak_used_bytes", GPU_MEM_USED_BYTES, ROLLUP_GREATEST},
    {"mem_total_bytes", GPU_MEM_TOTAL_BYTES, ROLLUP_GREATEST},
    {"energy_j", GPU_ENERGY_J, ROLLUP_SUM},
    {"temperature_c", GPU_TEMPERATURE_C, ROLLUP_GREATEST},
    {"nvlink_bytes", GPU_NVLINK_BYTES, ROLLUP_SUM},
    {"pcie_bytes", GPU_PCIE_BYTES, ROLLUP_SUM},
    {"xids", GPU_XIDS, ROLLUP_SUM},
    {"xid", GPU_XID, ROLLUP_NEWEST},
    {"ecc_errors", GPU_ECC_ERRORS, ROLLUP_SUM},
    {"throttled_power_pct", GPU_THROTTLED_POWER_PCT, ROLLUP_MEAN},
    {"throttled_heat_pct", GPU_THROTTLED_HEAT_PCT, ROLLUP_MEAN},
    {"throttled_brake_pct", GPU_THROTTLED_BRAKE_PCT, ROLLUP_MEAN},
};

static const struct part_metric filesystem_metrics[] = {
    {"read_bytes", FILESYSTEM_READ_BYTES, ROLLUP_SUM},
    {"write_bytes", FILESYSTEM_WRITE_BYTES, ROLLUP_SUM},
    {"reads", FILESYSTEM_READS, ROLLUP_SUM},
    {"writes", FILESYSTEM_WRITES, ROLLUP_SUM},
    {"opens", FILESYSTEM_OPENS, ROLLUP_SUM},
    {"meta_ops", FILESYSTEM_META_OPS, ROLLUP_SUM},
};

/* What a job line says of its interval. */
struct interval {
    int64_t at; /* of the node's sample, by its clock */
    int64_t span;
    int64_t placed; /* the same by the scheduler's, or ABSENT */
    int64_t sockets;
    int64_t shared_sockets;
    bool holds[JOB_PART_KINDS];
    bool is_last;
    bool counts_as_alone;
};

struct reading {
    const struct analysis_scope *scope;
    const struct job_parts_choice *choice;
    struct job_parts *parts;
    const struct incarnation *incarnation;
    int64_t read_until;                /* by its clock */
    VECTOR(struct interval) intervals; /* oldest first */
    int kind;                          /* being read */
    int64_t card_seen_at[GPU_MINORS];  /* the newest line that gave each card to the job */
};

/* A line that names no sockets has them all if it has all cores. */
static void find_sockets(struct interval *interval, const struct record *line)
{
    const bool is_alone = record_get(line, JOB_NODE_JOBS) == 1;
    const int64_t cores = record_get(line, JOB_CORES);

    if (record_has(line, JOB_SOCKETS)) {
        interval->sockets = record_get(line, JOB_SOCKETS);
        interval->shared_sockets = number_max(record_get(line, JOB_SOCKETS_SHARED), 0);
    } else if (cores == ABSENT || cores == record_get(line, JOB_NODE_CORES)) {
        interval->sockets = EVERY_SOCKET;
        interval->shared_sockets = is_alone ? 0 : EVERY_SOCKET;
    }
}

static bool is_wanted(const struct reading *reading, const struct interval *interval)
{
    const struct job_parts_choice *choice = reading->choice;

    if (interval->placed > reading->scope->now)
        return false;
    return choice->count == 0 || (interval->placed > choice->start &&
                                  interval->placed - interval->span <
                                      choice->start + choice->width * (int64_t)choice->count);
}

static bool add_interval(void *context, int64_t host, const struct record *line)
{
    struct reading *reading = context;
    const struct incarnation *incarnation = reading->incarnation;
    const bool is_alone = record_get(line, JOB_TRAFFIC_HOW) == JOB_MEASURED;
    struct interval interval = {line->at, line->span,
                                .is_last = record_get(line, JOB_CLOSED) != JOB_GOES_ON};

    (void)host;
    if (record_get(line, JOB_JOB) != incarnation_get(incarnation, JOB_JOB) ||
        record_get(line, JOB_INCARNATION) != incarnation_get(incarnation, JOB_INCARNATION) ||
        line->span <= 0)
        return true;
    /* Unless the clock stepped, lines overlap where a second collector has written them. */
    if (incarnation->segments.count == 0 &&
        reading->read_until - (line->at - line->span) > number_min(CLOCK_JITTER_MS, line->span / 2))
        return true;
    reading->read_until = line->at;
    interval.placed = incarnation_place(incarnation, line->at);
    if (!is_wanted(reading, &interval))
        return true;
    find_sockets(&interval, line);
    interval.holds[JOB_PART_SOCKETS] = interval.sockets != 0;
    interval.holds[JOB_PART_GPUS] = record_get(line, JOB_GPUS) > 0;
    interval.holds[JOB_PART_FILESYSTEMS] = is_alone;
    /* A file system that was not used has no line. */
    interval.counts_as_alone = is_alone && record_get(line, JOB_FS_OPS) == 0;
    VECTOR_PUSH(&reading->intervals, interval);
    return true;
}

static bool is_same_interval(const struct interval *interval, const struct record *sample)
{
    return sample->span != ABSENT && llabs(sample->span - interval->span) <= JOB_EDGE_MS;
}

static bool take_node_time(void *context, int64_t host, const struct record *node)
{
    struct interval *last = context;
    const bool is_found = is_same_interval(last, node);

    (void)host;
    if (is_found)
        last->at = node->at;
    return !is_found;
}

/* A job's last line is dated at its end, and the node's sample for it a moment from that. */
static void date_last_interval(struct reading *reading)
{
    const size_t count = reading->intervals.count;
    struct interval *last = &reading->intervals.items[count - 1];
    const struct sample_choice near = {
        .kind = &kind_node,
        .host = reading->incarnation->summary.host,
        .from = number_max(last->at - CLOCK_JITTER_MS, count > 1 ? last[-1].at + 1 : 0),
        .to = last->at + CLOCK_JITTER_MS};

    if (last->is_last)
        samples_visit(reading->scope->store, &near, take_node_time, last);
}

static int compare_with_time(const void *at, const void *interval)
{
    return number_compare(*(const int64_t *)at, ((const struct interval *)interval)->at);
}

static struct interval *find_interval(const struct reading *reading, const struct record *sample)
{
    struct interval *interval =
        bsearch(&sample->at, reading->intervals.items, reading->intervals.count, sizeof *interval,
                compare_with_time);

    return interval != NULL && is_same_interval(interval, sample) ? interval : NULL;
}

static void add_to_series(const struct reading *reading, struct part *part,
                          const struct interval *interval, const struct record *sample)
{
    const struct job_parts_choice *choice = reading->choice;
    const int64_t until = interval->placed - choice->start;
    const int64_t since = until - interval->span;

    for (int64_t bucket = number_max(since, 0) / choice->width;
         bucket < (int64_t)choice->count && bucket * choice->width < until; bucket++) {
        const int64_t ms = number_min(until, (bucket + 1) * choice->width) -
                           number_max(since, bucket * choice->width);

        /* A sample's ends are off by some milliseconds, which must not fill the gap beside it. */
        if (20 * ms >= number_min(choice->width, interval->span))
            part_table_add(&reading->parts->tables[reading->kind], part, (size_t)bucket, sample,
                           ms);
    }
}

static bool add_sample(struct reading *reading, const struct interval *interval,
                       const struct record *sample, int how)
{
    struct part_table *table = &reading->parts->tables[reading->kind];
    const bool is_of_host = reading->kind != JOB_PART_FILESYSTEMS;
    struct part *part = part_table_find(table, is_of_host ? reading->incarnation->node : 0, sample);

    part->host_name = is_of_host ? reading->incarnation->name : NULL;
    part->how = (int)number_max(part->how, how);
    if (reading->choice->count == 0) {
        part_table_add(table, part, 0, sample, interval->span);
        return true;
    }
    reading->parts->is_too_large |=
        table->parts.count * table->bucket_count > reading->choice->most_cells;
    add_to_series(reading, part, interval, sample);
    return !reading->parts->is_too_large;
}

static bool add_socket(void *context, int64_t host, const struct record *socket)
{
    const struct interval *interval = find_interval(context, socket);
    const int64_t bit = job_socket_bit(record_get(socket, SOCKET_SOCKET));

    (void)host;
    return interval == NULL || (interval->sockets & bit) == 0 ||
           add_sample(context, interval, socket,
                      (interval->shared_sockets & bit) != 0 ? JOB_SHARED : JOB_MEASURED);
}

static bool add_card(void *context, int64_t host, const struct record *card)
{
    struct reading *reading = context;
    const struct interval *interval = find_interval(reading, card);
    int64_t *seen_at = &reading->card_seen_at[record_get(card, GPU_MINOR)];
    struct record own = *card;

    (void)host;
    if (interval == NULL)
        return true;
    /* The sensor covers other dies or partitions too. */
    if (record_has(card, GPU_POWER_MINOR)) {
        record_set(&own, GPU_POWER_W, ABSENT);
        record_set(&own, GPU_ENERGY_J, ABSENT);
    }
    if (record_get(card, GPU_JOB) == incarnation_get(reading->incarnation, JOB_JOB)) {
        *seen_at = number_max(*seen_at, card->at);
        return add_sample(reading, interval, &own, (int)record_get(card, GPU_JOB_HOW));
    }
    if (!interval->is_last || interval == reading->intervals.items || *seen_at != interval[-1].at)
        return true;
    /* The line names who holds the card at its end, and the memory may be that job's. */
    record_set(&own, GPU_MEM_USED_BYTES, ABSENT);
    return add_sample(reading, interval, &own, JOB_MEASURED);
}

static bool add_filesystem(void *context, int64_t host, const struct record *filesystem)
{
    struct interval *interval = find_interval(context, filesystem);

    (void)host;
    if (interval == NULL)
        return true;
    interval->counts_as_alone = true;
    return add_sample(context, interval, filesystem, JOB_MEASURED);
}

static void read_kind(struct reading *reading, size_t first, size_t end)
{
    static sample_visitor *const visitors[] = {add_socket, add_card, add_filesystem};
    int fields[RECORD_MAX_FIELDS] = {GPU_JOB, GPU_JOB_HOW, GPU_UUID, GPU_MODEL, GPU_POWER_MINOR};
    struct sample_choice choice = part_table_choose(&reading->parts->tables[reading->kind], fields,
                                                    reading->kind == JOB_PART_GPUS ? 5 : 0);
    VECTOR(int64_t) times = {0};

    choice.host = reading->incarnation->summary.host;
    for (size_t i = first; i < end; i++) {
        if (reading->intervals.items[i].holds[reading->kind])
            VECTOR_PUSH(&times, reading->intervals.items[i].at);
    }
    parts_visit_at(reading->scope->store, &choice, times.items, times.count,
                   visitors[reading->kind], reading);
    free(times.items);
}

static void read_incarnation(struct reading *reading, int64_t cutoff)
{
    static const int fields[] = {JOB_JOB,         JOB_INCARNATION, JOB_CLOSED,  JOB_NODE_JOBS,
                                 JOB_NODE_CORES,  JOB_CORES,       JOB_SOCKETS, JOB_SOCKETS_SHARED,
                                 JOB_TRAFFIC_HOW, JOB_FS_OPS,      JOB_GPUS};
    const struct job_summary *summary = &reading->incarnation->summary;
    const struct sample_choice lines = {&kind_job,
                                        fields,
                                        COUNT_OF(fields),
                                        summary->host,
                                        number_max(summary->first_at, cutoff),
                                        summary->values->at + 1};

    if (summary->first_at < cutoff)
        reading->parts->pruned_before = cutoff;
    reading->intervals.count = 0;
    memset(reading->card_seen_at, 0, sizeof reading->card_seen_at);
    samples_visit(reading->scope->store, &lines, add_interval, reading);

    const size_t count = reading->intervals.count;
    if (count == 0)
        return;
    date_last_interval(reading);

    /* The last line's cards are those of the line before, so it is read after that. */
    const size_t split = count - reading->intervals.items[count - 1].is_last;
    const int kinds = reading->choice->count > 0 ? JOB_PART_FILESYSTEMS : JOB_PART_KINDS;
    for (reading->kind = 0; reading->kind < kinds; reading->kind++) {
        read_kind(reading, 0, split);
        read_kind(reading, split, count);
    }
    for (size_t i = 0; i < count; i++) {
        if (reading->intervals.items[i].counts_as_alone)
            reading->parts->alone_ms += (double)reading->intervals.items[i].span;
    }
}

/* About how many lines would be read. */
static double count_lines(const incarnations *own, const struct job_parts_choice *choice,
                          int64_t cutoff)
{
    double lines = 0;

    for (const struct incarnation *each = own->items; each < VECTOR_END(own); each++) {
        const struct job_summary *summary = &each->summary;
        const double all_ms = (double)(summary->values->at - summary->first_at + 1);
        const double kept_ms = fmax((double)(summary->values->at - cutoff + 1), 0);
        const double asked_ms =
            choice->count > 0 ? (double)choice->width * (double)choice->count : all_ms;

        if (choice->takes_host(choice->context, each->name))
            lines += (double)summary->samples * fmin(fmin(kept_ms, asked_ms) / all_ms, 1);
    }
    return lines;
}

static struct job_parts begin_parts(const struct job_stats *stats,
                                    const struct job_parts_choice *choice)
{
    const bool is_series = choice->count > 0;
    const size_t buckets = is_series ? choice->count : 1;
    struct job_parts parts = {
        {{&kind_socket, socket_metrics, is_series ? SOCKET_SERIES : COUNT_OF(socket_metrics),
          .bucket_count = buckets},
         {&kind_gpu, gpu_metrics, is_series ? GPU_SERIES : COUNT_OF(gpu_metrics),
          .bucket_count = buckets},
         {&kind_filesystem, filesystem_metrics, COUNT_OF(filesystem_metrics), .bucket_count = 1}},
        .run_ms = (double)(stats->until - stats->since),
        .pruned_before = ABSENT};

    FOR_EACH_NODE (node, stats)
        parts.node_count += node->name != NULL && choice->takes_host(choice->context, node->name);
    if (parts.node_count == (double)stats->nodes.count)
        parts.node_count = stats->node_count;
    return parts;
}

struct job_parts job_parts_read(const struct analysis_scope *scope,
                                const struct job_analysis *analysis,
                                const struct job_parts_choice *choice)
{
    const incarnations *own = &analysis->match.own;
    const int64_t cutoff = store_cutoffs(scope->store).of[TIER_SAMPLES];
    struct job_parts parts = begin_parts(&analysis->stats, choice);
    struct reading reading = {scope, choice, .parts = &parts};

    parts.is_too_large = count_lines(own, choice, cutoff) > (double)choice->most_lines;
    for (size_t i = 0; i < own->count && !parts.is_too_large; i++) {
        const struct incarnation *each = &own->items[i];

        /* A host that was renamed has one incarnation under both names. */
        if (i == 0 || each[-1].node != each->node ||
            incarnation_get(each - 1, JOB_INCARNATION) != incarnation_get(each, JOB_INCARNATION))
            reading.read_until = 0;
        reading.incarnation = each;
        if (choice->takes_host(choice->context, each->name))
            read_incarnation(&reading, cutoff);
    }
    free(reading.intervals.items);
    if (parts.is_too_large) {
        job_parts_free(&parts);
        parts = begin_parts(&analysis->stats, choice);
        parts.is_too_large = true;
    }
    for (int kind = 0; kind < JOB_PART_KINDS; kind++)
        part_table_sort(&parts.tables[kind]);
    return parts;
}

double job_parts_coverage_pct(const struct job_parts *parts, const struct part *part)
{
    const double ms = part != NULL ? (double)part->covered_ms : parts->alone_ms / parts->node_count;
    const double pct = 100 * ms / parts->run_ms;

    return isfinite(pct) ? fmin(pct, 100) : NAN;
}

void job_parts_free(struct job_parts *parts)
{
    for (int kind = 0; kind < JOB_PART_KINDS; kind++)
        part_table_free(&parts->tables[kind]);
}
