/* Compares two snapshots of slurmctld, and emits a record for each job or node that changed. */
#ifndef GRIDLOG_COLLECTOR_SLURM_POLLER_CHANGES_H
#define GRIDLOG_COLLECTOR_SLURM_POLLER_CHANGES_H

#include "collector/slurm/poller/snapshot.h"
#include "lib/sacct/attempt_lines.h"

/* An attempt whose end was not seen, and which accounting may know. */
struct missed_end {
    int64_t job;
    int64_t submitted; /* ABSENT if not even that was seen */
    int64_t since;     /* it ended no earlier */
};

struct changes {
    const struct snapshot *before; /* NULL at the first poll */
    struct snapshot *now;          /* gets what only earlier answers tell of its jobs */
    bool restates_all;
    bool is_continuous;       /* no job can have come to its end and been forgotten in between */
    attempt_lines_sink *emit; /* takes records without a header, whose texts are not yet cut */
    void (*on_missed_end)(void *context, const struct missed_end *missed);
    void (*on_end)(void *context, const struct record *attempt); /* optional: one that was seen */
    void *context;
};

void changes_report(const struct changes *changes);

#endif
