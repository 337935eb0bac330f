#include "collector/gpu/confinement.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/sysmacros.h>
#include <sys/wait.h>
#include <unistd.h>

#include "collector/gpu/device_filter.h"
#include "collector/sampler/folder.h"
#include "collector/sampler/scan.h"

#define CGROUP_PATH "/sys/fs/cgroup"
#define ALLOWS_ALL "a *:* rwm"

struct visit {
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

/* access() meets the cgroup's rules without opening the device. */
static struct visit look_from_inside(const struct reader *reader, int job,
                                     const struct device_files *files)
{
    const int tasks = openat(job, "tasks", O_WRONLY | O_CLOEXEC);
    struct visit visit = {0};
    char path[PATH_MAX];

    if (tasks < 0 || write(tasks, "0", 1) != 1)
        return (struct visit){.cause = errno};
    for (size_t i = 0; i < files->count; i++) {
        if (access(reader_path(reader, path, "%s", files->paths[i]), R_OK | W_OK) == 0)
            visit.allowed |= UINT64_C(1) << i;
        else if (errno != EPERM)
            visit.cause = errno;
    }
    return visit;
}

/*
 * Slurm allows everything and then denies the cards of others, and the kernel does not list what
 * is denied. So a process joins the job's devices cgroup, and no other, for a moment.
 */
static struct visit pay_visit(const struct reader *reader, int job,
                              const struct device_files *files)
{
    struct visit visit = {.cause = ECHILD};
    int ends[2];

    if (pipe2(ends, O_CLOEXEC) != 0)
        return (struct visit){.cause = errno};

    const pid_t pid = fork();
    if (pid == 0) {
        visit = look_from_inside(reader, job, files);
        _exit(write(ends[1], &visit, sizeof visit) == sizeof visit ? EXIT_SUCCESS : EXIT_FAILURE);
    }
    close(ends[1]);
    if (pid < 0 || read(ends[0], &visit, sizeof visit) != sizeof visit)
        visit.cause = ECHILD;
    if (pid > 0)
        waitpid(pid, NULL, 0);
    close(ends[0]);
    return visit;
}

static bool read_v1(const struct reader *reader, const struct node_job *job,
                    const struct device_files *files, struct confinement *confinement,
                    struct error *error)
{
    char path[PATH_MAX];
    char list[8192];
    struct folder folder;
    struct visit visit = {0};

    snprintf(path, sizeof path, CGROUP_PATH "/devices/%s", job->cgroup);
    if (!folder_open_rooted(&folder, reader, path))
        return folder_has_gone(errno) ||
               error_set(error, "cannot open %s%s: %s", reader->root, path, strerror(errno));
    if (has_started_step(&folder)) {
        if (!folder_read(folder.fd, "devices.list", list, sizeof list))
            visit.cause = errno;
        else if (strstr(list, ALLOWS_ALL) != NULL)
            visit = pay_visit(reader, folder.fd, files);
        for (size_t i = 0; i < files->count; i++)
            visit.allowed |= (uint64_t)list_allows(list, files->numbers[i]) << i;
        *confinement = (struct confinement){visit.cause == 0, visit.allowed};
    }
    folder_close(&folder);
    return visit.cause == 0 || error_set(error, "cannot try the devices from within %s%s: %s",
                                         reader->root, path, strerror(visit.cause));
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
