#include "query/api/findings.h"

#include <stdlib.h>

static json_object *name_rule(const struct rule *rule)
{
    json_object *entry = reply_object();

    reply_put(entry, "name", reply_text(rule->name));
    reply_put(entry, "title", reply_text(rule->title));
    return entry;
}

static void describe(const struct verdict *verdict, json_object *entry)
{
    static const char *const stakes[] = {
        [STAKE_AFFECTED] = "affected", [STAKE_RESERVED] = "reserved", [STAKE_WASTED] = "wasted"};

    reply_put(entry, "evidence", reply_text(verdict->evidence));
    reply_put(entry, "advice", reply_text(verdict->advice));
    reply_put(entry, "host_id", reply_text(verdict->host));
    reply_put(entry, "value", reply_real(verdict->value, 2));
    reply_put(entry, "threshold", reply_real(verdict->threshold, 2));
    reply_put(entry, "stake", reply_text(stakes[verdict->stake]));
    reply_put(entry, "core_hours", reply_real(verdict->core_hours, 4));
    reply_put(entry, "gpu_hours", reply_real(verdict->gpu_hours, 4));
    reply_put(entry, "memory_gib_hours", reply_real(verdict->memory_gib_hours, 4));

    json_object *lines = reply_put(entry, "sbatch", reply_array());
    for (size_t i = 0; i < verdict->option_count; i++) {
        char *line = memory_printf("#SBATCH %s", verdict->options[i]);

        reply_append(lines, reply_text(line));
        free(line);
    }
}

void findings_put(const struct diagnosis *diagnosis, json_object *entry)
{
    json_object *findings = reply_put(entry, "findings", reply_array());
    json_object *unchecked = reply_put(entry, "unchecked", reply_array());

    for (int i = 0; diagnosis != NULL && i < RULE_COUNT; i++) {
        const struct verdict *verdict = &diagnosis->verdicts[i];

        if (verdict->status == VERDICT_FOUND)
            describe(verdict, reply_append(findings, name_rule(diagnosis_rules[i])));
        if (verdict->status == VERDICT_UNCHECKED)
            reply_put(reply_append(unchecked, name_rule(diagnosis_rules[i])), "reason",
                      reply_text(verdict->reason));
    }
}
