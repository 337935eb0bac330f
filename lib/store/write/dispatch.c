#include "lib/store/write/dispatch.h"

#include <stdlib.h>
#include <string.h>

#include "lib/record/kinds/job.h"
#include "lib/record/kinds/node.h"
#include "lib/record/kinds/scheduler.h"
#include "lib/record/kinds/task.h"
#include "lib/store/write/ledger.h"
#include "lib/store/write/names.h"
#include "lib/store/write/node_state.h"
#include "lib/store/write/reloads.h"
#include "lib/store/write/rollups.h"
#include "lib/store/write/slurm_jobs.h"
#include "lib/store/write/wrapped_tasks.h"

struct handler {
    const struct kind *kind;

    /* Takes each record at once. Without it, samples wait here and are stored together. */
    void (*put)(struct writer *writer, const struct table *table, const struct record *record);
    void (*roll_up)(struct writer *writer, host_samples *samples); /* after that; optional */

    struct table table;
    host_samples samples;
};

/* The kinds that have code of their own. */
static const struct handler special_kinds[] = {
    {&kind_job, .roll_up = rollups_put_jobs},
    {&kind_task, .put = wrapped_tasks_put},
    {&kind_attempt, .put = slurm_jobs_put},
    {&kind_placement, .put = slurm_jobs_put_placement},
    {&kind_poll, .put = slurm_jobs_put_poll},
    {&kind_listing, .put = node_state_put_listing},
    {&kind_retirement, .put = node_state_put_retirement},
};

struct dispatch {
    struct writer writer;
    VECTOR(struct handler) handlers;
    const char *cluster; /* the name of the writer's */
};

static struct handler *find_handler(struct dispatch *dispatch, const struct kind *kind)
{
    struct handler found = {.kind = kind, .roll_up = kind->has_hours ? rollups_put_hours : NULL};

    for (size_t i = 0; i < dispatch->handlers.count; i++) {
        if (dispatch->handlers.items[i].kind == kind)
            return &dispatch->handlers.items[i];
    }
    for (size_t i = 0; i < COUNT_OF(special_kinds); i++) {
        if (special_kinds[i].kind == kind)
            found = special_kinds[i];
    }
    found.table = tables_prepare(dispatch->writer.db, kind);
    VECTOR_PUSH(&dispatch->handlers, found);
    return &dispatch->handlers.items[dispatch->handlers.count - 1];
}

static void find_ids(struct dispatch *dispatch, const struct record *record, int64_t heard)
{
    struct writer *writer = &dispatch->writer;

    if (dispatch->cluster == NULL || strcmp(dispatch->cluster, record->cluster) != 0)
        writer->cluster = names_cluster(writer->db, record->cluster);
    writer->host = names_host(writer->store, writer->cluster, record->host, heard);
    dispatch->cluster = record->cluster;
}

static void put(struct dispatch *dispatch, const struct record *record)
{
    struct handler *handler = find_handler(dispatch, record->kind);

    job_marks_add_line(&dispatch->writer.marks, dispatch->writer.cluster, dispatch->writer.host,
                       record);
    if (handler->put != NULL)
        handler->put(&dispatch->writer, &handler->table, record);
    else
        VECTOR_PUSH(&handler->samples,
                    (struct host_sample){.host = dispatch->writer.host, .record = record});
}

static void put_new(struct dispatch *dispatch, const struct record *record)
{
    struct writer *writer = &dispatch->writer;
    const struct kind *kind = record->kind;

    find_ids(dispatch, record, kind->heartbeat != NULL ? record->at : NEVER);
    streams_put(&writer->streams, writer->host, record);
    /* Only a live line shows that the cluster was watched at its time. */
    if (kind->sender != SENT_BY_ADMIN && !record_is_from(record, SOURCE_IMPORT))
        VECTOR_PUSH(&writer->ticks, (struct writer_tick){writer->cluster, record->at});
    if (kind->heartbeat != NULL)
        node_state_put_heartbeat(writer, record);
    if (kind == &kind_node && names_raise_cpus(writer->store, writer->cluster, record->host,
                                               record_get(record, NODE_CPUS)))
        wrapped_tasks_limit_cpus(writer, record_get(record, NODE_CPUS));
    put(dispatch, record);
}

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

/* For a record of a reload: adds what the store lacks of it. False if that is nothing. */
static bool put_again(struct dispatch *dispatch, struct record *record, const struct reload *reload)
{
    const struct writer *writer = &dispatch->writer;
    const struct kind *kind = record->kind;
    const bool lacks_rollup =
        kind->has_hours && is_restored(writer, reload, TIER_ROLLUPS, record->at);
    const bool lacks_sample =
        kind->is_sample && is_restored(writer, reload, TIER_SAMPLES, record->at);
    /* A job that was pruned still counts in the totals, and must not come back to count again. */
    const bool lacks_fields = has_value_since(record, reload->version) &&
                              (kind->is_sample || record->at >= reload->pruned.of[TIER_JOBS]);

    if (!lacks_rollup && !lacks_sample && !lacks_fields)
        return false;
    record->loaded_as = lacks_rollup ? 0 : reload->version;
    find_ids(dispatch, record, NEVER);
    put(dispatch, record);
    return true;
}

static void write_samples(struct writer *writer, struct handler *handler)
{
    if (handler->samples.count == 0)
        return;
    tables_put_samples(writer->db, &handler->table, &handler->samples,
                       writer->cutoffs.of[handler->kind->tier]);
    /* A sample that is only put back is in its rollup already. */
    for (size_t i = 0; i < handler->samples.count; i++) {
        const struct record *record = handler->samples.items[i].record;

        if (record->loaded_as > 0 && !has_value_since(record, record->loaded_as))
            handler->samples.items[i].change = TABLE_UNCHANGED;
    }
    if (handler->roll_up != NULL)
        handler->roll_up(writer, &handler->samples);
    free(handler->samples.items);
}

int64_t dispatch_records(struct store *store, struct record **records, size_t count)
{
    bool *is_new = memory_zeroed(count, sizeof *is_new);
    struct reload *reloads = memory_zeroed(count, sizeof *reloads);
    struct dispatch dispatch = {.writer = writer_begin(store)};
    int64_t loaded = 0;

    ledger_enter(store->db, records, count, is_new);
    reloads_take(store->db, records, count, is_new, reloads);
    for (size_t i = 0; i < count; i++) {
        records[i]->loaded_as = 0;
        if (is_new[i])
            put_new(&dispatch, records[i]);
        loaded +=
            is_new[i] || (reloads[i].version > 0 && put_again(&dispatch, records[i], &reloads[i]));
    }
    for (size_t i = 0; i < dispatch.handlers.count; i++)
        write_samples(&dispatch.writer, &dispatch.handlers.items[i]);
    writer_finish(&dispatch.writer);
    free(dispatch.handlers.items);
    free(reloads);
    free(is_new);
    return loaded;
}
