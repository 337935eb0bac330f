/* Slurm's jobs, from their cgroups and processes. The work is done in collector/jobs/. */
#include <stdio.h>
#include <string.h>

#include "collector/jobs/job_table.h"
#include "collector/sampler/source.h"

static bool read_jobs(void *state, struct reader *reader, struct sample *sample,
                      struct error *error)
{
    return job_table_sample(state, reader, sample, error);
}

static void show_usage(const struct job *job, const char *name)
{
    static const char *const kinds[USED_KINDS] = {
        "cpu_user_us",   "cpu_system_us", "read_bytes", "write_bytes",
        "storage_bytes", "stored_bytes",  "oom_kills",
    };
    static const char *const stalls[STALLS] = {"cpu", "memory", "io"};

    for (int i = 0; i < USED_KINDS; i++)
        source_show(job->is_known[i] ? job->state->total[i] : ABSENT, "jobs.%s.%s", name, kinds[i]);
    source_show(job->cpu.user_us, "jobs.%s.cgroup_user_us", name);
    source_show(job->cpu.system_us, "jobs.%s.cgroup_system_us", name);
    for (int i = 0; i < STALLS; i++)
        source_show(job->stalls_us[i], "jobs.%s.%s_stalled_us", name, stalls[i]);
    source_show(job->memory.anon, "jobs.%s.mem_anon_bytes", name);
    source_show(job->memory.shared, "jobs.%s.mem_shared_bytes", name);
    source_show(job->memory.cache, "jobs.%s.mem_cache_bytes", name);
    source_show(job->memory.swap, "jobs.%s.swap_bytes", name);
    source_show(job->memory.charged, "jobs.%s.mem_charged_bytes", name);
    source_show(job->peak, "jobs.%s.peak_charged_bytes", name);
    source_show(job->memory.huge, "jobs.%s.mem_huge_bytes", name);
    source_show(job->memory.mapped, "jobs.%s.mem_mapped_bytes", name);
    source_show(job->memory.faults, "jobs.%s.page_faults", name);
    source_show(job->memory.refaulted, "jobs.%s.refault_bytes", name);
    source_show(job->memory.limit, "jobs.%s.mem_limit_bytes", name);
    source_show(job->count.processes, "jobs.%s.processes", name);
    source_show(job->count.threads, "jobs.%s.threads", name);
}

static void show_job(const struct job *job)
{
    char name[CGROUP_PATH_SIZE];

    if (job->info.id != ABSENT)
        number_format(name, job->info.id, 0);
    else
        snprintf(name, sizeof name, "%s", strrchr(job->info.cgroup, '/') + 1);
    source_show(job->info.id, "jobs.%s.id", name);
    source_show_text(job->info.cgroup, "jobs.%s.cgroup", name);
    source_show(job->info.incarnation, "jobs.%s.incarnation", name);
    source_show(job->info.uid, "jobs.%s.uid", name);
    if (job->is_new)
        return;
    source_show_text(job->command.name, "jobs.%s.command", name);
    source_show(job->info.cpus.count > 0 ? (int64_t)job->info.cpus.count : ABSENT, "jobs.%s.cpus",
                name);
    show_usage(job, name);
    for (size_t i = 0; i < job->steps.count; i++) {
        const struct step *step = &job->steps.items[i];

        source_show(cpu_split_sum(step->cpu), "jobs.%s.step_%s.cpu_us", name, step->name);
        source_show(step->peak, "jobs.%s.step_%s.peak_charged_bytes", name, step->name);
    }
}

static void show_jobs(const void *state)
{
    const struct job_table *table = state;
    const struct layout *layout = &table->context.tree.layout;

    source_show(layout->version > 0 ? layout->version : ABSENT, "jobs.cgroup_version");
    source_show_text(layout->version > 0 ? layout->top : "", "jobs.folder");
    source_show(record_get(&table->context.sample->node, NODE_JOBS), "jobs.count");
    for (size_t i = 0; i < table->jobs.count; i++)
        show_job(table->jobs.items[i]);
}

static void close_jobs(void *state)
{
    job_table_release(state);
}

const struct source source_jobs = {
    .name = "jobs",
    .place = SOURCE_IN_LOOP,
    .provides = SOURCE_JOBS,
    .needs = SOURCE_TOPOLOGY | SOURCE_CPU_TIMES | SOURCE_OOM_KILLS,
    .state_size = sizeof(struct job_table),
    .read = read_jobs,
    .show = show_jobs,
    .close = close_jobs,
};
