/* Lines of one node under several host names, or under another name than the scheduler's. */
#ifndef GRIDLOG_ANALYSIS_ALIASES_H
#define GRIDLOG_ANALYSIS_ALIASES_H

#include "lib/analysis/incarnation.h"

/*
 * An incarnation's number is unique to its cgroup, whatever the host is called. Where a host that
 * no run lists shares one with another host, this gives both one `node`, and counts their totals
 * once. It leaves the incarnations sorted by node.
 */
void aliases_join(incarnations *all, const job_runs *runs);

/*
 * Hosts that the run does not list stand for listed ones that have no lines. If there are more of
 * them than that, this removes them and returns true. The incarnations are sorted by node.
 */
bool aliases_drop_surplus(incarnations *own, const struct job_run *run, int64_t node_count);

#endif
