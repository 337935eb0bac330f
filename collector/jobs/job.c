#include "collector/jobs/job.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "collector/sampler/folder.h"
#include "collector/sampler/scan.h"

/* The v1 controllers to look for processes in. The first has the daemon too, and no subfolders. */
static const char *const process_controllers[] = {"cpuset", "memory", "cpuacct", "freezer"};

bool job_open_folder(const struct job *job, const struct layout *layout, struct folder *folder)
{
    char path[PATH_MAX];

    for (size_t i = 0; i < (layout->version == 1 ? COUNT_OF(process_controllers) : 1); i++) {
        layout_path(layout, path, process_controllers[i], job->cgroup.path, "");
        if (folder_open(folder, layout->root.fd, path))
            return true;
    }
    return false;
}

static struct step *find_step(const struct job *job, const char *name)
{
    for (size_t i = 0; i < job->steps.count; i++) {
        if (strcmp(job->steps.items[i].name, name) == 0)
            return &job->steps.items[i];
    }
    return NULL;
}

/* Up to 25.11, the folder of a heterogeneous step is like step_0+1, but the plugin knows only 0. */
static bool is_step_of(const struct step *step, const struct notice *notice)
{
    const size_t length = strcspn(step->name, "+");

    return strncmp(step->name, notice->step, length) == 0 && notice->step[length] == '\0';
}

static struct step *find_noticed(const struct job *job, const struct notice *notice)
{
    for (size_t i = 0; i < job->steps.count; i++) {
        if (is_step_of(&job->steps.items[i], notice))
            return &job->steps.items[i];
    }
    return NULL;
}

static struct step *add_step(struct job *job, const char *name, int64_t began)
{
    struct step step = {.began = began, .read_at = ABSENT, .cpu = {ABSENT, ABSENT}, .peak = ABSENT};

    step.clock_offset = job->read_at - job->read_steady_ms;
    snprintf(step.name, sizeof step.name, "%s", name);
    snprintf(step.cgroup.path, sizeof step.cgroup.path, "%s/step_%s%s", job->info.cgroup, step.name,
             job->info.cgroup_version == 2 ? "/user" : "");
    snprintf(step.daemon.path, sizeof step.daemon.path, "%s/step_%s/slurm", job->info.cgroup,
             step.name);
    step.members.is_extern = strcmp(name, "extern") == 0;
    for (int i = 0; i < USED_KINDS; i++)
        step.used[i] = ABSENT;
    VECTOR_PUSH(&job->steps, step);
    return &job->steps.items[job->steps.count - 1];
}

static void close_step(struct step *step)
{
    cgroup_close(&step->cgroup);
    cgroup_close(&step->daemon);
}

static void drop_step(struct job *job, struct job_context *context, struct step *step)
{
    if (!step->has_line)
        lines_put_step(job, step, NULL, context->sample);
    job->may_have_missed_steps |= !step->has_ended;
    totals_carry_step(job, &context->tree.layout, step);
    close_step(step);
    *step = job->steps.items[--job->steps.count];
}

static bool list_steps(struct job *job, struct job_context *context, struct folder *folder)
{
    for (size_t i = 0; i < job->steps.count; i++)
        job->steps.items[i].is_listed = false;
    for (const char *entry; (entry = folder_next(folder)) != NULL;) {
        const char *name = entry;

        if (!scan_prefix(&name, "step_") || *name == '\0' || strlen(name) > JOB_STEP_NAME_MAX)
            continue;

        struct step *step = find_step(job, name);
        if (step == NULL)
            step = add_step(job, name, folder_made_at(folder->fd, entry));
        step->is_listed = true;
    }
    for (size_t i = job->steps.count; !folder->failed && i-- > 0;) {
        if (!job->steps.items[i].is_listed)
            drop_step(job, context, &job->steps.items[i]);
    }
    return !folder->failed;
}

static void read_step(struct job *job, struct job_context *context, struct step *step,
                      bool is_ending)
{
    struct cgroup_tree *tree = &context->tree;
    struct step_processes *members = &step->members;

    process_count_examine(&context->processes, members);
    /* A v1 step's folders are searched for OOM kills only if the node has had one. */
    members->used[USED_OOM_KILLS] = step->used[USED_OOM_KILLS];
    if (tree->layout.version == 1 &&
        (is_ending || context->node_had_oom_kill || step->read_at == ABSENT))
        members->used[USED_OOM_KILLS] = cgroup_read_oom_kills(tree, &step->cgroup);

    /* A process that has ended is missing from the sums until its parent has waited for it. */
    for (int i = 0; i < USED_KINDS; i++)
        step->used[i] = number_max(step->used[i], members->used[i]);
    if (!layout_counts_cpu(&tree->layout))
        step->cpu = (struct cpu_split){step->used[USED_USER_US], step->used[USED_SYSTEM_US]};
    else if (!cgroup_read_cpu(tree, &step->cgroup, &step->cpu))
        return;
    if (tree->layout.version == 2 && !cgroup_read_cpu(tree, &step->daemon, &step->daemon_cpu))
        return;
    step_size_read(&step->size, tree, &step->cgroup, !is_ending);
    step->read_at = job->read_at;
    step->clock_step = job->read_at - job->read_steady_ms - step->clock_offset;
    step->peak = number_max(step->peak, cgroup_read_number(tree, &step->cgroup, CGROUP_PEAK));
    step->has_line &= members->first_pid == 0;
    job_command_take_busiest(job, step, members);
}

static void find_uid(struct job *job, const struct process_count *processes,
                     const struct step_processes *members)
{
    for (size_t i = 0; i < members->count && i < PROCESS_COUNT_MOST && job->info.uid == ABSENT;
         i++) {
        const int pid = processes->pids.items[members->first + i];
        const int64_t uid = process_read_uid(processes->proc.fd, pid);

        /* Slurm's own processes are root's, whoever owns the job. */
        if (uid > 0 || (pid == members->first_pid && !members->is_extern))
            job->info.uid = uid;
    }
}

static bool is_to_be_read(const struct step *step, const struct notice *notice)
{
    if (step->has_ended || notice == NULL)
        return !step->has_ended;
    return notice->event != NOTICE_STEP_START &&
           (step->members.is_extern || notice->event == NOTICE_JOB_END || is_step_of(step, notice));
}

static void read_steps(struct job *job, struct job_context *context, int folder,
                       const struct notice *notice)
{
    struct process_count *processes = &context->processes;
    char name[sizeof "step_" + JOB_STEP_NAME_MAX];

    process_count_begin(processes, context->reader, &context->sample->topology);
    for (size_t i = 0; i < job->steps.count; i++) {
        struct step *step = &job->steps.items[i];

        stpcpy(stpcpy(name, "step_"), step->name);
        if (is_to_be_read(step, notice))
            process_count_list(processes, folder, name, &step->members);
    }
    for (size_t i = 0; i < job->steps.count; i++) {
        struct step *step = &job->steps.items[i];

        if (!is_to_be_read(step, notice))
            continue;
        read_step(job, context, step, notice != NULL);
        find_uid(job, processes, &step->members);
    }
    if (notice != NULL)
        return;
    job->count = process_count_finish(processes);
    if (job->steps.count == 0)
        job->count.listed = ABSENT;
}

static void read_cpus(struct job *job, struct cgroup_tree *tree)
{
    const char *list = cgroup_read(tree, &job->cgroup, CGROUP_CPUS);
    const size_t known = job->info.cpus.count;
    const int64_t before = job->follows_sample || job->has_lines ? ABSENT : 0;

    if (list == NULL)
        return;
    job->info.cpus.count = job->cpu_uses.count = 0;
    for (int64_t first, last, next = 0; scan_range(&list, &first, &last); next = last + 1) {
        for (int64_t cpu = number_max(first, next); cpu <= last && cpu < MAX_CPUS; cpu++) {
            const size_t i = job->info.cpus.count;
            const bool is_same = i < known && job->info.cpus.items[i] == cpu;
            const struct cpu_use use = {ABSENT,
                                        is_same ? job->cpu_uses.items[i].written_ns : before};

            VECTOR_PUSH(&job->info.cpus, (int)cpu);
            VECTOR_PUSH(&job->cpu_uses, use);
        }
        if (last >= MAX_CPUS || last < next)
            break;
    }
}

static void read_cpu_uses(struct job *job, struct cgroup_tree *tree)
{
    const char *text =
        job->info.cpus.count > 1 ? cgroup_read(tree, &job->cgroup, CGROUP_PER_CPU) : NULL;

    for (size_t i = 0, cpu = 0; text != NULL && i < job->info.cpus.count; cpu++) {
        const int64_t ns = scan_number(&text);

        if ((size_t)job->info.cpus.items[i] == cpu)
            job->cpu_uses.items[i++].ns = ns;
    }
}

/* On v1 the extern step's cgroup goes before its notice, so an empty one counts as ended. */
static bool is_between_steps(const struct job *job)
{
    for (size_t i = 0; i < job->steps.count; i++) {
        const struct step *step = &job->steps.items[i];

        if (!step->has_ended && !(step->members.is_extern && step->members.processes == 0))
            return false;
    }
    return job->step_has_ended;
}

/* NULL if the step's folder is not there, or if this notice has been overtaken by its end. */
static struct step *take_notice(struct job *job, struct job_context *context,
                                const struct notice *notice)
{
    struct step *step = find_noticed(job, notice);

    if (notice->uid != ABSENT)
        job->info.uid = notice->uid;
    /* A folder that Slurm failed to remove serves again after a requeue. */
    if (step != NULL && step->has_ended && notice->began > step->began) {
        char name[sizeof step->name];

        memcpy(name, step->name, sizeof name);
        drop_step(job, context, step);
        step = add_step(job, name, notice->began);
    }
    job->may_have_missed_steps |= step == NULL;
    if (step == NULL || step->has_ended)
        return NULL;
    if (notice->event == NOTICE_STEP_START)
        job_command_watch(job, context);
    step->began = notice->began;
    step->members.daemon_pid = number_max(notice->daemon_pid, 0);
    return step;
}

static void end_step(struct job *job, struct step *step, const struct notice *notice,
                     struct sample *sample)
{
    if (notice->command != NULL)
        job_command_offer(&step->command, notice->command, ABSENT);
    /* A look may have caught only its start. */
    job_command_offer(&job->command, step->command.name,
                      number_max(step->command.cpu_us, cpu_split_sum(step->cpu)));
    lines_put_step(job, step, notice, sample);
    step->has_line = step->has_ended = job->step_has_ended = true;
}

static bool read_counters(struct job *job, struct job_context *context)
{
    struct cgroup_tree *tree = &context->tree;

    if (layout_counts_cpu(&tree->layout) && !cgroup_read_cpu(tree, &job->cgroup, &job->cpu))
        return false;
    job->read_at = clock_wall_ms();
    job->read_steady_ms = clock_steady_ms();
    job_memory_read(job, context);
    read_cpus(job, tree);
    read_cpu_uses(job, tree);
    cgroup_read_stalls(tree, &job->cgroup, job->stalls_us);
    if (tree->layout.version == 2)
        job->oom_kills = cgroup_read_oom_kills(tree, &job->cgroup);
    return true;
}

bool job_read(struct job *job, struct job_context *context, const struct notice *notice)
{
    const struct layout *layout = &context->tree.layout;
    struct folder folder;
    struct step *step = NULL;

    if (!read_counters(job, context) || !job_open_folder(job, layout, &folder))
        return false;

    const bool is_listed = list_steps(job, context, &folder);
    if (is_listed && notice != NULL && notice->event != NOTICE_JOB_END)
        step = take_notice(job, context, notice);
    if (is_listed)
        read_steps(job, context, folder.fd, notice);
    folder_close(&folder);
    if (!is_listed)
        return false;

    if (step != NULL && notice->event == NOTICE_STEP_END && step->read_at == job->read_at)
        end_step(job, step, notice, context->sample);
    job->is_between_steps = is_between_steps(job);
    totals_advance(job, layout);
    job_memory_advance(job, context, notice);
    job->is_drained = notice == NULL && job->count.processes == 0 && job->memory.charged != ABSENT;
    return true;
}

void job_find_id(struct job *job, struct job_context *context)
{
    struct process_count *processes = &context->processes;
    struct folder folder;
    struct step_processes daemons;
    char path[NAME_MAX + sizeof "/slurm"];

    if (!job_open_folder(job, &context->tree.layout, &folder))
        return;
    process_count_begin(processes, context->reader, &context->sample->topology);
    for (const char *name; (name = folder_next(&folder)) != NULL;) {
        stpcpy(stpcpy(path, name), "/slurm");
        process_count_list(processes, folder.fd, path, &daemons);
    }
    folder_close(&folder);
    for (size_t i = 0; i < processes->pids.count && job->info.id == ABSENT; i++)
        job->info.id = process_read_titled_job(processes->proc.fd, processes->pids.items[i]);
}

void job_end_steps(struct job *job, struct sample *sample)
{
    for (size_t i = 0; i < job->steps.count; i++) {
        if (!job->steps.items[i].has_line)
            lines_put_step(job, &job->steps.items[i], NULL, sample);
        job->steps.items[i].has_line = true;
    }
}

void job_free(struct job *job)
{
    for (size_t i = 0; i < job->steps.count; i++)
        close_step(&job->steps.items[i]);
    job_exit_stop(job);
    job_command_stop(job);
    cgroup_close(&job->cgroup);
    free(job->steps.items);
    free(job->info.cpus.items);
    free(job->cpu_uses.items);
    free(job);
}
