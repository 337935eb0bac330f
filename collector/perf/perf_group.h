/* Opens perf events in small groups, since reading a whole group interrupts its CPU only once. */
#ifndef GRIDLOG_COLLECTOR_PERF_PERF_GROUP_H
#define GRIDLOG_COLLECTOR_PERF_PERF_GROUP_H

#include "collector/perf/plan.h"

/* A group counts whole or not at all, so it must fit any PMU beside the kernel's watchdog. */
#define PERF_GROUP_MAX 3

/* As the kernel gives it. The times are in nanoseconds. */
struct reading {
    uint64_t count; /* 0 if it could not be read */
    uint64_t enabled;
    uint64_t running;
    uint64_t values[PERF_GROUP_MAX];
};

struct perf_group {
    int cpu;
    int socket;
    unsigned roles;
    unsigned count;
    int fds[PERF_GROUP_MAX];
    const struct event_code *codes[PERF_GROUP_MAX];
    struct reading latest;
    struct reading carried; /* what it had counted when it was last renewed */
};

/* Zero it to begin. It borrows the plan's codes. */
struct perf_groups {
    VECTOR(struct perf_group) list;
    bool follows_tasks; /* its events are enabled only while their cgroup or process runs */
};

enum target_kind { TARGET_CPU, TARGET_CGROUP, TARGET_PROCESS };

struct target {
    enum target_kind kind;
    int handle; /* the cgroup's open folder, or the process id */
    int cpu;    /* EVERY_CPU for a process */
    int socket;
    bool user_only;
};

/* Opens the plan's codes of those roles, stopped. Returns NULL, or the code that set errno. */
MUST_CHECK const struct event_code *perf_groups_add(struct perf_groups *groups,
                                                    const struct plan *plan, unsigned roles,
                                                    struct target target);

/* Starts or stops the groups from that index on. A stopped event frees its counter. */
void perf_groups_run(const struct perf_groups *groups, size_t first, bool is_running);

/* Closes the groups from that index on. */
void perf_groups_cut(struct perf_groups *groups, size_t first);

void perf_groups_close(struct perf_groups *groups);

void perf_group_read(struct perf_group *group);

/*
 * Reopens each uncore event that has counted much, and carries its readings on. Before Linux 6.16,
 * those of AMD's memory controllers stop at 2^48 - 1. False if one could not be reopened.
 */
MUST_CHECK bool perf_groups_renew(struct perf_groups *groups, bool is_running);

/* What an errno of perf_groups_add means, and what to do about it. */
const char *perf_group_explain(int cause);

#endif
