#include "lib/store/write/dispatch.h"

#include <stdlib.h>
#include <string.h>

#include "lib/record/kinds/gpu.h"
#include "lib/record/kinds/job.h"
#include "lib/record/kinds/node.h"
#include "lib/record/kinds/scheduler.h"
#include "lib/record/kinds/task.h"
#include "lib/store/write/gpu_hosts.h"
#include "lib/store/write/jobs/polls.h"
#include "lib/store/write/jobs/slurm_jobs.h"
#include "lib/store/write/jobs/wrapped_tasks.h"
#include "lib/store/write/ledger.h"
#include "lib/store/write/load_minutes.h"
#include "lib/store/write/node_state.h"
#include "lib/store/write/reloads.h"
#include "lib/store/write/rollups.h"

/* The lines that change a cluster's jobs, or the state of its hosts for a time. */
struct cluster_lines {
    const char *name;
    int64_t id;
    host_samples attempts; /* and placements */
    host_samples polls;
    host_samples listings;
    host_samples retirements;
    struct task_changes tasks;
    id_list grown_hosts; /* which have more CPUs than before */
};

struct kind_samples {
    const struct kind *kind;
    host_samples samples;
};

/* A line that has something for the store. */
struct line {
    const struct record *record;
    bool is_new;
    size_t cluster;
    struct known_host *host;
};

struct dispatch {
    struct writer writer;
    VECTOR(struct line) lines;
    VECTOR(struct cluster_lines) clusters;
    VECTOR(struct kind_samples) kinds;
    id_list gpu_hosts;
};

static bool is_restored(const struct writer *writer, const struct reload *reload, enum tier tier,
                        int64_t at)
{
    return at < reload->pruned.of[tier] && at >= writer->cutoffs.of[tier];
}

static bool has_value_since(const struct record *record, int version)
{
    for (size_t i = record->kind->field_count; record->kind->fields[--i].since > version;) {
        if (record_has(record, (int)i))
            return true;
    }
    return false;
}

/* For a record of a reload: notes what the store has of it. False if that is everything. */
static bool is_wanted_again(const struct writer *writer, struct record *record,
                            const struct reload *reload)
{
    const struct kind *kind = record->kind;
    const bool lacks_rollup =
        kind->has_hours && is_restored(writer, reload, TIER_ROLLUPS, record->at);
    const bool lacks_sample =
        kind->is_sample && is_restored(writer, reload, TIER_SAMPLES, record->at);
    /* A job that was pruned still counts in the totals, and must not come back to count again. */
    const bool lacks_fields = has_value_since(record, reload->version) &&
                              (kind->is_sample || record->at >= reload->pruned.of[TIER_JOBS]);

    record->loaded_as = lacks_rollup ? 0 : reload->version;
    return lacks_rollup || lacks_sample || lacks_fields;
}

static size_t find_cluster(struct dispatch *dispatch, const char *name)
{
    for (size_t i = dispatch->clusters.count; i-- > 0;) {
        if (strcmp(dispatch->clusters.items[i].name, name) == 0)
            return i;
    }
    VECTOR_PUSH(
        &dispatch->clusters,
        (struct cluster_lines){.name = name, .id = names_cluster(dispatch->writer.db, name)});
    return dispatch->clusters.count - 1;
}

static void add_line(struct dispatch *dispatch, const struct record *record, bool is_new)
{
    struct names *names = &dispatch->writer.names;
    const size_t cluster = find_cluster(dispatch, record->cluster);
    const int64_t id = dispatch->clusters.items[cluster].id;

    VECTOR_PUSH(&dispatch->lines,
                (struct line){record, is_new, cluster, names_want_host(names, id, record->host)});
    if (record->kind == &kind_listing)
        names_want_host(names, id, record_get_text(record, LISTING_NODE));
    else if (record->kind == &kind_attempt)
        names_want_list(names, id, record_get_text(record, ATTEMPT_NODE_LIST));
    else if (record->kind == &kind_placement)
        names_want_list(names, id, record_get_text(record, PLACEMENT_NODE_LIST));
}

static void choose_lines(struct dispatch *dispatch, struct record **records, size_t count)
{
    bool *is_new = memory_zeroed(count, sizeof *is_new);
    struct reload *reloads = memory_zeroed(count, sizeof *reloads);

    ledger_enter(dispatch->writer.db, records, count, is_new);
    reloads_take(dispatch->writer.db, records, count, is_new, reloads);
    for (size_t i = 0; i < count; i++) {
        records[i]->loaded_as = 0;
        if (is_new[i] ||
            (reloads[i].version > 0 && is_wanted_again(&dispatch->writer, records[i], &reloads[i])))
            add_line(dispatch, records[i], is_new[i]);
    }
    free(reloads);
    free(is_new);
}

static void lock_hosts(struct dispatch *dispatch)
{
    id_list hosts = {0};

    for (size_t i = 0; i < dispatch->lines.count; i++) {
        if (i == 0 || dispatch->lines.items[i].host != dispatch->lines.items[i - 1].host)
            VECTOR_PUSH(&hosts, dispatch->lines.items[i].host->id);
    }
    db_lock(dispatch->writer.db, LOCK_HOST_SAMPLES, &hosts);
    free(hosts.items);
}

static void note_new(struct writer *writer, struct cluster_lines *cluster, const struct line *line)
{
    const struct record *record = line->record;
    const struct kind *kind = record->kind;

    streams_put(&writer->streams, line->host->id, record);
    /* Only a live line shows that the cluster was watched at its time. */
    if (kind->sender != SENT_BY_ADMIN && !record_is_from(record, SOURCE_IMPORT))
        VECTOR_PUSH(&writer->ticks, (struct writer_tick){writer->cluster, record->at});
    if (kind->heartbeat == NULL)
        return;
    node_state_put_heartbeat(writer, line->host->id, record);
    if (names_note_heartbeat(&writer->names, line->host, record->at,
                             kind == &kind_node ? record_get(record, NODE_CPUS) : ABSENT))
        VECTOR_PUSH(&cluster->grown_hosts, line->host->id);
}

static host_samples *samples_of(struct dispatch *dispatch, const struct kind *kind)
{
    for (size_t i = 0; i < dispatch->kinds.count; i++) {
        if (dispatch->kinds.items[i].kind == kind)
            return &dispatch->kinds.items[i].samples;
    }
    VECTOR_PUSH(&dispatch->kinds, (struct kind_samples){.kind = kind});
    return &dispatch->kinds.items[dispatch->kinds.count - 1].samples;
}

static void route(struct dispatch *dispatch, const struct line *line)
{
    struct writer *writer = &dispatch->writer;
    struct cluster_lines *cluster = &dispatch->clusters.items[line->cluster];
    const struct kind *kind = line->record->kind;
    const struct host_sample sample = {.host = line->host->id,
                                       .record = line->record,
                                       .adds_load = line->is_new && load_minutes_takes(kind)};

    writer->cluster = cluster->id;
    if (line->is_new)
        note_new(writer, cluster, line);
    job_marks_add_line(&writer->marks, cluster->id, sample.host, line->record);
    if (kind == &kind_gpu)
        VECTOR_PUSH(&dispatch->gpu_hosts, sample.host);
    if (kind == &kind_listing && record_get(line->record, LISTING_GPUS) > 0)
        VECTOR_PUSH(&dispatch->gpu_hosts,
                    names_want_host(&writer->names, cluster->id,
                                    record_get_text(line->record, LISTING_NODE))
                        ->id);
    if (kind == &kind_task) {
        wrapped_tasks_add_line(writer, &cluster->tasks, sample);
        return;
    }

    host_samples *list = !kind->is_sample           ? &cluster->attempts
                         : kind == &kind_poll       ? &cluster->polls
                         : kind == &kind_listing    ? &cluster->listings
                         : kind == &kind_retirement ? &cluster->retirements
                                                    : samples_of(dispatch, kind);
    VECTOR_PUSH(list, sample);
}

static void write_samples(struct dispatch *dispatch, const struct kind *kind, host_samples *samples)
{
    struct writer *writer = &dispatch->writer;
    load_intervals load = load_minutes_read_near(writer->db, samples);

    writer_put_samples(writer, samples, writer->cutoffs.of[kind->tier]);
    for (size_t i = 0; i < samples->count; i++) {
        const struct record *record = samples->items[i].record;

        if (samples->items[i].adds_load && samples->items[i].change != TABLE_UNCHANGED) {
            const size_t cluster = find_cluster(dispatch, record->cluster);

            load_minutes_add(&load, dispatch->clusters.items[cluster].id, &samples->items[i]);
        }
        /* A sample that is only put back is in its rollup already. */
        if (record->loaded_as > 0 && !has_value_since(record, record->loaded_as))
            samples->items[i].change = TABLE_UNCHANGED;
    }
    load_minutes_count(&writer->resources, kind, &load);
    if (kind == &kind_job)
        rollups_put_jobs(writer, samples);
    else if (kind->has_hours)
        rollups_put_hours(writer, samples);
    free(samples->items);
}

static void write_cluster(struct writer *writer, struct cluster_lines *cluster)
{
    writer->cluster = cluster->id;
    node_state_put_retirements(writer, &cluster->retirements);
    wrapped_tasks_add_hosts(writer, &cluster->tasks, &cluster->grown_hosts);
    if (cluster->attempts.count + cluster->polls.count + cluster->listings.count > 0) {
        db_lock_one(writer->db, LOCK_SLURM_JOBS, cluster->id);
        node_state_put_listings(writer, &cluster->listings);
        polls_put(writer, &cluster->polls);
        slurm_jobs_put(writer, &cluster->attempts);
        polls_end_missed(writer, &cluster->polls);
    }
    free(cluster->attempts.items);
    free(cluster->polls.items);
    free(cluster->listings.items);
    free(cluster->retirements.items);
    free(cluster->grown_hosts.items);
}

static int compare_clusters(const void *left, const void *right)
{
    return number_compare(((const struct cluster_lines *)left)->id,
                          ((const struct cluster_lines *)right)->id);
}

/* In the order of enum db_lock: the more loaders need a thing, the later it is locked. */
static void write_lines(struct dispatch *dispatch)
{
    struct writer *writer = &dispatch->writer;

    names_write(&writer->names);
    streams_write(writer->db, &writer->streams);
    for (size_t i = 0; i < dispatch->kinds.count; i++)
        write_samples(dispatch, dispatch->kinds.items[i].kind, &dispatch->kinds.items[i].samples);
    VECTOR_SORT(&dispatch->clusters, compare_clusters);
    for (size_t i = 0; i < dispatch->clusters.count; i++)
        write_cluster(writer, &dispatch->clusters.items[i]);
    gpu_hosts_write(writer->db, &dispatch->gpu_hosts, &writer->marks);
    writer_write_states(writer);
    for (size_t i = 0; i < dispatch->clusters.count; i++) {
        writer->cluster = dispatch->clusters.items[i].id;
        wrapped_tasks_write(writer, &dispatch->clusters.items[i].tasks);
    }
    writer_finish(writer);
}

int64_t dispatch_records(struct store *store, struct record **records, size_t count)
{
    struct dispatch dispatch = {.writer = writer_begin(store)};

    choose_lines(&dispatch, records, count);
    names_find_hosts(&dispatch.writer.names);
    lock_hosts(&dispatch);
    for (size_t i = 0; i < dispatch.lines.count; i++)
        route(&dispatch, &dispatch.lines.items[i]);
    write_lines(&dispatch);
    free(dispatch.kinds.items);
    free(dispatch.clusters.items);
    free(dispatch.lines.items);
    return (int64_t)dispatch.lines.count;
}
