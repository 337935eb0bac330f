/* A node counts each file system's traffic, but not whose it is: a job is given its nodes'. */
#include "lib/analysis/activity/filesystems.h"

#include <stdlib.h>

#include "lib/analysis/activity/parts.h"
#include "lib/record/kinds/filesystem.h"

/* Jobs that share a node tie, so more are read than are kept, and their own I/O decides. */
#define CANDIDATES (8 * FILESYSTEM_MOST_JOBS)

/* One line, as far as it lies in the window. */
struct traffic {
    size_t filesystem;
    int64_t host, at, span;
    int64_t amounts[RATE_COUNT];
};

struct reading {
    struct filesystems *result;
    enum activity_key order;
    id_list hosts; /* the cluster's */
    VECTOR(struct traffic) lines;
    size_t last; /* the file system of the last line */
};

double filesystems_rank(const double rates[RATE_COUNT], enum activity_key order)
{
    return order == ACTIVITY_IO ? rates[RATE_READ_BYTES] + rates[RATE_WRITE_BYTES]
                                : rates[RATE_OPS];
}

/* A node's lines name the same ones in the same order, so the search begins after the last. */
static size_t find_filesystem(struct reading *reading, const char *type, const char *name)
{
    const size_t count = reading->result->all.count;

    for (size_t i = 1; i <= count; i++) {
        const size_t next = (reading->last + i) % count;
        const struct filesystem_activity *each = &reading->result->all.items[next];

        if (strcmp(each->name, name) == 0 && strcmp(each->type, type) == 0)
            return reading->last = next;
    }
    VECTOR_PUSH(&reading->result->all,
                (struct filesystem_activity){memory_copy_text(type), memory_copy_text(name),
                                             .rates = {NAN, NAN, NAN, NAN}});
    return reading->last = count;
}

static bool add_line(void *context, int64_t host, const struct record *line)
{
    struct reading *reading = context;
    int64_t ops = ABSENT;

    if (line->span <= 0 || !id_list_has(reading->hosts.items, reading->hosts.count, host))
        return true;
    for (size_t i = 0; i < 3; i++) {
        const int64_t count =
            record_get(line, (int[]){FILESYSTEM_READS, FILESYSTEM_WRITES, FILESYSTEM_META_OPS}[i]);

        if (count != ABSENT)
            ops = number_max(ops, 0) + number_min(count, INT64_MAX / 4);
    }

    const size_t filesystem = find_filesystem(reading, record_get_text(line, FILESYSTEM_TYPE),
                                              record_get_text(line, FILESYSTEM_NAME));
    VECTOR_PUSH(&reading->lines, (struct traffic){filesystem,
                                                  host,
                                                  line->at,
                                                  line->span,
                                                  {record_get(line, FILESYSTEM_READ_BYTES),
                                                   record_get(line, FILESYSTEM_WRITE_BYTES), ops,
                                                   record_get(line, FILESYSTEM_META_OPS)}});
    return true;
}

static void read_lines(struct reading *reading, const struct activity *activity)
{
    static const int fields[] = {FILESYSTEM_TYPE,        FILESYSTEM_NAME,  FILESYSTEM_READ_BYTES,
                                 FILESYSTEM_WRITE_BYTES, FILESYSTEM_READS, FILESYSTEM_WRITES,
                                 FILESYSTEM_META_OPS};
    const struct analysis_scope *scope = activity->scope;
    grid_hosts hosts = {0};
    host_periods periods = {0};

    grid_read_hosts(scope->store, scope->cluster, &hosts);
    for (size_t i = 0; i < hosts.count; i++) {
        VECTOR_PUSH(&reading->hosts, hosts.items[i].id);
        VECTOR_PUSH(&periods, (struct host_period){hosts.items[i].id,
                                                   scope->now - activity->window_ms, scope->now});
    }
    id_list_sort(&reading->hosts);
    running_visit_samples(
        scope->store,
        &(struct sample_choice){&kind_filesystem, fields, .field_count = COUNT_OF(fields)},
        &periods, add_line, reading);
    free(periods.items);
    grid_free_hosts(&hosts);
}

static int compare_lines(const void *left, const void *right)
{
    const struct traffic *a = left;
    const struct traffic *b = right;

    if (a->filesystem != b->filesystem)
        return a->filesystem > b->filesystem ? 1 : -1;
    return a->host != b->host ? number_compare(a->host, b->host) : number_compare(a->at, b->at);
}

/* Adds one host's rates since a time, from the lines that begin after another. */
static void add_rates(double rates[RATE_COUNT], const struct traffic *first,
                      const struct traffic *end, int64_t since, int64_t earliest)
{
    for (int rate = 0; rate < RATE_COUNT; rate++) {
        struct timed_sum sum = {0};

        for (const struct traffic *line = first; line < end; line++) {
            if (line->at > since && line->at - line->span >= earliest)
                timed_sum_add(&sum, line->amounts[rate], number_min(line->span, line->at - since),
                              line->span);
        }
        if (sum.ms > 0)
            rates[rate] = fmax(rates[rate], 0) + 1000 * (double)sum.amount / (double)sum.ms;
    }
}

static int compare_jobs(const void *left, const void *right, void *order)
{
    const struct filesystem_job *a = left;
    const struct filesystem_job *b = right;
    const enum activity_key key = *(enum activity_key *)order;
    int result = compare_falling(round(filesystems_rank(a->rates, key)),
                                 round(filesystems_rank(b->rates, key)));

    if (result == 0)
        result = compare_falling(a->job->figures.of[ACTIVITY_IO], b->job->figures.of[ACTIVITY_IO]);
    return result != 0 ? result : activity_compare_ids(a->job, b->job);
}

static void keep_first(struct filesystem_activity *filesystem, enum activity_key order, size_t most)
{
    if (filesystem->jobs.count > 0)
        qsort_r(filesystem->jobs.items, filesystem->jobs.count, sizeof *filesystem->jobs.items,
                compare_jobs, &order);
    filesystem->jobs.count = filesystem->jobs.count < most ? filesystem->jobs.count : most;
}

/* Takes the lines of one file system, and returns the next. */
static const struct traffic *add_up(const struct reading *reading, const struct node_index *index,
                                    const struct traffic *line)
{
    const struct activity *activity = &reading->result->activity;
    const struct traffic *const end = VECTOR_END(&reading->lines);
    const size_t which = line->filesystem;
    struct filesystem_activity *filesystem = &reading->result->all.items[which];
    struct filesystem_job *jobs = memory_zeroed(activity->jobs.count + 1, sizeof *jobs);

    for (size_t i = 0; i < activity->jobs.count; i++)
        jobs[i] = (struct filesystem_job){&activity->jobs.items[i], {NAN, NAN, NAN, NAN}, 0};
    while (line < end && line->filesystem == which) {
        const struct traffic *first = line;

        while (line < end && line->filesystem == which && line->host == first->host)
            line++;
        if (!window_is_current(line[-1].at, line[-1].span, activity->scope->now))
            continue;
        filesystem->hosts++;
        add_rates(filesystem->rates, first, line, activity->scope->now - activity->window_ms, 0);
        for (const struct activity_node *node = node_index_first(index, first->host); node != NULL;
             node = node->next)
            add_rates(jobs[node->job - activity->jobs.items].rates, first, line, node->job->since,
                      node->job->attempt->started - CLOCK_JITTER_MS);
    }
    for (size_t i = 0; i < activity->jobs.count; i++) {
        if (filesystems_rank(jobs[i].rates, reading->order) > 0 && !jobs[i].job->is_suspended)
            VECTOR_PUSH(&filesystem->jobs, jobs[i]);
    }
    keep_first(filesystem, reading->order, CANDIDATES);
    free(jobs);
    return line;
}

/* Moves the jobs that any file system names to the front, and makes them complete. */
static void complete_named_jobs(struct filesystems *result)
{
    struct activity *activity = &result->activity;
    struct activity_job *const old = activity->jobs.items;
    struct activity_job *moved = memory_zeroed(activity->jobs.count + 1, sizeof *moved);
    struct activity_job **places =
        memory_zeroed(activity->jobs.count + 1, sizeof(struct activity_job *));
    size_t named = 0;

    for (size_t i = 0; i < result->all.count; i++) {
        for (size_t j = 0; j < result->all.items[i].jobs.count; j++) {
            struct filesystem_job *entry = &result->all.items[i].jobs.items[j];
            struct activity_job **place = &places[entry->job - old];

            if (*place == NULL)
                *place = memcpy(&moved[named++], entry->job, sizeof *moved);
            entry->job = *place;
        }
    }
    for (size_t i = 0, next = named; i < activity->jobs.count; i++) {
        if (places[i] == NULL)
            moved[next++] = old[i];
    }
    activity->jobs.items = moved;
    activity_complete(activity, named);
    free((void *)places);
    free(old);
}

static int find_how(const struct activity_job *job)
{
    FOR_EACH_PART (node, job) {
        if (node->window.has_company || node->window.covered_ms == 0 ||
            node->figures.how[ACTIVITY_OPS] == JOB_SHARED)
            return JOB_SHARED;
    }
    return JOB_MEASURED;
}

static int compare_filesystems(const void *left, const void *right, void *order)
{
    const struct filesystem_activity *a = left;
    const struct filesystem_activity *b = right;
    const enum activity_key key = *(enum activity_key *)order;
    int result = compare_falling(round(filesystems_rank(a->rates, key)),
                                 round(filesystems_rank(b->rates, key)));

    result = result != 0 ? result : strcmp(a->name, b->name);
    return result != 0 ? result : strcmp(a->type, b->type);
}

struct filesystems filesystems_read(const struct analysis_scope *scope,
                                    const struct activity_query *query)
{
    struct filesystems result = {activity_choose(scope, query), {0}};
    struct reading reading = {&result, query->order, .last = 0};
    const struct node_index index =
        node_index_make(result.activity.jobs.items, result.activity.jobs.count);

    read_lines(&reading, &result.activity);
    VECTOR_SORT(&reading.lines, compare_lines);
    for (size_t done = 0; done < reading.lines.count;)
        done = (size_t)(add_up(&reading, &index, reading.lines.items + done) - reading.lines.items);
    complete_named_jobs(&result);
    for (size_t i = 0; i < result.all.count; i++) {
        struct filesystem_activity *filesystem = &result.all.items[i];

        keep_first(filesystem, query->order, FILESYSTEM_MOST_JOBS);
        for (size_t j = 0; j < filesystem->jobs.count; j++)
            filesystem->jobs.items[j].how = find_how(filesystem->jobs.items[j].job);
    }
    if (result.all.count > 0)
        qsort_r(result.all.items, result.all.count, sizeof *result.all.items, compare_filesystems,
                &reading.order);
    free((void *)index.first);
    free(reading.lines.items);
    free(reading.hosts.items);
    return result;
}

void filesystems_free(struct filesystems *filesystems)
{
    for (size_t i = 0; i < filesystems->all.count; i++) {
        free(filesystems->all.items[i].type);
        free(filesystems->all.items[i].name);
        free(filesystems->all.items[i].jobs.items);
    }
    free(filesystems->all.items);
    activity_free(&filesystems->activity);
}
