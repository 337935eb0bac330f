#include "lib/store/write/state_history.h"

#include <stdlib.h>
#include <string.h>

#define LEVELS "held, listed, drained, retired, online, known, occupied"

typedef VECTOR(struct step) steps;

/* Changes to one subject that cancel out at its end, and the stored rows in that time. */
struct run {
    const struct step_change *first;
    const struct step_change *end;
    steps window; /* from the row before the first change */
};

struct step_writes {
    struct db_batch saved;
    struct db_batch gone;
};

/* A walk along one subject's stored rows and the changes to them, in time order. */
struct sweep {
    struct step_writes *writes;
    counter_changes *counters;
    struct subject subject;
    struct step old;     /* the stored state */
    struct step new;     /* the state with the changes */
    struct step pending; /* the sum of the changes so far */
};

void state_history_change(step_changes *changes, struct subject subject, enum step_level level,
                          int64_t from, int64_t to, int64_t amount)
{
    if (from >= to || amount == 0)
        return;
    VECTOR_PUSH(changes, (struct step_change){subject, from, level, amount});
    if (to != NEVER)
        VECTOR_PUSH(changes, (struct step_change){subject, to, level, -amount});
}

bool state_history_host_is_counted(const struct step *step)
{
    return step->of[STEP_LISTED] > 0 || step->of[STEP_ONLINE] ||
           (step->of[STEP_KNOWN] && step->of[STEP_RETIRED] == 0);
}

/* The scheduler knows to the second when a job ends; a collector, only by its next epoch. */
bool state_history_host_is_idle(const struct step *step)
{
    return step->of[STEP_ONLINE] && step->of[STEP_HELD] == 0 &&
           (step->of[STEP_LISTED] > 0 || !step->of[STEP_OCCUPIED]);
}

static struct step read_row(struct db_rows *rows)
{
    struct step step = {.at = db_number(rows, 0)};

    for (int level = 0; level < STEP_LEVEL_COUNT; level++)
        step.of[level] = db_number(rows, 1 + level);
    return step;
}

void state_history_read(struct db *db, enum subject_kind kind, const int64_t *ids, size_t count,
                        int64_t at, struct step *found)
{
    struct db_batch wanted = {0};

    for (size_t i = 0; i < count; i++) {
        db_batch_add(&wanted, WITH(NUMBER(kind), NUMBER(ids[i]), NUMBER(at)));
        found[i] = (struct step){0};
    }

    struct db_rows *rows =
        db_query_each(db,
                      "SELECT at, " LEVELS " FROM steps"
                      " WHERE kind = ?1 AND subject = ?2 AND at <= ?3 ORDER BY at DESC LIMIT 1",
                      &wanted);
    while (db_next(rows))
        found[db_which(rows)] = read_row(rows);
}

static bool same_levels(const struct step *a, const struct step *b)
{
    return memcmp(a->of, b->of, sizeof a->of) == 0;
}

static void tally(struct grid_counts *counts, enum subject_kind kind, const struct step *step,
                  int64_t sign)
{
    if (kind == SUBJECT_BATCH) {
        counts->of[GRID_ACTIVE_BATCHES] += sign * (step->of[STEP_HELD] > 0);
        return;
    }

    counts->of[GRID_TOTAL_HOSTS] += sign * state_history_host_is_counted(step);
    counts->of[GRID_ONLINE_HOSTS] += sign * step->of[STEP_ONLINE];
    counts->of[GRID_IDLE_HOSTS] += sign * state_history_host_is_idle(step);
}

static void save(const struct sweep *sweep, const struct step *step)
{
    struct value values[3 + STEP_LEVEL_COUNT] = {NUMBER(sweep->subject.kind),
                                                 NUMBER(sweep->subject.id), NUMBER(step->at)};

    for (int level = 0; level < STEP_LEVEL_COUNT; level++)
        values[3 + level] = NUMBER(step->of[level]);
    db_batch_add(&sweep->writes->saved, (struct db_arguments){values, COUNT_OF(values)});
}

/* Moves on to a time at which there is a stored row, a change, or both. */
static void advance(struct sweep *sweep, int64_t at, const struct step *stored)
{
    const struct subject subject = sweep->subject;
    const struct step old = stored != NULL ? *stored : sweep->old;
    struct step new = {.at = at};
    struct grid_counts change = {0};

    for (int level = 0; level < STEP_LEVEL_COUNT; level++) {
        const int64_t sum = old.of[level] + sweep->pending.of[level];

        new.of[level] = level < STEP_ONLINE ? sum : sum > 0;
    }

    if (!same_levels(&new, &sweep->new)) {
        if (stored == NULL || !same_levels(&new, stored))
            save(sweep, &new);
    } else if (stored != NULL) {
        db_batch_add(&sweep->writes->gone,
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

static void apply(const struct run *run, struct step_writes *writes, counter_changes *counters)
{
    const struct step_change *change = run->first;
    const struct step_change *const end = run->end;
    const steps *window = &run->window;
    struct sweep sweep = {.writes = writes, .counters = counters, .subject = change->subject};
    size_t next = 0;

    if (window->count > 0 && window->items[0].at < change->at)
        sweep.new = sweep.old = window->items[next++];
    while (change < end || next < window->count) {
        const int64_t stored_at = next < window->count ? window->items[next].at : NEVER;
        const int64_t at = number_min(change < end ? change->at : NEVER, stored_at);

        for (; change < end && change->at == at; change++)
            sweep.pending.of[change->level] += change->amount;
        advance(&sweep, at,
                next < window->count && stored_at == at ? &window->items[next++] : NULL);
    }
}

static int compare_subjects(const struct step_change *a, const struct step_change *b)
{
    return a->subject.kind != b->subject.kind ? number_compare(a->subject.kind, b->subject.kind)
                                              : number_compare(a->subject.id, b->subject.id);
}

static int compare_changes(const void *left, const void *right)
{
    const struct step_change *a = left;
    const struct step_change *b = right;
    const int order = compare_subjects(a, b);

    return order != 0 ? order : number_compare(a->at, b->at);
}

/*
 * Takes changes until they cancel out, and says when that is. Rows between one such run and the
 * next are not read, so restating a long task costs no more than a short one.
 */
static size_t find_run_end(const step_changes *changes, size_t first, int64_t *until)
{
    const struct step_change *items = changes->items;
    struct step sum = {0};
    size_t i = first;

    while (i < changes->count && compare_subjects(&items[first], &items[i]) == 0) {
        sum.of[items[i].level] += items[i].amount;
        *until = items[i++].at;
        if (same_levels(&sum, &(struct step){0}) &&
            (i == changes->count || compare_changes(&items[i - 1], &items[i]) != 0))
            return i;
    }
    *until = NEVER;
    return i;
}

void state_history_write(struct db *db, step_changes *changes, counter_changes *counters)
{
    VECTOR(struct run) runs = {0};
    struct step_writes writes = {0};
    struct db_batch wanted = {0};

    VECTOR_SORT(changes, compare_changes);
    for (size_t first = 0, end; first < changes->count; first = end) {
        const struct step_change *change = &changes->items[first];
        int64_t until;

        end = find_run_end(changes, first, &until);
        if (until == change->at)
            continue;
        VECTOR_PUSH(&runs, (struct run){.first = change, .end = changes->items + end});
        db_batch_add(&wanted, WITH(NUMBER(change->subject.kind), NUMBER(change->subject.id),
                                   NUMBER(change->at), NUMBER(until)));
    }

    struct db_rows *rows = db_query_each(
        db,
        "SELECT at, " LEVELS " FROM steps WHERE kind = ?1 AND subject = ?2 AND at <= ?4"
        " AND at >= coalesce((SELECT max(at) FROM steps WHERE kind = ?1 AND subject = ?2"
        "  AND at < ?3), ?3) ORDER BY at",
        &wanted);
    while (runs.count > 0 && db_next(rows))
        VECTOR_PUSH(&runs.items[db_which(rows)].window, read_row(rows));
    for (size_t i = 0; i < runs.count; i++) {
        apply(&runs.items[i], &writes, counters);
        free(runs.items[i].window.items);
    }
    free(runs.items);

    db_run_each(db, "DELETE FROM steps WHERE kind = ?1 AND subject = ?2 AND at = ?3", &writes.gone);
    db_run_each(
        db,
        "INSERT INTO steps (kind, subject, at, held, listed, drained, retired, online, known,"
        " occupied) VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?)"
        " ON CONFLICT (kind, subject, at) DO UPDATE SET (" LEVELS ") = (excluded.held,"
        " excluded.listed, excluded.drained, excluded.retired, excluded.online,"
        " excluded.known, excluded.occupied)",
        &writes.saved);
}
