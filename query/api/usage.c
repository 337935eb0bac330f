/* Answers the query `usage`: jobs and core time by account or user. */
#include "lib/store/read/usage.h"

#include "query/api/reads.h"

static const struct flag parameters[] = {
    {.name = "by", .value = "GROUP", .help = "account, the default, or user"},
    {0},
};

const struct api_read api_usage = {"usage", read_usage, .parameters = parameters};

/* Of the cluster's core time, which is not known to a caller who sees only some jobs. */
static void put_shares(const usage_groups *groups, json_object *reply)
{
    const bool is_partial = json_object_get_boolean(reply_get(reply, "partial"));
    json_object *shares = reply_put(reply, "share_pct", reply_array());
    wide_int total = 0;

    for (size_t i = 0; i < groups->count; i++)
        total += number_max(groups->items[i].of[USAGE_CORE_SECONDS], 0);
    for (size_t i = 0; i < groups->count; i++) {
        const int64_t own = groups->items[i].of[USAGE_CORE_SECONDS];

        reply_append(shares, is_partial || own == ABSENT
                                 ? NULL
                                 : reply_decimal(number_divide((wide_int)own * 1000, total), 1));
    }
}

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
    put_shares(&groups, reply);
    usage_free(&groups);
    return reply;
}
