#include "lib/analysis/incarnation.h"

#include <math.h>
#include <stdlib.h>

#include "lib/store/read/samples.h"

/* Each running total, and the field that has its rise in one line. */
static const int totals[][2] = {
    {JOB_TOTAL_USER_US, JOB_CPU_USER_US},   {JOB_TOTAL_SYSTEM_US, JOB_CPU_SYSTEM_US},
    {JOB_TOTAL_READ_BYTES, JOB_READ_BYTES}, {JOB_TOTAL_WRITE_BYTES, JOB_WRITE_BYTES},
    {JOB_TOTAL_OOM_KILLS, JOB_OOM_KILLS},
};

static struct profile_choice profile_of(const struct incarnation *incarnation)
{
    return (struct profile_choice){incarnation_get(incarnation, JOB_JOB), incarnation->summary.host,
                                   incarnation_get(incarnation, JOB_INCARNATION)};
}

/* User plus system time, from the field for user time. NAN if either is absent. */
static double cpu_us(const struct record *job, int user_field)
{
    const int64_t user = record_get(job, user_field);
    const int64_t system = record_get(job, user_field + 1);

    return user != ABSENT && system != ABSENT ? (double)user + (double)system : NAN;
}

/*
 * The time between a line's interval and the line before, which is NULL for the first. Where the
 * totals show that no line is missing, a jump in the dates is a step of the clock and takes no
 * time. ABSENT if the lines overlap.
 */
static int64_t find_pause(const struct incarnation *incarnation, const struct record *before,
                          const struct record *line)
{
    const int64_t jump = line->at - line->span -
                         (before != NULL ? before->at : incarnation_get(incarnation, JOB_BEGAN));
    const double used = cpu_us(line, JOB_CPU_USER_US);
    const double missed = cpu_us(line, JOB_TOTAL_USER_US) - used -
                          (before != NULL ? cpu_us(before, JOB_TOTAL_USER_US) : 0);
    const bool is_busy = used > 0 && (before == NULL || cpu_us(before, JOB_CPU_USER_US) > 0);
    const bool is_resumed = before != NULL && (before->stream != line->stream ||
                                               record_get(before, JOB_CLOSED) != JOB_GOES_ON);

    if (llabs(jump) <= CLOCK_JITTER_MS)
        return jump;
    if (missed > 0 || missed < 0 || is_resumed)
        return jump > 0 ? jump : ABSENT;
    return jump < 0 || incarnation->jumps_are_steps || (is_busy && missed == 0) ? 0 : jump;
}

/* Gets the lines in the order of their writing, each with the incarnation's age at its end. */
typedef void line_visitor(void *context, const struct record *line, int64_t age);

/* False, perhaps after some lines, if samples are pruned or do not follow one another. */
static bool replay(struct store *store, const struct incarnation *incarnation, line_visitor *visit,
                   void *context)
{
    const struct profile_choice choice = profile_of(incarnation);
    sample_list lines = {0};
    int64_t age = 0;

    profiles_read_lines(store, &choice, &lines);

    bool is_whole = (int64_t)lines.count == incarnation->summary.samples;
    for (size_t i = 0; i < lines.count && is_whole; i++) {
        const struct record *line = lines.items[i];
        const int64_t pause = line->span > 0 && line->span < TIME_MAX_MS - age
                                  ? find_pause(incarnation, i > 0 ? lines.items[i - 1] : NULL, line)
                                  : ABSENT;

        is_whole = pause != ABSENT;
        if (is_whole) {
            age += pause + line->span;
            visit(context, line, age);
        }
    }
    tables_free_samples(&lines);
    return is_whole;
}

static void raise_to(struct record *values, int field, int64_t least)
{
    if (record_get(values, field) != ABSENT)
        record_set(values, field, number_max(record_get(values, field), least));
}

struct clock_search {
    struct incarnation found;
    int64_t closed;
};

static void note_clock_step(void *context, const struct record *line, int64_t age)
{
    struct clock_search *search = context;
    struct incarnation *found = &search->found;

    if (found->segments.items[found->segments.count - 1].zero != line->at - age)
        VECTOR_PUSH(&found->segments,
                    (struct clock_segment){line->at - line->span, line->at, line->at - age});
    found->segments.items[found->segments.count - 1].to = line->at;
    found->length = age;
    search->closed = record_get(line, JOB_CLOSED);
    for (size_t i = 0; i < COUNT_OF(totals); i++)
        raise_to(found->summary.values, totals[i][0], record_get(line, totals[i][0]));
}

static bool find_clock_steps(struct store *store, struct incarnation *incarnation)
{
    const int64_t began = incarnation->began;
    struct clock_search search = {.found = *incarnation};

    VECTOR_PUSH(&search.found.segments, (struct clock_segment){began, began, began});

    const bool is_whole = replay(store, incarnation, note_clock_step, &search);
    if (is_whole && search.found.segments.count > 1) {
        *incarnation = search.found;
        record_set(incarnation->summary.values, JOB_CLOSED, search.closed);
    } else {
        free(search.found.segments.items);
    }
    return is_whole;
}

/* Two collectors with different epochs each describe the same time. */
static void count_once(struct job_summary *summary, int64_t dated_ms)
{
    struct record *values = summary->values;

    for (int i = 0; i < JOB_FIELD_COUNT; i++) {
        if (kind_job.fields[i].rollup == ROLLUP_SUM && record_get(values, i) != ABSENT)
            record_set(values, i,
                       number_divide((wide_int)record_get(values, i) * dated_ms, values->span));
        summary->ms[i] = number_divide((wide_int)summary->ms[i] * dated_ms, values->span);
    }
    values->span = dated_ms;
}

static void mark_unplaced(struct incarnation *incarnation)
{
    struct record *values = incarnation->summary.values;

    incarnation->is_unplaced = true;
    incarnation->length = number_min(values->span, TIME_MAX_MS);
    for (size_t i = 0; i < COUNT_OF(totals); i++)
        raise_to(values, totals[i][0], record_get(values, totals[i][1]));
}

struct incarnation incarnation_open(struct store *store, const struct job_summary *summary,
                                    int64_t longest_ms)
{
    const struct record *values = summary->values;
    const int64_t began = record_get(values, JOB_BEGAN);
    struct incarnation incarnation = {*summary, summary->host, values->host, began,
                                      .length = number_max(values->at - began, 0)};
    const struct profile_choice choice = profile_of(&incarnation);
    const struct profile_extent extent = profiles_read_extent(store, &choice);
    const int64_t covered = values->span;
    const int64_t slack = CLOCK_JITTER_MS + number_min(covered, longest_ms) / 200;
    const double total = cpu_us(values, JOB_TOTAL_USER_US);
    const double sum = cpu_us(values, JOB_CPU_USER_US);

    const bool starts_early = extent.since < began - slack;
    const bool overlaps = covered > extent.dated_ms + slack;
    const bool has_holes = incarnation.length > covered + slack;
    const bool is_too_long = incarnation.length > longest_ms + OVERRUN_MS;
    const bool exceeds_total = sum > 1.01 * total;
    const bool is_wrong = starts_early || overlaps || (has_holes && (is_too_long || exceeds_total));

    incarnation.jumps_are_steps = is_wrong || incarnation.length > longest_ms + slack;
    if (!is_wrong && !(has_holes && (incarnation.jumps_are_steps || (sum > 0 && sum == total))))
        return incarnation;
    if (find_clock_steps(store, &incarnation) || !is_wrong)
        return incarnation;

    const bool is_too_full = covered > longest_ms + OVERRUN_MS;
    if (overlaps && !starts_early && !is_too_long &&
        (is_too_full || (exceeds_total && record_get(values, JOB_CLOSED) != JOB_GOES_ON)))
        count_once(&incarnation.summary, extent.dated_ms);
    else
        mark_unplaced(&incarnation);
    return incarnation;
}

void incarnation_close(struct incarnation *incarnation)
{
    free(incarnation->summary.values);
    free(incarnation->segments.items);
}

void incarnations_remove_nameless(incarnations *all)
{
    size_t kept = 0;

    for (size_t i = 0; i < all->count; i++) {
        if (all->items[i].name != NULL)
            all->items[kept++] = all->items[i];
        else
            incarnation_close(&all->items[i]);
    }
    all->count = kept;
}

int64_t incarnation_place(const struct incarnation *incarnation, int64_t at)
{
    const struct job_summary *summary = &incarnation->summary;
    const struct clock_segment *const segments = incarnation->segments.items;
    const size_t count = incarnation->segments.count;
    const int64_t epoch = summary->values->span / summary->samples;
    int64_t placed = ABSENT;

    if (incarnation->is_unplaced)
        return ABSENT;
    if (count == 0)
        return at + incarnation->shift;
    if (llabs(at - segments[0].zero) <= CLOCK_JITTER_MS)
        return incarnation_start(incarnation) + at - segments[0].zero;
    if (llabs(at - segments[count - 1].to) <= CLOCK_JITTER_MS)
        return incarnation_start(incarnation) + at - segments[count - 1].zero;
    for (const struct clock_segment *each = segments; each < segments + count; each++) {
        const int64_t found = incarnation_start(incarnation) + at - each->zero;

        /* The clock can have run on for most of an epoch after the segment's last line. */
        if (at < each->from || at > each->to + epoch)
            continue;
        if (placed != ABSENT && llabs(found - placed) > CLOCK_JITTER_MS)
            return ABSENT;
        placed = found;
    }
    return placed;
}

struct shifter {
    int64_t shift;
    int64_t from;
    int64_t to;
    bucket_visitor *visit;
    void *context;
};

static void shift_bucket(void *context, const struct profile_bucket *bucket)
{
    const struct shifter *shifter = context;
    struct profile_bucket shifted = *bucket;

    shifted.since += shifter->shift;
    shifted.until += shifter->shift;
    shifter->visit(shifter->context, &shifted);
}

static void shift_line(void *context, const struct record *line, int64_t age)
{
    const struct shifter *shifter = context;
    struct profile_bucket bucket = profiles_bucket_of_line(line);

    bucket.until = shifter->shift + age;
    bucket.since = bucket.until - line->span;
    if (bucket.until >= shifter->from && bucket.until < shifter->to)
        shifter->visit(shifter->context, &bucket);
}

static bool end_visit(void *context, int64_t host, const struct record *sample)
{
    (void)context;
    (void)host;
    (void)sample;
    return false;
}

bool incarnation_visit_samples(struct store *store, const struct incarnation *incarnation,
                               int64_t from, int64_t to, bucket_visitor *visit, void *context)
{
    const struct job_summary *summary = &incarnation->summary;
    const struct profile_choice choice = profile_of(incarnation);
    const int64_t shift = incarnation->shift;
    /* Pruning takes the oldest first. */
    const struct sample_choice first = {.kind = &kind_job,
                                        .host = summary->host,
                                        .from = summary->first_at,
                                        .to = summary->first_at + 1};

    if (incarnation->is_unplaced)
        return true;
    if (incarnation->segments.count > 0)
        return replay(store, incarnation, shift_line,
                      &(struct shifter){incarnation_start(incarnation), from, to, visit, context});
    if (samples_visit(store, &first, end_visit, NULL))
        return false;
    profiles_visit_samples(store, &choice, number_max(from - shift, summary->first_at),
                           number_min(to - shift, summary->values->at + 1), shift_bucket,
                           &(struct shifter){shift, .visit = visit, .context = context});
    return true;
}

void incarnation_visit(struct store *store, const struct incarnation *incarnation,
                       bucket_visitor *visit, void *context)
{
    const struct profile_choice choice = profile_of(incarnation);

    /* A profile is bucketed by the host's clock, so a clock step mixes its buckets. */
    if (incarnation->is_unplaced || incarnation->segments.count > 0)
        (void)!incarnation_visit_samples(store, incarnation, 0, NEVER, visit, context);
    else
        profiles_visit(store, &choice, shift_bucket,
                       &(struct shifter){incarnation->shift, .visit = visit, .context = context});
}
