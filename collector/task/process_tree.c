#include "collector/task/process_tree.h"

#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "collector/sampler/counter.h"
#include "collector/sampler/folder.h"
#include "collector/sampler/scan.h"

static bool queue_children(struct tree *tree, int threads, int64_t thread)
{
    char path[PROCESS_PATH_SIZE];
    const int fd = openat(threads, process_path(path, thread, "children"), O_RDONLY | O_CLOEXEC);
    char text[4096];
    int64_t pid = 0;

    if (fd < 0)
        return false;
    for (ssize_t got; (got = read(fd, text, sizeof text)) > 0;) {
        for (const char *each = text; each < text + got; each++) {
            if (*each == ' ')
                VECTOR_PUSH(&tree->waiting, pid);
            pid = *each == ' ' ? 0 : 10 * pid + (*each - '0');
        }
    }
    close(fd);
    return true;
}

static void count_thread(struct tree *tree, int threads, int64_t id)
{
    const struct topology *topology = tree->topology;
    struct process thread;

    if (!process_read(threads, id, &thread))
        return;
    tree->levels.threads++;
    tree->levels.threads_running += thread.is_running;
    if (thread.is_running && (size_t)thread.cpu < topology->cpus.count &&
        topology->cpus.items[thread.cpu].core != NOT_KNOWN)
        tree->levels.running_cores[topology->cpus.items[thread.cpu].core] = true;
}

static bool visit_threads(struct tree *tree, int64_t pid, bool counts)
{
    char path[PROCESS_PATH_SIZE];
    struct folder folder;
    bool is_listed = false;

    if (!folder_open(&folder, tree->proc, process_path(path, pid, "task")))
        return false;
    for (const char *name; (name = folder_next(&folder)) != NULL;) {
        const int64_t thread = scan_number(&name);

        is_listed |= queue_children(tree, folder.fd, thread);
        if (counts)
            count_thread(tree, folder.fd, thread);
    }
    folder_close(&folder);
    return is_listed;
}

static void add_memory(struct tree *tree, int64_t pid)
{
    static const char *const keys[] = {"RssAnon:", "RssShmem:", "VmSwap:"};
    struct tree_levels *levels = &tree->levels;
    char path[PROCESS_PATH_SIZE];
    char status[8192];
    int64_t kib[COUNT_OF(keys)];

    folder_read(tree->proc, process_path(path, pid, "status"), status, sizeof status);
    scan_keyed(status, 0, keys, kib, COUNT_OF(keys));
    levels->anon_bytes += 1024 * number_max(kib[0], 0);
    levels->shared_bytes = number_max(levels->shared_bytes, amount_times(kib[1], 1024));
    levels->swap_bytes += 1024 * number_max(kib[2], 0);
}

static void add_process(struct tree *tree, int64_t pid, int64_t totals[TREE_TOTALS])
{
    struct process *busiest = &tree->levels.busiest;
    struct process process;
    struct traffic traffic;

    if (!process_read(tree->proc, pid, &process))
        return;
    tree->levels.processes++;
    totals[TREE_USER_US] += process.user_us + process.reaped_user_us;
    totals[TREE_SYSTEM_US] += process.system_us + process.reaped_system_us;
    if (process_read_traffic(tree->proc, pid, &traffic)) {
        totals[TREE_READ] = amount_add(totals[TREE_READ], traffic.read);
        totals[TREE_WRITTEN] = amount_add(totals[TREE_WRITTEN], traffic.written);
    }
    if (process.user_us + process.system_us > busiest->user_us + busiest->system_us)
        *busiest = process;
    add_memory(tree, pid);
    visit_threads(tree, pid, true);
}

/* A parent comes before its children, so one that ends meanwhile is never counted twice. */
bool tree_walk(struct tree *tree, int64_t root, int64_t totals[TREE_TOTALS])
{
    memset(totals, 0, TREE_TOTALS * sizeof *totals);
    tree->waiting.count = 0;
    if (!visit_threads(tree, root, false))
        return false;
    while (tree->waiting.count > 0)
        add_process(tree, tree->waiting.items[--tree->waiting.count], totals);
    return true;
}
