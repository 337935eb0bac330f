#include "lib/store/write/results.h"

#include <stdlib.h>
#include <string.h>

#include "lib/base/text.h"
#include "lib/store/write/first_seen.h"
#include "lib/store/write/names.h"

/* The pluses keep it off the indexes by time, which a planner with no statistics finds as good. */
static const char find_sql[] =
    "SELECT id FROM results WHERE +cluster = ?1 AND ident = ?2 AND +submitted = ?3";

int64_t results_look_up(struct writer *writer, const char *ident, int64_t submitted)
{
    return db_ask(writer->db, find_sql,
                  WITH(NUMBER(writer->cluster), TEXT(ident), NUMBER(submitted)));
}

bool results_is_pruned(struct writer *writer, const char *ident, int64_t submitted, int64_t at)
{
    return at < writer->horizons.of[TIER_JOBS] &&
           results_look_up(writer, ident, submitted) == ABSENT;
}

int64_t results_find(struct writer *writer, const char *ident, int64_t submitted)
{
    return names_find_or_make(writer->db, find_sql,
                              "INSERT INTO results (cluster, ident, submitted) VALUES (?1, ?2, ?3)",
                              WITH(NUMBER(writer->cluster), TEXT(ident), NUMBER(submitted)));
}

struct result results_read_row(struct db_rows *rows)
{
    return (struct result){
        .workunit = text_or_empty(db_text(rows, 0)),
        .owner = text_or_empty(db_text(rows, 1)),
        .account = text_or_empty(db_text(rows, 2)),
        .label = text_or_empty(db_text(rows, 3)),
        .name = text_or_empty(db_text(rows, 4)),
        .state = text_or_empty(db_text(rows, 5)),
        .id = db_number(rows, 6),
        .batch = db_number(rows, 7),
        .job = db_number(rows, 8),
        .weight = db_number(rows, 9),
        .cpus = db_number(rows, 10),
        .gpus = db_number(rows, 11),
        .submitted = db_number(rows, 12),
        .eligible = db_number(rows, 13),
        .started = db_number(rows, 14),
        .released = db_number(rows, 15),
        .settled = db_number(rows, 16),
        .suspended_ms = db_number(rows, 17),
        .outcome = (enum outcome)db_number(rows, 18),
    };
}

/* NULL if it has not been put yet. Free it, and the hosts. */
static struct result *read_stored(struct db *db, int64_t id, result_hosts *hosts)
{
    struct db_rows *rows =
        db_query(db, "SELECT " RESULT_COLUMNS " FROM results WHERE id = ?1 AND batch IS NOT NULL",
                 WITH(NUMBER(id)));

    if (!db_next(rows))
        return NULL;

    const struct result row = results_read_row(rows);
    struct result *stored = result_copy(&row);
    db_stop(rows);
    rows = db_query(db, "SELECT host FROM result_hosts WHERE result = ?1 ORDER BY host",
                    WITH(NUMBER(id)));
    while (db_next(rows))
        VECTOR_PUSH(hosts, db_number(rows, 0));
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

static void count_spells(struct writer *writer, const struct result *result, int64_t amount)
{
    if (result->eligible == result->submitted)
        return;

    struct db_rows *rows =
        db_query(writer->db, "SELECT since, until FROM spells WHERE result = ?1 ORDER BY since",
                 WITH(NUMBER(result->id)));
    for (int64_t counted = result->submitted; db_next(rows);) {
        const int64_t from = number_max(db_number(rows, 0), counted);
        const int64_t to = number_min(db_number(rows, 1), result->eligible);

        count_stage(writer, GRID_RESULTS_INACTIVE, from, to, -amount);
        count_stage(writer, GRID_RESULTS_UNSENT, from, to, amount);
        counted = number_max(counted, to);
    }
}

static void contribute(struct writer *writer, const struct result *result,
                       const result_hosts *hosts, int64_t sign)
{
    const int64_t amount = sign * result->weight;

    count_stage(writer, GRID_RESULTS_INACTIVE, result->submitted, result->eligible, amount);
    count_spells(writer, result, amount);
    count_stage(writer, GRID_RESULTS_UNSENT, result->eligible, result->started, amount);
    count_stage(writer, GRID_RESULTS_IN_PROGRESS, result->started, result->settled, amount);
    count_stage(writer, GRID_RESULTS_DONE, result->settled, NEVER, amount);
    if (result->outcome != OUTCOME_UNKNOWN)
        count_stage(writer, outcome_counter(result->outcome), result->settled, NEVER, amount);

    state_history_change(&writer->steps,
                         (struct subject){writer->cluster, SUBJECT_BATCH, result->batch}, STEP_HELD,
                         result->submitted, result->settled, amount);
    for (size_t i = 0; i < hosts->count; i++)
        state_history_change(&writer->steps,
                             (struct subject){writer->cluster, SUBJECT_HOST, hosts->items[i]},
                             STEP_HELD, result->started, result->settled, sign);

    wide_int *totals = usage_totals_of(writer->db, &writer->totals, writer->cluster, result->owner,
                                       result->account);
    totals[TOTAL_RESULTS] += amount;
    totals[TOTAL_CLAIMED_RESULTS] += result_is_claimed(result) ? amount : 0;
    if (result->settled != NEVER) {
        const wide_int held_ms = sign * result_elapsed_at(result, NEVER, NEVER);

        totals[TOTAL_CORE_MS] += result->cpus * held_ms;
        totals[TOTAL_CLAIMED_CORE_MS] += result_is_claimed(result) ? result->cpus * held_ms : 0;
        totals[TOTAL_GPU_MS] += result->gpus * held_ms;
    }
}

static bool same_membership(const struct result *a, const struct result *b)
{
    return a->batch == b->batch && a->weight == b->weight &&
           strcmp(a->workunit, b->workunit) == 0 && strcmp(a->owner, b->owner) == 0 &&
           strcmp(a->account, b->account) == 0;
}

static void save(struct db *db, const struct result *result)
{
    db_run(db,
           "UPDATE results SET (batch, workunit, owner, account, label, name, state, job, weight,"
           " cpus, gpus, eligible, started, released, settled, suspended_ms, outcome) = (?2, ?3,"
           " ?4, ?5, ?6, ?7, ?8, ?9, ?10, ?11, ?12, ?13, ?14, ?15, ?16, ?17, ?18) WHERE id = ?1",
           WITH(NUMBER(result->id), NUMBER(result->batch), TEXT(result->workunit),
                TEXT(result->owner), TEXT(result->account), TEXT(result->label), TEXT(result->name),
                TEXT(result->state), NUMBER(result->job), NUMBER(result->weight),
                NUMBER(result->cpus), NUMBER(result->gpus), NUMBER(result->eligible),
                NUMBER(result->started), NUMBER(result->released), NUMBER(result->settled),
                NUMBER(result->suspended_ms), NUMBER(result->outcome)));
}

static void save_hosts(struct db *db, int64_t id, const result_hosts *hosts,
                       const result_hosts *old)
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

void results_put(struct writer *writer, const struct result *result, const result_hosts *hosts)
{
    result_hosts old_hosts = {0};
    struct result *old = read_stored(writer->db, result->id, &old_hosts);

    if (old != NULL)
        contribute(writer, old, &old_hosts, -1);
    contribute(writer, result, hosts, +1);
    if (old == NULL || !same_membership(old, result)) {
        if (old != NULL)
            first_seen_leave(writer, old);
        first_seen_join(writer, result);
    }
    save(writer->db, result);
    save_hosts(writer->db, result->id, hosts, &old_hosts);
    free(old);
    free(old_hosts.items);
}

void results_withdraw(struct writer *writer, int64_t id)
{
    result_hosts hosts = {0};
    struct result *old = read_stored(writer->db, id, &hosts);

    if (old != NULL) {
        contribute(writer, old, &hosts, -1);
        first_seen_leave(writer, old);
        save_hosts(writer->db, id, &(result_hosts){0}, &hosts);
        db_run(writer->db,
               "UPDATE results SET batch = NULL, job = NULL, weight = NULL, started = NULL,"
               " settled = NULL WHERE id = ?1",
               WITH(NUMBER(id)));
    }
    free(old);
    free(hosts.items);
}

void results_add_spell(struct writer *writer, int64_t id, int64_t since, int64_t until)
{
    result_hosts hosts = {0};
    struct result *result = read_stored(writer->db, id, &hosts);

    if (result != NULL)
        count_spells(writer, result, -result->weight);
    db_run(writer->db,
           "INSERT INTO spells AS old (result, since, until) VALUES (?1, ?2, ?3)"
           " ON CONFLICT (result, since) DO UPDATE SET until = min(old.until, ?3)",
           WITH(NUMBER(id), NUMBER(since), NUMBER(until)));
    if (result != NULL)
        count_spells(writer, result, result->weight);
    free(result);
    free(hosts.items);
}

void results_move(struct writer *writer, int64_t from_batch, int64_t to_batch)
{
    for (int64_t id; (id = db_ask(writer->db,
                                  "SELECT id FROM results WHERE batch = ?1"
                                  " ORDER BY submitted DESC LIMIT 1",
                                  WITH(NUMBER(from_batch)))) != ABSENT;) {
        result_hosts hosts = {0};
        struct result *result = read_stored(writer->db, id, &hosts);

        if (result != NULL) {
            result->batch = to_batch;
            results_put(writer, result, &hosts);
        }
        free(result);
        free(hosts.items);
    }
}
