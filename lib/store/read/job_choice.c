#include "lib/store/read/job_choice.h"

#include <inttypes.h>
#include <stdlib.h>

#include "lib/store/db/internal.h"
#include "lib/store/read/acl.h"
#include "lib/store/read/job_conditions.h"

/* Up to so many attempts are found by their indexes and sorted; more are read in their order. */
#define ONE_TOO_MANY " LIMIT 1 OFFSET 10000"

enum job_row_number job_choice_row_key(enum job_order order)
{
    static const enum job_row_number keys[] = {ROW_EFFICIENCY_PCT, ROW_WASTE,   ROW_CPU_PCT,
                                               ROW_MEM_PCT,        ROW_GPU_PCT, ROW_TIME_PCT,
                                               ROW_ENERGY_J};

    return order >= JOBS_BY_EFFICIENCY ? keys[order - JOBS_BY_EFFICIENCY] : ROW_NUMBER_COUNT;
}

/* Keys of this many core-milliseconds or more are all equal. */
#define MOST_CORE_MS (INT64_C(1) << 62)

struct job_place job_choice_place(const struct job_choice *choice, const struct job_entry *entry)
{
    const struct attempt_row *attempt = entry->attempt;
    const enum job_order order = choice->filter->order;
    const int64_t now = choice->usable->now;
    const int64_t elapsed = attempt_row_elapsed_at(attempt, now, choice->polled_until);
    const bool is_open = now < attempt->settled && attempt->outcome == OUTCOME_UNKNOWN &&
                         attempt->released != attempt->settled;
    const int64_t keys[] = {
        [JOBS_BY_SUBMITTED] = attempt->submitted,
        [JOBS_BY_STARTED] = attempt->started,
        [JOBS_BY_ENDED] = is_open ? NEVER : attempt->settled,
        [JOBS_BY_ELAPSED] = elapsed,
        [JOBS_BY_CPUS] = attempt->cpus,
        [JOBS_BY_CORE_TIME] =
            attempt->cpus * number_min(elapsed, MOST_CORE_MS / number_max(attempt->cpus, 1)),
        [JOBS_BY_ID] = number_max(attempt->job, -1),
    };

    return (struct job_place){
        order < COUNT_OF(keys) ? keys[order] : entry->row->of[job_choice_row_key(order)],
        attempt->submitted, number_max(attempt->job, -1), entry->ident, attempt->id};
}

/* As job_choice_place has it. Unfinished attempts end alike, whenever they would time out. */
static const char *make_key_sql(struct db *db, const struct job_choice *choice,
                                const char *submitted)
{
    const enum job_order order = choice->filter->order;
    const char *elapsed = db_keep(db, attempt_row_elapsed_sql(NOW, POLLED_UNTIL));
    const char *const keys[] = {
        [JOBS_BY_SUBMITTED] = submitted,
        [JOBS_BY_STARTED] = "started",
        [JOBS_BY_ENDED] = ("CASE WHEN " NOW " < settled AND outcome = 0 AND released <> settled"
                           " THEN 9223372036854775807 ELSE settled END"),
        [JOBS_BY_ELAPSED] = elapsed,
        [JOBS_BY_CPUS] = "cpus",
        [JOBS_BY_CORE_TIME] = db_keep(
            db, memory_printf("cpus * min(%s, %" PRId64 " / max(cpus, 1))", elapsed, MOST_CORE_MS)),
        [JOBS_BY_ID] = "coalesce(job, -1)",
    };

    return order < COUNT_OF(keys) ? keys[order] : job_row_column(job_choice_row_key(order));
}

/* Whether one range of one index has the jobs, in their order. */
static bool is_one_range(const struct job_choice *choice, const char *acl)
{
    const struct job_filter *filter = choice->filter;

    return !choice->is_by_rows && filter->order == JOBS_BY_SUBMITTED && filter->from == 0 &&
           (filter->lists[FILTER_USERS].count == 1 || filter->lists[FILTER_ACCOUNTS].count == 1 ||
            (*acl != '\0' ? strstr(acl, " OR ") == NULL : filter->lists[FILTER_STATES].count == 1));
}

/* SQLite has no statistics, so a unary `+` keeps it off the indexes that are not to be used. */
static void print_times(struct job_query *query, bool is_by_start, bool is_by_end)
{
    const bool is_server = db_is_postgres(query->store->db);

    fprintf(query->out, " AND %ssubmitted < " TO, is_by_start || is_server ? "" : "+");
    if (query->choice->filter->from > 0)
        fprintf(query->out, " AND %ssettled >= " FROM, is_by_end || is_server ? "" : "+");
}

/* With the cluster to go by, SQLite would not take an index for each id, or for each grant. */
static const char *cluster_column(struct db *db, const struct job_filter *filter, const char *acl)
{
    const bool is_by_grants = strstr(acl, " OR ") != NULL && !job_conditions_are_unfinished(filter);

    return !db_is_postgres(db) && (filter->lists[FILTER_JOBS].count > 0 || is_by_grants)
               ? "+cluster"
               : "cluster";
}

static bool has_owners(const struct job_filter *filter, const char *acl)
{
    return *acl != '\0' ||
           filter->lists[FILTER_USERS].count + filter->lists[FILTER_ACCOUNTS].count > 0;
}

/* No planner knows how far it must read in order for a rare value, so this counts. */
static bool has_few(struct store *store, const struct job_choice *choice, const char *acl)
{
    const struct job_filter *filter = choice->filter;
    struct job_query query;

    if (filter->lists[FILTER_JOBS].count > 0 || job_conditions_are_unfinished(filter))
        return true;
    if (is_one_range(choice, acl) ||
        (!has_owners(filter, acl) && filter->lists[FILTER_STATES].count == 0 && filter->from == 0))
        return false;
    job_query_begin(&query, store, choice);
    fprintf(query.out, "SELECT 1 FROM results WHERE %s = " CLUSTER,
            cluster_column(store->db, filter, acl));
    print_times(&query, false, !has_owners(filter, acl));
    job_conditions_print_indexed(&query);

    /* Without the order, PostgreSQL would look for recent attempts from the table's beginning. */
    const bool is_by_time = !has_owners(filter, acl) && filter->lists[FILTER_STATES].count == 0;
    struct db_rows *rows =
        job_query_run(&query, job_query_end(&query, is_by_time ? " ORDER BY settled" ONE_TOO_MANY
                                                               : ONE_TOO_MANY));
    const bool is_few = !db_next(rows);
    db_stop(rows);
    db_bulk_release(&query.arguments);
    return is_few;
}

/* Of few attempts, `results` leads. Of many, the table that has an index in their order does. */
static void print_select(struct job_query *query)
{
    const struct job_choice *choice = query->choice;
    const struct job_filter *filter = choice->filter;
    const char *acl = acl_condition(query->store, choice->usable->cluster);
    const bool is_few = has_few(query->store, choice, acl);
    const bool is_led_by_rows = choice->is_by_rows && !is_few;
    const char *submitted = is_few ? "+submitted" : is_led_by_rows ? "submitted_ms" : "submitted";
    const char *key = make_key_sql(query->store->db, choice, submitted);

    fprintf(query->out, "SELECT %s%s, %s, coalesce(job, -1), ident, id FROM %s WHERE %s = " CLUSTER,
            is_few ? "+ " : "", key, submitted,
            is_led_by_rows       ? "job_rows CROSS JOIN results"
            : choice->is_by_rows ? "results CROSS JOIN job_rows"
                                 : "results",
            is_led_by_rows ? "cluster_id"
            : is_few       ? cluster_column(query->store->db, filter, acl)
                           : "cluster");
    print_times(query, !is_few && !choice->is_by_rows && filter->order == JOBS_BY_SUBMITTED,
                !has_owners(filter, acl) && (is_few || filter->order != JOBS_BY_SUBMITTED));
    job_conditions_print_indexed(query);
    job_conditions_print_unindexed(query);
    if (!choice->is_by_rows)
        return;
    /* PostgreSQL takes this to hold for half of the rows, and neither takes it for an index. */
    fputs(" AND id = result AND CASE WHEN rules = " RULES " THEN valid_ms <= " NOW " END",
          query->out);
    if (filter->order >= JOBS_BY_EFFICIENCY)
        fprintf(query->out, " AND %s IS NOT NULL", key);
    job_conditions_print_judged(query);
}

static bool is_stale(const struct job_choice *choice, int64_t id)
{
    return id_list_has(choice->usable->stale.items, choice->usable->stale.count, id);
}

/* Returns how many rows it read, or ABSENT if the visitor ended the visit. */
static int64_t visit_places(const struct job_choice *choice, struct db_rows *rows,
                            job_place_visitor *visit, void *context)
{
    int64_t count = 0;

    for (; db_next(rows); count++) {
        const struct job_place place = {db_number(rows, 0), db_number(rows, 1), db_number(rows, 2),
                                        db_text(rows, 3), db_number(rows, 4)};

        if (!(choice->is_by_rows && is_stale(choice, place.id)) && !visit(context, &place)) {
            db_stop(rows);
            return ABSENT;
        }
    }
    return count;
}

void job_choice_visit(struct store *store, const struct job_choice *choice,
                      job_place_visitor *visit, void *context)
{
    const struct job_filter *filter = choice->filter;
    const char *way = filter->is_reversed ? "ASC" : "DESC";
    char by_key[sizeof "1 DESC, "] = "";
    struct job_query query;

    job_query_begin(&query, store, choice);
    print_select(&query);
    if (filter->order != JOBS_BY_SUBMITTED)
        snprintf(by_key, sizeof by_key, "1 %s, ", way);

    const size_t count = query.arguments.values.count;
    char *order = memory_printf(" ORDER BY %s2 %s, 3 %s, 4 %s LIMIT ?%zu OFFSET ?%zu", by_key, way,
                                way, way, count + 1, count + 2);
    const char *sql = job_query_end(&query, order);
    /* A limit makes sorting cheap. If too many of those rows do not match, more are asked for. */
    for (int64_t limit = filter->limit > 0 ? filter->limit : NEVER, offset = 0;;) {
        VECTOR_PUSH(&query.arguments.values, NUMBER(limit));
        VECTOR_PUSH(&query.arguments.values, NUMBER(offset));
        if (visit_places(choice, job_query_run(&query, sql), visit, context) < limit ||
            !visit(context, NULL))
            break;
        query.arguments.values.count = count;
        offset += limit;
        limit = limit < NEVER / 1024 ? 16 * limit : NEVER / 2;
    }
    free(order);
    db_bulk_release(&query.arguments);
}

bool job_choice_can_scan(const struct job_filter *filter)
{
    return filter->lists[FILTER_JOBS].count + filter->lists[FILTER_STATES].count +
               filter->lists[FILTER_HOSTS].count + filter->lists[FILTER_NAMES].count ==
           0;
}

void job_choice_scan(struct store *store, const struct job_choice *choice,
                     struct job_row_columns wanted, job_row_visitor *visit, void *context)
{
    struct job_row row = job_row_empty();
    struct job_query query;

    job_query_begin(&query, store, choice);
    fputs("SELECT result", query.out);
    job_row_print_columns(query.out, wanted);
    fputs(" FROM job_rows WHERE cluster_id = " CLUSTER " AND rules = " RULES
          " AND valid_ms >= " FROM " AND valid_ms <= " NOW " AND started_ms < " TO,
          query.out);
    job_conditions_print_owners(&query);
    job_conditions_print_judged(&query);

    /* The order keeps PostgreSQL to the index, which a cursor's quick start would not. */
    const char *sql = job_query_end(&query, " ORDER BY valid_ms");
    for (struct db_rows *rows = job_query_run(&query, sql); db_next(rows);) {
        row.of[ROW_ATTEMPT] = db_number(rows, 0);
        job_row_read_columns(rows, 1, wanted, &row);
        if (!is_stale(choice, row.of[ROW_ATTEMPT]))
            visit(context, &row);
    }
    db_bulk_release(&query.arguments);
}
