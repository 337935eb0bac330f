/*
 * A host's clock can be off by any amount. Its incarnations are taken as dated if they lie within
 * runs of their job id. Otherwise they are shifted, but only by a little, or where they then fill a
 * run from start to end. Any that are left are in no report, and mark the runs they fit as
 * doubtful.
 */
#include "lib/analysis/matching.h"

#include <stdlib.h>

#include "lib/analysis/unlisted_run.h"
#include "lib/store/read/acl.h"

/* Up to this, a shift hardly changes the timeline and needs no more evidence than that it fits. */
#define SMALL_SHIFT_MS MINUTE_MS

struct candidate {
    const struct job_run *run;
    int64_t taken_ms; /* by the node's incarnations; ABSENT if it has none */
};

/* One node's incarnations, and the runs that it can have been part of. */
struct placing {
    struct store *store;
    struct incarnation *items;
    size_t count;
    struct candidate **places;    /* of each incarnation, or NULL */
    struct candidate *candidates; /* with room for every run */
    size_t candidate_count;
};

static int64_t length_of(const struct job_run *run)
{
    return run->until - run->since;
}

static bool has_other_user(const struct incarnation *incarnation, const struct job_run *run)
{
    const int64_t uid = incarnation_get(incarnation, JOB_UID);

    return uid != ABSENT && run->uid != ABSENT && uid != run->uid;
}

static int64_t find_outside(const struct incarnation *incarnation, const struct job_run *run,
                            int64_t shift)
{
    const int64_t start = incarnation->began + shift;

    return number_max(run->since - start - CLOCK_JITTER_MS, 0) +
           number_max(start + incarnation->length - run->until - CLOCK_JITTER_MS, 0);
}

static int64_t find_distance(const struct job_run *run, int64_t at)
{
    return number_max(number_max(run->since - at, at - run->until), 0);
}

/* The run that it exceeds least, or NULL. A large shift is allowed only into an empty run. */
static struct candidate *find_nearest(const struct placing *placing,
                                      const struct incarnation *incarnation, int64_t shift)
{
    struct candidate *nearest = NULL;
    int64_t least_outside = NEVER;
    int64_t least_distance = NEVER;

    for (size_t i = 0; i < placing->candidate_count; i++) {
        struct candidate *each = &placing->candidates[i];
        const int64_t outside = find_outside(incarnation, each->run, shift);
        const int64_t distance = find_distance(each->run, incarnation->began + shift);

        if (llabs(shift) > SMALL_SHIFT_MS &&
            (each->taken_ms != ABSENT || has_other_user(incarnation, each->run)))
            continue;
        if (outside < least_outside || (outside == least_outside && distance <= least_distance)) {
            nearest = each;
            least_outside = outside;
            least_distance = distance;
        }
    }
    return nearest;
}

struct fit {
    int64_t shift;
    int64_t outside; /* in all; NEVER if an incarnation lies in no run */
};

static struct fit try_shift(const struct placing *placing, size_t first, size_t end, int64_t shift)
{
    struct fit fit = {shift, 0};

    for (size_t i = first; i < end; i++) {
        const struct candidate *nearest = find_nearest(placing, &placing->items[i], shift);
        const int64_t outside =
            nearest != NULL ? find_outside(&placing->items[i], nearest->run, shift) : NEVER;

        if (outside > OVERRUN_MS)
            return (struct fit){shift, NEVER};
        fit.outside += outside;
    }
    return fit;
}

/* Whether they fill the run so nearly that no other shift would give a different timeline. */
static bool fills(const struct placing *placing, size_t first, size_t end,
                  const struct job_run *run, int64_t shift)
{
    int64_t since = NEVER;
    int64_t until = 0;
    int64_t unseen = 0;

    for (const struct incarnation *each = placing->items + first; each < placing->items + end;
         each++) {
        if (find_nearest(placing, each, shift)->run != run)
            continue;
        since = number_min(since, each->began);
        until = number_max(until, each->began + each->length);
        unseen = incarnation_get(each, JOB_CLOSED) == JOB_CLOSED_EXACT
                     ? 0
                     : each->summary.values->span / each->summary.samples;
    }

    const int64_t length = run->known_until - run->since;
    return since != NEVER && length - (until - since) <= unseen + CLOCK_JITTER_MS + length / 16 +
                                                             number_min(SMALL_SHIFT_MS, length / 2);
}

/* The one shift that puts all of [first, end) in runs. `outside` is NEVER if there is none. */
static struct fit find_shift(const struct placing *placing, size_t first, size_t end)
{
    const struct incarnation *last = &placing->items[end - 1];
    struct fit small = try_shift(placing, first, end, 0);
    struct fit large = {0, NEVER};
    bool is_ambiguous = false;

    for (size_t i = 0; i < 2 * placing->candidate_count && small.outside > 0; i++) {
        const struct job_run *run = placing->candidates[i / 2].run;
        const bool by_end = i % 2 == 1;
        /* A prolog delays the beginning, so an end that was read exactly is the better mark. */
        const bool has_end =
            run->has_ended && incarnation_get(last, JOB_CLOSED) == JOB_CLOSED_EXACT;
        const struct fit fit = try_shift(placing, first, end,
                                         by_end ? run->until - last->began - last->length
                                                : run->since - placing->items[first].began);

        if (llabs(fit.shift) <= SMALL_SHIFT_MS) {
            small = fit.outside < small.outside - CLOCK_JITTER_MS || fit.outside == 0 ? fit : small;
        } else if (fit.outside != NEVER && by_end == has_end &&
                   fills(placing, first, end, run, fit.shift)) {
            is_ambiguous |= large.outside != NEVER && llabs(fit.shift - large.shift) > OVERRUN_MS;
            large = fit;
        }
    }
    return small.outside != NEVER || is_ambiguous ? small : large;
}

/* A hole in its lines may be a step of the clock, and no time at all. */
static int64_t least_length(const struct incarnation *incarnation)
{
    return number_min(incarnation->length, incarnation->summary.values->span);
}

static void take(struct placing *placing, size_t index, struct candidate *place)
{
    placing->places[index] = place;
    place->taken_ms = number_max(place->taken_ms, 0) + least_length(&placing->items[index]);
}

static bool place_by_shift(struct placing *placing, size_t first, size_t end, int64_t most)
{
    const struct fit fit = find_shift(placing, first, end);

    if (fit.outside == NEVER || llabs(fit.shift) > most)
        return false;
    for (size_t i = first; i < end; i++) {
        placing->items[i].shift = fit.shift;
        placing->places[i] = find_nearest(placing, &placing->items[i], fit.shift);
    }
    for (size_t i = first; i < end; i++)
        take(placing, i, placing->places[i]);
    return true;
}

struct overrun {
    int64_t until;
    double cpu;
    double cpu_after;
};

static void add_cpu(void *context, const struct profile_bucket *bucket)
{
    struct overrun *overrun = context;
    const double cpu = bucket->level[SERIES_CPU] * (double)bucket->ms[SERIES_CPU];

    overrun->cpu += cpu;
    overrun->cpu_after += bucket->since >= overrun->until ? cpu : 0;
}

/*
 * Places an incarnation that begins in a run and outlasts it. If it is idle afterwards, a process
 * could not be killed. If it is busy, the scheduler's clock was set back during the run.
 */
static void place_overrun(struct placing *placing, size_t index)
{
    struct incarnation *incarnation = &placing->items[index];
    struct candidate *place = NULL;

    for (size_t i = 0; i < placing->candidate_count; i++) {
        struct candidate *each = &placing->candidates[i];

        if (find_distance(each->run, incarnation->began) <= CLOCK_JITTER_MS)
            place = each;
    }
    if (place == NULL || length_of(place->run) == 0 || incarnation->is_unplaced)
        return;

    /* If the excess lies in the first line, that line's span may include a step of the clock. */
    const int64_t excess = incarnation_end(incarnation) - place->run->until;
    const struct job_summary *summary = &incarnation->summary;
    if (summary->samples > 1 && summary->first_at - incarnation->began > excess &&
        summary->first_at - incarnation->began >
            (summary->values->at - summary->first_at) / (summary->samples - 1) + OVERRUN_MS)
        return;

    struct overrun overrun = {place->run->until, 0, 0};
    incarnation_visit(placing->store, incarnation, add_cpu, &overrun);
    if (overrun.cpu_after <= overrun.cpu / 100 && place->run->was_killed) {
        take(placing, index, place);
    } else if (incarnation->began - place->run->since <= OVERRUN_MS) {
        incarnation->is_unplaced = true;
        take(placing, index, place);
    }
}

/* After a step, either the clock of its beginning or that of its last line can be the right one. */
static void choose_clock(const struct placing *placing, size_t index)
{
    struct incarnation *incarnation = &placing->items[index];
    const size_t count = incarnation->segments.count;
    const int64_t first = incarnation->began;

    if (count == 0)
        return;

    const int64_t last = incarnation->segments.items[count - 1].zero;
    const int64_t by_first = try_shift(placing, index, index + 1, 0).outside;
    incarnation->began = last;

    const int64_t by_last = try_shift(placing, index, index + 1, 0).outside;
    incarnation->began = by_last < by_first ? last : first;
    incarnation->is_unplaced |= by_first == 0 && by_last == 0 && llabs(last - first) > OVERRUN_MS;
}

static int compare_starts(const void *left, const void *right)
{
    const struct incarnation *a = left;
    const struct incarnation *b = right;
    const int order = number_compare(incarnation_start(a), incarnation_start(b));

    return order != 0 ? order
                      : number_compare(incarnation_get(a, JOB_INCARNATION),
                                       incarnation_get(b, JOB_INCARNATION));
}

/* A job has one cgroup on a node at a time, so of two that overlap, one is misdated. */
static void reject_overlaps(struct placing *placing)
{
    for (size_t i = 1; i < placing->count; i++) {
        struct candidate *place = placing->places[i];

        if (place == NULL || placing->places[i - 1] != place ||
            llabs(placing->items[i].shift - placing->items[i - 1].shift) > 2 * SMALL_SHIFT_MS ||
            incarnation_start(&placing->items[i]) >=
                incarnation_end(&placing->items[i - 1]) - CLOCK_JITTER_MS)
            continue;
        place->taken_ms = ABSENT;
        for (size_t j = 0; j < placing->count; j++)
            placing->places[j] = placing->places[j] != place ? placing->places[j] : NULL;
    }
}

static void place_node(struct placing *placing)
{
    for (size_t i = 0; i < placing->count; i++)
        choose_clock(placing, i);
    memory_sort(placing->items, placing->count, sizeof *placing->items, compare_starts);
    if (!place_by_shift(placing, 0, placing->count, NEVER)) {
        /* The clock stepped between them, or some are of a use of the id that is not known. */
        for (size_t i = 0; i < placing->count; i++)
            place_by_shift(placing, i, i + 1, SMALL_SHIFT_MS);
        for (size_t i = 0; i < placing->count; i++) {
            if (placing->places[i] == NULL && !place_by_shift(placing, i, i + 1, NEVER))
                place_overrun(placing, i);
        }
    }
    reject_overlaps(placing);
}

/* The runs that list the node. If none does, it may be known to Slurm by another name. */
static void find_candidates(struct placing *placing, const job_runs *runs)
{
    const bool is_listed = runs_list_host(runs, placing->items->node);

    for (const struct job_run *run = runs->items; run < VECTOR_END(runs); run++) {
        if (!is_listed || run->hosts.count == 0 || jobs_run_lists(run, placing->items->node))
            placing->candidates[placing->candidate_count++] = (struct candidate){run, ABSENT};
    }
}

static bool may_belong(const struct placing *placing, const struct incarnation *incarnation,
                       const struct job_run *run)
{
    for (size_t i = 0; i < placing->candidate_count; i++) {
        const struct candidate *each = &placing->candidates[i];

        if (each->run == run && !has_other_user(incarnation, run))
            return each->taken_ms == ABSENT ||
                   each->taken_ms + least_length(incarnation) <= length_of(run) + CLOCK_JITTER_MS;
    }
    return false;
}

/* Whether the match leaves enough of the run's node time open for other lines. */
static bool has_room(const struct match *match, const struct job_run *run, int64_t node_count)
{
    double room = (double)node_count * (double)length_of(run);

    for (size_t i = 0; i < match->own.count; i++)
        room -= (double)(match->own.items[i].length + OVERRUN_MS);
    return room > 0;
}

/* Moves the wanted run's incarnations to the match, and leaves empty ones in their place. */
static struct match match_run(struct store *store, incarnations *all, const job_runs *runs,
                              const struct job_run *wanted, int64_t node_count, int64_t now)
{
    struct candidate **places = memory_zeroed(all->count, sizeof(struct candidate *));
    struct candidate *candidates = memory_zeroed(runs->count, sizeof *candidates);
    struct match match = {0};
    bool has_unlisted_hosts = false;

    for (size_t first = 0, end = 0; first < all->count; first = end) {
        while (end < all->count && all->items[end].node == all->items[first].node)
            end++;

        struct placing placing = {store,          all->items + first, end - first,
                                  places + first, candidates,         0};
        const bool is_listed =
            wanted->hosts.count == 0 || jobs_run_lists(wanted, placing.items->node);
        find_candidates(&placing, runs);
        place_node(&placing);
        for (size_t i = first; i < end; i++) {
            struct incarnation *each = &all->items[i];
            const bool is_stray = places[i] == NULL && may_belong(&placing, each, wanted);
            const int64_t first_line = each->segments.count > 0 || each->is_unplaced
                                           ? incarnation_start(each)
                                           : each->summary.first_at + each->shift;

            match.is_doubtful |= is_stray && is_listed;
            has_unlisted_hosts |= is_stray && !is_listed;
            if (places[i] != NULL && places[i]->run == wanted && first_line <= now) {
                match.is_doubtful |= each->is_unplaced;
                VECTOR_PUSH(&match.own, *each);
                *each = (struct incarnation){0};
            }
        }
    }
    has_unlisted_hosts |=
        node_count > 0 && host_aliases_drop_surplus(&match.own, wanted, node_count);
    match.is_doubtful |= has_unlisted_hosts && has_room(&match, wanted, node_count);
    free(candidates);
    free((void *)places);
    return match;
}

static incarnations open_all(struct store *store, job_summaries *summaries, const job_runs *runs)
{
    incarnations all = {0};
    int64_t longest = 0;

    for (size_t i = 0; i < runs->count; i++)
        longest = number_max(longest, length_of(&runs->items[i]));
    for (size_t i = 0; i < summaries->count; i++) {
        const struct job_summary *summary = &summaries->items[i];
        const int64_t unlisted = number_min(summary->values->span, TIME_MAX_MS) + UNLISTED_REUSE_MS;

        VECTOR_PUSH(&all, incarnation_open(store, summary, runs->count > 0 ? longest : unlisted));
    }
    free(summaries->items);
    host_aliases_join(&all, runs);
    return all;
}

struct match matching_read(struct store *store, int64_t cluster, const struct attempt_row *attempt,
                           const struct record *record, int64_t now)
{
    job_summaries summaries = {0};
    job_runs runs = {0};

    jobs_read_summaries(store, cluster, attempt->job, &summaries);
    if (summaries.count == 0)
        return (struct match){0};
    jobs_read_runs(store, cluster, attempt, number_max(now, record->at), &runs);

    incarnations all = open_all(store, &summaries, &runs);
    struct match match = {0};
    for (size_t i = 0; i < runs.count; i++) {
        struct job_run *run = &runs.items[i];

        if (run->id != attempt->id)
            continue;
        run->uid = record_get(record, ATTEMPT_UID);
        match = match_run(store, &all, &runs, run,
                          number_max((int64_t)run->hosts.count, record_get(record, ATTEMPT_NODES)),
                          now);
    }
    matching_free(&(struct match){.own = all});
    jobs_free_runs(&runs);
    return match;
}

struct match matching_read_unlisted(struct store *store, int64_t cluster, int64_t job, int64_t now)
{
    job_summaries summaries = {0};
    size_t kept = 0;

    jobs_read_summaries(store, cluster, job, &summaries);
    for (size_t i = 0; i < summaries.count; i++) {
        struct record *values = summaries.items[i].values;

        if (acl_admits_job(store, cluster, job, record_get(values, JOB_UID),
                           record_get(values, JOB_BEGAN)))
            summaries.items[kept++] = summaries.items[i];
        else
            free(values);
    }
    summaries.count = kept;

    incarnations all = open_all(store, &summaries, &(job_runs){0});
    unlisted_run_keep_newest(&all, now);

    struct job_run run = unlisted_run_guess(&all);
    const struct match match = match_run(store, &all, &(job_runs){&run, 1, 1}, &run, 0, NEVER);
    matching_free(&(struct match){.own = all});
    return match;
}

void matching_free(struct match *match)
{
    for (size_t i = 0; i < match->own.count; i++)
        incarnation_close(&match->own.items[i]);
    free(match->own.items);
}
