/* The address check: whether the machine that sent a line may speak for the line's host. */
#ifndef GRIDLOG_RECORD_SENDERS_H
#define GRIDLOG_RECORD_SENDERS_H

#include "lib/config/config.h"
#include "lib/record/record.h"

/* What gridlog-relay.conf puts before a message, followed by its sender's address and a blank. */
#define SENDERS_RELAY_HEADER "<134>1 - - gridlog-relay - - - "

enum senders_need {
    SENDERS_OPTIONAL, /* a line with no sender is the administrator's own, as from an import */
    SENDERS_REQUIRED,
};

struct senders;

/* From the config's [senders]. Without its `addresses`, every line passes. */
struct senders *senders_open(const struct config *config, enum senders_need need,
                             struct error *error);

/* `header` is all of the raw line that comes before the record. */
MUST_CHECK bool senders_check(struct senders *senders, const char *header, size_t length,
                              const struct record *record, struct error *reason);

/* Takes NULL too. */
void senders_close(struct senders *senders);

#endif
