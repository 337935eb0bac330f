/* Prints a job filter as SQL conditions, for job_choice.c. Users' texts are only ever arguments. */
#ifndef GRIDLOG_STORE_READ_JOB_CONDITIONS_H
#define GRIDLOG_STORE_READ_JOB_CONDITIONS_H

#include "lib/store/read/job_choice.h"

struct job_query {
    struct store *store;
    const struct job_choice *choice;
    struct sql sql;
    FILE *out;
    struct db_bulk arguments;
};

/* The first arguments of each. */
#define CLUSTER "?1"
#define NOW "?2"
#define POLLED_UNTIL "?3"
#define FROM "?4"
#define TO "?5"
#define RULES "?6"
#define FINDINGS "?7"

void job_query_begin(struct job_query *query, struct store *store, const struct job_choice *choice);

/* Ends the statement with `rest`, such as an ORDER BY. The text lasts as long as the store. */
const char *job_query_end(struct job_query *query, const char *rest);

/* Release the arguments afterwards. */
struct db_rows *job_query_run(struct job_query *query, const char *sql);

/* Each prints " AND " before every condition. These two are on `results`. */
void job_conditions_print_indexed(struct job_query *query);
void job_conditions_print_unindexed(struct job_query *query);

/* These are on `job_rows`: what only a row has, and what it has in common with `results`. */
void job_conditions_print_judged(struct job_query *query);
void job_conditions_print_owners(struct job_query *query);

/* Whether the filter has states, and none of an attempt that is done. */
bool job_conditions_are_unfinished(const struct job_filter *filter);

#endif
