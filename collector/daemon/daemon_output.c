#include "collector/daemon/daemon_output.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/utsname.h>

#include "lib/base/log.h"
#include "lib/base/memory.h"
#include "lib/output/producer.h"
#include "lib/record/line.h"

#define FIRST_RETRY_MS 250
#define LONGEST_RETRY_MS (8 * SECOND_MS)
#define CLOSING_MS SECOND_MS

/* Any user can cause lines, so the ring's growth has an end: 32 MiB. */
#define MOST_ROOM_LINES 16384

struct daemon_output {
    struct loop *loop;
    struct producer *producer;
    char cluster[RECORD_CLUSTER_MAX + 1];
    char host[RECORD_HOST_MAX + 1];
    bool host_is_configured;
    struct utsname kernel;
    char output[CONFIG_TEXT_SIZE];
    bool said_fault;
    struct log_pause drop_pause;
    size_t lines_this_epoch;
    size_t room_lines;
    struct loop_watch writable; /* its fd is -1 unless it is in the loop */
    struct loop_timer retry;
    int64_t retry_ms;
};

/* A node that boots from the network may get its name after the collector has started. */
static void learn_names(struct daemon_output *outlet)
{
    uname(&outlet->kernel);
    if (outlet->host_is_configured)
        return;

    const size_t length = strcspn(outlet->kernel.nodename, ".");
    if (length > 0)
        *(char *)mempcpy(outlet->host, outlet->kernel.nodename, length) = '\0';
}

static void copy_name(char *name, size_t most, const char *value)
{
    *(char *)mempcpy(name, value, strnlen(value, most)) = '\0';
}

static void take_names(struct daemon_output *outlet, const struct config *config)
{
    outlet->host_is_configured = *config->host != '\0';
    copy_name(outlet->cluster, RECORD_CLUSTER_MAX, config->cluster);
    copy_name(outlet->host, RECORD_HOST_MAX,
              outlet->host_is_configured ? config->host : "localhost");
    copy_name(outlet->output, sizeof outlet->output - 1, config->output);
    learn_names(outlet);
}

/* Before each call that may make the producer close its descriptor. */
static void stop_waiting(struct daemon_output *outlet)
{
    if (outlet->writable.fd >= 0)
        loop_remove(outlet->loop, &outlet->writable);
    outlet->writable.fd = -1;
    loop_cancel_timer(outlet->loop, &outlet->retry);
}

static void say_fault(struct daemon_output *outlet)
{
    const bool is_default = strcmp(outlet->output, "syslog") == 0;

    if (!outlet->said_fault)
        log_say("cannot write to %s%s: %s; keeping the newest lines and trying again",
                outlet->output, is_default ? ":" PRODUCER_DEFAULT_SOCKET : "",
                strerror(producer_fault(outlet->producer)));
    outlet->said_fault = true;
}

void daemon_output_flush(struct daemon_output *outlet)
{
    stop_waiting(outlet);
    if (producer_flush(outlet->producer)) {
        if (outlet->said_fault)
            log_say("the output %s takes lines again", outlet->output);
        outlet->said_fault = false;
        outlet->retry_ms = 0;
        return;
    }
    outlet->writable.fd = producer_blocked_on(outlet->producer);
    if (outlet->writable.fd >= 0 && loop_add(outlet->loop, &outlet->writable, EPOLLOUT))
        return;
    outlet->writable.fd = -1;
    say_fault(outlet);
    outlet->retry_ms =
        number_min(number_max(2 * outlet->retry_ms, FIRST_RETRY_MS), LONGEST_RETRY_MS);
    loop_start_timer(outlet->loop, &outlet->retry, outlet->retry_ms);
}

static void on_writable(void *outlet, uint32_t events)
{
    (void)events;
    daemon_output_flush(outlet);
}

static void on_retry(void *outlet)
{
    daemon_output_flush(outlet);
}

struct daemon_output *daemon_output_open(struct loop *loop, const struct config *config,
                                         struct error *error)
{
    struct producer *producer = producer_open(config->output, error);

    if (producer == NULL) {
        config_blame(config, "collector", "output", error);
        return NULL;
    }
    struct daemon_output *outlet = memory_zeroed(1, sizeof *outlet);
    outlet->loop = loop;
    outlet->producer = producer;
    outlet->room_lines = PRODUCER_LEAST_LINES;
    outlet->writable = (struct loop_watch){.fd = -1, .ready = on_writable, .context = outlet};
    outlet->retry = (struct loop_timer){.expired = on_retry, .context = outlet};
    take_names(outlet, config);
    return outlet;
}

bool daemon_output_configure(struct daemon_output *outlet, const struct config *config,
                             struct error *error)
{
    stop_waiting(outlet);

    const bool redirected = producer_redirect(outlet->producer, config->output, error);
    if (redirected)
        take_names(outlet, config);
    daemon_output_flush(outlet);
    return redirected || config_blame(config, "collector", "output", error);
}

const char *daemon_output_machine(const struct daemon_output *outlet)
{
    return outlet->kernel.nodename;
}

static void say_drop(struct daemon_output *outlet, const struct record *record)
{
    char line[LINE_SIZE];

    if (line_format(line, record) == 0)
        log_say_rarely(&outlet->drop_pause, "dropping a %s record that is too long for a line",
                       record->kind->name);
    else
        log_say_rarely(&outlet->drop_pause,
                       "dropping the oldest lines, since %s does not take them; %" PRId64 " so far",
                       outlet->output, daemon_output_dropped(outlet));
}

void daemon_output_put(struct daemon_output *outlet, struct record *record)
{
    if (record->cluster == NULL)
        record->cluster = outlet->cluster;
    if (record->host == NULL)
        record->host = outlet->host;
    /* Room is made as the epoch's lines come, so that not even the first large epoch loses any. */
    if (++outlet->lines_this_epoch * 2 > outlet->room_lines &&
        outlet->room_lines < MOST_ROOM_LINES) {
        outlet->room_lines *= 2;
        producer_reserve(outlet->producer, outlet->room_lines);
    }

    const int64_t dropped = daemon_output_dropped(outlet);
    producer_put(outlet->producer, record);
    if (daemon_output_dropped(outlet) > dropped)
        say_drop(outlet, record);
}

void daemon_output_end_epoch(struct daemon_output *outlet)
{
    outlet->lines_this_epoch = 0;
    daemon_output_flush(outlet);
    learn_names(outlet);
}

int64_t daemon_output_dropped(const struct daemon_output *outlet)
{
    return producer_dropped(outlet->producer);
}

bool daemon_output_close(struct daemon_output *outlet)
{
    stop_waiting(outlet);

    const bool drained = producer_drain(outlet->producer, CLOSING_MS);
    const int64_t dropped = daemon_output_dropped(outlet);
    if (!drained)
        log_say("stopping with lines that %s did not take; they are lost", outlet->output);
    if (dropped > 0)
        log_say("%" PRId64 " lines were dropped since the start", dropped);
    producer_close(outlet->producer);
    free(outlet);
    return drained && dropped == 0;
}
