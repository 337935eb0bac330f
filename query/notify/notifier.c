#include "query/notify/notifier.h"

#include <inttypes.h>
#include <stdlib.h>
#include <strings.h>

#include "lib/base/log.h"
#include "lib/base/signals.h"
#include "lib/base/text.h"
#include "lib/store/read/ticks.h"
#include "query/api/access/caller.h"
#include "query/notify/delivery.h"
#include "query/notify/message.h"

/* A program that hangs this often is left for the next run. */
#define MOST_TIMEOUTS 3

struct keyed_mark {
    char *key;
    struct mark mark;
};

struct notice {
    enum channel channel;
    char *to, *subject;
    struct document *body;
    json_object *event;
    const struct notice *after;
    VECTOR(struct keyed_mark) marks;
    bool is_sent;
};

static const char *const channel_names[] = {"mail", "command"};

bool notifier_read_clusters(const struct notifier *notifier, struct store *store,
                            notified_clusters *clusters, struct error *error)
{
    const struct request *request = notifier->request;
    const char *only = request_text(request, "cluster");
    grid_clusters all = {0};
    struct caller anyone;
    bool is_read = caller_as_user(&anyone, notifier->config, "nobody", PROOF_PROXY, error);

    grid_read_clusters(store, &all);
    for (size_t i = 0; is_read && i < all.count; i++) {
        const int64_t id = all.items[i].id;
        bool shares_users = false;

        if (only != NULL && strcmp(only, all.items[i].name) != 0)
            continue;
        for (size_t j = 0; j < anyone.grants.count; j++)
            shares_users |= anyone.grants.items[j].type == GRANT_OWNER &&
                            acl_grant_covers(&anyone.grants.items[j], &all, i);
        VECTOR_PUSH(clusters,
                    (struct notified_cluster){{store, id, request->now,
                                               ticks_polled_until(store, id, request->now),
                                               .thresholds = request->thresholds},
                                              memory_copy_text(all.items[i].name),
                                              shares_users});
    }
    if (is_read && only != NULL && clusters->count == 0)
        is_read = error_set_as(error, ERROR_NOT_FOUND, "the store has no cluster '%s'", only);
    caller_free(&anyone);
    grid_free_clusters(&all);
    return is_read;
}

void notifier_free_clusters(notified_clusters *clusters)
{
    for (size_t i = 0; i < clusters->count; i++)
        free(clusters->items[i].name);
    free(clusters->items);
}

static bool lists(const request_words *names, const char *name)
{
    for (size_t i = 0; name != NULL && *name != '\0' && i < names->count; i++) {
        if (strcasecmp(names->items[i], name) == 0)
            return true;
    }
    return false;
}

bool notifier_exempts(const struct notifier *notifier, const char *user, const char *account)
{
    return (user != NULL && !message_is_address(user)) || lists(&notifier->exempt_users, user) ||
           lists(&notifier->exempt_accounts, account);
}

bool notifier_uses(const struct notifier *notifier, enum channel channel)
{
    return channel == CHANNEL_MAIL || *notifier->config->notify.command != '\0';
}

static struct notice *plan(struct notifier *notifier, struct notice planned)
{
    struct notice *notice = memory_zeroed(1, sizeof *notice);

    *notice = planned;
    VECTOR_PUSH(&notifier->planned, notice);
    return notice;
}

static char *find_address(struct notifier *notifier, const char *user)
{
    const struct notify_config *config = &notifier->config->notify;

    if (user == NULL)
        return memory_copy_text(config->administrators);

    const char *listed = address_map_find(&notifier->addresses, user);
    if (listed != NULL || *config->domain == '\0' || strchr(user, '@') != NULL)
        return memory_copy_text(listed != NULL ? listed : user);
    return memory_printf("%s@%s", user, config->domain + (*config->domain == '@'));
}

struct notice *notifier_plan_mail(struct notifier *notifier, const char *user, char *subject,
                                  struct document *body)
{
    document_finish(body);
    return plan(notifier,
                (struct notice){CHANNEL_MAIL, find_address(notifier, user), subject, .body = body});
}

json_object *notifier_new_event(const struct notifier *notifier, const char *type, const char *key)
{
    json_object *event = reply_object();
    char id[17];

    snprintf(id, sizeof id, "%016" PRIx64, text_hash(key, strlen(key)));
    reply_put(event, "event", reply_text(type));
    reply_put(event, "event_id", reply_text(id));
    reply_put(event, "time", reply_time(notifier->request->now));
    return event;
}

struct notice *notifier_plan_event(struct notifier *notifier, json_object *event,
                                   const struct notice *after)
{
    return plan(notifier,
                (struct notice){CHANNEL_COMMAND,
                                .subject = memory_copy_text(reply_get_text(event, "summary")),
                                .event = event, .after = after});
}

static char *qualify(enum channel channel, const char *key)
{
    return memory_printf("%s %s", channel_names[channel], key);
}

struct mark notifier_recall(const struct notifier *notifier, enum channel channel, const char *key)
{
    char *qualified = qualify(channel, key);
    const struct mark mark = journal_get(notifier->journal, qualified);

    free(qualified);
    return mark;
}

void notifier_remember(const struct notifier *notifier, enum channel channel, const char *key,
                       struct mark mark)
{
    char *qualified = qualify(channel, key);

    journal_put(notifier->journal, qualified, mark);
    free(qualified);
}

void notice_remember(struct notice *notice, const char *key, struct mark mark)
{
    VECTOR_PUSH(&notice->marks, (struct keyed_mark){memory_copy_text(key), mark});
}

static bool deliver(const struct notify_config *config, const struct notice *notice,
                    const request_words *to, struct error *error)
{
    const bool is_mail = notice->channel == CHANNEL_MAIL;
    char *input = is_mail
                      ? message_write(config, to, notice->subject, notice->body)
                      : memory_printf("%s\n", json_object_to_json_string_ext(
                                                  notice->event, JSON_C_TO_STRING_NOSLASHESCAPE));
    const bool is_sent = is_mail ? delivery_send_mail(config, to, input, error)
                                 : delivery_send_event(config, input, error);

    free(input);
    return is_sent;
}

static json_object *describe(const struct notice *notice, bool is_whole)
{
    json_object *entry = reply_object();

    reply_put(entry, "channel", reply_text(channel_names[notice->channel]));
    reply_put(entry, "to", reply_text(notice->to));
    reply_put(entry, "subject", reply_text(notice->subject));
    if (notice->event != NULL)
        reply_put(entry, "event", json_object_get(notice->event));
    if (notice->body != NULL && is_whole) {
        reply_put(entry, "text", reply_text(notice->body->text));
        reply_put(entry, "html", reply_text(notice->body->html));
    }
    return entry;
}

static void send_notice(struct notifier *notifier, struct notice *notice)
{
    const bool can_try = notifier->timeouts[notice->channel] < MOST_TIMEOUTS &&
                         (notice->after == NULL || notice->after->is_sent) &&
                         !signals_stop_requested();
    request_words to = {0};
    struct error error;

    notice->is_sent = can_try && message_read_addresses(text_or_empty(notice->to), &to, &error) &&
                      (notifier->is_dry || deliver(&notifier->config->notify, notice, &to, &error));
    notifier->unsent += !notice->is_sent;
    if (can_try && !notice->is_sent) {
        notifier->timeouts[notice->channel] += error.code == ERROR_BUSY;
        log_say("cannot send '%s' to %s: %s", notice->subject,
                notice->to != NULL ? notice->to : "the command", error.message);
    }
    if (notice->is_sent)
        reply_append(notifier->messages, describe(notice, notifier->is_dry));
    request_free_words(&to);
}

bool notifier_send(struct notifier *notifier, struct error *error)
{
    bool can_remember = true;

    for (size_t i = 0; can_remember && i < notifier->planned.count; i++) {
        struct notice *notice = notifier->planned.items[i];

        send_notice(notifier, notice);
        for (size_t j = 0; notice->is_sent && j < notice->marks.count; j++)
            notifier_remember(notifier, notice->channel, notice->marks.items[j].key,
                              notice->marks.items[j].mark);
        can_remember = !notice->is_sent || journal_commit(notifier->journal, error);
    }
    notifier_discard(notifier);
    return can_remember;
}

void notifier_discard(struct notifier *notifier)
{
    while (notifier->planned.count > 0) {
        struct notice *notice = notifier->planned.items[--notifier->planned.count];

        for (size_t i = 0; i < notice->marks.count; i++)
            free(notice->marks.items[i].key);
        free(notice->marks.items);
        free(notice->to);
        free(notice->subject);
        document_close(notice->body);
        json_object_put(notice->event);
        free(notice);
    }
}
