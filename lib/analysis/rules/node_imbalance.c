/*
 * A rank that waits in MPI spins, so all cores can read 100% while one node holds up the rest. That
 * node then differs from the others in floating-point work or in instructions per cycle.
 */
#include <stdlib.h>

#include "lib/analysis/rule.h"

struct reading {
    double level;
    const struct node_facts *node;
};

static const struct gauge {
    int fact;
    bool is_per_core;
    bool is_work; /* the others wait for a node with more of it; else for one with less */
    const char *unit;
} gauges[] = {
    {JOB_GFLOPS, true, true, " GFLOP/s per core"},
    {JOB_IPC, false, false, " instructions per cycle"},
    {FACT_CPU_PCT, false, true, "% CPU use"},
};

static int compare_readings(const void *left, const void *right)
{
    const struct reading *a = left;
    const struct reading *b = right;
    const int order = (a->level > b->level) - (a->level < b->level);

    return order != 0 ? order : (a->node > b->node) - (a->node < b->node);
}

static void weigh(struct hearing *hearing, const struct gauge *gauge, const struct reading *sorted,
                  size_t count)
{
    const struct reading *top = &sorted[count - 1];
    const double median = sorted[(count - gauge->is_work) / 2].level;
    const double above = 100 * (1 - median / top->level);
    const double below = median > 0 ? 100 * (1 - sorted->level / median) : 0;
    const struct reading *odd = above > below ? top : sorted;
    double sum = 0;

    if (!(fmax(above, below) >= hearing->limits->imbalance) ||
        (gauge->fact == JOB_GFLOPS && top->level < hearing->limits->core_gflops))
        return;
    for (size_t i = 0; i < count; i++)
        sum += sorted[i].level;
    rule_find(hearing, fmax(above, below), hearing->limits->imbalance,
              "The straggler is %s, with %s%s against %s on %s.", rule_blame(hearing, odd->node),
              quantity_number(odd->level).text, gauge->unit, quantity_number(median).text,
              count > 2 ? "the typical node" : sorted[odd == sorted].node->name);
    rule_advise(hearing, "Check how the work is divided. If that node lags in other jobs too, "
                         "tell the administrators.");
    rule_stake(hearing, gauge->is_work ? STAKE_WASTED : STAKE_AFFECTED,
               rule_cpu_use(hearing).job_part *
                   (gauge->is_work ? 1 - sum / (double)count / top->level : 1),
               0);
}

static void try(struct hearing *hearing, const struct gauge *gauge)
{
    VECTOR(struct reading) readings = {0};

    FOR_EACH_NODE (node, hearing->facts) {
        const double level =
            rule_level(hearing, node, gauge->fact) / (gauge->is_per_core ? node->cores : 1);

        if (!isnan(level) && !rule_is_idle(hearing, node))
            VECTOR_PUSH(&readings, (struct reading){level, node});
    }
    VECTOR_SORT(&readings, compare_readings);
    if (readings.count >= 2)
        weigh(hearing, gauge, readings.items, readings.count);
    free(readings.items);
}

static void judge(struct hearing *hearing)
{
    const char *no_counters = NULL;
    bool has_counters = false;

    if (hearing->facts->node_count < 2)
        return;
    for (const struct gauge *gauge = gauges; gauge < gauges + COUNT_OF(gauges); gauge++) {
        const bool is_counter = gauge->fact != FACT_CPU_PCT;

        if (!rule_can_use(hearing, gauge->fact)) {
            no_counters = is_counter ? hearing->verdict->reason : no_counters;
            continue;
        }
        has_counters |= is_counter;
        if (is_counter || !rule_feeds_gpus(hearing))
            try(hearing, gauge);
        if (hearing->verdict->status == VERDICT_FOUND)
            return;
    }
    hearing->verdict->status = VERDICT_CLEAR;
    if (!has_counters)
        rule_cannot(hearing, no_counters);
}

const struct rule rule_node_imbalance = {
    .name = "node_imbalance",
    .title = "Imbalance between nodes",
    .judge = judge,
};
