#include "lib/store/read/job_choice.h"

#include <inttypes.h>
#include <stdlib.h>

#include "lib/store/db/internal.h"
#include "lib/store/read/acl.h"

/* A statement and its arguments. Users' texts are only ever arguments. */
struct query {
    struct store *store;
    const struct job_choice *choice;
    struct sql sql;
    FILE *out;
    struct db_bulk arguments;
};

#define CLUSTER "?1"
#define NOW "?2"
#define POLLED_UNTIL "?3"
#define FROM "?4"
#define TO "?5"
#define RULES "?6"
#define FINDINGS "?7"

static void begin(struct query *query, struct store *store, const struct job_choice *choice)
{
    const struct job_filter *filter = choice->filter;
    const struct usable_rows *usable = choice->usable;

    *query = (struct query){store, choice, .out = NULL};
    query->out = sql_begin(&query->sql);
    db_bulk_add(&query->arguments,
                WITH(NUMBER(usable->cluster), NUMBER(usable->now), NUMBER(choice->polled_until),
                     NUMBER(filter->from), NUMBER(number_min(filter->to, usable->now + 1)),
                     NUMBER(usable->rules), NUMBER((int64_t)(filter->findings & INT64_MAX))));
}

static struct db_rows *run(struct query *query, const char *select, const char *end)
{
    struct db *db = query->store->db;

    /* SQLite takes no more arguments than the last that a statement names. */
    return db_scan(
        db, db_keep(db, memory_printf("%s AND " FINDINGS " >= 0%s", select, end)),
        (struct db_arguments){query->arguments.values.items, query->arguments.values.count});
}

static void print_text(struct query *query, const char *before, const char *text)
{
    VECTOR_PUSH(&query->arguments.values, TEXT(text));
    fprintf(query->out, "%s?%zu", before, query->arguments.values.count);
}

static const text_list *list_of(const struct query *query, enum job_key key)
{
    return &query->choice->filter->lists[key];
}

static void print_in(struct query *query, const char *before, enum job_key key, const char *after)
{
    const text_list *list = list_of(query, key);

    if (list->count == 0)
        return;
    fputs(before, query->out);
    for (size_t i = 0; i < list->count; i++)
        print_text(query, i == 0 ? " IN (" : ", ", list->items[i]);
    fprintf(query->out, ")%s", after);
}

/* A pattern stands for all texts that begin as it does. */
static void print_patterns(struct query *query, const char *column, enum job_key key)
{
    const text_list *list = list_of(query, key);

    for (size_t i = 0; i < list->count; i++) {
        const size_t length = strcspn(list->items[i], "*?[\\");
        char *start = db_bulk_own(&query->arguments, memory_check(strndup(list->items[i], length)));

        fputs(i == 0 ? " AND (" : " OR ", query->out);
        print_text(query, "", start);
        if (list->items[i][length] == '\0')
            fprintf(query->out, " = %s", column);
        else
            fprintf(query->out, " = substr(%s, 1, length(?%zu))", column,
                    query->arguments.values.count);
    }
    fputs(list->count > 0 ? ")" : "", query->out);
}

/* The number that begins an id is a raw id, or the name of an array or a heterogeneous job. */
static void print_ids(struct query *query)
{
    const text_list *list = list_of(query, FILTER_JOBS);
    static const char *const starts[] = {
        " AND id IN (SELECT id FROM results WHERE ident IN (",
        ") UNION SELECT results.id FROM batches CROSS JOIN results WHERE batch = batches.id"
        " AND batches.cluster = " CLUSTER " AND batches.name IN ("};

    for (size_t part = 0; part < COUNT_OF(starts) && list->count > 0; part++) {
        for (size_t i = 0; i < list->count; i++)
            print_text(query, i == 0 ? starts[part] : ", ",
                       db_bulk_own(&query->arguments,
                                   memory_printf("%s%.*s", part == 0 ? "j" : "",
                                                 (int)strspn(list->items[i], "0123456789"),
                                                 list->items[i])));
    }
    print_in(query, ") UNION SELECT id FROM results WHERE ident > 't' AND ident < 'u' AND label",
             FILTER_JOBS, ")");
}

/* What the filter's states have in common, as attempt_row_state_at gives them. */
struct states {
    bool has_phase[ATTEMPT_IS_ENDED + 1];
    bool has_unstated; /* what an attempt that timed out is taken to be in */
    bool has_completed;
};

static struct states read_states(const text_list *list)
{
    struct states states = {0};

    for (size_t i = 0; i < list->count; i++) {
        const struct attempt_state *state = attempt_find_state(list->items[i]);

        states.has_phase[state != NULL ? state->phase : ATTEMPT_IS_ENDED] = true;
        states.has_unstated |= state == NULL || strcmp(state->name, ATTEMPT_VANISHED) == 0;
        states.has_completed |= state != NULL && state->outcome == OUTCOME_SUCCESS;
    }
    return states;
}

static void print_states(struct query *query, const struct states *states)
{
    const bool has_pending = states->has_phase[ATTEMPT_IS_PENDING];
    const bool has_running = states->has_phase[ATTEMPT_IS_RUNNING];
    const char *unfinished = !has_running   ? "settled > " NOW " AND started > " NOW
                             : !has_pending ? "settled > " NOW " AND started <= " NOW
                                            : "settled > " NOW;

    if (!states->has_phase[ATTEMPT_IS_ENDED]) {
        fprintf(query->out, " AND %s", unfinished);
        return;
    }
    if (has_pending || has_running)
        fprintf(query->out, " AND (%s OR ", unfinished);
    else /* The index of states leaves out the commonest. */
        fputs(states->has_completed ? " AND (" : " AND state <> 'COMPLETED' AND (", query->out);
    print_in(query, "state", FILTER_STATES, "");
    if (states->has_unstated)
        fprintf(query->out, " OR outcome IN (%d, %d)", OUTCOME_UNKNOWN, OUTCOME_NO_REPLY);
    fputs(")", query->out);
}

#define SNAPSHOT_HAS \
    " AND EXISTS (SELECT 1 FROM attempt_events AS events WHERE events.result = results.id AND " \
    "events."

/* The conditions on `results`, but for those on its cluster and times. */
static void print_attempt_conditions(struct query *query, const struct states *states)
{
    fputs(acl_condition(query->store, query->choice->usable->cluster), query->out);
    print_in(query, " AND owner", FILTER_USERS, "");
    print_in(query, " AND account", FILTER_ACCOUNTS, "");
    print_patterns(query, "name", FILTER_NAMES);
    print_ids(query);
    if (list_of(query, FILTER_STATES)->count > 0)
        print_states(query, states);
    print_in(query, SNAPSHOT_HAS "\"partition\"", FILTER_PARTITIONS, ")");
    print_in(query, SNAPSHOT_HAS "qos", FILTER_QOS, ")");
    print_in(query,
             " AND EXISTS (SELECT 1 FROM result_hosts AS placed WHERE placed.result = results.id"
             " AND +placed.host IN (SELECT hosts.id FROM hosts WHERE hosts.cluster = " CLUSTER
             " AND hosts.name",
             FILTER_HOSTS, "))");
}

static void print_row_conditions(struct query *query)
{
    if (query->choice->filter->findings != 0)
        fputs(" AND findings IS NOT NULL AND findings & " FINDINGS " <> 0", query->out);
    print_patterns(query, "command", FILTER_COMMANDS);
}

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
static const char *make_key_sql(struct db *db, const struct job_choice *choice)
{
    const enum job_order order = choice->filter->order;
    const char *elapsed = db_keep(db, attempt_row_elapsed_sql(NOW, POLLED_UNTIL));
    const char *const keys[] = {
        [JOBS_BY_SUBMITTED] = choice->is_by_rows ? "submitted_ms" : "submitted",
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

/*
 * SQLite has no statistics, so it is told which index to take, by a unary `+` on the columns of the
 * others. One of user, account or state is taken where it fits, since it has more equal columns.
 */
static void print_plain_tables(struct query *query, const struct states *states)
{
    const struct job_filter *filter = query->choice->filter;
    const char *off = db_is_postgres(query->store->db) ? "" : "+";
    const bool has_ids = filter->lists[FILTER_JOBS].count > 0;
    const bool is_by_end = filter->from > 0 || (filter->lists[FILTER_STATES].count > 0 &&
                                                !states->has_phase[ATTEMPT_IS_ENDED]);

    fprintf(query->out, " FROM results WHERE %scluster = " CLUSTER " AND %ssubmitted < " TO,
            has_ids ? off : "", is_by_end ? off : "");
    if (filter->from > 0)
        fputs(" AND settled >= " FROM, query->out);
}

/* The rows lead, on the index of the key or of the findings, unless the filter names a few jobs. */
static void print_row_tables(struct query *query, const char *key)
{
    const struct job_filter *filter = query->choice->filter;
    const bool is_narrow =
        filter->lists[FILTER_JOBS].count + filter->lists[FILTER_USERS].count > 0 ||
        *acl_condition(query->store, query->choice->usable->cluster) != '\0';

    fprintf(query->out,
            " FROM %s WHERE id = result AND %s = " CLUSTER " AND +rules = " RULES
            " AND +valid_ms <= " NOW " AND +submitted < " TO " AND +settled >= " FROM,
            is_narrow ? "results CROSS JOIN job_rows" : "job_rows CROSS JOIN results",
            !is_narrow                             ? "cluster_id"
            : filter->lists[FILTER_JOBS].count > 0 ? "+cluster"
                                                   : "cluster");
    if (filter->order >= JOBS_BY_EFFICIENCY)
        fprintf(query->out, " AND %s IS NOT NULL", key);
    print_row_conditions(query);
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
    const struct states states = read_states(&filter->lists[FILTER_STATES]);
    const char *key = make_key_sql(store->db, choice);
    const char *way = filter->is_reversed ? "ASC" : "DESC";
    struct query query;

    begin(&query, store, choice);
    fprintf(query.out, "SELECT %s, %s, coalesce(job, -1), ident, id", key,
            choice->is_by_rows ? "submitted_ms" : "submitted");
    if (choice->is_by_rows)
        print_row_tables(&query, key);
    else
        print_plain_tables(&query, &states);
    print_attempt_conditions(&query, &states);
    fputs(" AND weight > 0", query.out);

    char *select = sql_end(&query.sql);
    char *order = memory_printf(" ORDER BY %s%s%s2 %s, 3 %s, 4 %s LIMIT ?%zu OFFSET ?%zu",
                                filter->order != JOBS_BY_SUBMITTED ? "1 " : "",
                                filter->order != JOBS_BY_SUBMITTED ? way : "",
                                filter->order != JOBS_BY_SUBMITTED ? ", " : "", way, way, way,
                                query.arguments.values.count + 1, query.arguments.values.count + 2);
    /* A limit makes sorting cheap. If too many of those rows do not match, more are asked for. */
    for (int64_t limit = filter->limit > 0 ? filter->limit : NEVER, offset = 0;;) {
        VECTOR_PUSH(&query.arguments.values, NUMBER(limit));
        VECTOR_PUSH(&query.arguments.values, NUMBER(offset));
        if (visit_places(choice, run(&query, select, order), visit, context) < limit ||
            !visit(context, NULL))
            break;
        query.arguments.values.count -= 2;
        offset += limit;
        limit = limit < NEVER / 1024 ? 16 * limit : NEVER / 2;
    }
    free(order);
    free(select);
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
    struct query query;

    begin(&query, store, choice);
    fputs("SELECT result", query.out);
    job_row_print_columns(query.out, wanted);
    fputs(" FROM job_rows WHERE cluster_id = " CLUSTER " AND rules = " RULES
          " AND valid_ms >= " FROM " AND valid_ms <= " NOW " AND started_ms < " TO,
          query.out);
    fputs(acl_row_condition(store, choice->usable->cluster), query.out);
    print_in(&query, " AND user_name", FILTER_USERS, "");
    print_in(&query, " AND account_name", FILTER_ACCOUNTS, "");
    print_in(&query, " AND partition_name", FILTER_PARTITIONS, "");
    print_in(&query, " AND qos_name", FILTER_QOS, "");
    print_row_conditions(&query);

    char *select = sql_end(&query.sql);
    for (struct db_rows *rows = run(&query, select, ""); db_next(rows);) {
        row.of[ROW_ATTEMPT] = db_number(rows, 0);
        job_row_read_columns(rows, 1, wanted, &row);
        if (!is_stale(choice, row.of[ROW_ATTEMPT]))
            visit(context, &row);
    }
    free(select);
    db_bulk_release(&query.arguments);
}
