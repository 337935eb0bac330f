#include "collector/perf/perf_reader.h"

#include <math.h>
#include <stdlib.h>

/* No event comes a thousand times a nanosecond: that is a counter that has jumped. */
#define MOST_PER_NS 1000.0

/* The kernel rotates events every few milliseconds, so a task that ran briefly can miss a turn. */
#define BRIEF_NS 20e6

void perf_reader_add(struct perf_reader *reader, size_t group)
{
    VECTOR_PUSH(&reader->cursors, (struct cursor){group, reader->groups->list.items[group].latest});
}

void perf_reader_read(const struct perf_reader *reader)
{
    for (size_t i = 0; i < reader->cursors.count; i++)
        perf_group_read(&reader->groups->list.items[reader->cursors.items[i].group]);
}

/* NAN if the total has restarted, or is past 2^63. */
static double rise(uint64_t now, uint64_t before)
{
    return now >= before && now <= INT64_MAX ? (double)(now - before) : NAN;
}

/* The share of the window that a group's counts stand for; INFINITY if nothing was to count. */
static double find_share(double enabled, double running, bool follows_tasks, struct clocks window)
{
    if (window.awake_ns <= 0 || window.wall_ns <= 0)
        return NAN;
    if (!follows_tasks)
        return running / (double)window.wall_ns;
    if (running == 0 && enabled < BRIEF_NS)
        return INFINITY;
    return running / enabled * (double)window.awake_ns / (double)window.wall_ns;
}

static void add_event(struct counts *counts, const struct event_code *code, double amount)
{
    const unsigned quantities = BIT(code->event->role) | code->event->parts;

    counts->counted |= BIT(code->event->role);
    if (!isfinite(amount)) {
        counts->invalid |= BIT(code->event->role);
        return;
    }
    for (int i = 0; i < QUANTITIES; i++) {
        if ((quantities & BIT(i)) != 0)
            counts->amounts[i] += amount * code->weight;
    }
}

static bool collect_group(const struct perf_group *group, const struct reading *before,
                          bool follows_tasks, struct clocks window, struct counts *counts)
{
    const struct reading *now = &group->latest;
    const bool is_read = now->count == group->count && before->count == group->count;
    const double enabled = is_read ? rise(now->enabled, before->enabled) : NAN;
    const double running = is_read ? rise(now->running, before->running) : NAN;
    const double share = find_share(enabled, running, follows_tasks, window);
    const bool is_brief = follows_tasks && enabled < BRIEF_NS;

    for (unsigned i = 0; i < group->count; i++) {
        const double events = rise(now->values[i], before->values[i]);

        add_event(counts, group->codes[i], events <= running * MOST_PER_NS ? events / share : NAN);
    }
    if ((group->roles & HARDWARE_ROLES) != 0 && !is_brief && 1 - share > counts->missed)
        counts->missed = 1 - share;
    /* The events of a CPU that went offline stay off when it is back. */
    return now->count == group->count &&
           (follows_tasks || enabled != 0 || (double)window.awake_ns < BRIEF_NS);
}

bool perf_reader_collect(struct perf_reader *reader, const struct plan *plan, struct clocks window,
                         struct counts *sockets, size_t socket_count)
{
    bool is_alive = true;

    for (size_t i = 0; i < reader->cursors.count; i++) {
        struct cursor *cursor = &reader->cursors.items[i];
        const struct perf_group *group = &reader->groups->list.items[cursor->group];
        struct counts *counts = &sockets[group->socket >= 0 ? (size_t)group->socket : socket_count];

        is_alive &=
            collect_group(group, &cursor->reading, reader->groups->follows_tasks, window, counts);
        counts->invalid |= ~plan->known;
        cursor->reading = group->latest;
    }
    return is_alive;
}

void perf_reader_release(struct perf_reader *reader)
{
    free(reader->cursors.items);
    *reader = (struct perf_reader){0};
}

void counts_add(struct counts *sum, const struct counts *counts)
{
    for (int i = 0; i < QUANTITIES; i++)
        sum->amounts[i] += counts->amounts[i];
    sum->counted |= counts->counted;
    sum->invalid |= counts->invalid;
    if (counts->missed > sum->missed)
        sum->missed = counts->missed;
}

double counts_get(const struct counts *counts, enum quantity quantity)
{
    const enum quantity whole = quantity == PART_WRITTEN ? ROLE_MEMORY : ROLE_FLOPS;
    const unsigned role = BIT(quantity < ROLES ? quantity : whole);

    if ((counts->counted & role) == 0 || (counts->invalid & (role | BIT(quantity))) != 0)
        return NAN;
    /* Events with negative weights are scaled apart, and can outweigh the rest by a little. */
    return counts->amounts[quantity] > 0 ? counts->amounts[quantity] : 0;
}

struct clocks clocks_between(struct clocks start, struct clocks end)
{
    return (struct clocks){end.wall_ns - start.wall_ns, end.awake_ns - start.awake_ns,
                           end.suspended_ns - start.suspended_ns};
}
