/* A result: one attempt at a job, or one execution of a wrapped task, as the grid counts it. */
#ifndef GRIDLOG_STORE_READ_RESULT_H
#define GRIDLOG_STORE_READ_RESULT_H

#include "lib/record/kinds/attempt.h"

/* The time of something that has not happened and is not due. */
#define NEVER INT64_MAX

/* An unfinished attempt counts as done this long after its last line. The poller's are hourly. */
#define RESULT_TIMEOUT_MS DAY_MS

/* A poller's line vouches for at least this long after its own time. */
#define RESULT_FRESH_MS MINUTE_MS

/* The state of a result that has ended without anyone seeing how. */
#define RESULT_END_MISSED "UNKNOWN"

struct result {
    const char *workunit; /* within its batch; not empty */
    const char *owner;    /* empty if not known */
    const char *account;  /* empty if none */
    const char *label;    /* its id for people: 123, 123_4, 123_[5-9], 123+1, or a task's */
    const char *name;     /* may be empty */
    const char *state;    /* the last that was stated, in Slurm's words */

    int64_t id;
    int64_t batch;
    int64_t job;    /* the raw job id; ABSENT for a wrapped task */
    int64_t weight; /* how many results this one stands for */
    int64_t cpus;
    int64_t gpus;

    /* In this order, but for `released`. A stage that was skipped has no length. */
    int64_t submitted; /* inactive from here */
    int64_t eligible;  /* unsent */
    int64_t started;   /* in progress */
    int64_t released;  /* last known to be there; NEVER while each poll shows that it still is */
    int64_t settled;   /* done; if it is unfinished, when it will time out */

    int64_t suspended_ms;
    enum outcome outcome;
};

/* Whether its account is only its user's word, as a wrapped task's is. */
static inline bool result_is_claimed(const struct result *result)
{
    return result->job == ABSENT && *result->account != '\0';
}

/* With its own texts, in one block. Free it. */
struct result *result_copy(const struct result *result);

/* Its state at a time, in Slurm's words. */
const char *result_state_at(const struct result *result, int64_t now);

/* Up to when, `now` at most, lines show that it was there. For the horizon see ticks_horizon. */
int64_t result_known_until(const struct result *result, int64_t now, int64_t horizon);

/* How long it had run by then. */
int64_t result_elapsed_at(const struct result *result, int64_t now, int64_t horizon);

/* The same in SQL, for a row of `results` and these two expressions. Free it. */
char *result_elapsed_sql(const char *now, const char *horizon);

#endif
