/* `gridlog notify`: sends what is due, and remembers it. See gridlog-notify(8). */
#ifndef GRIDLOG_QUERY_NOTIFY_NOTIFY_H
#define GRIDLOG_QUERY_NOTIFY_NOTIFY_H

#include "query/api/request.h"

/* The reply lists what was sent, and is marked as failed if anything was not. */
json_object *notify(const struct request *request, struct error *error);

#endif
