#include "collector/gpu/holders.h"

#include <string.h>

#include "lib/base/log.h"

static struct holder *find(struct holders *holders, int64_t incarnation)
{
    for (size_t i = 0; i < holders->list.count; i++) {
        if (holders->list.items[i].incarnation == incarnation)
            return &holders->list.items[i];
    }
    VECTOR_PUSH(&holders->list, (struct holder){.incarnation = incarnation});
    return &holders->list.items[holders->list.count - 1];
}

static void ask_slurm(struct holders *holders, struct holder *holder, const struct reader *reader,
                      const struct device_files *files)
{
    struct confinement confinement;
    struct error error;

    if (!confinement_read(reader, holder->job, files, &confinement, &error)) {
        if (!holders->logged_fault)
            log_say("giving jobs only the GPUs that they are seen on: %s", error.message);
        holders->logged_fault = holder->is_unreadable = true;
    } else if (confinement.is_confined) {
        holder->is_confined = true;
        holder->cards = confinement.allowed;
    }
}

bool holders_follow(struct holders *holders, const struct reader *reader,
                    const struct sample *sample, const struct device_files *files)
{
    bool any_free = false;
    size_t kept = 0;

    for (size_t i = 0; i < holders->list.count; i++)
        holders->list.items[i].job = NULL;
    for (size_t i = 0; i < sample->jobs.count; i++) {
        struct holder *holder = find(holders, sample->jobs.items[i]->incarnation);

        holder->job = sample->jobs.items[i];
        if (!holder->is_confined && !holder->is_unreadable)
            ask_slurm(holders, holder, reader, files);
        any_free |= !holder->is_confined;
    }
    for (size_t i = 0; i < holders->list.count; i++) {
        if (holders->list.items[i].job != NULL)
            holders->list.items[kept++] = holders->list.items[i];
    }
    holders->list.count = kept;
    return any_free;
}

/* The path must begin at the root: below its own job, a user can name folders at will. */
static bool is_within(const char *memberships, const char *cgroup)
{
    const size_t length = strlen(cgroup);

    for (const char *path = memberships; (path = strstr(path, ":/")) != NULL;) {
        path += strlen(":/");
        if (strncmp(path, cgroup, length) == 0 && (path[length] == '/' || path[length] == '\n'))
            return true;
        path = strchrnul(path, '\n');
    }
    return false;
}

struct holder *holders_see_process(struct holders *holders, const struct reader *reader,
                                   uint64_t cards, unsigned pid)
{
    char memberships[8192];

    reader_peek(reader, memberships, sizeof memberships, "/proc/%u/cgroup", pid);
    for (size_t i = 0; i < holders->list.count; i++) {
        struct holder *holder = &holders->list.items[i];

        if (is_within(memberships, holder->job->cgroup)) {
            holder->cards |= holder->is_confined ? 0 : cards;
            return holder;
        }
    }
    return NULL;
}

uint64_t holders_find_shared(const struct holders *holders)
{
    uint64_t held = 0;
    uint64_t shared = 0;

    for (size_t i = 0; i < holders->list.count; i++) {
        shared |= held & holders->list.items[i].cards;
        held |= holders->list.items[i].cards;
    }
    return shared;
}

/* A job that has a part of any card is named on none, and gets its figures from sharing.c. */
void holders_describe(const struct holders *holders, size_t card, uint64_t split,
                      struct record *line)
{
    const struct holder *owner = NULL;
    const uint64_t shared = split | holders_find_shared(holders);
    int64_t count = 0;

    for (size_t i = 0; i < holders->list.count; i++) {
        const struct holder *holder = &holders->list.items[i];

        if (holder->cards >> card & 1) {
            owner = holder;
            count++;
        }
    }
    record_set(line, GPU_JOBS, count);
    if (owner != NULL && (owner->cards & shared) == 0) {
        record_set(line, GPU_JOB, owner->job->id);
        record_set(line, GPU_JOB_HOW, owner->is_confined ? JOB_MEASURED : JOB_ESTIMATED);
    }
}
