#include "collector/sampler/schedule.h"

#include "lib/base/clock.h"
#include "lib/base/number.h"

/* The kernel counts CPU time in steps of 10 ms, so a shorter interval would be noise. */
#define SHORTEST_SPAN_MS 100

void schedule_plan(struct schedule *schedule, int64_t epoch_ms, struct moment now)
{
    const int64_t wait_ms = schedule->read_boot_ms + SHORTEST_SPAN_MS - now.boot_ms;

    schedule->epoch_ms = epoch_ms;
    schedule->due_ms = number_ceil(now.wall_ms + number_max(wait_ms, 1), epoch_ms);
}

/* `at` if it was never used, else a later time to try. */
static int64_t pass_used(const struct schedule *schedule, int64_t at)
{
    if (at > schedule->greatest_at)
        return at;
    for (size_t i = 0; i < schedule->run_count && i < SCHEDULE_RUNS; i++) {
        const struct schedule_run *run = &schedule->runs[i];

        if (at >= run->first && at <= run->last && (at - run->first) % run->step == 0)
            return (run->step == 1 ? run->last : at) + 1;
    }
    return at;
}

static void remember(struct schedule *schedule, int64_t at)
{
    struct schedule_run *latest = &schedule->runs[(schedule->run_count - 1) % SCHEDULE_RUNS];

    /* A run's second time sets its step, so that a burst of samples cannot flush out the ring. */
    if (schedule->run_count > 0 && latest->first == latest->last && at > latest->last)
        latest->step = at - latest->last;
    if (schedule->run_count > 0 && at == latest->last + latest->step)
        latest->last = at;
    else
        schedule->runs[schedule->run_count++ % SCHEDULE_RUNS] =
            (struct schedule_run){.first = at, .last = at, .step = schedule->epoch_ms};
    schedule->greatest_at = number_max(schedule->greatest_at, at);
}

struct interval schedule_take(struct schedule *schedule, struct moment now)
{
    const int64_t boundary = number_floor(now.wall_ms, schedule->epoch_ms);
    const bool punctual =
        now.wall_ms >= schedule->due_ms &&
        now.wall_ms - boundary <= number_min(schedule->epoch_ms / 2, 2 * SECOND_MS);
    struct interval interval = {
        .at = punctual ? boundary : now.wall_ms,
        .span = number_max(now.boot_ms - schedule->read_boot_ms, 1),
    };

    for (int64_t next; (next = pass_used(schedule, interval.at)) != interval.at;)
        interval.at = next;
    remember(schedule, interval.at);
    schedule->read_boot_ms = now.boot_ms;
    return interval;
}
