/*
 * Handles signals for a program that runs until SIGINT, SIGTERM or SIGHUP tells it to stop.
 * The program calls signals_block or signals_catch once, before it starts a thread.
 */
#ifndef GRIDLOG_BASE_SIGNALS_H
#define GRIDLOG_BASE_SIGNALS_H

#include <signal.h>
#include <stdint.h>

#include "lib/base/error.h"

#define SIGNAL_BIT(number) (1U << (number))

/*
 * Blocks those signals and `events`, so that none interrupts a system call. Events, among which
 * SIGHUP may be, do not ask for a stop; signals_take tells of them.
 */
MUST_CHECK bool signals_block(unsigned events, struct error *error);

/* Handles those signals instead, so that they do interrupt a wait. It also ignores SIGPIPE. */
void signals_catch(void);

/* Readable once a signal has come: for good if it was caught, else until it is collected. */
int signals_fd(void);

/* Collects the pending signals. True if any, now or earlier, asked for a stop. */
bool signals_stop_requested(void);

/* Whether this event has been collected since the last call. */
bool signals_take(int number);

/* Waits at most this long for any signal, and collects it. */
void signals_wait(int64_t ms);

/* Waits this long. False if a stop cut it short. */
bool signals_sleep(int64_t ms);

#endif
