/* The JSON of the rules' verdicts, with the text of their #SBATCH lines. */
#include <stdlib.h>

#include "query/api/job_json.h"

static json_object *name_rule(const struct rule *rule)
{
    json_object *entry = reply_object();

    reply_put(entry, "name", reply_text(rule->name));
    reply_put(entry, "title", reply_text(rule->title));
    return entry;
}

static char *format_option(const struct sbatch_option *option)
{
    static const char *const prefixes[] = {[SBATCH_NODES] = "nodes=",
                                           [SBATCH_NTASKS] = "ntasks=",
                                           [SBATCH_CPUS_PER_TASK] = "cpus-per-task=",
                                           [SBATCH_GPUS] = "gres=gpu:"};
    const double value = option->value;

    switch (option->name) {
    case SBATCH_MEM:
        return value >= 9 * 1024 ? memory_printf("#SBATCH --mem=%.0fG", value / 1024)
                                 : memory_printf("#SBATCH --mem=%.0fM", value);
    case SBATCH_TIME:
        return memory_printf("#SBATCH --time=%02.0f:%02.0f:00", floor(value / 60), fmod(value, 60));
    case SBATCH_EXCLUDE:
        return memory_printf("#SBATCH --exclude=%s", option->host);
    default:
        return memory_printf("#SBATCH --%s%.0f", prefixes[option->name], value);
    }
}

static json_object *describe(const struct verdict *verdict, int rule, const struct job_array *array)
{
    static const char *const impacts[] = {
        [IMPACT_AFFECTED] = "affected", [IMPACT_RESERVED] = "reserved", [IMPACT_WASTED] = "wasted"};
    json_object *entry = name_rule(diagnosis_rules[rule]);

    reply_put(entry, "evidence", reply_text(verdict->evidence));
    reply_put(entry, "advice", reply_text(verdict->advice));
    reply_put(entry, "host_id", reply_text(verdict->host));
    reply_put(entry, "value", reply_real(verdict->value, 2));
    reply_put(entry, "threshold", reply_real(verdict->threshold, 2));
    reply_put(entry, "stake", reply_text(impacts[verdict->impact]));
    reply_put(entry, "core_hours", reply_real(verdict->core_hours, 4));
    reply_put(entry, "gpu_hours", reply_real(verdict->gpu_hours, 4));
    if (array == NULL)
        reply_put(entry, "memory_gib_hours", reply_real(verdict->memory_gib_hours, 4));

    json_object *lines = reply_put(entry, "sbatch", reply_array());
    for (size_t i = 0; i < verdict->options.count; i++) {
        char *line = format_option(&verdict->options.items[i]);

        reply_append(lines, reply_text(line));
        free(line);
    }
    if (array != NULL) {
        reply_put(entry, "id", reply_text(array->worst_task[rule]));
        reply_put(entry, "tasks", reply_number(array->found_in[rule]));
    }
    return entry;
}

void findings_put(const struct verdict verdicts[RULE_COUNT], const struct job_array *array,
                  json_object *entry)
{
    json_object *findings = reply_put(entry, "findings", reply_array());
    json_object *unchecked = reply_put(entry, "unchecked", reply_array());

    for (int i = 0; i < RULE_COUNT; i++) {
        if (verdicts[i].status == VERDICT_FOUND)
            reply_append(findings, describe(&verdicts[i], i, array));
        if (verdicts[i].status == VERDICT_UNCHECKED)
            reply_put(reply_append(unchecked, name_rule(diagnosis_rules[i])), "reason",
                      reply_text(verdicts[i].reason));
    }
}
