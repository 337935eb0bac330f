#include "lib/store/write/names.h"

#include <search.h>
#include <stdlib.h>
#include <string.h>

#include "lib/base/hostlist.h"
#include "lib/base/text.h"

struct list_lookup {
    struct names *names;
    int64_t cluster;
    id_list *ids; /* NULL if they are only wanted */
};

int64_t names_cluster(struct db *db, const char *name)
{
    static const char find_sql[] = "SELECT id FROM clusters WHERE name = ?1";
    const int64_t id = db_ask(db, find_sql, WITH(TEXT(name)));

    if (id != ABSENT)
        return id;
    db_run(db, "INSERT INTO clusters (name) VALUES (?1) ON CONFLICT DO NOTHING", WITH(TEXT(name)));
    return db_ask(db, find_sql, WITH(TEXT(name)));
}

static int compare_hosts(const void *left, const void *right)
{
    const struct known_host *a = left;
    const struct known_host *b = right;

    return a->cluster != b->cluster ? number_compare(a->cluster, b->cluster)
                                    : strcmp(a->name, b->name);
}

static int compare_pointed(const void *left, const void *right)
{
    return compare_hosts(*(struct known_host *const *)left, *(struct known_host *const *)right);
}

struct known_host *names_want_host(struct names *names, int64_t cluster, const char *name)
{
    const struct known_host key = {
        .cluster = cluster, .name = name, .id = ABSENT, .first_heard = NEVER};
    struct known_host *const *found = tfind(&key, &names->store->hosts, compare_hosts);

    if (found != NULL)
        return *found;

    struct known_host *host = memory_zeroed(1, sizeof *host + strlen(name) + 1);
    *host = key;
    host->name = memcpy(host + 1, name, strlen(name));
    memory_check(tsearch(host, &names->store->hosts, compare_hosts));
    VECTOR_PUSH(&names->wanted, host);
    return host;
}

/* Leaves wanted only those that the store lacks. */
static void read_wanted(struct names *names)
{
    struct db_bulk keys = {0};
    size_t missing = 0;

    for (size_t i = 0; i < names->wanted.count; i++)
        db_bulk_add(&keys, WITH(NUMBER(names->wanted.items[i]->cluster),
                                TEXT(names->wanted.items[i]->name)));

    struct db_rows *rows = db_query_each(names->store->db,
                                         "SELECT id, first_heard, coalesce(most_cpus, 0) FROM "
                                         "hosts WHERE cluster = ?1 AND name = ?2",
                                         &keys);
    while (db_next(rows)) {
        struct known_host *host = names->wanted.items[db_which(rows)];

        host->id = db_number(rows, 0);
        host->first_heard = db_number(rows, 1);
        host->cpus = db_number(rows, 2);
    }
    for (size_t i = 0; i < names->wanted.count; i++) {
        if (names->wanted.items[i]->id == ABSENT)
            names->wanted.items[missing++] = names->wanted.items[i];
    }
    names->wanted.count = missing;
}

void names_find_hosts(struct names *names)
{
    static const struct db_table table = {.name = "hosts", .columns = "cluster, name, first_heard"};
    struct db_bulk missing = {0};

    if (names->wanted.count == 0)
        return;
    VECTOR_SORT(&names->wanted, compare_pointed);
    read_wanted(names);
    for (size_t i = 0; i < names->wanted.count; i++)
        db_bulk_add(&missing, WITH(NUMBER(names->wanted.items[i]->cluster),
                                   TEXT(names->wanted.items[i]->name), NUMBER(NEVER)));
    db_insert_missing(names->store->db, &table, &missing);
    read_wanted(names);
    free((void *)names->wanted.items);
    memset(&names->wanted, 0, sizeof names->wanted);
}

int64_t names_host(struct names *names, int64_t cluster, const char *name)
{
    const struct known_host *host = names_want_host(names, cluster, name);

    names_find_hosts(names);
    return host->id;
}

static void look_up(void *context, const char *name)
{
    const struct list_lookup *lookup = context;

    if (lookup->ids != NULL)
        VECTOR_PUSH(lookup->ids, names_host(lookup->names, lookup->cluster, name));
    else
        names_want_host(lookup->names, lookup->cluster, name);
}

void names_list_hosts(struct names *names, int64_t cluster, const char *list, id_list *ids)
{
    struct error error;

    /* The kinds' checks let no wrong list in. */
    (void)!hostlist_expand(text_or_empty(list), look_up, &(struct list_lookup){names, cluster, ids},
                           &error);
}

void names_want_list(struct names *names, int64_t cluster, const char *list)
{
    names_list_hosts(names, cluster, list, NULL);
}

bool names_note_heartbeat(struct names *names, struct known_host *host, int64_t at, int64_t cpus)
{
    const bool has_more_cpus = cpus > host->cpus;

    if (!host->is_changed && (has_more_cpus || at < host->first_heard)) {
        host->is_changed = true;
        VECTOR_PUSH(&names->changed, host);
    }
    host->first_heard = number_min(host->first_heard, at);
    host->cpus = number_max(host->cpus, cpus);
    return has_more_cpus;
}

void names_write(struct names *names)
{
    static const struct db_table table = {
        "hosts", "id, cluster, name, first_heard, most_cpus", "id",
        "first_heard = min(old.first_heard, excluded.first_heard),"
        " most_cpus = nullif(max(coalesce(old.most_cpus, 0), excluded.most_cpus), 0)"};
    struct db_bulk bulk = {0};

    for (size_t i = 0; i < names->changed.count; i++) {
        struct known_host *host = names->changed.items[i];

        host->is_changed = false;
        db_bulk_add(&bulk, WITH(NUMBER(host->id), NUMBER(host->cluster), TEXT(host->name),
                                NUMBER(host->first_heard), NUMBER(host->cpus)));
    }
    db_upsert(names->store->db, &table, &bulk);
    free((void *)names->changed.items);
    memset(&names->changed, 0, sizeof names->changed);
}
