/* Decides when last week's digests are due, and to whom. */
#include <stdlib.h>

#include "lib/store/read/ticks.h"
#include "query/api/access/digest_choice.h"
#include "query/notify/coordinators.h"
#include "query/notify/digest_text.h"
#include "query/notify/stages.h"

/* After the week's end, so that it comes on Monday morning and has the late lines. */
#define DELAY_MS (7 * HOUR_MS)

struct mailing {
    struct notifier *notifier;
    struct digest digest;
    char *key;
    bool is_read;
};

static bool is_unsent(const struct mailing *mailing, enum channel channel, const char *key)
{
    return notifier_uses(mailing->notifier, channel) &&
           notifier_recall(mailing->notifier, channel, key).at == 0;
}

static struct mailing begin(struct notifier *notifier, const struct week *week,
                            enum digest_type type, const char *name, struct job_filter *filter)
{
    return (struct mailing){notifier,
                            {notifier->config, week, type, name, .filter = filter},
                            .key = memory_printf("digest %s %s %s %s", week->cluster->name,
                                                 week->span.labels[CALENDAR_WEEK],
                                                 digest_type_names[type], name)};
}

/* The week is read only for a digest that is still to be sent. */
static bool has_jobs(struct mailing *mailing)
{
    if (!mailing->is_read)
        mailing->digest.waste = week_read(mailing->digest.week, mailing->digest.filter);
    mailing->is_read = true;
    return mailing->digest.waste.by_job.total.jobs > 0;
}

/* With NULL, to the administrators. */
static void plan_mail(struct mailing *mailing, const char *user)
{
    struct notifier *notifier = mailing->notifier;
    char *key = memory_printf("%s to %s", mailing->key, user != NULL ? user : "*");

    if (is_unsent(mailing, CHANNEL_MAIL, key) && has_jobs(mailing)) {
        char *summary = digest_summarize(&mailing->digest);
        char *subject = memory_printf("[%s] %s", mailing->digest.week->cluster->name, summary);

        notice_remember(notifier_plan_mail(notifier, user, subject, digest_write(&mailing->digest)),
                        key, (struct mark){.at = notifier->request->now});
        free(summary);
    }
    free(key);
}

static void plan_event(struct mailing *mailing)
{
    struct notifier *notifier = mailing->notifier;

    if (!is_unsent(mailing, CHANNEL_COMMAND, mailing->key) || !has_jobs(mailing))
        return;

    json_object *event = notifier_new_event(notifier, "digest", mailing->key);
    digest_describe(&mailing->digest, event);
    notice_remember(notifier_plan_event(notifier, event, NULL), mailing->key,
                    (struct mark){.at = notifier->request->now});
}

static void end(struct mailing *mailing)
{
    if (mailing->is_read)
        week_free(&mailing->digest.waste);
    job_filter_free(mailing->digest.filter);
    free(mailing->key);
}

static bool plan_for_users(struct notifier *notifier, const struct week *week, struct error *error)
{
    struct waste users = week_rank(week, &(struct job_filter){0}, WASTE_BY_USER);
    bool is_read = true;

    for (size_t i = 0; is_read && i < users.groups.count; i++) {
        const struct waste_group *user = users.groups.items[i];
        struct job_filter filter = {0};
        struct mailing mailing = begin(notifier, week, DIGEST_OF_USER, user->key, &filter);
        bool is_wanted = false;

        job_filter_add(&filter, FILTER_USERS, user->key);
        if (!notifier_exempts(notifier, user->key, NULL) &&
            week_is_over(notifier, week, user, &filter))
            is_read =
                digest_choice_read(notifier->config->serve.keys, user->key, &is_wanted, error);
        if (is_read && is_wanted) {
            plan_mail(&mailing, user->key);
            plan_event(&mailing);
        }
        end(&mailing);
    }
    waste_free(&users);
    return is_read;
}

static bool plan_for_account(struct notifier *notifier, const struct week *week,
                             const struct coordinator *coordinators, size_t count,
                             struct error *error)
{
    struct job_filter filter = {0};
    struct mailing mailing =
        begin(notifier, week, DIGEST_OF_ACCOUNT, coordinators->account, &filter);
    bool is_read = true;

    job_filter_add(&filter, FILTER_ACCOUNTS, coordinators->account);
    for (size_t i = 0; is_read && i < count; i++) {
        const char *user = coordinators[i].user;
        bool is_wanted;

        is_read = digest_choice_read(notifier->config->serve.keys, user, &is_wanted, error);
        if (is_read && is_wanted && !notifier_exempts(notifier, user, NULL))
            plan_mail(&mailing, user);
    }
    plan_event(&mailing);
    end(&mailing);
    return is_read;
}

static bool plan_for_coordinators(struct notifier *notifier, const struct week *week,
                                  struct error *error)
{
    const struct analysis_scope *scope = &week->cluster->scope;
    coordinator_list list = {0};
    bool is_read = coordinators_read(notifier->config, scope->store, scope->cluster, &list, error);

    for (size_t first = 0, next = 0; is_read && first < list.count; first = next) {
        const char *account = list.items[first].account;

        while (next < list.count && strcmp(list.items[next].account, account) == 0)
            next++;
        if (!notifier_exempts(notifier, NULL, account))
            is_read = plan_for_account(notifier, week, list.items + first, next - first, error);
    }
    free(list.items);
    return is_read;
}

static void plan_for_administrators(struct notifier *notifier, const struct week *week)
{
    struct job_filter filter = {0};
    struct mailing mailing = begin(notifier, week, DIGEST_OF_CLUSTER, week->cluster->name, &filter);

    if (*notifier->config->notify.administrators != '\0')
        plan_mail(&mailing, NULL);
    plan_event(&mailing);
    end(&mailing);
}

/* While lines are held up, the week may lack some. */
static bool is_current(const struct week *week)
{
    const struct analysis_scope *scope = &week->cluster->scope;
    const struct tick_newest newest = ticks_find_newest(scope->store, scope->cluster, scope->now);

    return newest.at >= week->span.to && (!newest.was_live || !newest.is_stale) &&
           (scope->polled_until == 0 || scope->polled_until == scope->now);
}

/* The run that finds nothing left to send closes the week, and later ones do not read it. */
static bool plan_for_cluster(struct notifier *notifier, const struct week *week,
                             struct error *error)
{
    const size_t before = notifier->planned.count;
    char *key = memory_printf("digests done %s", week->cluster->name);
    const bool is_due =
        notifier->previews_digest ||
        (journal_get(notifier->journal, key).at != week->span.to && is_current(week));
    bool is_read = true;

    if (is_due) {
        plan_for_administrators(notifier, week);
        is_read = (!week->cluster->shares_users || plan_for_users(notifier, week, error)) &&
                  plan_for_coordinators(notifier, week, error) &&
                  store_check(week->cluster->scope.store, error);
    }
    if (is_due && is_read && notifier->planned.count == before)
        journal_put(notifier->journal, key, (struct mark){.at = week->span.to});
    free(key);
    return is_read;
}

/* A week that was over before digests were turned on is not sent. */
static bool was_watched(const struct notifier *notifier, const struct week *week)
{
    static const char key[] = "digests since";
    const int64_t now = notifier->request->now;
    const int64_t since = journal_get(notifier->journal, key).at;

    if (since == 0 || since > now)
        journal_put(notifier->journal, key, (struct mark){.at = now});
    return since != 0 && since < week->span.to;
}

bool digests_plan(struct notifier *notifier, struct store *store, struct error *error)
{
    const int64_t until = notifier->request->now - (notifier->previews_digest ? 0 : DELAY_MS) + 1;
    const calendar_parts weeks = calendar_cut(until - 22 * DAY_MS, until, 1U << CALENDAR_WEEK);
    struct week week = {NULL, weeks.items[weeks.count - 2], weeks.items[weeks.count - 3].from};
    const bool is_due = notifier->previews_digest || was_watched(notifier, &week);
    notified_clusters clusters = {0};
    bool is_read = notifier_read_clusters(notifier, store, &clusters, error);

    for (size_t i = 0; is_read && is_due && i < clusters.count; i++) {
        week.cluster = &clusters.items[i];
        is_read = plan_for_cluster(notifier, &week, error);
    }
    notifier_free_clusters(&clusters);
    free(weeks.items);
    return is_read;
}
