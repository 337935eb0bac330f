/*
 * One run of `gridlog notify`. Each stage plans its notices from one snapshot of the store, and
 * they are sent once that is closed. A notice's marks go into the journal as soon as it is sent.
 */
#ifndef GRIDLOG_QUERY_NOTIFY_NOTIFIER_H
#define GRIDLOG_QUERY_NOTIFY_NOTIFIER_H

#include "lib/analysis/job_analysis.h"
#include "query/notify/address_map.h"
#include "query/notify/journal.h"
#include "query/notify/site.h"

enum channel { CHANNEL_MAIL, CHANNEL_COMMAND, CHANNEL_COUNT };

struct notice;

struct notifier {
    const struct config *config;
    const struct request *request;
    struct journal *journal;
    struct address_map addresses;
    request_words exempt_users, exempt_accounts;
    bool is_dry;
    bool previews_digest;

    VECTOR(struct notice *) planned;
    json_object *messages; /* what became of each, for the reply */
    int timeouts[CHANNEL_COUNT];
    size_t unsent;
};

/* A cluster of the store. */
struct notified_cluster {
    struct analysis_scope scope;
    char *name;
    bool shares_users; /* a name there means the same person as at the centre */
};

typedef VECTOR(struct notified_cluster) notified_clusters;

/* That of --cluster, or else all. Free them, also after a failure. */
MUST_CHECK bool notifier_read_clusters(const struct notifier *notifier, struct store *store,
                                       notified_clusters *clusters, struct error *error);
void notifier_free_clusters(notified_clusters *clusters);

/* Either may be NULL. */
bool notifier_exempts(const struct notifier *notifier, const char *user, const char *account);

/* Whether the config has the channel's program. */
bool notifier_uses(const struct notifier *notifier, enum channel channel);

/* To a user, or with NULL to the administrators. It takes over the subject and the body. */
struct notice *notifier_plan_mail(struct notifier *notifier, const char *user, char *subject,
                                  struct document *body);

/* An object with `event`, `event_id` and `time`. The id is the same if it has to be sent again. */
json_object *notifier_new_event(const struct notifier *notifier, const char *type, const char *key);

/* It takes over the event, which is sent only if `after` is NULL or was sent. */
struct notice *notifier_plan_event(struct notifier *notifier, json_object *event,
                                   const struct notice *after);

/* Each channel has marks of its own, so that one that fails repeats nothing on the other. */
struct mark notifier_recall(const struct notifier *notifier, enum channel channel, const char *key);
void notifier_remember(const struct notifier *notifier, enum channel channel, const char *key,
                       struct mark mark);
void notice_remember(struct notice *notice, const char *key, struct mark mark);

/* False only if the journal cannot be written, after which nothing more may be sent. */
MUST_CHECK bool notifier_send(struct notifier *notifier, struct error *error);
void notifier_discard(struct notifier *notifier);

#endif
