/* The inside of `struct store`, and its transactions. Only lib/store includes this. */
#ifndef GRIDLOG_STORE_DB_INTERNAL_H
#define GRIDLOG_STORE_DB_INTERNAL_H

#include "lib/store/db/job_row.h"

struct known_partition {
    const struct kind *kind;
    int64_t day;
    int64_t retry_at; /* on the steady clock; never, if it exists */
};

struct store {
    struct db *db;
    void *hosts; /* a tree of those whose ids are known */
    VECTOR(struct known_partition) partitions;
    struct reliance reliance;
    int64_t *known_defaults; /* a cache of sample_rows.c; may be NULL */
    int64_t known_defaults_reload;
    struct acl *acl; /* NULL unless it was narrowed */
};

/* Opens it, whatever it holds. */
struct store *store_connect(const char *location, enum store_mode mode, struct error *error);

/*
 * On PostgreSQL, acts as the role that owns the store, if it may. Tables that a superuser made as
 * itself would be closed to the loader and the granted roles. store_open does so for every writer.
 */
void store_become_owner(struct store *store);

/* Undoes that on PostgreSQL, for a statement that needs the rights of whoever connected. */
void store_become_caller(struct store *store);

/* Whether it is empty, or a store of this version or an older one. */
MUST_CHECK bool store_check_ours(struct store *store, int64_t version, struct error *error);

/* A transaction, if the schema is the one that this program knows. A failure rolls it back. */
MUST_CHECK bool store_begin_writing(struct store *store, struct error *error);
MUST_CHECK bool store_end_writing(struct store *store, struct error *error);

/* The same, but beside the loaders, as db_begin_shared is. */
MUST_CHECK bool store_begin_shared(struct store *store, struct error *error);

/* Empties the cache of host ids. A rollback does, since it may have taken ids back. */
void store_forget_hosts(struct store *store);

/* Returns false. */
bool store_roll_back(struct store *store);

#endif
