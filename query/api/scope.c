#include "query/api/scope.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "lib/base/hostlist.h"

static bool keep_only(grid_clusters *clusters, const char *name)
{
    for (size_t i = 0; i < clusters->count; i++) {
        const struct grid_cluster found = clusters->items[i];

        if (strcmp(found.name, name) == 0) {
            clusters->items[i] = clusters->items[0];
            clusters->items[0] = found;
            while (clusters->count > 1)
                free(clusters->items[--clusters->count].name);
            return true;
        }
    }
    return false;
}

static bool offer(const grid_clusters *clusters, struct error *error)
{
    for (size_t i = 0; i < clusters->count; i++) {
        const size_t used = strlen(error->message);

        snprintf(error->message + used, sizeof error->message - used, "%s %s",
                 i == 0 ? "; choose with --cluster from" : ",", clusters->items[i].name);
    }
    return false;
}

bool scope_all(struct store *store, const struct request *request, grid_clusters *clusters,
               struct error *error)
{
    const char *name = request_text(request, "cluster");

    grid_read_clusters(store, clusters);
    if (name == NULL || clusters->count == 0 || keep_only(clusters, name))
        return true;
    error_set_as(error, ERROR_NOT_FOUND, "the store has no cluster '%s'", name);
    return offer(clusters, error);
}

json_object *scope_one(struct store *store, const struct request *request, int64_t *cluster,
                       struct error *error)
{
    const char *name = request_text(request, "cluster");
    grid_clusters clusters = {0};
    json_object *reply = NULL;
    bool found = scope_all(store, request, &clusters, error);

    if (found && clusters.count > 1 && !keep_only(&clusters, request->configured_cluster)) {
        error_set_as(error, ERROR_AMBIGUOUS_CLUSTER, "the store has several clusters");
        found = offer(&clusters, error);
    }
    if (found) {
        name = clusters.count > 0 ? clusters.items[0].name : name;
        *cluster = clusters.count > 0 ? clusters.items[0].id : ABSENT;
        reply = reply_new();
        reply_put(reply, "cluster", reply_text(name != NULL ? name : request->configured_cluster));
        reply_put(reply, "now", reply_time(request->now));
    }
    grid_free_clusters(&clusters);
    return reply;
}

static int compare_names(const void *left, const void *right)
{
    return strcmp(*(char *const *)left, *(char *const *)right);
}

static void add_name(void *context, const char *name)
{
    struct host_filter *filter = context;

    VECTOR_PUSH(&filter->names, memory_copy_text(name));
}

bool scope_read_filter(const struct request *request, struct host_filter *filter,
                       struct error *error)
{
    const char *list = request_text(request, "hosts");

    *filter = (struct host_filter){.is_set = list != NULL};
    if (list != NULL && !hostlist_expand(list, add_name, filter, error))
        return error_wrap(error, "--hosts");
    VECTOR_SORT(&filter->names, compare_names);
    return true;
}

bool scope_admits(const struct host_filter *filter, const char *host)
{
    return !filter->is_set ||
           (filter->names.count > 0 && bsearch(&host, filter->names.items, filter->names.count,
                                               sizeof host, compare_names) != NULL);
}

void scope_free_filter(struct host_filter *filter)
{
    for (size_t i = 0; i < filter->names.count; i++)
        free(filter->names.items[i]);
    free(filter->names.items);
}
