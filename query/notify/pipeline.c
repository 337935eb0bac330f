/*
 * Tells the administrators when the verdict of `doctor` changes, and of each further check that
 * fails while it is bad. The mark has the start of the bad spell, and the severity that was told.
 */
#include <inttypes.h>
#include <stdlib.h>

#include "lib/analysis/health/health.h"
#include "lib/base/text.h"
#include "query/api/reads.h"
#include "query/notify/stages.h"

#define MOST_LISTED 20

struct verdict_change {
    const struct health_report *health;
    enum severity least; /* that counts as bad */
    struct mark mark;
    char *key;
    char *summary;
};

static bool is_bad(const struct verdict_change *change, const struct health_problem *problem)
{
    return problem->severity >= change->least;
}

static char *key_of(const struct verdict_change *change, const struct health_problem *problem)
{
    return memory_printf("%s check %s %s", change->key, problem->check,
                         text_or_empty(problem->cluster));
}

static bool is_new(const struct notifier *notifier, enum channel channel,
                   const struct verdict_change *change, const struct health_problem *problem)
{
    char *key = key_of(change, problem);
    const bool is_told = notifier_recall(notifier, channel, key).at == change->mark.at;

    free(key);
    return is_bad(change, problem) && !is_told;
}

static char *tell_problem(const struct health_problem *problem)
{
    const bool has_hosts = problem->hosts != NULL;

    return memory_printf("%s%s%s%s%s", document_excerpt(problem->hosts, 80).text,
                         has_hosts && problem->cluster != NULL ? " of " : "",
                         text_or_empty(problem->cluster),
                         has_hosts || problem->cluster != NULL ? ": " : "", problem->text);
}

static struct notice *plan_mail(struct notifier *notifier, const struct verdict_change *change)
{
    const struct health_report *health = change->health;
    const int64_t now = notifier->request->now;
    struct document *body = document_open();
    size_t listed = 0;

    if (change->mark.count == SEVERITY_OK) {
        document_add(body, BLOCK_TITLE, "%s", change->summary);
        document_add(body, BLOCK_PARAGRAPH, "The trouble was first seen at %s, %s ago.",
                     site_time(change->mark.at).text,
                     site_duration((double)(now - change->mark.at) / 1000).text);
    } else {
        document_add(body, BLOCK_TITLE, "gridlog's pipeline is %s",
                     health->status == SEVERITY_CRITICAL ? "in a critical state" : "not well");
        document_add(body, BLOCK_PARAGRAPH,
                     "Since %s. Jobs whose lines are late or missing get no alerts.",
                     site_time(change->mark.at).text);
    }
    for (int severity = SEVERITY_CRITICAL; severity >= SEVERITY_WARNING; severity--) {
        for (size_t i = 0; i < health->problems.count; i++) {
            const struct health_problem *problem = &health->problems.items[i];

            if ((int)problem->severity != severity || listed++ >= MOST_LISTED)
                continue;

            char *text = tell_problem(problem);
            document_add(body, BLOCK_FINDING, "%s: %s",
                         severity == SEVERITY_CRITICAL ? "Critical" : "Warning", problem->check);
            document_add(body, BLOCK_PARAGRAPH, "%s", text);
            document_add(body, BLOCK_PARAGRAPH, "%s", problem->remedy);
            free(text);
        }
    }
    document_link(body, "Open the pipeline's page",
                  site_url(notifier->config, (struct page){.type = "health"}));
    document_rule(body);
    document_add(body, BLOCK_NOTE, "Checked at %s. 'gridlog doctor' lists everything.",
                 site_time(now).text);
    return notifier_plan_mail(notifier, NULL, memory_printf("[gridlog] %s", change->summary), body);
}

static struct notice *plan_event(struct notifier *notifier, const struct verdict_change *change,
                                 const struct health_problem *first_new)
{
    const struct health_report *health = change->health;
    char *id = memory_printf("%s %" PRId64 " %" PRId64 " %" PRId64 " %s", change->key,
                             change->mark.at, change->mark.count, change->mark.flags,
                             first_new != NULL ? first_new->check : "");
    json_object *event =
        notifier_new_event(notifier, change->mark.count > 0 ? "pipeline" : "recovery", id);

    reply_put(event, "summary", reply_text(change->summary));
    reply_put(event, "status", reply_text(health_status_names[health->status]));
    reply_put(event, "since", reply_time(change->mark.at));

    json_object *problems = reply_put(event, "problems", reply_array());
    for (size_t i = 0; i < health->problems.count; i++) {
        const struct health_problem *problem = &health->problems.items[i];

        if (problem->severity != SEVERITY_OK)
            reply_append(problems, doctor_describe_problem(problem));
    }
    free(id);
    return notifier_plan_event(notifier, event, NULL);
}

static char *summarize(const struct verdict_change *change, const struct health_problem *lead)
{
    if (lead == NULL)
        return memory_copy_text(change->health->status == SEVERITY_OK
                                    ? "The pipeline is well again"
                                    : "The pipeline is no longer critical");

    char *text = tell_problem(lead);
    char *summary =
        memory_printf("Pipeline %s: %s", health_status_names[change->health->status], text);
    free(text);
    return summary;
}

static void plan_for(struct notifier *notifier, enum channel channel, struct verdict_change change)
{
    const struct health_report *health = change.health;
    const struct mark told = notifier_recall(notifier, channel, change.key);
    const struct health_problem *worst = NULL, *worst_new = NULL;

    change.mark = (struct mark){told.count > 0 ? told.at : notifier->request->now,
                                health->status >= change.least ? health->status : SEVERITY_OK,
                                told.flags + 1};
    for (size_t i = 0; i < health->problems.count; i++) {
        const struct health_problem *problem = &health->problems.items[i];

        if (worst == NULL && is_bad(&change, problem) && problem->severity == health->status)
            worst = problem;
        if (is_new(notifier, channel, &change, problem) &&
            (worst_new == NULL || problem->severity > worst_new->severity))
            worst_new = problem;
    }
    if (change.mark.count == told.count && worst_new == NULL)
        return;
    change.summary = summarize(&change, change.mark.count != told.count ? worst : worst_new);

    struct notice *notice = channel == CHANNEL_MAIL ? plan_mail(notifier, &change)
                                                    : plan_event(notifier, &change, worst_new);
    notice_remember(notice, change.key, change.mark);
    for (size_t i = 0; i < health->problems.count; i++) {
        char *key = key_of(&change, &health->problems.items[i]);

        if (is_bad(&change, &health->problems.items[i]))
            notice_remember(notice, key, change.mark);
        free(key);
    }
    free(change.summary);
}

static void plan(struct notifier *notifier, const struct health_report *health)
{
    const struct notify_config *config = &notifier->config->notify;
    const char *cluster = request_text(notifier->request, "cluster");
    const struct verdict_change change = {
        health, (enum severity)config->pipeline,
        .key = memory_printf("pipeline of %s", cluster != NULL ? cluster : "*")};

    if (*config->administrators != '\0')
        plan_for(notifier, CHANNEL_MAIL, change);
    if (notifier_uses(notifier, CHANNEL_COMMAND))
        plan_for(notifier, CHANNEL_COMMAND, change);
    free(change.key);
}

bool pipeline_plan(struct notifier *notifier, struct store *store, struct error *error)
{
    struct health_report health;
    const bool is_checked = doctor_check(store, notifier->request, &health, error);

    if (is_checked)
        plan(notifier, &health);
    health_free(&health);
    return is_checked;
}

void pipeline_plan_store_fault(struct notifier *notifier, const struct error *fault)
{
    struct health_problem problem = {
        SEVERITY_CRITICAL, "store", .text = fault->message,
        .remedy = "Nothing can be read until the store can. Lines wait in the archive meanwhile."};

    plan(notifier,
         &(struct health_report){.status = SEVERITY_CRITICAL, .problems = {&problem, 1, 1}});
}
