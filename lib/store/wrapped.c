#include "lib/store/wrapped.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "lib/base/text.h"
#include "lib/record/kinds/task.h"
#include "lib/store/names.h"
#include "lib/store/results.h"
#include "lib/store/tables.h"

enum { RANK_RUNNING, RANK_ENDED };

static const struct attempt_state *in_slurms_words(const char *state)
{
    if (strcmp(state, TASK_SUCCESS) == 0)
        return attempt_find_state("COMPLETED");
    return attempt_find_state(strcmp(state, TASK_WITHDRAWN) == 0 ? "CANCELLED" : state);
}

/* A task outside any batch is a batch of one, which a retry under the same name shares. */
static int64_t find_batch(struct writer *writer, const struct record *record)
{
    const int field = record_get_text(record, TASK_BATCH) != NULL  ? TASK_BATCH
                      : record_get_text(record, TASK_NAME) != NULL ? TASK_NAME
                                                                   : TASK_ID;
    char *scope =
        memory_printf("%s of %" PRId64, kind_task.fields[field].name, record_get(record, TASK_UID));
    const int64_t batch =
        names_batch(writer->db, writer->cluster, record_get_text(record, field), scope);
    free(scope);
    return batch;
}

static int64_t count_cpus(struct writer *writer, int64_t stated)
{
    const int64_t limit = stated > 1
                              ? db_ask(writer->db, "SELECT most_cpus FROM hosts WHERE id = ?1",
                                       WITH(NUMBER(writer->host)))
                              : ABSENT;

    return limit != ABSENT ? number_min(stated, limit) : stated;
}

static void put_result(struct writer *writer, int64_t id, const struct record *record, int rank)
{
    const char *name = record_get_text(record, TASK_NAME);
    const char *user = record_get_text(record, TASK_USER);
    const int64_t started = record_get(record, TASK_STARTED);
    const int64_t settled = record_get(record, rank == RANK_ENDED ? TASK_ENDED : TASK_EXPIRES);
    const int64_t heard = number_max(started, number_min(record->at, settled));
    char *workunit = name != NULL ? memory_printf("name %s", name)
                                  : memory_printf("id %s", record_get_text(record, TASK_ID));
    char uid[NUMBER_TEXT_SIZE];

    number_format(uid, record_get(record, TASK_UID), 0);

    const struct attempt_state *state = in_slurms_words(record_get_text(record, TASK_STATE));
    const struct result result = {
        .workunit = workunit,
        .owner = user != NULL ? user : uid,
        .account = text_or_empty(record_get_text(record, TASK_ACCOUNT)),
        .label = record_get_text(record, TASK_ID),
        .name = name != NULL ? name : text_or_empty(record_get_text(record, TASK_COMMAND)),
        .state = state->name,
        .id = id,
        .batch = find_batch(writer, record),
        .job = ABSENT,
        .weight = 1,
        .cpus = count_cpus(writer, record_get(record, TASK_CPUS)),
        .submitted = started,
        .eligible = started,
        .started = started,
        .released = rank == RANK_ENDED ? settled : heard,
        .settled = settled,
        .outcome = rank == RANK_ENDED ? state->outcome : OUTCOME_NO_REPLY,
    };
    results_put(writer, &result, &(result_hosts){&writer->host, 1, 1});
    free(workunit);
}

void wrapped_put(struct writer *writer, const struct table *table, const struct record *record)
{
    const int rank =
        strcmp(record_get_text(record, TASK_STATE), TASK_RUNNING) == 0 ? RANK_RUNNING : RANK_ENDED;
    char *ident = memory_printf("t%" PRId64 ".%s", record_get(record, TASK_UID),
                                record_get_text(record, TASK_ID));
    const int64_t started = record_get(record, TASK_STARTED);
    const int64_t id = results_is_pruned(writer, ident, started, record->at)
                           ? ABSENT
                           : results_find(writer, ident, started);

    free(ident);
    if (id == ABSENT || db_ask(writer->db, "SELECT max(rank) FROM task_events WHERE result = ?1",
                               WITH(NUMBER(id))) > rank)
        return;
    if (rank == RANK_ENDED)
        db_run(writer->db, "DELETE FROM task_events WHERE result = ?1 AND rank < ?2",
               WITH(NUMBER(id), NUMBER(rank)));
    if (tables_put_event(writer->db, table, id, rank, writer->host, record))
        put_result(writer, id, record, rank);
}

void wrapped_limit_cpus(struct writer *writer, int64_t host_cpus)
{
    VECTOR(struct result *) changed = {0};
    struct db_rows *rows =
        db_query(writer->db,
                 "SELECT " RESULT_COLUMNS " FROM (SELECT result, min(cpus, ?2) AS counted"
                 " FROM task_events WHERE host = ?1 AND cpus > 1) AS tasks"
                 " CROSS JOIN results WHERE id = result AND cpus <> counted",
                 WITH(NUMBER(writer->host), NUMBER(host_cpus)));

    while (db_next(rows)) {
        const struct result result = results_read_row(rows);

        VECTOR_PUSH(&changed, result_copy(&result));
    }
    for (size_t i = 0; i < changed.count; i++) {
        struct result *result = changed.items[i];

        result->cpus = db_ask(writer->db, "SELECT min(cpus, ?2) FROM task_events WHERE result = ?1",
                              WITH(NUMBER(result->id), NUMBER(host_cpus)));
        results_put(writer, result, &(result_hosts){&writer->host, 1, 1});
        free(result);
    }
    free((void *)changed.items);
}

void wrapped_create_index(struct db *db)
{
    db_script(
        db, "CREATE INDEX IF NOT EXISTS task_events_by_host ON task_events (host) WHERE cpus > 1");
}

/* The tasks that claim too much, and by how much. */
#define EXCESS \
    "(SELECT results.id, results.cluster, owner, account, most_cpus," \
    " (results.cpus - most_cpus) * max(released - started - suspended_ms, 0) AS ms" \
    " FROM (SELECT result, host FROM task_events WHERE cpus > 1) AS tasks" \
    " JOIN hosts ON hosts.id = host JOIN results ON results.id = result" \
    " WHERE results.cpus > most_cpus) AS excess"

/* Host by host, since Citus cannot join its rollups with the coordinator's tables. */
static void recall_cpus(struct db *db)
{
    struct db_rows *rows =
        db_query(db,
                 "SELECT id, (SELECT max(cpus) FROM task_events WHERE host = hosts.id AND cpus > 1)"
                 " FROM hosts",
                 WITH_NOTHING);

    while (db_next(rows)) {
        const struct value host = NUMBER(db_number(rows, 0));
        int64_t cpus = db_ask(
            db, "SELECT cpus FROM node_hours WHERE host = ?1 AND cpus > 0 ORDER BY at DESC LIMIT 1",
            WITH(host));

        /* Only where the newest figure would lower a task are all of the host's rollups read. */
        if (cpus != ABSENT && cpus < db_number(rows, 1))
            cpus = db_ask(db, "SELECT max(cpus) FROM node_hours WHERE host = ?1", WITH(host));
        if (cpus != ABSENT)
            db_run(db, "UPDATE hosts SET most_cpus = ?2 WHERE id = ?1", WITH(host, NUMBER(cpus)));
    }
}

void wrapped_migrate_to_2(struct db *db)
{
    wrapped_create_index(db);
    recall_cpus(db);
    db_script(
        db,
        "UPDATE usage_totals AS totals SET core_ms = core_ms - sums.ms,"
        " claimed_core_ms = claimed_core_ms - CASE WHEN sums.account <> '' THEN sums.ms ELSE 0 END"
        " FROM (SELECT cluster, owner, account, sum(ms) AS ms FROM " EXCESS
        "  GROUP BY cluster, owner, account) AS sums"
        " WHERE totals.cluster = sums.cluster AND totals.owner = sums.owner"
        " AND totals.account = sums.account;"
        "UPDATE results SET cpus = excess.most_cpus FROM " EXCESS " WHERE results.id = excess.id");
}
