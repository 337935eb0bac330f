#include "lib/store/write/job_packs.h"

#include <stdlib.h>

#include "lib/base/clock.h"
#include "lib/store/db/packed/job_pack.h"

/* By then the rows of an hour seldom change. */
#define SETTLED_AFTER_MS (2 * HOUR_MS)
#define HOURS_PER_BATCH 24

#define KEY "cluster, rules, hour"
#define SELECT_DUE "SELECT " KEY " FROM job_packs WHERE first_started IS NULL AND hour < ?1"

static const struct db_table table = {"job_packs", KEY ", first_started, pack", KEY, NULL};

struct open_hours {
    struct hash_map seen;
    struct db_bulk rows;
};

static void open_hour(struct open_hours *hours, int64_t cluster, int64_t rules, int64_t valid_from)
{
    const int64_t key[] = {cluster, rules, number_floor(valid_from, HOUR_MS)};
    const size_t count = hours->seen.count;

    if (valid_from != NEVER)
        hash_map_at(&hours->seen, key, sizeof key);
    if (hours->seen.count > count)
        db_bulk_add(&hours->rows, WITH(NUMBER(cluster), NUMBER(rules), NUMBER(key[2]),
                                       NUMBER(ABSENT), NUMBER(ABSENT)));
}

void job_packs_open(struct db *db, const id_list *replaced, const job_entries *entries)
{
    struct open_hours hours = {0};
    struct db_bulk ids = {0};

    for (size_t i = 0; i < replaced->count; i++)
        db_bulk_add(&ids, WITH(NUMBER(replaced->items[i])));

    struct db_rows *rows = db_query_each(db,
                                         "SELECT cluster_id, rules, valid_ms FROM job_rows"
                                         " WHERE result = ?1 AND started_ms IS NOT NULL",
                                         &ids);
    while (db_next(rows))
        open_hour(&hours, db_number(rows, 0), db_number(rows, 1), db_number(rows, 2));
    for (size_t i = 0; i < entries->count; i++) {
        const int64_t *of = entries->items[i].row->of;

        if (of[ROW_STARTED] != ABSENT)
            open_hour(&hours, of[ROW_CLUSTER], of[ROW_RULES], of[ROW_VALID_FROM]);
    }
    db_upsert(db, &table, &hours.rows);
    hash_map_free(&hours.seen);
}

bool job_packs_are_due(struct db *db)
{
    return db_ask(db, SELECT_DUE " LIMIT 1", WITH(NUMBER(clock_wall_ms() - SETTLED_AFTER_MS))) !=
           ABSENT;
}

static const char *select_rows(struct db *db)
{
    struct sql sql;
    FILE *out = sql_begin(&sql);

    fputs("SELECT started_ms", out);
    job_row_print_columns(out, job_pack_columns());
    fputs(" FROM job_rows WHERE cluster_id = ?1 AND rules = ?2 AND valid_ms >= ?3"
          " AND valid_ms < ?3 + 3600000 AND started_ms IS NOT NULL ORDER BY valid_ms",
          out);
    return db_keep(db, sql_end(&sql));
}

static void pack_hour(struct db *db, const struct value key[3], struct db_bulk *packed,
                      struct db_bulk *empty)
{
    const struct job_row_columns columns = job_pack_columns();
    struct db_rows *rows = db_query(db, select_rows(db), (struct db_arguments){key, 3});
    struct job_row row = job_row_empty();
    struct job_pack pack = {0};
    int64_t first_started = NEVER;

    while (db_next(rows)) {
        first_started = number_min(first_started, db_number(rows, 0));
        job_row_read_columns(rows, 1, columns, &row);
        job_pack_add(&pack, &row);
    }
    job_pack_finish(&pack);
    if (pack.bytes.count == 0)
        db_bulk_add(empty, (struct db_arguments){key, 3});
    else
        db_bulk_add(packed, WITH(key[0], key[1], key[2], NUMBER(first_started),
                                 BLOB(db_bulk_own(packed, pack.bytes.items), pack.bytes.count)));
}

bool job_packs_write_some(struct db *db)
{
    struct db_rows *due =
        db_query(db, SELECT_DUE " LIMIT ?2",
                 WITH(NUMBER(clock_wall_ms() - SETTLED_AFTER_MS), NUMBER(HOURS_PER_BATCH)));
    struct db_bulk packed = {0};
    struct db_bulk empty = {0};
    int count = 0;

    for (; db_next(due); count++)
        pack_hour(db,
                  (const struct value[]){NUMBER(db_number(due, 0)), NUMBER(db_number(due, 1)),
                                         NUMBER(db_number(due, 2))},
                  &packed, &empty);
    db_upsert(db, &table, &packed);
    db_delete(db, table.name, "cluster = ?1 AND rules = ?2 AND hour = ?3", &empty);
    return count == HOURS_PER_BATCH;
}
