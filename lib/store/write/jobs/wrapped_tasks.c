#include "lib/store/write/jobs/wrapped_tasks.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "lib/base/text.h"
#include "lib/record/kinds/task.h"
#include "lib/store/write/jobs/attempts.h"

/* A task that is stale, with what its row needs from the store. */
struct stale_task {
    struct attempt *attempt;
    const struct snapshot *snapshot;
    int64_t submission;
    int64_t host_cpus;
};

typedef VECTOR(struct stale_task) stale_tasks;

static const struct attempt_state *slurm_state_of(const char *state)
{
    if (strcmp(state, TASK_SUCCESS) == 0)
        return attempt_find_state("COMPLETED");
    return attempt_find_state(strcmp(state, TASK_WITHDRAWN) == 0 ? "CANCELLED" : state);
}

/* A task with no --batch is a submission of one, which a retry under the same name shares. */
static void add_submission_key(struct db_bulk *keys, int64_t cluster, const struct record *line)
{
    const int field = record_get_text(line, TASK_BATCH) != NULL  ? TASK_BATCH
                      : record_get_text(line, TASK_NAME) != NULL ? TASK_NAME
                                                                 : TASK_ID;
    char *scope =
        memory_printf("%s of %" PRId64, kind_task.fields[field].name, record_get(line, TASK_UID));

    db_bulk_add(keys, WITH(NUMBER(cluster), TEXT(record_get_text(line, field)),
                           TEXT(db_bulk_own(keys, scope))));
}

static struct db_bulk list_submission_keys(int64_t cluster, const stale_tasks *tasks)
{
    struct db_bulk keys = {0};

    for (size_t i = 0; i < tasks->count; i++)
        add_submission_key(&keys, cluster, tasks->items[i].snapshot->line);
    return keys;
}

/* Makes those that are missing. */
static void find_submissions(struct writer *writer, stale_tasks *tasks)
{
    static const struct db_table table = {.name = "batches", .columns = "cluster, name, scope"};
    struct db_bulk keys = list_submission_keys(writer->cluster, tasks);

    db_insert_missing(writer->db, &table, &keys);
    keys = list_submission_keys(writer->cluster, tasks);

    struct db_rows *rows = db_query_each(
        writer->db, "SELECT id FROM batches WHERE cluster = ?1 AND name = ?2 AND scope = ?3",
        &keys);
    while (tasks->count > 0 && db_next(rows))
        tasks->items[db_which(rows)].submission = db_number(rows, 0);
}

static void find_host_cpus(struct db *db, stale_tasks *tasks)
{
    struct db_bulk hosts = {0};

    for (size_t i = 0; i < tasks->count; i++)
        db_bulk_add(&hosts, WITH(NUMBER(tasks->items[i].snapshot->host)));

    struct db_rows *rows = db_query_each(
        db, "SELECT most_cpus FROM hosts WHERE id = ?1 AND most_cpus IS NOT NULL", &hosts);
    while (tasks->count > 0 && db_next(rows))
        tasks->items[db_which(rows)].host_cpus = db_number(rows, 0);
}

static void make_row(const struct stale_task *task)
{
    const struct record *line = task->snapshot->line;
    const bool has_ended = strcmp(record_get_text(line, TASK_STATE), TASK_RUNNING) != 0;
    const char *name = record_get_text(line, TASK_NAME);
    const char *user = record_get_text(line, TASK_USER);
    const int64_t started = record_get(line, TASK_STARTED);
    const int64_t settled = record_get(line, has_ended ? TASK_ENDED : TASK_EXPIRES);
    char *job_key = name != NULL ? memory_printf("name %s", name)
                                 : memory_printf("id %s", record_get_text(line, TASK_ID));
    char uid[NUMBER_TEXT_SIZE];

    number_format(uid, record_get(line, TASK_UID), 0);

    const struct attempt_state *state = slurm_state_of(record_get_text(line, TASK_STATE));
    task->attempt->made.row = attempt_row_copy(&(struct attempt_row){
        .job_key = job_key,
        .owner = user != NULL ? user : uid,
        .account = text_or_empty(record_get_text(line, TASK_ACCOUNT)),
        .label = record_get_text(line, TASK_ID),
        .name = name != NULL ? name : text_or_empty(record_get_text(line, TASK_COMMAND)),
        .state = state->name,
        .submission = task->submission,
        .job = ABSENT,
        .weight = 1,
        .cpus = number_min(record_get(line, TASK_CPUS), task->host_cpus),
        .submitted = started,
        .eligible = started,
        .started = started,
        .released = has_ended ? settled : number_max(started, number_min(line->at, settled)),
        .settled = settled,
        .outcome = has_ended ? state->outcome : OUTCOME_NO_REPLY,
    });
    VECTOR_PUSH(&task->attempt->made.hosts, task->snapshot->host);
    free(job_key);
}

static void make_rows(struct attempts *attempts)
{
    stale_tasks tasks = {0};

    for (size_t i = 0; i < attempts->all.count; i++) {
        struct attempt *attempt = attempts->all.items[i];

        if (attempt->is_stale && attempt->snapshots.count > 0)
            VECTOR_PUSH(&tasks,
                        (struct stale_task){attempt, attempt->snapshots.items, ABSENT, INT64_MAX});
    }
    find_submissions(attempts->writer, &tasks);
    find_host_cpus(attempts->writer->db, &tasks);
    for (size_t i = 0; i < tasks.count; i++)
        make_row(&tasks.items[i]);
    free(tasks.items);
}

/* Nothing but the counters and totals is shared between two users' tasks. */
static void reserve(struct writer *writer, struct task_changes *changes, int64_t host, int64_t uid)
{
    VECTOR_PUSH(&changes->users, (int64_t)((uint64_t)writer->cluster << 32 | (uint64_t)uid));
    VECTOR_PUSH(&writer->reserved_hosts, host);
}

void wrapped_tasks_add_line(struct writer *writer, struct task_changes *changes,
                            struct host_sample line)
{
    VECTOR_PUSH(&changes->lines, line);
    reserve(writer, changes, line.host, record_get(line.record, TASK_UID));
}

void wrapped_tasks_add_hosts(struct writer *writer, struct task_changes *changes,
                             const id_list *hosts)
{
    struct db_bulk wanted = {0};

    for (size_t i = 0; i < hosts->count; i++)
        db_bulk_add(&wanted, WITH(NUMBER(hosts->items[i])));

    struct db_rows *rows =
        db_query_each(writer->db,
                      "SELECT result, host, uid FROM task_events WHERE host = ?1 AND cpus > 1"
                      " AND min(cpus, (SELECT most_cpus FROM hosts WHERE id = ?1))"
                      " <> (SELECT results.cpus FROM results WHERE id = result)",
                      &wanted);
    while (db_next(rows)) {
        VECTOR_PUSH(&changes->recounted, db_number(rows, 0));
        reserve(writer, changes, db_number(rows, 1), db_number(rows, 2));
    }
}

static struct attempt *want(struct attempts *attempts, const struct record *line)
{
    char *ident = memory_printf("t%" PRId64 ".%s", record_get(line, TASK_UID),
                                record_get_text(line, TASK_ID));
    struct attempt *attempt = attempts_want(attempts, ident, record_get(line, TASK_STARTED));

    free(ident);
    return attempt;
}

static void put_lines(struct attempts *attempts, const host_samples *lines)
{
    for (size_t i = 0; i < lines->count; i++)
        want(attempts, lines->items[i].record);
    attempts_read(attempts);
    for (size_t i = 0; i < lines->count; i++) {
        const struct host_sample *line = &lines->items[i];
        struct attempt *attempt = want(attempts, line->record);

        if (!attempts_is_pruned(attempts, attempt, line->record->at))
            attempt->is_stale |= snapshots_put(&attempt->snapshots, line->host, line->record);
    }
}

void wrapped_tasks_write(struct writer *writer, struct task_changes *changes)
{
    struct attempts attempts = {.writer = writer, .kind = &kind_task};

    if (changes->users.count == 0)
        return;
    db_lock(writer->db, LOCK_WRAPPED_TASKS, &changes->users);
    put_lines(&attempts, &changes->lines);
    attempts_read_stale(&attempts, changes->recounted.items, changes->recounted.count);
    make_rows(&attempts);
    attempts_write(&attempts);
    attempts_free(&attempts);
    free(changes->lines.items);
    free(changes->recounted.items);
    free(changes->users.items);
}
