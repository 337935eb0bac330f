#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "lib/analysis/health/visit.h"

#define KEY_SIZE 256

struct grouping {
    const struct visit *visit;
    json_object *groups;
    json_object *by_key;
};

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
         "and that nothing "
         "on the way rewrites lines."},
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

static void count(json_object *group, const char *key)
{
    reply_put(group, key, reply_number(reply_get_number(group, key) + 1));
}

static void add_reject(void *context, const struct delivery_reject *reject)
{
    struct grouping *grouping = context;
    char key[KEY_SIZE];

    if (!visit_is_in_window(grouping->visit, reject->at))
        return;
    make_key(key, reject->reason);

    json_object *group = reply_get(grouping->by_key, key);
    if (group == NULL) {
        group = reply_append(grouping->groups, reply_object());
        json_object_object_add(grouping->by_key, key, json_object_get(group));
        reply_put(group, "reason", reply_text(reject->reason));
        reply_put(group, "lines", reply_number(0));
        reply_put(group, "recovered", reply_number(0));
        reply_put(group, "newest", reply_time(reject->at));
        reply_put(group, "origin", reply_text(reject->origin));
        reply_put(group, "example", reply_text(reject->line));
    }
    count(group, "lines");
    if (is_recovered(grouping->visit->store, reject->line))
        count(group, "recovered");
}

static void report(json_object *reply, json_object *group)
{
    const int64_t lines = reply_get_number(group, "lines") - reply_get_number(group, "recovered");
    const char *reason = reply_get_text(group, "reason");
    const struct remedy *remedy = remedies;

    while (strstr(reason, remedy->reason) == NULL)
        remedy++;
    if (lines > 0)
        problems_remedy(problems_add(reply, SEVERITY_WARNING, "rejected", NULL, NULL,
                                     "%" PRId64 " line%s set aside: %s", lines,
                                     lines == 1 ? " was" : "s were", reason),
                        "%s", remedy->text);
}

void rejected_check(const struct visit *visit)
{
    struct grouping grouping = {visit, reply_put(visit->reply, "rejected", reply_array()),
                                reply_object()};

    delivery_visit_rejects(visit->store, visit->start, add_reject, &grouping);
    for (size_t i = 0; i < reply_length(grouping.groups); i++)
        report(visit->reply, reply_at(grouping.groups, i));
    json_object_put(grouping.by_key);
}
