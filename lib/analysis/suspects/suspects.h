/* Finds the hosts that do worse than their peers, in the jobs of several users. */
#ifndef GRIDLOG_ANALYSIS_SUSPECTS_SUSPECTS_H
#define GRIDLOG_ANALYSIS_SUSPECTS_SUSPECTS_H

#include "lib/analysis/suspects/evidence.h"

#define SUSPECTS_PERIOD_MS (7 * DAY_MS)
#define EVIDENCE_EXAMPLES 3

struct evidence {
    const struct evidence_kind *kind;
    int64_t since;                       /* the start of the first job that blames the host */
    int64_t until;                       /* the end of the last */
    size_t jobs;                         /* that blame it */
    size_t of_jobs;                      /* that could have, since then */
    size_t users;                        /* of those that do */
    double figure;                       /* their median; NAN if the kind has none */
    int64_t examples[EVIDENCE_EXAMPLES]; /* raw job ids, newest first, and then 0 */
};

struct suspect {
    char *host;
    size_t users; /* of all its evidence */
    VECTOR(struct evidence) evidence;
};

typedef VECTOR(struct suspect) suspect_list;

/*
 * From the jobs that ran in [from, to), those with the most users first. It goes by the jobs that
 * the store shows, so one that is narrowed gives wrong answers.
 */
suspect_list suspects_read(const struct analysis_scope *scope, int64_t from, int64_t to);
void suspects_free(suspect_list *suspects);

/* Such as "12 of 14 jobs had a low clock, of 1.4 GHz". Free it. */
char *evidence_describe(const struct evidence *evidence);

#endif
