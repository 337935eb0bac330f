/* Sends the lines of a period again, beside a shipper that may be running. */
#ifndef GRIDLOG_SHIP_RESEND_H
#define GRIDLOG_SHIP_RESEND_H

#include "rsyslog-module/ship/route.h"

struct resend {
    int64_t start; /* of the lines' `at`; both ends count */
    int64_t end;
    char **files; /* with none, the spool and the raw files that the config names are read */
    size_t file_count;
};

/* Prints what it sent. False unless all lines of the period were found and delivered. */
MUST_CHECK bool resend_run(const struct resend *resend, const struct config *config,
                           const struct route *route, struct error *error);

#endif
