/*
 * Finds two collectors that run under one host's name.
 *
 * Two collectors under one name overlap both in when their lines arrive and in when they were
 * written. After a restart, a replay can give the first kind of overlap and a clock step the
 * second.
 */
#include <inttypes.h>

#include "lib/analysis/health/check.h"

struct interval {
    int64_t first;
    int64_t last;
};

static bool is_live_collector(const struct check_context *context,
                              const struct delivery_stream *stream)
{
    return stream->producer == DELIVERY_COLLECTOR && stream->received > 0 &&
           !check_is_future(context, stream->heard) &&
           context->now - stream->heard <= record_heartbeat_timeout(stream->epoch);
}

/* If a clock was set back meanwhile, it is not known when the stream began. */
static struct interval make_interval(int64_t first, int64_t last)
{
    return (struct interval){first <= last ? first : 0, last};
}

static struct interval arrived(const struct check_context *context,
                               const struct delivery_stream *stream)
{
    const struct interval whole = make_interval(stream->first.first_heard, stream->heard);

    return (struct interval){whole.first, number_min(whole.last, context->now)};
}

/* By the centre's clock, since two machines need not agree. */
static struct interval written(const struct check_context *context,
                               const struct delivery_stream *stream)
{
    const int64_t measured = delay_measure(context, stream).skew;
    const int64_t skew = measured != ABSENT ? measured : 0;

    return make_interval(stream->first.first_at - skew, stream->last.last_at - skew);
}

static int64_t overlap(struct interval a, struct interval b)
{
    return number_min(a.last, b.last) - number_max(a.first, b.first);
}

static bool run_together(const struct check_context *context, const struct delivery_stream *a,
                         const struct delivery_stream *b)
{
    const int64_t epoch = number_max(number_min(a->epoch, b->epoch), SECOND_MS);

    return overlap(arrived(context, a), arrived(context, b)) >= epoch &&
           overlap(written(context, a), written(context, b)) >= epoch;
}

void duplicates_check(const struct check_context *context)
{
    const struct delivery_stream *oldest = NULL;

    for (size_t i = 0; i < context->stream_count; i++) {
        const struct delivery_stream *stream = &context->streams[i];

        if (!is_live_collector(context, stream))
            continue;
        if (oldest != NULL && run_together(context, oldest, stream)) {
            health_add_for_host(
                context, SEVERITY_WARNING, "duplicate",
                health_text(context->health,
                            "two collectors write under this name, so its figures are wrong: "
                            "the streams %016" PRIx64 " and %016" PRIx64,
                            oldest->id < stream->id ? oldest->id : stream->id,
                            oldest->id < stream->id ? stream->id : oldest->id),
                "A stream's lines in the archive show its sender. Stop one gridlogd, or give "
                "each machine its own name as [collector] host.");
            return;
        }
        if (oldest == NULL || arrived(context, stream).first < arrived(context, oldest).first)
            oldest = stream;
    }
}
