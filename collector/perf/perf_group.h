/* Open counters, in small groups: a group costs its CPU one interrupt to read. */
#ifndef GRIDLOG_COLLECTOR_PERF_PERF_GROUP_H
#define GRIDLOG_COLLECTOR_PERF_PERF_GROUP_H

#include "collector/perf/plan.h"

/* A group counts whole or not at all, so it must fit any PMU beside the kernel's watchdog. */
#define GROUP_MOST 3

/* As the kernel gives it. The times are in nanoseconds. */
struct reading {
    uint64_t count; /* 0 if it could not be read */
    uint64_t enabled;
    uint64_t running;
    uint64_t values[GROUP_MOST];
};

struct group {
    int cpu;
    int socket;
    unsigned roles;
    unsigned count;
    int fds[GROUP_MOST];
    const struct event_code *codes[GROUP_MOST];
    struct reading latest;
};

/* Zero it to begin. It borrows the plan's codes. */
struct perf_group {
    VECTOR(struct group) groups;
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
MUST_CHECK const struct event_code *perf_group_add(struct perf_group *meter,
                                                   const struct plan *plan, unsigned roles,
                                                   struct target target);

/* Starts or stops the groups from that index on. A stopped event frees its counter. */
void perf_group_run(const struct perf_group *meter, size_t first, bool is_running);

/* Closes the groups from that index on. */
void perf_group_cut(struct perf_group *meter, size_t first);

void perf_group_close(struct perf_group *meter);

void group_read(struct group *group);

/* What an errno of perf_group_add means, and what to do about it. */
const char *perf_group_explain(int cause);

#endif
