/*
 * Detects a sacct dump that was made in another time zone than the jobs in the store.
 * Loading it would count them twice, since the submit time is part of an attempt's key.
 */
#ifndef GRIDLOG_STORE_READ_ZONE_CHECK_H
#define GRIDLOG_STORE_READ_ZONE_CHECK_H

#include "lib/record/record.h"
#include "lib/store/db/store.h"

struct zone_check;

struct zone_clash {
    int64_t jobs; /* 0 if the zones agree, as far as can be told */

    /* One of them. */
    int64_t job;
    int64_t shift_ms; /* the dump's times less the store's */
    bool is_polled;   /* the store has it from the poller, not from an import */
};

/* The store must outlast the check. */
struct zone_check *zone_check_open(struct store *store);

void zone_check_add(struct zone_check *check, const struct record *line);

/* After the dump's last attempt. */
struct zone_clash zone_check_judge(struct zone_check *check);

/* Takes NULL too. */
void zone_check_close(struct zone_check *check);

#endif
