/*
 * Reads job profiles: a job's time series on one host, in buckets that outlive its samples.
 * Each spans at most a sixteenth of the incarnation's age, so a day has about 110 and a month 190.
 */
#ifndef GRIDLOG_STORE_READ_PROFILES_H
#define GRIDLOG_STORE_READ_PROFILES_H

#include "lib/store/db/packed/summary.h"
#include "lib/store/db/tables.h"
#include "lib/store/read/grid.h"

struct profile_bucket {
    int64_t since;
    int64_t until;
    double level[SERIES_COUNT]; /* the mean, in the unit of its metric */
    int64_t ms[SERIES_COUNT];   /* the time in which it was measured; 0 for a gap */
};

typedef void bucket_visitor(void *context, const struct profile_bucket *bucket);

struct profile_choice {
    int64_t job;
    int64_t host;
    int64_t incarnation;
};

/* Visits the buckets, oldest first. */
void profiles_visit(struct store *store, const struct profile_choice *choice, bucket_visitor *visit,
                    void *context);

/* The same with a bucket for each sample in [from, to), as far as the samples are still kept. */
void profiles_visit_samples(struct store *store, const struct profile_choice *choice, int64_t from,
                            int64_t to, bucket_visitor *visit, void *context);

/* The time that the lines' intervals cover, with overlaps counted once. */
struct profile_extent {
    int64_t since; /* NEVER if there is none */
    int64_t dated_ms;
};

struct profile_extent profiles_read_extent(struct store *store,
                                           const struct profile_choice *choice);

/* Appends the samples that are still kept, in the order in which they were written. */
void profiles_read_lines(struct store *store, const struct profile_choice *choice,
                         sample_list *lines);

struct profile_bucket profiles_bucket_of_line(const struct record *job);

/* What a line adds to a stored series: a sum as it is, a level times its span. ABSENT for a gap. */
int64_t profiles_amount(const struct record *job, const struct job_metric *metric);

#endif
