/* Reads a source that can hang in a long-lived child process: the parent's side. */
#ifndef GRIDLOG_COLLECTOR_SAMPLER_WORKER_H
#define GRIDLOG_COLLECTOR_SAMPLER_WORKER_H

#include "collector/sampler/loop.h"
#include "collector/sampler/source.h"

struct worker;

/* `failure` is NULL if the source was read. `cpu_us` is what the child has used since last time. */
typedef void worker_answered(void *context, const struct error *failure, int64_t cpu_us);

/* It borrows every argument, and starts no process yet. */
struct worker *worker_open(struct loop *loop, const struct source *source, struct reader *reader,
                           struct sample *sample, worker_answered *answered, void *context);

/*
 * Has the child fill in the sample, starting one if there is none. If that succeeds, the loop
 * calls `answered` once, by the deadline. A child that is late, dies or sends garbage is killed.
 */
MUST_CHECK bool worker_ask(struct worker *worker, int64_t deadline_ms, struct error *error);

/* Ends the child until it is next asked. Not while an answer is awaited. */
void worker_rest(struct worker *worker);

/* Ends the child, without waiting for one that is stuck in the kernel. */
void worker_close(struct worker *worker);

#endif
