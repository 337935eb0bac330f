#include "lib/analysis/suspects/testimony.h"

#include <limits.h>
#include <stdlib.h>

#include "lib/base/text.h"
#include "lib/store/db/lookups.h"
#include "lib/store/read/running.h"

#define JOBS_PER_PAGE 4096

struct reading {
    const struct analysis_scope *scope;
    int64_t from, to;
    struct testimony testimony;
    size_t first_job;       /* of the page */
    size_t first_placement; /* likewise */
};

static void add_job(void *context, const struct job_row *row)
{
    struct reading *reading = context;
    const char *user = text_or_empty(row->texts[ROW_USER]);
    struct judged_job job = {row->of[ROW_ATTEMPT], row->of[ROW_TIE_BREAK], row->of[ROW_STARTED],
                             .user = (int64_t)(text_hash(user, strlen(user)) >> 1)};

    /* A wrapped task's outcome is its user's word. */
    if (job.job < 0 || job.started == ABSENT || job.started >= reading->to)
        return;
    job.until = job.started + row->of[ROW_ELAPSED] + number_max(row->of[ROW_SUSPENDED], 0);
    for (int kind = 0; evidence_kinds[kind].name != NULL; kind++) {
        const enum job_says says = evidence_kinds[kind].ask(row);

        job.speaks |= (unsigned)(says != SAYS_NOTHING) << kind;
        job.faults |= (unsigned)(says == SAYS_FAULT) << kind;
    }
    if (job.speaks != 0 && job.until >= reading->from)
        VECTOR_PUSH(&reading->testimony.jobs, job);
}

static void add_placement(void *context, size_t which, int64_t host)
{
    struct reading *reading = context;

    VECTOR_PUSH(&reading->testimony.placements,
                (struct job_on_host){
                    host, .job = &reading->testimony.jobs.items[reading->first_job + which]});
}

static int compare_reals(const void *left, const void *right)
{
    const double a = *(const double *)left;
    const double b = *(const double *)right;

    return (a > b) - (a < b);
}

double testimony_median(double *values, size_t count)
{
    memory_sort(values, count, sizeof *values, compare_reals);
    return count > 0 ? (values[(count - 1) / 2] + values[count / 2]) / 2 : NAN;
}

/* The median of sorted levels, without one that equals `own`. */
static double median_of_others(const double *sorted, size_t count, double own)
{
    if (count < 2)
        return NAN;

    const size_t middle = (count - 2) / 2;
    return sorted[middle + (own <= sorted[middle])];
}

static int compare_hosts(const void *left, const void *right)
{
    return number_compare(((const struct job_summary *)left)->host,
                          ((const struct job_summary *)right)->host);
}

static int compare_lengths(const void *left, const void *right)
{
    const struct record *a = ((const struct job_summary *)left)->values;
    const struct record *b = ((const struct job_summary *)right)->values;
    int order = compare_hosts(left, right);

    order = order != 0 ? order : number_compare(b->span, a->span);
    return order != 0 ? order : number_compare(b->at, a->at);
}

/* Keeps each host's longest incarnation within the job's run, by host. */
static void keep_longest(job_summaries *summaries, const struct judged_job *job)
{
    int64_t host = ABSENT;
    size_t kept = 0;

    VECTOR_SORT(summaries, compare_lengths);
    for (size_t i = 0; i < summaries->count; i++) {
        const struct job_summary each = summaries->items[i];

        if (each.host == host || each.values->at <= job->started ||
            record_get(each.values, JOB_BEGAN) >= job->until) {
            free(each.values);
        } else {
            summaries->items[kept++] = each;
            host = each.host;
        }
    }
    summaries->count = kept;
}

static void blame(const struct reading *reading, int kind, const job_summaries *summaries,
                  struct job_on_host *first, const struct job_on_host *end)
{
    const struct evidence_kind *evidence = &evidence_kinds[kind];
    VECTOR(double) levels = {0};

    for (size_t i = 0; i < summaries->count; i++) {
        if (!isnan(evidence->level(&summaries->items[i])))
            VECTOR_PUSH(&levels, evidence->level(&summaries->items[i]));
    }
    VECTOR_SORT(&levels, compare_reals);
    for (struct job_on_host *each = first; each < end && levels.count > 0; each++) {
        const struct job_summary *summary =
            bsearch(&(struct job_summary){.host = each->host}, summaries->items, summaries->count,
                    sizeof *summary, compare_hosts);
        const double own = summary != NULL ? evidence->level(summary) : NAN;
        const double figure = evidence->blames(
            (struct comparison){own, median_of_others(levels.items, levels.count, own)},
            reading->scope->thresholds);

        if (isnan(figure))
            continue;
        if (each->figures == NULL)
            each->figures = memory_zeroed(CHAR_BIT * sizeof each->blames, sizeof(double));
        each->figures[kind] = figure;
        each->blames |= 1U << kind;
    }
    free(levels.items);
}

static void judge_job(const struct reading *reading, struct job_on_host *first,
                      const struct job_on_host *end)
{
    const struct judged_job *job = first->job;
    job_summaries summaries = {0};

    for (int kind = 0; job->faults >> kind != 0; kind++) {
        if ((job->faults >> kind & 1) == 0)
            continue;
        if (evidence_kinds[kind].level == NULL) {
            for (struct job_on_host *each = first; each < end; each++)
                each->blames |= 1U << kind;
            continue;
        }
        if (summaries.items == NULL) {
            jobs_read_summaries(reading->scope->store, reading->scope->cluster, job->job,
                                &summaries);
            keep_longest(&summaries, job);
        }
        blame(reading, kind, &summaries, first, end);
    }
    for (size_t i = 0; i < summaries.count; i++)
        free(summaries.items[i].values);
    free(summaries.items);
}

static void judge_page(void *context)
{
    const struct reading *reading = context;
    struct job_on_host *const all = reading->testimony.placements.items;
    const size_t count = reading->testimony.placements.count;

    for (size_t first = reading->first_placement, end = first; first < count; first = end) {
        while (end < count && all[end].job == all[first].job)
            end++;
        judge_job(reading, all + first, all + end);
    }
}

static int compare_jobs(const void *left, const void *right)
{
    const struct judged_job *a = left;
    const struct judged_job *b = right;

    return a->started != b->started ? number_compare(a->started, b->started)
                                    : number_compare(a->job, b->job);
}

static int compare_placements(const void *left, const void *right)
{
    const struct job_on_host *a = left;
    const struct job_on_host *b = right;

    return a->host != b->host ? number_compare(a->host, b->host)
                              : (a->job > b->job) - (a->job < b->job);
}

struct testimony testimony_read(const struct analysis_scope *scope, int64_t from, int64_t to)
{
    const struct job_row_columns columns = {EVIDENCE_COLUMNS | ROW_BIT(ROW_TIE_BREAK) |
                                                ROW_BIT(ROW_STARTED) | ROW_BIT(ROW_ELAPSED) |
                                                ROW_BIT(ROW_SUSPENDED),
                                            ROW_BIT(ROW_USER)};
    struct reading reading = {scope, from, .to = to};
    struct testimony *testimony = &reading.testimony;
    id_list page = {0};

    job_list_scan(scope, &(struct job_filter){.from = from, .to = to}, columns, add_job, &reading);
    VECTOR_SORT(&testimony->jobs, compare_jobs);
    for (; reading.first_job < testimony->jobs.count; reading.first_job += page.count) {
        page.count = 0;
        for (size_t i = reading.first_job; i < testimony->jobs.count && page.count < JOBS_PER_PAGE;
             i++)
            VECTOR_PUSH(&page, testimony->jobs.items[i].attempt);
        reading.first_placement = testimony->placements.count;
        running_visit_hosts(scope->store, &page, add_placement, &reading);
        lookups_repeat(scope->store, judge_page, &reading);
    }
    VECTOR_SORT(&testimony->placements, compare_placements);
    free(page.items);
    return *testimony;
}

void testimony_free(struct testimony *testimony)
{
    for (size_t i = 0; i < testimony->placements.count; i++)
        free(testimony->placements.items[i].figures);
    free(testimony->placements.items);
    free(testimony->jobs.items);
}
