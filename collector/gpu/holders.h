/* Which job holds which GPU. A set of cards has bit i for the device file of index i. */
#ifndef GRIDLOG_COLLECTOR_GPU_HOLDERS_H
#define GRIDLOG_COLLECTOR_GPU_HOLDERS_H

#include "collector/gpu/confinement.h"
#include "collector/sampler/sample.h"

struct holder {
    const struct node_job *job; /* good for one sample */
    int64_t incarnation;
    bool is_confined;   /* else its cards are those that it has been seen on */
    bool is_unreadable; /* its confinement, which is not asked for again */
    uint64_t cards;

    /* On cards that it shares, the use by its own processes. */
    int64_t busy_pct_sum; /* over the polls of each card since the last sample */
    int64_t polls;
    int64_t bytes; /* at the last poll */
};

/* Zero it to begin; free the list's items to end. */
struct holders {
    VECTOR(struct holder) list;
    bool logged_fault;
};

/* Updates the list from the sample's jobs. True if one of them is not confined, so that processes
 * matter. */
bool holders_follow(struct holders *holders, const struct reader *reader,
                    const struct sample *sample, const struct device_files *files);

/* Gives these cards to the process's job, unless that is confined. Returns its holder, or NULL. */
struct holder *holders_see_process(struct holders *holders, const struct reader *reader,
                                   uint64_t cards, unsigned pid);

/* The cards that several jobs hold. */
uint64_t holders_find_shared(const struct holders *holders);

/* Sets a card's `jobs`, `job` and `job_how`. `split` is the set of cards in MIG mode. */
void holders_describe(const struct holders *holders, size_t card, uint64_t split,
                      struct record *line);

#endif
