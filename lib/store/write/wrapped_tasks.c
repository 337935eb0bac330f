#include "lib/store/write/wrapped_tasks.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "lib/base/text.h"
#include "lib/record/kinds/task.h"
#include "lib/store/db/tables.h"
#include "lib/store/write/attempts.h"
#include "lib/store/write/names.h"

enum { RANK_RUNNING, RANK_ENDED };

static const struct attempt_state *slurm_state_of(const char *state)
{
    if (strcmp(state, TASK_SUCCESS) == 0)
        return attempt_find_state("COMPLETED");
    return attempt_find_state(strcmp(state, TASK_WITHDRAWN) == 0 ? "CANCELLED" : state);
}

/* A task with no --batch is a submission of one, which a retry under the same name shares. */
static int64_t find_submission(struct writer *writer, const struct record *record)
{
    const int field = record_get_text(record, TASK_BATCH) != NULL  ? TASK_BATCH
                      : record_get_text(record, TASK_NAME) != NULL ? TASK_NAME
                                                                   : TASK_ID;
    char *scope =
        memory_printf("%s of %" PRId64, kind_task.fields[field].name, record_get(record, TASK_UID));
    const int64_t submission =
        names_submission(writer->db, writer->cluster, record_get_text(record, field), scope);
    free(scope);
    return submission;
}

static int64_t count_cpus(struct writer *writer, int64_t stated)
{
    const int64_t limit = stated > 1
                              ? db_ask(writer->db, "SELECT most_cpus FROM hosts WHERE id = ?1",
                                       WITH(NUMBER(writer->host)))
                              : ABSENT;

    return limit != ABSENT ? number_min(stated, limit) : stated;
}

static void put_attempt(struct writer *writer, int64_t id, const struct record *record, int rank)
{
    const char *name = record_get_text(record, TASK_NAME);
    const char *user = record_get_text(record, TASK_USER);
    const int64_t started = record_get(record, TASK_STARTED);
    const int64_t settled = record_get(record, rank == RANK_ENDED ? TASK_ENDED : TASK_EXPIRES);
    const int64_t heard = number_max(started, number_min(record->at, settled));
    char *job_key = name != NULL ? memory_printf("name %s", name)
                                 : memory_printf("id %s", record_get_text(record, TASK_ID));
    char uid[NUMBER_TEXT_SIZE];

    number_format(uid, record_get(record, TASK_UID), 0);

    const struct attempt_state *state = slurm_state_of(record_get_text(record, TASK_STATE));
    const struct attempt_row attempt = {
        .job_key = job_key,
        .owner = user != NULL ? user : uid,
        .account = text_or_empty(record_get_text(record, TASK_ACCOUNT)),
        .label = record_get_text(record, TASK_ID),
        .name = name != NULL ? name : text_or_empty(record_get_text(record, TASK_COMMAND)),
        .state = state->name,
        .id = id,
        .submission = find_submission(writer, record),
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
    attempts_put(writer, &attempt, &(id_list){&writer->host, 1, 1});
    free(job_key);
}

void wrapped_tasks_put(struct writer *writer, const struct table *table,
                       const struct record *record)
{
    const int rank =
        strcmp(record_get_text(record, TASK_STATE), TASK_RUNNING) == 0 ? RANK_RUNNING : RANK_ENDED;
    char *ident = memory_printf("t%" PRId64 ".%s", record_get(record, TASK_UID),
                                record_get_text(record, TASK_ID));
    const int64_t started = record_get(record, TASK_STARTED);
    const int64_t id = attempts_is_pruned(writer, ident, started, record->at)
                           ? ABSENT
                           : attempts_find_or_add(writer, ident, started);

    free(ident);
    if (id == ABSENT || db_ask(writer->db, "SELECT max(rank) FROM task_events WHERE result = ?1",
                               WITH(NUMBER(id))) > rank)
        return;
    if (rank == RANK_ENDED)
        db_run(writer->db, "DELETE FROM task_events WHERE result = ?1 AND rank < ?2",
               WITH(NUMBER(id), NUMBER(rank)));
    if (tables_put_event(writer->db, table, id, rank, writer->host, record))
        put_attempt(writer, id, record, rank);
}

void wrapped_tasks_limit_cpus(struct writer *writer, int64_t host_cpus)
{
    VECTOR(struct attempt_row *) changed = {0};
    struct db_rows *rows =
        db_query(writer->db,
                 "SELECT " ATTEMPT_ROW_COLUMNS " FROM (SELECT result, min(cpus, ?2) AS counted"
                 " FROM task_events WHERE host = ?1 AND cpus > 1) AS tasks"
                 " CROSS JOIN results WHERE id = result AND cpus <> counted",
                 WITH(NUMBER(writer->host), NUMBER(host_cpus)));

    while (db_next(rows)) {
        const struct attempt_row attempt = attempt_row_read(rows);

        VECTOR_PUSH(&changed, attempt_row_copy(&attempt));
    }
    for (size_t i = 0; i < changed.count; i++) {
        struct attempt_row *attempt = changed.items[i];

        attempt->cpus =
            db_ask(writer->db, "SELECT min(cpus, ?2) FROM task_events WHERE result = ?1",
                   WITH(NUMBER(attempt->id), NUMBER(host_cpus)));
        attempts_put(writer, attempt, &(id_list){&writer->host, 1, 1});
        free(attempt);
    }
    free((void *)changed.items);
}
