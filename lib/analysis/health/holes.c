#include <inttypes.h>
#include <stdio.h>

#include "lib/analysis/health/visit.h"
#include "lib/base/times.h"

/* A line about a task or job can be a little older than the one before it. */
#define MARGIN_MS MINUTE_MS

struct period {
    int64_t start;
    int64_t end;
};

#define NO_PERIOD ((struct period){TIME_MAX_MS, 0})

struct tally {
    int64_t received;
    int64_t missing;
    int64_t dropped;
    int64_t holes;
    struct period period; /* holds every missing line */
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

static json_object *add_entry(const struct visit *visit, const char *list, uint64_t stream,
                              int64_t first_seq)
{
    json_object *entry = reply_append(reply_get(visit->reply, list), reply_object());
    char id[17];

    snprintf(id, sizeof id, "%016" PRIx64, stream);
    reply_put(entry, "cluster", reply_text(visit->cluster));
    reply_put(entry, "host_id", reply_text(visit->host->name));
    reply_put(entry, "stream", reply_text(id));
    reply_put(entry, "first_seq", reply_number(first_seq));
    return entry;
}

static void add_hole(const struct visit *visit, const struct delivery_stream *stream,
                     const struct delivery_range *earlier, const struct delivery_range *later,
                     struct tally *tally)
{
    const int64_t lines = later->first_seq - earlier->last_seq - 1;
    const struct period period =
        find_period(earlier->last_at, later->first_at, lines, stream->epoch);
    json_object *hole = add_entry(visit, "missing", stream->id, earlier->last_seq + 1);

    reply_put(hole, "last_seq", reply_number(later->first_seq - 1));
    reply_put(hole, "lines", reply_number(lines));
    reply_put(hole, "after", reply_time(earlier->last_at));
    reply_put(hole, "before", reply_time(later->first_at));
    reply_put(hole, "resend_start", reply_time(period.start));
    reply_put(hole, "resend_end", reply_time(period.end));
    add(&tally->missing, lines);
    tally->holes++;
    tally->period = (struct period){number_min(tally->period.start, period.start),
                                    number_max(tally->period.end, period.end)};
}

/* By either clock, since one of them may have been wrong. */
static bool began_in_window(const struct visit *visit, const struct delivery_range *range)
{
    return visit_is_in_window(visit, range->first_heard) ||
           visit_is_in_window(visit, range->first_at);
}

static void count_stream(const struct visit *visit, const struct delivery_stream *stream,
                         struct tally *tally)
{
    const delivery_ranges *ranges = &stream->ranges;
    const int64_t missing_before = tally->missing;
    struct delivery_range earlier = {.last_seq = 0, .last_at = ABSENT};

    for (size_t i = 0; i < ranges->count; earlier = ranges->items[i++]) {
        const struct delivery_range *range = &ranges->items[i];

        add(&tally->received, range->last_seq - range->first_seq + 1);
        if (range->first_seq > earlier.last_seq + 1 &&
            (began_in_window(visit, range) || visit_is_in_window(visit, earlier.last_at)))
            add_hole(visit, stream, &earlier, range, tally);
    }
    if (stream->dropped > 0 && tally->missing > missing_before)
        add(&tally->dropped, number_min(stream->dropped - delivery_dropped_before(
                                                              visit->store, stream, visit->start),
                                        tally->missing - missing_before));
}

/* Nothing follows a stream's last lines to show their loss; only the time before the next can. */
static void check_break(const struct visit *visit, const struct delivery_stream *ended,
                        const struct delivery_range *next)
{
    const struct delivery_range *last = &ended->ranges.items[ended->ranges.count - 1];
    char after[TIME_TEXT_SIZE];
    char before[TIME_TEXT_SIZE];

    if (next->first_at - last->last_at <= 2 * ended->epoch)
        return;

    json_object *entry = add_entry(visit, "breaks", ended->id, last->last_seq + 1);
    reply_put(entry, "after", reply_time(last->last_at));
    reply_put(entry, "before", reply_time(next->first_at));
    if (visit->is_excused ||
        delivery_is_powered_down(visit->store, visit->host->id,
                                 last->last_at + (next->first_at - last->last_at) / 2))
        return;
    time_format_utc(after, last->last_at);
    time_format_utc(before, next->first_at + SECOND_MS - 1);
    problems_remedy(
        problems_add(visit->reply, SEVERITY_OK, "break", visit->cluster, visit->host->name,
                     "nothing from %s to %s, when its %s started anew; any line of the stream %s "
                     "after seq %" PRId64 " is missing",
                     after, before, ended->producer == DELIVERY_POLLER ? "poller" : "collector",
                     reply_get_text(entry, "stream"), last->last_seq),
        "None, if it was stopped meanwhile. Else, on the host: "
        "gridlog-ship --resend --start %s --end %s",
        after, before);
}

static void report(const struct visit *visit, const struct tally *tally)
{
    const int64_t lost = tally->missing - tally->dropped;
    char start[TIME_TEXT_SIZE];
    char end[TIME_TEXT_SIZE];

    time_format_utc(start, tally->period.start);
    time_format_utc(end, tally->period.end);
    if (lost > 0)
        problems_remedy(problems_add(visit->reply, SEVERITY_WARNING, "missing", visit->cluster,
                                     visit->host->name,
                                     "%" PRId64 " line%s missing, in %" PRId64
                                     " range%s between %s and %s",
                                     tally->missing, tally->missing == 1 ? " is" : "s are",
                                     tally->holes, problems_plural(tally->holes), start, end),
                        "Unless its shipper is still replaying them, on the host: "
                        "gridlog-ship --resend --start %s --end %s",
                        start, end);
    if (tally->dropped > 0)
        problems_remedy(problems_add(visit->reply, SEVERITY_WARNING, "dropped", visit->cluster,
                                     visit->host->name,
                                     "its collector dropped %" PRId64
                                     " line%s that rsyslog did not take",
                                     tally->dropped, problems_plural(tally->dropped)),
                        "They exist nowhere. To see why rsyslog was away, on the host: "
                        "journalctl -u rsyslog -u gridlogd");
}

void holes_check(const struct visit *visit)
{
    struct tally tally = {.period = NO_PERIOD};
    const struct delivery_stream *ended[DELIVERY_POLLER + 1] = {0};

    for (size_t i = 0; i < visit->stream_count; i++) {
        const struct delivery_stream *stream = &visit->streams[i];

        if (stream->ranges.count == 0)
            continue;
        if (visit_is_in_window(visit, stream->heard) ||
            visit_is_in_window(visit, stream->ranges.items[stream->ranges.count - 1].last_at))
            count_stream(visit, stream, &tally);
        if (stream->producer != DELIVERY_OTHER && ended[stream->producer] != NULL &&
            began_in_window(visit, &stream->ranges.items[0]))
            check_break(visit, ended[stream->producer], &stream->ranges.items[0]);
        ended[stream->producer] = stream;
    }

    int64_t expected = tally.received;
    add(&expected, tally.missing);
    reply_put(visit->entry, "expected", reply_number(expected));
    reply_put(visit->entry, "received", reply_number(tally.received));
    reply_put(visit->entry, "missing", reply_number(tally.missing));
    reply_put(visit->entry, "dropped", reply_number(tally.dropped));
    if (!visit->is_excused)
        report(visit, &tally);
}
