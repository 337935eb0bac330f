#include "collector/jobs/process_count.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "collector/sampler/counter.h"
#include "collector/sampler/folder.h"
#include "collector/sampler/scan.h"
#include "lib/base/log.h"
#include "lib/record/launchers.h"

#define SMALL_STEP 8 /* its processes are all read, however large the job */
#define THREADS_IN_A_ROW 16

void process_count_begin(struct process_count *processes, const struct reader *reader,
                         const struct topology *topology)
{
    reader_open(reader, &processes->proc, "/proc", O_DIRECTORY);
    processes->topology = topology;
    processes->pids.count = processes->examined.count = processes->threaded.count = 0;
    processes->totals = (struct process_totals){.oldest_ms = ABSENT};
    processes->is_partial = false;
    memset(processes->cores, 0, sizeof processes->cores);
}

/* It is opened anew each time, because cgroup v1 keeps an open file's list for a second. */
static bool list_folder(int folder, void *context)
{
    struct process_count *processes = context;
    const int fd = openat(folder, "cgroup.procs", O_RDONLY | O_CLOEXEC);
    char text[4096];
    int64_t pid = 0;
    ssize_t got;

    if (fd < 0)
        return false;
    while ((got = read(fd, text, sizeof text)) > 0) {
        for (const char *each = text; each < text + got; each++) {
            if (*each >= '0' && *each <= '9') {
                pid = number_min(10 * pid + *each - '0', INT32_MAX);
            } else if (pid > 0) {
                VECTOR_PUSH(&processes->pids, (int)pid);
                pid = 0;
            }
        }
    }
    if (pid > 0)
        VECTOR_PUSH(&processes->pids, (int)pid);
    close(fd);
    return got == 0;
}

void process_count_list(struct process_count *processes, int parent, const char *path,
                        struct step_processes *members)
{
    members->first = processes->pids.count;
    members->is_listed = folder_walk(parent, path, list_folder, processes);
    members->count = processes->pids.count - members->first;
    processes->totals.listed =
        amount_add(processes->totals.listed, members->is_listed ? (int64_t)members->count : ABSENT);
}

/* False if the process has merely gone, and its figures are now its parent's. */
static bool is_unreadable(struct process_count *processes, int64_t pid)
{
    if (folder_has_gone(errno))
        return false;
    if (!processes->logged_unreadable && processes->proc.is_open)
        log_say("jobs will lack figures: cannot read process %d in /proc: %s", (int)pid,
                strerror(errno));
    processes->logged_unreadable = true;
    return true;
}

static void add_used(struct step_processes *members, int kind, int64_t amount)
{
    members->used[kind] = amount_add(members->used[kind], amount);
}

static void add_traffic(struct step_processes *members, const struct traffic *traffic)
{
    add_used(members, USED_READ, traffic->read);
    add_used(members, USED_WRITTEN, traffic->written);
    add_used(members, USED_STORAGE, traffic->storage);
    add_used(members, USED_STORED, traffic->stored);
}

static const struct traffic unknown_traffic = {ABSENT, ABSENT, ABSENT, ABSENT};

/* slurmstepd has the totals of the tasks that it has reaped. Its own I/O is left out. */
static void add_daemon(struct process_count *processes, struct step_processes *members, int64_t pid,
                       const struct process *daemon)
{
    add_used(members, USED_USER_US, daemon->reaped_user_us);
    add_used(members, USED_SYSTEM_US, daemon->reaped_system_us);
    if (daemon->reaped_faults == 0)
        return;
    if (daemon->reaped_faults != members->reaped_faults &&
        !process_read_reaped_traffic(processes->proc.fd, pid, &members->reaped))
        members->reaped = unknown_traffic;
    members->reaped_faults = members->reaped.read != ABSENT ? daemon->reaped_faults : 0;
    add_traffic(members, &members->reaped);
}

static void note_running(struct process_count *processes, int64_t cpu)
{
    const struct topology *topology = processes->topology;

    if (cpu < 0 || cpu >= MAX_CPUS)
        return;
    if ((size_t)cpu < topology->cpus.count && topology->cpus.items[cpu].core != NOT_KNOWN)
        cpu = topology->cpus.items[cpu].core;

    const uint64_t bit = UINT64_C(1) << cpu % 64;
    processes->totals.cores_running += (processes->cores[cpu / 64] & bit) == 0;
    processes->cores[cpu / 64] |= bit;
}

static void add_to_totals(struct process_totals *totals, int64_t pid, const struct process *process,
                          int64_t weight)
{
    totals->threads = amount_add(totals->threads, process->threads * weight);
    totals->faults = weight == 1 ? amount_add(totals->faults, process->faults) : ABSENT;
    totals->resident = amount_add(totals->resident, amount_times(process->resident, weight));
    if (totals->eldest_pid == 0 || process->started_ms < totals->eldest_started_ms) {
        totals->eldest_pid = pid;
        totals->eldest_started_ms = process->started_ms;
    }
}

static void add_process(struct process_count *processes, struct step_processes *members,
                        int64_t pid, const struct process *process, int64_t weight)
{
    const struct process *busiest = &members->busiest;
    const struct counted_process counted = {pid, process->threads, weight};

    if (members->first_pid == 0 ||
        launchers_prefer(process->name, amount_add(process->user_us, process->system_us),
                         busiest->name, amount_add(busiest->user_us, busiest->system_us)))
        members->busiest = *process;
    if (members->first_pid == 0)
        members->first_pid = pid;
    members->processes = amount_add(members->processes, weight);
    add_to_totals(&processes->totals, pid, process, weight);
    VECTOR_PUSH(&processes->examined, counted);
    if (process->threads > 1) {
        VECTOR_PUSH(&processes->threaded, counted);
    } else if (process->is_running) {
        processes->totals.threads_running += weight;
        note_running(processes, process->cpu);
    }
}

static bool kernel_counts_traffic(const struct process_count *processes)
{
    return faccessat(processes->proc.fd, "self/io", F_OK, 0) == 0;
}

static void add_usage(struct process_count *processes, struct step_processes *members, int64_t pid,
                      const struct process *process)
{
    struct traffic traffic;

    add_used(members, USED_USER_US, amount_add(process->user_us, process->reaped_user_us));
    add_used(members, USED_SYSTEM_US, amount_add(process->system_us, process->reaped_system_us));
    if (!process->waits_in_exec && process_read_traffic(processes->proc.fd, pid, &traffic))
        add_traffic(members, &traffic);
    else if (process->waits_in_exec || is_unreadable(processes, pid) ||
             !kernel_counts_traffic(processes))
        add_traffic(members, &unknown_traffic);
}

static bool is_daemon(const struct process *process)
{
    return strcmp(process->name, "slurmstepd") == 0;
}

/* False if it could not be read. */
static bool examine(struct process_count *processes, struct step_processes *members, int64_t pid,
                    int64_t weight)
{
    struct process process;

    if (!process_read(processes->proc.fd, pid, &process)) {
        if (is_unreadable(processes, pid))
            members->processes = ABSENT;
        return false;
    }
    if (processes->totals.oldest_ms == ABSENT || process.started_ms < processes->totals.oldest_ms)
        processes->totals.oldest_ms = process.started_ms;
    if (is_daemon(&process)) {
        add_daemon(processes, members, pid, &process);
    } else if (!members->is_extern || strcmp(process.name, "sleep") != 0) {
        /* Slurm may hold the extern step open with a sleep of its own. */
        add_process(processes, members, pid, &process, weight);
        if (weight == 1)
            add_usage(processes, members, pid, &process);
    }
    return true;
}

static int64_t stride_for(int64_t count)
{
    return number_max(number_ceil(count, PROCESS_COUNT_MOST) / PROCESS_COUNT_MOST, 1);
}

void process_count_examine(struct process_count *processes, struct step_processes *members)
{
    const size_t stride =
        members->count > SMALL_STEP ? (size_t)stride_for((int64_t)processes->pids.count) : 1;
    bool lacks_daemon = members->daemon_pid > 0;
    bool read_any = false;
    struct process daemon;

    memset(members->used, 0, sizeof members->used);
    members->processes = members->first_pid = 0;
    for (size_t i = 0; i < members->count; i += stride) {
        const int pid = processes->pids.items[members->first + i];
        const int64_t weight = number_min((int64_t)stride, (int64_t)(members->count - i));

        lacks_daemon = lacks_daemon && pid != members->daemon_pid;
        read_any |= examine(processes, members, pid, weight);
    }
    if (lacks_daemon && process_read(processes->proc.fd, members->daemon_pid, &daemon) &&
        is_daemon(&daemon))
        add_daemon(processes, members, members->daemon_pid, &daemon);
    if (!members->is_listed || (members->count > 0 && !read_any))
        members->processes = ABSENT;
    for (int i = 0; i < USED_KINDS && (stride > 1 || members->processes == ABSENT); i++)
        members->used[i] = ABSENT;
    processes->is_partial |= stride > 1;
    processes->totals.processes = amount_add(processes->totals.processes, members->processes);
}

/* Reads up to `most` threads, on from where the listing stands. Returns how many. */
static int64_t read_threads(struct process_count *processes, struct folder *threads, int64_t most,
                            int64_t *running)
{
    struct process thread;
    const char *name;
    int64_t count = 0;

    while (count < most && (name = folder_next(threads)) != NULL) {
        const int64_t id = scan_number(&name);

        if (id == ABSENT || !process_read(threads->fd, id, &thread))
            continue;
        count++;
        *running += thread.is_running;
        if (thread.is_running)
            note_running(processes, thread.cpu);
    }
    return count;
}

/*
 * The job's threads are numbered in one sequence, and THREADS_IN_A_ROW are read at every `period`.
 * `place` is this process's first number. Adds how many were read, and how many of those ran.
 */
static void sample_threads(struct process_count *processes, const struct counted_process *process,
                           int64_t place, int64_t period, int64_t counts[2])
{
    const int64_t end = place + process->threads;
    struct folder threads;
    char path[PROCESS_PATH_SIZE];
    int64_t run = number_floor(place, period);
    int64_t read = 0;
    int64_t running = 0;

    if (run + THREADS_IN_A_ROW <= place)
        run += period;
    if (run >= end ||
        !folder_open(&threads, processes->proc.fd, process_path(path, process->pid, "task")))
        return;
    if (period == THREADS_IN_A_ROW)
        read = read_threads(processes, &threads, process->threads, &running);
    for (; period > THREADS_IN_A_ROW && run < end; run += period) {
        const int64_t first = number_max(run, place);
        const int64_t count = number_min(run + THREADS_IN_A_ROW, end) - first;

        folder_seek_thread(&threads, first - place, THREADS_IN_A_ROW);
        read += read_threads(processes, &threads, count, &running);
    }
    folder_close(&threads);
    counts[0] += read * process->weight;
    counts[1] += running * process->weight;
}

struct process_totals process_count_finish(struct process_count *processes)
{
    struct process_totals *totals = &processes->totals;
    int64_t row = 0;
    int64_t represented = 0;
    int64_t counts[2] = {0, 0};

    for (size_t i = 0; i < processes->threaded.count; i++) {
        row += processes->threaded.items[i].threads;
        represented += processes->threaded.items[i].threads * processes->threaded.items[i].weight;
    }

    const int64_t stride = stride_for(row);
    for (size_t i = 0, place = 0; i < processes->threaded.count; i++) {
        sample_threads(processes, &processes->threaded.items[i], (int64_t)place,
                       stride * THREADS_IN_A_ROW, counts);
        place += (size_t)processes->threaded.items[i].threads;
    }
    if (stride > 1)
        counts[1] = number_divide((wide_int)counts[1] * represented, counts[0]);
    totals->threads_running = amount_add(totals->threads_running, counts[1]);
    if (stride > 1 || processes->is_partial)
        totals->cores_running = ABSENT;
    if (totals->processes == ABSENT)
        totals->threads = totals->threads_running = totals->cores_running = ABSENT;
    if (totals->processes == ABSENT)
        totals->faults = totals->resident = ABSENT;
    return *totals;
}

bool process_count_read_marks(const struct process_count *processes, struct process_marks *marks)
{
    *marks = (struct process_marks){.sum = processes->is_partial ? ABSENT : 0};
    for (size_t i = 0; i < processes->examined.count; i++) {
        const struct counted_process *process = &processes->examined.items[i];
        int64_t mark = 0;
        int64_t mapped = 0;

        if (!process_read_mark(processes->proc.fd, process->pid, &mark, &mapped) &&
            !folder_has_gone(errno))
            return false;
        /* One that has just ended was counted as live, so nothing else covers its peak. */
        marks->sum = mark > 0 ? amount_add(marks->sum, mark) : ABSENT;
        marks->greatest = number_max(marks->greatest, mark);
        marks->mapped = amount_add(marks->mapped, amount_times(mapped, process->weight));
    }
    return marks->mapped != ABSENT;
}

void process_count_release(struct process_count *processes)
{
    kept_file_close(&processes->proc);
    free(processes->pids.items);
    free(processes->examined.items);
    free(processes->threaded.items);
}
