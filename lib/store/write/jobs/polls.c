#include "lib/store/write/jobs/polls.h"

#include "lib/record/kinds/scheduler.h"
#include "lib/store/write/jobs/slurm_jobs.h"

static const struct db_table polls_table = {
    "polls", "cluster, hour, last_at, overdue_at", "cluster, hour",
    "last_at = max(old.last_at, excluded.last_at), overdue_at = max(old.overdue_at, "
    "excluded.overdue_at)"};
static const struct db_table full_polls_table = {"full_polls", "cluster, at, previous",
                                                 "cluster, at",
                                                 "previous = max(old.previous, excluded.previous)"};
static const struct db_table import_ranges_table = {.name = "import_ranges",
                                                    .columns = "cluster, first_at, last_at"};

/* For rows in the order of their second value: of those that share it, keeps each greatest value.
 */
static void add_or_raise(struct db_bulk *bulk, struct db_arguments row)
{
    struct value *last =
        bulk->count > 0 ? &bulk->values.items[bulk->values.count - row.count] : NULL;

    if (last == NULL || last[1].number != row.values[1].number) {
        db_bulk_add(bulk, row);
        return;
    }
    for (size_t i = 0; i < row.count; i++)
        last[i].number = number_max(last[i].number, row.values[i].number);
}

static void add_poll(struct db_bulk *hours, int64_t cluster, int64_t at, int64_t period)
{
    add_or_raise(hours,
                 WITH(NUMBER(cluster), NUMBER(number_floor(at, HOUR_MS)), NUMBER(at),
                      NUMBER(at + number_max(record_heartbeat_timeout(period), ATTEMPT_FRESH_MS))));
}

void polls_note(struct db *db, int64_t cluster, int64_t at, int64_t period)
{
    struct db_bulk hours = {0};

    add_poll(&hours, cluster, at, period);
    db_upsert(db, &polls_table, &hours);
}

static bool is_full(const struct record *poll)
{
    return record_get(poll, POLL_IS_FULL) == 1 && !record_is_from(poll, SOURCE_IMPORT);
}

static int compare_times(const void *left, const void *right)
{
    return number_compare(((const struct host_sample *)left)->record->at,
                          ((const struct host_sample *)right)->record->at);
}

void polls_put(struct writer *writer, host_samples *polls)
{
    const struct value cluster = NUMBER(writer->cluster);
    struct db_bulk imported = {0};
    struct db_bulk hours = {0};
    struct db_bulk full = {0};

    writer_put_samples(writer, polls, writer->cutoffs.of[TIER_SAMPLES]);
    VECTOR_SORT(polls, compare_times);
    for (size_t i = 0; i < polls->count; i++) {
        const struct record *poll = polls->items[i].record;

        if (record_is_from(poll, SOURCE_IMPORT))
            db_bulk_add(&imported,
                        WITH(cluster, NUMBER(number_max(poll->at - number_max(poll->span, 0), 0)),
                             NUMBER(poll->at)));
        else
            add_poll(&hours, writer->cluster, poll->at, record_get(poll, POLL_PERIOD));
        if (is_full(poll))
            add_or_raise(&full, WITH(cluster, NUMBER(poll->at),
                                     NUMBER(number_max(record_get(poll, POLL_PREVIOUS), 0))));
    }
    db_insert_missing(writer->db, &import_ranges_table, &imported);
    db_upsert(writer->db, &polls_table, &hours);
    db_upsert(writer->db, &full_polls_table, &full);
}

void polls_end_missed(struct writer *writer, const host_samples *polls)
{
    int64_t first = NEVER;
    int64_t last = 0;

    for (size_t i = 0; i < polls->count; i++) {
        if (is_full(polls->items[i].record)) {
            first = number_min(first, polls->items[i].record->at);
            last = number_max(last, polls->items[i].record->at);
        }
    }
    if (first != NEVER)
        slurm_jobs_refresh_all(
            writer,
            db_query(
                writer->db,
                "SELECT result FROM unfinished WHERE cluster = ?1 AND gone >= ?2 AND heard < ?3",
                WITH(NUMBER(writer->cluster), NUMBER(first), NUMBER(last))));
}
