#include "lib/store/write/state_history.h"

#include <stdlib.h>
#include <string.h>

/* Changes to one subject that cancel out at its end, and the stored rows in that time. */
struct run {
    const struct state_change *first;
    const struct state_change *end;
    VECTOR(struct state_row) window; /* from the row before the first change */
};

struct state_writes {
    struct db_bulk added;
    struct db_bulk changed;
    struct db_bulk gone;
};

/* A walk along one subject's stored rows and the changes to them, in time order. */
struct sweep {
    struct state_writes *writes;
    counter_changes *counters;
    struct subject subject;
    struct state_row old;     /* the stored state */
    struct state_row new;     /* the state with the changes */
    struct state_row pending; /* the sum of the changes so far */
};

void state_history_change(state_changes *changes, struct subject subject, enum state_level level,
                          int64_t from, int64_t to, int64_t amount)
{
    if (from >= to || amount == 0)
        return;
    VECTOR_PUSH(changes, (struct state_change){subject, from, level, amount});
    if (to != NEVER)
        VECTOR_PUSH(changes, (struct state_change){subject, to, level, -amount});
}

static bool same_levels(const struct state_row *a, const struct state_row *b)
{
    return memcmp(a->of, b->of, sizeof a->of) == 0;
}

static void tally(struct grid_counts *counts, enum subject_kind kind, const struct state_row *state,
                  int64_t sign)
{
    if (kind == SUBJECT_SUBMISSION) {
        counts->of[GRID_ACTIVE_BATCHES] += sign * (state->of[LEVEL_HELD] > 0);
        return;
    }

    counts->of[GRID_TOTAL_HOSTS] += sign * state_history_host_is_counted(state);
    counts->of[GRID_ONLINE_HOSTS] += sign * state->of[LEVEL_ONLINE];
    counts->of[GRID_IDLE_HOSTS] += sign * state_history_host_is_idle(state);
}

static void save(const struct sweep *sweep, const struct state_row *state, struct db_bulk *bulk)
{
    struct value values[3 + LEVEL_COUNT] = {NUMBER(sweep->subject.kind), NUMBER(sweep->subject.id),
                                            NUMBER(state->at)};

    for (int level = 0; level < LEVEL_COUNT; level++)
        values[3 + level] = NUMBER(state->of[level]);
    db_bulk_add(bulk, (struct db_arguments){values, COUNT_OF(values)});
}

/* Moves on to a time at which there is a stored row, a change, or both. */
static void advance(struct sweep *sweep, int64_t at, const struct state_row *stored)
{
    const struct subject subject = sweep->subject;
    const struct state_row old = stored != NULL ? *stored : sweep->old;
    struct state_row new = {.at = at};
    struct grid_counts change = {0};

    for (int level = 0; level < LEVEL_COUNT; level++) {
        const int64_t sum = old.of[level] + sweep->pending.of[level];

        new.of[level] = level < LEVEL_ONLINE ? sum : sum > 0;
    }

    if (!same_levels(&new, &sweep->new)) {
        if (stored == NULL || !same_levels(&new, stored))
            save(sweep, &new, stored == NULL ? &sweep->writes->added : &sweep->writes->changed);
    } else if (stored != NULL) {
        db_bulk_add(&sweep->writes->gone,
                    WITH(NUMBER(subject.kind), NUMBER(subject.id), NUMBER(at)));
    }

    tally(&change, subject.kind, &new, +1);
    tally(&change, subject.kind, &sweep->new, -1);
    tally(&change, subject.kind, &old, -1);
    tally(&change, subject.kind, &sweep->old, +1);
    for (int counter = 0; counter < GRID_COUNTER_COUNT; counter++)
        counters_change(sweep->counters, subject.cluster, at, counter, change.of[counter]);
    sweep->old = old;
    sweep->new = new;
}

static void apply(const struct run *run, struct state_writes *writes, counter_changes *counters)
{
    const struct state_change *change = run->first;
    const struct state_change *const end = run->end;
    struct sweep sweep = {.writes = writes, .counters = counters, .subject = change->subject};
    size_t next = 0;

    if (run->window.count > 0 && run->window.items[0].at < change->at)
        sweep.new = sweep.old = run->window.items[next++];
    while (change < end || next < run->window.count) {
        const int64_t stored_at = next < run->window.count ? run->window.items[next].at : NEVER;
        const int64_t at = number_min(change < end ? change->at : NEVER, stored_at);

        for (; change < end && change->at == at; change++)
            sweep.pending.of[change->level] += change->amount;
        advance(&sweep, at,
                next < run->window.count && stored_at == at ? &run->window.items[next++] : NULL);
    }
}

static int compare_subjects(const struct state_change *a, const struct state_change *b)
{
    return a->subject.kind != b->subject.kind ? number_compare(a->subject.kind, b->subject.kind)
                                              : number_compare(a->subject.id, b->subject.id);
}

static int compare_changes(const void *left, const void *right)
{
    const struct state_change *a = left;
    const struct state_change *b = right;
    const int order = compare_subjects(a, b);

    return order != 0 ? order : number_compare(a->at, b->at);
}

/*
 * Takes changes until they cancel out, and says when that is. Rows between one such run and the
 * next are not read, so restating a long task costs no more than a short one.
 */
static size_t find_run_end(const state_changes *changes, size_t first, int64_t *until)
{
    const struct state_change *items = changes->items;
    struct state_row sum = {0};
    size_t i = first;

    while (i < changes->count && compare_subjects(&items[first], &items[i]) == 0) {
        sum.of[items[i].level] += items[i].amount;
        *until = items[i++].at;
        if (same_levels(&sum, &(struct state_row){0}) &&
            (i == changes->count || compare_changes(&items[i - 1], &items[i]) != 0))
            return i;
    }
    *until = NEVER;
    return i;
}

void state_history_write(struct db *db, state_changes *changes, id_list *hosts,
                         counter_changes *counters)
{
    static const struct db_table table = {"state_history", "kind, subject, at, " LEVEL_COLUMNS,
                                          "kind, subject, at", NULL};
    VECTOR(struct run) runs = {0};
    struct state_writes writes = {0};
    struct db_bulk wanted = {0};

    VECTOR_SORT(changes, compare_changes);
    for (size_t first = 0, end; first < changes->count; first = end) {
        const struct state_change *change = &changes->items[first];
        int64_t until;

        end = find_run_end(changes, first, &until);
        if (until == change->at)
            continue;
        VECTOR_PUSH(&runs, (struct run){.first = change, .end = changes->items + end});
        db_bulk_add(&wanted, WITH(NUMBER(change->subject.kind), NUMBER(change->subject.id),
                                  NUMBER(change->at), NUMBER(until)));
        if (change->subject.kind == SUBJECT_HOST)
            VECTOR_PUSH(hosts, change->subject.id);
    }
    db_lock(db, LOCK_HOST_STATE, hosts);

    struct db_rows *rows = db_query_each(
        db,
        "SELECT at, " LEVEL_COLUMNS
        " FROM state_history WHERE kind = ?1 AND subject = ?2 AND at <= ?4"
        " AND at >= coalesce((SELECT at FROM state_history WHERE kind = ?1 AND subject = ?2"
        "  AND at < ?3 ORDER BY at DESC LIMIT 1), ?3) ORDER BY at",
        &wanted);
    while (runs.count > 0 && db_next(rows))
        VECTOR_PUSH(&runs.items[db_which(rows)].window, state_history_read_row(rows));
    for (size_t i = 0; i < runs.count; i++) {
        apply(&runs.items[i], &writes, counters);
        free(runs.items[i].window.items);
    }
    free(runs.items);

    db_delete(db, table.name, "kind = ?1 AND subject = ?2 AND at = ?3", &writes.gone);
    db_insert(db, &table, &writes.added);
    db_upsert(db, &table, &writes.changed);
}
