#include "lib/store/db/lookups.h"

#include <search.h>
#include <stdlib.h>

#include "lib/store/db/engine.h"
#include "lib/store/db/internal.h"

#define MOST_ARGUMENTS 6

/* One set of arguments, and where its rows are among its statement's. */
struct lookup {
    struct value values[MOST_ARGUMENTS];
    size_t value_count;
    bool is_fetched;
    size_t first;
    size_t count;
};

struct statement {
    struct db_rows replay; /* first, since the replay engine finds the rest from it */
    size_t remaining;
    struct db_rows *fetched; /* the engine holds these rows until they are stopped */
    void *by_arguments;      /* a tsearch tree, which owns the lookups */
    VECTOR(struct lookup *) lookups;
    bool has_missed;
};

struct lookups {
    struct db replay; /* only its engine is used */
    VECTOR(struct statement *) statements;
    int64_t missed;
    bool is_on_trial;
};

static struct db_rows *fetched_of(struct db_rows *replay)
{
    return ((struct statement *)replay)->fetched;
}

static bool replay_next(struct db_rows *replay)
{
    struct statement *statement = (struct statement *)replay;

    return statement->remaining-- > 0 && statement->fetched->db->engine->next(statement->fetched);
}

static void replay_stop(struct db_rows *replay)
{
    ((struct statement *)replay)->remaining = 0;
}

static int64_t replay_number(struct db_rows *replay, int column)
{
    return db_number(fetched_of(replay), column);
}

static const char *replay_text(struct db_rows *replay, int column)
{
    return db_text(fetched_of(replay), column);
}

static const void *replay_blob(struct db_rows *replay, int column, size_t *size)
{
    return db_blob(fetched_of(replay), column, size);
}

static const struct engine engine_replay = {
    .next = replay_next,
    .stop = replay_stop,
    .number = replay_number,
    .text = replay_text,
    .blob = replay_blob,
};

static int compare_lookups(const void *left, const void *right)
{
    const struct lookup *a = left;
    const struct lookup *b = right;
    int order = 0;

    for (size_t i = 0; i < a->value_count && order == 0; i++)
        order = a->values[i].text != NULL
                    ? strcmp(a->values[i].text, b->values[i].text)
                    : number_compare(a->values[i].number, b->values[i].number);
    return order;
}

static void free_lookup(void *context)
{
    struct lookup *lookup = context;

    for (size_t i = 0; i < lookup->value_count; i++)
        free((void *)lookup->values[i].text);
    free(lookup);
}

static struct statement *find_statement(struct lookups *lookups, const char *sql)
{
    for (size_t i = 0; i < lookups->statements.count; i++) {
        if (lookups->statements.items[i]->replay.sql == sql)
            return lookups->statements.items[i];
    }

    struct statement *statement = memory_zeroed(1, sizeof *statement);
    statement->replay = (struct db_rows){&lookups->replay, sql, .statement = statement};
    VECTOR_PUSH(&lookups->statements, statement);
    return statement;
}

static void add_lookup(struct statement *statement, const struct lookup *wanted)
{
    struct lookup *lookup = memory_zeroed(1, sizeof *lookup);

    *lookup = *wanted;
    for (struct value *each = lookup->values; each < lookup->values + lookup->value_count; each++)
        each->text = each->text != NULL ? memory_copy_text(each->text) : NULL;
    memory_check(tsearch(lookup, &statement->by_arguments, compare_lookups));
    VECTOR_PUSH(&statement->lookups, lookup);
    statement->has_missed = true;
}

struct db_rows *db_lookup(struct db *db, const char *sql, struct db_arguments arguments)
{
    struct lookup wanted = {.value_count = arguments.count};

    if (db->lookups == NULL || db->failed || arguments.count > MOST_ARGUMENTS)
        return db_query(db, sql, arguments);
    memcpy(wanted.values, arguments.values, arguments.count * sizeof *arguments.values);

    struct statement *statement = find_statement(db->lookups, sql);
    struct lookup **known = tfind(&wanted, &statement->by_arguments, compare_lookups);
    if (known != NULL && (*known)->is_fetched) {
        db->engine->seek(statement->fetched, (*known)->first);
        statement->remaining = (*known)->count;
        return &statement->replay;
    }
    if (!db->lookups->is_on_trial)
        return db_query(db, sql, arguments);
    if (known == NULL)
        add_lookup(statement, &wanted);
    db->lookups->missed++;
    return &db->no_rows;
}

bool lookups_begin(struct store *store)
{
    if (store->db->engine->seek == NULL)
        return false;
    store->db->lookups = memory_zeroed(1, sizeof(struct lookups));
    *store->db->lookups = (struct lookups){.replay.engine = &engine_replay, .is_on_trial = true};
    return true;
}

int64_t lookups_missed(const struct store *store)
{
    return store->db->lookups != NULL ? store->db->lookups->missed : 0;
}

/* A statement has one set of rows, so its earlier lookups are fetched again. */
static void fetch(struct db *db, struct statement *statement)
{
    struct db_bulk bulk = {0};

    for (size_t i = 0; i < statement->lookups.count; i++) {
        struct lookup *lookup = statement->lookups.items[i];

        db_bulk_add(&bulk, (struct db_arguments){lookup->values, lookup->value_count});
        lookup->is_fetched = true;
        lookup->count = 0;
    }
    statement->has_missed = false;
    statement->fetched = db_query_each(db, statement->replay.sql, &bulk);
    for (size_t row = 0; !db->failed && db->engine->next(statement->fetched); row++) {
        struct lookup *lookup = statement->lookups.items[db_which(statement->fetched)];

        if (lookup->count++ == 0)
            lookup->first = row;
    }
}

void lookups_fetch(struct store *store)
{
    const struct lookups *lookups = store->db->lookups;

    for (size_t i = 0; lookups != NULL && i < lookups->statements.count; i++) {
        if (lookups->statements.items[i]->has_missed)
            fetch(store->db, lookups->statements.items[i]);
    }
}

void lookups_end_trials(struct store *store)
{
    if (store->db->lookups != NULL)
        store->db->lookups->is_on_trial = false;
}

void lookups_end(struct store *store)
{
    struct lookups *lookups = store->db->lookups;

    if (lookups == NULL)
        return;
    for (size_t i = 0; i < lookups->statements.count; i++) {
        struct statement *statement = lookups->statements.items[i];

        if (statement->fetched != NULL)
            db_stop(statement->fetched);
        tdestroy(statement->by_arguments, free_lookup);
        free((void *)statement->lookups.items);
        free(statement);
    }
    free((void *)lookups->statements.items);
    free(lookups);
    store->db->lookups = NULL;
}

void lookups_repeat(struct store *store, void (*read)(void *context), void *context)
{
    lookups_begin(store);
    for (int64_t missed = ABSENT; missed != lookups_missed(store);) {
        missed = lookups_missed(store);
        lookups_fetch(store);
        read(context);
    }
    lookups_end(store);
}
