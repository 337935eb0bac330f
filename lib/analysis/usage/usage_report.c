#include "lib/analysis/usage/usage_report.h"

#include <stdlib.h>

#include "lib/analysis/usage/period_capacity.h"
#include "lib/analysis/usage/usage_groups.h"
#include "lib/store/read/acl.h"
#include "lib/store/read/usage.h"

const char *const report_key_names[] = {"account", "user",  "partition", "qos", "application",
                                        "size",    "month", "week",      "day", NULL};

/* A part of a job that may turn out to be in a storm. */
struct storm_share {
    struct report_group *group;
    struct usage_waste share;
    bool is_last; /* of its job */
};

struct reporting {
    const struct analysis_scope *scope;
    const struct report_request *request;
    struct time_range period;
    bool has_scheduler;
    bool shows_all;
    calendar_parts parts;
    struct period_capacity capacity;

    struct report_groups groups;
    int64_t repeats[SUM_FAILED_JOBS + 1]; /* how often jobs were counted in a further part */
    struct hash_map users;
    storm_jobs storm_jobs;
    VECTOR(struct storm_share) storm_shares;
};

static void note_storm_job(struct reporting *reporting, const struct job_row *row,
                           enum storm_kind kind)
{
    const char *user = row->texts[ROW_USER];
    struct storm_job job = storms_job_of(row, kind, hash_map_keep_text(&reporting->users, user));

    job.index = reporting->storm_shares.count;
    VECTOR_PUSH(&reporting->storm_jobs, job);
}

/* It is not known when a job was suspended, so that time is spread evenly over its run. */
static void add_job(void *context, const struct job_row *row)
{
    struct reporting *reporting = context;
    const int64_t started = row->of[ROW_STARTED];
    const int64_t elapsed = row->of[ROW_ELAPSED];

    if (!job_row_ran_between(row, reporting->period.from, reporting->period.to) ||
        (reporting->has_scheduler && row->of[ROW_IS_CLAIMED] == 1))
        return;

    const int64_t length = job_row_length_ms(row);
    const double running = length > 0 ? (double)elapsed / (double)length : 0;
    const enum storm_kind kind = storms_kind_of(row, reporting->scope->thresholds);
    const size_t first = calendar_find(&reporting->parts, started);
    const size_t last = calendar_find(&reporting->parts, started + number_max(length - 1, 0));
    if (kind != STORM_NONE)
        note_storm_job(reporting, row, kind);
    for (size_t part = first; part <= last; part++) {
        const struct time_range inside = {
            number_max(started, reporting->parts.items[part].from),
            number_min(started + length, reporting->parts.items[part].to)};
        const struct usage_share share = usage_share_of(
            row, running * (double)(inside.to - inside.from),
            running * (double)period_capacity_listed_ms(&reporting->capacity, inside));
        struct report_group *group = usage_groups_find(&reporting->groups, row, part);

        usage_sums_add(&group->sums, &share);
        if (inside.from == started && row->of[ROW_WAIT] != ABSENT)
            VECTOR_PUSH(&group->sums.waits_ms, row->of[ROW_WAIT]);
        for (int i = 0; part > first && i <= SUM_FAILED_JOBS; i++)
            reporting->repeats[i] += share.of[i];
        if (kind != STORM_NONE)
            VECTOR_PUSH(&reporting->storm_shares,
                        (struct storm_share){group, usage_share_waste(&share), part == last});
    }
}

static void add_storms(struct reporting *reporting)
{
    free(storms_find(&reporting->storm_jobs, reporting->scope->thresholds).items);
    for (size_t i = 0; i < reporting->storm_jobs.count; i++) {
        const struct storm_job *job = &reporting->storm_jobs.items[i];
        const struct storm_share *each = &reporting->storm_shares.items[job->index];

        for (bool is_done = isnan(job->wasted_share); !is_done; is_done = each++->is_last)
            usage_sums_add_storm(&each->group->sums, &each->share, job->wasted_share);
    }
    free(reporting->storm_jobs.items);
    free(reporting->storm_shares.items);
    hash_map_free(&reporting->users);
}

static size_t count_keys(const struct report_request *request, enum report_key first,
                         enum report_key last)
{
    size_t count = 0;

    for (size_t i = 0; i < request->key_count; i++)
        count += request->keys[i] >= first && request->keys[i] <= last;
    return count;
}

static void compare_with_capacity(const struct reporting *reporting, const text_list *partitions,
                                  struct time_range range, const struct usage_sums *sums,
                                  struct report_row *row)
{
    row->has_capacity = true;
    /* The jobs that ran on some hosts also hold others. */
    if (reporting->request->filter->lists[FILTER_HOSTS].count == 0)
        period_capacity_compare(&reporting->capacity, partitions, range, sums, &row->figures);
    if (!reporting->shows_all)
        row->figures.allocated_pct = row->figures.gpu_allocated_pct = NAN;
}

bool usage_report_selects_jobs(const struct job_filter *filter)
{
    size_t count = filter->findings != 0;

    for (int key = 0; key < FILTER_KEY_COUNT; key++)
        count += key != FILTER_PARTITIONS ? filter->lists[key].count : 0;
    return count > 0;
}

/* A partition or a day in which nothing ran has a row, where the whole machine is the subject. */
static void add_idle_groups(struct reporting *reporting)
{
    const struct report_request *request = reporting->request;
    const size_t by_partition = count_keys(request, BY_PARTITION, BY_PARTITION);
    const text_list *names = &reporting->capacity.partitions;
    struct job_row row = job_row_empty();

    if (by_partition + count_keys(request, BY_MONTH, BY_DAY) < request->key_count ||
        !reporting->shows_all || usage_report_selects_jobs(request->filter))
        return;
    for (size_t part = 0; part < reporting->parts.count; part++) {
        const struct calendar_part *time = &reporting->parts.items[part];

        for (size_t i = 0; i < names->count; i++) {
            struct usage_figures figures = {0};

            period_capacity_compare(&reporting->capacity, &(text_list){&names->items[i], 1, 1},
                                    (struct time_range){time->from, time->to},
                                    &(struct usage_sums){0}, &figures);
            row.texts[ROW_PARTITION] = names->items[i];
            if (figures.capacity_core_hours > 0 &&
                job_filter_admits(request->filter, FILTER_PARTITIONS, names->items[i]))
                usage_groups_find(&reporting->groups, &row, part);
        }
    }
}

static struct report_row make_row(const struct reporting *reporting, struct report_group *group)
{
    const struct report_request *request = reporting->request;
    const struct calendar_part *time = &reporting->parts.items[group->part];
    struct report_row row = {.figures = usage_sums_figures(&group->sums)};
    text_list partitions = request->filter->lists[FILTER_PARTITIONS];

    for (size_t i = 0; i < request->key_count; i++) {
        row.keys[i] = memory_copy_text(group->values[i]->name);
        if (request->keys[i] == BY_PARTITION)
            partitions = (text_list){&group->values[i]->name, 1, 1};
    }
    if (count_keys(request, BY_PARTITION, BY_PARTITION) > 0 ||
        count_keys(request, BY_MONTH, BY_DAY) == request->key_count)
        compare_with_capacity(reporting, &partitions, (struct time_range){time->from, time->to},
                              &group->sums, &row);
    return row;
}

static struct usage_report make_report(struct reporting *reporting)
{
    struct usage_report report = {0};
    struct usage_sums total = {0};

    usage_groups_sort(&reporting->groups);
    for (size_t i = 0; i < reporting->groups.all.count; i++) {
        struct report_group *group = reporting->groups.all.items[i];
        const id_list *waits = &group->sums.waits_ms;

        VECTOR_PUSH(&report.rows, make_row(reporting, group));
        for (int sum = 0; sum < SUM_COUNT; sum++)
            total.of[sum] += group->sums.of[sum];
        if (waits->count > 0)
            VECTOR_APPEND(&total.waits_ms, waits->items, waits->count);
    }
    for (int sum = 0; sum <= SUM_FAILED_JOBS; sum++)
        total.of[sum] -= reporting->repeats[sum];
    report.total.figures = usage_sums_figures(&total);
    compare_with_capacity(reporting, &reporting->request->filter->lists[FILTER_PARTITIONS],
                          reporting->period, &total, &report.total);
    free(total.waits_ms.items);
    return report;
}

unsigned usage_report_units(const struct report_request *request)
{
    unsigned units = 0;

    for (size_t i = 0; i < request->key_count; i++)
        units |= request->keys[i] >= BY_MONTH ? 1U << (request->keys[i] - BY_MONTH) : 0;
    return units;
}

struct usage_report usage_report_read(const struct analysis_scope *scope,
                                      const struct report_request *request)
{
    const struct job_filter *filter = request->filter;
    const struct job_row_columns wanted = {USAGE_SUMS_NUMBERS | ROW_BIT(ROW_IS_CLAIMED),
                                           ROW_BIT(ROW_USER) | usage_groups_texts(request)};
    struct reporting reporting = {
        scope,
        request,
        {filter->from, number_max(number_min(filter->to, scope->now), filter->from)},
        usage_has_scheduler(scope->store, scope->cluster),
        .shows_all = acl_shows_all(scope->store, scope->cluster)};

    reporting.parts =
        calendar_cut(reporting.period.from, reporting.period.to, usage_report_units(request));
    reporting.capacity = period_capacity_read(scope, reporting.period);
    reporting.groups = (struct report_groups){request, .parts = &reporting.parts};
    job_list_scan(scope, filter, wanted, add_job, &reporting);
    add_storms(&reporting);
    add_idle_groups(&reporting);

    const struct usage_report report = make_report(&reporting);
    usage_groups_free(&reporting.groups);
    period_capacity_free(&reporting.capacity);
    free(reporting.parts.items);
    return report;
}

void usage_report_free(struct usage_report *report)
{
    for (size_t i = 0; i < report->rows.count; i++) {
        for (size_t key = 0; key < REPORT_KEY_COUNT; key++)
            free(report->rows.items[i].keys[key]);
    }
    free(report->rows.items);
}
