/* Which of the summaries of a job id belong to which attempt, and where in its run. */
#ifndef GRIDLOG_ANALYSIS_MATCHING_H
#define GRIDLOG_ANALYSIS_MATCHING_H

#include "lib/analysis/incarnation.h"

struct match {
    incarnations own; /* by node, and then oldest first */
    bool is_doubtful; /* lines that are or may be the attempt's could not be placed */
};

/* Finds the incarnations of an attempt that began by `now`. `record` is its merged record. */
struct match matching_read(struct store *store, int64_t cluster, const struct result *attempt,
                           const struct record *record, int64_t now);

/* For a job that only the nodes know: those of the newest use of that raw id. */
struct match matching_read_unlisted(struct store *store, int64_t cluster, int64_t job, int64_t now);

void matching_free(struct match *match);

#endif
