#include "collector/jobs/memory_bound.h"

#include <unistd.h>

#define MIB (INT64_C(1) << 20)

/* One fault maps this much of a file that is in the cache: the kernel's fault_around_bytes. */
#define FAULT_AROUND 65536

/* The cache that a stream of reads or writes needs, for readahead and dirty pages. */
#define STREAM_CACHE (64 * MIB)

/* A mapping that has come and gone shows only in the marks, so they are read at least so often. */
#define MARKS_EVERY 16

/* The time between two readings. */
struct interval_readings {
    const struct memory_bound *bound;
    const struct memory_reading *last;
    const struct memory_reading *now;
};

#define RISE(interval, member) amount_less((interval)->now->member, (interval)->last->member)
#define GREATER(interval, member) number_max((interval)->now->member, (interval)->last->member)

static int64_t or_zero(int64_t amount)
{
    return number_max(amount, 0);
}

/* The tighter of two bounds, either of which may be ABSENT. */
static int64_t tighter(int64_t a, int64_t b)
{
    return a == ABSENT || b == ABSENT ? number_max(a, b) : number_min(a, b);
}

static bool is_well_above(int64_t bytes, int64_t other)
{
    return bytes - other > other / 16 + 4 * MIB;
}

/* What the kernel cannot drop: all that is charged but caches, and what is in swap. */
static int64_t held(const struct cgroup_memory *memory)
{
    const int64_t caches = amount_add(memory->cache, or_zero(memory->reclaimable));

    return amount_add(number_max(amount_less(memory->charged, caches), cgroup_memory_used(memory)),
                      or_zero(memory->swap));
}

/* The mapped files that are charged to the job. The kernel's count includes shared memory. */
static int64_t own_mapped(const struct cgroup_memory *memory)
{
    return or_zero(amount_less(memory->mapped, memory->shared));
}

/* Cache that is neither mapped nor read more than once. */
static int64_t idle_cache(const struct cgroup_memory *memory)
{
    const int64_t mapped = number_min(or_zero(memory->mapped), or_zero(memory->cache));

    return or_zero(amount_less(memory->cache, amount_add(mapped, or_zero(memory->active))));
}

static int64_t cache_in_use(const struct cgroup_memory *memory)
{
    return number_min(
        memory->cache,
        amount_add(amount_add(own_mapped(memory), or_zero(memory->active)), STREAM_CACHE));
}

static int64_t need_at(const struct cgroup_memory *memory, int64_t foreign)
{
    return amount_add(amount_add(held(memory), cache_in_use(memory)), foreign);
}

/* What is charged but of no known kind: the kernel's memory, and what memory.stat lags behind. */
static int64_t unexplained(const struct cgroup_memory *memory)
{
    return or_zero(
        amount_less(held(memory), amount_add(cgroup_memory_used(memory), or_zero(memory->swap))));
}

/* The faults of the processes that have ended in the interval, over their whole lives. */
static int64_t ended_faults(const struct interval_readings *interval)
{
    const struct memory_reading *now = interval->now;

    return amount_less(amount_less(now->cgroup.faults, now->process_faults),
                       interval->bound->ended_faults);
}

/* A step's reads and writes go with its processes, unless the plugin has it read as it ends. */
static bool is_traffic_whole(const struct interval_readings *interval)
{
    return interval->now->is_traffic_current &&
           (interval->now->has_notices || ended_faults(interval) == 0);
}

/* What so many faults can have allocated, if at most `huge` bytes came in transparent huge pages.
 */
static int64_t allocated_by(int64_t faults, int64_t huge)
{
    return amount_add(amount_times(faults, getpagesize()),
                      tighter(huge, amount_times(faults, cgroup_huge_page_size())));
}

/* The files that processes can have mapped and left again, with no reading of their marks. */
static int64_t mapped_unseen(const struct interval_readings *interval)
{
    const int64_t faults = tighter(RISE(interval, cgroup.faults), ended_faults(interval));

    return or_zero(tighter(amount_times(faults, FAULT_AROUND),
                           amount_less(interval->now->ended_peak, interval->bound->greatest_mark)));
}

/* What a bound from the processes' own memory lacks: files in tmpfs, and files in use. */
static int64_t add_files(const struct interval_readings *interval, int64_t bytes)
{
    const struct cgroup_memory *last = &interval->last->cgroup;
    const struct cgroup_memory *now = &interval->now->cgroup;
    const int64_t unstored =
        amount_less(RISE(interval, used[USED_WRITTEN]), RISE(interval, used[USED_STORED]));

    /* Writing to tmpfs takes no fault, and cannot be told from writing to a pipe. */
    if (interval->now->may_use_tmpfs || interval->bound->has_used_tmpfs)
        bytes = is_traffic_whole(interval) ? amount_add(bytes, unstored) : ABSENT;
    bytes = amount_add(bytes, number_max(cache_in_use(last), cache_in_use(now)));
    return amount_add(bytes, mapped_unseen(interval));
}

/* Memory grows only by faults. This is tight for a job that allocates little. */
static int64_t bound_by_faults(const struct interval_readings *interval)
{
    const int64_t allocated =
        allocated_by(RISE(interval, cgroup.faults), RISE(interval, cgroup.huge_faulted));

    return add_files(interval, amount_add(held(&interval->last->cgroup), allocated));
}

/* All live processes at their high-water marks at once, with all that the ended ones can have had.
 */
static int64_t bound_by_marks(const struct interval_readings *interval, int64_t sum_of_marks)
{
    const struct cgroup_memory *last = &interval->last->cgroup;
    const struct cgroup_memory *now = &interval->now->cgroup;
    const int64_t unmapped =
        number_max(amount_less(held(last), last->anon), amount_less(held(now), now->anon));
    const int64_t ended = allocated_by(ended_faults(interval),
                                       amount_add(RISE(interval, cgroup.huge_faulted), last->anon));

    return add_files(interval, amount_add(amount_add(sum_of_marks, unmapped), ended));
}

/* The kernel's peak, less the idle cache that was there throughout: that which did not come in. */
static int64_t bound_by_peak(const struct interval_readings *interval)
{
    const struct memory_reading *now = interval->now;
    const int64_t moved =
        number_max(RISE(interval, used[USED_STORAGE]),
                   amount_add(RISE(interval, used[USED_READ]), RISE(interval, used[USED_WRITTEN])));
    const int64_t stayed = number_min(idle_cache(&interval->last->cgroup),
                                      amount_less(idle_cache(&now->cgroup), moved));
    const int64_t unneeded =
        is_traffic_whole(interval) && now->cgroup.faults != ABSENT
            ? or_zero(amount_less(stayed, amount_add(mapped_unseen(interval), STREAM_CACHE)))
            : 0;

    return amount_add(amount_less(tighter(now->peak, now->cgroup.limit), unneeded),
                      or_zero(GREATER(interval, cgroup.swap)));
}

/* The part of a new peak that cannot have been cache, whatever kind of memory it was. */
static int64_t peak_beyond_cache(const struct interval_readings *interval)
{
    const struct memory_reading *now = interval->now;
    const int64_t cache =
        amount_add(interval->last->cgroup.cache, RISE(interval, used[USED_STORAGE]));

    return RISE(interval, peak) > 0 ? amount_less(now->peak, number_max(cache, now->cgroup.cache))
                                    : ABSENT;
}

static int64_t bound_without_marks(const struct interval_readings *interval)
{
    return tighter(bound_by_peak(interval), bound_by_faults(interval));
}

bool memory_bound_wants_marks(const struct memory_bound *bound, const struct memory_reading *now)
{
    const struct interval_readings interval = {bound, &bound->last, now};
    const int64_t known = number_max(bound->bytes, need_at(&now->cgroup, bound->foreign));

    return now->resident != ABSENT &&
           (is_well_above(now->resident, bound->resident) ||
            bound->readings_with_faults >= MARKS_EVERY ||
            is_well_above(or_zero(bound_without_marks(&interval)), known));
}

void memory_bound_advance(struct memory_bound *bound, const struct memory_reading *now,
                          const struct process_marks *marks)
{
    const struct interval_readings interval = {bound, &bound->last, now};
    const struct cgroup_memory *memory = &now->cgroup;

    if (memory->charged == ABSENT || held(memory) == ABSENT)
        return;
    bound->has_used_tmpfs |= memory->shared >= MIB;
    bound->readings_with_faults += RISE(&interval, cgroup.faults) > 0;
    if (marks != NULL) {
        bound->resident = now->resident;
        bound->foreign = amount_less(marks->mapped, own_mapped(memory));
        bound->greatest_mark = number_max(bound->greatest_mark, marks->greatest);
        bound->readings_with_faults = 0;
    }

    /* A new charge may be of the mapped files that seem foreign. The next reading tells. */
    const int64_t lag = amount_less(unexplained(memory), unexplained(&bound->last.cgroup));
    int64_t foreign = bound->foreign;
    if (is_well_above(number_min(lag, foreign), 0)) {
        foreign = amount_less(foreign, lag);
        bound->readings_with_faults = MARKS_EVERY;
    }

    const int64_t charged = tighter(bound_without_marks(&interval),
                                    marks != NULL ? bound_by_marks(&interval, marks->sum) : ABSENT);
    const int64_t candidates[] = {
        amount_add(charged, foreign),
        peak_beyond_cache(&interval),
        need_at(memory, foreign),
        bound->greatest_mark,
        now->ended_peak,
    };
    const int64_t most = amount_add(memory->limit, or_zero(GREATER(&interval, cgroup.swap)));

    for (size_t i = 0; i < COUNT_OF(candidates) && charged != ABSENT; i++)
        bound->bytes = number_max(bound->bytes, tighter(or_zero(candidates[i]), most));
    if (now->process_faults != ABSENT)
        bound->ended_faults = or_zero(amount_less(memory->faults, now->process_faults));
    if (now->resident != ABSENT) {
        bound->resident = number_min(bound->resident, now->resident);
        bound->foreign = number_min(bound->foreign, now->resident);
    }
    bound->last = *now;
}
