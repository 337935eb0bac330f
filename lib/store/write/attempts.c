#include "lib/store/write/attempts.h"

#include <stdlib.h>
#include <string.h>

#include "lib/store/write/first_seen.h"
#include "lib/store/write/names.h"

/* Unary `+` stops a planner with no statistics from choosing the time indexes. */
static const char find_sql[] =
    "SELECT id FROM results WHERE +cluster = ?1 AND ident = ?2 AND +submitted = ?3";

int64_t attempts_find(struct writer *writer, const char *ident, int64_t submitted)
{
    return db_ask(writer->db, find_sql,
                  WITH(NUMBER(writer->cluster), TEXT(ident), NUMBER(submitted)));
}

bool attempts_is_pruned(struct writer *writer, const char *ident, int64_t submitted, int64_t at)
{
    return at < writer->cutoffs.of[TIER_JOBS] && attempts_find(writer, ident, submitted) == ABSENT;
}

int64_t attempts_find_or_add(struct writer *writer, const char *ident, int64_t submitted)
{
    return names_find_or_make(writer->db, find_sql,
                              "INSERT INTO results (cluster, ident, submitted) VALUES (?1, ?2, ?3)",
                              WITH(NUMBER(writer->cluster), TEXT(ident), NUMBER(submitted)));
}

/* NULL if it has not been put yet. Free it, and the hosts. */
static struct attempt_row *read_stored(struct db *db, int64_t id, id_list *hosts)
{
    struct db_rows *rows = db_query(
        db, "SELECT " ATTEMPT_ROW_COLUMNS " FROM results WHERE id = ?1 AND batch IS NOT NULL",
        WITH(NUMBER(id)));

    if (!db_next(rows))
        return NULL;

    const struct attempt_row row = attempt_row_read(rows);
    struct attempt_row *stored = attempt_row_copy(&row);
    db_stop(rows);
    db_read_ids(db_query(db, "SELECT host FROM result_hosts WHERE result = ?1 ORDER BY host",
                         WITH(NUMBER(id))),
                hosts);
    return stored;
}

static enum grid_counter outcome_counter(enum outcome outcome)
{
    switch (outcome) {
    case OUTCOME_SUCCESS:
        return GRID_OUTCOMES_SUCCESS;
    case OUTCOME_CLIENT_ERROR:
        return GRID_OUTCOMES_CLIENT_ERROR;
    case OUTCOME_WITHDRAWN:
        return GRID_OUTCOMES_WITHDRAWN;
    default:
        return GRID_OUTCOMES_NO_REPLY;
    }
}

static void count_stage(struct writer *writer, enum grid_counter counter, int64_t from, int64_t to,
                        int64_t amount)
{
    if (from < to) {
        counters_change(&writer->counters, writer->cluster, from, counter, amount);
        counters_change(&writer->counters, writer->cluster, to, counter, -amount);
    }
}

static void count_eligible_periods(struct writer *writer, const struct attempt_row *attempt,
                                   int64_t amount)
{
    if (attempt->eligible == attempt->submitted)
        return;

    struct db_rows *rows =
        db_query(writer->db, "SELECT since, until FROM spells WHERE result = ?1 ORDER BY since",
                 WITH(NUMBER(attempt->id)));
    for (int64_t counted = attempt->submitted; db_next(rows);) {
        const int64_t from = number_max(db_number(rows, 0), counted);
        const int64_t to = number_min(db_number(rows, 1), attempt->eligible);

        count_stage(writer, GRID_RESULTS_INACTIVE, from, to, -amount);
        count_stage(writer, GRID_RESULTS_UNSENT, from, to, amount);
        counted = number_max(counted, to);
    }
}

static void contribute(struct writer *writer, const struct attempt_row *attempt,
                       const id_list *hosts, int64_t sign)
{
    const int64_t amount = sign * attempt->weight;

    count_stage(writer, GRID_RESULTS_INACTIVE, attempt->submitted, attempt->eligible, amount);
    count_eligible_periods(writer, attempt, amount);
    count_stage(writer, GRID_RESULTS_UNSENT, attempt->eligible, attempt->started, amount);
    count_stage(writer, GRID_RESULTS_IN_PROGRESS, attempt->started, attempt->settled, amount);
    count_stage(writer, GRID_RESULTS_DONE, attempt->settled, NEVER, amount);
    if (attempt->outcome != OUTCOME_UNKNOWN)
        count_stage(writer, outcome_counter(attempt->outcome), attempt->settled, NEVER, amount);

    state_history_change(&writer->states,
                         (struct subject){writer->cluster, SUBJECT_SUBMISSION, attempt->submission},
                         LEVEL_HELD, attempt->submitted, attempt->settled, amount);
    for (size_t i = 0; i < hosts->count; i++)
        state_history_change(&writer->states,
                             (struct subject){writer->cluster, SUBJECT_HOST, hosts->items[i]},
                             LEVEL_HELD, attempt->started, attempt->settled, sign);

    wide_int *totals = writer_totals(writer, attempt->owner, attempt->account);
    totals[TOTAL_ATTEMPTS] += amount;
    totals[TOTAL_CLAIMED_ATTEMPTS] += attempt_row_is_claimed(attempt) ? amount : 0;
    if (attempt->settled != NEVER) {
        const wide_int held_ms = sign * attempt_row_elapsed_at(attempt, NEVER, NEVER);

        totals[TOTAL_CORE_MS] += attempt->cpus * held_ms;
        totals[TOTAL_CLAIMED_CORE_MS] +=
            attempt_row_is_claimed(attempt) ? attempt->cpus * held_ms : 0;
        totals[TOTAL_GPU_MS] += attempt->gpus * held_ms;
    }
}

static bool same_membership(const struct attempt_row *a, const struct attempt_row *b)
{
    return a->submission == b->submission && a->weight == b->weight &&
           strcmp(a->job_key, b->job_key) == 0 && strcmp(a->owner, b->owner) == 0 &&
           strcmp(a->account, b->account) == 0;
}

static void save(struct db *db, const struct attempt_row *attempt)
{
    db_run(db,
           "UPDATE results SET (batch, workunit, owner, account, label, name, state, job, weight,"
           " cpus, gpus, eligible, started, released, settled, suspended_ms, outcome) = (?2, ?3,"
           " ?4, ?5, ?6, ?7, ?8, ?9, ?10, ?11, ?12, ?13, ?14, ?15, ?16, ?17, ?18) WHERE id = ?1",
           WITH(NUMBER(attempt->id), NUMBER(attempt->submission), TEXT(attempt->job_key),
                TEXT(attempt->owner), TEXT(attempt->account), TEXT(attempt->label),
                TEXT(attempt->name), TEXT(attempt->state), NUMBER(attempt->job),
                NUMBER(attempt->weight), NUMBER(attempt->cpus), NUMBER(attempt->gpus),
                NUMBER(attempt->eligible), NUMBER(attempt->started), NUMBER(attempt->released),
                NUMBER(attempt->settled), NUMBER(attempt->suspended_ms), NUMBER(attempt->outcome)));
}

static void save_hosts(struct db *db, int64_t id, const id_list *hosts, const id_list *old)
{
    if (hosts->count == old->count &&
        (old->count == 0 || memcmp(hosts->items, old->items, old->count * sizeof(int64_t)) == 0))
        return;
    if (old->count > 0)
        db_run(db, "DELETE FROM result_hosts WHERE result = ?1", WITH(NUMBER(id)));
    for (size_t i = 0; i < hosts->count; i++)
        db_run(db, "INSERT INTO result_hosts (result, host) VALUES (?1, ?2)",
               WITH(NUMBER(id), NUMBER(hosts->items[i])));
}

void attempts_put(struct writer *writer, const struct attempt_row *attempt, const id_list *hosts)
{
    id_list old_hosts = {0};
    struct attempt_row *old = read_stored(writer->db, attempt->id, &old_hosts);

    if (old != NULL)
        contribute(writer, old, &old_hosts, -1);
    contribute(writer, attempt, hosts, +1);
    if (old == NULL || !same_membership(old, attempt)) {
        if (old != NULL)
            first_seen_leave(writer, old);
        first_seen_join(writer, attempt);
    }
    job_marks_add_attempt(&writer->marks, writer->cluster, attempt->id, attempt->job);
    save(writer->db, attempt);
    save_hosts(writer->db, attempt->id, hosts, &old_hosts);
    free(old);
    free(old_hosts.items);
}

void attempts_withdraw(struct writer *writer, int64_t id)
{
    id_list hosts = {0};
    struct attempt_row *old = read_stored(writer->db, id, &hosts);

    if (old != NULL) {
        contribute(writer, old, &hosts, -1);
        first_seen_leave(writer, old);
        job_marks_add_attempt(&writer->marks, writer->cluster, id, old->job);
        save_hosts(writer->db, id, &(id_list){0}, &hosts);
        db_run(writer->db,
               "UPDATE results SET batch = NULL, job = NULL, weight = NULL, started = NULL,"
               " settled = NULL WHERE id = ?1",
               WITH(NUMBER(id)));
    }
    free(old);
    free(hosts.items);
}

void attempts_add_eligible_period(struct writer *writer, int64_t id, int64_t since, int64_t until)
{
    id_list hosts = {0};
    struct attempt_row *attempt = read_stored(writer->db, id, &hosts);

    if (attempt != NULL)
        count_eligible_periods(writer, attempt, -attempt->weight);
    db_run(writer->db,
           "INSERT INTO spells AS old (result, since, until) VALUES (?1, ?2, ?3)"
           " ON CONFLICT (result, since) DO UPDATE SET until = min(old.until, ?3)",
           WITH(NUMBER(id), NUMBER(since), NUMBER(until)));
    if (attempt != NULL)
        count_eligible_periods(writer, attempt, attempt->weight);
    free(attempt);
    free(hosts.items);
}

void attempts_move(struct writer *writer, int64_t from, int64_t to)
{
    for (int64_t id; (id = db_ask(writer->db,
                                  "SELECT id FROM results WHERE batch = ?1"
                                  " ORDER BY submitted DESC LIMIT 1",
                                  WITH(NUMBER(from)))) != ABSENT;) {
        id_list hosts = {0};
        struct attempt_row *attempt = read_stored(writer->db, id, &hosts);

        if (attempt != NULL) {
            attempt->submission = to;
            attempts_put(writer, attempt, &hosts);
        }
        free(attempt);
        free(hosts.items);
    }
}
