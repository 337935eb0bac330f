/* Filling in the nodes and the course of facts whose run and allocation are set. */
#ifndef GRIDLOG_ANALYSIS_GATHER_H
#define GRIDLOG_ANALYSIS_GATHER_H

#include "lib/analysis/incarnation.h"
#include "lib/analysis/job_stats.h"

/* The facts borrow from the incarnations. `hosts` are those that the scheduler gave the job. */
void gather_nodes(struct job_stats *facts, struct store *store, const incarnations *own,
                  const grid_hosts *hosts);

/* One entry for the whole job, of which only totals are known. */
struct node_facts *gather_whole(struct job_stats *facts, enum origin origin, int64_t user_us,
                                int64_t system_us);
void gather_totals(struct node_facts *whole, double seconds, int64_t read_bytes,
                   int64_t write_bytes, int64_t peak_bytes);

#endif
