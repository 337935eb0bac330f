#include "collector/slurm/poller/poller_output.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/utsname.h>

#include "lib/base/log.h"
#include "lib/base/memory.h"
#include "lib/base/signals.h"
#include "lib/output/producer.h"
#include "lib/record/kinds/attempt.h"
#include "lib/record/line.h"
#include "lib/sacct/attempt_lines.h"

/* Far below what the producer's ring holds. */
#define WAITING_MAX_BYTES 65536
#define DRAIN_STEP_MS 100
#define WARN_AFTER_MS (10 * SECOND_MS)
#define STOP_TIMEOUT_MS (2 * SECOND_MS)

struct poller_output {
    const struct config *config;
    struct producer *producer;
    struct utsname kernel;
    int64_t stop_deadline_ms; /* 0 until a stop finds lines waiting */
    bool has_given_up;
};

struct poller_output *poller_output_open(const struct config *config, struct error *error)
{
    struct producer *producer = producer_open(config->output, error);

    if (producer == NULL)
        return NULL;

    struct poller_output *output = memory_zeroed(1, sizeof *output);
    output->config = config;
    output->producer = producer;
    uname(&output->kernel);
    output->kernel.nodename[strcspn(output->kernel.nodename, ".")] = '\0';
    return output;
}

void poller_output_reopen(struct poller_output *output)
{
    struct error error;

    if (!producer_redirect(output->producer, output->config->output, &error))
        log_say("%s; keeping the output as it was", error.message);
}

static void queue(void *context, struct record *record)
{
    struct poller_output *output = context;

    if (output->has_given_up)
        return;
    producer_put(output->producer, record);
    if (producer_waiting_bytes(output->producer) > WAITING_MAX_BYTES)
        poller_output_flush(output);
}

/* For the kinds whose texts all fit one line once each is within its own limit. */
static void queue_cut(struct poller_output *output, struct record *record)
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
    queue(output, record);
    for (size_t i = 0; i < COUNT_OF(copies); i++)
        free(copies[i]);
}

void poller_output_put(struct poller_output *output, struct record *record, int64_t at)
{
    record->cluster = output->config->cluster;
    record->host = *output->config->host != '\0' ? output->config->host : output->kernel.nodename;
    record->at = at;
    if (record->kind == &kind_attempt)
        attempt_lines_attempt(record, queue, output);
    else
        queue_cut(output, record);
}

static void log_fault(const struct poller_output *output)
{
    const char *name = output->config->output;
    const int fault = producer_fault(output->producer);

    log_say("cannot write to %s%s: %s; waiting for it", name,
            strcmp(name, "syslog") == 0 ? ":" PRODUCER_DEFAULT_SOCKET : "",
            fault == EAGAIN ? "it is not being read" : strerror(fault));
}

static bool must_give_up(struct poller_output *output)
{
    if (!signals_stop_requested())
        return false;
    if (output->stop_deadline_ms == 0)
        output->stop_deadline_ms = clock_steady_ms() + STOP_TIMEOUT_MS;
    return clock_steady_ms() >= output->stop_deadline_ms;
}

bool poller_output_flush(struct poller_output *output)
{
    const int64_t quiet_until = clock_steady_ms() + WARN_AFTER_MS;
    bool logged_fault = false;

    while (!output->has_given_up && !producer_drain(output->producer, DRAIN_STEP_MS)) {
        if (!logged_fault &&
            (producer_fault(output->producer) != EAGAIN || clock_steady_ms() > quiet_until)) {
            log_fault(output);
            logged_fault = true;
        }
        output->has_given_up = must_give_up(output);
        if (signals_take(SIGHUP))
            poller_output_reopen(output);
    }
    if (logged_fault && !output->has_given_up)
        log_say("the output %s takes lines again", output->config->output);
    return !output->has_given_up;
}

void poller_output_close(struct poller_output *output)
{
    producer_close(output->producer);
    free(output);
}
