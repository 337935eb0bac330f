#include "collector/task/ranks.h"

#include <fcntl.h>
#include <sched.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "collector/sampler/counter.h"

void ranks_begin(struct ranks *ranks, const struct profile *profile)
{
    *ranks = (struct ranks){.profile = profile, .began = clock_wall_ms(), .peak_bytes = ABSENT};
    ranks->tree.proc = open("/proc", O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    ranks->job.id = profile->job;
    ranks->job.incarnation = ranks->began * 4096 + getpid() % 4096;
    ranks->job.uid = geteuid();
    ranks->job.counts = &ranks->counts;
    snprintf(ranks->busiest.name, sizeof ranks->busiest.name, "%.*s", JOB_COMMAND_MAX,
             profile->command);
}

void ranks_join(struct ranks *ranks, int64_t pid)
{
    cpu_set_t allowed[MAX_CPUS / CPU_SETSIZE];

    VECTOR_PUSH(&ranks->members, (struct member){.pid = pid});
    if (sched_getaffinity((pid_t)pid, sizeof allowed, allowed) != 0)
        return;
    for (size_t cpu = 0; cpu < MAX_CPUS; cpu++)
        ranks->cpus[cpu] |= CPU_ISSET_S(cpu, sizeof allowed, allowed);
}

void ranks_leave(struct ranks *ranks, int64_t pid, const int64_t *totals)
{
    for (size_t i = 0; i < ranks->members.count; i++) {
        struct member *member = &ranks->members.items[i];

        if (member->pid != pid)
            continue;
        for (int kind = 0; kind < TREE_TOTALS; kind++) {
            const int64_t last = member->totals[kind];

            ranks->banked[kind] = amount_add(
                ranks->banked[kind], totals == NULL           ? last
                                     : totals[kind] == ABSENT ? ABSENT
                                                              : number_max(totals[kind], last));
        }
        ranks->lost_one |= totals == NULL;
        *member = ranks->members.items[--ranks->members.count];
        return;
    }
}

/* A process that has just ended is in no sum until its parent has it, so totals only rise. */
static bool walk_members(struct ranks *ranks, int64_t totals[TREE_TOTALS])
{
    bool is_whole = true;

    memcpy(totals, ranks->banked, sizeof ranks->banked);
    memset(&ranks->tree.levels, 0, sizeof ranks->tree.levels);
    for (size_t i = 0; i < ranks->members.count; i++) {
        struct member *member = &ranks->members.items[i];
        int64_t found[TREE_TOTALS];

        is_whole &= tree_walk(&ranks->tree, member->pid, found);
        for (int kind = 0; kind < TREE_TOTALS; kind++) {
            member->totals[kind] = number_max(member->totals[kind], found[kind]);
            totals[kind] = amount_add(totals[kind], member->totals[kind]);
        }
    }
    return is_whole;
}

static void set_amounts(struct ranks *ranks, const int64_t totals[TREE_TOTALS], bool is_whole)
{
    static const int fields[TREE_TOTALS][2] = {
        {JOB_CPU_USER_US, JOB_TOTAL_USER_US},
        {JOB_CPU_SYSTEM_US, JOB_TOTAL_SYSTEM_US},
        {JOB_READ_BYTES, JOB_TOTAL_READ_BYTES},
        {JOB_WRITE_BYTES, JOB_TOTAL_WRITE_BYTES},
    };

    for (int kind = 0; kind < TREE_TOTALS; kind++) {
        const int64_t total = is_whole ? totals[kind] : ABSENT;

        record_set(&ranks->job.line, fields[kind][0], amount_less(total, ranks->written[kind]));
        record_set(&ranks->job.line, fields[kind][1], total);
        ranks->written[kind] = total;
    }
}

/* Outside Slurm, a command that may run anywhere has asked for no CPUs that it could waste. */
static void set_cpus(struct ranks *ranks, const struct sample *sample)
{
    struct record *line = &ranks->job.line;
    const int64_t used_us =
        amount_add(record_get(line, JOB_CPU_USER_US), record_get(line, JOB_CPU_SYSTEM_US));
    bool has_core[MAX_CPUS] = {false};
    int64_t cpus = 0;
    int64_t cores = 0;

    for (size_t cpu = 0; cpu < sample->topology.cpus.count; cpu++) {
        const int core = sample->topology.cpus.items[cpu].core;

        if (!ranks->cpus[cpu] || core == NOT_KNOWN)
            continue;
        cpus++;
        cores += !has_core[core];
        has_core[core] = true;
    }
    if (cpus == 0 || (!ranks->profile->is_in_slurm && cpus == record_get(&sample->node, NODE_CPUS)))
        return;

    const int64_t cores_us = 1000 * line->span * cores;
    record_set(line, JOB_CPUS, cpus);
    record_set(line, JOB_CORES, cores);
    record_set(line, JOB_CPU_BUSY_PCT, amount_percent(used_us, 1000 * line->span * cpus));
    record_set(line, JOB_CORE_MEAN_PCT, amount_percent(number_min(used_us, cores_us), cores_us));
}

static void set_levels(struct ranks *ranks)
{
    const struct tree_levels *levels = &ranks->tree.levels;
    const int64_t used = levels->anon_bytes + levels->shared_bytes;
    struct record *line = &ranks->job.line;
    int64_t cores = 0;

    for (size_t core = 0; core < MAX_CPUS; core++)
        cores += levels->running_cores[core];
    record_set(line, JOB_PROCESSES, levels->processes);
    record_set(line, JOB_THREADS, levels->threads);
    record_set(line, JOB_THREADS_RUNNING, levels->threads_running);
    record_set(line, JOB_CORES_RUNNING, cores);
    record_set(line, JOB_MEM_USED_BYTES, used);
    record_set(line, JOB_MEM_ANON_BYTES, levels->anon_bytes);
    record_set(line, JOB_MEM_SHARED_BYTES, levels->shared_bytes);
    record_set(line, JOB_SWAP_BYTES, levels->swap_bytes);
    ranks->peak_bytes = number_max(ranks->peak_bytes, used);
    if (levels->busiest.user_us + levels->busiest.system_us >
        ranks->busiest.user_us + ranks->busiest.system_us)
        ranks->busiest = levels->busiest;
}

void ranks_sample(struct ranks *ranks, struct sample *sample)
{
    const int last = ranks->lost_one ? JOB_CLOSED_TAIL_MISSING : JOB_CLOSED_EXACT;
    struct record *line = &ranks->job.line;
    int64_t totals[TREE_TOTALS];

    sample->jobs.count = 0;
    VECTOR_PUSH(&sample->jobs, &ranks->job);
    if (sample->span == ABSENT)
        return;
    ranks->tree.topology = &sample->topology;
    record_init(line, &kind_job);
    line->at = sample->at;
    line->span = sample->span;
    ranks->job.line_is_due = true;

    const bool is_whole = walk_members(ranks, totals);
    set_amounts(ranks, totals, is_whole);
    set_cpus(ranks, sample);
    if (is_whole && ranks->tree.levels.processes > 0)
        set_levels(ranks);
    record_set(line, JOB_JOB, ranks->job.id);
    record_set(line, JOB_INCARNATION, ranks->job.incarnation);
    record_set(line, JOB_BEGAN, ranks->began);
    record_set(line, JOB_CLOSED, ranks->members.count > 0 ? JOB_GOES_ON : last);
    record_set(line, JOB_UID, ranks->job.uid);
    record_set_text(line, JOB_COMMAND, ranks->busiest.name);
    record_set(line, JOB_PEAK_USED_BYTES, ranks->peak_bytes);
}
