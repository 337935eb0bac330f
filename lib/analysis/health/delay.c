/*
 * Splits the delay of a host's lines into delivery lag and clock skew.
 *
 * A line's delay is its lag less its host's skew, and one line cannot tell the two apart. But lines
 * that were held up arrive together, while those of a host whose clock is behind keep their pace.
 */
#include "lib/analysis/health/check.h"

/* Sources can take seconds to read, after the time that the sample is given. */
#define USUAL_LAG_MS (5 * SECOND_MS)

static int64_t delay_of(const struct delivery_arrival *beat)
{
    return beat->arrived - beat->at;
}

static bool arrive_evenly(const struct delivery_arrival *beats, size_t count)
{
    for (size_t i = 1; i < count; i++) {
        const int64_t written = beats[i - 1].at - beats[i].at;
        const int64_t change = delay_of(&beats[i - 1]) - delay_of(&beats[i]);

        if (written <= 0 || 4 * number_max(change, -change) > written)
            return false;
    }
    return count == DELIVERY_ARRIVALS;
}

struct delay delay_measure(const struct check_context *context,
                           const struct delivery_stream *stream)
{
    const struct delivery_arrival *beats = stream->arrivals;
    const size_t count = stream->arrival_count;

    if (count == 0) {
        const int64_t ahead = stream->heard - context->present;

        return (struct delay){ABSENT, ahead > context->health->max_skew ? ahead : ABSENT};
    }

    const int64_t newest = delay_of(&beats[0]);
    if (newest < 0)
        return (struct delay){0, -newest};
    if (newest <= USUAL_LAG_MS)
        return (struct delay){newest, 0};
    if (!arrive_evenly(beats, count))
        return (struct delay){newest, ABSENT};

    int64_t least = newest;
    for (size_t i = 1; i < count; i++)
        least = number_min(least, delay_of(&beats[i]));
    return (struct delay){newest - least, -least};
}
