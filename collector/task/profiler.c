/* The one process on a node that samples a profile's ranks, with the collector's own sources. */
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/utsname.h>
#include <unistd.h>

#include "collector/perf/counting.h"
#include "collector/sampler/sampler.h"
#include "collector/sampler/schedule.h"
#include "collector/task/ranks.h"
#include "lib/base/text.h"
#include "lib/control/message.h"

/* A step's ranks do not all start at once, and the first may be done before the last has come. */
#define LINGER_MS (5 * SECOND_MS)
#define DRAIN_MS (2 * SECOND_MS)

struct profiler {
    const struct profile *profile;
    struct producer *producer;
    struct loop *loop;
    struct sampler *sampler;
    struct ranks ranks;
    struct schedule schedule;
    struct loop_watch listener;
    struct loop_timer due;
    struct loop_timer end;
    VECTOR(int) leavers; /* they wait until the last line is written */
    bool is_sampling;
    bool wants_last;
};

struct caller {
    struct profiler *profiler;
    struct loop_watch watch;
    int64_t pid;
    bool has_joined;
};

static struct moment read_clocks(void)
{
    return (struct moment){.wall_ms = clock_wall_ms(), .boot_ms = clock_steady_ms()};
}

static void reply(int fd, const char *note)
{
    struct packet packet;

    packet_begin(&packet, VERB_OK);
    packet_add_text(&packet, "note", note);
    packet_send(&packet, fd);
}

static void on_record(void *context, struct record *record)
{
    const struct profiler *profiler = context;

    record->cluster = profiler->profile->config.cluster;
    record->host = profiler->profile->config.host;
    producer_put(profiler->producer, record);
}

static void plan(struct profiler *profiler)
{
    const struct moment now = read_clocks();

    schedule_plan(&profiler->schedule, profiler->profile->config.epoch_ms, now);
    loop_start_timer(profiler->loop, &profiler->due,
                     profiler->wants_last ? 0 : profiler->schedule.due_ms - now.wall_ms + 1);
}

static void release_leavers(struct profiler *profiler)
{
    const bool is_whole =
        producer_drain(profiler->producer, DRAIN_MS) && producer_dropped(profiler->producer) == 0;
    const int fault = producer_fault(profiler->producer);
    struct error note;

    error_set(&note, "the profile is not whole: %s",
              fault != 0 ? strerror(fault) : "some lines could not be written");
    for (; profiler->leavers.count > 0; profiler->leavers.count--) {
        const int fd = profiler->leavers.items[profiler->leavers.count - 1];

        reply(fd, is_whole ? NULL : note.message);
        close(fd);
    }
}

static void on_sample(void *context, struct sample *sample)
{
    struct profiler *profiler = context;
    struct utsname kernel;

    uname(&kernel);
    record_set_text(&sample->node, NODE_MACHINE, kernel.nodename);
    record_set(&sample->node, NODE_EPOCH, profiler->profile->config.epoch_ms);
    sample_put(sample, &sample->node);
    for (size_t i = 0; i < sample->sockets.count; i++)
        sample_put(sample, &sample->sockets.items[i]);
    sample_put_job(sample, &profiler->ranks.job);
    producer_flush(profiler->producer);
    profiler->is_sampling = false;
    if (!profiler->wants_last)
        release_leavers(profiler);
    if (profiler->wants_last || profiler->ranks.members.count > 0)
        plan(profiler);
    else if (profiler->profile->has_other_ranks || sample->span == ABSENT)
        loop_start_timer(profiler->loop, &profiler->end, LINGER_MS);
    else
        loop_stop(profiler->loop);
}

static void on_due(void *context)
{
    struct profiler *profiler = context;

    if (profiler->is_sampling)
        return;

    const struct interval interval = schedule_take(&profiler->schedule, read_clocks());
    profiler->is_sampling = true;
    profiler->wants_last = false;
    sampler_take(profiler->sampler, interval.at, interval.span);
}

static void on_end(void *context)
{
    const struct profiler *profiler = context;

    loop_stop(profiler->loop);
}

static void take_join(struct caller *caller)
{
    struct profiler *profiler = caller->profiler;
    struct counting *counting = sampler_sample(profiler->sampler)->counting;
    struct error note = {.message = ""};

    caller->has_joined = true;
    loop_cancel_timer(profiler->loop, &profiler->end);
    ranks_join(&profiler->ranks, caller->pid);
    if (profiler->ranks.members.count == 1 && !profiler->is_sampling)
        plan(profiler);
    if (counting != NULL &&
        !counting_attach(counting, &profiler->ranks.job, (int)caller->pid, &note))
        error_wrap(&note, "the profile will lack hardware figures");
    reply(caller->watch.fd, note.message);
}

/* With no message, the rank has died. */
static void take_leave(struct caller *caller, const struct message *message)
{
    static const char *const keys[TREE_TOTALS] = {"user_us", "system_us", "read_bytes",
                                                  "write_bytes"};
    struct profiler *profiler = caller->profiler;
    int64_t totals[TREE_TOTALS];

    for (int i = 0; message != NULL && i < TREE_TOTALS; i++) {
        if (!number_parse(text_or_empty(message_get(message, keys[i])), 0, &totals[i]))
            totals[i] = ABSENT;
    }
    loop_remove(profiler->loop, &caller->watch);
    ranks_leave(&profiler->ranks, caller->pid, message != NULL ? totals : NULL);
    if (caller->has_joined && profiler->ranks.members.count == 0) {
        VECTOR_PUSH(&profiler->leavers, caller->watch.fd);
        profiler->wants_last = true;
        plan(profiler);
    } else {
        reply(caller->watch.fd, NULL);
        close(caller->watch.fd);
    }
    free(caller);
}

static void on_message(void *context, uint32_t events)
{
    struct caller *caller = context;
    struct packet packet;
    struct message message;
    struct error error;
    const bool has_come = packet_receive(&packet, caller->watch.fd);

    (void)events;
    if (!has_come && errno == EAGAIN)
        return;
    if (!has_come || !message_parse(&message, &packet, &error))
        take_leave(caller, NULL);
    else if (strcmp(message.verb, VERB_JOIN) == 0 && !caller->has_joined)
        take_join(caller);
    else
        take_leave(caller, &message);
}

static void on_call(void *context, uint32_t events)
{
    struct profiler *profiler = context;
    const int fd = accept4(profiler->listener.fd, NULL, NULL, SOCK_NONBLOCK | SOCK_CLOEXEC);
    struct caller *caller = memory_zeroed(1, sizeof *caller);
    struct ucred peer = {0};

    (void)events;
    caller->profiler = profiler;
    caller->watch = (struct loop_watch){.fd = fd, .ready = on_message, .context = caller};
    if (getsockopt(fd, SOL_SOCKET, SO_PEERCRED, &peer, &(socklen_t){sizeof peer}) == 0 &&
        peer.uid == geteuid() && loop_add(profiler->loop, &caller->watch, EPOLLIN)) {
        caller->pid = peer.pid;
        return;
    }
    close(fd);
    free(caller);
}

static bool read_ranks(void *state, struct reader *reader, struct sample *sample,
                       struct error *error)
{
    struct profiler *profiler = sample->context;

    (void)state;
    (void)reader;
    (void)error;
    ranks_sample(&profiler->ranks, sample);
    return true;
}

static void close_ranks(void *state)
{
    (void)state;
}

/* The collector's sources, with the ranks in place of Slurm's jobs. Free it. */
static const struct source **list_sources(void)
{
    static const struct source source_ranks = {.name = "ranks",
                                               .place = SOURCE_IN_LOOP,
                                               .provides = SOURCE_JOBS,
                                               .needs = SOURCE_TOPOLOGY,
                                               .state_size = 1,
                                               .read = read_ranks,
                                               .close = close_ranks};
    VECTOR(const struct source *) list = {0};

    for (const struct source *const *each = sources; *each != NULL; each++)
        VECTOR_PUSH(&list, strcmp((*each)->name, "jobs") == 0 ? &source_ranks : *each);
    VECTOR_PUSH(&list, NULL);
    return list.items;
}

static void serve(struct profiler *profiler)
{
    const struct sampler_client client = {.put = on_record, .done = on_sample, .context = profiler};
    const struct source **list = list_sources();
    const struct moment start = read_clocks();

    ranks_begin(&profiler->ranks, profiler->profile);
    profiler->sampler = sampler_open(profiler->loop, list, "", client);
    sampler_sample(profiler->sampler)->is_profile = true;
    sampler_configure(profiler->sampler, &profiler->profile->config);
    profiler->schedule.read_boot_ms = start.boot_ms;
    profiler->is_sampling = true;
    sampler_take(profiler->sampler, start.wall_ms, ABSENT);
    loop_run(profiler->loop);
    close(profiler->listener.fd);
    sampler_close(profiler->sampler);
    free(list);
}

void profiler_run(const struct profile *profile, int listener, struct producer *producer)
{
    struct error error;
    struct rlimit files = {0};
    struct profiler profiler = {
        .profile = profile,
        .producer = producer,
        .loop = loop_open(&error),
        .listener = {.fd = listener, .ready = on_call, .context = &profiler},
        .due = {.expired = on_due, .context = &profiler},
        .end = {.expired = on_end, .context = &profiler},
    };

    prctl(PR_SET_NAME, "gridlog-profile");
    if (getrlimit(RLIMIT_NOFILE, &files) == 0)
        setrlimit(RLIMIT_NOFILE, &(struct rlimit){files.rlim_max, files.rlim_max});
    if (profiler.loop != NULL && loop_add(profiler.loop, &profiler.listener, EPOLLIN))
        serve(&profiler);
}
