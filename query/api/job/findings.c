/* The JSON of the rules' verdicts, with the text of their #SBATCH lines. */
#include <stdlib.h>

#include "lib/analysis/advice/advice.h"
#include "query/api/job/job_json.h"

static json_object *name_rule(const struct rule *rule)
{
    json_object *entry = reply_object();

    reply_put(entry, "name", reply_text(rule->name));
    reply_put(entry, "title", reply_text(rule->title));
    return entry;
}

static void append_own(json_object *array, char *text)
{
    reply_append(array, reply_text(text));
    free(text);
}

void findings_put_lines(const struct advice *advice, unsigned causes, json_object *entry)
{
    json_object *lines = reply_put(entry, "sbatch", reply_array());
    json_object *removed = reply_put(entry, "remove", reply_array());

    for (int name = 0; name < SBATCH_NAME_COUNT; name++) {
        const struct option_change *change = &advice->changes[name];

        if ((change->causes & causes) != 0 && change->is_removed)
            append_own(removed, memory_printf("--%s", sbatch_names[name]));
        else if ((change->causes & causes) != 0)
            append_own(lines, memory_printf("#SBATCH --%s=%s", sbatch_names[name], change->value));
    }
}

json_object *findings_describe(const struct verdict *verdict, int rule, const struct advice *advice)
{
    static const char *const impacts[] = {
        [IMPACT_AFFECTED] = "affected", [IMPACT_RESERVED] = "reserved", [IMPACT_WASTED] = "wasted"};
    json_object *entry = name_rule(diagnosis_rules[rule]);
    char *text = advice_explain(advice, verdict);

    reply_put(entry, "evidence", reply_text(verdict->evidence));
    reply_put(entry, "advice", reply_text(text));
    reply_put(entry, "host_id", reply_text(verdict->host));
    reply_put(entry, "value", reply_real(verdict->value, 2));
    reply_put(entry, "threshold", reply_real(verdict->threshold, 2));
    reply_put(entry, "stake", reply_text(impacts[verdict->impact]));
    reply_put(entry, "core_hours", reply_real(verdict->core_hours, 4));
    reply_put(entry, "gpu_hours", reply_real(verdict->gpu_hours, 4));
    reply_put(entry, "memory_gib_hours", reply_real(verdict->memory_gib_hours, 4));
    findings_put_lines(advice, advice_causes_of(&verdict->suggestion), entry);
    free(text);
    return entry;
}

/* `array` is NULL unless the verdicts are an array's. */
static void put_verdicts(const struct verdict verdicts[RULE_COUNT], const struct job_needs *needs,
                         const struct job_array *array, json_object *entry)
{
    json_object *findings = reply_put(entry, "findings", reply_array());
    json_object *unchecked = reply_put(entry, "unchecked", reply_array());
    struct advice advice;

    advice_make(&advice, needs);
    for (int i = 0; i < RULE_COUNT; i++) {
        if (verdicts[i].status == VERDICT_UNCHECKED)
            reply_put(reply_append(unchecked, name_rule(diagnosis_rules[i])), "reason",
                      reply_text(verdicts[i].reason));
        if (verdicts[i].status != VERDICT_FOUND)
            continue;

        json_object *finding = reply_append(findings, findings_describe(&verdicts[i], i, &advice));
        if (array != NULL) {
            json_object_object_del(finding, "memory_gib_hours");
            reply_put(finding, "id", reply_text(array->worst_task[i]));
            reply_put(finding, "tasks", reply_number(array->found_in[i]));
        }
    }
    advice_free(&advice);
}

void findings_put(const struct analysis_scope *scope, const struct job_analysis *analysis,
                  json_object *entry)
{
    const struct verdict *verdicts = analysis->diagnosis.verdicts;
    struct job_needs needs = {0};
    unsigned causes = 0;

    for (int i = 0; i < RULE_COUNT; i++)
        causes |=
            verdicts[i].status == VERDICT_FOUND ? advice_causes_of(&verdicts[i].suggestion) : 0;
    if (causes != 0)
        job_needs_add(&needs, scope, analysis);
    put_verdicts(verdicts, &needs, NULL, entry);
}

void findings_put_array(const struct job_array *array, json_object *entry)
{
    put_verdicts(array->verdicts, &array->needs, array, entry);
}
