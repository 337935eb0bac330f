#include "lib/store/write/writer.h"

#include <stdlib.h>
#include <string.h>

#include "lib/record/kinds/job.h"
#include "lib/record/kinds/node.h"
#include "lib/record/kinds/scheduler.h"
#include "lib/record/kinds/task.h"
#include "lib/store/write/attempts.h"
#include "lib/store/write/hours.h"
#include "lib/store/write/names.h"
#include "lib/store/write/node_state.h"
#include "lib/store/write/summaries.h"
#include "lib/store/write/wrapped_tasks.h"

/* The kinds that need more than to be stored. */
static const struct writer_kind special_kinds[] = {
    {&kind_node, .roll_up = hours_put},
    {&kind_tasks, .roll_up = hours_put},
    {&kind_job, .roll_up = summaries_put},
    {&kind_task, .put = wrapped_tasks_put},
    {&kind_attempt, .put = attempts_put},
    {&kind_placement, .put = attempts_put_placement},
    {&kind_poll, .put = attempts_put_poll},
    {&kind_listing, .put = node_state_put_listing},
    {&kind_retirement, .put = node_state_put_retirement},
};

struct writer writer_begin(struct store *store)
{
    return (struct writer){.store = store, .db = store->db, .horizons = retention_read(store)};
}

static struct writer_kind *find_kind(struct writer *writer, const struct kind *kind)
{
    struct writer_kind found = {.kind = kind};

    for (size_t i = 0; i < writer->kinds.count; i++) {
        if (writer->kinds.items[i].kind == kind)
            return &writer->kinds.items[i];
    }
    for (size_t i = 0; i < COUNT_OF(special_kinds); i++) {
        if (special_kinds[i].kind == kind)
            found = special_kinds[i];
    }
    found.table = tables_prepare(writer->db, kind);
    found.epoch_field = kind_find_field(kind, "epoch");
    found.source_field = kind_find_field(kind, "source");
    VECTOR_PUSH(&writer->kinds, found);
    return &writer->kinds.items[writer->kinds.count - 1];
}

static void find_names(struct writer *writer, const struct record *record, bool is_heartbeat)
{
    if (writer->record == NULL || strcmp(writer->record->cluster, record->cluster) != 0)
        writer->cluster = names_cluster(writer->db, record->cluster);
    writer->host =
        names_host(writer->store, writer->cluster, record->host, is_heartbeat ? record->at : NEVER);
    writer->record = record;
}

/* Lines come stream by stream, so most stretches only lengthen one of the last few. */
static void cover(struct writer *writer, enum step_level level, int64_t from, int64_t to)
{
    step_changes *steps = &writer->steps;

    for (size_t back = 1; back <= 6 && back < steps->count; back += 2) {
        struct step_change *end = &steps->items[steps->count - back];

        if (end->level == level && end->subject.id == writer->host && end->amount < 0 &&
            end[-1].at <= from && from <= end->at) {
            end->at = number_max(end->at, to);
            return;
        }
    }
    state_history_change(steps, (struct subject){writer->cluster, SUBJECT_HOST, writer->host},
                         level, from, to, 1);
}

static void note_heartbeat(struct writer *writer, const struct record *record, int64_t epoch_ms)
{
    cover(writer, STEP_ONLINE, record->at, record->at + record_patience(epoch_ms) + 1);
    cover(writer, STEP_KNOWN, record->at, record->at + GRID_HOST_MEMORY_MS + 1);
    /* Until the next sample is due, and some time for it to arrive. */
    if (record->kind == &kind_node && record_get(record, NODE_JOBS) > 0)
        cover(writer, STEP_OCCUPIED, record->at, record->at + epoch_ms * 3 / 2);
}

/* Whether the line shows that the cluster itself was watched at its time. */
static bool is_live(const struct writer_kind *kind, const struct record *record)
{
    const char *source =
        kind->source_field >= 0 ? record_get_text(record, kind->source_field) : NULL;

    return record->kind != &kind_retirement &&
           (source == NULL || strcmp(source, SOURCE_IMPORT) != 0);
}

static void put(struct writer *writer, struct writer_kind *kind, const struct record *record)
{
    if (kind->put != NULL)
        kind->put(writer, &kind->table, record);
    else
        VECTOR_PUSH(&kind->samples, (struct placed){.host = writer->host, .record = record});
}

void writer_put(struct writer *writer, const struct record *record)
{
    struct writer_kind *kind = find_kind(writer, record->kind);

    find_names(writer, record, kind->epoch_field >= 0);
    streams_put(&writer->streams, writer->host, record);
    if (is_live(kind, record))
        VECTOR_PUSH(&writer->ticks, (struct writer_tick){writer->cluster, record->at, record->at});
    if (kind->epoch_field >= 0)
        note_heartbeat(writer, record, record_get(record, kind->epoch_field));
    if (record->kind == &kind_node && names_raise_cpus(writer->store, writer->cluster, record->host,
                                                       record_get(record, NODE_CPUS)))
        wrapped_tasks_limit_cpus(writer, record_get(record, NODE_CPUS));
    put(writer, kind, record);
}

static bool is_restored(const struct writer *writer, const struct reload *reload, enum tier tier,
                        int64_t at)
{
    return at < reload->pruned.of[tier] && at >= writer->horizons.of[tier];
}

static bool has_value_since(const struct record *record, int version)
{
    for (size_t i = record->kind->field_count; record->kind->fields[--i].since > version;) {
        if (record->values[i].text != NULL || record->values[i].number != ABSENT)
            return true;
    }
    return false;
}

bool writer_put_again(struct writer *writer, struct record *record, const struct reload *reload)
{
    const struct kind *kind = record->kind;
    const bool lacks_rollup =
        hours_has_kind(kind) && is_restored(writer, reload, TIER_ROLLUPS, record->at);
    const bool lacks_sample =
        kind->is_sample && is_restored(writer, reload, TIER_SAMPLES, record->at);
    /* A job that was pruned still counts in the totals, and must not come back to count again. */
    const bool lacks_fields = has_value_since(record, reload->version) &&
                              (kind->is_sample || record->at >= reload->pruned.of[TIER_JOBS]);

    if (!lacks_rollup && !lacks_sample && !lacks_fields)
        return false;
    record->loaded_as = lacks_rollup ? 0 : reload->version;
    find_names(writer, record, false);
    put(writer, find_kind(writer, kind), record);
    return true;
}

static void write_samples(struct writer *writer, struct writer_kind *kind)
{
    if (kind->samples.count == 0)
        return;
    tables_put_samples(
        writer->db, &kind->table, &kind->samples,
        writer->horizons.of[tables_is_pruned(kind->kind) ? TIER_SAMPLES : TIER_JOBS]);
    /* A sample that is only put back is in its rollup already. */
    for (size_t i = 0; i < kind->samples.count; i++) {
        const struct record *record = kind->samples.items[i].record;

        if (record->loaded_as > 0 && !has_value_since(record, record->loaded_as))
            kind->samples.items[i].change = TABLE_UNCHANGED;
    }
    if (kind->roll_up != NULL)
        kind->roll_up(writer, &kind->samples);
    free(kind->samples.items);
}

static int compare_ticks(const void *left, const void *right)
{
    const struct writer_tick *a = left;
    const struct writer_tick *b = right;

    return a->cluster != b->cluster ? number_compare(a->cluster, b->cluster)
                                    : number_compare(a->first_at, b->first_at);
}

static void write_ticks(struct writer *writer)
{
    struct db_batch batch = {0};

    VECTOR_SORT(&writer->ticks, compare_ticks);
    for (size_t i = 0; i < writer->ticks.count;) {
        struct writer_tick tick = writer->ticks.items[i];
        const int64_t start = number_floor(tick.first_at, GRID_TICK_MS);

        for (; i < writer->ticks.count && writer->ticks.items[i].cluster == tick.cluster &&
               writer->ticks.items[i].first_at < start + GRID_TICK_MS;
             i++)
            tick.last_at = writer->ticks.items[i].last_at;
        db_batch_add(&batch, WITH(NUMBER(tick.cluster), NUMBER(start), NUMBER(tick.first_at),
                                  NUMBER(tick.last_at)));
    }
    db_run_each(writer->db,
                "INSERT INTO ticks AS old (cluster, tick, first_at, last_at) VALUES (?, ?, ?, ?)"
                " ON CONFLICT (cluster, tick)"
                " DO UPDATE SET first_at = min(old.first_at, excluded.first_at),"
                " last_at = max(old.last_at, excluded.last_at)",
                &batch);
}

void writer_finish(struct writer *writer)
{
    for (size_t i = 0; i < writer->kinds.count; i++)
        write_samples(writer, &writer->kinds.items[i]);
    streams_write(writer->db, &writer->streams);
    usage_totals_flush(writer->db, &writer->totals);
    write_ticks(writer);
    state_history_write(writer->db, &writer->steps, &writer->counters);
    counters_write(writer->db, &writer->counters);
    free(writer->counters.items);
    free(writer->steps.items);
    free(writer->ticks.items);
    free(writer->kinds.items);
}
