/* Answers the read `me`: who the caller is, and their role on each of the store's clusters. */
#include <string.h>

#include "lib/store/read/delivery.h"
#include "query/serve/exchange.h"

/* Returns the caller's role on it. */
static enum role describe_cluster(const struct caller *caller, const grid_clusters *clusters,
                                  size_t index, json_object *entry)
{
    static const enum role roles[] = {[GRANT_OWNER] = ROLE_USER,
                                      [GRANT_ACCOUNT] = ROLE_COORDINATOR,
                                      [GRANT_EVERYTHING] = ROLE_ADMINISTRATOR};
    json_object *accounts = reply_array();
    enum role role = caller->role == ROLE_OPERATOR ? ROLE_OPERATOR : ROLE_SUMMARY;

    for (size_t i = 0; i < caller->grants.count; i++) {
        const struct grant *grant = &caller->grants.items[i];

        if (!acl_grant_covers(grant, clusters, index))
            continue;
        role = roles[grant->type] > role ? roles[grant->type] : role;
        if (grant->type == GRANT_ACCOUNT)
            reply_append(accounts, reply_text(grant->name));
    }
    reply_put(entry, "name", reply_text(clusters->items[index].name));
    reply_put(entry, "role", reply_text(role_names[role]));
    reply_put(entry, "accounts", accounts);
    return role;
}

/* The role counts most, then being the configured cluster, then having more than imports. */
static int rank_cluster(struct store *store, const struct request *request,
                        const struct grid_cluster *cluster, enum role role)
{
    return 4 * (int)role + 2 * (strcmp(cluster->name, request->configured_cluster) == 0) +
           delivery_has_live_line(store, cluster->id);
}

/* Equal clusters go by their names' bytes, which no engine or order of arrival changes. */
static void put_clusters(struct store *store, const struct request *request, json_object *reply)
{
    json_object *entries = reply_put(reply, "clusters", reply_array());
    grid_clusters clusters = {0};
    const char *preferred = NULL;
    int best = 0;

    grid_read_clusters(store, &clusters);
    for (size_t i = 0; i < clusters.count; i++) {
        const struct grid_cluster *cluster = &clusters.items[i];
        const enum role role =
            describe_cluster(request->caller, &clusters, i, reply_append(entries, reply_object()));
        const int rank = rank_cluster(store, request, cluster, role);

        if (preferred == NULL || rank > best ||
            (rank == best && strcmp(cluster->name, preferred) < 0)) {
            preferred = cluster->name;
            best = rank;
        }
    }
    reply_put(reply, "preferred_cluster", reply_text(preferred));
    grid_free_clusters(&clusters);
}

static json_object *read_me(struct store *store, const struct request *request, struct error *error)
{
    static const char *const proofs[] = {"token", "munge", "proxy", "local"};
    const struct caller *caller = request->caller;
    json_object *reply = reply_new();
    int64_t id;
    json_object *chosen = request_cluster(store, request, &id, error);

    reply_put(reply, "name", reply_text(caller->name));
    reply_put(reply, "is_service", json_object_new_boolean(caller->is_service));
    reply_put(reply, "identified_by", reply_text(proofs[caller->proof]));
    reply_put(reply, "expires", reply_time(caller->expires));
    reply_put(reply, "role", reply_text(role_names[caller->role]));
    put_clusters(store, request, reply);
    reply_put(reply, "cluster", reply_text(reply_get_text(chosen, "cluster")));
    reply_put(reply, "version", reply_text(PACKAGE_VERSION));
    json_object_put(chosen);
    return reply;
}

const struct api_read api_me = {"me", .answer = read_me};
