/* A mail as sendmail takes it: its addresses, its headers, and its body in MIME. */
#ifndef GRIDLOG_QUERY_NOTIFY_MESSAGE_H
#define GRIDLOG_QUERY_NOTIFY_MESSAGE_H

#include "query/api/request.h"
#include "query/notify/document.h"

/* Whether it is an address or a user's name, and nothing that sendmail takes for more. */
bool message_is_address(const char *text);

/* Appends those of a list, in which "Name <address>" may stand too. A bad one is left out. */
MUST_CHECK bool message_read_addresses(const char *list, request_words *addresses,
                                       struct error *error);

/* The body may be NULL. Free it. */
char *message_write(const struct notify_config *config, const request_words *to,
                    const char *subject, struct document *body);

#endif
