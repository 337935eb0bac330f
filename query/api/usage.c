/* Answers the query `usage`: jobs and core time by account or user. */
#include "lib/store/read/usage.h"

#include "query/api/reads.h"

static const struct flag parameters[] = {
    {.name = "by", .value = "GROUP", .help = "account, the default, or user"},
    {0},
};

const struct api_read api_usage = {"usage", read_usage, .parameters = parameters};

json_object *read_usage(struct store *store, const struct request *request, struct error *error)
{
    static const char *const groupings[] = {
        [USAGE_BY_ACCOUNT] = "account", [USAGE_BY_USER] = "user", NULL};
    int grouping = USAGE_BY_ACCOUNT;
    usage_groups groups = {0};
    int64_t cluster;

    if (!request_choice(request, "by", groupings, &grouping, error))
        return NULL;

    json_object *reply = request_cluster(store, request, &cluster, error);
    if (reply == NULL)
        return NULL;
    usage_read(store, cluster, grouping, request->now, &groups);
    reply_put(reply, "group_kind", reply_text(grouping == USAGE_BY_USER ? "user" : "party"));
    request_put_partial(store, cluster, reply);
    reply_put(reply, "claimed_apart", json_object_new_boolean(usage_has_scheduler(store, cluster)));

    json_object *keys = reply_put(reply, "keys", reply_array());
    for (size_t i = 0; i < groups.count; i++)
        reply_append(keys, reply_text(groups.items[i].key));
    for (int column = 0; column < USAGE_COLUMN_COUNT; column++) {
        json_object *values = reply_put(reply, usage_column_names[column], reply_array());

        for (size_t i = 0; i < groups.count; i++)
            reply_append(values, reply_number(groups.items[i].of[column]));
    }
    usage_free(&groups);
    return reply;
}
