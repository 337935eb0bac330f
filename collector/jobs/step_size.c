#include "collector/jobs/step_size.h"

#include <ctype.h>
#include <string.h>

#include "collector/sampler/folder.h"
#include "collector/sampler/scan.h"

/* The first can come while Slurm is still making the folders. */
#define MOST_READINGS 2

static int64_t count_cpus(const struct layout *layout, const char *step)
{
    char path[PATH_MAX];
    char text[4096];
    const char *list = text;
    int64_t count = 0;

    if (!folder_read(layout->root.fd, layout_path(layout, path, "cpuset", step, "cpuset.cpus"),
                     text, sizeof text))
        return 0;
    for (int64_t first, last; scan_range(&list, &first, &last) && last < MAX_CPUS;)
        count += number_max(last - first + 1, 0);
    return count;
}

static bool has_process(int parent, const char *folder)
{
    char path[NAME_MAX + sizeof "/cgroup.procs"];
    char text[NUMBER_TEXT_SIZE];

    stpcpy(stpcpy(path, folder), "/cgroup.procs");
    return folder_read(parent, path, text, sizeof text) && *text != '\0';
}

/* Slurm can make two folders for a task, by its local id and its global one, and use only one. */
static int64_t count_tasks(const struct layout *layout, const char *step)
{
    char path[PATH_MAX];
    struct folder folder;
    int64_t count = 0;

    if (!folder_open(&folder, layout->root.fd, layout_path(layout, path, "memory", step, "")))
        return 0;
    for (const char *name; (name = folder_next(&folder)) != NULL;)
        count += strncmp(name, "task_", 5) == 0 && isdigit((unsigned char)name[5]) &&
                 has_process(folder.fd, name);
    folder_close(&folder);
    return count;
}

void step_size_read(struct step_size *size, const struct cgroup_tree *tree,
                    const struct cgroup *step, bool with_tasks)
{
    if (size->readings == MOST_READINGS)
        return;
    size->readings++;
    size->cpus = number_max(size->cpus, count_cpus(&tree->layout, step->path));
    if (with_tasks)
        size->tasks = number_max(size->tasks, count_tasks(&tree->layout, step->path));
}
