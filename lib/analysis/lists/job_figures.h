/* Reduces the analysis of an attempt to its row: totals, efficiencies, waste and findings. */
#ifndef GRIDLOG_ANALYSIS_JOB_FIGURES_H
#define GRIDLOG_ANALYSIS_JOB_FIGURES_H

#include "lib/analysis/job_analysis.h"
#include "lib/store/db/job_row.h"

/* It borrows texts from the analysis. The names of its findings are left to the bits. */
struct job_row job_figures_of(const struct job_analysis *analysis,
                              const struct thresholds *thresholds);

#endif
