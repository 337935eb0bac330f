#include "lib/store/read/job_packs.h"

#include <stdlib.h>

#include "lib/store/db/engine.h"
#include "lib/store/db/internal.h"
#include "lib/store/db/packed/job_pack.h"
#include "lib/store/read/acl.h"

#define HOURS_PER_QUERY 24

/* Hours that are all packed, or all open. */
struct hour_run {
    int64_t from;
    int64_t to;
    int count;
    bool is_packed;
};

struct scan {
    struct store *store;
    const struct job_choice *choice;
    struct job_row_columns wanted;
    job_row_visitor *visit;
    void *context;
    bool has_lists;
};

static void pass_row(void *context, const struct job_row *row)
{
    const struct scan *scan = context;
    const struct job_filter *filter = scan->choice->filter;
    const struct usable_rows *usable = scan->choice->usable;

    if (row->of[ROW_VALID_FROM] < filter->from || row->of[ROW_VALID_FROM] > usable->now ||
        row->of[ROW_STARTED] >= filter->to || row->of[ROW_STARTED] > usable->now ||
        id_list_has(usable->stale.items, usable->stale.count, row->of[ROW_ATTEMPT]))
        return;
    if (!scan->has_lists ||
        (job_filter_admits(filter, FILTER_USERS, row->texts[ROW_USER]) &&
         job_filter_admits(filter, FILTER_ACCOUNTS, row->texts[ROW_ACCOUNT]) &&
         job_filter_admits(filter, FILTER_PARTITIONS, row->texts[ROW_PARTITION]) &&
         job_filter_admits(filter, FILTER_QOS, row->texts[ROW_QOS])))
        scan->visit(scan->context, row);
}

#define IN_RANGE " FROM job_packs WHERE cluster = ?1 AND rules = ?2 AND hour >= ?3 AND hour < ?4"

static struct db_rows *query_range(const struct scan *scan, const char *sql, int64_t from,
                                   int64_t to)
{
    const struct usable_rows *usable = scan->choice->usable;

    return db_query(scan->store->db, sql,
                    WITH(NUMBER(usable->cluster), NUMBER(usable->rules), NUMBER(from), NUMBER(to),
                         NUMBER(scan->choice->filter->to)));
}

static void scan_packed(struct scan *scan, const struct hour_run *run)
{
    struct db_rows *rows =
        query_range(scan, "SELECT pack" IN_RANGE " AND first_started < ?5", run->from, run->to);

    for (size_t size; db_next(rows);) {
        const unsigned char *bytes = db_blob(rows, 0, &size);

        if (bytes == NULL || !job_pack_visit(bytes, size, pass_row, scan))
            db_fail(scan->store->db,
                    "the store %s is corrupt in job_packs; run UPDATE job_packs SET first_started "
                    "= NULL, and then 'gridlog db migrate'",
                    db_name(scan->store->db));
    }
}

/* The rows that became valid in these hours are those that are usable at their end. */
static void scan_open(const struct scan *scan, const struct hour_run *run)
{
    struct job_filter filter = *scan->choice->filter;
    struct usable_rows usable = *scan->choice->usable;
    struct job_choice choice = *scan->choice;

    filter.from = number_max(filter.from, run->from);
    usable.now = number_min(usable.now, run->to - 1);
    choice.filter = &filter;
    choice.usable = &usable;
    job_choice_scan(scan->store, &choice, scan->wanted, scan->visit, scan->context);
}

static void scan_hours(struct scan *scan)
{
    struct db_rows *rows = query_range(
        scan, "SELECT hour, first_started" IN_RANGE " AND ?5 > 0 ORDER BY hour",
        number_floor(scan->choice->filter->from, HOUR_MS), scan->choice->usable->now + 1);
    VECTOR(struct hour_run) runs = {0};

    while (db_next(rows)) {
        const bool is_packed = db_number(rows, 1) != ABSENT;

        if (runs.count == 0 || runs.items[runs.count - 1].is_packed != is_packed ||
            runs.items[runs.count - 1].count == HOURS_PER_QUERY)
            VECTOR_PUSH(&runs, (struct hour_run){db_number(rows, 0), .is_packed = is_packed});
        runs.items[runs.count - 1].to = db_number(rows, 0) + HOUR_MS;
        runs.items[runs.count - 1].count++;
    }
    for (size_t i = 0; i < runs.count; i++) {
        if (runs.items[i].is_packed)
            scan_packed(scan, &runs.items[i]);
        else
            scan_open(scan, &runs.items[i]);
    }
    free(runs.items);
}

void job_packs_scan(struct store *store, const struct job_choice *choice,
                    struct job_row_columns wanted, job_row_visitor *visit, void *context)
{
    const struct job_row_columns packed = job_pack_columns();
    struct scan scan = {store, choice, wanted, visit, context, false};

    for (int key = 0; key < FILTER_KEY_COUNT; key++)
        scan.has_lists |= choice->filter->lists[key].count > 0;
    /* The access rules are applied in SQL alone. */
    if ((wanted.numbers & ~packed.numbers) != 0 || (wanted.texts & ~packed.texts) != 0 ||
        choice->filter->findings != 0 || *acl_row_condition(store, choice->usable->cluster) != '\0')
        job_choice_scan(store, choice, wanted, visit, context);
    else
        scan_hours(&scan);
}
