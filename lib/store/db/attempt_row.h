/* A row of the table `results`: one attempt at a Slurm job or at a wrapped task. */
#ifndef GRIDLOG_STORE_DB_ATTEMPT_ROW_H
#define GRIDLOG_STORE_DB_ATTEMPT_ROW_H

#include "lib/record/kinds/attempt.h"

/* An unfinished attempt counts as done this long after its last line. The poller's are hourly. */
#define ATTEMPT_TIMEOUT_MS DAY_MS

/* A poller's line is taken to be current for at least this long. */
#define ATTEMPT_FRESH_MS MINUTE_MS

/* The state of an attempt that has ended without anyone seeing how. */
#define ATTEMPT_END_MISSED "UNKNOWN"

struct attempt_row {
    const char *job_key; /* identifies its job within its submission; not empty */
    const char *owner;   /* empty if not known */
    const char *account; /* empty if none */
    const char *label;   /* its id for people: 123, 123_4, 123_[5-9], 123+1, or a task's */
    const char *name;    /* may be empty */
    const char *state;   /* the last that was stated, in Slurm's words */

    int64_t id;
    int64_t submission;
    int64_t job;    /* the raw job id; ABSENT for a wrapped task */
    int64_t weight; /* how many attempts this one stands for */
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

/* Whether its account is unverified: the user named it, as for a wrapped task. */
static inline bool attempt_row_is_claimed(const struct attempt_row *attempt)
{
    return attempt->job == ABSENT && *attempt->account != '\0';
}

/* With its own texts, in one block. Free it. */
struct attempt_row *attempt_row_copy(const struct attempt_row *attempt);

/* Its state at a time, in Slurm's words. */
const char *attempt_row_state_at(const struct attempt_row *attempt, int64_t now);

/* The last time, `now` at most, at which it is known to have existed. See ticks_polled_until. */
int64_t attempt_row_known_until(const struct attempt_row *attempt, int64_t now,
                                int64_t polled_until);

/* How long it had run by then. */
int64_t attempt_row_elapsed_at(const struct attempt_row *attempt, int64_t now,
                               int64_t polled_until);

/* The same in SQL, for a row of `results` and these two expressions. Free it. */
char *attempt_row_elapsed_sql(const char *now, const char *polled_until);

/* In SQL, what ticks_polled_until gives, from two expressions. Free it. */
char *attempt_row_polled_until_sql(const char *cluster, const char *now);

/* What attempt_row_read needs, from the table `results`. */
#define ATTEMPT_ROW_COLUMNS \
    "workunit, owner, account, label, name, state, id, batch, job, weight, cpus, gpus, submitted," \
    " eligible, started, released, settled, suspended_ms, outcome"
#define ATTEMPT_ROW_COLUMN_COUNT 19

struct db_rows;

/* Its texts last until the next row. */
struct attempt_row attempt_row_read(struct db_rows *rows);

#define ATTEMPT_IDENT_SIZE 48

/* Of an attempt or placement line. With the submit time, it identifies the row. */
void attempt_row_ident(char ident[ATTEMPT_IDENT_SIZE], const struct record *line);

#endif
