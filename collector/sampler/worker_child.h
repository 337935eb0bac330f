/* The child's side of a worker: it reads one source whenever the parent asks. */
#ifndef GRIDLOG_COLLECTOR_SAMPLER_WORKER_CHILD_H
#define GRIDLOG_COLLECTOR_SAMPLER_WORKER_CHILD_H

#include "collector/sampler/source.h"

/* Call it straight after fork. The sample and the reader are the child's copies of the parent's. */
_Noreturn void worker_child_run(const struct source *source, struct reader *reader,
                                struct sample *sample, int channel);

#endif
