/* The figures of one job's or step's cgroup, on v1 and v2 alike. What it lacks is ABSENT. */
#ifndef GRIDLOG_COLLECTOR_JOBS_CGROUP_H
#define GRIDLOG_COLLECTOR_JOBS_CGROUP_H

#include "collector/jobs/layout.h"
#include "collector/sampler/counter.h"
#include "collector/sampler/sample.h"

enum cgroup_file {
    CGROUP_CPU,
    CGROUP_CPU_TICKS,
    CGROUP_PEAK,
    CGROUP_PER_CPU,
    CGROUP_CPUS,
    CGROUP_MEMORY,
    CGROUP_CHARGED,
    CGROUP_LIMIT,
    CGROUP_SWAP,
    CGROUP_EVENTS,
    CGROUP_CPU_PRESSURE,
    CGROUP_MEMORY_PRESSURE,
    CGROUP_IO_PRESSURE,
    CGROUP_FILES
};

enum { STALL_CPU, STALL_MEMORY, STALL_IO, STALLS };

/* What all cgroups are read with. Zero it to begin. */
struct cgroup_tree {
    struct layout layout;
    int keep_below; /* files stay open while their descriptors are under this */
    bool logged_unreadable;
    char *text; /* never cleared, so that only the pages in use are resident */
};

/* Zero it, and set the path. */
struct cgroup {
    char path[CGROUP_PATH_SIZE + 32];
    struct kept_file files[CGROUP_FILES];
};

struct cpu_split {
    int64_t user_us;
    int64_t system_us;
};

static inline int64_t cpu_split_sum(struct cpu_split cpu)
{
    return amount_add(cpu.user_us, cpu.system_us);
}

struct cgroup_memory {
    int64_t anon;
    int64_t shared;
    int64_t cache; /* apart from shared */
    int64_t huge;  /* hugetlb pages, where they count against the limit; else 0 */
    int64_t swap;
    int64_t charged; /* all of it, the kernel's included */
    int64_t limit;
    int64_t mapped;      /* of the cache and of shared memory */
    int64_t active;      /* cache that has been used more than once */
    int64_t reclaimable; /* the kernel's own caches */

    /* Since the cgroup was made. */
    int64_t faults;
    int64_t huge_faulted; /* bytes of transparent huge pages; not set on v1 */
    int64_t refaulted;    /* bytes that were evicted and then needed again */
};

static inline int64_t cgroup_memory_used(const struct cgroup_memory *memory)
{
    return amount_add(amount_add(memory->anon, memory->shared), memory->huge);
}

/* The size of a transparent huge page. */
int64_t cgroup_huge_page_size(void);

/* False if it cannot be read, which is logged once unless the cgroup has gone. */
MUST_CHECK bool cgroup_read_cpu(struct cgroup_tree *tree, struct cgroup *cgroup,
                                struct cpu_split *cpu);

void cgroup_read_memory(struct cgroup_tree *tree, struct cgroup *cgroup,
                        struct cgroup_memory *memory);
int64_t cgroup_read_number(struct cgroup_tree *tree, struct cgroup *cgroup, enum cgroup_file file);
void cgroup_read_stalls(struct cgroup_tree *tree, struct cgroup *cgroup, int64_t us[STALLS]);

/* On v2 the count includes folders that have gone; on v1 only those that are there. */
int64_t cgroup_read_oom_kills(struct cgroup_tree *tree, struct cgroup *cgroup);

/* The file's text, good until the tree's next reading. NULL if there is none. */
const char *cgroup_read(struct cgroup_tree *tree, struct cgroup *cgroup, enum cgroup_file file);

void cgroup_close(struct cgroup *cgroup);

void cgroup_release_tree(struct cgroup_tree *tree);

#endif
