#include "query/notify/coordinators.h"

#include <grp.h>
#include <pwd.h>
#include <stdlib.h>

#include "query/api/access/caller.h"
#include "query/api/request.h"

static void add_name(void *names, const char *name)
{
    VECTOR_PUSH((request_words *)names, memory_copy_text(name));
}

static void add_members(const char *name, request_words *users)
{
    const struct group *group = getgrnam(name);

    if (group == NULL)
        return;
    for (char *const *member = group->gr_mem; *member != NULL; member++)
        add_name(users, *member);

    const gid_t gid = group->gr_gid;
    setpwent();
    for (const struct passwd *user; (user = getpwent()) != NULL;) {
        if (user->pw_gid == gid)
            add_name(users, user->pw_name);
    }
    endpwent();
}

static int compare_names(const void *left, const void *right)
{
    return strcmp(*(char *const *)left, *(char *const *)right);
}

static int compare_coordinators(const void *left, const void *right)
{
    const struct coordinator *a = left;
    const struct coordinator *b = right;
    const int order = strcmp(a->account, b->account);

    return order != 0 ? order : strcmp(a->user, b->user);
}

/* The rights are those that the server would give, so nobody is mailed what they may not read. */
static bool add_accounts(const struct config *config, const char *user,
                         const grid_clusters *clusters, size_t index, coordinator_list *list,
                         struct error *error)
{
    struct caller caller;
    const bool is_known = caller_as_user(&caller, config, user, PROOF_PROXY, error);

    for (size_t i = 0; is_known && i < caller.grants.count; i++) {
        const struct grant *grant = &caller.grants.items[i];
        struct coordinator coordinator;

        memcpy(coordinator.account, grant->name, sizeof coordinator.account);
        memcpy(coordinator.user, caller.name, sizeof coordinator.user);
        if (grant->type == GRANT_ACCOUNT && acl_grant_covers(grant, clusters, index))
            VECTOR_PUSH(list, coordinator);
    }
    caller_free(&caller);
    return is_known;
}

static void drop_repeats(coordinator_list *list)
{
    size_t kept = 0;

    VECTOR_SORT(list, compare_coordinators);
    for (size_t i = 0; i < list->count; i++) {
        if (kept == 0 || compare_coordinators(&list->items[kept - 1], &list->items[i]) != 0)
            list->items[kept++] = list->items[i];
    }
    list->count = kept;
}

bool coordinators_read(const struct config *config, struct store *store, int64_t cluster,
                       coordinator_list *list, struct error *error)
{
    request_words named = {0};
    grid_clusters clusters = {0};
    size_t index = 0;
    bool is_read = caller_visit_coordinators(config, add_name, &named, error);

    grid_read_clusters(store, &clusters);
    while (index < clusters.count && clusters.items[index].id != cluster)
        index++;
    VECTOR_SORT(&named, compare_names);
    for (size_t i = 0, count = named.count; i < count; i++) {
        if (*named.items[i] == '@' && (i == 0 || strcmp(named.items[i], named.items[i - 1]) != 0))
            add_members(named.items[i] + 1, &named);
    }
    for (size_t i = 0; is_read && index < clusters.count && i < named.count; i++) {
        if (*named.items[i] != '@' && acl_takes_name(named.items[i]))
            is_read = add_accounts(config, named.items[i], &clusters, index, list, error);
    }
    drop_repeats(list);
    grid_free_clusters(&clusters);
    request_free_words(&named);
    return is_read;
}
