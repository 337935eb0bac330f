#include "lib/store/write/job_marks.h"

#include <stdlib.h>

#include "lib/record/kinds/job.h"
#include "lib/record/kinds/step.h"

void job_marks_add_attempt(struct job_marks *marks, int64_t cluster, int64_t attempt, int64_t job)
{
    VECTOR_PUSH(&marks->jobs, (struct job_mark){cluster, job, attempt});
}

/* Spans less than an hour apart become one, so that a batch has few. */
static bool join(struct host_span *span, struct host_span other)
{
    const bool is_near = other.from - HOUR_MS <= span->to && span->from - HOUR_MS <= other.to;

    if (is_near)
        host_span_add(span, other);
    return is_near;
}

void job_marks_add_span(struct job_marks *marks, struct host_span span)
{
    if (marks->spans.count == 0 || !join(&marks->spans.items[marks->spans.count - 1], span))
        VECTOR_PUSH(&marks->spans, span);
}

void job_marks_add_line(struct job_marks *marks, int64_t cluster, int64_t host,
                        const struct record *line)
{
    const struct kind *kind = line->kind;
    int64_t until = line->at;

    if (kind == &kind_job || kind == &kind_step)
        job_marks_add_attempt(marks, cluster, ABSENT,
                              record_get(line, kind == &kind_job ? (int)JOB_JOB : JOB_STEP_JOB));
    if (kind->heartbeat != NULL)
        until += record_heartbeat_timeout(record_role(line, kind->heartbeat).number);
    if (kind->heartbeat != NULL || (kind->is_sample && kind->sender == SENT_BY_HOST))
        job_marks_add_span(marks, host_span_of(host, line->at, until));
}

void job_marks_add_pruning(struct job_marks *marks, int64_t cutoff)
{
    marks->pruned_before = number_max(marks->pruned_before, cutoff);
}

static int compare_marks(const void *left, const void *right)
{
    const struct job_mark *a = left;
    const struct job_mark *b = right;
    int order = number_compare(a->cluster, b->cluster);

    order = order != 0 ? order : number_compare(a->job, b->job);
    return order != 0 ? order : number_compare(a->attempt, b->attempt);
}

static int compare_spans(const void *left, const void *right)
{
    return number_compare(((const struct host_span *)left)->from,
                          ((const struct host_span *)right)->from);
}

static void join_spans(struct job_marks *marks)
{
    struct host_span *items = marks->spans.items;
    size_t kept = 0;

    VECTOR_SORT(&marks->spans, compare_spans);
    for (size_t i = 0; i < marks->spans.count; i++) {
        if (kept == 0 || !join(&items[kept - 1], items[i]))
            items[kept++] = items[i];
    }
    marks->spans.count = kept;
}

void job_marks_sort(struct job_marks *marks)
{
    struct job_mark *items = marks->jobs.items;
    size_t kept = 0;

    VECTOR_SORT(&marks->jobs, compare_marks);
    for (size_t i = 0; i < marks->jobs.count; i++) {
        if (kept == 0 || compare_marks(&items[kept - 1], &items[i]) != 0)
            items[kept++] = items[i];
    }
    marks->jobs.count = kept;
    join_spans(marks);
}

void job_marks_free(struct job_marks *marks)
{
    free(marks->jobs.items);
    free(marks->spans.items);
    *marks = (struct job_marks){0};
}

void job_marks_write(struct db *db, struct job_marks *marks)
{
    static const struct db_table table = {
        .name = "job_marks",
        .columns = "cluster, job, result, hosts, first_at, last_at",
        .key = "id",
    };
    const struct value none = NUMBER(ABSENT);
    struct db_bulk bulk = {0};

    job_marks_sort(marks);
    for (size_t i = 0; i < marks->jobs.count; i++) {
        const struct job_mark *mark = &marks->jobs.items[i];

        db_bulk_add(&bulk, WITH(NUMBER(mark->cluster), NUMBER(mark->job), NUMBER(mark->attempt),
                                none, none, none));
    }
    for (size_t i = 0; i < marks->spans.count; i++) {
        const struct host_span *span = &marks->spans.items[i];

        db_bulk_add(&bulk, WITH(none, none, none, NUMBER(span->hosts), NUMBER(span->from),
                                NUMBER(span->to)));
    }
    if (marks->pruned_before > 0)
        db_bulk_add(&bulk, WITH(none, none, none, none, none, NUMBER(marks->pruned_before)));
    db_insert(db, &table, &bulk);
    job_marks_free(marks);
}

void job_marks_write_steps(struct db *db, int64_t before)
{
    db_run(db,
           "INSERT INTO job_marks (cluster, job) SELECT DISTINCT cluster, job"
           " FROM step_samples CROSS JOIN hosts WHERE at < ?1 AND id = host",
           WITH(NUMBER(before)));
}
