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

bool citus_is_distributed(struct store *store);

/* Comes first in a transaction that changes distributed tables. */
void citus_begin_changes(struct store *store);

/* In such a transaction. Returns how many tables were not distributed before. */
int64_t citus_distribute_tables(struct store *store);

/* Adds the extension for columnar tables if it is missing, outside any transaction. */
MUST_CHECK bool citus_enable_columnar(struct store *store, struct error *error);

#endif
