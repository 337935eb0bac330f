#include "lib/store/write/hours.h"

#include <stdlib.h>

#include "lib/record/kinds/node.h"
#include "lib/record/kinds/tasks.h"
#include "lib/store/db/rollup_row.h"
#include "lib/store/db/sql.h"

const struct kind *const hourly_kinds[] = {&kind_node, &kind_tasks, NULL};

bool hours_has_kind(const struct kind *kind)
{
    const struct kind *const *each = hourly_kinds;

    while (*each != NULL && *each != kind)
        each++;
    return *each != NULL;
}

void hours_create(struct db *db, const struct kind *kind)
{
    const char *name = kind->name;
    struct sql sql;
    FILE *out = sql_begin(&sql);

    fprintf(out, "CREATE TABLE %s_hours (at INTEGER, host INTEGER", name);
    rollup_row_print_columns(out, kind);
    fprintf(out, ", PRIMARY KEY (at, host)); CREATE INDEX %s_hours_by_host ON %s_hours (host, at)",
            name, name);
    db_script_own(db, sql_end(&sql));
    tables_leave_room(db, name, "hours");
}

static int64_t hour_of(const struct placed *sample)
{
    return number_floor(sample->record->at, HOUR_MS);
}

static int compare_hours(const void *left, const void *right)
{
    const struct placed *a = left;
    const struct placed *b = right;
    const int order = number_compare(hour_of(a), hour_of(b));

    return order != 0 ? order : number_compare(a->host, b->host);
}

/* A sum cannot take back a sample that another has replaced, so its hour is rolled up anew. */
static void rebuild(struct db *db, const struct placed *sample, struct rollup_row *rolled,
                    kept_samples *kept)
{
    const int64_t hour = hour_of(sample);
    const size_t first = kept->count;

    db_run(db,
           db_keep(db, memory_printf("DELETE FROM %s_hours WHERE at = ?1 AND host = ?2",
                                     rolled->kind->name)),
           WITH(NUMBER(hour), NUMBER(sample->host)));
    tables_read_samples(db, rolled->kind, sample->host, hour, hour + HOUR_MS, kept);
    rollup_row_begin(rolled, rolled->kind);
    for (size_t i = first; i < kept->count; i++)
        rollup_row_add(rolled, kept->items[i], NULL, 0);
}

void hours_put(struct writer *writer, placed_samples *samples)
{
    struct db *db = writer->db;
    const struct kind *kind = samples->items[0].record->kind;
    char *table = memory_printf("%s_hours", kind->name);
    struct db_batch batch = {0};
    kept_samples kept = {0};
    struct rollup_row rolled;

    VECTOR_SORT(samples, compare_hours);
    for (size_t i = 0; i < samples->count;) {
        const struct placed *first = &samples->items[i];
        bool is_spoilt = false;

        rollup_row_begin(&rolled, kind);
        for (; i < samples->count && compare_hours(first, &samples->items[i]) == 0; i++) {
            is_spoilt = is_spoilt || samples->items[i].change == TABLE_REPLACED;
            if (samples->items[i].change == TABLE_ADDED)
                rollup_row_add(&rolled, samples->items[i].record, NULL, 0);
        }
        if (is_spoilt)
            rebuild(db, first, &rolled, &kept);
        if (rolled.first_at <= rolled.last_at)
            rollup_row_write(&rolled, WITH(NUMBER(hour_of(first)), NUMBER(first->host)), &batch);
    }
    db_run_each(db, rollup_row_merge_sql(db, kind, table, "at, host"), &batch);
    tables_free_samples(&kept);
    free(table);
}
