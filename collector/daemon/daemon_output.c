#include "collector/daemon/daemon_output.h"

#include <inttypes.h>
#include <stdio.h>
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

/* Any user can cause lines, so the ring's growth is limited to 32 MiB. */
#define MOST_ROOM_LINES 16384

struct daemon_output {
    struct loop *loop;
    struct producer *producer;
    char cluster[RECORD_CLUSTER_MAX + 1];
    char host[RECORD_HOST_MAX + 1];
    bool host_is_configured;
    struct utsname kernel;
    char destination[CONFIG_TEXT_SIZE];
    bool logged_fault;
    struct log_pause drop_pause;
    size_t lines_this_epoch;
    size_t room_lines;
    struct loop_watch writable; /* its fd is -1 unless it is in the loop */
    struct loop_timer retry;
    int64_t retry_ms;
};

/* A node that boots from the network may get its name after the collector has started. */
static void learn_names(struct daemon_output *output)
{
    uname(&output->kernel);
    if (output->host_is_configured)
        return;

    const size_t length = strcspn(output->kernel.nodename, ".");
    if (length > 0)
        *(char *)mempcpy(output->host, output->kernel.nodename, length) = '\0';
}

static void take_names(struct daemon_output *output, const struct config *config)
{
    output->host_is_configured = *config->host != '\0';
    snprintf(output->cluster, sizeof output->cluster, "%s", config->cluster);
    snprintf(output->host, sizeof output->host, "%s",
             output->host_is_configured ? config->host : "localhost");
    snprintf(output->destination, sizeof output->destination, "%s", config->output);
    learn_names(output);
}

/* Before each call that may make the producer close its descriptor. */
static void stop_waiting(struct daemon_output *output)
{
    if (output->writable.fd >= 0)
        loop_remove(output->loop, &output->writable);
    output->writable.fd = -1;
    loop_cancel_timer(output->loop, &output->retry);
}

static void log_fault(struct daemon_output *output)
{
    const bool is_default = strcmp(output->destination, "syslog") == 0;

    if (!output->logged_fault)
        log_say("cannot write to %s%s: %s; keeping the newest lines and trying again",
                output->destination, is_default ? ":" PRODUCER_DEFAULT_SOCKET : "",
                strerror(producer_fault(output->producer)));
    output->logged_fault = true;
}

void daemon_output_flush(struct daemon_output *output)
{
    stop_waiting(output);
    if (producer_flush(output->producer)) {
        if (output->logged_fault)
            log_say("the output %s takes lines again", output->destination);
        output->logged_fault = false;
        output->retry_ms = 0;
        return;
    }
    output->writable.fd = producer_blocked_on(output->producer);
    if (output->writable.fd >= 0 && loop_add(output->loop, &output->writable, EPOLLOUT))
        return;
    output->writable.fd = -1;
    log_fault(output);
    output->retry_ms =
        number_min(number_max(2 * output->retry_ms, FIRST_RETRY_MS), LONGEST_RETRY_MS);
    loop_start_timer(output->loop, &output->retry, output->retry_ms);
}

static void on_writable(void *output, uint32_t events)
{
    (void)events;
    daemon_output_flush(output);
}

static void on_retry(void *output)
{
    daemon_output_flush(output);
}

struct daemon_output *daemon_output_open(struct loop *loop, const struct config *config,
                                         struct error *error)
{
    struct producer *producer = producer_open(config->output, error);

    if (producer == NULL) {
        config_blame(config, "collector", "output", error);
        return NULL;
    }
    struct daemon_output *output = memory_zeroed(1, sizeof *output);
    output->loop = loop;
    output->producer = producer;
    output->room_lines = PRODUCER_LEAST_LINES;
    output->writable = (struct loop_watch){.fd = -1, .ready = on_writable, .context = output};
    output->retry = (struct loop_timer){.expired = on_retry, .context = output};
    take_names(output, config);
    return output;
}

bool daemon_output_configure(struct daemon_output *output, const struct config *config,
                             struct error *error)
{
    stop_waiting(output);

    const bool redirected = producer_redirect(output->producer, config->output, error);
    if (redirected)
        take_names(output, config);
    daemon_output_flush(output);
    return redirected || config_blame(config, "collector", "output", error);
}

const char *daemon_output_machine(const struct daemon_output *output)
{
    return output->kernel.nodename;
}

static void log_drop(struct daemon_output *output, const struct record *record)
{
    char line[LINE_SIZE];

    if (line_format(line, record) == 0)
        log_say_rarely(&output->drop_pause, "dropping a %s record that is too long for a line",
                       record->kind->name);
    else
        log_say_rarely(&output->drop_pause,
                       "dropping the oldest lines, since %s does not take them; %" PRId64 " so far",
                       output->destination, daemon_output_dropped(output));
}

void daemon_output_put(struct daemon_output *output, struct record *record)
{
    if (record->cluster == NULL)
        record->cluster = output->cluster;
    if (record->host == NULL)
        record->host = output->host;
    /* Room is made as the epoch's lines come, so that not even the first large epoch loses any. */
    if (++output->lines_this_epoch * 2 > output->room_lines &&
        output->room_lines < MOST_ROOM_LINES) {
        output->room_lines *= 2;
        producer_reserve(output->producer, output->room_lines);
    }

    const int64_t dropped = daemon_output_dropped(output);
    producer_put(output->producer, record);
    if (daemon_output_dropped(output) > dropped)
        log_drop(output, record);
}

void daemon_output_end_epoch(struct daemon_output *output)
{
    output->lines_this_epoch = 0;
    daemon_output_flush(output);
    learn_names(output);
}

int64_t daemon_output_dropped(const struct daemon_output *output)
{
    return producer_dropped(output->producer);
}

bool daemon_output_close(struct daemon_output *output)
{
    stop_waiting(output);

    const bool drained = producer_drain(output->producer, CLOSING_MS);
    const int64_t dropped = daemon_output_dropped(output);
    if (!drained)
        log_say("stopping with lines that %s did not take; they are lost", output->destination);
    if (dropped > 0)
        log_say("%" PRId64 " lines were dropped since the start", dropped);
    producer_close(output->producer);
    free(output);
    return drained && dropped == 0;
}
