#include "lib/sacct/job_times.h"

#include <stdlib.h>

#include "lib/base/clock.h"
#include "lib/base/number.h"

enum { SUBMIT, ELIGIBLE, START, END, EVENTS };

/* What a choice of instants must satisfy. Each includes those below it. */
enum strictness {
    RUNS_FORWARD,
    HAS_ROOM_FOR_ELAPSED,
    MATCHES_ELAPSED,
    STARTS_AFTER_SUBMIT,
    IS_ELIGIBLE_BETWEEN,
};

int64_t job_times_instant(struct timestamp stamp)
{
    return stamp.early == stamp.late ? stamp.early : ABSENT;
}

static bool is_ordered(int64_t first, int64_t second)
{
    return first == ABSENT || second == ABSENT || first <= second;
}

/* The time between start and end that neither Elapsed nor Suspended explains. */
static int64_t find_slack(const struct job_times *times, int64_t start, int64_t end)
{
    if (start == ABSENT || end == ABSENT || times->elapsed_ms == ABSENT)
        return 0;
    return end - start - times->elapsed_ms - number_max(times->suspended_ms, 0);
}

static bool satisfies(const struct job_times *times, const int64_t at[EVENTS],
                      enum strictness strictness)
{
    const int64_t slack = find_slack(times, at[START], at[END]);

    return is_ordered(at[START], at[END]) && (strictness < HAS_ROOM_FOR_ELAPSED || slack >= 0) &&
           (strictness < MATCHES_ELAPSED || slack == 0) &&
           (strictness < STARTS_AFTER_SUBMIT ||
            (is_ordered(at[SUBMIT], at[START]) && is_ordered(at[SUBMIT], at[END]))) &&
           (strictness < IS_ELIGIBLE_BETWEEN ||
            (is_ordered(at[SUBMIT], at[ELIGIBLE]) && is_ordered(at[ELIGIBLE], at[START])));
}

static bool narrow(struct job_times *times, enum strictness strictness)
{
    struct timestamp *const stamps[EVENTS] = {&times->submit, &times->eligible, &times->start,
                                              &times->end};
    struct timestamp kept[EVENTS];
    bool is_possible = false;

    for (int choice = 0; choice < 1 << EVENTS; choice++) {
        int64_t at[EVENTS];

        for (int i = 0; i < EVENTS; i++)
            at[i] = choice >> i & 1 ? stamps[i]->late : stamps[i]->early;
        if (!satisfies(times, at, strictness))
            continue;
        for (int i = 0; i < EVENTS; i++) {
            kept[i].early = is_possible ? number_min(kept[i].early, at[i]) : at[i];
            kept[i].late = is_possible ? number_max(kept[i].late, at[i]) : at[i];
        }
        is_possible = true;
    }
    for (int i = 0; i < EVENTS && is_possible; i++)
        *stamps[i] = kept[i];
    return is_possible;
}

void job_times_resolve(struct job_times *times)
{
    int strictness = IS_ELIGIBLE_BETWEEN;

    while (!narrow(times, (enum strictness)strictness) && strictness > RUNS_FORWARD)
        strictness--;
}

bool job_times_doubts_zone(const struct job_times *times)
{
    const int64_t slack =
        find_slack(times, job_times_instant(times->start), job_times_instant(times->end));

    return slack == -HOUR_MS || (slack == HOUR_MS && times->suspended_ms != ABSENT);
}
