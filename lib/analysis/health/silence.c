/* Whether a host is silent, and whether the scheduler or an administrator has explained why. */
#include "lib/analysis/health/check.h"

/* For a node that Slurm has just powered up to deliver its first sample. */
#define WAKING_MS (5 * MINUTE_MS)

/* A host that is heard for longer than this after it was retired or unlisted is still in use. */
#define SHUTDOWN_MS DAY_MS

static const struct delivery_stream *find_newest(const struct check_context *context,
                                                 enum delivery_producer producer, int64_t until)
{
    for (size_t i = context->stream_count; i-- > 0;) {
        if (context->streams[i].producer == producer && context->streams[i].heard <= until)
            return &context->streams[i];
    }
    return NULL;
}

static bool is_overdue(const struct check_context *context, const struct delivery_stream *stream,
                       int64_t heard)
{
    return context->now - heard > record_heartbeat_timeout(stream->epoch);
}

static bool ends_before_it_began(const struct delivery_stream *stream)
{
    return stream->received > 0 && stream->heard < stream->first.first_heard;
}

/*
 * Arrival counts, so that a host's wrong clock neither fakes silence nor hides it. The lines' own
 * times stand in where arrival is after `now`, or the centre's clock was set back.
 */
struct silence silence_measure(const struct check_context *context, enum delivery_producer producer)
{
    const struct delivery_stream *newest = find_newest(context, producer, NEVER);
    const struct delivery_stream *past = find_newest(context, producer, context->now);
    const enum grid_host_state state = context->host->state;
    const bool is_poller = producer == DELIVERY_POLLER;
    struct silence silence = {newest, past != NULL ? past->heard : ABSENT, false};

    if (past != NULL && !is_overdue(context, past, past->heard))
        return (struct silence){past, past->heard, false};
    if (newest == NULL && (is_poller || state == GRID_HOST_UNKNOWN))
        return silence;
    if (past == NULL || past != newest || ends_before_it_began(past))
        silence.heard = number_max(
            silence.heard,
            is_poller ? delivery_last_poll(context->store, context->host->id, context->now)
                      : delivery_last_heartbeat(context->store, context->host->id, context->now));

    if (newest != NULL && silence.heard != ABSENT)
        silence.is_silent = is_overdue(context, newest, silence.heard);
    else if (newest != NULL && newest->arrival_count > 0 && check_is_future(context, newest->heard))
        silence.is_silent = true;
    else
        silence.is_silent = !is_poller && state >= GRID_HOST_OFFLINE && state != GRID_HOST_UNKNOWN;
    return silence;
}

static bool stopped_after(const struct silence *silence, int64_t time)
{
    return time != ABSENT && silence->heard <= time + SHUTDOWN_MS;
}

bool silence_is_retired(const struct check_context *context, const struct silence *silence)
{
    return stopped_after(silence,
                         delivery_retired_at(context->store, context->host->id, context->now));
}

const char *silence_find_excuse(const struct check_context *context, const struct silence *silence,
                                int64_t polled)
{
    if (silence_is_retired(context, silence))
        return "retired";
    if (delivery_is_powered_down(context->store, context->host->id, context->now) ||
        delivery_is_powered_down(context->store, context->host->id, context->now - WAKING_MS))
        return "powered_down";

    /* A listing also lapses when the poller is silent, which says nothing about the host. */
    const int64_t unlisted = delivery_unlisted_at(context->store, context->host->id, context->now);
    return stopped_after(silence, unlisted) && polled >= unlisted ? "unlisted" : NULL;
}
