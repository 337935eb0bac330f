#include "lib/analysis/rule.h"

/* Work has stopped where it is under this share of the level before. */
#define STOPPED 0.05

/* That level must have lasted this many parts, and so be more than the program's start. */
#define WORKING_PARTS 4

struct stall {
    int first;
    int end;
    int parts; /* of those between, the ones that were measured */
    double before;
};

/* The greatest level that the trace held for WORKING_PARTS of the parts before `end`. */
static double find_working_level(const double *course, int end)
{
    double level = 0;

    for (int i = 0; i < end; i++) {
        int reached = 0;

        for (int j = 0; j < end && course[i] > level; j++)
            reached += course[j] >= course[i];
        level = reached >= WORKING_PARTS ? course[i] : level;
    }
    return level;
}

static bool does_other_work(const struct hearing *hearing, enum trace trace, int part)
{
    const struct job_stats *facts = hearing->facts;

    return (trace != TRACE_GPU && facts->course[TRACE_GPU][part] >= hearing->limits->idle) ||
           facts->course[TRACE_IO][part] >= hearing->limits->io_rate / 10;
}

static struct stall find_longest(const struct hearing *hearing, enum trace trace, double least)
{
    const double *course = hearing->facts->course[trace];
    struct stall longest = {0};

    for (int first = WORKING_PARTS; first < COURSE_PARTS; first++) {
        if (!(course[first] < course[first - 1]) && !isnan(course[first - 1]))
            continue;

        struct stall stall = {first, first, 0, find_working_level(course, first)};
        for (; stall.end < COURSE_PARTS && !(course[stall.end] >= STOPPED * stall.before) &&
               !does_other_work(hearing, trace, stall.end);
             stall.end++)
            stall.parts += !isnan(course[stall.end]);
        if (stall.before >= least && stall.parts > longest.parts)
            longest = stall;
    }
    return longest;
}

/* Arithmetic can rest for a phase of other work, so only its end for good counts. */
static bool try(struct hearing *hearing, enum trace trace, double least, const char *what)
{
    const struct stall stall = find_longest(hearing, trace, least);
    const double share = (double)stall.parts / COURSE_PARTS;
    const bool is_final = stall.end == COURSE_PARTS;

    if (stall.parts == 0 || 100 * share < hearing->limits->stall ||
        (trace != TRACE_CPU && !is_final))
        return false;
    rule_find(hearing, 100 * share, hearing->limits->stall, "Its %s stopped after about %s, %s %s.",
              what,
              quantity_seconds(round(hearing->facts->seconds * stall.first / COURSE_PARTS)).text,
              is_final ? "and stayed so for the last" : "and came back after",
              quantity_seconds(round(hearing->facts->seconds * share)).text);
    rule_advise(hearing,
                "Look at its output of that time for a deadlock, a dead rank or a prompt.");
    rule_stake(hearing, STAKE_WASTED, share, share);
    return true;
}

static void judge(struct hearing *hearing)
{
    const double fifth_of_a_cpu = 0.2;

    if (hearing->facts->was_suspended) {
        rule_cannot(hearing, "it was suspended");
        return;
    }
    if (!rule_can_use(hearing, JOB_CPU_USER_US) || !rule_can_follow(hearing, TRACE_CPU) ||
        try(hearing, TRACE_CPU, fifth_of_a_cpu, "use of the CPUs"))
        return;
    if (!isnan(rule_mean(hearing, JOB_GPU_BUSY_PCT)) &&
        try(hearing, TRACE_GPU, hearing->limits->gpu_use, "use of the GPUs"))
        return;
    if (!isnan(rule_mean(hearing, JOB_GFLOPS)))
        try(hearing, TRACE_GFLOPS, hearing->limits->core_gflops, "floating-point work");
}

const struct rule rule_stalled = {
    .name = "stalled",
    .title = "Stalled part-way",
    .judge = judge,
    .explains = RULE_BIT(idle_cores) | RULE_BIT(serial_code) | RULE_BIT(gpu_underused),
};
