#include "lib/store/read/acl.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "lib/store/db/internal.h"

/* As far as an incarnation's beginning may lie from its attempt's run. */
#define SLACK_MS (5 * MINUTE_MS)

struct acl {
    const acl_grants *grants;

    /* Of the cluster that was last asked about. */
    int64_t cluster;
    const char *condition;
    const char *row_condition;
    const struct grant *owner;
};

bool acl_takes_name(const char *name)
{
    const size_t length =
        strspn(name, "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789._-@+$");

    return length > 0 && length <= ACL_NAME_MAX && name[length] == '\0';
}

void acl_narrow(struct store *store, const acl_grants *grants)
{
    free(store->acl);
    store->acl = grants != NULL ? memory_zeroed(1, sizeof *store->acl) : NULL;
    if (grants != NULL)
        store->acl->grants = grants;
}

bool acl_grant_covers(const struct grant *grant, const grid_clusters *clusters, size_t index)
{
    return *grant->cluster == '\0' || strcmp(grant->cluster, clusters->items[index].name) == 0 ||
           (grant->covers_only_cluster && clusters->count == 1);
}

static bool is_for(const struct grant *grant, const grid_clusters *clusters, int64_t cluster)
{
    for (size_t i = 0; i < clusters->count; i++) {
        if (clusters->items[i].id == cluster)
            return acl_grant_covers(grant, clusters, i);
    }
    return *grant->cluster == '\0';
}

/* Without a needless OR, so that a single grant is a range of an index. */
static const char *make_condition(struct store *store, const grid_clusters *clusters,
                                  const char *owner_column, const char *account_column)
{
    struct acl *acl = store->acl;
    const char *before = " AND (";
    bool sees_all = false;
    struct sql sql;
    FILE *out = sql_begin(&sql);

    acl->owner = NULL;
    for (size_t i = 0; i < acl->grants->count; i++) {
        const struct grant *grant = &acl->grants->items[i];

        if (!is_for(grant, clusters, acl->cluster))
            continue;
        sees_all |= grant->type == GRANT_EVERYTHING;
        if (grant->type == GRANT_EVERYTHING || !acl_takes_name(grant->name))
            continue;
        if (grant->type == GRANT_OWNER)
            acl->owner = grant;
        fprintf(out, "%s%s = '%s'", before,
                grant->type == GRANT_OWNER ? owner_column : account_column, grant->name);
        before = " OR ";
    }
    fputs(ftell(out) > 0 ? ")" : " AND 1 = 0", out);

    const char *condition = db_keep(store->db, sql_end(&sql));
    return sees_all ? "" : condition;
}

static struct acl *select_cluster(struct store *store, int64_t cluster)
{
    struct acl *acl = store->acl;
    grid_clusters clusters = {0};

    if (acl->condition != NULL && acl->cluster == cluster)
        return acl;
    acl->cluster = cluster;
    grid_read_clusters(store, &clusters);
    acl->condition = make_condition(store, &clusters, "owner", "account");
    acl->row_condition = make_condition(store, &clusters, "user_name", "account_name");
    grid_free_clusters(&clusters);
    return acl;
}

const char *acl_condition(struct store *store, int64_t cluster)
{
    return store->acl != NULL ? select_cluster(store, cluster)->condition : "";
}

const char *acl_row_condition(struct store *store, int64_t cluster)
{
    return store->acl != NULL ? select_cluster(store, cluster)->row_condition : "";
}

const char *acl_statement(struct store *store, int64_t cluster, const char *before,
                          const char *after)
{
    return db_keep(store->db,
                   memory_printf("%s%s%s", before, acl_condition(store, cluster), after));
}

const char *acl_owner(struct store *store, int64_t cluster)
{
    const struct grant *owner = store->acl != NULL ? select_cluster(store, cluster)->owner : NULL;

    return owner != NULL ? owner->name : NULL;
}

/* Job lines name no owner or account, and their id may have been another's at another time. */
bool acl_admits_job(struct store *store, int64_t cluster, int64_t job, int64_t uid, int64_t began)
{
    if (*acl_condition(store, cluster) == '\0')
        return true;
    if (store->acl->owner != NULL && uid != ABSENT && uid == store->acl->owner->uid)
        return true;

    char *ident = memory_printf("j%" PRId64, job);
    const char *sql = acl_statement(store, cluster,
                                    "SELECT 1 FROM results WHERE +cluster = ?1 AND ident = ?2"
                                    " AND started <= ?3 AND +settled >= ?4",
                                    " LIMIT 1");
    const bool is_seen = db_ask(store->db, sql,
                                WITH(NUMBER(cluster), TEXT(ident), NUMBER(began + SLACK_MS),
                                     NUMBER(began - SLACK_MS))) != ABSENT;
    free(ident);
    return is_seen;
}

bool acl_shows_all(struct store *store, int64_t cluster)
{
    return *acl_condition(store, cluster) == '\0';
}
