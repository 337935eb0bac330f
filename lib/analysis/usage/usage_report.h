/* Sums what jobs held, used and wasted in a period, by any keys, against what the cluster had. */
#ifndef GRIDLOG_ANALYSIS_USAGE_USAGE_REPORT_H
#define GRIDLOG_ANALYSIS_USAGE_USAGE_REPORT_H

#include "lib/analysis/lists/job_list.h"
#include "lib/analysis/usage/applications.h"
#include "lib/analysis/usage/usage_sums.h"

enum report_key {
    BY_ACCOUNT,
    BY_USER,
    BY_PARTITION,
    BY_QOS,
    BY_APPLICATION,
    BY_SIZE,
    BY_MONTH, /* these three are in the order of enum calendar_unit */
    BY_WEEK,
    BY_DAY,
    REPORT_KEY_COUNT
};

/* It ends in NULL. */
extern const char *const report_key_names[];

struct report_request {
    const struct job_filter *filter; /* its `from` and `to` are the period */
    enum report_key keys[REPORT_KEY_COUNT];
    size_t key_count;
    struct applications *applications;
};

struct report_row {
    char *keys[REPORT_KEY_COUNT]; /* in the request's order; empty where a job has none */
    struct usage_figures figures;
    bool has_capacity; /* false if its keys are not about a part of the machine or of the time */
};

struct usage_report {
    struct report_row total;

    /* By each key in turn: times and sizes in their order, names by their core-hours. */
    VECTOR(struct report_row) rows;
};

/* Days, weeks and months are those of the process's time zone. */
struct usage_report usage_report_read(const struct analysis_scope *scope,
                                      const struct report_request *request);
void usage_report_free(struct usage_report *report);

/* Whether it leaves out some jobs of its partitions, so that shares are not of the whole load. */
bool usage_report_selects_jobs(const struct job_filter *filter);

/* Its keys that are times, as calendar_cut takes them. */
unsigned usage_report_units(const struct report_request *request);

#endif
