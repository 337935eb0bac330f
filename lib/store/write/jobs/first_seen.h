/*
 * Counts submissions and jobs by when each first appeared under each user and account.
 * So a retry adds an attempt and nothing else.
 */
#ifndef GRIDLOG_STORE_WRITE_JOBS_FIRST_SEEN_H
#define GRIDLOG_STORE_WRITE_JOBS_FIRST_SEEN_H

#include "lib/store/write/writer.h"

/* An attempt joins or leaves its job, or its submission as a whole. */
struct membership_change {
    const struct attempt_row *attempt;
    const char *job_key;
    bool joins;
};

typedef VECTOR(struct membership_change) membership_changes;

/* Notes that an attempt's row is replaced. Either may be NULL. It borrows both. */
void first_seen_note(membership_changes *changes, const struct attempt_row *old,
                     const struct attempt_row *new);

/* After the attempts' rows have been written. It releases the changes. */
void first_seen_write(struct writer *writer, membership_changes *changes);

#endif
