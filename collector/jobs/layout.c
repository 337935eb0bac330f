#include "collector/jobs/layout.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <strings.h>
#include <sys/stat.h>
#include <unistd.h>

#include "collector/sampler/folder.h"
#include "collector/sampler/scan.h"
#include "lib/base/log.h"

#define ROOT "/sys/fs/cgroup"
#define SCOPE "slurmstepd.scope"
#define SLUID_DIGITS 13
#define SLICE_MAX_DEPTH 3

/* The link count misses a folder that is made while another is removed, so it expires. */
#define WATCH_TRUST_MS (30 * SECOND_MS)

/* Counters start again with their folder, so the one that counts CPU time comes first. */
static const char *const controllers[] = {"cpuacct", "memory", "cpuset", "freezer"};

enum fit { FIT_NONE, FIT_OTHER_NAME, FIT_NO_NAME, FIT_OWN_NAME };

struct search {
    struct layout *layout;
    struct node_name name;
    enum fit best;
    int other_names;
};

struct visitor {
    void (*visit)(void *context, const struct job_folder *folder);
    void *context;
};

/* n1.example.org is n1. */
static bool is_same_node(const char *a, const char *b)
{
    const size_t length = strcspn(a, ".");

    return length == strcspn(b, ".") && strncasecmp(a, b, length) == 0;
}

static bool ends_with(const char *text, const char *end)
{
    return strlen(text) >= strlen(end) && strcmp(text + strlen(text) - strlen(end), end) == 0;
}

static void consider(struct search *search, const char *top, const char *node, size_t length)
{
    char name[RECORD_HOST_MAX + 1];

    if (strlen(top) >= LAYOUT_TOP_SIZE || length >= sizeof name)
        return;
    *(char *)mempcpy(name, node, length) = '\0';

    const enum fit fit = length == 0                             ? FIT_NO_NAME
                         : is_same_node(name, search->name.text) ? FIT_OWN_NAME
                                                                 : FIT_OTHER_NAME;
    search->other_names += fit == FIT_OTHER_NAME;
    if (fit <= search->best)
        return;
    search->best = fit;
    memcpy(search->layout->top, top, strlen(top) + 1);
    memcpy(search->layout->node, name, length + 1);
}

static bool open_watched(struct layout *layout, struct folder *folder, const char *path)
{
    struct watched_folders *watched = &layout->watched;
    struct stat status;

    if (!folder_open(folder, layout->root.fd, path))
        return false;
    if (watched->count == LAYOUT_WATCHED_MAX || fstat(folder->fd, &status) != 0 ||
        status.st_nlink < 2) {
        watched->trusted_until_ms = 0;
        return true;
    }
    watched->items[watched->count].fd = fcntl(folder->fd, F_DUPFD_CLOEXEC, 0);
    watched->items[watched->count++].links = status.st_nlink;
    return true;
}

static bool is_unchanged(const struct watched_folders *watched)
{
    struct stat status;

    for (size_t i = 0; i < watched->count; i++) {
        if (fstat(watched->items[i].fd, &status) != 0 || status.st_nlink != watched->items[i].links)
            return false;
    }
    return clock_steady_ms() < watched->trusted_until_ms;
}

static void stop_watching(struct watched_folders *watched)
{
    while (watched->count > 0)
        close(watched->items[--watched->count].fd);
    watched->trusted_until_ms = 0;
}

static void search_controller(struct search *search, const char *controller)
{
    struct folder folder;

    if (!open_watched(search->layout, &folder, controller))
        return;
    for (const char *name; (name = folder_next(&folder)) != NULL;) {
        const char *node = name;

        if (scan_prefix(&node, "slurm") && (*node == '\0' || scan_prefix(&node, "_")))
            consider(search, name, node, strlen(node));
    }
    folder_close(&folder);
}

/* Only slices are entered: below a user's service, that user could make a scope of any name. */
/* NOLINTNEXTLINE(misc-no-recursion): no deeper than SLICE_MAX_DEPTH */
static void search_slice(struct search *search, const char *slice, int depth)
{
    struct folder folder;
    char path[2 * LAYOUT_TOP_SIZE];

    if (strlen(slice) >= LAYOUT_TOP_SIZE ||
        !open_watched(search->layout, &folder, depth > 0 ? slice : "."))
        return;
    for (const char *name; (name = folder_next(&folder)) != NULL;) {
        const bool is_scope = strcmp(name, SCOPE) == 0 || ends_with(name, "_" SCOPE);

        if (!is_scope && (depth == SLICE_MAX_DEPTH || !ends_with(name, ".slice") ||
                          strcmp(name, "user.slice") == 0))
            continue;
        stpcpy(stpcpy(stpcpy(path, slice), depth > 0 ? "/" : ""), name);
        if (is_scope)
            consider(search, path, name,
                     strcmp(name, SCOPE) == 0 ? 0 : strlen(name) - sizeof SCOPE);
        else
            search_slice(search, path, depth + 1);
    }
    folder_close(&folder);
}

/* With no configured host, a machine's only slurmd is taken to be ours, whatever its name. */
static bool is_ours(const struct search *search)
{
    struct layout *layout = search->layout;

    if (search->best != FIT_OTHER_NAME)
        return search->best != FIT_NONE;
    if (search->other_names == 1 && !search->name.is_configured)
        return true;
    if (!layout->logged_foreign)
        log_say("leaving out the jobs of Slurm's node %s, since this is host %s; if they belong "
                "here, set `host` in gridlog.conf to Slurm's name",
                layout->node, search->name.text);
    layout->logged_foreign = true;
    return false;
}

static void find(struct layout *layout, struct node_name name)
{
    struct search search = {.layout = layout, .name = name};

    if (is_unchanged(&layout->watched))
        return;
    stop_watching(&layout->watched);
    layout->watched.trusted_until_ms = clock_steady_ms() + WATCH_TRUST_MS;
    layout->version = 1;
    for (size_t i = 0; i < COUNT_OF(controllers) && search.best == FIT_NONE; i++) {
        layout->controller = controllers[i];
        search_controller(&search, controllers[i]);
    }
    if (search.best == FIT_NONE) {
        layout->version = 2;
        search_slice(&search, "", 0);
    }
    if (is_ours(&search))
        stop_watching(&layout->watched);
    else
        layout->version = 0;
}

/* Slurm makes its folder in one controller after another. */
static void prefer_first_controller(struct layout *layout)
{
    char path[PATH_MAX];

    for (size_t i = 0; layout->version == 1 && controllers[i] != layout->controller; i++) {
        layout_path(layout, path, controllers[i], layout->top, "");
        if (faccessat(layout->root.fd, path, F_OK, 0) == 0) {
            layout->controller = controllers[i];
            return;
        }
    }
}

static int64_t number_after(const char *name, const char *prefix)
{
    const int64_t number = scan_prefix(&name, prefix) ? scan_number(&name) : ABSENT;

    return *name == '\0' && number <= UINT32_MAX ? number : ABSENT;
}

static bool is_sluid(const char *name)
{
    return *name == 's' && strspn(name + 1, "0123456789ABCDEFGHJKMNPQRSTVWXYZ") == SLUID_DIGITS &&
           name[1 + SLUID_DIGITS] == '\0';
}

static bool visit_jobs(struct folder *folder, const char *path, int64_t uid, struct visitor visitor)
{
    struct job_folder job = {.uid = uid};

    for (const char *name; (name = folder_next(folder)) != NULL;) {
        job.id = number_after(name, "job_");
        job.inode = folder->inode;
        if ((job.id != ABSENT || is_sluid(name)) &&
            strlen(path) + 1 + strlen(name) < sizeof job.path) {
            stpcpy(stpcpy(stpcpy(job.path, path), "/"), name);
            visitor.visit(visitor.context, &job);
        }
    }
    return !folder->failed;
}

static bool visit_users(struct folder *top, const char *top_path, struct visitor visitor)
{
    struct folder user;
    char path[PATH_MAX];
    bool is_whole = true;

    for (const char *name; is_whole && (name = folder_next(top)) != NULL;) {
        const int64_t uid = number_after(name, "uid_");

        if (uid == ABSENT)
            continue;
        if (!folder_open(&user, top->fd, name)) {
            is_whole = folder_has_gone(errno);
            continue;
        }
        stpcpy(stpcpy(stpcpy(path, top_path), "/"), name);
        is_whole = visit_jobs(&user, path, uid, visitor);
        folder_close(&user);
    }
    return is_whole && !top->failed;
}

static bool open_top(struct layout *layout, struct folder *top)
{
    char path[PATH_MAX];

    errno = ENOENT;
    if (layout->version == 0)
        return false;
    prefer_first_controller(layout);
    return folder_open(top, layout->root.fd,
                       layout_path(layout, path, layout->controller, layout->top, ""));
}

bool layout_visit(struct layout *layout, const struct reader *reader, struct node_name name,
                  void (*visit)(void *context, const struct job_folder *folder), void *context,
                  struct error *error)
{
    const struct visitor visitor = {visit, context};
    struct folder top;
    bool is_open = reader_open(reader, &layout->root, ROOT, O_DIRECTORY) && open_top(layout, &top);

    if (!is_open && layout->root.is_open && folder_has_gone(errno)) {
        find(layout, name);
        is_open = open_top(layout, &top);
    }

    bool is_whole = !is_open && folder_has_gone(errno);
    if (is_open) {
        is_whole = layout->version == 1 ? visit_users(&top, layout->top, visitor)
                                        : visit_jobs(&top, layout->top, ABSENT, visitor);
        folder_close(&top);
    }
    return is_whole || error_set(error, "cannot list the jobs in %s" ROOT "/%s%s: %s", reader->root,
                                 layout->version == 1 ? "*/" : "", layout->top, strerror(errno));
}

const char *layout_path(const struct layout *layout, char path[PATH_MAX], const char *controller,
                        const char *folder, const char *name)
{
    char *end = layout->version == 1 ? stpcpy(stpcpy(path, controller), "/") : path;

    stpcpy(stpcpy(stpcpy(end, folder), "/"), name);
    return path;
}

bool layout_counts_cpu(const struct layout *layout)
{
    return layout->version == 2 || layout->controller == controllers[0];
}

bool layout_is_of(const struct layout *layout, const char *node)
{
    return layout->version != 0 &&
           (node == NULL || *layout->node == '\0' || is_same_node(layout->node, node));
}

void layout_expect(struct layout *layout)
{
    layout->watched.trusted_until_ms = 0;
}

void layout_close(struct layout *layout)
{
    stop_watching(&layout->watched);
    kept_file_close(&layout->root);
}
