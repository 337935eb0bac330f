#include "collector/jobs/cgroup.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "collector/sampler/folder.h"
#include "collector/sampler/scan.h"
#include "lib/base/log.h"
#include "lib/base/memory.h"

#define TEXT_SIZE ((size_t)MAX_CPUS * NUMBER_TEXT_SIZE)

/* cgroup v1 writes "no limit" as a number near 2^63. */
#define NO_LIMIT (INT64_C(1) << 62)

static const struct {
    const char *controller;
    const char *names[2]; /* on v1 and v2 */
} files[CGROUP_FILES] = {
    [CGROUP_CPU] = {"cpuacct", {"cpuacct.usage", "cpu.stat"}},
    [CGROUP_CPU_TICKS] = {"cpuacct", {"cpuacct.stat", NULL}},
    [CGROUP_PER_CPU] = {"cpuacct", {"cpuacct.usage_percpu", NULL}},
    [CGROUP_CPUS] = {"cpuset", {"cpuset.cpus", "cpuset.cpus"}},
    [CGROUP_MEMORY] = {"memory", {"memory.stat", "memory.stat"}},
    [CGROUP_CHARGED] = {"memory", {"memory.usage_in_bytes", "memory.current"}},
    [CGROUP_PEAK] = {"memory", {"memory.max_usage_in_bytes", "memory.peak"}},
    [CGROUP_LIMIT] = {"memory", {"memory.limit_in_bytes", "memory.max"}},
    [CGROUP_SWAP] = {NULL, {NULL, "memory.swap.current"}},
    [CGROUP_EVENTS] = {NULL, {NULL, "memory.events"}},
    [CGROUP_CPU_PRESSURE] = {NULL, {NULL, "cpu.pressure"}},
    [CGROUP_MEMORY_PRESSURE] = {NULL, {NULL, "memory.pressure"}},
    [CGROUP_IO_PRESSURE] = {NULL, {NULL, "io.pressure"}},
};

static const char *name_of(const struct cgroup_tree *tree, enum cgroup_file file)
{
    return files[file].names[tree->layout.version == 2];
}

static const char *path_of(const struct cgroup_tree *tree, const struct cgroup *cgroup,
                           enum cgroup_file file, char path[PATH_MAX])
{
    return layout_path(&tree->layout, path, files[file].controller, cgroup->path,
                       name_of(tree, file));
}

static void log_unreadable(struct cgroup_tree *tree, const struct cgroup *cgroup,
                           enum cgroup_file file, const char *cause)
{
    char path[PATH_MAX];

    if (!tree->logged_unreadable)
        log_say("jobs will lack figures: cannot read /sys/fs/cgroup/%s: %s",
                path_of(tree, cgroup, file, path), cause);
    tree->logged_unreadable = true;
}

const char *cgroup_read(struct cgroup_tree *tree, struct cgroup *cgroup, enum cgroup_file file)
{
    struct kept_file *kept = &cgroup->files[file];
    char path[PATH_MAX];

    if (name_of(tree, file) == NULL)
        return NULL;
    if (tree->text == NULL)
        tree->text = memory_check(malloc(TEXT_SIZE));

    /* On v1 one controller's folder can be made anew while another's stays. */
    ssize_t got = kept->is_open ? pread(kept->fd, tree->text, TEXT_SIZE - 1, 0) : -1;
    if (got < 0) {
        kept_file_close(kept);
        kept->fd =
            openat(tree->layout.root.fd, path_of(tree, cgroup, file, path), O_RDONLY | O_CLOEXEC);
        kept->is_open = kept->fd >= 0;
        got = kept->is_open ? read(kept->fd, tree->text, TEXT_SIZE - 1) : -1;
    }
    if (got < 0 && !folder_has_gone(errno) && errno != EOPNOTSUPP)
        log_unreadable(tree, cgroup, file, strerror(errno));
    if (got < 0 || kept->fd >= tree->keep_below)
        kept_file_close(kept);
    if (got < 0)
        return NULL;
    tree->text[got] = '\0';
    return tree->text;
}

int64_t cgroup_read_number(struct cgroup_tree *tree, struct cgroup *cgroup, enum cgroup_file file)
{
    const char *text = cgroup_read(tree, cgroup, file);

    return text != NULL ? scan_number(&text) : ABSENT;
}

static void read_keyed(struct cgroup_tree *tree, struct cgroup *cgroup, enum cgroup_file file,
                       const char *const *keys, int64_t *numbers, size_t count)
{
    const char *text = cgroup_read(tree, cgroup, file);

    scan_keyed(text != NULL ? text : "", 0, keys, numbers, count);
}

/* cgroup v1 has the sum exactly, but its parts only in ticks. */
static struct cpu_split split_by_ticks(struct cgroup_tree *tree, struct cgroup *cgroup, int64_t ns)
{
    static const char *const keys[] = {"user ", "system "};
    const int64_t us = ns / 1000;
    int64_t ticks[COUNT_OF(keys)];

    if (ns == ABSENT)
        return (struct cpu_split){ABSENT, ABSENT};
    read_keyed(tree, cgroup, CGROUP_CPU_TICKS, keys, ticks, COUNT_OF(keys));

    const int64_t all = amount_add(ticks[0], ticks[1]);
    const int64_t system_us = all > 0 ? number_divide((wide_int)us * ticks[1], all) : 0;
    return (struct cpu_split){us - system_us, system_us};
}

bool cgroup_read_cpu(struct cgroup_tree *tree, struct cgroup *cgroup, struct cpu_split *cpu)
{
    static const char *const keys[] = {"user_usec ", "system_usec "};
    const char *text = cgroup_read(tree, cgroup, CGROUP_CPU);
    struct cpu_split split;
    int64_t us[COUNT_OF(keys)];

    if (text == NULL)
        return false;
    if (tree->layout.version == 1) {
        split = split_by_ticks(tree, cgroup, scan_number(&text));
    } else {
        scan_keyed(text, 0, keys, us, COUNT_OF(keys));
        split = (struct cpu_split){us[0], us[1]};
    }
    if (cpu_split_sum(split) == ABSENT) {
        log_unreadable(tree, cgroup, CGROUP_CPU, "it holds no CPU time");
        return false;
    }
    *cpu = split;
    return true;
}

/* The keys of memory.stat. */
enum {
    STAT_ANON,
    STAT_FILE,
    STAT_SHMEM,
    STAT_MAPPED,
    STAT_ACTIVE_FILE,
    STAT_FAULTS,
    STAT_REFAULT_ANON,
    STAT_REFAULT_FILE,
    STAT_COMMON_KEYS
};

enum { V1_SWAP = STAT_COMMON_KEYS, V1_INACTIVE_ANON, V1_ACTIVE_ANON, V1_KEYS };
enum { V2_HUGETLB = STAT_COMMON_KEYS, V2_SLAB, V2_HUGE_FAULTS, V2_REFAULT, V2_KEYS };

/* One table of pages covers it. */
int64_t cgroup_huge_page_size(void)
{
    return (int64_t)getpagesize() * (getpagesize() / 8);
}

static void take_stat(const int64_t stat[STAT_COMMON_KEYS], struct cgroup_memory *memory)
{
    const int64_t refaults =
        amount_add(stat[STAT_REFAULT_FILE], number_max(stat[STAT_REFAULT_ANON], 0));

    memory->anon = stat[STAT_ANON];
    memory->shared = stat[STAT_SHMEM];
    memory->cache = amount_less(stat[STAT_FILE], stat[STAT_SHMEM]);
    memory->mapped = stat[STAT_MAPPED];
    memory->active = stat[STAT_ACTIVE_FILE];
    memory->faults = stat[STAT_FAULTS];
    memory->refaulted = amount_times(refaults, getpagesize());
}

static void read_memory_v1(struct cgroup_tree *tree, struct cgroup *cgroup,
                           struct cgroup_memory *memory)
{
    static const char *const keys[V1_KEYS] = {
        [STAT_ANON] = "total_rss ",
        [STAT_FILE] = "total_cache ",
        [STAT_SHMEM] = "total_shmem ",
        [STAT_MAPPED] = "total_mapped_file ",
        [STAT_ACTIVE_FILE] = "total_active_file ",
        [STAT_FAULTS] = "total_pgfault ",
        [STAT_REFAULT_ANON] = "total_workingset_refault_anon ",
        [STAT_REFAULT_FILE] = "total_workingset_refault_file ",
        [V1_SWAP] = "total_swap ",
        [V1_INACTIVE_ANON] = "total_inactive_anon ",
        [V1_ACTIVE_ANON] = "total_active_anon ",
    };
    int64_t stat[V1_KEYS];

    read_keyed(tree, cgroup, CGROUP_MEMORY, keys, stat, V1_KEYS);
    /* Before Linux 4.12 shared memory shows only as the rest of the anonymous lists. */
    if (stat[STAT_SHMEM] == ABSENT)
        stat[STAT_SHMEM] = number_min(
            amount_less(amount_add(stat[V1_INACTIVE_ANON], stat[V1_ACTIVE_ANON]), stat[STAT_ANON]),
            stat[STAT_FILE]);
    take_stat(stat, memory);
    memory->huge = 0;
    memory->swap = stat[V1_SWAP];
    memory->reclaimable = ABSENT;
}

static void read_memory_v2(struct cgroup_tree *tree, struct cgroup *cgroup,
                           struct cgroup_memory *memory)
{
    static const char *const keys[V2_KEYS] = {
        [STAT_ANON] = "anon ",
        [STAT_FILE] = "file ",
        [STAT_SHMEM] = "shmem ",
        [STAT_MAPPED] = "file_mapped ",
        [STAT_ACTIVE_FILE] = "active_file ",
        [STAT_FAULTS] = "pgfault ",
        [STAT_REFAULT_ANON] = "workingset_refault_anon ",
        [STAT_REFAULT_FILE] = "workingset_refault_file ",
        [V2_HUGETLB] = "hugetlb ",
        [V2_SLAB] = "slab_reclaimable ",
        [V2_HUGE_FAULTS] = "thp_fault_alloc ",
        [V2_REFAULT] = "workingset_refault ", /* before Linux 5.9 */
    };
    int64_t stat[V2_KEYS];

    read_keyed(tree, cgroup, CGROUP_MEMORY, keys, stat, V2_KEYS);
    stat[STAT_REFAULT_FILE] = number_max(stat[STAT_REFAULT_FILE], stat[V2_REFAULT]);
    take_stat(stat, memory);
    memory->huge = number_max(stat[V2_HUGETLB], 0);
    memory->swap = cgroup_read_number(tree, cgroup, CGROUP_SWAP);
    memory->reclaimable = stat[V2_SLAB];
    memory->huge_faulted =
        amount_times(number_max(stat[V2_HUGE_FAULTS], 0), cgroup_huge_page_size());
}

void cgroup_read_memory(struct cgroup_tree *tree, struct cgroup *cgroup,
                        struct cgroup_memory *memory)
{
    const int64_t limit = cgroup_read_number(tree, cgroup, CGROUP_LIMIT);

    memory->limit = limit < NO_LIMIT ? limit : ABSENT;
    memory->charged = cgroup_read_number(tree, cgroup, CGROUP_CHARGED);
    if (tree->layout.version == 1)
        read_memory_v1(tree, cgroup, memory);
    else
        read_memory_v2(tree, cgroup, memory);
}

/* some avg10=0.18 avg60=0.34 avg300=0.10 total=159886802 */
void cgroup_read_stalls(struct cgroup_tree *tree, struct cgroup *cgroup, int64_t us[STALLS])
{
    for (int i = 0; i < STALLS; i++) {
        const char *text = cgroup_read(tree, cgroup, CGROUP_CPU_PRESSURE + i);
        const char *total = text != NULL ? strstr(text, "total=") : NULL;

        us[i] = total != NULL && scan_prefix(&total, "total=") ? scan_number(&total) : ABSENT;
    }
}

static const char *const oom_key = "oom_kill ";

static bool add_oom_kills(int fd, void *context)
{
    int64_t *sum = context;
    int64_t kills;
    char text[128];

    folder_read(fd, "memory.oom_control", text, sizeof text);
    scan_keyed(text, 0, &oom_key, &kills, 1);
    *sum = amount_add(*sum, kills);
    return *sum != ABSENT;
}

int64_t cgroup_read_oom_kills(struct cgroup_tree *tree, struct cgroup *cgroup)
{
    char path[PATH_MAX];
    int64_t kills = 0;

    if (tree->layout.version == 2) {
        read_keyed(tree, cgroup, CGROUP_EVENTS, &oom_key, &kills, 1);
        return kills;
    }
    layout_path(&tree->layout, path, "memory", cgroup->path, "");
    return folder_walk(tree->layout.root.fd, path, add_oom_kills, &kills) ? kills : ABSENT;
}

void cgroup_close(struct cgroup *cgroup)
{
    for (int i = 0; i < CGROUP_FILES; i++)
        kept_file_close(&cgroup->files[i]);
}

void cgroup_release_tree(struct cgroup_tree *tree)
{
    layout_close(&tree->layout);
    free(tree->text);
}
