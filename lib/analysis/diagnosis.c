#include "lib/analysis/diagnosis.h"

#include <ctype.h>

#include "lib/analysis/rule.h"

#define RULE_ADDRESS(name) &rule_##name,

const struct rule *const diagnosis_rules[RULE_COUNT] = {RULES(RULE_ADDRESS)};

double diagnosis_weigh(const struct thresholds *limits, double core_hours, double gpu_hours)
{
    return core_hours + limits->gpu_cores * gpu_hours;
}

int diagnosis_find_rule(const char *name)
{
    for (int i = 0; i < RULE_COUNT; i++) {
        const char *known = diagnosis_rules[i]->name;
        const char *given = name;

        while (*known != '\0' && *known == (*given == '-' ? '_' : tolower((unsigned char)*given))) {
            known++;
            given++;
        }
        if (*known == '\0' && *given == '\0')
            return i;
    }
    return -1;
}

static void sum_waste(const struct job_stats *facts, const struct thresholds *limits,
                      struct diagnosis *diagnosis)
{
    double added = 0;
    double most = 0;

    for (int i = 0; i < RULE_COUNT; i++) {
        const struct verdict *verdict = &diagnosis->verdicts[i];
        const double weight = diagnosis_weigh(limits, verdict->core_hours, verdict->gpu_hours);

        if (verdict->status != VERDICT_FOUND)
            continue;
        diagnosis->is_judged = true;
        diagnosis->unused_memory_gib_hours += verdict->memory_gib_hours;
        if (verdict->stake != STAKE_WASTED)
            continue;
        if (diagnosis_rules[i]->adds_to_waste)
            added += verdict->core_hours;
        else
            diagnosis->wasted_core_hours = fmax(diagnosis->wasted_core_hours, verdict->core_hours);
        diagnosis->wasted_gpu_hours = fmax(diagnosis->wasted_gpu_hours, verdict->gpu_hours);
        if (weight > most) {
            most = weight;
            diagnosis->main_cause = i;
        }
    }
    diagnosis->wasted_core_hours =
        fmin(diagnosis->wasted_core_hours + added, facts->cpus * facts->seconds / 3600);
}

void diagnose(const struct job_stats *facts, const struct thresholds *limits,
              struct diagnosis *diagnosis)
{
    uint64_t explained = 0;

    *diagnosis = (struct diagnosis){.main_cause = -1};
    for (int i = 0; i < RULE_COUNT; i++) {
        const struct rule *rule = diagnosis_rules[i];
        struct hearing hearing = {facts, limits, &diagnosis->verdicts[i]};

        if (rule->takes_any_run || rule_can_judge_run(&hearing))
            rule->judge(&hearing);
        if (hearing.verdict->status == VERDICT_FOUND)
            explained |= rule->explains;
    }
    diagnosis->is_judged = diagnosis->verdicts[RULE_idle_cores].status != VERDICT_UNCHECKED;
    for (int i = 0; i < RULE_COUNT; i++) {
        if (explained >> i & 1)
            diagnosis->verdicts[i].status = VERDICT_CLEAR;
    }
    sum_waste(facts, limits, diagnosis);
}
