/* Granting a PostgreSQL role read access to the store. */
#ifndef GRIDLOG_STORE_ADMIN_GRANTS_H
#define GRIDLOG_STORE_ADMIN_GRANTS_H

#include "lib/store/db/store.h"

/*
 * Lets a role read every table and view, present and future. A missing role is made, with no
 * password. One that could also write is refused.
 */
MUST_CHECK bool grants_grant(struct store *store, const char *role, bool *was_made,
                             struct error *error);

#endif
