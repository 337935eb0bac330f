#include "collector/gpu/confinement.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/sysmacros.h>
#include <unistd.h>

#include "collector/gpu/device_filter.h"
#include "collector/sampler/folder.h"
#include "collector/sampler/scan.h"
#include "lib/base/subprocess.h"

#define CGROUP_PATH "/sys/fs/cgroup"
#define ALLOWS_ALL "a *:* rwm"

struct probe {
    const struct reader *reader;
    int cgroup; /* the job's folder, open */
    const struct device_files *files;
};

struct probe_result {
    int cause; /* an errno, or 0 */
    uint64_t allowed;
};

static bool matches(const char **cursor, unsigned number)
{
    return scan_prefix(cursor, "*") || scan_number(cursor) == number;
}

/* Lines like `c 195:1 rwm`. */
static bool list_allows(const char *list, dev_t device)
{
    for (; *list != '\0'; list = scan_next_line(list)) {
        if (scan_prefix(&list, "c ") && matches(&list, major(device)) && scan_prefix(&list, ":") &&
            matches(&list, minor(device)) && scan_prefix(&list, " rw"))
            return true;
    }
    return false;
}

/* Slurm makes the folders, then sets the rules, and only then moves a process in. */
static bool has_started_step(struct folder *job)
{
    for (const char *step; (step = folder_next(job)) != NULL;) {
        char path[NAME_MAX + sizeof "/cgroup.procs"];
        char first[2];

        snprintf(path, sizeof path, "%s/cgroup.procs", step);
        if (folder_read(job->fd, path, first, sizeof first) && *first != '\0')
            return true;
    }
    return false;
}

/* Runs in a child. access() is subject to the cgroup's rules, and does not open the device. */
static void probe_in_cgroup(const void *context, void *reply)
{
    const struct probe *probe = context;
    struct probe_result *result = reply;
    const int tasks = openat(probe->cgroup, "tasks", O_WRONLY | O_CLOEXEC);
    char path[PATH_MAX];

    if (tasks < 0 || write(tasks, "0", 1) != 1) {
        result->cause = errno;
        return;
    }
    for (size_t i = 0; i < probe->files->count; i++) {
        if (access(reader_path(probe->reader, path, "%s", probe->files->paths[i]), R_OK | W_OK) ==
            0)
            result->allowed |= UINT64_C(1) << i;
        else if (errno != EPERM)
            result->cause = errno;
    }
}

/*
 * Slurm allows everything and then denies the cards of others, and the kernel does not list what
 * is denied. So a process joins the job's devices cgroup, and no other, for a moment.
 */
static struct probe_result probe_devices(const struct probe *probe)
{
    struct probe_result result = {0};

    if (!subprocess_call(0, probe_in_cgroup, probe, &result, sizeof result, -1))
        result.cause = ECHILD;
    return result;
}

static bool read_v1(const struct reader *reader, const struct node_job *job,
                    const struct device_files *files, struct confinement *confinement,
                    struct error *error)
{
    char path[PATH_MAX];
    char list[8192];
    struct folder folder;
    struct probe_result result = {0};

    snprintf(path, sizeof path, CGROUP_PATH "/devices/%s", job->cgroup);
    if (!folder_open_rooted(&folder, reader, path))
        return folder_has_gone(errno) ||
               error_set(error, "cannot open %s%s: %s", reader->root, path, strerror(errno));
    if (has_started_step(&folder)) {
        if (!folder_read(folder.fd, "devices.list", list, sizeof list))
            result.cause = errno;
        else if (strstr(list, ALLOWS_ALL) != NULL)
            result = probe_devices(&(struct probe){reader, folder.fd, files});
        for (size_t i = 0; i < files->count; i++)
            result.allowed |= (uint64_t)list_allows(list, files->numbers[i]) << i;
        *confinement = (struct confinement){result.cause == 0, result.allowed};
    }
    folder_close(&folder);
    return result.cause == 0 || error_set(error, "cannot try the devices from within %s%s: %s",
                                          reader->root, path, strerror(result.cause));
}

bool confinement_read(const struct reader *reader, const struct node_job *job,
                      const struct device_files *files, struct confinement *confinement,
                      struct error *error)
{
    struct filter_verdict verdict;
    char path[PATH_MAX];

    *confinement = (struct confinement){0};
    if (job->cgroup_version == 1)
        return read_v1(reader, job, files, confinement, error);
    if (!device_filter_judge(reader_path(reader, path, CGROUP_PATH "/%s", job->cgroup),
                             files->numbers, files->count, &verdict, error))
        return false;
    *confinement = (struct confinement){verdict.named != 0, verdict.named & ~verdict.denied};
    return true;
}
