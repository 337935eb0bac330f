/* For commands that go on until they are told to stop: SIGINT, SIGTERM or SIGHUP. */
#ifndef GRIDLOG_QUERY_CLI_STOP_H
#define GRIDLOG_QUERY_CLI_STOP_H

#include <stdbool.h>
#include <stdint.h>

/* Catches those signals, and ignores SIGPIPE. */
void stop_listen(void);

bool stop_is_asked(void);

/* Readable from the moment that a stop is asked. */
int stop_descriptor(void);

/* Waits this long, or for ever if it is negative. False if a stop cut it short. */
bool stop_sleep(int64_t ms);

#endif
