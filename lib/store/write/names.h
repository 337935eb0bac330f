/* Finds or makes the ids of clusters, hosts and submissions, and notes each host's CPU count. */
#ifndef GRIDLOG_STORE_WRITE_NAMES_H
#define GRIDLOG_STORE_WRITE_NAMES_H

#include "lib/store/db/internal.h"

int64_t names_cluster(struct db *db, const char *name);

/* `heard` is the time of a heartbeat from it, or NEVER. The store remembers the answer. */
int64_t names_host(struct store *store, int64_t cluster, const char *name, int64_t heard);

/* Notes how many CPUs a host has, which names_host has named. True if that is the most so far. */
bool names_raise_cpus(struct store *store, int64_t cluster, const char *name, int64_t cpus);

/* The scope tells apart submissions of one name, such as two users'. */
int64_t names_submission(struct db *db, int64_t cluster, const char *name, const char *scope);

/* Runs `find`, and if it gives no id, `make` and then `find` again. */
int64_t names_find_or_make(struct db *db, const char *find, const char *make,
                           struct db_arguments key);

#endif
