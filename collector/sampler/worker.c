#include "collector/sampler/worker.h"

#include <errno.h>
#include <inttypes.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/socket.h>
#include <unistd.h>

#include "collector/sampler/wire.h"
#include "collector/sampler/worker_child.h"
#include "lib/base/subprocess.h"

struct worker {
    struct loop *loop;
    const struct source *source;
    struct reader *reader;
    struct sample *sample;
    worker_answered *answered;
    void *context;

    pid_t pid;                 /* 0 once it has been reaped */
    struct loop_watch channel; /* its fd is -1 once the child has been told to end */
    struct loop_timer deadline;
    int64_t deadline_ms;
    unsigned topology_version; /* of the copy that the child got */
    int64_t cpu_us;
    int64_t start_deadline_ms; /* the deadline for its first answer; 0 once that has come */
    bool owes_answer;          /* its first answer missed its sample, and is still to come */
    struct wire_request *request;
    size_t request_size;     /* allocated bytes */
    struct wire_packet node; /* the sample borrows its texts */
};

static void stop_waiting(struct worker *worker)
{
    loop_cancel_timer(worker->loop, &worker->deadline);
    loop_remove(worker->loop, &worker->channel);
}

static void end_child(struct worker *worker)
{
    if (worker->channel.fd < 0)
        return;
    stop_waiting(worker);
    close(worker->channel.fd);
    worker->channel.fd = -1;
    worker->owes_answer = false;
    kill(-worker->pid, SIGKILL);
}

/* A killed child and the tools that it ran are gone in a moment, unless stuck in the kernel. */
static bool reap(struct worker *worker, int timeout_ms)
{
    if (worker->pid != 0 && subprocess_reap(-worker->pid, timeout_ms))
        worker->pid = 0;
    return worker->pid == 0;
}

static void fail(struct worker *worker, const char *what)
{
    struct error failure;

    error_set(&failure, "its process %d %s", (int)worker->pid, what);
    end_child(worker);
    worker->answered(worker->context, &failure, 0);
}

static void merge(struct record *target, const struct record *part)
{
    for (size_t i = 0; i < part->kind->field_count; i++) {
        if (part->values[i].number != ABSENT || part->values[i].text != NULL)
            target->values[i] = part->values[i];
    }
}

static void merge_node(const struct worker *worker, struct record *part)
{
    for (size_t i = 0; i < worker->source->summed_count; i++) {
        const int field = worker->source->summed[i];

        sample_add(worker->sample, field, record_get(part, field));
        record_set(part, field, ABSENT);
    }
    merge(&worker->sample->node, part);
}

/* A child's figures are of the sample's interval, so the job's line must be of that too. */
static void merge_job(const struct sample *sample, const struct record *part)
{
    for (size_t i = 0; i < sample->jobs.count; i++) {
        struct node_job *job = sample->jobs.items[i];

        if (job->incarnation == record_get(part, JOB_INCARNATION) && job->line_is_due &&
            sample->span != ABSENT && llabs(job->line.span - sample->span) <= JOB_EDGE_MS)
            merge(&job->line, part);
    }
}

static bool take_record(struct worker *worker, const struct wire_packet *packet)
{
    struct sample *sample = worker->sample;
    struct record record;

    if (!wire_unpack(&record, packet))
        return false;
    if (record.kind == &kind_node) {
        worker->node = *packet;
        if (wire_unpack(&record, &worker->node))
            merge_node(worker, &record);
    } else if (record.kind == &kind_socket) {
        for (size_t i = 0; i < sample->sockets.count; i++) {
            if (sample->topology.package_ids.items[i] == record_get(&record, SOCKET_SOCKET))
                merge(&sample->sockets.items[i], &record);
        }
    } else if (record.kind == &kind_job) {
        merge_job(sample, &record);
    } else {
        sample_put(sample, &record);
    }
    return true;
}

static void take_last(struct worker *worker, const struct wire_packet *packet)
{
    const int64_t cpu_us = amount_less(packet->cpu_us, worker->cpu_us);
    struct error failure;

    stop_waiting(worker);
    worker->cpu_us = packet->cpu_us;
    worker->start_deadline_ms = 0;
    error_set(&failure, "%.*s", (int)sizeof failure.message - 1, packet->texts);
    worker->answered(worker->context, packet->type == WIRE_FAILED ? &failure : NULL, cpu_us);
}

/* One packet per wake-up, so that a child which never stops sending still meets its deadline. */
static void on_packet(void *context, uint32_t events)
{
    struct worker *worker = context;
    struct wire_packet packet;
    const ssize_t got = recv(worker->channel.fd, &packet, sizeof packet, MSG_DONTWAIT | MSG_TRUNC);

    (void)events;
    if (got < 0 && errno == EAGAIN)
        return;
    if (got <= 0)
        fail(worker, "died");
    else if (got == sizeof packet && (packet.type == WIRE_DONE || packet.type == WIRE_FAILED))
        take_last(worker, &packet);
    else if (got != sizeof packet || !take_record(worker, &packet))
        fail(worker, "sent something that is not an answer");
}

static void on_deadline(void *context)
{
    struct worker *worker = context;
    struct error what;

    if (clock_steady_ms() < worker->start_deadline_ms) {
        stop_waiting(worker);
        worker->owes_answer = true;
        error_set(&what, "its process %d is still starting", (int)worker->pid);
        worker->answered(worker->context, &what, 0);
        return;
    }
    error_set(&what, "did not answer within %" PRId64 " ms", worker->deadline_ms);
    fail(worker, what.message);
}

/*
 * The child leads a process group, so that its tools are killed and reaped with it. The signals
 * that this process blocks stay blocked, so the child is still there for the last sample.
 */
static bool start_child(struct worker *worker, struct error *error)
{
    const pid_t pid =
        subprocess_fork_with_channel(SUBPROCESS_OWN_GROUP | SUBPROCESS_ADOPT_ORPHANS |
                                         SUBPROCESS_KILL_WITH_PARENT | SUBPROCESS_CLOSE_OTHERS,
                                     &worker->channel.fd, "its process", error);

    if (pid < 0)
        return false;
    if (pid == 0)
        worker_child_run(worker->source, worker->reader, worker->sample, worker->channel.fd);
    worker->pid = pid;
    worker->start_deadline_ms = clock_steady_ms() + worker->source->start_ms;
    worker->topology_version = worker->sample->topology.version;
    worker->cpu_us = 0;
    return true;
}

/* Throws away what has come of an answer that was too late for its sample. */
static bool discard_late_answer(struct worker *worker, struct error *error)
{
    struct wire_packet packet;
    ssize_t got;

    while ((got = recv(worker->channel.fd, &packet, sizeof packet, MSG_DONTWAIT)) > 0) {
        if (packet.type != WIRE_RECORD) {
            worker->owes_answer = false;
            worker->start_deadline_ms = 0;
            return true;
        }
    }
    if (got < 0 && clock_steady_ms() < worker->start_deadline_ms)
        return error_set(error, "its process %d is still starting", (int)worker->pid);
    end_child(worker);
    return error_set(error, "its process %d did not finish starting", (int)worker->pid);
}

static bool ensure_child(struct worker *worker, struct error *error)
{
    const bool outdated =
        worker->channel.fd >= 0 && worker->topology_version != worker->sample->topology.version;

    if (outdated)
        end_child(worker);
    if (worker->channel.fd >= 0)
        return !worker->owes_answer || discard_late_answer(worker, error);
    /* Never a second one beside a stuck one: on a dead file system they would pile up. */
    if (!reap(worker, outdated ? 100 : 0))
        return error_set(error, "its process %d is stuck in the kernel", (int)worker->pid);
    return start_child(worker, error);
}

/* Returns its size. */
static size_t write_request(struct worker *worker)
{
    const struct sample *sample = worker->sample;
    const size_t jobs =
        (worker->source->needs & SOURCE_JOBS) != 0 && sample->jobs.count <= WIRE_JOBS_MAX
            ? sample->jobs.count
            : 0;
    const size_t size = sizeof *worker->request + jobs * sizeof(struct wire_job);

    if (size > worker->request_size) {
        free(worker->request);
        worker->request = memory_zeroed(1, size);
        worker->request_size = size;
    }
    worker->request->at = sample->at;
    worker->request->span = sample->span;
    worker->request->knows_jobs =
        jobs == sample->jobs.count && record_get(&sample->node, NODE_JOBS) != ABSENT;
    for (size_t i = 0; i < jobs; i++) {
        const struct node_job *job = sample->jobs.items[i];
        struct wire_job *told = &worker->request->jobs[i];

        told->id = job->id;
        told->incarnation = job->incarnation;
        told->cgroup_version = job->cgroup_version;
        memcpy(told->cgroup, job->cgroup, sizeof told->cgroup);
    }
    return size;
}

bool worker_ask(struct worker *worker, int64_t deadline_ms, struct error *error)
{
    const size_t size = write_request(worker);

    if (!ensure_child(worker, error))
        return false;
    if (send(worker->channel.fd, worker->request, size, MSG_DONTWAIT | MSG_NOSIGNAL) < 0 ||
        !loop_add(worker->loop, &worker->channel, EPOLLIN)) {
        error_set(error, "its process %d %s", (int)worker->pid,
                  errno == EPIPE ? "died" : "cannot be reached");
        end_child(worker);
        return false;
    }
    worker->deadline_ms = deadline_ms;
    loop_start_timer(worker->loop, &worker->deadline, deadline_ms);
    return true;
}

struct worker *worker_open(struct loop *loop, const struct source *source, struct reader *reader,
                           struct sample *sample, worker_answered *answered, void *context)
{
    struct worker *worker = memory_zeroed(1, sizeof *worker);

    worker->loop = loop;
    worker->source = source;
    worker->reader = reader;
    worker->sample = sample;
    worker->answered = answered;
    worker->context = context;
    worker->channel = (struct loop_watch){.fd = -1, .ready = on_packet, .context = worker};
    worker->deadline = (struct loop_timer){.expired = on_deadline, .context = worker};
    return worker;
}

void worker_rest(struct worker *worker)
{
    const bool was_running = worker->channel.fd >= 0;

    end_child(worker);
    reap(worker, was_running ? 100 : 0);
}

void worker_close(struct worker *worker)
{
    worker_rest(worker);
    free(worker->request);
    free(worker);
}
