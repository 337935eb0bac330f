/* The kinds of evidence against a host that one job can give. To add one, add a row to the table.
 */
#ifndef GRIDLOG_ANALYSIS_SUSPECTS_EVIDENCE_H
#define GRIDLOG_ANALYSIS_SUSPECTS_EVIDENCE_H

#include "lib/analysis/lists/job_list.h"

/* The columns of a job's row that the kinds may use. */
#define EVIDENCE_COLUMNS \
    (ROW_BIT(ROW_NODES) | ROW_BIT(ROW_GPUS) | ROW_BIT(ROW_FINDINGS) | ROW_BIT(ROW_ENDING) | \
     ROW_BIT(ROW_ORIGIN) | ROW_BIT(ROW_WASTED_CORE_HOURS))

enum job_says {
    SAYS_NOTHING,
    SAYS_WELL,  /* of all its nodes */
    SAYS_FAULT, /* of all its nodes, or of those that `blames` picks */
};

/* A node's level in one job, and the median of the job's other nodes. Either may be NAN. */
struct comparison {
    double own;
    double others;
};

struct evidence_kind {
    const char *name;
    const char *before, *after; /* for people: what follows "3 of 4 jobs", around their figure */

    /* From the row alone, so that the nodes' summaries are read for few jobs. */
    enum job_says (*ask)(const struct job_row *row);

    /* Optional, as a pair. The second gives the figure against the node, or NAN to clear it. */
    double (*level)(const struct job_summary *summary);
    double (*blames)(struct comparison levels, const struct thresholds *thresholds);
};

/* It ends in a row without a name. */
extern const struct evidence_kind evidence_kinds[];

#endif
