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

void holders_see_process(struct holders *holders, const struct reader *reader, size_t card,
                         unsigned pid);

/* Sets a card's `jobs`, `job` and `job_how`. `split` is the set of cards in MIG mode. */
void holders_describe(const struct holders *holders, size_t card, uint64_t split,
                      struct record *line);

#endif
