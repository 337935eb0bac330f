/* Matches the nodes' summaries of a job id to the scheduler's attempts, despite wrong clocks. */
#ifndef GRIDLOG_ANALYSIS_MATCHING_H
#define GRIDLOG_ANALYSIS_MATCHING_H

#include "lib/analysis/incarnation.h"

struct match {
    incarnations own; /* by the node's name, and then oldest first */
    bool is_doubtful; /* lines that are or may be the attempt's could not be placed */
};

/* Finds the incarnations of an attempt that began by `now`. `record` is its merged record. */
struct match matching_read(struct store *store, int64_t cluster, const struct attempt_row *attempt,
                           const struct record *record, int64_t now);

/* For a job that only the nodes know: those of the newest use of that raw id. */
struct match matching_read_unlisted(struct store *store, int64_t cluster, int64_t job, int64_t now);

void matching_free(struct match *match);

/* In host_aliases.c. */
bool runs_list_host(const job_runs *runs, int64_t host);

/*
 * An incarnation's number is unique to its cgroup, whatever the host is called. Where a host that
 * no run lists shares one with another host, this gives both one `node`, and counts their totals
 * once. It leaves the incarnations sorted by node.
 */
void host_aliases_join(incarnations *all, const job_runs *runs);

/*
 * Hosts that the run does not list stand for listed ones that have no lines. If there are more of
 * them than that, this removes them and returns true. The incarnations are sorted by node.
 */
bool host_aliases_drop_surplus(incarnations *own, const struct job_run *run, int64_t node_count);

#endif
