/* Silence ends with a line: the host's own, the scheduler's or an administrator's. Never with time.
 */
#include "lib/analysis/health/visit.h"

/* For a node that Slurm has just powered up to deliver its first sample. */
#define WAKING_MS (5 * MINUTE_MS)

/* A host that is heard for longer than this after it was retired or unlisted is still in use. */
#define SHUTDOWN_MS DAY_MS

static const struct delivery_stream *find_newest(const struct visit *visit,
                                                 enum delivery_producer producer, int64_t until)
{
    for (size_t i = visit->stream_count; i-- > 0;) {
        if (visit->streams[i].producer == producer && visit->streams[i].heard <= until)
            return &visit->streams[i];
    }
    return NULL;
}

static bool is_overdue(const struct visit *visit, const struct delivery_stream *stream,
                       int64_t heard)
{
    return visit->now - heard > record_patience(stream->epoch);
}

static bool ends_before_it_began(const struct delivery_stream *stream)
{
    return stream->ranges.count > 0 && stream->heard < stream->ranges.items[0].first_heard;
}

/*
 * Arrival counts, so that a host's wrong clock neither fakes silence nor hides it. The lines' own
 * times stand in where arrival is after `now`, or the centre's clock was set back.
 */
struct silence silence_measure(const struct visit *visit, enum delivery_producer producer)
{
    const struct delivery_stream *newest = find_newest(visit, producer, NEVER);
    const struct delivery_stream *past = find_newest(visit, producer, visit->now);
    const enum grid_host_state state = visit->host->state;
    const bool is_poller = producer == DELIVERY_POLLER;
    struct silence silence = {newest, past != NULL ? past->heard : ABSENT, false};

    if (past != NULL && !is_overdue(visit, past, past->heard))
        return (struct silence){past, past->heard, false};
    if (newest == NULL && (is_poller || state == GRID_HOST_UNKNOWN))
        return silence;
    if (past == NULL || past != newest || ends_before_it_began(past))
        silence.heard = number_max(
            silence.heard,
            is_poller ? delivery_last_poll(visit->store, visit->host->id, visit->now)
                      : delivery_last_heartbeat(visit->store, visit->host->id, visit->now));

    if (newest != NULL && silence.heard != ABSENT)
        silence.is_silent = is_overdue(visit, newest, silence.heard);
    else if (newest != NULL && newest->beat_count > 0 && visit_is_future(visit, newest->heard))
        silence.is_silent = true;
    else
        silence.is_silent = !is_poller && state >= GRID_HOST_OFFLINE && state != GRID_HOST_UNKNOWN;
    return silence;
}

static bool stopped_after(const struct silence *silence, int64_t time)
{
    return time != ABSENT && silence->heard <= time + SHUTDOWN_MS;
}

bool silence_is_retired(const struct visit *visit, const struct silence *silence)
{
    return stopped_after(silence, delivery_retired_at(visit->store, visit->host->id, visit->now));
}

const char *silence_find_excuse(const struct visit *visit, const struct silence *silence,
                                int64_t polled)
{
    if (silence_is_retired(visit, silence))
        return "retired";
    if (delivery_is_powered_down(visit->store, visit->host->id, visit->now) ||
        delivery_is_powered_down(visit->store, visit->host->id, visit->now - WAKING_MS))
        return "powered_down";

    /* A listing also lapses when the poller is silent, which says nothing about the host. */
    const int64_t unlisted = delivery_unlisted_at(visit->store, visit->host->id, visit->now);
    return stopped_after(silence, unlisted) && polled >= unlisted ? "unlisted" : NULL;
}
