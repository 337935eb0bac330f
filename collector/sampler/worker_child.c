#include "collector/sampler/worker_child.h"

#include <poll.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <time.h>
#include <unistd.h>

#include "collector/sampler/wire.h"
#include "lib/base/log.h"

#define REQUEST_SIZE (sizeof(struct wire_request) + WIRE_JOBS_MAX * sizeof(struct wire_job))

static int channel;

static void send_packet(const struct wire_packet *packet)
{
    if (send(channel, packet, sizeof *packet, MSG_NOSIGNAL) < 0)
        _exit(EXIT_FAILURE);
}

static void send_record(void *context, struct record *record)
{
    struct wire_packet packet;

    if (wire_pack(&packet, record))
        send_packet(&packet);
    else
        log_say_rarely(context, "a %s record is too long for a line", record->kind->name);
}

static bool answer(const struct source *source, void *state, struct reader *reader,
                   struct sample *sample)
{
    struct wire_packet last = {.type = WIRE_DONE};
    struct timespec used;
    struct error error;

    if (source->read(state, reader, sample, &error)) {
        sample_put(sample, &sample->node);
        for (size_t i = 0; i < sample->sockets.count; i++)
            sample_put(sample, &sample->sockets.items[i]);
    } else {
        source_reset(source, state);
        last.type = WIRE_FAILED;
        snprintf(last.texts, sizeof last.texts, "%s", error.message);
    }
    clock_gettime(CLOCK_PROCESS_CPUTIME_ID, &used);
    last.cpu_us = used.tv_sec * 1000000 + used.tv_nsec / 1000;
    send_packet(&last);
    return last.type == WIRE_DONE;
}

/* Returns the request's size, or 0 when the parent has gone. */
static size_t await_request(const struct source *source, void *state, bool is_open,
                            struct reader *reader, struct wire_request *request)
{
    struct pollfd watched = {.fd = channel, .events = POLLIN};

    while (is_open && source->poll != NULL && poll(&watched, 1, (int)source->poll_ms(state)) == 0)
        source->poll(state, reader);

    const ssize_t got = recv(channel, request, REQUEST_SIZE, 0);
    return got >= (ssize_t)sizeof *request ? (size_t)got : 0;
}

static void lend_jobs(struct sample *sample, struct node_job *jobs, const struct wire_job *told,
                      size_t count)
{
    sample->jobs.count = 0;
    for (size_t i = 0; i < count; i++) {
        jobs[i].id = told[i].id;
        jobs[i].incarnation = told[i].incarnation;
        jobs[i].cgroup_version = told[i].cgroup_version;
        memcpy(jobs[i].cgroup, told[i].cgroup, sizeof jobs[i].cgroup);
        VECTOR_PUSH(&sample->jobs, &jobs[i]);
    }
}

void worker_child_run(const struct source *source, struct reader *reader, struct sample *sample,
                      int channel_fd)
{
    void *state = memory_zeroed(1, source->state_size);
    struct wire_request *request = memory_zeroed(1, REQUEST_SIZE);
    struct node_job *jobs =
        memory_zeroed((source->needs & SOURCE_JOBS) != 0 ? WIRE_JOBS_MAX : 1, sizeof *jobs);
    struct log_pause pause = {0};
    bool is_open = false;
    char title[16];

    snprintf(title, sizeof title, "gridlogd:%.6s", source->name);
    prctl(PR_SET_NAME, title);
    channel = channel_fd;
    sample->put = send_record;
    sample->context = &pause;
    for (size_t size; (size = await_request(source, state, is_open, reader, request)) > 0;) {
        sample_begin(sample, request->at, request->span);
        lend_jobs(sample, jobs, request->jobs, (size - sizeof *request) / sizeof *request->jobs);
        sample->knows_jobs = request->knows_jobs;
        is_open = answer(source, state, reader, sample);
    }
    _exit(EXIT_SUCCESS);
}
