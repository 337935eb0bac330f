#include "collector/jobs/job_tally.h"

#include <string.h>

#include "collector/jobs/job_state.h"

#define ENTRIES_MAX ((size_t)2 * JOBS_MAX)

struct job_on_node {
    int64_t job;
    int64_t began; /* by the steady clock */
    int64_t ended;
    int64_t read;
    int64_t written;
    bool failed;
    bool batch_has_ended; /* then the script's status is the job's */
    bool has_notices;
    bool has_lines;
    bool is_counted;
};

static struct job_on_node *find(const struct jobs_on_node *on_node, int64_t job)
{
    for (size_t i = on_node->all.count; i-- > 0;) {
        if (on_node->all.items[i].job == job)
            return &on_node->all.items[i];
    }
    return NULL;
}

static void forget(struct jobs_on_node *on_node, struct job_on_node *entry)
{
    const struct job_on_node *end = on_node->all.items + --on_node->all.count;

    memmove(entry, entry + 1, (size_t)(end - entry) * sizeof *entry);
}

static struct job_on_node *extend(struct jobs_on_node *on_node, int64_t job, int64_t began,
                                  int64_t ended)
{
    struct job_on_node *entry = find(on_node, job);

    if (entry == NULL) {
        if (on_node->all.count == ENTRIES_MAX)
            forget(on_node, on_node->all.items);
        VECTOR_PUSH(&on_node->all, (struct job_on_node){.job = job, .began = began});
        entry = &on_node->all.items[on_node->all.count - 1];
    }
    entry->began = number_min(entry->began, began);
    entry->ended = number_max(entry->ended, ended);
    return entry;
}

static void count(struct job_on_node *entry, struct sample *sample)
{
    if (!entry->is_counted)
        task_counts_add(&sample->tasks, entry->failed, number_max(entry->ended - entry->began, 0),
                        entry->has_lines ? entry->read : ABSENT,
                        entry->has_lines ? entry->written : ABSENT);
    entry->is_counted = true;
}

void job_tally_take_notice(struct jobs_on_node *on_node, const struct notice *notice,
                           struct sample *sample)
{
    struct job_on_node *entry = find(on_node, notice->job);

    if (notice->event == NOTICE_JOB_END) {
        if (entry != NULL) {
            count(entry, sample);
            forget(on_node, entry);
        }
        return;
    }

    /* Only the first notice sets the start: the wall clock may step before a later one. */
    const int64_t now = clock_steady_ms();
    const int64_t age = entry == NULL ? number_max(clock_wall_ms() - notice->began, 0) : 0;
    entry = extend(on_node, notice->job, now - age, now);
    entry->has_notices = true;
    if (notice->event == NOTICE_STEP_END && !entry->batch_has_ended &&
        strcmp(notice->step, "extern") != 0) {
        entry->failed = notice->failed;
        entry->batch_has_ended = strcmp(notice->step, "batch") == 0;
    }
}

void job_tally_take_line(struct jobs_on_node *on_node, const struct record *line, int64_t began,
                         int64_t ended, struct sample *sample)
{
    const bool is_exact = record_get(line, JOB_CLOSED) == JOB_CLOSED_EXACT;
    struct job_on_node *entry = extend(on_node, record_get(line, JOB_JOB), began, ended);

    entry->has_lines = true;
    entry->read =
        amount_add(entry->read, is_exact ? record_get(line, JOB_TOTAL_READ_BYTES) : ABSENT);
    entry->written =
        amount_add(entry->written, is_exact ? record_get(line, JOB_TOTAL_WRITE_BYTES) : ABSENT);
    if (!entry->has_notices) {
        entry->failed = record_get(line, JOB_TOTAL_OOM_KILLS) > 0;
        count(entry, sample);
    }
}
