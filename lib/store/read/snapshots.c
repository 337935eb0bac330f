#include "lib/store/read/snapshots.h"

#include <stdlib.h>

#include "lib/store/db/lookups.h"
#include "lib/store/db/tables.h"

#define COLUMN(constant, key, ...) ", \"" #key "\""
#define ALL_COLUMNS ATTEMPT_FIELDS(COLUMN)
#define BEST_FIRST_SQL \
    "SELECT rank, at" ALL_COLUMNS " FROM attempt_events WHERE result = ?1" \
    " ORDER BY rank % ?2 DESC, at DESC, stream DESC, seq DESC"

/* What holds for one phase only, such as the CPU time that a running job had used so far. */
static bool is_of_phase(int field)
{
    switch (field) {
    case ATTEMPT_REASON:
    case ATTEMPT_INACTIVE:
    case ATTEMPT_ENDED:
    case ATTEMPT_EXIT_CODE:
    case ATTEMPT_SIGNAL:
    case ATTEMPT_CPU_USER_US:
    case ATTEMPT_CPU_SYSTEM_US:
    case ATTEMPT_CPU_US:
    case ATTEMPT_TASK_RSS_PEAK_BYTES:
    case ATTEMPT_STEPS:
    case ATTEMPT_STEP_TASKS:
    case ATTEMPT_STEP_CPUS:
    case ATTEMPT_STEP_NODES:
    case ATTEMPT_SRUN_STEPS:
    case ATTEMPT_RSS_PEAK_BYTES:
        return true;
    default:
        return false;
    }
}

/* Accounting may count no GPUs, and before 25.11 sacct takes 128 off a greater exit code. */
static bool is_known_better(const struct record *merged, const struct record *lower, int field)
{
    if (field == ATTEMPT_EXIT_CODE)
        return record_get(lower, field) >= 128 &&
               record_get(lower, field) - 128 == record_get(merged, field);
    return record_get(merged, ATTEMPT_GPUS_TRACKED) == 0 &&
           (field == ATTEMPT_GPUS || field == ATTEMPT_REQ_GPUS || field == ATTEMPT_GPUS_TRACKED) &&
           record_get(merged, field) == 0 && record_get(lower, field) > 0;
}

static bool takes_from_lower(const struct record *merged, const struct record *lower, int field,
                             bool is_current)
{
    if (is_known_better(merged, lower, field))
        return true;
    if (field == ATTEMPT_TIME_LIMIT_S || field == ATTEMPT_TIME_LIMIT_WORD)
        return !record_has(merged, ATTEMPT_TIME_LIMIT_S) &&
               !record_has(merged, ATTEMPT_TIME_LIMIT_WORD);
    return !record_has(merged, field) && field != ATTEMPT_ARRAY_TASKS &&
           (is_current || !is_of_phase(field));
}

static struct record *fill_in(struct record *merged, struct record *lower, bool is_current)
{
    for (int field = 0; field < ATTEMPT_FIELD_COUNT; field++) {
        if (!takes_from_lower(merged, lower, field, is_current))
            lower->values[field] = merged->values[field];
    }
    lower->at = number_max(lower->at, merged->at);

    struct record *both = record_copy(lower);
    free(merged);
    return both;
}

void snapshots_merge_next(struct snapshot_merge *merge, int64_t rank, struct record *line)
{
    if (merge->merged == NULL || rank % PRIORITY_COUNT != merge->priority) {
        merge->priority = rank % PRIORITY_COUNT;
        merge->newest = line->at;
    }
    merge->top_phase = number_max(merge->top_phase, merge->priority / SOURCE_COUNT);

    const bool is_current =
        merge->priority / SOURCE_COUNT == merge->top_phase && line->at == merge->newest;
    merge->merged =
        merge->merged == NULL ? record_copy(line) : fill_in(merge->merged, line, is_current);
}

struct record *snapshots_merge(struct db *db, int64_t attempt)
{
    struct db_rows *rows =
        db_lookup(db, BEST_FIRST_SQL, WITH(NUMBER(attempt), NUMBER(PRIORITY_COUNT)));
    struct snapshot_merge merge = {0};
    struct record row;

    record_init(&row, &kind_attempt);
    while (db_next(rows)) {
        row.at = db_number(rows, 1);
        tables_read_fields(rows, 2, &row);
        snapshots_merge_next(&merge, db_number(rows, 0), &row);
    }
    return merge.merged;
}
