/* Groups the lines that the loader rejected by reason, and gives each group a remedy. */
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "lib/analysis/health/check.h"

#define KEY_SIZE 256

struct remedy {
    const char *reason; /* a part of it */
    const char *text;
};

static const struct remedy remedies[] = {
    {"a newer gridlog", "Upgrade gridlog at the centre, then run 'gridlog load' on the archive."},
    {"the line is cut", "Resend what is missing. If it goes on, make maxMessageSize at least 4k in "
                        "each rsyslog on the way, and check that the archive's disk has room."},
    {"[senders]", "If the sender is genuine, list it under [senders] in gridlog.conf, then run "
                  "'gridlog load' on the archive. Else find out who holds its key."},
    {"not a gridlog line", "Something else reaches gridlog's ruleset or archive; --all shows "
                           "what. Send it elsewhere."},
    {"", "The example that --all prints shows the sender; check that it runs a release of gridlog, "
         "and that nothing on the way rewrites lines."},
};

/* The reason without what it quotes, which differs from line to line. */
static void make_key(char key[KEY_SIZE], const char *reason)
{
    const char *first = strchr(reason, '\'');
    const char *last = strrchr(reason, '\'');

    if (first == last)
        snprintf(key, KEY_SIZE, "%s", reason);
    else
        snprintf(key, KEY_SIZE, "%.*s%s", (int)(first - reason), reason, last);
}

/* Whether a whole copy of the line has been loaded, as after a resend. */
static bool is_recovered(struct store *store, const char *line)
{
    const char *mark = strstr(line, " stream=");
    char *rest;

    if (mark == NULL)
        return false;

    const uint64_t stream = strtoull(mark + strlen(" stream="), &rest, 16);
    if (strncmp(rest, " seq=", strlen(" seq=")) != 0)
        return false;

    const int64_t seq = strtoll(rest + strlen(" seq="), &rest, 10);
    return *rest == ' ' && seq > 0 && delivery_has_line(store, stream, seq);
}

static void add_reject(void *check, const struct delivery_reject *reject)
{
    const struct check_context *context = check;
    struct health_report *health = context->health;
    char key[KEY_SIZE];
    size_t i = 0;

    if (!check_is_in_window(context, reject->at))
        return;
    make_key(key, reject->reason);
    while (i < health->rejected.count && strcmp(health->rejected.items[i].key, key) != 0)
        i++;
    if (i == health->rejected.count)
        VECTOR_PUSH(&health->rejected,
                    (struct health_rejects){
                        health_text(health, "%s", key), health_text(health, "%s", reject->reason),
                        health_text(health, "%s", reject->origin),
                        health_text(health, "%s", reject->line), .newest = reject->at});
    health->rejected.items[i].lines++;
    health->rejected.items[i].recovered += is_recovered(context->store, reject->line);
}

static void report(struct health_report *health, const struct health_rejects *group)
{
    const int64_t lines = group->lines - group->recovered;
    const struct remedy *remedy = remedies;

    while (strstr(group->reason, remedy->reason) == NULL)
        remedy++;
    if (lines > 0)
        health_add(health, SEVERITY_WARNING, "rejected",
                   health_text(health, "%" PRId64 " line%s set aside: %s", lines,
                               lines == 1 ? " was" : "s were", group->reason),
                   remedy->text);
}

void rejected_check(struct check_context *context)
{
    delivery_visit_rejects(context->store, context->start, add_reject, context);
    for (size_t i = 0; i < context->health->rejected.count; i++)
        report(context->health, &context->health->rejected.items[i]);
}
