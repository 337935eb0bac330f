#include "collector/perf/node_counters.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <time.h>

/* Half of the limit on open files is left to the rest. The set's last events give way first. */
static const struct event_code *find_excess(const struct perf_group *meter)
{
    const struct group *last = &meter->groups.items[meter->groups.count - 1];
    struct rlimit files = {0};

    getrlimit(RLIMIT_NOFILE, &files);
    errno = EMFILE;
    return (rlim_t)last->fds[0] > files.rlim_cur / 2 ? last->codes[last->count - 1] : NULL;
}

static const struct event_code *open_cpus(struct node_counters *panel, unsigned roles)
{
    const struct topology *topology = &panel->sample->topology;
    const struct event_code *refused = NULL;

    for (size_t cpu = 0; refused == NULL && cpu < topology->cpus.count; cpu++) {
        const struct cpu_place *place = &topology->cpus.items[cpu];
        const struct target target = {.kind = TARGET_CPU, .cpu = (int)cpu, .socket = place->socket};

        if (place->online)
            refused = perf_group_add(&panel->meter, panel->plan, roles, target);
    }
    return refused != NULL || panel->meter.groups.count == 0 ? refused : find_excess(&panel->meter);
}

void node_counters_open(struct node_counters *panel, unsigned roles)
{
    panel->may_do_better = false;
    for (const struct event_code *refused; (refused = open_cpus(panel, roles)) != NULL;) {
        panel->may_do_better |= errno == EBUSY || errno == ENOMEM || errno == ENFILE;
        plan_drop(panel->plan, refused->event, perf_group_explain(errno));
        perf_group_cut(&panel->meter, 0);
    }
    perf_group_run(&panel->meter, 0, panel->state == NODE_COUNTERS_AWAKE);
    for (size_t i = 0; i < panel->meter.groups.count; i++)
        group_read(&panel->meter.groups.items[i]);
    panel->socket_count = panel->sample->sockets.count;
    panel->sockets = memory_zeroed(panel->socket_count + 1, sizeof *panel->sockets);
}

struct clocks node_counters_now(struct node_counters *panel)
{
    struct timespec now;

    clock_gettime(CLOCK_MONOTONIC, &now);

    const int64_t passed = now.tv_sec * INT64_C(1000000000) + now.tv_nsec - panel->clocks.wall_ns;
    panel->clocks.wall_ns += passed;
    panel->clocks.awake_ns += panel->state == NODE_COUNTERS_AWAKE ? passed : 0;
    panel->clocks.suspended_ns += panel->state == NODE_COUNTERS_SUSPENDED ? passed : 0;
    return panel->clocks;
}

void node_counters_enter(struct node_counters *panel, enum panel_state state)
{
    node_counters_now(panel);
    panel->state = state;
    perf_group_run(&panel->meter, 0, state == NODE_COUNTERS_AWAKE);
}

bool node_counters_collect(struct node_counters *panel, struct perf_reader *gauge,
                           struct clocks window)
{
    struct counts *sockets = panel->sockets;

    memset(sockets, 0, (panel->socket_count + 1) * sizeof *sockets);

    const bool is_alive =
        perf_reader_collect(gauge, panel->plan, window, sockets, panel->socket_count);
    /* A raw event that the CPU or a hypervisor lacks opens well, and reads 0 for ever. */
    for (size_t i = 0; i <= panel->socket_count; i++) {
        for (int role = 0; role < ROLES; role++)
            panel->proven |= sockets[i].amounts[role] > 0 ? BIT(role) : 0;
    }
    for (size_t i = 0; i <= panel->socket_count; i++)
        sockets[i].spoiled |= HARDWARE_ROLES & ~panel->proven;
    return is_alive;
}

void node_counters_close(struct node_counters *panel)
{
    perf_group_close(&panel->meter);
    free(panel->sockets);
    panel->sockets = NULL;
}
