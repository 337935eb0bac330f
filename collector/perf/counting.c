#include "collector/perf/counting.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>

#include "collector/perf/figures.h"
#include "collector/sampler/counter.h"
#include "lib/base/log.h"
#include "lib/base/text.h"

#define SUSPENSION_CHECK_MS 250
#define LONGEST_PAUSE_MS (10 * MINUTE_MS)
#define NS_PER_MS 1000000

/* The index of the job with that incarnation, or of the first with a greater one. */
static size_t index_of(const struct counting *counting, int64_t incarnation)
{
    size_t low = 0;

    for (size_t high = counting->jobs.count; low < high;) {
        const size_t middle = (low + high) / 2;

        if (counting->jobs.items[middle]->incarnation < incarnation)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

static struct job_counters *find_job(const struct counting *counting, int64_t incarnation)
{
    const size_t place = index_of(counting, incarnation);

    return place < counting->jobs.count && counting->jobs.items[place]->incarnation == incarnation
               ? counting->jobs.items[place]
               : NULL;
}

static struct node_job *find_in_sample(const struct sample *sample, int64_t incarnation)
{
    for (size_t i = 0; i < sample->jobs.count; i++) {
        if (sample->jobs.items[i]->incarnation == incarnation)
            return sample->jobs.items[i];
    }
    return NULL;
}

static void drop_job(struct counting *counting, size_t place)
{
    struct job_counters **jobs = counting->jobs.items;

    job_counters_free(jobs[place]);
    memmove(jobs + place, jobs + place + 1,
            (--counting->jobs.count - place) * sizeof(struct job_counters *));
}

/* Marks the jobs that have a CPU or a socket in common with another one now. */
static void note_sharing(const struct counting *counting)
{
    const struct sample *sample = counting->node.sample;
    uint16_t on_cpu[MAX_CPUS]; /* one more than the index of a job that is there, or 0 */
    uint16_t on_socket[MAX_CPUS + 1];

    if (counting->jobs.count < 2)
        return;
    memset(on_cpu, 0, sizeof on_cpu);
    memset(on_socket, 0, sizeof on_socket);
    for (size_t i = 0; i < counting->jobs.count; i++) {
        struct job_counters *job = counting->jobs.items[i];

        for (size_t j = 0; j < job->cpus.count; j++) {
            uint16_t *cpu = &on_cpu[job->cpus.items[j]];
            uint16_t *socket = &on_socket[sample_socket_of(sample, job->cpus.items[j]) + 1];

            if (*cpu != 0)
                job->shares_cpus = counting->jobs.items[*cpu - 1]->shares_cpus = true;
            if (*socket != 0 && *socket != i + 1)
                job->shares_socket = counting->jobs.items[*socket - 1]->shares_socket = true;
            *cpu = *socket = (uint16_t)(i + 1);
        }
    }
}

/* Jobs that are not confined each need counters on every CPU, so their number is limited. */
static size_t affordable_groups(const struct counting *counting)
{
    struct rlimit files = {0};

    getrlimit(RLIMIT_NOFILE, &files);

    size_t left = 4 * counting->node.groups.list.count;
    if (left > files.rlim_cur / 4 / PERF_GROUP_MAX)
        left = files.rlim_cur / 4 / PERF_GROUP_MAX;
    for (size_t i = 0; i < counting->jobs.count; i++) {
        const size_t used = counting->jobs.items[i]->own.list.count;

        left -= used < left ? used : left;
    }
    return left;
}

static void start_job(struct counting *counting, struct node_job *job)
{
    struct node_counters *node = &counting->node;
    struct job_counters *counted = find_job(counting, job->incarnation);

    if (counted == NULL) {
        const size_t place = index_of(counting, job->incarnation);

        counted = job_counters_new(node, job->incarnation);
        VECTOR_PUSH(&counting->jobs, counted);
        memmove(counting->jobs.items + place + 1, counting->jobs.items + place,
                (counting->jobs.count - 1 - place) * sizeof(struct job_counters *));
        counting->jobs.items[place] = counted;
    }
    if (node->state == NODE_COUNTERS_SUSPENDED || job_counters_is_current(counted, job))
        return;
    job_counters_stop(counted, node, job);
    job_counters_start(counted, node, job, affordable_groups(counting));
    /* On cgroup v1 a refusal is normal: Slurm makes no perf_event cgroup. */
    if (counted->refusal != 0 && job->cgroup_version == 2 && !counting->logged_refusal) {
        log_say("counting job %lld by its CPUs, since its cgroup cannot be counted: %s",
                (long long)job->id, strerror(counted->refusal));
        counting->logged_refusal = true;
    }
}

static void start_jobs(struct counting *counting)
{
    const struct sample *sample = counting->node.sample;

    for (size_t i = 0; i < sample->jobs.count; i++)
        start_job(counting, sample->jobs.items[i]);
    for (size_t i = counting->jobs.count; counting->jobs.count > sample->jobs.count && i-- > 0;) {
        if (find_in_sample(sample, counting->jobs.items[i]->incarnation) == NULL)
            drop_job(counting, i);
    }
    note_sharing(counting);
}

static void log_faults(struct counting *counting)
{
    const struct plan *plan = counting->node.plan;
    const char *set_fault = text_or_empty(plan->set_fault);
    uint64_t hash = text_hash(set_fault, strlen(set_fault));

    for (int i = 0; i < ROLES; i++)
        hash = 31 * hash + strlen(text_or_empty(plan->faults[i]));
    if (hash == counting->logged_faults || counting->node.sample->put == NULL)
        return;
    counting->logged_faults = hash;
    if (plan->set_fault != NULL)
        log_say("going on with the generic event set: %s", plan->set_fault);
    for (int i = 0; i < ROLES; i++) {
        if (plan->faults[i] == NULL)
            continue;
        if ((plan->known & HARDWARE_ROLES) == 0) {
            log_say("going on without hardware counters: %s", plan->faults[i]);
            return;
        }
        log_say("going on without counting %s: %s", role_names[i], plan->faults[i]);
    }
}

static void open_counters(struct counting *counting)
{
    struct node_counters *node = &counting->node;

    /* A profile leaves the cores' counters to its command. */
    node_counters_open(node, node->sample->is_profile ? ~HARDWARE_ROLES | BIT(ROLE_MEMORY) : ~0U);
    log_faults(counting);
    counting->topology_version = node->sample->topology.version;
    counting->node_reader.groups = &node->groups;
    for (size_t i = 0; i < node->groups.list.count; i++)
        perf_reader_add(&counting->node_reader, i);
    counting->counted_from = node_counters_now(node);
}

static void close_counters(struct counting *counting, bool keeps_counts)
{
    struct node_counters *node = &counting->node;

    for (size_t i = 0; i < counting->jobs.count; i++) {
        struct job_counters *job = counting->jobs.items[i];

        job_counters_stop(job, node,
                          keeps_counts ? find_in_sample(node->sample, job->incarnation) : NULL);
    }
    perf_reader_release(&counting->node_reader);
    node_counters_close(node);
}

static void enter(struct counting *counting, enum node_counters_state state)
{
    if (counting->node.state == state)
        return;
    node_counters_enter(&counting->node, state);
    for (size_t i = 0; i < counting->jobs.count; i++)
        perf_groups_run(&counting->jobs.items[i]->own, 0, state == NODE_COUNTERS_AWAKE);
}

static void on_sleep_timer(void *context)
{
    struct counting *counting = context;

    if (counting->node.state == NODE_COUNTERS_AWAKE)
        enter(counting, NODE_COUNTERS_ASLEEP);
}

/* Makes the plan anew, since a role may have been dropped for a temporary cause. */
static void reopen(struct counting *counting)
{
    struct node_counters *node = &counting->node;

    close_counters(counting, false);
    plan_free(node->plan);
    node->plan = plan_make(node->reader, node->sample->config);
    open_counters(counting);
}

static bool is_time_to_retry(struct counting *counting)
{
    if (!counting->node.may_retry || counting->node.state == NODE_COUNTERS_SUSPENDED ||
        clock_steady_ms() < counting->retry_ms)
        return false;
    counting->pause_ms = number_min(2 * counting->pause_ms + SECOND_MS, LONGEST_PAUSE_MS);
    counting->retry_ms = clock_steady_ms() + counting->pause_ms;
    return true;
}

static void on_suspension_timer(void *context)
{
    struct counting *counting = context;

    suspensions_check_processes(&counting->suspensions);
    if (counting->suspensions.all.count > 0) {
        loop_start_timer(counting->node.sample->loop, &counting->suspension_timer,
                         SUSPENSION_CHECK_MS);
        return;
    }
    enter(counting, NODE_COUNTERS_AWAKE);
    open_counters(counting);
    start_jobs(counting);
    node_counters_slow_rotation(&counting->node);
}

static void suspend(struct counting *counting)
{
    if (counting->node.state == NODE_COUNTERS_SUSPENDED)
        return;
    close_counters(counting, true);
    enter(counting, NODE_COUNTERS_SUSPENDED);
    loop_start_timer(counting->node.sample->loop, &counting->suspension_timer, SUSPENSION_CHECK_MS);
}

bool counting_suspend(struct counting *counting, int64_t incarnation, int64_t pid,
                      struct error *error)
{
    if (!suspensions_add(&counting->suspensions, incarnation, pid, error))
        return false;
    suspend(counting);
    return true;
}

static void begin(struct counting *counting, const struct reader *reader, struct sample *sample)
{
    struct node_counters *node = &counting->node;

    *node =
        (struct node_counters){.reader = reader, .sample = sample, .state = NODE_COUNTERS_AWAKE};
    node->plan = plan_make(reader, sample->config);
    counting->config_version = sample->config_version;
    counting->sleep_timer = (struct loop_timer){.expired = on_sleep_timer, .context = counting};
    counting->suspension_timer =
        (struct loop_timer){.expired = on_suspension_timer, .context = counting};
    counting->written_at = node_counters_now(node);
    sample->counting = counting;
    if (sample->loop != NULL && !sample->is_profile)
        suspensions_load(&counting->suspensions, sample->config->control);
    if (counting->suspensions.all.count > 0)
        suspend(counting);
    else
        open_counters(counting);
}

/* Counters that were opened or read late are scaled to the interval that the line is about. */
static struct clocks fit_to_span(struct clocks window, const struct sample *sample)
{
    const int64_t span_ns = amount_times(sample->span, NS_PER_MS);

    if (span_ns != ABSENT && llabs(span_ns - window.wall_ns) > span_ns / 50)
        window.wall_ns = span_ns;
    return window;
}

/* False if the counters must be opened again. */
static bool write_node(struct counting *counting)
{
    struct node_counters *node = &counting->node;
    struct sample *sample = node->sample;

    perf_reader_read(&counting->node_reader);

    const struct clocks now = node_counters_now(node);
    const struct clocks window = fit_to_span(clocks_between(counting->counted_from, now), sample);
    const int64_t suspended_ns = now.suspended_ns - counting->written_at.suspended_ns;

    counting->counted_from = counting->written_at = now;
    record_set(&sample->node, NODE_SUSPENDED_MS,
               number_min(number_ceil(suspended_ns, NS_PER_MS) / NS_PER_MS, sample->span));
    if (node->state == NODE_COUNTERS_SUSPENDED)
        return true;
    if (counting->topology_version != sample->topology.version)
        return false;

    const bool is_alive = node_counters_collect(node, &counting->node_reader, window);
    if (suspended_ns == 0)
        figures_set_node(sample, node->sockets, window, node->plan->idle_spins);
    return is_alive && perf_groups_renew(&node->groups, node->state == NODE_COUNTERS_AWAKE);
}

static void write_jobs(struct counting *counting)
{
    const struct sample *sample = counting->node.sample;

    for (size_t i = 0; i < sample->jobs.count; i++) {
        struct node_job *job = sample->jobs.items[i];
        struct job_counters *counted = find_job(counting, job->incarnation);

        if (counted == NULL || !job->line_is_due)
            continue;
        job_counters_write(counted, &counting->node, job, true);
        counted->shares_cpus = counted->shares_socket = false;
    }
}

/* A reload that changes no event leaves the counters open. */
static void follow_config(struct counting *counting)
{
    struct node_counters *node = &counting->node;
    struct plan *plan = plan_make(node->reader, node->sample->config);

    counting->config_version = node->sample->config_version;
    rotation_restore(&node->rotation);
    if (plan->set_fault == NULL && node->plan->set_fault == NULL && plan_equals(plan, node->plan)) {
        node->plan->core_mflops = plan->core_mflops;
        plan_free(plan);
        return;
    }
    close_counters(counting, false);
    plan_free(node->plan);
    node->plan = plan;
    node->nonzero = 0;
    if (node->state != NODE_COUNTERS_SUSPENDED)
        open_counters(counting);
}

static void set_peaks(const struct plan *plan, struct sample *sample)
{
    const struct config *config = sample->config;
    const int64_t mflops = amount_times(record_get(&sample->node, NODE_CORES), plan->core_mflops);

    record_set(&sample->node, NODE_PEAK_GFLOPS,
               number_divide(config->peak_mflops > 0 ? config->peak_mflops : mflops, 100));
    if (config->peak_mem_mb_per_s > 0)
        record_set(&sample->node, NODE_PEAK_MEM_GB_PER_S,
                   number_divide(config->peak_mem_mb_per_s, 100));
}

static void wake(struct counting *counting, const struct sample *sample)
{
    if (counting->node.state == NODE_COUNTERS_ASLEEP)
        enter(counting, NODE_COUNTERS_AWAKE);
    loop_cancel_timer(sample->loop, &counting->sleep_timer);
    if (sample->config->awake_ms > 0 && sample->config->awake_ms < sample->config->epoch_ms)
        loop_start_timer(sample->loop, &counting->sleep_timer, sample->config->awake_ms);
}

void counting_sample(struct counting *counting, const struct reader *reader, struct sample *sample)
{
    if (counting->node.plan == NULL) {
        begin(counting, reader, sample);
    } else {
        const bool is_sound = write_node(counting);

        if (counting->topology_version != sample->topology.version && !sample->is_profile)
            close_counters(counting, false);
        write_jobs(counting);
        if (!sample->is_profile && (!is_sound || is_time_to_retry(counting)))
            reopen(counting);
        if (counting->config_version != sample->config_version)
            follow_config(counting);
    }
    set_peaks(counting->node.plan, sample);
    start_jobs(counting);
    suspensions_check_jobs(&counting->suspensions, sample);
    if (sample->loop == NULL)
        return;
    wake(counting, sample);
    if (!sample->is_profile)
        node_counters_slow_rotation(&counting->node);
}

void counting_follow_job(struct counting *counting, struct node_job *job, enum job_event event)
{
    struct job_counters *counted = find_job(counting, job->incarnation);

    if (counting->node.plan == NULL)
        return;
    if (event == JOB_BEGINS) {
        start_job(counting, job);
        note_sharing(counting);
        return;
    }
    suspensions_end_job(&counting->suspensions, job->incarnation);
    if (counted == NULL)
        return;
    if (job->line_is_due)
        job_counters_write(counted, &counting->node, job, false);
    drop_job(counting, index_of(counting, job->incarnation));
}

bool counting_attach(struct counting *counting, const struct node_job *job, int pid,
                     struct error *error)
{
    const struct plan *plan = counting->node.plan;
    struct job_counters *counted = find_job(counting, job->incarnation);

    if (counted != NULL && !job_counters_attach(counted, &counting->node, pid))
        return error_set(error, "%s", perf_group_explain(errno));
    for (int i = 0; i < ROLES; i++) {
        if ((BIT(i) & JOB_ROLES) != 0 && plan->faults[i] != NULL)
            return error_set(error, "%s", plan->faults[i]);
    }
    return plan->set_fault == NULL || error_set(error, "%s", plan->set_fault);
}

void counting_release(struct counting *counting)
{
    struct sample *sample = counting->node.sample;

    if (sample == NULL)
        return;
    sample->counting = NULL;
    if (sample->loop != NULL) {
        loop_cancel_timer(sample->loop, &counting->sleep_timer);
        loop_cancel_timer(sample->loop, &counting->suspension_timer);
    }
    close_counters(counting, false);
    while (counting->jobs.count > 0)
        drop_job(counting, counting->jobs.count - 1);
    free(counting->jobs.items);
    plan_free(counting->node.plan);
    suspensions_release(&counting->suspensions);
}
