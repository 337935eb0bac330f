/*
 * Most hosts' newest samples are among the last rows of the table, which is in time order. So ever
 * longer intervals are read backwards, and only the few hosts that remain are asked for singly.
 */
#include "lib/store/read/newest.h"

#include <stdlib.h>

#include "lib/store/db/internal.h"
#include "lib/store/db/tables.h"

struct wanted {
    int64_t id;
    size_t index;
};

struct search {
    struct db *db;
    const struct kind *kind;
    const char *table; /* "samples" or "hours" */
    int64_t from;
    int64_t to;
    VECTOR(struct wanted) wanted; /* by id */
    size_t remaining;
    bool *has;
    struct record **samples; /* NULL if they are not needed */
};

static int compare_ids(const void *left, const void *right)
{
    return number_compare(((const struct wanted *)left)->id, ((const struct wanted *)right)->id);
}

static const char *select_newest(const struct search *search, const char *condition,
                                 const char *end)
{
    char *columns = search->samples != NULL ? tables_columns(search->kind) : NULL;
    char *order = search->samples != NULL ? tables_order(search->kind, " DESC") : NULL;
    char *sql = memory_printf("SELECT host, at%s%s FROM %s_%s WHERE at >= ?1 AND at < ?2%s %s%s",
                              columns != NULL ? ", span" : "", columns != NULL ? columns : "",
                              search->kind->name, search->table, condition,
                              order != NULL ? order : "ORDER BY at DESC", end);

    free(columns);
    free(order);
    return db_keep(search->db, sql);
}

/* Returns how many rows it read. */
static int64_t take_rows(struct search *search, struct db_rows *rows)
{
    struct record sample;
    int64_t count = 0;

    record_init(&sample, search->kind);
    for (; search->remaining > 0 && db_next(rows); count++) {
        const struct wanted *host =
            bsearch(&(struct wanted){.id = db_number(rows, 0)}, search->wanted.items,
                    search->wanted.count, sizeof *host, compare_ids);

        if (host == NULL || search->has[host->index])
            continue;
        search->has[host->index] = true;
        search->remaining--;
        if (search->samples != NULL) {
            sample.at = db_number(rows, 1);
            sample.span = db_number(rows, 2);
            tables_read_fields(rows, 3, &sample);
            search->samples[host->index] = record_copy(&sample);
        }
    }
    db_stop(rows);
    return count;
}

static void read_backwards(struct search *search)
{
    struct db *db = search->db;
    const int64_t rows_per_query = db_is_postgres(db) ? 64 : 8;
    const int64_t all_hosts = db_ask(db, "SELECT max(id) FROM hosts", WITH_NOTHING);
    const char *last_sql =
        db_keep(db, memory_printf("SELECT max(at) FROM %s_%s WHERE at >= ?1 AND at < ?2",
                                  search->kind->name, search->table));
    int64_t read = 0;

    for (int64_t length = SECOND_MS; length < DAY_MS; length *= 4) {
        if ((int64_t)search->remaining * rows_per_query < number_max(all_hosts, read))
            return;

        const int64_t last = db_ask(db, last_sql, WITH(NUMBER(search->from), NUMBER(search->to)));
        if (last == ABSENT) {
            search->remaining = 0;
            return;
        }
        search->to = number_max(last - length, search->from);
        read += take_rows(search, db_query(db, select_newest(search, "", ""),
                                           WITH(NUMBER(search->to), NUMBER(last + 1))));
    }
}

static void run(struct search *search, const grid_hosts *hosts)
{
    for (size_t i = 0; i < hosts->count; i++) {
        if (!search->has[i] &&
            (hosts->items[i].first_heard < search->to || search->kind->sender != SENT_BY_HOST))
            VECTOR_PUSH(&search->wanted, (struct wanted){hosts->items[i].id, i});
    }
    VECTOR_SORT(&search->wanted, compare_ids);
    search->remaining = search->wanted.count;
    if (search->remaining == 0)
        return;
    read_backwards(search);

    const char *sql = select_newest(search, " AND host = ?3", " LIMIT 1");
    for (size_t i = 0; i < search->wanted.count && search->remaining > 0; i++) {
        const struct wanted *host = &search->wanted.items[i];

        if (!search->has[host->index])
            take_rows(search,
                      db_query(search->db, sql,
                               WITH(NUMBER(search->from), NUMBER(search->to), NUMBER(host->id))));
    }
    free(search->wanted.items);
}

void newest_visit(struct store *store, const struct kind *kind, const grid_hosts *hosts,
                  int64_t now, sample_visitor *visit, void *context)
{
    struct search search = {store->db,
                            kind,
                            "samples",
                            0,
                            now + 1,
                            .has = memory_zeroed(hosts->count + 1, sizeof(bool)),
                            .samples = memory_zeroed(hosts->count + 1, sizeof(struct record *))};
    bool goes_on = true;

    run(&search, hosts);
    for (size_t i = 0; i < hosts->count; i++) {
        if (search.samples[i] != NULL && goes_on) {
            search.samples[i]->host = hosts->items[i].name;
            goes_on = visit(context, hosts->items[i].id, search.samples[i]);
        }
        free(search.samples[i]);
    }
    free((void *)search.samples);
    free(search.has);
}

void newest_find_hosts(struct store *store, const struct sample_choice *choice, int64_t width,
                       const grid_hosts *hosts, bool *has)
{
    struct search search = {
        store->db,    choice->kind, samples_uses_hours(width) ? "hours" : "samples",
        choice->from, choice->to,   .has = has};

    run(&search, hosts);
}
