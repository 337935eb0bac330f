/* Spreading a store over a Citus cluster. All of a host's samples and hours are on one worker. */
#ifndef GRIDLOG_STORE_ADMIN_CITUS_H
#define GRIDLOG_STORE_ADMIN_CITUS_H

#include "lib/store/db/store.h"

struct citus_layout {
    int64_t tables; /* that were not distributed before */
    int64_t shards; /* of each table */
    int64_t workers;
};

/* In one transaction, with the rows that are there. Loaders wait meanwhile. */
MUST_CHECK bool citus_distribute(struct store *store, struct citus_layout *layout,
                                 struct error *error);

#endif
