#include "collector/perf/job_counters.h"

#include <errno.h>
#include <fcntl.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "collector/perf/figures.h"
#include "collector/sampler/counter.h"

#define NS_PER_MS 1000000

/* A line's interval and the counters' window never begin at quite the same moment. */
#define SLACK_MS 100

/* Each end of an interval can be off by a tick. */
#define TICK_SLACK_US 20000

struct job_counters *job_counters_new(struct node_counters *node, int64_t incarnation)
{
    struct job_counters *counted = memory_zeroed(1, sizeof *counted);

    counted->incarnation = incarnation;
    counted->counted_from = counted->written_at = node_counters_now(node);
    return counted;
}

static void list_cpus(struct job_counters *counted, const struct topology *topology,
                      const struct node_job *job)
{
    counted->is_confined = job->cpus.count > 0;
    counted->cpus.count = 0;
    for (size_t i = 0; i < job->cpus.count; i++)
        VECTOR_PUSH(&counted->cpus, job->cpus.items[i]);
    for (size_t cpu = 0; !counted->is_confined && cpu < topology->cpus.count; cpu++) {
        if (topology->cpus.items[cpu].online)
            VECTOR_PUSH(&counted->cpus, (int)cpu);
    }
}

static bool has_cpu(const struct job_counters *counted, int cpu)
{
    size_t low = 0;

    for (size_t high = counted->cpus.count; low < high;) {
        const size_t middle = (low + high) / 2;

        if (counted->cpus.items[middle] < cpu)
            low = middle + 1;
        else
            high = middle;
    }
    return low < counted->cpus.count && counted->cpus.items[low] == cpu;
}

/* Returns 0, or an errno. */
static int open_cgroup(struct job_counters *counted, const struct node_counters *node,
                       const struct node_job *job, size_t may_open)
{
    char path[PATH_MAX];
    struct target target = {.kind = TARGET_CGROUP};
    int cause = 0;

    reader_path(node->reader, path, "/sys/fs/cgroup/%s%s",
                job->cgroup_version == 1 ? "perf_event/" : "", job->cgroup);
    target.handle = open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (target.handle < 0)
        return errno;
    for (size_t i = 0; cause == 0 && i < counted->cpus.count; i++) {
        target.cpu = counted->cpus.items[i];
        target.socket = sample_socket_of(node->sample, target.cpu);
        if (perf_groups_add(&counted->own, node->plan, JOB_ROLES, target) != NULL)
            cause = errno;
        else if (counted->own.list.count > may_open)
            cause = EMFILE;
    }
    close(target.handle);
    if (cause != 0)
        perf_groups_close(&counted->own);
    return cause;
}

static void watch_own(struct job_counters *counted, const struct node_counters *node, size_t first)
{
    counted->cores.groups = &counted->own;
    for (size_t i = first; i < counted->own.list.count; i++) {
        perf_group_read(&counted->own.list.items[i]);
        perf_reader_add(&counted->cores, i);
    }
    perf_groups_run(&counted->own, first, node->state == NODE_COUNTERS_AWAKE);
}

void job_counters_start(struct job_counters *counted, struct node_counters *node,
                        const struct node_job *job, size_t may_open)
{
    const bool by_cgroup = *job->cgroup != '\0' && (node->plan->known & JOB_ROLES) != 0 &&
                           node->sample->config->count_jobs_by == COUNT_BY_CGROUP;

    list_cpus(counted, &node->sample->topology, job);
    counted->refusal = by_cgroup ? open_cgroup(counted, node, job, may_open) : 0;
    counted->cores.groups = counted->memory.groups = &node->groups;
    if (counted->own.list.count > 0)
        watch_own(counted, node, 0);
    for (size_t i = 0; i < node->groups.list.count; i++) {
        struct perf_group *group = &node->groups.list.items[i];
        const bool is_for_memory = (group->roles & BIT(ROLE_MEMORY)) != 0;
        const bool is_for_cores = counted->own.list.count == 0 && (group->roles & JOB_ROLES) != 0 &&
                                  has_cpu(counted, group->cpu);

        if (is_for_memory || is_for_cores)
            perf_group_read(group);
        if (is_for_memory)
            perf_reader_add(&counted->memory, i);
        if (is_for_cores)
            perf_reader_add(&counted->cores, i);
    }
    counted->is_started = true;
    counted->counted_from = node_counters_now(node);
}

bool job_counters_attach(struct job_counters *counted, struct node_counters *node, int pid)
{
    const size_t first = counted->own.list.count;
    struct target target = {TARGET_PROCESS, .handle = pid, .cpu = EVERY_CPU, .socket = NOT_KNOWN};
    int cause = 0;

    for (const struct event_code *refused;
         (refused = perf_groups_add(&counted->own, node->plan, JOB_ROLES, target)) != NULL;) {
        const bool may_count_less = !target.user_only && (errno == EACCES || errno == EPERM);

        if (!may_count_less) {
            cause = errno;
            plan_drop(node->plan, refused->event, perf_group_explain(cause));
        }
        target.user_only |= may_count_less;
        perf_groups_cut(&counted->own, first);
    }
    watch_own(counted, node, first);
    errno = cause;
    return cause == 0;
}

bool job_counters_is_current(const struct job_counters *counted, const struct node_job *job)
{
    if (!counted->is_started || job->cpus.count == 0)
        return counted->is_started && !counted->is_confined;
    return job->cpus.count == counted->cpus.count &&
           memcmp(job->cpus.items, counted->cpus.items, job->cpus.count * sizeof(int)) == 0;
}

static size_t cpus_on(const struct job_counters *counted, const struct node_counters *node,
                      size_t socket)
{
    size_t count = 0;

    for (size_t i = 0; i < counted->cpus.count; i++)
        count += sample_socket_of(node->sample, counted->cpus.items[i]) == (int)socket;
    return count;
}

/* Code with next to no floating point is judged by its instructions. */
static double find_balance(const struct job_counters *counted, const struct node_counters *node,
                           const struct counts *all)
{
    const double flops = counts_get(all, ROLE_FLOPS);
    const bool by_flops = flops > 0 && !(flops < counts_get(all, ROLE_INSTRUCTIONS) / 100);
    double least = INFINITY;
    double most = 0;
    size_t used = 0;

    for (size_t i = 0; counted->is_confined && i < node->socket_count; i++) {
        const size_t cpus = cpus_on(counted, node, i);
        const double work =
            counts_get(&node->sockets[i], by_flops ? ROLE_FLOPS : ROLE_INSTRUCTIONS) / (double)cpus;

        if (cpus == 0)
            continue;
        if (isnan(work))
            return NAN;
        least = work < least ? work : least;
        most = work > most ? work : most;
        used++;
    }
    return used > 1 ? least / most : NAN;
}

struct interval_counts {
    struct clocks window;
    struct busy_time time;
    struct counts cores;
    struct counts memory;
    double balance;
    bool is_partial; /* counting began well into the line's interval */
};

static const struct busy_time unknown_time = {ABSENT, ABSENT};

/* Of the job's CPUs, whoever ran there. It is known only for a sample's own interval. */
static struct busy_time find_busy_time(const struct job_counters *counted,
                                       const struct sample *sample, const struct record *line)
{
    struct busy_time time = {0};

    if (line->at != sample->at || line->span != sample->span)
        return unknown_time;
    for (size_t i = 0; i < counted->cpus.count; i++)
        busy_time_add(&time, sample, (size_t)counted->cpus.items[i]);
    return time;
}

static struct interval_counts collect(struct job_counters *counted, struct node_counters *node,
                                      struct busy_time time, bool is_alone, bool node_is_read)
{
    const bool counts_spinning = node->plan->idle_spins && counted->own.list.count == 0;
    const struct clocks now = node_counters_now(node);
    struct interval_counts counts = {clocks_between(counted->counted_from, now), .time = time};

    counted->counted_from = now;
    if (!node_is_read || counted->cores.groups == &counted->own)
        perf_reader_read(&counted->cores);
    if (!node_is_read)
        perf_reader_read(&counted->memory);
    node_counters_collect(node, &counted->cores, counts.window);
    for (size_t i = 0; i <= node->socket_count; i++) {
        node->sockets[i].invalid |= counts_spinning ? busy_time_spoiled_roles(time) : 0;
        counts_add(&counts.cores, &node->sockets[i]);
    }
    counts.balance = find_balance(counted, node, &counts.cores);

    /* A job's memory can lie on any socket, but only a lone job can be given all of them. */
    node_counters_collect(node, &counted->memory, counts.window);
    for (size_t i = 0; counted->memory.cursors.count > 0 && i < node->socket_count; i++) {
        if (!is_alone && cpus_on(counted, node, i) == 0)
            continue;
        counts_add(&counts.memory, &node->sockets[i]);
        counts.memory.invalid |= ~node->sockets[i].counted & BIT(ROLE_MEMORY);
    }
    return counts;
}

static void add_to_totals(struct job_counts *totals, const struct interval_counts *counts)
{
    const double amounts[JOB_COUNTS] = {
        [JOB_COUNT_FLOPS] = counts_get(&counts->cores, ROLE_FLOPS),
        [JOB_COUNT_INSTRUCTIONS] = counts_get(&counts->cores, ROLE_INSTRUCTIONS),
        [JOB_COUNT_CYCLES] = counts_get(&counts->cores, ROLE_CYCLES),
        [JOB_COUNT_BYTES] = counts_get(&counts->memory, ROLE_MEMORY),
    };

    for (int i = 0; i < JOB_COUNTS; i++) {
        totals->is_known[i] |= !isnan(amounts[i]);
        totals->amounts[i] += isnan(amounts[i]) ? 0 : amounts[i];
    }
}

static void set_totals(struct record *line, const struct job_counts *totals)
{
    static const int fields[JOB_COUNTS] = {JOB_TOTAL_GFLOP, JOB_TOTAL_GINSTR, JOB_TOTAL_GCYCLES,
                                           JOB_TOTAL_MEM_GB};

    for (int i = 0; i < JOB_COUNTS; i++) {
        if (totals->is_known[i])
            figure_set(line, fields[i], totals->amounts[i] / 1e9);
    }
}

/* The time that its cycles were spent in. Sets `is_shared` if much of it was not the job's. */
static int64_t find_busy_us(const struct job_counters *counted, struct busy_time time,
                            const struct record *line, bool *is_shared)
{
    const int64_t own_us =
        amount_add(record_get(line, JOB_CPU_USER_US), record_get(line, JOB_CPU_SYSTEM_US));
    const int64_t others_us = amount_less(time.busy_us, own_us);

    if (counted->own.list.count > 0) {
        /* A profile may be counting in user mode alone. */
        const bool is_whole = counted->own.list.items[0].cpu != EVERY_CPU ||
                              record_get(line, JOB_CPU_SYSTEM_US) <= own_us / 50;

        return is_whole ? busy_time_for_clock((struct busy_time){own_us, own_us}) : ABSENT;
    }
    if (others_us == ABSENT)
        *is_shared = counted->shares_cpus;
    else if (counted->shares_cpus) /* perhaps with a job that is suspended, or not yet confined */
        *is_shared = others_us >= own_us / 50;
    else
        *is_shared = others_us > time.all_us / 20 + (int64_t)counted->cpus.count * TICK_SLACK_US;
    return busy_time_for_clock(time);
}

static bool has_any(const struct counts *counts, unsigned roles)
{
    return (counts->counted & ~counts->invalid & roles) != 0;
}

/* Turns of a second can miss a phase of the job, which turns of a tick do not. */
static int find_how(const struct node_counters *node, const struct counts *counts, int how)
{
    return node->rotation.pmus.count > 0 && counts->missed > 0.05 ? JOB_ESTIMATED : how;
}

/* A line says how its counts were obtained also where they reach only the totals. */
static void set_figures(const struct job_counters *counted, const struct node_counters *node,
                        struct node_job *job, const struct interval_counts *counts, bool has_rates)
{
    struct record *line = &job->line;
    const struct clocks window = counts->window;
    const bool is_partial = counts->is_partial;
    const bool was_asleep = window.wall_ns - window.awake_ns > window.wall_ns / 100;
    const int how = was_asleep || (is_partial && has_rates) ? JOB_ESTIMATED : JOB_MEASURED;
    const bool shares_memory = counted->shares_socket || *job->cgroup == '\0';
    bool is_shared = false;
    const int64_t busy_us = find_busy_us(counted, counts->time, line, &is_shared);

    if (has_any(&counts->cores, JOB_ROLES))
        record_set(line, JOB_COUNTERS_HOW,
                   is_shared ? JOB_SHARED : find_how(node, &counts->cores, how));
    if (has_any(&counts->memory, BIT(ROLE_MEMORY)))
        record_set(line, JOB_MEM_GB_HOW,
                   shares_memory ? JOB_SHARED : find_how(node, &counts->memory, how));
    if (!has_rates)
        return;
    figures_set_cores(line, &counts->cores, window, is_partial ? ABSENT : busy_us);
    figure_set(line, JOB_SOCKET_BALANCE_PCT, 100 * counts->balance);
    figure_set(line, JOB_MEM_GB_PER_S,
               counts_get(&counts->memory, ROLE_MEMORY) / (double)window.wall_ns);
}

static void write_counts(struct job_counters *counted, struct node_counters *node,
                         struct node_job *job, bool node_is_read, bool was_suspended)
{
    const int64_t span = job->line.span;
    const struct busy_time time = find_busy_time(counted, node->sample, &job->line);
    struct interval_counts counts = collect(counted, node, time, job->is_alone, node_is_read);
    const int64_t window_ms = counts.window.wall_ns / NS_PER_MS;
    const int64_t late_ms = counted->is_steady ? 0 : span - window_ms - SLACK_MS;
    /* The job has vanished at an unknown time, and its CPUs may have gone to the next. */
    const bool is_overlong = record_get(&job->line, JOB_CLOSED) != JOB_GOES_ON &&
                             window_ms > span + span / 20 + SLACK_MS;
    /* It was found by this very sample, so a total of 0 would not be a measurement. */
    const bool is_too_late = window_ms < SLACK_MS && late_ms > 0;

    if (is_overlong || is_too_late)
        counts.memory.invalid = ~0U;
    if ((is_overlong && counted->own.list.count == 0) || is_too_late)
        counts.cores.invalid = ~0U;
    counts.is_partial = late_ms > span / 20;
    add_to_totals(job->counts, &counts);
    set_figures(counted, node, job, &counts,
                !was_suspended && !is_overlong && !is_too_late && late_ms <= window_ms);
    counted->is_steady = true;
}

void job_counters_write(struct job_counters *counted, struct node_counters *node,
                        struct node_job *job, bool node_is_read)
{
    const struct clocks now = node_counters_now(node);
    const int64_t suspended_ns = now.suspended_ns - counted->written_at.suspended_ns;

    counted->written_at = now;
    record_set(&job->line, JOB_SUSPENDED_MS,
               number_min(number_ceil(suspended_ns, NS_PER_MS) / NS_PER_MS, job->line.span));
    if (counted->is_started)
        write_counts(counted, node, job, node_is_read, suspended_ns > 0);
    set_totals(&job->line, job->counts);
}

void job_counters_stop(struct job_counters *counted, struct node_counters *node,
                       struct node_job *job)
{
    /* Shared or estimated counts are dropped, since no line would mark them as such. */
    if (counted->is_started && job != NULL) {
        struct interval_counts counts = collect(counted, node, unknown_time, false, false);

        if (counted->shares_socket)
            counts.memory.invalid = ~0U;
        if (counted->shares_cpus && counted->own.list.count == 0)
            counts.cores.invalid = ~0U;
        if (find_how(node, &counts.cores, JOB_MEASURED) != JOB_MEASURED)
            counts.cores.invalid = ~0U;
        if (find_how(node, &counts.memory, JOB_MEASURED) != JOB_MEASURED)
            counts.memory.invalid = ~0U;
        if (counts.window.awake_ns == counts.window.wall_ns)
            add_to_totals(job->counts, &counts);
    }
    perf_reader_release(&counted->cores);
    perf_reader_release(&counted->memory);
    perf_groups_close(&counted->own);
    counted->is_started = counted->is_steady = false;
}

void job_counters_free(struct job_counters *counted)
{
    job_counters_stop(counted, NULL, NULL);
    free(counted->cpus.items);
    free(counted);
}
