#include "collector/jobs/job_table.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/utsname.h>
#include <time.h>

#include "collector/jobs/lines.h"
#include "collector/sampler/counter.h"
#include "collector/sampler/folder.h"
#include "lib/base/text.h"

/* Each open cgroup file holds a page of kernel memory. */
#define KEPT_FILES_MAX 8192

/* Like any number that a script reading JSON is to compare, an incarnation fits a double. */
#define INCARNATION_MAX ((INT64_C(1) << 53) - 1)

/* The index of the job with that inode, or of the first with a greater one. */
static size_t place_of(const struct job_table *roster, uint64_t inode)
{
    size_t low = 0;

    for (size_t high = roster->jobs.count; low < high;) {
        const size_t middle = (low + high) / 2;

        if (roster->jobs.items[middle]->inode < inode)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

static void on_folder(void *context, const struct job_folder *folder)
{
    struct job_table *roster = context;
    const size_t place = place_of(roster, folder->inode);
    struct job *job = place < roster->jobs.count ? roster->jobs.items[place] : NULL;

    if (job != NULL && job->inode == folder->inode && strcmp(job->lent.cgroup, folder->path) == 0)
        job->is_found = true;
    else if (roster->arrivals.count < JOBS_MAX)
        VECTOR_PUSH(&roster->arrivals, *folder);
    else
        roster->left_out++;
}

/* The kernel gives no inode number of a cgroup twice in one boot. */
static int64_t incarnation_of(const struct job_table *roster, const struct job_folder *folder)
{
    char name[sizeof roster->boot_id + CGROUP_PATH_SIZE + NUMBER_TEXT_SIZE];
    const int length = snprintf(name, sizeof name, "%llu %s%s", (unsigned long long)folder->inode,
                                roster->boot_id, folder->path);

    return (int64_t)(text_hash(name, (size_t)length) % INCARNATION_MAX) + 1;
}

static bool is_open(const struct job *job)
{
    return !job->is_closed && !job->is_new && job->lent.id != ABSENT;
}

static void lend_jobs(struct job_table *roster)
{
    struct sample *sample = roster->survey.sample;

    sample->jobs.count = 0;
    for (size_t i = 0; i < roster->jobs.count; i++) {
        if (is_open(roster->jobs.items[i]))
            VECTOR_PUSH(&sample->jobs, &roster->jobs.items[i]->lent);
    }
}

/* A job that vanished at an unknown time may have overlapped with the newcomer. */
static void join_company(struct job_table *roster, struct job *newcomer)
{
    newcomer->company = 1;
    for (size_t i = 0; i < roster->jobs.count; i++) {
        struct job *other = roster->jobs.items[i];
        const bool is_same_job = other->lent.id == newcomer->lent.id && other->lent.id != ABSENT;

        if (other == newcomer || other->is_closed || is_same_job ||
            (!other->is_found && other->is_settled))
            continue;
        other->company++;
        newcomer->company++;
    }
}

static void announce(struct job_table *roster, struct job *job, enum job_event event)
{
    const struct sample *sample = roster->survey.sample;

    if (sample->announce != NULL)
        sample->announce(sample->announcer, &job->lent, event);
}

static void close_job(struct job_table *roster, struct job *job)
{
    struct sample *sample = roster->survey.sample;

    if (is_open(job)) {
        sample_put_job(sample, &job->lent);
        job_end_steps(job, sample);
        lines_fill_last(job, sample);
        announce(roster, job, JOB_ENDS);
        sample_put_job(sample, &job->lent);
        stays_take_line(&roster->stays, &job->lent.line, job->began_steady_ms, job->read_steady_ms,
                        sample);
    }
    job->is_closed = true;
}

/*
 * The age of a folder with this time. Unless it was there before the first search, it was made
 * since the last. If the clock has stepped meanwhile, the folder can be dated by either setting.
 */
static int64_t find_age(const struct job_table *roster, int64_t made, int64_t now)
{
    const int64_t most = clock_steady_ms() - roster->searched_steady_ms;
    const int64_t step = now - roster->searched_at - most;

    if (roster->searched_at == 0)
        return made > 0 ? number_max(now - made, 0) : 0;
    if (made == ABSENT)
        return most;
    if (llabs(step) >= SECOND_MS && (made > now || now - made > most))
        made += step;
    return number_min(number_max(now - made, 0), most);
}

/* It began with nothing used. */
static void set_beginning(struct job_table *roster, struct job *job)
{
    const struct layout *layout = &roster->survey.tree.layout;
    const int64_t now = clock_wall_ms();
    char path[PATH_MAX];

    layout_path(layout, path, layout->controller, job->cgroup.path, "");
    if (job->memo->began == ABSENT)
        job->memo->began = now - find_age(roster, folder_made_at(layout->root.fd, path), now);
    job->written_at = job->memo->began;
    job->began_steady_ms = clock_steady_ms() - number_max(now - job->memo->began, 0);
    job->written_steady_ms = job->began_steady_ms;
}

static struct job *add_job(struct job_table *roster, const struct job_folder *folder)
{
    struct job *job = memory_zeroed(1, sizeof *job);
    const size_t place = place_of(roster, folder->inode);

    job->inode = folder->inode;
    job->lent.id = folder->id;
    job->lent.uid = folder->uid;
    job->lent.incarnation = incarnation_of(roster, folder);
    job->lent.cgroup_version = roster->survey.tree.layout.version;
    memcpy(job->lent.cgroup, folder->path, sizeof folder->path);
    memcpy(job->cgroup.path, folder->path, sizeof folder->path);
    job->cpu = (struct cpu_split){ABSENT, ABSENT};
    job->memory.limit = job->peak = ABSENT;
    job->may_have_missed_steps = roster->searched_at == 0;
    job->is_found = job->is_new = true;
    VECTOR_PUSH(&roster->jobs, job);
    memmove(roster->jobs.items + place + 1, roster->jobs.items + place,
            (roster->jobs.count - 1 - place) * sizeof(struct job *));
    roster->jobs.items[place] = job;
    join_company(roster, job);
    return job;
}

static bool is_on_roster(void *context, int64_t incarnation)
{
    const struct job_table *roster = context;

    for (size_t i = 0; i < roster->jobs.count; i++) {
        if (roster->jobs.items[i]->lent.incarnation == incarnation)
            return true;
    }
    return false;
}

/* A node that never has a job never makes the file, and --probe leaves it alone. */
static void open_memos(struct job_table *roster)
{
    const struct sample *sample = roster->survey.sample;
    char path[CONFIG_TEXT_SIZE + sizeof ".jobs"];

    snprintf(path, sizeof path, "%s.jobs", sample->config->control);
    memos_open(&roster->memos, sample->put != NULL ? path : NULL);
    memos_prune(&roster->memos, is_on_roster, roster);
}

static void give_memos(struct job_table *roster)
{
    for (size_t i = 0; i < roster->jobs.count; i++) {
        struct job *job = roster->jobs.items[i];

        if (job->memo != NULL)
            continue;
        if (roster->memos.file == NULL)
            open_memos(roster);
        job->memo = memos_find(&roster->memos, job->lent.incarnation);
        if (job->memo == NULL)
            job->memo = memos_add(&roster->memos, job->lent.incarnation);
        job->lent.counts = &job->memo->counts;
        set_beginning(roster, job);
    }
}

static void admit_arrivals(struct job_table *roster)
{
    size_t staying = 0;

    for (size_t i = 0; i < roster->jobs.count; i++)
        staying += roster->jobs.items[i]->is_found;
    for (size_t i = 0; i < roster->arrivals.count; i++) {
        if (staying++ < JOBS_MAX)
            add_job(roster, &roster->arrivals.items[i]);
        else
            roster->left_out++;
    }
    if (roster->left_out > 0)
        log_say_rarely(&roster->crowded, "not measuring %d jobs past the limit of %d at once",
                       (int)roster->left_out, JOBS_MAX);
}

static void drop_vanished(struct job_table *roster)
{
    size_t kept = 0;

    for (size_t i = 0; i < roster->jobs.count; i++) {
        if (!roster->jobs.items[i]->is_found)
            close_job(roster, roster->jobs.items[i]);
    }
    for (size_t i = 0; i < roster->jobs.count; i++) {
        struct job *job = roster->jobs.items[i];

        if (job->is_found) {
            roster->jobs.items[kept++] = job;
        } else {
            job->memo->incarnation = 0;
            job_free(job);
        }
    }
    roster->jobs.count = kept;
    lend_jobs(roster);
}

static bool search(struct job_table *roster, struct error *error)
{
    struct survey *survey = &roster->survey;
    const char *configured = survey->sample->config->host;
    const int64_t now = clock_wall_ms();
    const int64_t steady = clock_steady_ms();
    struct utsname kernel;

    uname(&kernel);
    const struct node_name name = {*configured != '\0' ? configured : kernel.nodename,
                                   *configured != '\0'};

    for (size_t i = 0; i < roster->jobs.count; i++)
        roster->jobs.items[i]->is_found = false;
    roster->arrivals.count = 0;
    roster->left_out = 0;
    if (!layout_visit(&survey->tree.layout, survey->reader, name, on_folder, roster, error))
        return false;
    admit_arrivals(roster);
    drop_vanished(roster);
    give_memos(roster);
    roster->searched_at = now;
    roster->searched_steady_ms = steady;
    return true;
}

/* A folder's time is that of its last lookup once the kernel has dropped it from its cache. */
static void begin_with_oldest_process(struct job *job)
{
    struct timespec boot;

    clock_gettime(CLOCK_BOOTTIME, &boot);

    const int64_t age =
        amount_less(boot.tv_sec * SECOND_MS + boot.tv_nsec / 1000000, job->count.oldest_ms);
    if (age != ABSENT && job->read_at - age < job->memo->began - SECOND_MS) {
        job->memo->began = job->read_at - age;
        job->began_steady_ms = job->read_steady_ms - age;
    }
}

static bool read_job(struct job_table *roster, struct job *job, const struct notice *notice)
{
    const bool was_open = is_open(job);

    if (job->lent.id == ABSENT)
        job_find_id(job, &roster->survey);
    if (!job_read(job, &roster->survey, notice))
        return false;
    job->is_new = false;
    if (!was_open && is_open(job))
        announce(roster, job, JOB_BEGINS);
    return true;
}

static void reopen(struct job_table *roster, struct job *job)
{
    job->is_closed = false;
    join_company(roster, job);
    if (is_open(job))
        announce(roster, job, JOB_BEGINS);
}

static int64_t cpu_total(const struct job *job)
{
    return amount_add(job->memo->total[USED_USER_US], job->memo->total[USED_SYSTEM_US]);
}

/* Slurm can leave a folder behind. One with no process and no new CPU time is no longer a job. */
static void follow_presence(struct job_table *roster, struct job *job, bool has_worked)
{
    if (job->is_closed) {
        if (job->count.processes > 0 || (has_worked && !job->has_lines))
            reopen(roster, job);
    } else if (job->count.listed == 0 && !has_worked) {
        if (job->has_lines || job->step_has_ended) {
            close_job(roster, job);
        } else if (is_open(job)) {
            job->is_closed = true;
            announce(roster, job, JOB_ENDS);
        }
    }
}

static void sample_job(struct job_table *roster, struct job *job, bool is_baseline)
{
    const struct sample *sample = roster->survey.sample;
    const int64_t cpu_before = cpu_total(job);

    if (!read_job(roster, job, NULL)) {
        job->follows_sample = false;
        return;
    }
    if (is_baseline)
        begin_with_oldest_process(job);
    follow_presence(roster, job, !is_baseline && cpu_total(job) > cpu_before);

    const int64_t began = job->read_at - (job->read_steady_ms - job->began_steady_ms);
    const bool has_line = !is_baseline && is_open(job) && sample->span != ABSENT &&
                          (job->follows_sample || job->has_lines || began <= sample->at + 1);
    if (has_line)
        lines_fill_epoch(job, sample);
    else if (is_baseline || job->is_closed)
        lines_mark(job);
    job->follows_sample = has_line || is_baseline || job->is_closed;
}

static void look_for_jobs(void *context)
{
    struct job_table *roster = context;
    struct error error;

    if (!search(roster, &error))
        return;
    for (size_t i = 0; i < roster->jobs.count; i++) {
        struct job *job = roster->jobs.items[i];

        if ((!is_open(job) || job->lent.uid == ABSENT) && read_job(roster, job, NULL) &&
            job->is_closed)
            follow_presence(roster, job, false);
    }
    lend_jobs(roster);
}

/* A quarter of the limit on open files; the control socket's clients need the rest. */
static int affordable_files(void)
{
    struct rlimit files = {0};

    getrlimit(RLIMIT_NOFILE, &files);
    return files.rlim_cur / 4 < KEPT_FILES_MAX ? (int)(files.rlim_cur / 4) : KEPT_FILES_MAX;
}

bool job_table_sample(struct job_table *roster, const struct reader *reader, struct sample *sample,
                      struct error *error)
{
    struct survey *survey = &roster->survey;
    const bool is_baseline = roster->searched_at == 0;
    int64_t present = 0;

    if (is_baseline) {
        survey->reader = reader;
        survey->sample = sample;
        sample->look_for_jobs = look_for_jobs;
        sample->roster = roster;
        survey->tree.keep_below = affordable_files();
        reader_peek(reader, roster->boot_id, sizeof roster->boot_id,
                    "/proc/sys/kernel/random/boot_id");
    }
    survey->node_had_oom_kill = record_get(&sample->node, NODE_OOM_KILLS) != 0;
    if (!search(roster, error))
        return false;
    for (size_t i = 0; i < roster->jobs.count; i++) {
        sample_job(roster, roster->jobs.items[i], is_baseline);
        present += !roster->jobs.items[i]->is_closed;
    }
    present += roster->left_out;
    for (size_t i = 0; i < roster->jobs.count; i++) {
        if (roster->jobs.items[i]->follows_sample)
            roster->jobs.items[i]->company = present;
    }
    lend_jobs(roster);
    if (survey->tree.layout.root.is_open)
        record_set(&sample->node, NODE_JOBS, present);
    return true;
}

static struct job *find_job(struct job_table *roster, int64_t id)
{
    for (size_t i = 0; i < roster->jobs.count; i++) {
        struct job *job = roster->jobs.items[i];

        if (job->lent.id == ABSENT)
            job_find_id(job, &roster->survey);
        if (job->lent.id == id)
            return job;
    }
    return NULL;
}

static void apply_notice(struct job_table *roster, struct job *job, const struct notice *notice)
{
    if (notice->event == NOTICE_STEP_START) {
        job->is_settled = false;
        if (job->is_closed)
            reopen(roster, job);
    }
    if (job->is_closed)
        return;
    read_job(roster, job, notice);
    if (notice->event == NOTICE_JOB_END)
        close_job(roster, job);
}

void job_table_take_notice(struct job_table *roster, const struct notice *notice)
{
    struct error error;

    layout_expect(&roster->survey.tree.layout);
    /* The next sample says what is wrong. */
    if (roster->searched_at == 0 || !search(roster, &error))
        return;
    if (layout_is_of(&roster->survey.tree.layout, notice->node)) {
        struct job *job = find_job(roster, notice->job);

        if (job != NULL)
            apply_notice(roster, job, notice);
        stays_take_notice(&roster->stays, notice, roster->survey.sample);
    }
    lend_jobs(roster);
}

void job_table_release(struct job_table *roster)
{
    for (size_t i = 0; i < roster->jobs.count; i++)
        job_free(roster->jobs.items[i]);
    if (roster->survey.sample != NULL) {
        roster->survey.sample->jobs.count = 0;
        roster->survey.sample->look_for_jobs = NULL;
    }
    free(roster->jobs.items);
    free(roster->arrivals.items);
    free(roster->stays.all.items);
    memos_close(&roster->memos);
    process_count_release(&roster->survey.census);
    cgroup_release_tree(&roster->survey.tree);
}
