#include "collector/jobs/job_table.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/utsname.h>
#include <time.h>

#include "collector/sampler/folder.h"
#include "collector/sampler/sampler.h"
#include "lib/base/text.h"

/* Each open cgroup file holds a page of kernel memory. */
#define KEPT_FILES_MAX 8192

/* An incarnation fits a double, so that scripts which read JSON can compare it exactly. */
#define INCARNATION_MAX ((INT64_C(1) << 53) - 1)

/* The index of the job with that inode, or of the first with a greater one. */
static size_t index_of(const struct job_table *table, uint64_t inode)
{
    size_t low = 0;

    for (size_t high = table->jobs.count; low < high;) {
        const size_t middle = (low + high) / 2;

        if (table->jobs.items[middle]->inode < inode)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

static void on_folder(void *context, const struct job_folder *folder)
{
    struct job_table *table = context;
    const size_t place = index_of(table, folder->inode);
    struct job *job = place < table->jobs.count ? table->jobs.items[place] : NULL;

    if (job != NULL && job->inode == folder->inode && strcmp(job->info.cgroup, folder->path) == 0)
        job->is_found = true;
    else if (table->new_folders.count < JOBS_MAX)
        VECTOR_PUSH(&table->new_folders, *folder);
    else
        table->left_out++;
}

/* The kernel gives no inode number of a cgroup twice in one boot. */
static int64_t incarnation_of(const struct job_table *table, const struct job_folder *folder)
{
    char name[sizeof table->boot_id + CGROUP_PATH_SIZE + NUMBER_TEXT_SIZE];
    const int length = snprintf(name, sizeof name, "%llu %s%s", (unsigned long long)folder->inode,
                                table->boot_id, folder->path);

    return (int64_t)(text_hash(name, (size_t)length) % INCARNATION_MAX) + 1;
}

static bool is_open(const struct job *job)
{
    return !job->is_closed && !job->is_new && job->info.id != ABSENT;
}

static void update_sample_jobs(struct job_table *table)
{
    struct sample *sample = table->context.sample;

    sample->jobs.count = 0;
    for (size_t i = 0; i < table->jobs.count; i++) {
        if (is_open(table->jobs.items[i]))
            VECTOR_PUSH(&sample->jobs, &table->jobs.items[i]->info);
    }
}

/* A job that vanished at an unknown time may have overlapped with the newcomer. */
static void count_overlaps(struct job_table *table, struct job *newcomer)
{
    newcomer->node_jobs = 1;
    for (size_t i = 0; i < table->jobs.count; i++) {
        struct job *other = table->jobs.items[i];
        const bool is_same_job = other->info.id == newcomer->info.id && other->info.id != ABSENT;

        if (other == newcomer || other->is_closed || is_same_job ||
            (!other->is_found && other->is_between_steps))
            continue;
        other->node_jobs++;
        newcomer->node_jobs++;
    }
}

static void announce(struct job_table *table, struct job *job, enum job_event event)
{
    const struct sample *sample = table->context.sample;

    if (sample->sampler != NULL)
        sampler_announce_job(sample->sampler, &job->info, event);
}

static void close_job(struct job_table *table, struct job *job)
{
    struct sample *sample = table->context.sample;

    if (is_open(job)) {
        sample_put_job(sample, &job->info);
        job_end_steps(job, sample);
        lines_fill_last(job, sample);
        announce(table, job, JOB_ENDS);
        sample_put_job(sample, &job->info);
        job_tally_take_line(&table->on_node, &job->info.line, job->began_steady_ms,
                            job->read_steady_ms, sample);
    }
    job_exit_stop(job);
    job->is_closed = true;
}

/*
 * The age of a folder with this time. Unless it was there before the first search, it was made
 * since the last. If the clock has stepped meanwhile, the folder can be dated by either setting.
 */
static int64_t folder_age_ms(const struct job_table *table, int64_t made, int64_t now)
{
    const int64_t most = clock_steady_ms() - table->searched_steady_ms;
    const int64_t step = now - table->searched_at - most;

    if (table->searched_at == 0)
        return made > 0 ? number_max(now - made, 0) : 0;
    if (made == ABSENT)
        return most;
    if (llabs(step) >= SECOND_MS && (made > now || now - made > most))
        made += step;
    return number_min(number_max(now - made, 0), most);
}

/* Sets the start of the job's first interval. */
static void set_beginning(struct job_table *table, struct job *job)
{
    const struct layout *layout = &table->context.tree.layout;
    const int64_t now = clock_wall_ms();
    char path[PATH_MAX];

    layout_path(layout, path, layout->controller, job->cgroup.path, "");
    if (job->state->began == ABSENT)
        job->state->began = now - folder_age_ms(table, folder_made_at(layout->root.fd, path), now);
    job->written_at = job->state->began;
    job->began_steady_ms = clock_steady_ms() - number_max(now - job->state->began, 0);
    job->written_steady_ms = job->began_steady_ms;
}

static struct job *add_job(struct job_table *table, const struct job_folder *folder)
{
    struct job *job = memory_zeroed(1, sizeof *job);
    const size_t place = index_of(table, folder->inode);

    job->inode = folder->inode;
    job->info.id = folder->id;
    job->info.uid = folder->uid;
    job->info.incarnation = incarnation_of(table, folder);
    job->info.cgroup_version = table->context.tree.layout.version;
    memcpy(job->info.cgroup, folder->path, sizeof folder->path);
    memcpy(job->cgroup.path, folder->path, sizeof folder->path);
    job->cpu = (struct cpu_split){ABSENT, ABSENT};
    job->memory.limit = job->peak = ABSENT;
    job->may_have_missed_steps = table->searched_at == 0;
    job->is_found = job->is_new = true;
    VECTOR_PUSH(&table->jobs, job);
    memmove(table->jobs.items + place + 1, table->jobs.items + place,
            (table->jobs.count - 1 - place) * sizeof(struct job *));
    table->jobs.items[place] = job;
    count_overlaps(table, job);
    return job;
}

static bool is_in_table(void *context, int64_t incarnation)
{
    const struct job_table *table = context;

    for (size_t i = 0; i < table->jobs.count; i++) {
        if (table->jobs.items[i]->info.incarnation == incarnation)
            return true;
    }
    return false;
}

/* A node that never has a job never makes the file, and --probe leaves it alone. */
static void open_states(struct job_table *table)
{
    const struct sample *sample = table->context.sample;
    char path[CONFIG_TEXT_SIZE + sizeof ".jobs"];

    snprintf(path, sizeof path, "%s.jobs", sample->config->control);
    job_states_open(&table->states, sample->put != NULL ? path : NULL);
    job_states_prune(&table->states, is_in_table, table);
}

static void assign_states(struct job_table *table)
{
    for (size_t i = 0; i < table->jobs.count; i++) {
        struct job *job = table->jobs.items[i];

        if (job->state != NULL)
            continue;
        if (table->states.file == NULL)
            open_states(table);
        job->state = job_states_find(&table->states, job->info.incarnation);
        if (job->state == NULL) {
            job->state = job_states_add(&table->states, job->info.incarnation);
            /* The node's count is still that of the last search, before the job began. */
            if (job->info.cgroup_version == 1)
                job->state->memory_bound.last.cgroup.huge_faulted =
                    table->context.node_huge_faulted;
        }
        job->info.counts = &job->state->counts;
        set_beginning(table, job);
    }
}

static void add_new_jobs(struct job_table *table)
{
    size_t staying = 0;

    for (size_t i = 0; i < table->jobs.count; i++)
        staying += table->jobs.items[i]->is_found;
    for (size_t i = 0; i < table->new_folders.count; i++) {
        if (staying++ < JOBS_MAX)
            add_job(table, &table->new_folders.items[i]);
        else
            table->left_out++;
    }
    if (table->left_out > 0)
        log_say_rarely(&table->limit_pause, "not measuring %d jobs past the limit of %d at once",
                       (int)table->left_out, JOBS_MAX);
}

static void drop_vanished(struct job_table *table)
{
    size_t kept = 0;

    for (size_t i = 0; i < table->jobs.count; i++) {
        if (!table->jobs.items[i]->is_found)
            close_job(table, table->jobs.items[i]);
    }
    for (size_t i = 0; i < table->jobs.count; i++) {
        struct job *job = table->jobs.items[i];

        if (job->is_found) {
            table->jobs.items[kept++] = job;
        } else {
            job->state->incarnation = 0;
            job_free(job);
        }
    }
    table->jobs.count = kept;
    update_sample_jobs(table);
}

/* The kernel sums every CPU for /proc/vmstat, so a count that was just read is not read again. */
static void take_huge_faults(struct job_context *context, int64_t faults)
{
    if (faults == ABSENT)
        job_memory_read_node(context);
    else
        context->node_huge_faulted = amount_times(faults, cgroup_huge_page_size());
}

static bool search(struct job_table *table, int64_t huge_faults, struct error *error)
{
    struct job_context *context = &table->context;
    const char *configured = context->sample->config->host;
    const int64_t now = clock_wall_ms();
    const int64_t steady = clock_steady_ms();
    struct utsname kernel;

    uname(&kernel);
    const struct node_name name = {*configured != '\0' ? configured : kernel.nodename,
                                   *configured != '\0'};

    for (size_t i = 0; i < table->jobs.count; i++)
        table->jobs.items[i]->is_found = false;
    table->new_folders.count = 0;
    table->left_out = 0;
    if (!layout_visit(&context->tree.layout, context->reader, name, on_folder, table, error))
        return false;
    add_new_jobs(table);
    drop_vanished(table);
    assign_states(table);
    if (table->searched_at == 0 || context->tree.layout.version == 1)
        take_huge_faults(context, huge_faults);
    table->searched_at = now;
    table->searched_steady_ms = steady;
    return true;
}

/* A folder's time is that of its last lookup once the kernel has dropped it from its cache. */
static void begin_with_oldest_process(struct job *job)
{
    struct timespec boot;

    clock_gettime(CLOCK_BOOTTIME, &boot);

    const int64_t age =
        amount_less(boot.tv_sec * SECOND_MS + boot.tv_nsec / 1000000, job->count.oldest_ms);
    if (age != ABSENT && job->read_at - age < job->state->began - SECOND_MS) {
        job->state->began = job->read_at - age;
        job->began_steady_ms = job->read_steady_ms - age;
    }
}

static bool read_job(struct job_table *table, struct job *job, const struct notice *notice)
{
    const bool was_open = is_open(job);

    if (job->info.id == ABSENT)
        job_find_id(job, &table->context);
    if (!job_read(job, &table->context, notice))
        return false;
    job->is_new = false;
    job->has_notices |= notice != NULL;
    job_exit_watch(job, &table->context);
    if (!was_open && is_open(job))
        announce(table, job, JOB_BEGINS);
    return true;
}

static void reopen(struct job_table *table, struct job *job)
{
    job->is_closed = false;
    count_overlaps(table, job);
    if (is_open(job))
        announce(table, job, JOB_BEGINS);
}

static int64_t cpu_total(const struct job *job)
{
    return amount_add(job->state->total[USED_USER_US], job->state->total[USED_SYSTEM_US]);
}

/* Slurm can leave a folder behind. One with no process and no new CPU time is no longer a job. */
static void open_or_close(struct job_table *table, struct job *job, bool has_worked)
{
    if (job->is_closed) {
        if (job->count.processes > 0 || (has_worked && !job->has_lines))
            reopen(table, job);
    } else if (job->count.listed == 0 && !has_worked) {
        if (job->has_lines || job->step_has_ended) {
            close_job(table, job);
        } else if (is_open(job)) {
            job->is_closed = true;
            announce(table, job, JOB_ENDS);
        }
    }
}

static void sample_job(struct job_table *table, struct job *job, bool is_baseline)
{
    const struct sample *sample = table->context.sample;
    const int64_t cpu_before = cpu_total(job);

    job->exit.readings = 0;
    if (!read_job(table, job, NULL)) {
        job->follows_sample = false;
        return;
    }
    if (is_baseline)
        begin_with_oldest_process(job);
    open_or_close(table, job, !is_baseline && cpu_total(job) > cpu_before);

    const int64_t began = job->read_at - (job->read_steady_ms - job->began_steady_ms);
    const bool has_line = !is_baseline && is_open(job) && sample->span != ABSENT &&
                          (job->follows_sample || job->has_lines || began <= sample->at + 1);
    if (has_line)
        lines_fill_epoch(job, sample);
    else if (is_baseline || job->is_closed)
        lines_mark(job);
    job->follows_sample = has_line || is_baseline || job->is_closed;
}

void job_table_refresh(struct job_table *table)
{
    struct error error;

    if (!search(table, ABSENT, &error))
        return;
    for (size_t i = 0; i < table->jobs.count; i++) {
        struct job *job = table->jobs.items[i];

        if ((!is_open(job) || job->info.uid == ABSENT) && read_job(table, job, NULL) &&
            job->is_closed)
            open_or_close(table, job, false);
    }
    update_sample_jobs(table);
}

/* A quarter of the limit on open files; the control socket's clients need the rest. */
static int affordable_files(void)
{
    struct rlimit files = {0};

    getrlimit(RLIMIT_NOFILE, &files);
    return files.rlim_cur / 4 < KEPT_FILES_MAX ? (int)(files.rlim_cur / 4) : KEPT_FILES_MAX;
}

bool job_table_sample(struct job_table *table, const struct reader *reader, struct sample *sample,
                      struct error *error)
{
    struct job_context *context = &table->context;
    const bool is_baseline = table->searched_at == 0;
    int64_t present = 0;

    if (is_baseline) {
        context->reader = reader;
        context->sample = sample;
        sample->job_table = table;
        context->tree.keep_below = affordable_files();
        reader_peek(reader, table->boot_id, sizeof table->boot_id,
                    "/proc/sys/kernel/random/boot_id");
    }
    context->node_had_oom_kill = record_get(&sample->node, NODE_OOM_KILLS) != 0;
    if (!search(table, sample->huge_faults, error))
        return false;
    for (size_t i = 0; i < table->jobs.count; i++) {
        sample_job(table, table->jobs.items[i], is_baseline);
        present += !table->jobs.items[i]->is_closed;
    }
    present += table->left_out;
    for (size_t i = 0; i < table->jobs.count; i++) {
        if (table->jobs.items[i]->follows_sample)
            table->jobs.items[i]->node_jobs = present;
    }
    update_sample_jobs(table);
    if (context->tree.layout.root.is_open)
        record_set(&sample->node, NODE_JOBS, present);
    return true;
}

static struct job *find_job(struct job_table *table, int64_t id)
{
    for (size_t i = 0; i < table->jobs.count; i++) {
        struct job *job = table->jobs.items[i];

        if (job->info.id == ABSENT)
            job_find_id(job, &table->context);
        if (job->info.id == id)
            return job;
    }
    return NULL;
}

static void apply_notice(struct job_table *table, struct job *job, const struct notice *notice)
{
    if (notice->event == NOTICE_STEP_START) {
        job->is_between_steps = false;
        if (job->is_closed)
            reopen(table, job);
    }
    if (job->is_closed)
        return;
    read_job(table, job, notice);
    if (notice->event == NOTICE_JOB_END)
        close_job(table, job);
}

void job_table_take_notice(struct job_table *table, const struct notice *notice)
{
    struct error error;

    layout_expect(&table->context.tree.layout);
    /* The next sample reports the error. */
    if (!search(table, ABSENT, &error))
        return;
    if (layout_is_of(&table->context.tree.layout, notice->node)) {
        struct job *job = find_job(table, notice->job);

        if (job != NULL)
            apply_notice(table, job, notice);
        job_tally_take_notice(&table->on_node, notice, table->context.sample);
    }
    update_sample_jobs(table);
}

void job_table_release(struct job_table *table)
{
    for (size_t i = 0; i < table->jobs.count; i++)
        job_free(table->jobs.items[i]);
    if (table->context.sample != NULL) {
        table->context.sample->jobs.count = 0;
        table->context.sample->job_table = NULL;
    }
    free(table->jobs.items);
    free(table->new_folders.items);
    free(table->on_node.all.items);
    job_states_close(&table->states);
    process_count_release(&table->context.processes);
    kept_file_close(&table->context.vmstat);
    reader_release(&table->context.vmstat_reader);
    cgroup_release_tree(&table->context.tree);
}
