/* Judges a page of attempts at once, so that on a server they share their round trips. */
#ifndef GRIDLOG_ANALYSIS_JOB_PAGE_H
#define GRIDLOG_ANALYSIS_JOB_PAGE_H

#include "lib/analysis/lists/job_figures.h"
#include "lib/store/read/job_rows.h"

#define JOB_PAGE_SIZE 1024

/* How many of these entries make a page: fewer if they have many nodes, which take memory. */
size_t job_page_length(const struct job_entry *entries, size_t count);

/* Makes an entry's row, to be freed, from its analysis. */
typedef struct job_row *job_row_maker(void *context, const struct job_entry *entry);

/* Gives a row to each entry that has none. `make` may be called for one several times. */
void job_page_judge(struct store *store, struct job_entry *entries, size_t count, int64_t now,
                    job_row_maker *make, void *context);

/* Fetches what job_analysis_open_unjudged reads of each, which lasts until lookups_end. */
void job_page_prefetch(struct store *store, const struct job_entry *entries, size_t count);

/* The digest of the thresholds, and of the code that applies them. */
int64_t job_page_rules(const struct thresholds *thresholds);

#endif
