#include "lib/store/read/running.h"

#include <inttypes.h>
#include <stdlib.h>

#include "lib/store/db/internal.h"
#include "lib/store/read/acl.h"

/* SQLite limits the depth of an expression, and so the terms of an OR. */
#define TERMS_PER_QUERY 200

/* The samples of more than this share of the hosts are read faster in time order. */
#define SCAN_SHARE 4

void running_read_attempts(struct store *store, int64_t cluster, int64_t now,
                           attempt_rows *attempts)
{
    const char *sql = acl_statement(store, cluster,
                                    "SELECT " ATTEMPT_ROW_COLUMNS " FROM results WHERE cluster = ?1"
                                    " AND settled > ?2 AND +started <= ?2 AND job IS NOT NULL"
                                    " AND weight > 0",
                                    "");

    for (struct db_rows *rows = db_query(store->db, sql, WITH(NUMBER(cluster), NUMBER(now)));
         db_next(rows);) {
        const struct attempt_row attempt = attempt_row_read(rows);

        VECTOR_PUSH(attempts, attempt_row_copy(&attempt));
    }
}

void running_visit_hosts(struct store *store, const id_list *attempts, placement_visitor *visit,
                         void *context)
{
    struct db_bulk bulk = {0};

    for (size_t i = 0; i < attempts->count; i++)
        db_bulk_add(&bulk, WITH(NUMBER(attempts->items[i])));
    for (struct db_rows *rows =
             db_query_each(store->db, "SELECT host FROM result_hosts WHERE result = ?1", &bulk);
         db_next(rows);)
        visit(context, db_which(rows), db_number(rows, 0));
}

int64_t running_read_epoch(struct store *store, int64_t host, int64_t now)
{
    return db_ask(store->db,
                  "SELECT epoch FROM node_samples WHERE host = ?1 AND at > ?2 AND at <= ?3"
                  " ORDER BY at DESC LIMIT 1",
                  WITH(NUMBER(host), NUMBER(now - 2 * HOUR_MS), NUMBER(now)));
}

static int compare_times(const struct host_period *a, const struct host_period *b)
{
    return a->after != b->after ? number_compare(a->after, b->after)
                                : number_compare(a->until, b->until);
}

static int compare_periods(const void *left, const void *right)
{
    const struct host_period *a = left;
    const struct host_period *b = right;

    return compare_times(a, b) != 0 ? compare_times(a, b) : number_compare(a->host, b->host);
}

/* Prints the periods that have the first one's times, and returns the next. */
static const struct host_period *print_term(FILE *out, const struct host_period *first,
                                            const struct host_period *end, int64_t all_hosts)
{
    const struct host_period *next = first;
    int64_t hosts = 0;

    for (; next < end && compare_times(first, next) == 0; next++)
        hosts += next == first || next->host != next[-1].host;
    fprintf(out, "(at > %" PRId64 " AND at <= %" PRId64, first->after, first->until);
    if (hosts * SCAN_SHARE <= all_hosts) {
        for (const struct host_period *each = first; each < next; each++)
            fprintf(out, "%s%" PRId64, each == first ? " AND host IN (" : ", ", each->host);
        fputc(')', out);
    }
    fputc(')', out);
    return next;
}

static void visit_rows(struct db_rows *rows, const struct sample_choice *choice,
                       sample_visitor *visit, void *context)
{
    struct record sample;

    record_init(&sample, choice->kind);
    for (bool goes_on = true; goes_on && db_next(rows);) {
        sample.at = db_number(rows, 1);
        sample.span = db_number(rows, 2);
        for (int i = 0; i < (int)choice->field_count; i++)
            sample.values[choice->fields[i]] = choice->kind->fields[choice->fields[i]].is_text
                                                   ? TEXT(db_text(rows, 3 + i))
                                                   : NUMBER(db_number(rows, 3 + i));
        goes_on = visit(context, db_number(rows, 0), &sample);
    }
    db_stop(rows);
}

void running_visit_samples(struct store *store, const struct sample_choice *choice,
                           host_periods *periods, sample_visitor *visit, void *context)
{
    if (periods->count == 0)
        return;

    const int64_t all_hosts = db_ask(store->db, "SELECT max(id) FROM hosts", WITH_NOTHING);
    const struct host_period *const end = periods->items + periods->count;

    VECTOR_SORT(periods, compare_periods);
    for (const struct host_period *next = periods->items; next < end;) {
        struct sql sql;
        FILE *out = sql_begin(&sql);

        fputs("SELECT host, at, span", out);
        for (size_t i = 0; i < choice->field_count; i++)
            fprintf(out, ", \"%s\"", choice->kind->fields[choice->fields[i]].name);
        fprintf(out, " FROM %s_samples WHERE ", choice->kind->name);
        for (int terms = 0; terms < TERMS_PER_QUERY && next < end; terms++) {
            fputs(terms > 0 ? " OR " : "", out);
            next = print_term(out, next, end, all_hosts);
        }
        /* Both indexes give a host's samples in time order, but SQLite would sort for ORDER BY. */
        fputs(db_is_postgres(store->db) ? " ORDER BY at" : "", out);
        visit_rows(db_scan(store->db, db_keep(store->db, sql_end(&sql)), WITH_NOTHING), choice,
                   visit, context);
    }
}
