#include "collector/slurm/poller/poller_output.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/utsname.h>

#include "collector/slurm/poller/signals.h"
#include "lib/base/log.h"
#include "lib/base/memory.h"
#include "lib/output/producer.h"
#include "lib/record/kinds/attempt.h"
#include "lib/record/line.h"
#include "lib/sacct/attempt_lines.h"

/* Far below what the producer's ring holds. */
#define MOST_WAITING_BYTES 65536
#define GLANCE_MS 100
#define QUIET_WAIT_MS (10 * SECOND_MS)
#define PARTING_MS (2 * SECOND_MS)

struct poller_output {
    const struct config *config;
    struct producer *producer;
    struct utsname kernel;
    int64_t parting_ends_ms; /* 0 until a stop finds lines waiting */
    bool has_given_up;
};

struct poller_output *poller_output_open(const struct config *config, struct error *error)
{
    struct producer *producer = producer_open(config->output, error);

    if (producer == NULL)
        return NULL;

    struct poller_output *outlet = memory_zeroed(1, sizeof *outlet);
    outlet->config = config;
    outlet->producer = producer;
    uname(&outlet->kernel);
    outlet->kernel.nodename[strcspn(outlet->kernel.nodename, ".")] = '\0';
    return outlet;
}

void poller_output_reopen(struct poller_output *outlet)
{
    struct error error;

    if (!producer_redirect(outlet->producer, outlet->config->output, &error))
        log_say("%s; keeping the output as it was", error.message);
}

static void queue(void *context, struct record *record)
{
    struct poller_output *outlet = context;

    if (outlet->has_given_up)
        return;
    producer_put(outlet->producer, record);
    if (producer_waiting_bytes(outlet->producer) > MOST_WAITING_BYTES)
        poller_output_flush(outlet);
}

/* For the kinds whose texts all fit one line once each is within its own limit. */
static void queue_cut(struct poller_output *outlet, struct record *record)
{
    char *copies[RECORD_MAX_FIELDS] = {0};

    for (int i = 0; i < (int)record->kind->field_count; i++) {
        const char *text = record_get_text(record, i);

        if (text != NULL) {
            const size_t length =
                attempt_lines_cut_length(text, (size_t)record->kind->fields[i].limit);

            copies[i] = memory_check(strndup(text, length));
            record_set_text(record, i, copies[i]);
        }
    }
    queue(outlet, record);
    for (size_t i = 0; i < COUNT_OF(copies); i++)
        free(copies[i]);
}

void poller_output_put(struct poller_output *outlet, struct record *record, int64_t at)
{
    record->cluster = outlet->config->cluster;
    record->host = *outlet->config->host != '\0' ? outlet->config->host : outlet->kernel.nodename;
    record->at = at;
    if (record->kind == &kind_attempt)
        attempt_lines_attempt(record, queue, outlet);
    else
        queue_cut(outlet, record);
}

static void say_fault(const struct poller_output *outlet)
{
    const char *output = outlet->config->output;
    const int fault = producer_fault(outlet->producer);

    log_say("cannot write to %s%s: %s; waiting for it", output,
            strcmp(output, "syslog") == 0 ? ":" PRODUCER_DEFAULT_SOCKET : "",
            fault == EAGAIN ? "it is not being read" : strerror(fault));
}

static bool must_give_up(struct poller_output *outlet)
{
    if (!signals_ask_to_stop())
        return false;
    if (outlet->parting_ends_ms == 0)
        outlet->parting_ends_ms = clock_steady_ms() + PARTING_MS;
    return clock_steady_ms() >= outlet->parting_ends_ms;
}

bool poller_output_flush(struct poller_output *outlet)
{
    const int64_t quiet_until = clock_steady_ms() + QUIET_WAIT_MS;
    bool said_fault = false;

    while (!outlet->has_given_up && !producer_drain(outlet->producer, GLANCE_MS)) {
        if (!said_fault &&
            (producer_fault(outlet->producer) != EAGAIN || clock_steady_ms() > quiet_until)) {
            say_fault(outlet);
            said_fault = true;
        }
        outlet->has_given_up = must_give_up(outlet);
        if (signals_take_hangup())
            poller_output_reopen(outlet);
    }
    if (said_fault && !outlet->has_given_up)
        log_say("the output %s takes lines again", outlet->config->output);
    return !outlet->has_given_up;
}

void poller_output_close(struct poller_output *outlet)
{
    producer_close(outlet->producer);
    free(outlet);
}
