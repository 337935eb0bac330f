/*
 * Hands a mail to the site's sendmail, or an event to its command, under the config's deadline.
 * No shell is run. The program has called signals_block, with SIGCHLD as an event.
 */
#ifndef GRIDLOG_QUERY_NOTIFY_DELIVERY_H
#define GRIDLOG_QUERY_NOTIFY_DELIVERY_H

#include "query/api/request.h"

/* The error's code is ERROR_BUSY if the deadline passed. */
MUST_CHECK bool delivery_send_mail(const struct notify_config *config, const request_words *to,
                                   const char *message, struct error *error);
MUST_CHECK bool delivery_send_event(const struct notify_config *config, const char *json,
                                    struct error *error);

#endif
