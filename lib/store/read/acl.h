/*
 * Access control: whose jobs a reader may see.
 * To a narrowed store, other people's attempts, usage, submissions and job lines are not there, so
 * no read can leak them, not even in an error. Hosts and the grid's counters stay whole.
 */
#ifndef GRIDLOG_STORE_READ_ACL_H
#define GRIDLOG_STORE_READ_ACL_H

#include "lib/store/read/grid.h"

#define ACL_NAME_MAX 64

enum grant_type { GRANT_OWNER, GRANT_ACCOUNT, GRANT_EVERYTHING };

struct grant {
    enum grant_type type;
    char cluster[ACL_NAME_MAX + 1]; /* empty for every cluster */
    char name[ACL_NAME_MAX + 1];    /* the owner or account */
    int64_t uid;                    /* the owner's, for jobs that only nodes know; or ABSENT */
    bool covers_only_cluster;       /* also a store's only cluster, whatever its name */
};

typedef VECTOR(struct grant) acl_grants;

/* Letters, digits and ._-@+$ only. A grant to any other name grants nothing. */
bool acl_takes_name(const char *name);

/* Whether it holds for one of a store's clusters. */
bool acl_grant_covers(const struct grant *grant, const grid_clusters *clusters, size_t index);

/* It borrows the grants. NULL makes the store whole again. */
void acl_narrow(struct store *store, const acl_grants *grants);

/* Whether no job of the cluster can be hidden. */
bool acl_shows_all(struct store *store, int64_t cluster);

/* The rest is for this folder. Each text lasts until the store is closed. */

/* Nothing, or " AND" and a condition on the columns `owner` and `account`. */
const char *acl_condition(struct store *store, int64_t cluster);

/* The same for the table `job_rows`. */
const char *acl_row_condition(struct store *store, int64_t cluster);

/* The statement, with that condition between its two parts. */
const char *acl_statement(struct store *store, int64_t cluster, const char *before,
                          const char *after);

/* The name whose work in the cluster is seen in every account. NULL if there is none. */
const char *acl_owner(struct store *store, int64_t cluster);

/* Whether the lines of a job's incarnation may be seen. */
bool acl_admits_job(struct store *store, int64_t cluster, int64_t job, int64_t uid, int64_t began);

#endif
