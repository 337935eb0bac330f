/* A job's running totals, which never fall, even when a step ends or a counter restarts. */
#include "collector/jobs/job.h"

/* Whether the total is a sum over the steps, and not a counter of the job's cgroup. */
static bool is_summed(const struct layout *layout, int kind)
{
    if (kind == USED_USER_US || kind == USED_SYSTEM_US)
        return !layout_counts_cpu(layout);
    return kind != USED_OOM_KILLS || layout->version == 1;
}

static void add_cpu(struct cpu_split *sum, struct cpu_split cpu)
{
    sum->user_us = amount_add(sum->user_us, number_max(cpu.user_us, 0));
    sum->system_us = amount_add(sum->system_us, number_max(cpu.system_us, 0));
}

void totals_carry_step(struct job *job, const struct layout *layout, const struct step *step)
{
    for (int i = 0; i < USED_KINDS; i++) {
        if (is_summed(layout, i))
            job->state->carried[i] =
                amount_add(job->state->carried[i], number_max(step->used[i], 0));
    }
    add_cpu(&job->past_steps_cpu, step->cpu);
    add_cpu(&job->state->past_daemons_cpu, step->daemon_cpu);
}

/* When a counter restarts, the interval is a gap and the total so far is carried over. */
static void restart(struct job *job, int kind)
{
    job->state->carried[kind] = job->state->total[kind];
    job->written[kind] = ABSENT;
}

static int64_t since_carried(const struct job *job, int kind)
{
    return amount_less(job->state->total[kind], job->state->carried[kind]);
}

static void advance(struct job *job, int kind, int64_t count)
{
    const int64_t total = amount_add(job->state->carried[kind], count);

    job->is_known[kind] = total != ABSENT;
    job->state->total[kind] = number_max(job->state->total[kind], total);
}

/*
 * On cgroup v2 the job's count includes Slurm's step daemons, and what one uses after its last
 * reading cannot be taken out. So the steps' own counts are used while none has been missed.
 */
static struct cpu_split own_cpu(const struct job *job, const struct layout *layout)
{
    struct cpu_split steps = job->past_steps_cpu;
    struct cpu_split daemons = job->state->past_daemons_cpu;

    if (layout->version == 1)
        return job->cpu;
    for (size_t i = 0; i < job->steps.count; i++) {
        add_cpu(&steps, job->steps.items[i].cpu);
        add_cpu(&daemons, job->steps.items[i].daemon_cpu);
    }
    if (job->step_has_ended && !job->may_have_missed_steps)
        return steps;

    const int64_t all = amount_less(cpu_split_sum(job->cpu), cpu_split_sum(daemons));
    const int64_t system = number_min(amount_less(job->cpu.system_us, daemons.system_us), all);
    return (struct cpu_split){amount_less(all, system), system};
}

/* The split between user and system time is an estimate that moves; neither part may fall. */
static void advance_cpu(struct job *job, const struct layout *layout)
{
    struct job_state *state = job->state;

    if (cpu_split_sum(job->cpu) < state->counted_cpu_us) {
        restart(job, USED_USER_US);
        restart(job, USED_SYSTEM_US);
    }
    state->counted_cpu_us = cpu_split_sum(job->cpu);

    const struct cpu_split cpu = own_cpu(job, layout);
    const struct cpu_split before = {since_carried(job, USED_USER_US),
                                     since_carried(job, USED_SYSTEM_US)};
    const int64_t sum = number_max(cpu_split_sum(cpu), cpu_split_sum(before));
    const int64_t user =
        number_min(number_max(cpu.user_us, before.user_us), amount_less(sum, before.system_us));

    advance(job, USED_USER_US, user);
    advance(job, USED_SYSTEM_US, amount_less(sum, user));
}

static void add_up_steps(struct job *job, int kind)
{
    struct job_state *state = job->state;
    bool is_known = job->is_known[kind];
    int64_t sum = 0;

    for (size_t i = 0; i < job->steps.count; i++)
        is_known = is_known || job->steps.items[i].read_at != ABSENT;
    for (size_t i = 0; i < job->steps.count; i++) {
        const struct step *step = &job->steps.items[i];

        sum = amount_add(sum, number_max(step->used[kind], 0));
        if (step->read_at != ABSENT && step->members.used[kind] == ABSENT)
            is_known = false;
    }
    /* A step that ended while no collector ran is in the total, but not yet in `carried`. */
    if (job->is_new && is_known)
        state->carried[kind] =
            number_max(state->carried[kind], amount_less(state->total[kind], sum));
    advance(job, kind, sum);
    job->is_known[kind] = job->is_known[kind] && is_known;
}

void totals_advance(struct job *job, const struct layout *layout)
{
    if (layout_counts_cpu(layout))
        advance_cpu(job, layout);
    if (!is_summed(layout, USED_OOM_KILLS))
        advance(job, USED_OOM_KILLS, job->oom_kills);
    for (int i = 0; i < USED_KINDS; i++) {
        if (is_summed(layout, i))
            add_up_steps(job, i);
    }
}
