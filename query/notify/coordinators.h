/* Lists who coordinates each account of a cluster, by [access] coordinators. */
#ifndef GRIDLOG_QUERY_NOTIFY_COORDINATORS_H
#define GRIDLOG_QUERY_NOTIFY_COORDINATORS_H

#include "lib/config/config.h"
#include "lib/store/read/acl.h"

struct coordinator {
    char account[ACL_NAME_MAX + 1];
    char user[ACL_NAME_MAX + 1];
};

typedef VECTOR(struct coordinator) coordinator_list;

/* By account and user, with no repeats. Free the items, also after a failure. */
MUST_CHECK bool coordinators_read(const struct config *config, struct store *store, int64_t cluster,
                                  coordinator_list *list, struct error *error);

#endif
