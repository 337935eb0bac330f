/* Turns a job's readings into `job` and `step` records. */
#include "collector/jobs/job.h"

#include <stdio.h>
#include <string.h>

#include "lib/base/text.h"

#define WHOLE 10000
#define IDLE_CORE 500

/* /proc/stat counts in ticks, and each end of an interval can be off by one. */
#define TICK_SLACK_US 20000

static int64_t total_of(const struct job *job, int kind)
{
    return job->is_known[kind] ? job->state->total[kind] : ABSENT;
}

static int64_t rise(int64_t now, int64_t before)
{
    return before >= 0 && now >= before ? now - before : ABSENT;
}

static int64_t amount_of(const struct job *job, int kind)
{
    return rise(total_of(job, kind), job->written[kind]);
}

void lines_mark(struct job *job)
{
    for (int i = 0; i < USED_KINDS; i++)
        job->written[i] = total_of(job, i);
    memcpy(job->written_stalls_us, job->stalls_us, sizeof job->stalls_us);
    for (size_t i = 0; i < job->cpu_uses.count; i++)
        job->cpu_uses.items[i].written_ns = job->cpu_uses.items[i].ns;
    job->written_refaulted = job->memory.refaulted;
    job->written_steady_ms = job->read_steady_ms;
}

static int core_of(const struct sample *sample, int cpu)
{
    const struct topology *topology = &sample->topology;

    return (size_t)cpu < topology->cpus.count ? topology->cpus.items[cpu].core : NOT_KNOWN;
}

/* The time that the job had of its CPU of that index. On v2, the time that anything had of it. */
static int64_t time_on_cpu(const struct job *job, const struct sample *sample, size_t index)
{
    const struct cpu_use *use = &job->cpu_uses.items[index];
    const size_t cpu = (size_t)job->info.cpus.items[index];

    if (use->ns != ABSENT)
        return number_divide(rise(use->ns, use->written_ns), 1000);
    if (!job->follows_sample || cpu >= sample->cpu_time_count || !sample->cpu_times[cpu].measured)
        return ABSENT;
    return amount_add(sample->cpu_times[cpu].us[CPU_USER], sample->cpu_times[cpu].us[CPU_SYSTEM]);
}

/* Sums the CPUs' time by core. Returns the number of cores, or ABSENT with no topology. */
static int64_t sum_by_core(const struct job *job, const struct sample *sample, int64_t us[MAX_CPUS])
{
    const int *cpus = job->info.cpus.items;
    int16_t slots[MAX_CPUS];
    int16_t count = 0;

    for (size_t i = 0; i < job->info.cpus.count; i++) {
        if (core_of(sample, cpus[i]) == NOT_KNOWN)
            return ABSENT;
        slots[core_of(sample, cpus[i])] = NOT_KNOWN;
    }
    for (size_t i = 0; i < job->info.cpus.count; i++) {
        int16_t *slot = &slots[core_of(sample, cpus[i])];

        if (*slot == NOT_KNOWN) {
            *slot = count++;
            us[*slot] = 0;
        }
        us[*slot] = amount_add(us[*slot], time_on_cpu(job, sample, i));
    }
    return count > 0 ? count : ABSENT;
}

/*
 * False if the cores' time is also that of others on the same CPUs. A virtual machine can lose
 * ticks, so a sum that falls somewhat short is scaled up to the job's own.
 */
static bool fit_to_own(int64_t *us, int64_t cores, int64_t own_us, int64_t span_us)
{
    const int64_t slack = cores * (span_us / 20 + TICK_SLACK_US);
    int64_t sum = 0;

    for (int64_t i = 0; i < cores; i++)
        sum = amount_add(sum, us[i]);
    if (sum == ABSENT || own_us == ABSENT || sum - own_us > slack)
        return false;
    if (sum >= own_us)
        return true;
    if (sum < own_us - sum)
        return own_us - sum <= slack;
    for (int64_t i = 0; i < cores; i++)
        us[i] = number_divide((wide_int)us[i] * own_us, sum);
    return true;
}

static void set_cores(struct job *job, const struct sample *sample, int64_t own_us, int64_t span_us)
{
    struct record *line = &job->info.line;
    int64_t us[MAX_CPUS];
    const int64_t cores = sum_by_core(job, sample, us);
    int64_t least = WHOLE;
    int64_t most = 0;
    int64_t sum = 0;
    int64_t idle = 0;

    record_set(line, JOB_CORES, cores);
    if (cores == 1)
        us[0] = own_us;
    if (cores == ABSENT || span_us <= 0 || !fit_to_own(us, cores, own_us, span_us))
        return;
    for (int64_t i = 0; i < cores; i++) {
        const int64_t share = amount_percent(number_min(us[i], span_us), span_us);

        least = number_min(least, share);
        most = number_max(most, share);
        sum += share;
        idle += share < IDLE_CORE;
    }
    record_set(line, JOB_CORE_MIN_PCT, least);
    record_set(line, JOB_CORE_MEAN_PCT, number_divide(sum, cores));
    record_set(line, JOB_CORE_MAX_PCT, most);
    record_set(line, JOB_CORES_IDLE, idle);
}

static void set_totals(struct job *job)
{
    struct record *line = &job->info.line;

    record_set(line, JOB_JOB, job->info.id);
    record_set(line, JOB_INCARNATION, job->info.incarnation);
    record_set(line, JOB_BEGAN, job->state->began);
    record_set(line, JOB_UID, job->info.uid);
    record_set_text(line, JOB_COMMAND, job->command.name);
    record_set(line, JOB_NODE_JOBS, job->node_jobs);
    if (job->info.cpus.count > 0)
        record_set(line, JOB_CPUS, (int64_t)job->info.cpus.count);
    record_set(line, JOB_MEM_LIMIT_BYTES, job->memory.limit);
    record_set(line, JOB_TOTAL_USER_US, total_of(job, USED_USER_US));
    record_set(line, JOB_TOTAL_SYSTEM_US, total_of(job, USED_SYSTEM_US));
    record_set(line, JOB_TOTAL_READ_BYTES, total_of(job, USED_READ));
    record_set(line, JOB_TOTAL_WRITE_BYTES, total_of(job, USED_WRITTEN));
    record_set(line, JOB_TOTAL_OOM_KILLS, total_of(job, USED_OOM_KILLS));
    record_set(line, JOB_PEAK_USED_BYTES, job->state->peak_used);
    record_set(line, JOB_PEAK_CHARGED_BYTES, job->peak);
    if (job->state->memory_bound.bytes > 0)
        record_set(line, JOB_PEAK_BOUND_BYTES,
                   number_max(job->state->memory_bound.bytes, job->state->peak_used));
}

static void set_amounts(struct job *job, const struct sample *sample, int64_t span_us)
{
    static const int stall_fields[STALLS] = {JOB_PSI_CPU_PCT, JOB_PSI_MEM_PCT, JOB_PSI_IO_PCT};
    struct record *line = &job->info.line;
    const int64_t cpu_us = amount_add(amount_of(job, USED_USER_US), amount_of(job, USED_SYSTEM_US));

    if (cpu_us != ABSENT) {
        record_set(line, JOB_CPU_USER_US, amount_of(job, USED_USER_US));
        record_set(line, JOB_CPU_SYSTEM_US, amount_of(job, USED_SYSTEM_US));
    }
    record_set(line, JOB_CPU_BUSY_PCT,
               amount_percent(cpu_us, amount_times(span_us, (int64_t)job->info.cpus.count)));
    set_cores(job, sample, cpu_us, span_us);
    record_set(line, JOB_OOM_KILLS, amount_of(job, USED_OOM_KILLS));
    record_set(line, JOB_READ_BYTES, amount_of(job, USED_READ));
    record_set(line, JOB_WRITE_BYTES, amount_of(job, USED_WRITTEN));
    record_set(line, JOB_REFAULT_BYTES, rise(job->memory.refaulted, job->written_refaulted));
    for (int i = 0; i < STALLS; i++)
        record_set(line, stall_fields[i],
                   amount_percent(rise(job->stalls_us[i], job->written_stalls_us[i]), span_us));
}

static void set_levels(struct job *job)
{
    struct record *line = &job->info.line;
    const int64_t used = cgroup_memory_used(&job->memory);

    record_set(line, JOB_PROCESSES, job->count.processes);
    record_set(line, JOB_THREADS, job->count.threads);
    record_set(line, JOB_THREADS_RUNNING, job->count.threads_running);
    record_set(line, JOB_CORES_RUNNING, job->count.cores_running);
    record_set(line, JOB_MEM_USED_BYTES, used);
    record_set(line, JOB_MEM_USED_PCT, amount_percent(used, job->memory.limit));
    record_set(line, JOB_MEM_ANON_BYTES, job->memory.anon);
    record_set(line, JOB_MEM_SHARED_BYTES, job->memory.shared);
    record_set(line, JOB_MEM_CACHE_BYTES, job->memory.cache);
    record_set(line, JOB_SWAP_BYTES, job->memory.swap);
}

static void begin_line(struct job *job, int64_t at, int64_t span, int closed)
{
    record_init(&job->info.line, &kind_job);
    job->info.line.at = job->written_at = at;
    job->info.line.span = number_max(span, 1);
    job->info.line_is_due = job->has_lines = true;
    job->info.is_alone = job->node_jobs == 1;
    record_set(&job->info.line, JOB_CLOSED, closed);
    set_totals(job);
}

void lines_fill_epoch(struct job *job, const struct sample *sample)
{
    const int64_t span = job->read_steady_ms - job->written_steady_ms;

    begin_line(job, sample->at, job->follows_sample ? sample->span : span, JOB_GOES_ON);
    set_amounts(job, sample, 1000 * span);
    set_levels(job);
    lines_mark(job);
}

/* It has no levels: those of a job whose processes have ended say nothing of the interval. */
void lines_fill_last(struct job *job, const struct sample *sample)
{
    const int64_t span = job->read_steady_ms - job->written_steady_ms;

    job->follows_sample = false;
    begin_line(job, number_max(job->read_at, job->written_at + 1), span,
               job->is_between_steps ? JOB_CLOSED_EXACT : JOB_CLOSED_TAIL_MISSING);
    if (!job->is_between_steps)
        record_set(&job->info.line, JOB_DRAINED, job->is_drained);
    if (span > 0 || job->is_between_steps)
        set_amounts(job, sample, 1000 * span);
    lines_mark(job);
}

static void set_step_size(struct record *line, const struct step_size *size,
                          const struct notice *notice, char label[JOB_STEP_LABEL_MAX + 1])
{
    const int64_t tasks = notice != NULL && notice->tasks > 0 ? notice->tasks : size->tasks;

    record_set(line, JOB_STEP_TASKS, tasks > 0 ? tasks : ABSENT);
    record_set(line, JOB_STEP_CPUS, size->cpus > 0 ? size->cpus : ABSENT);
    if (notice == NULL)
        return;
    snprintf(label, JOB_STEP_LABEL_MAX + 1, "%s", text_or_empty(notice->name));
    record_set_text(line, JOB_STEP_NAME, label);
    record_set(line, JOB_STEP_CPUS_PER_TASK, notice->cpus_per_task);
    record_set(line, JOB_STEP_NODES, notice->nodes);
}

void lines_put_step(const struct job *job, const struct step *step, const struct notice *notice,
                    struct sample *sample)
{
    const bool has_traffic = step->members.used[USED_READ] != ABSENT;
    char label[JOB_STEP_LABEL_MAX + 1];
    struct record line;

    if (job->info.id == ABSENT || step->read_at == ABSENT)
        return;
    record_init(&line, &kind_step);
    line.at = step->read_at;
    line.span = rise(step->read_at - step->clock_step, step->began);
    record_set(&line, JOB_STEP_JOB, job->info.id);
    record_set_text(&line, JOB_STEP_STEP, step->name);
    record_set(&line, JOB_STEP_INCARNATION, job->info.incarnation);
    record_set(&line, JOB_STEP_BEGAN, step->began);
    record_set(&line, JOB_STEP_EXACT, notice != NULL);
    record_set_text(&line, JOB_STEP_COMMAND, step->command.name);
    record_set(&line, JOB_STEP_FAILED, notice != NULL ? notice->failed : ABSENT);
    record_set(&line, JOB_STEP_CPU_USER_US, step->cpu.user_us);
    record_set(&line, JOB_STEP_CPU_SYSTEM_US, step->cpu.system_us);
    record_set(&line, JOB_STEP_PEAK_CHARGED_BYTES, step->peak);
    record_set(&line, JOB_STEP_READ_BYTES, has_traffic ? step->used[USED_READ] : ABSENT);
    record_set(&line, JOB_STEP_WRITE_BYTES, has_traffic ? step->used[USED_WRITTEN] : ABSENT);
    set_step_size(&line, &step->size, notice, label);
    sample->put(sample->context, &line);
}
