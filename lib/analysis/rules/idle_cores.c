/* Finds a job that keeps too few of its cores busy. */
#include "lib/analysis/rule.h"

/* A batch script's shell, and srun or mpirun with its helper. */
#define LAUNCHERS 3

/* Accounting does not say whether its CPUs are cores, or SMT threads of which half may be idle. */
#define MOST_THREADS_PER_CORE 2

/* Enough cores for the busiest part of the run, if that few would be well used. */
static void suggest_cores(struct rule_context *context, const struct cpu_use *use)
{
    const struct job_stats *stats = context->stats;
    const double cores = fmax(ceil(use->peak / use->nodes - 0.15), 1);
    const double held = use->cores / use->nodes;
    const double cpus_per_core = round(use->job_share * stats->cpus / use->cores);
    const double processes = rule_mean(context, JOB_PROCESSES);

    if (isnan(use->peak) || cores >= held ||
        100 * use->wanted < context->thresholds->cpu_use * cores * use->nodes)
        return;
    if (stats->asked_cpus <= cores * use->nodes) {
        rule_advise(context, "It was given more CPUs than it asked for. Leave out --exclusive, or "
                             "use a partition that shares nodes.");
        return;
    }
    rule_advise(context, "%s on each node would have done.", quantity_count(cores, "core").text);
    if (processes <= LAUNCHERS) {
        rule_suggest(context, SBATCH_NTASKS, use->nodes);
        rule_suggest(context, SBATCH_CPUS_PER_TASK, cores * cpus_per_core);
    } else if (processes >= cores && use->nodes == 1) {
        rule_suggest(context, SBATCH_NTASKS, 1);
        rule_suggest(context, SBATCH_CPUS_PER_TASK, cores * cpus_per_core);
        rule_advise(context,
                    "%s would have done; if its processes are MPI ranks, ask for that many "
                    "tasks instead.",
                    quantity_count(cores, "core").text);
    } else if (processes >= cores) {
        rule_suggest(context, SBATCH_NTASKS, cores * use->nodes);
        rule_suggest(context, SBATCH_CPUS_PER_TASK, cpus_per_core);
    } else {
        return;
    }
    rule_keep_memory(context, cores / held);
}

static void judge(struct rule_context *context)
{
    const struct job_stats *stats = context->stats;
    const double smt_factor =
        stats->origin == KNOWN_FROM_ACCOUNTING && stats->cpus > stats->node_count
            ? MOST_THREADS_PER_CORE
            : 1;

    if (!rule_can_use(context, STAT_CPU_PCT) || rule_feeds_gpus(context))
        return;

    const struct cpu_use use = rule_cpu_use(context);
    const double used_pct = 100 * use.wanted / use.cores;
    if (!(used_pct < context->thresholds->cpu_use))
        return;
    if (smt_factor * used_pct >= context->thresholds->cpu_use) {
        rule_skip(context, "accounting counts threads, not cores");
        return;
    }
    rule_report(context, used_pct, context->thresholds->cpu_use,
                "On average it kept %s of %s busy (%s).", quantity_number(use.busy).text,
                quantity_count(use.cores, stats->origin == KNOWN_FROM_NODES ? "core" : "CPU").text,
                quantity_percent(100 * use.busy / use.cores).text);
    rule_advise(context, 100 * use.wanted < context->thresholds->cpu_use
                             ? "It mostly waited. Find out for what."
                             : "Ask for fewer cores, or give the program more tasks or threads.");
    rule_impact(context, IMPACT_WASTED, use.job_share * (1 - smt_factor * used_pct / 100), 0);
    suggest_cores(context, &use);
}

DEFINE_RULE(idle_cores, .title = "Idle cores");
