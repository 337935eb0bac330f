/* Finds or makes the ids of clusters and hosts, and notes when each host began and its CPU count.
 */
#ifndef GRIDLOG_STORE_WRITE_NAMES_H
#define GRIDLOG_STORE_WRITE_NAMES_H

#include "lib/store/db/internal.h"

/* The store remembers it until a rollback. */
struct known_host {
    int64_t cluster;
    const char *name;
    int64_t id;          /* ABSENT until names_find_hosts */
    int64_t first_heard; /* the store's is this or earlier */
    int64_t cpus;        /* the store's is this or more */
    bool is_changed;
};

/* One transaction's work on hosts. Zero all but the store to begin. */
struct names {
    struct store *store;
    VECTOR(struct known_host *) wanted;
    VECTOR(struct known_host *) changed;
};

int64_t names_cluster(struct db *db, const char *name);

/* The second takes a host list, which may be NULL. */
struct known_host *names_want_host(struct names *names, int64_t cluster, const char *name);
void names_want_list(struct names *names, int64_t cluster, const char *list);

/* Gives those that are wanted their ids. Loaders make hosts in one order, if each does so once. */
void names_find_hosts(struct names *names);

/* Each wants and finds. The second appends the ids. */
int64_t names_host(struct names *names, int64_t cluster, const char *name);
void names_list_hosts(struct names *names, int64_t cluster, const char *list, id_list *ids);

/* For a heartbeat of a host that has been found. True if its CPUs, or ABSENT, are the most so far.
 */
bool names_note_heartbeat(struct names *names, struct known_host *host, int64_t at, int64_t cpus);

/* Writes what was noted, under the lock on those hosts' samples. */
void names_write(struct names *names);

#endif
