#include "lib/analysis/rule.h"

/* A batch script's shell, and srun or mpirun with its helper. */
#define LAUNCHERS 3

/* Accounting does not say whether its CPUs are cores, or threads of which half may rest. */
#define MOST_THREADS_PER_CORE 2

/* Enough cores for the busiest part of the run, if that few would be well used. */
static void suggest_cores(struct hearing *hearing, const struct cpu_use *use)
{
    const struct job_stats *facts = hearing->facts;
    const double cores = fmax(ceil(use->peak / use->nodes - 0.15), 1);
    const double held = use->cores / use->nodes;
    const double cpus_per_core = round(use->job_part * facts->cpus / use->cores);
    const double processes = rule_mean(hearing, JOB_PROCESSES);

    if (isnan(use->peak) || cores >= held ||
        100 * use->wanted < hearing->limits->cpu_use * cores * use->nodes)
        return;
    if (facts->asked_cpus <= cores * use->nodes) {
        rule_advise(hearing, "It was given more CPUs than it asked for. Leave out --exclusive, or "
                             "use a partition that shares nodes.");
        return;
    }
    rule_advise(hearing, "%s on each node would have done.", quantity_count(cores, "core").text);
    if (processes <= LAUNCHERS) {
        rule_suggest(hearing, "--ntasks=%.0f", use->nodes);
        rule_suggest(hearing, "--cpus-per-task=%.0f", cores * cpus_per_core);
    } else if (processes >= cores && use->nodes == 1) {
        rule_suggest(hearing, "--ntasks=1");
        rule_suggest(hearing, "--cpus-per-task=%.0f", cores * cpus_per_core);
        rule_advise(hearing,
                    "%s would have done; if its processes are MPI ranks, ask for that many "
                    "tasks instead.",
                    quantity_count(cores, "core").text);
    } else if (processes >= cores) {
        rule_suggest(hearing, "--ntasks=%.0f", cores * use->nodes);
        rule_suggest(hearing, "--cpus-per-task=%.0f", cpus_per_core);
    } else {
        return;
    }
    rule_keep_memory(hearing, cores / held);
}

static void judge(struct hearing *hearing)
{
    const struct job_stats *facts = hearing->facts;
    const double doubt = facts->origin == KNOWN_FROM_ACCOUNTING && facts->cpus > facts->node_count
                             ? MOST_THREADS_PER_CORE
                             : 1;

    if (!rule_can_use(hearing, FACT_CPU_PCT) || rule_feeds_gpus(hearing))
        return;

    const struct cpu_use use = rule_cpu_use(hearing);
    const double used_pct = 100 * use.wanted / use.cores;
    if (!(used_pct < hearing->limits->cpu_use))
        return;
    if (doubt * used_pct >= hearing->limits->cpu_use) {
        rule_cannot(hearing, "accounting counts threads, not cores");
        return;
    }
    rule_find(hearing, used_pct, hearing->limits->cpu_use, "On average it kept %s of %s busy (%s).",
              quantity_number(use.busy).text,
              quantity_count(use.cores, facts->origin == KNOWN_FROM_NODES ? "core" : "CPU").text,
              quantity_percent(100 * use.busy / use.cores).text);
    rule_advise(hearing, 100 * use.wanted < hearing->limits->cpu_use
                             ? "It mostly waited. Find out for what."
                             : "Ask for fewer cores, or give the program more tasks or threads.");
    rule_stake(hearing, STAKE_WASTED, use.job_part * (1 - doubt * used_pct / 100), 0);
    suggest_cores(hearing, &use);
}

const struct rule rule_idle_cores = {
    .name = "idle_cores",
    .title = "Idle cores",
    .judge = judge,
};
