/* The life of a child process that reads one source whenever it is asked. */
#ifndef GRIDLOG_COLLECTOR_SAMPLER_WORKER_CHILD_H
#define GRIDLOG_COLLECTOR_SAMPLER_WORKER_CHILD_H

#include <sys/types.h>

#include "collector/sampler/source.h"

/* Its end of the channel. Beside it the child keeps only the standard streams. */
#define WORKER_CHILD_CHANNEL 3

/* Call it straight after fork. The sample and the reader are the child's copies of the parent's. */
_Noreturn void worker_child_run(const struct source *source, struct reader *reader,
                                struct sample *sample, int channel, pid_t parent);

#endif
