/* Finds a uid's name in a child process, because NSS can hang and its modules are heavy. */
#ifndef GRIDLOG_COLLECTOR_DAEMON_CONTROL_NAME_LOOKUP_H
#define GRIDLOG_COLLECTOR_DAEMON_CONTROL_NAME_LOOKUP_H

#include <sys/types.h>

#include "collector/sampler/loop.h"

struct name_lookup;

/*
 * NULL if no child could be started. Otherwise `done` is called once, from the loop, with "" if
 * no name came in time; the lookup is gone by then.
 */
struct name_lookup *name_lookup_start(struct loop *loop, uid_t uid,
                                      void (*done)(void *context, const char *name), void *context);

void name_lookup_cancel(struct name_lookup *lookup);

#endif
