#include "lib/sacct/sacct.h"

#include <ctype.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#include "lib/base/text.h"
#include "lib/record/kinds/scheduler.h"
#include "lib/sacct/cells.h"
#include "lib/sacct/job_row.h"
#include "lib/sacct/rows.h"
#include "lib/sacct/steps.h"
#include "lib/sacct/unfinished.h"

#define MAX_CLUSTERS 256

struct cluster {
    char name[RECORD_CLUSTER_MAX + 1];
    int64_t earliest;
    int64_t jobs;
};

struct sacct {
    struct sacct_options options;
    struct sacct_counts counts;
    struct rows *rows;
    struct error
        header_fault; /* what the header lacks, which matters once a row follows it; or empty */
    enum date_order order;
    VECTOR(struct cluster) clusters;
    struct unfinished unfinished;
    int64_t latest;        /* the greatest instant since the last header */
    int64_t latest_of_all; /* and before it */

    /* The job whose steps may follow. */
    struct {
        int64_t id;             /* the number that its id cell begins with, or ABSENT */
        struct record *attempt; /* NULL if its row was bad */
        bool has_owner;
        bool has_point; /* in its id */
        struct timestamp start;
        int64_t age_ms;
        struct step_sums steps;
    } job;
};

static bool suggest_command(struct error *error)
{
    const struct error cause = *error;

    return error_set(error, "%s; this gives every column: %s", cause.message, SACCT_COMMAND);
}

static bool close_job(struct sacct *reader, struct error *error)
{
    const struct sacct_options *options = &reader->options;
    struct record *attempt = reader->job.attempt;
    bool is_ok = true;

    if (attempt == NULL)
        return true;
    reader->job.attempt = NULL;
    step_sums_apply(&reader->job.steps, attempt);
    reader->counts.attempts += record_get(attempt, ATTEMPT_COUNT);
    attempt->at = record_get(attempt, ATTEMPT_ENDED);
    if (attempt->at != ABSENT)
        attempt_lines_attempt(attempt, options->sink, options->context);
    else if (options->dumped_at > 0)
        unfinished_emit(attempt, reader->job.start, reader->job.age_ms, options->dumped_at,
                        options->sink, options->context);
    else
        is_ok = unfinished_hold(&reader->unfinished, attempt, reader->job.start, reader->job.age_ms,
                                error);
    free(attempt);
    return is_ok;
}

/* Each of several dumps in one file has its own time. */
static bool close_dump(struct sacct *reader, struct error *error)
{
    const int64_t at = reader->latest;

    reader->latest_of_all = number_max(reader->latest_of_all, at);
    reader->latest = 0;
    reader->job.id = ABSENT;
    return close_job(reader, error) &&
           unfinished_release(&reader->unfinished, at, reader->options.sink,
                              reader->options.context, error);
}

static bool take_header(void *context, int64_t line, const struct header *header,
                        struct error *error)
{
    struct sacct *reader = context;
    const bool *has = header->has;
    const bool has_elapsed = has[COLUMN_ELAPSED] || has[COLUMN_ELAPSED_RAW];
    const bool lacks[COLUMN_COUNT] = {
        [COLUMN_JOB_ID] = !has[COLUMN_JOB_ID] && !has[COLUMN_JOB_ID_RAW],
        [COLUMN_STATE] = !has[COLUMN_STATE],
        [COLUMN_SUBMIT] = !has[COLUMN_SUBMIT],
        [COLUMN_START] = !has[COLUMN_START] && !(has[COLUMN_END] && has_elapsed),
        [COLUMN_END] = !has[COLUMN_END] && !(has[COLUMN_START] && has_elapsed),
    };
    char names[64] = "";
    char *end = names;

    for (enum column column = 0; column < COLUMN_COUNT; column++) {
        if (lacks[column])
            end = stpcpy(stpcpy(end, end > names ? ", " : ""), column_name(column));
    }
    reader->header_fault.message[0] = '\0';
    if (end > names) {
        error_set(&reader->header_fault, "line %" PRId64 ": the header lacks %s", line, names);
        suggest_command(&reader->header_fault);
    }
    return close_dump(reader, error);
}

static bool check_header(const struct sacct *reader, struct error *error)
{
    return reader->header_fault.message[0] == '\0' ||
           error_set(error, "%s", reader->header_fault.message);
}

static bool complain(struct sacct *reader, int64_t line, const char *why)
{
    reader->counts.bad_rows++;
    reader->job.steps.has_bad_row = true;
    if (reader->options.complain != NULL)
        reader->options.complain(reader->options.context, line, why);
    return true;
}

static bool take_bad_row(void *context, int64_t line, const char *why, struct error *error)
{
    struct sacct *reader = context;

    reader->counts.rows++;
    return check_header(reader, error) && complain(reader, line, why);
}

/* sacct leaves these empty for a step. */
static bool has_owner(const struct row *row)
{
    static const enum column columns[] = {COLUMN_USER, COLUMN_TIME_LIMIT, COLUMN_TIME_LIMIT_RAW,
                                          COLUMN_REQ_TRES, COLUMN_PRIORITY};

    for (size_t i = 0; i < COUNT_OF(columns); i++) {
        if (!cell_is_void(row->cells[columns[i]]))
            return true;
    }
    return false;
}

/* A later attempt with the same id is submitted when this one ends, or afterwards. */
static bool begins_within_job(struct sacct *reader, const struct row *row)
{
    const struct record *job = reader->job.attempt;
    struct error ignored;
    struct timestamp submit;

    if (job == NULL || record_get(job, ATTEMPT_STARTED) == ABSENT ||
        timestamp_read(row->cells[COLUMN_SUBMIT], &reader->order, &submit, &ignored) !=
            TIMESTAMP_READ)
        return false;

    const int64_t ended = record_get(job, ATTEMPT_ENDED);
    return submit.late >= record_get(job, ATTEMPT_STARTED) &&
           (ended == ABSENT || submit.early < ended ||
            (submit.early == ended &&
             cell_state(record_get_text(job, ATTEMPT_STATE))->outcome == OUTCOME_SUCCESS));
}

/* The id alone does not tell: a spreadsheet saves step 123.0 as 123, and job 123 as 123.0. */
static bool is_step(struct sacct *reader, const struct row *row, const char *id, bool is_of_job)
{
    const char *point = strchr(id, '.');

    if (point != NULL &&
        (isalpha((unsigned char)point[1]) || (is_of_job && !reader->job.has_point)))
        return true;
    if (has_owner(row))
        return false;
    if (point != NULL && point[1] != '.')
        return true;
    return is_of_job && (reader->job.has_owner || begins_within_job(reader, row));
}

static bool take_step(struct sacct *reader, int64_t line, const struct row *row, const char *id,
                      bool is_of_job)
{
    struct error why;

    if (!is_of_job)
        return complain(reader, line, "this step is not below its job's row, where sacct puts it");
    if (!step_sums_add(&reader->job.steps, id, row, &why))
        return complain(reader, line, why.message);
    reader->counts.steps++;
    return true;
}

/* Slurm keeps the names of clusters in lower case. */
static bool read_cluster_name(const char *cell, char name[RECORD_CLUSTER_MAX + 1])
{
    size_t length = 0;

    for (; length < RECORD_CLUSTER_MAX && cell[length] != '\0'; length++) {
        if (!isalnum((unsigned char)cell[length]) && strchr("._-", cell[length]) == NULL)
            return false;
        name[length] = (char)tolower((unsigned char)cell[length]);
    }
    name[length] = '\0';
    return cell[length] == '\0';
}

static struct cluster *find_cluster(struct sacct *reader, const char *name, struct error *error)
{
    struct cluster added = {.earliest = INT64_MAX};

    for (size_t i = 0; i < reader->clusters.count; i++) {
        if (strcmp(reader->clusters.items[i].name, name) == 0)
            return &reader->clusters.items[i];
    }
    if (reader->options.overrides_cluster && reader->clusters.count > 0) {
        error_set(error, "the dump has the clusters %s and %s; leave out --cluster to import both",
                  reader->clusters.items[0].name, name);
        return NULL;
    }
    if (reader->clusters.count == MAX_CLUSTERS) {
        error_set(error, "the dump is past the limit of %d clusters", MAX_CLUSTERS);
        return NULL;
    }
    snprintf(added.name, sizeof added.name, "%s", name);
    VECTOR_PUSH(&reader->clusters, added);
    return &reader->clusters.items[reader->clusters.count - 1];
}

static const char *name_of(const struct sacct *reader, const struct cluster *cluster)
{
    return reader->options.overrides_cluster ? reader->options.cluster : cluster->name;
}

/* With --array, sacct gives a row to each of the tasks that still share one record. */
static bool join_tasks(struct sacct *reader, const struct record *next)
{
    struct record *job = reader->job.attempt;

    if (job == NULL || record_get(next, ATTEMPT_ARRAY_TASK) == ABSENT ||
        record_get(next, ATTEMPT_ARRAY_TASK) == record_get(job, ATTEMPT_ARRAY_TASK) ||
        record_get(next, ATTEMPT_JOB) != record_get(job, ATTEMPT_JOB) ||
        record_get(next, ATTEMPT_SUBMITTED) != record_get(job, ATTEMPT_SUBMITTED) ||
        record_get(next, ATTEMPT_STARTED) != ABSENT || strcmp(next->cluster, job->cluster) != 0 ||
        strcmp(record_get_text(next, ATTEMPT_STATE), record_get_text(job, ATTEMPT_STATE)) != 0)
        return false;

    const char *listed = record_get_text(job, ATTEMPT_ARRAY_TASKS);
    char first[NUMBER_TEXT_SIZE] = "";
    char tasks[64];
    if (listed == NULL)
        number_format(first, number_max(record_get(job, ATTEMPT_ARRAY_TASK), 0), 0);
    snprintf(tasks, sizeof tasks, "%s,%" PRId64, listed != NULL ? listed : first,
             record_get(next, ATTEMPT_ARRAY_TASK));
    record_set_text(job, ATTEMPT_ARRAY_TASKS, tasks);
    record_set(job, ATTEMPT_ARRAY_TASK, ABSENT);
    record_set(job, ATTEMPT_COUNT, record_get(job, ATTEMPT_COUNT) + 1);
    reader->job.attempt = record_copy(job);
    free(job);
    return true;
}

static void note_times(struct sacct *reader, struct cluster *cluster, const struct job_row *parsed)
{
    static const int events[] = {ATTEMPT_SUBMITTED, ATTEMPT_STARTED, ATTEMPT_ENDED};

    for (size_t i = 0; i < COUNT_OF(events); i++)
        reader->latest = number_max(reader->latest, record_get(&parsed->attempt, events[i]));
    if (parsed->start.early != ABSENT)
        reader->latest = number_max(reader->latest,
                                    number_min(parsed->start.early + parsed->age_ms, TIME_MAX_MS));
    cluster->earliest =
        number_min(cluster->earliest, record_get(&parsed->attempt, ATTEMPT_SUBMITTED));
}

static bool open_job(struct sacct *reader, struct job_row *parsed, const char *name,
                     struct error *error)
{
    struct cluster *cluster = find_cluster(reader, name, error);

    if (cluster == NULL)
        return false;
    parsed->attempt.cluster = name_of(reader, cluster);
    parsed->attempt.host = reader->options.host;
    record_set_text(&parsed->attempt, ATTEMPT_SOURCE, reader->options.source);
    if (join_tasks(reader, &parsed->attempt))
        return true;
    if (!close_job(reader, error))
        return false;
    cluster->jobs++;
    note_times(reader, cluster, parsed);
    reader->job.attempt = record_copy(&parsed->attempt);
    reader->job.start = parsed->start;
    reader->job.age_ms = parsed->age_ms;
    reader->job.steps = (struct step_sums){0};
    return true;
}

static bool take_job(struct sacct *reader, int64_t line, const struct row *row, struct error *error)
{
    const char *cell = text_or_empty(row->cells[COLUMN_CLUSTER]);
    char name[RECORD_CLUSTER_MAX + 1];
    struct job_row parsed;
    struct error why;
    const enum job_row_verdict verdict = job_row_read(row, &reader->order, &parsed, &why);

    if (verdict == JOB_ROW_READ && read_cluster_name(cell, name))
        return open_job(reader, &parsed, *name != '\0' ? name : reader->options.cluster, error);
    if (verdict == JOB_ROW_READ)
        error_set(&why, "Cluster '%.60s' is not a name of letters, digits, '.', '_' or '-'", cell);
    if (verdict == JOB_ROW_OUT_OF_ZONE && reader->options.doubts_zone)
        return error_set(error,
                         "line %" PRId64 ": %s; give the zone that sacct ran in with "
                         "--timezone",
                         line, why.message);
    if (verdict == JOB_ROW_NEEDS_COLUMN)
        suggest_command(&why);
    if (verdict == JOB_ROW_NEEDS_COLUMN || verdict == JOB_ROW_NEEDS_ORDER)
        return error_set(error, "line %" PRId64 ": %s", line, why.message);
    return close_job(reader, error) && complain(reader, line, why.message);
}

static bool take_row(void *context, int64_t line, const struct row *row, struct error *error)
{
    struct sacct *reader = context;

    if (!check_header(reader, error))
        return false;

    const char *raw = row->cells[COLUMN_JOB_ID_RAW];
    const char *id =
        row->cells[COLUMN_JOB_ID] != NULL ? row->cells[COLUMN_JOB_ID] : text_or_empty(raw);
    const int64_t number = strtoll(raw != NULL ? raw : id, NULL, 10);
    reader->counts.rows++;
    if (is_step(reader, row, id, number == reader->job.id))
        return take_step(reader, line, row, id, number == reader->job.id);
    reader->job.id = number;
    reader->job.has_owner = has_owner(row);
    reader->job.has_point = strchr(id, '.') != NULL;
    return take_job(reader, line, row, error);
}

static void emit_poll(const struct sacct *reader, const struct cluster *cluster)
{
    const struct sacct_options *options = &reader->options;
    struct record poll;

    record_init(&poll, &kind_poll);
    poll.cluster = name_of(reader, cluster);
    poll.host = options->host;
    poll.at = options->dumped_at > 0 ? options->dumped_at : reader->latest_of_all;
    poll.span = number_max(poll.at - cluster->earliest, 0);
    record_set_text(&poll, POLL_SOURCE, SOURCE_IMPORT);
    record_set(&poll, POLL_IS_FULL, 0);
    record_set(&poll, POLL_JOBS, cluster->jobs);
    options->sink(options->context, &poll);
}

struct sacct *sacct_open(const struct sacct_options *options)
{
    struct sacct *reader = memory_zeroed(1, sizeof *reader);

    tzset();
    reader->options = *options;
    reader->order = options->date_order;
    reader->job.id = ABSENT;
    reader->rows = rows_open(&(struct rows_handlers){take_header, take_row, take_bad_row, reader});
    return reader;
}

bool sacct_feed(struct sacct *reader, const char *bytes, size_t length, struct error *error)
{
    return rows_feed(reader->rows, bytes, length, error);
}

bool sacct_finish(struct sacct *reader, struct error *error)
{
    if (!rows_finish(reader->rows, error) || !check_header(reader, error) ||
        !close_dump(reader, error))
        return false;
    if (strcmp(reader->options.source, SOURCE_IMPORT) == 0) {
        for (size_t i = 0; i < reader->clusters.count; i++)
            emit_poll(reader, &reader->clusters.items[i]);
    }
    return true;
}

struct sacct_counts sacct_counts(const struct sacct *reader)
{
    struct sacct_counts counts = reader->counts;

    counts.joined_lines = rows_count_joined(reader->rows, &counts.first_joined_line);
    return counts;
}

void sacct_close(struct sacct *reader)
{
    rows_close(reader->rows);
    unfinished_free(&reader->unfinished);
    free(reader->job.attempt);
    free(reader->clusters.items);
    free(reader);
}
