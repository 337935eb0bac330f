/* Moves the archive's new lines, and the live lines that it lacks, into the store in batches. */
#ifndef GRIDLOG_LOAD_INTAKE_H
#define GRIDLOG_LOAD_INTAKE_H

#include "lib/config/config.h"
#include "rsyslog-module/load/live.h"

enum intake_progress {
    INTAKE_CAUGHT_UP,
    INTAKE_BEHIND,  /* there is more to load at once */
    INTAKE_STALLED, /* the store cannot be written, which has been said; nothing is lost */
};

struct intake;

/* It borrows its arguments. The rulebase may be NULL. The store is opened at the first step. */
struct intake *intake_open(const struct config *config, const char *rulebase, struct live *live,
                           struct error *error);

/* Commits at most one batch of new lines, and one of backfill. */
enum intake_progress intake_step(struct intake *intake);

/* Whether the archive could be read at the last step. */
bool intake_is_sound(const struct intake *intake);

void intake_close(struct intake *intake);

#endif
