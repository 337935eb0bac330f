/* Reading samples in a time range, one by one or rolled up into buckets. */
#ifndef GRIDLOG_STORE_READ_SAMPLES_H
#define GRIDLOG_STORE_READ_SAMPLES_H

#include "lib/store/db/rollup_row.h"
#include "lib/store/read/grid.h"

/*
 * Gets a sample whose `at`, `span` and chosen values are set; the others are absent. Its texts
 * last for the call. Returning false ends the visit.
 */
typedef bool sample_visitor(void *context, int64_t host, const struct record *sample);

struct sample_choice {
    const struct kind *kind;
    const int *fields;
    size_t field_count;
    int64_t host; /* ABSENT for all */
    int64_t from;
    int64_t to; /* exclusive */
};

/* Visits each host's samples oldest first. False if the visitor ended it. */
bool samples_visit(struct store *store, const struct sample_choice *choice, sample_visitor *visit,
                   void *context);

/* Buckets of whole hours are read from the hourly rollups, which only node and tasks have. */
static inline bool samples_uses_hours(int64_t width)
{
    return width % HOUR_MS == 0;
}

/* Gets some of one host's samples in one bucket: their count, first time and chosen fields. */
typedef void group_visitor(void *context, int64_t host, const struct rollup_row *group);

/* Visits the samples in no order, in buckets of this width. Choose what weighs and orders them. */
void samples_visit_groups(struct store *store, const struct sample_choice *choice, int64_t width,
                          group_visitor *visit, void *context);

#endif
