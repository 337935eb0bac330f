/* Counts a host's lines, and finds those missing within its streams and between them. */
#include <inttypes.h>

#include "lib/analysis/health/check.h"
#include "lib/base/times.h"

/* A line about a task or job can be a little older than the one before it. */
#define MARGIN_MS MINUTE_MS

struct period {
    int64_t start;
    int64_t end;
};

struct counting {
    const struct check_context *context;
    struct delivery_stream *streams;
};

struct listing {
    const struct check_context *context;
    const struct delivery_stream *stream;
};

/* A line can claim any seq, so sums stop at the greatest number. */
static void add(int64_t *sum, int64_t count)
{
    *sum += number_min(count, INT64_MAX - *sum);
}

/* The times that missing lines can have. `after` is ABSENT at a stream's head. */
static struct period find_period(int64_t after, int64_t before, int64_t lines, int64_t epoch)
{
    /* Each epoch has a line. */
    const int64_t longest =
        epoch > 0 && lines < TIME_MAX_MS / epoch ? (lines + 1) * epoch : TIME_MAX_MS;
    struct period period = {after, before};

    if (after == ABSENT)
        period.start = before - longest;
    else if (after > before) /* the clock was set back among them */
        period = (struct period){before - longest, after + longest};
    return (struct period){number_max(period.start - MARGIN_MS, 0),
                           number_min(period.end + MARGIN_MS, TIME_MAX_MS)};
}

static void add_holes(struct delivery_holes *sum, struct delivery_holes more)
{
    if (more.count == 0)
        return;
    sum->start = sum->count > 0 ? number_min(sum->start, more.start) : more.start;
    sum->end = number_max(sum->end, more.end);
    sum->count += more.count;
    add(&sum->lines, more.lines);
}

/* By either clock, since one of them may have been wrong. */
static bool began_in_window(const struct check_context *context, const struct delivery_range *range)
{
    return check_is_in_window(context, range->first_heard) ||
           check_is_in_window(context, range->first_at);
}

/* None, unless there is one between the ranges and it is in the window. */
static struct delivery_holes find_hole(const struct check_context *context,
                                       const struct delivery_stream *stream,
                                       const struct delivery_range *earlier,
                                       const struct delivery_range *later)
{
    const int64_t lines = later->first_seq - earlier->last_seq - 1;

    if (lines <= 0 ||
        !(began_in_window(context, later) || check_is_in_window(context, earlier->last_at)))
        return (struct delivery_holes){0};

    const struct period period =
        find_period(earlier->last_at, later->first_at, lines, stream->epoch);
    return (struct delivery_holes){1, lines, period.start, period.end};
}

static void count_range(void *context, size_t index, const struct delivery_range *earlier,
                        const struct delivery_range *range)
{
    const struct counting *counting = context;
    struct delivery_stream *stream = &counting->streams[index];

    if (stream->received == 0)
        stream->first = *range;
    stream->last = *range;
    add(&stream->received, range->last_seq - range->first_seq + 1);
    add_holes(&stream->holes, find_hole(counting->context, stream, earlier, range));
}

void holes_count(const struct check_context *context, delivery_streams *streams)
{
    delivery_visit_ranges(context->store, streams->items, streams->count, count_range,
                          &(struct counting){context, streams->items});
}

static void list_hole(void *argument, size_t index, const struct delivery_range *earlier,
                      const struct delivery_range *later)
{
    const struct listing *listing = argument;
    const struct check_context *context = listing->context;
    const struct delivery_holes hole = find_hole(context, listing->stream, earlier, later);

    (void)index;
    if (hole.count > 0 && (int64_t)context->health->holes.count < context->health->most_holes)
        VECTOR_PUSH(&context->health->holes,
                    (struct health_gap){context->cluster, context->entry->name, listing->stream->id,
                                        earlier->last_seq + 1, later->first_seq - 1,
                                        earlier->last_at, later->first_at, hole.start, hole.end});
}

static void add_stream(const struct check_context *context, const struct delivery_stream *stream,
                       struct delivery_holes *holes)
{
    add(&context->entry->received, stream->received);
    add_holes(holes, stream->holes);
    if (stream->holes.count == 0)
        return;
    if ((int64_t)context->health->holes.count < context->health->most_holes)
        delivery_visit_ranges(context->store, stream, 1, list_hole,
                              &(struct listing){context, stream});
    if (stream->dropped > 0)
        add(&context->entry->dropped,
            number_min(stream->dropped -
                           delivery_dropped_before(context->store, stream, context->start),
                       stream->holes.lines));
}

/* Losing a stream's last lines leaves no hole in its seqs, only a pause before the next stream. */
static void check_break(const struct check_context *context, const struct delivery_stream *ended,
                        const struct delivery_range *next)
{
    struct health_report *health = context->health;
    const struct delivery_range *last = &ended->last;
    char after[TIME_TEXT_SIZE];
    char before[TIME_TEXT_SIZE];

    if (next->first_at - last->last_at <= 2 * ended->epoch)
        return;
    VECTOR_PUSH(&health->breaks,
                (struct health_gap){context->cluster, context->entry->name, ended->id,
                                    last->last_seq + 1, ABSENT, .after = last->last_at,
                                    .before = next->first_at});
    if (context->is_excused ||
        delivery_is_powered_down(context->store, context->host->id,
                                 last->last_at + (next->first_at - last->last_at) / 2))
        return;
    time_format_utc(after, last->last_at);
    time_format_utc(before, next->first_at + SECOND_MS - 1);
    health_add_for_host(
        context, SEVERITY_OK, "break",
        health_text(
            health,
            "nothing from %s to %s, when its %s started anew; any line of the stream %016" PRIx64
            " after seq %" PRId64 " is missing",
            after, before, ended->producer == DELIVERY_POLLER ? "poller" : "collector", ended->id,
            last->last_seq),
        health_text(health,
                    "None, if it was stopped meanwhile. Else, on the host: "
                    "gridlog-ship --resend --start %s --end %s",
                    after, before));
}

static void report(const struct check_context *context, const struct delivery_holes *holes)
{
    struct health_report *health = context->health;
    const int64_t lost = context->entry->missing - context->entry->dropped;
    char start[TIME_TEXT_SIZE];
    char end[TIME_TEXT_SIZE];

    time_format_utc(start, holes->start);
    time_format_utc(end, holes->end);
    if (lost > 0)
        health_add_for_host(
            context, SEVERITY_WARNING, "missing",
            health_text(health,
                        "%" PRId64 " line%s missing, in %" PRId64 " range%s between %s and %s",
                        context->entry->missing, context->entry->missing == 1 ? " is" : "s are",
                        holes->count, holes->count == 1 ? "" : "s", start, end),
            health_text(health,
                        "Unless its shipper is still replaying them, on the host: "
                        "gridlog-ship --resend --start %s --end %s",
                        start, end));
    if (context->entry->dropped > 0)
        health_add_for_host(
            context, SEVERITY_WARNING, "dropped",
            health_text(health,
                        "its collector dropped %" PRId64 " line%s that rsyslog did not take",
                        context->entry->dropped, context->entry->dropped == 1 ? "" : "s"),
            "They exist nowhere. To see why rsyslog was away, on the host: "
            "journalctl -u rsyslog -u gridlogd");
}

void holes_check(const struct check_context *context)
{
    struct delivery_holes holes = {0};
    const struct delivery_stream *ended[DELIVERY_POLLER + 1] = {0};

    for (size_t i = 0; i < context->stream_count; i++) {
        const struct delivery_stream *stream = &context->streams[i];

        if (stream->received == 0)
            continue;
        if (check_is_in_window(context, stream->heard) ||
            check_is_in_window(context, stream->last.last_at))
            add_stream(context, stream, &holes);
        if (stream->producer != DELIVERY_OTHER && ended[stream->producer] != NULL &&
            began_in_window(context, &stream->first))
            check_break(context, ended[stream->producer], &stream->first);
        ended[stream->producer] = stream;
    }
    context->health->hole_count += holes.count;
    context->entry->missing = holes.lines;
    context->entry->expected = context->entry->received;
    add(&context->entry->expected, context->entry->missing);
    if (!context->is_excused)
        report(context, &holes);
}
