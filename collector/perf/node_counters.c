#include "collector/perf/node_counters.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <time.h>

#include "lib/base/clock.h"

/* So often do the events rotate in an interval, at least. */
#define LEAST_ROTATIONS 20

/* Counters may use half of the limit on open files. The set's last events are dropped first. */
static const struct event_code *find_excess(const struct perf_groups *groups)
{
    const struct perf_group *last = &groups->list.items[groups->list.count - 1];
    struct rlimit files = {0};

    getrlimit(RLIMIT_NOFILE, &files);
    errno = EMFILE;
    return (rlim_t)last->fds[0] > files.rlim_cur / 2 ? last->codes[last->count - 1] : NULL;
}

static const struct event_code *open_cpus(struct node_counters *node, unsigned roles)
{
    const struct topology *topology = &node->sample->topology;
    const struct event_code *refused = NULL;

    for (size_t cpu = 0; refused == NULL && cpu < topology->cpus.count; cpu++) {
        const struct cpu_place *place = &topology->cpus.items[cpu];
        const struct target target = {.kind = TARGET_CPU, .cpu = (int)cpu, .socket = place->socket};

        if (place->online)
            refused = perf_groups_add(&node->groups, node->plan, roles, target);
    }
    return refused != NULL || node->groups.list.count == 0 ? refused : find_excess(&node->groups);
}

void node_counters_open(struct node_counters *node, unsigned roles)
{
    node->may_retry = false;
    for (const struct event_code *refused; (refused = open_cpus(node, roles)) != NULL;) {
        node->may_retry |= errno == EBUSY || errno == ENOMEM || errno == ENFILE;
        plan_drop(node->plan, refused->event, perf_group_explain(errno));
        perf_groups_cut(&node->groups, 0);
    }
    perf_groups_run(&node->groups, 0, node->state == NODE_COUNTERS_AWAKE);
    for (size_t i = 0; i < node->groups.list.count; i++)
        perf_group_read(&node->groups.list.items[i]);
    node->socket_count = node->sample->sockets.count;
    node->sockets = memory_zeroed(node->socket_count + 1, sizeof *node->sockets);
}

void node_counters_slow_rotation(struct node_counters *node)
{
    const struct config *config = node->sample->config;
    const int64_t counted_ms = config->awake_ms > 0 ? config->awake_ms : config->epoch_ms;

    /* A cgroup's events count only while it runs, and would often miss a long turn. */
    if (!node->rotation.is_checked && node->state == NODE_COUNTERS_AWAKE &&
        config->count_jobs_by != COUNT_BY_CGROUP)
        rotation_slow(&node->rotation, node->reader, &node->groups,
                      number_min(counted_ms / LEAST_ROTATIONS, SECOND_MS));
}

struct clocks node_counters_now(struct node_counters *node)
{
    struct timespec now;

    clock_gettime(CLOCK_MONOTONIC, &now);

    const int64_t passed = now.tv_sec * INT64_C(1000000000) + now.tv_nsec - node->clocks.wall_ns;
    node->clocks.wall_ns += passed;
    node->clocks.awake_ns += node->state == NODE_COUNTERS_AWAKE ? passed : 0;
    node->clocks.suspended_ns += node->state == NODE_COUNTERS_SUSPENDED ? passed : 0;
    return node->clocks;
}

void node_counters_enter(struct node_counters *node, enum node_counters_state state)
{
    node_counters_now(node);
    node->state = state;
    perf_groups_run(&node->groups, 0, state == NODE_COUNTERS_AWAKE);
}

bool node_counters_collect(struct node_counters *node, struct perf_reader *reader,
                           struct clocks window)
{
    struct counts *sockets = node->sockets;

    memset(sockets, 0, (node->socket_count + 1) * sizeof *sockets);

    const bool is_alive =
        perf_reader_collect(reader, node->plan, window, sockets, node->socket_count);
    /* A raw event that the CPU or a hypervisor lacks opens well, and reads 0 for ever. */
    for (size_t i = 0; i <= node->socket_count; i++) {
        for (int role = 0; role < ROLES; role++)
            node->nonzero |= sockets[i].amounts[role] > 0 ? BIT(role) : 0;
    }
    for (size_t i = 0; i <= node->socket_count; i++)
        sockets[i].invalid |= HARDWARE_ROLES & ~node->nonzero;
    return is_alive;
}

void node_counters_close(struct node_counters *node)
{
    perf_groups_close(&node->groups);
    rotation_restore(&node->rotation);
    free(node->sockets);
    node->sockets = NULL;
}
