#include "lib/store/write/names.h"

#include <search.h>
#include <stdlib.h>
#include <string.h>

struct known_host {
    int64_t cluster;
    const char *name;
    int64_t id;
    int64_t first_heard; /* the store's is this or earlier */
    int64_t cpus;        /* the store's is this or more */
};

int64_t names_find_or_make(struct db *db, const char *find, const char *make,
                           struct db_arguments key)
{
    const int64_t id = db_ask(db, find, key);

    if (id != ABSENT)
        return id;
    db_run(db, make, key);
    return db_ask(db, find, key);
}

int64_t names_cluster(struct db *db, const char *name)
{
    return names_find_or_make(db, "SELECT id FROM clusters WHERE name = ?1",
                              "INSERT INTO clusters (name) VALUES (?1)", WITH(TEXT(name)));
}

static int compare_hosts(const void *left, const void *right)
{
    const struct known_host *a = left;
    const struct known_host *b = right;

    return a->cluster != b->cluster ? number_compare(a->cluster, b->cluster)
                                    : strcmp(a->name, b->name);
}

static struct known_host *learn_host(struct store *store, int64_t cluster, const char *name,
                                     int64_t heard)
{
    struct known_host *host = memory_zeroed(1, sizeof *host + strlen(name) + 1);

    *host = (struct known_host){cluster, memcpy(host + 1, name, strlen(name)), ABSENT, heard, 0};
    for (int tries = 0; tries < 2 && host->id == ABSENT; tries++) {
        struct db_rows *rows = db_query(
            store->db, "SELECT id, first_heard FROM hosts WHERE cluster = ?1 AND name = ?2",
            WITH(NUMBER(cluster), TEXT(name)));

        while (db_next(rows)) {
            host->id = db_number(rows, 0);
            host->first_heard = db_number(rows, 1);
        }
        if (host->id == ABSENT)
            db_run(store->db, "INSERT INTO hosts (cluster, name, first_heard) VALUES (?1, ?2, ?3)",
                   WITH(NUMBER(cluster), TEXT(name), NUMBER(heard)));
    }
    memory_check(tsearch(host, &store->hosts, compare_hosts));
    return host;
}

int64_t names_host(struct store *store, int64_t cluster, const char *name, int64_t heard)
{
    struct known_host *const *found =
        tfind(&(struct known_host){.cluster = cluster, .name = name}, &store->hosts, compare_hosts);
    struct known_host *host = found != NULL ? *found : learn_host(store, cluster, name, heard);

    if (heard < host->first_heard) {
        host->first_heard = heard;
        db_run(store->db, "UPDATE hosts SET first_heard = ?2 WHERE id = ?1 AND first_heard > ?2",
               WITH(NUMBER(host->id), NUMBER(heard)));
    }
    return host->id;
}

bool names_raise_cpus(struct store *store, int64_t cluster, const char *name, int64_t cpus)
{
    struct known_host *host = *(struct known_host **)tfind(
        &(struct known_host){.cluster = cluster, .name = name}, &store->hosts, compare_hosts);

    if (cpus <= host->cpus)
        return false;
    host->cpus = cpus;
    return db_run(store->db,
                  "UPDATE hosts SET most_cpus = ?2 WHERE id = ?1 AND coalesce(most_cpus, 0) < ?2",
                  WITH(NUMBER(host->id), NUMBER(cpus))) > 0;
}

int64_t names_submission(struct db *db, int64_t cluster, const char *name, const char *scope)
{
    return names_find_or_make(
        db, "SELECT id FROM batches WHERE cluster = ?1 AND name = ?2 AND scope = ?3",
        "INSERT INTO batches (cluster, name, scope) VALUES (?1, ?2, ?3)",
        WITH(NUMBER(cluster), TEXT(name), TEXT(scope)));
}
