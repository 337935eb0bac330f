/*
 * Chooses and sorts attempts in SQL. For speed, it may also give some that do not match the filter:
 * where that has job ids, states, patterns, partitions or QOS, or the order is from the row.
 */
#ifndef GRIDLOG_STORE_READ_JOB_CHOICE_H
#define GRIDLOG_STORE_READ_JOB_CHOICE_H

#include "lib/store/read/job_filter.h"
#include "lib/store/read/job_rows.h"

/* Where an attempt comes in an order. The members are compared in turn, up to the id. */
struct job_place {
    int64_t key;
    int64_t submitted;
    int64_t job;
    const char *ident;
    int64_t id;
};

struct job_choice {
    const struct job_filter *filter;
    const struct usable_rows *usable;
    int64_t polled_until;

    /* Only attempts with a usable row, which has the order's key and meets the filter's findings.
     */
    bool is_by_rows;
};

/* The row's number that an order is by; ROW_NUMBER_COUNT for one that needs no row. */
enum job_row_number job_choice_row_key(enum job_order order);

/* The entry needs its row only if the order does. The key is ABSENT if the row lacks it. */
struct job_place job_choice_place(const struct job_choice *choice, const struct job_entry *entry);

/* The place is NULL before each query for more than the limit. Returning false ends the visit. */
typedef bool job_place_visitor(void *context, const struct job_place *place);

void job_choice_visit(struct store *store, const struct job_choice *choice,
                      job_place_visitor *visit, void *context);

/* Whether the filter has only the lists that a row can be held against. */
bool job_choice_can_scan(const struct job_filter *filter);

typedef void job_row_visitor(void *context, const struct job_row *row);

/*
 * Visits in any order the usable rows of the attempts that ran between the filter's times, and
 * perhaps of some that ended earlier. It reads only the wanted columns.
 */
void job_choice_scan(struct store *store, const struct job_choice *choice,
                     struct job_row_columns wanted, job_row_visitor *visit, void *context);

#endif
