/*
 * What one attempt's own sockets, GPUs and file systems did. Their lines are joined to the job's
 * lines of the same host and interval, so a wrong clock cannot give it another job's.
 */
#ifndef GRIDLOG_ANALYSIS_PARTS_JOB_PARTS_H
#define GRIDLOG_ANALYSIS_PARTS_JOB_PARTS_H

#include "lib/analysis/job_analysis.h"
#include "lib/analysis/parts/part_table.h"

enum { JOB_PART_SOCKETS, JOB_PART_GPUS, JOB_PART_FILESYSTEMS, JOB_PART_KINDS };

struct job_parts_choice {
    bool (*takes_host)(const void *context, const char *name);
    const void *context;
    int64_t most_lines; /* of the job */
    size_t most_cells;  /* of a series */

    /* For a series, by the scheduler's clock. With a count of 0, one bucket has the whole run. */
    int64_t start;
    int64_t width;
    size_t count;
};

struct job_parts {
    /* A file system is one part for all nodes. A series has none. */
    struct part_table tables[JOB_PART_KINDS];
    double run_ms;         /* suspensions included */
    double alone_ms;       /* summed over nodes: the time that the file systems' figures cover */
    double node_count;     /* of those chosen */
    int64_t pruned_before; /* ABSENT unless some of its samples are gone */
    bool is_too_large;     /* for the choice's limits, and the tables are empty */
};

/* The parts borrow from the analysis. */
struct job_parts job_parts_read(const struct analysis_scope *scope,
                                const struct job_analysis *analysis,
                                const struct job_parts_choice *choice);

/* The share of the run that a part's figures cover; with NULL, the file systems'. */
double job_parts_coverage_pct(const struct job_parts *parts, const struct part *part);

void job_parts_free(struct job_parts *parts);

#endif
