#include "rsyslog-module/ship/coverage.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "lib/base/clock.h"
#include "lib/base/log.h"
#include "lib/base/memory.h"
#include "lib/base/number.h"
#include "lib/base/times.h"
#include "rsyslog-module/ship/period.h"

#define MOST_SAID 10

/* Two lines in a row that are dated further apart than this have a clock step between them. */
#define CLOCK_STEP_MS DAY_MS

/* Lines that follow each other in their stream, all dated within the period or all outside it. */
struct run {
    int64_t first_seq;
    int64_t last_seq;
    int64_t first_at;
    int64_t last_at;
    bool is_within;
};

struct stream {
    char id[PERIOD_STREAM_SIZE];
    VECTOR(struct run) runs;
    int64_t first_wanted; /* the seqs of the period; both 0 if it has none */
    int64_t last_wanted;
};

struct coverage {
    int64_t start;
    int64_t end;
    VECTOR(struct stream) streams; /* sorted */
};

struct coverage *coverage_open(int64_t start, int64_t end)
{
    struct coverage *coverage = memory_zeroed(1, sizeof *coverage);

    coverage->start = start;
    coverage->end = end;
    return coverage;
}

static int compare_streams(const void *a, const void *b)
{
    return strcmp(((const struct stream *)a)->id, ((const struct stream *)b)->id);
}

static struct stream *find_stream(const struct coverage *coverage, const struct stream *key)
{
    return coverage->streams.count == 0
               ? NULL
               : bsearch(key, coverage->streams.items, coverage->streams.count, sizeof *key,
                         compare_streams);
}

static bool is_within(const struct coverage *coverage, int64_t at)
{
    return at >= coverage->start && at <= coverage->end;
}

static void add_line(struct stream *stream, struct run line)
{
    struct run *last = stream->runs.count > 0 ? &stream->runs.items[stream->runs.count - 1] : NULL;

    if (last != NULL && last->last_seq == line.first_seq - 1 && last->is_within == line.is_within) {
        last->last_seq = line.last_seq;
        last->last_at = line.last_at;
    } else {
        VECTOR_PUSH(&stream->runs, line);
    }
}

bool coverage_add(struct coverage *coverage, struct raw_line record, int64_t at)
{
    struct stream key = {0};
    int64_t seq;

    if (period_find_seq(record, key.id, &seq)) {
        if (find_stream(coverage, &key) == NULL) {
            VECTOR_PUSH(&coverage->streams, key);
            VECTOR_SORT(&coverage->streams, compare_streams);
        }
        add_line(find_stream(coverage, &key),
                 (struct run){seq, seq, at, at, is_within(coverage, at)});
    }
    return is_within(coverage, at);
}

static int compare_runs(const void *a, const void *b)
{
    return number_compare(((const struct run *)a)->first_seq, ((const struct run *)b)->first_seq);
}

/* Sorts the runs, and joins those that overlap or meet. */
static void merge_runs(struct stream *stream)
{
    struct run *runs = stream->runs.items;
    size_t last = 0;

    VECTOR_SORT(&stream->runs, compare_runs);
    for (size_t i = 1; i < stream->runs.count; i++) {
        if (runs[i].last_seq <= runs[last].last_seq)
            continue;
        if (runs[i].first_seq - 1 > runs[last].last_seq ||
            runs[i].is_within != runs[last].is_within) {
            runs[++last] = runs[i];
        } else {
            runs[last].last_seq = runs[i].last_seq;
            runs[last].last_at = runs[i].last_at;
        }
    }
    stream->runs.count = last + 1;
}

static bool is_clock_step(const struct run *earlier, const struct run *later)
{
    return earlier->last_seq == later->first_seq - 1 &&
           llabs(later->first_at - earlier->last_at) > CLOCK_STEP_MS;
}

/* Beyond a clock step nothing tells where the period ends, so the whole run is wanted. */
static void find_wanted(struct stream *stream)
{
    const struct run *first = stream->runs.items;
    const struct run *last = first + stream->runs.count - 1;

    for (const struct run *run = first; run <= last; run++) {
        if (!run->is_within)
            continue;
        if (stream->first_wanted == 0)
            stream->first_wanted =
                run[run > first && is_clock_step(run - 1, run) ? -1 : 0].first_seq;
        stream->last_wanted = run[run < last && is_clock_step(run, run + 1) ? 1 : 0].last_seq;
    }
}

static bool is_wanted(const struct stream *stream, int64_t seq)
{
    return seq >= stream->first_wanted && seq <= stream->last_wanted;
}

int64_t coverage_finish(struct coverage *coverage)
{
    int64_t misdated = 0;

    for (size_t i = 0; i < coverage->streams.count; i++) {
        struct stream *stream = &coverage->streams.items[i];

        merge_runs(stream);
        find_wanted(stream);
        for (size_t j = 0; j < stream->runs.count; j++) {
            const struct run *run = &stream->runs.items[j];

            if (!run->is_within && is_wanted(stream, run->first_seq))
                misdated += run->last_seq - run->first_seq + 1;
        }
    }
    return misdated;
}

bool coverage_is_misdated(const struct coverage *coverage, struct raw_line record, int64_t at)
{
    struct stream key = {0};
    int64_t seq;

    if (is_within(coverage, at) || !period_find_seq(record, key.id, &seq))
        return false;

    const struct stream *stream = find_stream(coverage, &key);
    return stream != NULL && is_wanted(stream, seq);
}

/* Whether lines between these two times can be of the period. */
static bool overlaps(const struct coverage *coverage, int64_t after, int64_t before)
{
    if (after > before) /* the clock was set back among them */
        return coverage->end >= after || coverage->start <= before;
    return coverage->end >= after && coverage->start < before;
}

static void log_hole(const struct stream *stream, const struct run *earlier,
                     const struct run *later)
{
    char after[TIME_TEXT_SIZE];
    char before[TIME_TEXT_SIZE];

    time_format_utc(after, earlier->last_at);
    time_format_utc(before, later->first_at);
    log_say("not found: seq %" PRId64 " to %" PRId64 " of the stream %s, written %s%s%s %s",
            earlier->last_seq + 1, later->first_seq - 1, stream->id,
            earlier->last_seq > 0 ? "between " : "", earlier->last_seq > 0 ? after : "",
            earlier->last_seq > 0 ? " and" : "before", before);
}

static void report_holes(const struct coverage *coverage, const struct stream *stream,
                         int64_t *holes)
{
    const struct run *earlier = &(struct run){0};

    for (size_t i = 0; i < stream->runs.count; earlier = &stream->runs.items[i++]) {
        const struct run *later = &stream->runs.items[i];
        const bool is_among_wanted = is_wanted(stream, later->first_seq - 1);

        if (later->first_seq - 1 > earlier->last_seq &&
            (is_among_wanted || overlaps(coverage, earlier->last_at, later->first_at)) &&
            ++*holes <= MOST_SAID)
            log_hole(stream, earlier, later);
    }
}

/*
 * A stream that is gone whole, as after the reboot of a diskless node, leaves no hole: doctor's
 * period for it ends where the kept lines begin. A period that goes on past them is only remarked
 * on, since doctor must guess when a stream began whose first lines are missing.
 */
static bool report_earlier_streams(const struct coverage *coverage)
{
    int64_t oldest = TIME_MAX_MS;
    char text[TIME_TEXT_SIZE];

    for (size_t i = 0; i < coverage->streams.count; i++) {
        const struct stream *stream = &coverage->streams.items[i];

        for (size_t j = 0; j < stream->runs.count; j++)
            oldest = number_min(oldest, stream->runs.items[j].first_at);
    }
    if (coverage->streams.count == 0 || coverage->start >= oldest)
        return true;
    time_format_utc(text, oldest);
    log_say("not found: any line before %s, when the oldest stream that is kept began", text);
    return coverage->end >= oldest + MINUTE_MS;
}

bool coverage_report(const struct coverage *coverage)
{
    int64_t holes = 0;

    for (size_t i = 0; i < coverage->streams.count; i++)
        report_holes(coverage, &coverage->streams.items[i], &holes);
    if (holes > MOST_SAID)
        log_say("not found: %" PRId64 " more ranges of lines", holes - MOST_SAID);
    return holes == 0 && report_earlier_streams(coverage);
}

void coverage_close(struct coverage *coverage)
{
    for (size_t i = 0; i < coverage->streams.count; i++)
        free(coverage->streams.items[i].runs.items);
    free(coverage->streams.items);
    free(coverage);
}
