/* Finds the group of a report that a job belongs to, and puts the groups in order. */
#ifndef GRIDLOG_ANALYSIS_USAGE_USAGE_GROUPS_H
#define GRIDLOG_ANALYSIS_USAGE_USAGE_GROUPS_H

#include "lib/analysis/usage/calendar.h"
#include "lib/analysis/usage/usage_report.h"
#include "lib/base/hash_map.h"

/* One value of one key, which all the groups that have it share. */
struct key_value {
    char *name;
    wide_int rank; /* the least comes first */
};

struct report_group {
    struct key_value *values[REPORT_KEY_COUNT]; /* in the request's order, and then NULL */
    size_t part;                                /* of the calendar */
    struct usage_sums sums;
};

/* Set the first two, and zero the rest. */
struct report_groups {
    const struct report_request *request;
    const calendar_parts *parts;

    VECTOR(struct report_group *) all;
    VECTOR(struct key_value *) values;
    struct hash_map by_name[REPORT_KEY_COUNT]; /* the values */
    struct hash_map by_values;                 /* the groups */
    struct hash_map by_text;                   /* the same, from what a job's row has */
    VECTOR(char) text;
};

/* The texts that usage_groups_find reads of a row. */
uint64_t usage_groups_texts(const struct report_request *request);

/* Adds the group if it is new. */
struct report_group *usage_groups_find(struct report_groups *groups, const struct job_row *row,
                                       size_t part);

void usage_groups_sort(struct report_groups *groups);
void usage_groups_free(struct report_groups *groups);

#endif
