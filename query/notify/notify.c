#include "query/notify/notify.h"

#include <stdlib.h>

#include "lib/base/log.h"
#include "lib/base/signals.h"
#include "query/api/access/caller.h"
#include "query/notify/message.h"
#include "query/notify/stages.h"

static bool check_addresses(const struct config *config, const char *key, const char *before,
                            const char *value, size_t most, struct error *error)
{
    char *list = memory_printf("%s%s", before, value);
    request_words addresses = {0};
    const bool is_sound =
        *value == '\0' || (message_read_addresses(list, &addresses, error) &&
                           ((addresses.count > 0 && addresses.count <= most) ||
                            error_set(error, "'%s' is not one mail address or domain", value)));

    request_free_words(&addresses);
    free(list);
    return is_sound || config_blame(config, "notify", key, error);
}

static bool check_config(const struct config *config, struct error *error)
{
    const struct notify_config *notify = &config->notify;

    return check_addresses(config, "administrators", "", notify->administrators, SIZE_MAX, error) &&
           check_addresses(config, "from", "", notify->from, 1, error) &&
           check_addresses(config, "domain", *notify->domain == '@' ? "user" : "user@",
                           notify->domain, 1, error);
}

static bool watches_pipeline(const struct notify_config *config)
{
    return config->pipeline > 0 && (*config->administrators != '\0' || *config->command != '\0');
}

/* What was planned from a store that then failed is dropped. */
static bool plan_stage(struct notifier *notifier, stage_function *plan, struct error *error)
{
    struct store *store = store_open(notifier->request->db, STORE_READ, error);
    bool is_planned = store != NULL && plan(notifier, store, error);

    if (store == NULL || !store_check(store, error)) {
        error->code = ERROR_STORE_FAILED;
        is_planned = false;
    }
    if (is_planned && plan == alerts_plan)
        caller_log_unlisted_clusters(notifier->config, store);
    store_close(store);
    if (!is_planned)
        notifier_discard(notifier);
    return is_planned;
}

static bool watch_pipeline(struct notifier *notifier, struct error *error)
{
    const bool is_planned = plan_stage(notifier, pipeline_plan, error);

    if (!is_planned && error->code == ERROR_STORE_FAILED)
        pipeline_plan_store_fault(notifier, error);
    return notifier_send(notifier, error) && is_planned;
}

/* The pipeline comes first, so that no fault in what users need keeps administrators unaware. */
static bool run_stages(struct notifier *notifier, struct error *error)
{
    const struct config *config = notifier->config;
    const bool previews = notifier->previews_digest;

    if (!previews && watches_pipeline(&config->notify) && !watch_pipeline(notifier, error))
        return false;
    if (!config_require(config, "access findings serve.keys serve.url", error) ||
        (*config->notify.addresses != '\0' &&
         !address_map_read(&notifier->addresses, config->notify.addresses, error)))
        return false;
    if (!previews && config->notify.alerts &&
        (!plan_stage(notifier, alerts_plan, error) || !notifier_send(notifier, error)))
        return false;
    return (!previews && !config->notify.digest) ||
           (plan_stage(notifier, digests_plan, error) && notifier_send(notifier, error));
}

static bool run(struct notifier *notifier, struct error *error)
{
    const struct notify_config *config = &notifier->config->notify;
    const bool only_looks = request_text(notifier->request, "dry-run") != NULL;
    struct error closing;

    /* A trial has its own journal, so that the real one begins with nothing sent. */
    notifier->journal = journal_open(config->state, config->dry_run ? "sent.dry-run" : "sent",
                                     notifier->previews_digest ? JOURNAL_BLANK
                                     : only_looks              ? JOURNAL_READ_ONLY
                                                               : JOURNAL_WRITE,
                                     notifier->request->now, error);
    if (notifier->journal == NULL && error->code == ERROR_BUSY)
        log_say("%s, and sends what is due", error->message);
    if (notifier->journal == NULL)
        return error->code == ERROR_BUSY;

    const bool has_run = signals_block(SIGNAL_BIT(SIGCHLD), error) && run_stages(notifier, error);
    return journal_close(notifier->journal, has_run ? error : &closing) && has_run &&
           (notifier->unsent == 0 ||
            error_set(error, "%zu %s not sent; the next run tries again", notifier->unsent,
                      notifier->unsent == 1 ? "message was" : "messages were"));
}

json_object *notify(const struct request *request, struct error *error)
{
    const struct notify_config *config = &request->centre->notify;
    struct notifier notifier = {request->centre, request,
                                .previews_digest = request_text(request, "preview-digest") != NULL};

    if (!check_config(request->centre, error))
        return NULL;
    notifier.is_dry =
        config->dry_run || notifier.previews_digest || request_text(request, "dry-run") != NULL;

    json_object *reply = reply_new();
    reply_put(reply, "now", reply_time(request->now));
    reply_put(reply, "dry_run", json_object_new_boolean(notifier.is_dry));
    notifier.messages = reply_put(reply, "messages", reply_array());
    request_split(config->exempt_users, ", \t", &notifier.exempt_users);
    request_split(config->exempt_accounts, ", \t", &notifier.exempt_accounts);
    if (!config->alerts && !config->digest && !watches_pipeline(config) &&
        !notifier.previews_digest)
        log_say("nothing is turned on under [notify] in %s; see gridlog-notify(8)",
                request->centre->path);
    else if (!run(&notifier, error))
        reply_fail(reply, error);
    free((void *)notifier.planned.items);
    address_map_free(&notifier.addresses);
    request_free_words(&notifier.exempt_users);
    request_free_words(&notifier.exempt_accounts);
    return reply;
}
