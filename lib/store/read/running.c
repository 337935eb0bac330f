#include "lib/store/read/running.h"

#include <inttypes.h>
#include <stdlib.h>

#include "lib/store/db/internal.h"
#include "lib/store/read/acl.h"
#include "lib/store/read/sample_scan.h"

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

/* Periods that have the same times. */
struct term {
    const struct host_period *first;
    const struct host_period *end;
    bool has_all_hosts;
};

static struct term find_term(const struct host_period *first, const struct host_period *end,
                             int64_t all_hosts)
{
    const struct host_period *next = first;
    int64_t hosts = 0;

    for (; next < end && compare_times(first, next) == 0; next++)
        hosts += next == first || next->host != next[-1].host;
    return (struct term){first, next, hosts * SCAN_SHARE > all_hosts};
}

static void print_term(FILE *out, struct term term)
{
    fprintf(out, "(at > %" PRId64 " AND at <= %" PRId64, term.first->after, term.first->until);
    if (!term.has_all_hosts) {
        for (const struct host_period *each = term.first; each < term.end; each++)
            fprintf(out, "%s%" PRId64, each == term.first ? " AND host IN (" : ", ", each->host);
        fputc(')', out);
    }
    fputc(')', out);
}

/* Both indexes give a host's samples in time order, but SQLite would sort for ORDER BY. */
static const char *order_by(const struct db *db, bool has_all_hosts)
{
    if (!db_is_postgres(db))
        return "";
    /* The planner takes recent samples for few, and would otherwise search them all for a host. */
    return has_all_hosts ? " ORDER BY at" : " ORDER BY host, at";
}

/* A minute's rows fit in memory. They need no cursor, which would copy them before it sent any. */
static void read_by_minute(struct db *db, struct sample_scan *scan, const struct host_period *times)
{
    const char *sql = db_keep(db, memory_printf("%s WHERE at > ?1 AND at <= ?2%s",
                                                sample_scan_select(scan), order_by(db, true)));

    for (int64_t after = times->after; after < times->until; after += MINUTE_MS) {
        const int64_t until = number_min(after + MINUTE_MS, times->until);

        sample_scan_take(scan, db_query(db, sql, WITH(NUMBER(after), NUMBER(until))));
    }
}

static void read_terms(struct db *db, struct sample_scan *scan, const host_periods *periods,
                       int64_t all_hosts)
{
    const struct host_period *const end = VECTOR_END(periods);

    for (const struct host_period *next = periods->items; next < end;) {
        struct sql sql;
        FILE *out = sql_begin(&sql);
        bool has_all_hosts = false;

        fprintf(out, "%s WHERE ", sample_scan_select(scan));
        for (int terms = 0; terms < TERMS_PER_QUERY && next < end; terms++) {
            const struct term term = find_term(next, end, all_hosts);

            fputs(terms > 0 ? " OR " : "", out);
            print_term(out, term);
            has_all_hosts |= term.has_all_hosts;
            next = term.end;
        }
        fputs(order_by(db, has_all_hosts), out);
        sample_scan_take(scan, db_scan(db, db_keep(db, sql_end(&sql)), WITH_NOTHING));
    }
}

void running_visit_samples(struct store *store, const struct sample_choice *choice,
                           host_periods *periods, sample_visitor *visit, void *context)
{
    if (periods->count == 0)
        return;
    VECTOR_SORT(periods, compare_periods);

    const int64_t all_hosts = db_ask(store->db, "SELECT max(id) FROM hosts", WITH_NOTHING);
    const struct host_period *const end = VECTOR_END(periods);
    const struct term term = find_term(periods->items, end, all_hosts);
    struct sample_scan *scan = sample_scan_begin(store, choice, visit, context);

    if (term.end == end && term.has_all_hosts && term.first->until - term.first->after <= HOUR_MS)
        read_by_minute(store->db, scan, term.first);
    else
        read_terms(store->db, scan, periods, all_hosts);
    sample_scan_end(scan);
}
