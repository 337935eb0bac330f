/*
 * Most hosts' newest samples are among the last rows of the table, which is in time order. So ever
 * longer intervals are read backwards, and only the few hosts that remain are asked for singly.
 */
#include "lib/store/read/newest.h"

#include <stdlib.h>

#include "lib/store/db/partitions.h"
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
    int64_t indexed_from;         /* earlier days may be compressed */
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

static int64_t ask_last(const struct search *search, const char *table, int64_t host, int64_t from,
                        int64_t to)
{
    const struct value values[] = {NUMBER(from), NUMBER(to), NUMBER(host)};
    const char *sql =
        db_keep(search->db,
                memory_printf("SELECT max(at) FROM %s_%s WHERE at >= ?1 AND at < ?2%s",
                              search->kind->name, table, host != ABSENT ? " AND host = ?3" : ""));

    return from >= to
               ? ABSENT
               : db_ask(search->db, sql, (struct db_arguments){values, host != ABSENT ? 3 : 2});
}

/* Compressed days have no index, so only the last one that the defaults name is searched. */
static int64_t find_last_compressed(const struct search *search, int64_t host)
{
    int64_t last = ABSENT;

    for (int64_t to = number_min(search->to, search->indexed_from), day;
         last == ABSENT && to > search->from; to = day) {
        if ((day = ask_last(search, "defaults", host, search->from - DAY_MS + 1, to)) == ABSENT)
            break;
        to = number_min(to, day + DAY_MS);

        const int64_t from = number_max(day, search->from);
        const int64_t recent = number_max(to - HOUR_MS, from);
        if ((last = ask_last(search, "data", host, recent, to)) == ABSENT)
            last = ask_last(search, "data", host, from, recent);
    }
    return last;
}

/* The time of the newest row of a host, or with ABSENT of any. */
static int64_t find_last(const struct search *search, int64_t host)
{
    const bool is_hours = strcmp(search->table, "hours") == 0;
    const int64_t last = ask_last(search, is_hours ? "hours" : tables_suffix(search->kind), host,
                                  number_max(search->from, search->indexed_from), search->to);

    return last != ABSENT ? last : find_last_compressed(search, host);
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
    int64_t read = 0;

    for (int64_t length = SECOND_MS; length < DAY_MS; length *= 4) {
        if ((int64_t)search->remaining * rows_per_query < number_max(all_hosts, read))
            return;

        const int64_t last = find_last(search, ABSENT);
        if (last == ABSENT) {
            search->remaining = 0;
            return;
        }
        search->to = number_max(last - length, search->from);
        read += take_rows(search, db_query(db, select_newest(search, "", ""),
                                           WITH(NUMBER(search->to), NUMBER(last + 1))));
    }
}

static void read_host(struct search *search, int64_t host)
{
    const char *sql = select_newest(search, " AND host = ?3", " LIMIT 1");
    const int64_t from = number_max(search->from, search->indexed_from);

    if (from < search->to &&
        take_rows(search, db_query(search->db, sql,
                                   WITH(NUMBER(from), NUMBER(search->to), NUMBER(host)))) > 0)
        return;

    const int64_t last = find_last_compressed(search, host);
    if (last != ABSENT)
        take_rows(search,
                  db_query(search->db, sql, WITH(NUMBER(last), NUMBER(last + 1), NUMBER(host))));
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
    if (strcmp(search->table, "hours") != 0)
        search->indexed_from = partitions_compressed_until(search->db, search->kind, search->to);
    read_backwards(search);
    for (size_t i = 0; i < search->wanted.count && search->remaining > 0; i++) {
        if (!search->has[search->wanted.items[i].index])
            read_host(search, search->wanted.items[i].id);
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

int64_t newest_time(struct store *store, const struct kind *kind, int64_t host, int64_t now)
{
    const struct search search = {
        store->db, kind,    "samples",
        0,         now + 1, .indexed_from = partitions_compressed_until(store->db, kind, now + 1)};

    return find_last(&search, host);
}
