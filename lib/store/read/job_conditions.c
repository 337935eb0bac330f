#include "lib/store/read/job_conditions.h"

#include "lib/store/db/internal.h"
#include "lib/store/read/acl.h"

#define MOST_LIKE_BYTES 64

void job_query_begin(struct job_query *query, struct store *store, const struct job_choice *choice)
{
    const struct job_filter *filter = choice->filter;
    const struct usable_rows *usable = choice->usable;

    *query = (struct job_query){store, choice, .out = NULL};
    query->out = sql_begin(&query->sql);
    db_bulk_add(&query->arguments,
                WITH(NUMBER(usable->cluster), NUMBER(usable->now), NUMBER(choice->polled_until),
                     NUMBER(filter->from), NUMBER(number_min(filter->to, usable->now + 1)),
                     NUMBER(usable->rules), NUMBER((int64_t)(filter->findings & INT64_MAX))));
}

const char *job_query_end(struct job_query *query, const char *rest)
{
    /* A statement takes no more arguments than the last that it names. */
    fprintf(query->out, " AND " FINDINGS " >= 0%s", rest);
    return db_keep(query->store->db, sql_end(&query->sql));
}

struct db_rows *job_query_run(struct job_query *query, const char *sql)
{
    return db_scan(
        query->store->db, sql,
        (struct db_arguments){query->arguments.values.items, query->arguments.values.count});
}

static void print_text(struct job_query *query, const char *before, const char *text)
{
    VECTOR_PUSH(&query->arguments.values, TEXT(text));
    fprintf(query->out, "%s?%zu", before, query->arguments.values.count);
}

static const text_list *list_of(const struct job_query *query, enum job_key key)
{
    return &query->choice->filter->lists[key];
}

static void print_in(struct job_query *query, const char *before, enum job_key key,
                     const char *after)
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
static void print_patterns(struct job_query *query, const char *column, enum job_key key)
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

/* The engines agree on the case of ASCII alone, so any other byte stands for any text. */
static void print_search(struct job_query *query, const char *pattern)
{
    char *like = db_bulk_own(
        &query->arguments,
        memory_printf("%.*s%%", (int)number_min((int64_t)strcspn(pattern, "["), MOST_LIKE_BYTES),
                      pattern));

    for (char *each = like; *each != '\0'; each++) {
        if (*each >= 'A' && *each <= 'Z')
            *each += 'a' - 'A';
        else if (strchr("abcdefghijklmnopqrstuvwxyz0123456789-_. ", *each) == NULL)
            *each = '%';
    }
    print_text(query, " AND lower(name) LIKE ", like);
}

/* The number that begins an id is a raw id, or the name of an array or a heterogeneous job. */
static void print_ids(struct job_query *query)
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

static void print_states(struct job_query *query, const struct states *states)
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

bool job_conditions_are_unfinished(const struct job_filter *filter)
{
    const text_list *list = &filter->lists[FILTER_STATES];

    return list->count > 0 && !read_states(list).has_phase[ATTEMPT_IS_ENDED];
}

void job_conditions_print_indexed(struct job_query *query)
{
    const struct states states = read_states(list_of(query, FILTER_STATES));

    fputs(acl_condition(query->store, query->choice->usable->cluster), query->out);
    print_in(query, " AND owner", FILTER_USERS, "");
    print_in(query, " AND account", FILTER_ACCOUNTS, "");
    print_ids(query);
    if (list_of(query, FILTER_STATES)->count > 0)
        print_states(query, &states);
}

#define SNAPSHOT_HAS \
    " AND EXISTS (SELECT 1 FROM attempt_events AS events WHERE events.result = results.id AND " \
    "events."

void job_conditions_print_unindexed(struct job_query *query)
{
    const struct job_filter *filter = query->choice->filter;

    fputs(" AND weight > 0", query->out);
    print_patterns(query, "name", FILTER_NAMES);
    if (filter->search != NULL)
        print_search(query, filter->search);
    if (filter->only != ONLY_UNSET)
        fputs(" AND +started < " TO, query->out);
    if (filter->only == ONLY_FAILED)
        fprintf(query->out, " AND +outcome <> %d", OUTCOME_SUCCESS);
    print_in(query, SNAPSHOT_HAS "\"partition\"", FILTER_PARTITIONS, ")");
    print_in(query, SNAPSHOT_HAS "qos", FILTER_QOS, ")");
    print_in(query,
             " AND EXISTS (SELECT 1 FROM result_hosts AS placed WHERE placed.result = results.id"
             " AND +placed.host IN (SELECT hosts.id FROM hosts WHERE hosts.cluster = " CLUSTER
             " AND hosts.name",
             FILTER_HOSTS, "))");
}

void job_conditions_print_judged(struct job_query *query)
{
    if (query->choice->filter->findings != 0)
        fputs(" AND findings IS NOT NULL AND findings & " FINDINGS " <> 0", query->out);
    print_patterns(query, "command", FILTER_COMMANDS);
}

void job_conditions_print_owners(struct job_query *query)
{
    fputs(acl_row_condition(query->store, query->choice->usable->cluster), query->out);
    print_in(query, " AND user_name", FILTER_USERS, "");
    print_in(query, " AND account_name", FILTER_ACCOUNTS, "");
    print_in(query, " AND partition_name", FILTER_PARTITIONS, "");
    print_in(query, " AND qos_name", FILTER_QOS, "");
}
