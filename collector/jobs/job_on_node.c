#include "collector/jobs/job_on_node.h"

#include <string.h>

#include "collector/jobs/job_state.h"
#include "collector/sampler/counter.h"

#define STAYS_MAX ((size_t)2 * JOBS_MAX)

struct stay {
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

static struct stay *find(const struct stays *stays, int64_t job)
{
    for (size_t i = stays->all.count; i-- > 0;) {
        if (stays->all.items[i].job == job)
            return &stays->all.items[i];
    }
    return NULL;
}

static void forget(struct stays *stays, struct stay *stay)
{
    const struct stay *end = stays->all.items + --stays->all.count;

    memmove(stay, stay + 1, (size_t)(end - stay) * sizeof *stay);
}

static struct stay *extend(struct stays *stays, int64_t job, int64_t began, int64_t ended)
{
    struct stay *stay = find(stays, job);

    if (stay == NULL) {
        if (stays->all.count == STAYS_MAX)
            forget(stays, stays->all.items);
        VECTOR_PUSH(&stays->all, (struct stay){.job = job, .began = began});
        stay = &stays->all.items[stays->all.count - 1];
    }
    stay->began = number_min(stay->began, began);
    stay->ended = number_max(stay->ended, ended);
    return stay;
}

static void count(struct stay *stay, struct sample *sample)
{
    const struct finished_task task = {
        .failed = stay->failed,
        .duration_ms = number_max(stay->ended - stay->began, 0),
        .input_bytes = stay->has_lines ? stay->read : ABSENT,
        .output_bytes = stay->has_lines ? stay->written : ABSENT,
    };

    if (!stay->is_counted)
        sample->count_task(sample->context, &task);
    stay->is_counted = true;
}

void stays_take_notice(struct stays *stays, const struct notice *notice, struct sample *sample)
{
    struct stay *stay = find(stays, notice->job);

    if (notice->event == NOTICE_JOB_END) {
        if (stay != NULL) {
            count(stay, sample);
            forget(stays, stay);
        }
        return;
    }

    /* Only the first notice can tell a beginning: the wall clock may have stepped before a later
     * one. */
    const int64_t now = clock_steady_ms();
    const int64_t age = stay == NULL ? number_max(clock_wall_ms() - notice->began, 0) : 0;
    stay = extend(stays, notice->job, now - age, now);
    stay->has_notices = true;
    if (notice->event == NOTICE_STEP_END && !stay->batch_has_ended &&
        strcmp(notice->step, "extern") != 0) {
        stay->failed = notice->failed;
        stay->batch_has_ended = strcmp(notice->step, "batch") == 0;
    }
}

void stays_take_line(struct stays *stays, const struct record *line, int64_t began, int64_t ended,
                     struct sample *sample)
{
    const bool is_exact = record_get(line, JOB_CLOSED) == JOB_CLOSED_EXACT;
    struct stay *stay = extend(stays, record_get(line, JOB_JOB), began, ended);

    stay->has_lines = true;
    stay->read = amount_add(stay->read, is_exact ? record_get(line, JOB_TOTAL_READ_BYTES) : ABSENT);
    stay->written =
        amount_add(stay->written, is_exact ? record_get(line, JOB_TOTAL_WRITE_BYTES) : ABSENT);
    if (!stay->has_notices) {
        stay->failed = record_get(line, JOB_TOTAL_OOM_KILLS) > 0;
        count(stay, sample);
    }
}
