#include "collector/perf/perf_group.h"

#include <errno.h>
#include <linux/perf_event.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/syscall.h>
#include <unistd.h>

/* An epoch of an hour adds less than 2^42 to a memory channel's count. */
#define RENEW_AT (UINT64_C(1) << 46)

static int open_event(const struct event_code *code, struct target target, int leader)
{
    struct perf_event_attr attr = {
        .size = sizeof attr,
        .type = (uint32_t)code->encoding.type,
        .config = code->encoding.config[0],
        .config1 = code->encoding.config[1],
        .config2 = code->encoding.config[2],
        .read_format =
            PERF_FORMAT_GROUP | PERF_FORMAT_TOTAL_TIME_ENABLED | PERF_FORMAT_TOTAL_TIME_RUNNING,
        .disabled = leader < 0,
        .inherit = target.kind == TARGET_PROCESS,
        .exclude_kernel = target.user_only,
        .exclude_hv = target.user_only,
    };
    const unsigned long flags =
        PERF_FLAG_FD_CLOEXEC | (target.kind == TARGET_CGROUP ? PERF_FLAG_PID_CGROUP : 0);

    return (int)syscall(SYS_perf_event_open, &attr, target.kind == TARGET_CPU ? -1 : target.handle,
                        target.cpu, leader, flags);
}

/* A software event in a hardware group would be multiplexed with it. */
static bool can_join(const struct perf_group *group, const struct event_code *code)
{
    const struct event_code *leader = group->codes[0];

    if (group->count == PERF_GROUP_MAX || code->cpu != EVERY_CPU || leader->cpu != EVERY_CPU)
        return false;
    if (leader->encoding.type == code->encoding.type)
        return true;
    return leader->encoding.type == PERF_TYPE_HARDWARE && code->encoding.type == PERF_TYPE_RAW;
}

static bool add_code(struct perf_groups *groups, size_t first, const struct event_code *code,
                     struct target target)
{
    struct perf_group *group =
        groups->list.count > first ? &groups->list.items[groups->list.count - 1] : NULL;
    int fd = group != NULL && can_join(group, code) ? open_event(code, target, group->fds[0]) : -1;

    if (fd < 0) {
        fd = open_event(code, target, -1);
        if (fd < 0)
            return false;
        VECTOR_PUSH(&groups->list, (struct perf_group){.cpu = target.cpu, .socket = target.socket});
        group = &groups->list.items[groups->list.count - 1];
    }
    group->roles |= BIT(code->event->role);
    group->fds[group->count] = fd;
    group->codes[group->count++] = code;
    return true;
}

const struct event_code *perf_groups_add(struct perf_groups *groups, const struct plan *plan,
                                         unsigned roles, struct target target)
{
    const size_t first = groups->list.count;

    groups->follows_tasks = target.kind != TARGET_CPU;
    for (size_t i = 0; i < plan->codes.count; i++) {
        const struct event_code *code = &plan->codes.items[i];

        if ((BIT(code->event->role) & roles & plan->known) != 0 &&
            (code->cpu == EVERY_CPU || code->cpu == target.cpu) &&
            !add_code(groups, first, code, target))
            return code;
    }
    return NULL;
}

void perf_groups_run(const struct perf_groups *groups, size_t first, bool is_running)
{
    for (size_t i = first; i < groups->list.count; i++)
        ioctl(groups->list.items[i].fds[0],
              is_running ? PERF_EVENT_IOC_ENABLE : PERF_EVENT_IOC_DISABLE, 0);
}

void perf_groups_cut(struct perf_groups *groups, size_t first)
{
    for (; groups->list.count > first; groups->list.count--) {
        const struct perf_group *group = &groups->list.items[groups->list.count - 1];

        for (unsigned i = group->count; i-- > 0;)
            close(group->fds[i]);
    }
}

void perf_groups_close(struct perf_groups *groups)
{
    perf_groups_cut(groups, 0);
    free(groups->list.items);
    *groups = (struct perf_groups){0};
}

void perf_group_read(struct perf_group *group)
{
    const size_t size = offsetof(struct reading, values) + group->count * sizeof(uint64_t);
    struct reading *latest = &group->latest;

    if (read(group->fds[0], latest, size) != (ssize_t)size)
        *latest = (struct reading){0};
    latest->enabled += group->carried.enabled;
    latest->running += group->carried.running;
    latest->values[0] += group->carried.values[0];
}

/* An uncore group has one event. The old one is closed first, to free its counter. */
static bool renew(struct perf_group *group, bool is_running)
{
    const struct target target = {.kind = TARGET_CPU, .cpu = group->cpu};
    const int fd = open_event(group->codes[0], target, -1);

    if (fd < 0)
        return false;
    perf_group_read(group);
    group->carried = group->latest;
    close(group->fds[0]);
    group->fds[0] = fd;
    return !is_running || ioctl(fd, PERF_EVENT_IOC_ENABLE, 0) == 0;
}

bool perf_groups_renew(struct perf_groups *groups, bool is_running)
{
    for (size_t i = 0; i < groups->list.count; i++) {
        struct perf_group *group = &groups->list.items[i];

        if (group->latest.values[0] - group->carried.values[0] >= RENEW_AT &&
            group->codes[0]->cpu != EVERY_CPU && !renew(group, is_running))
            return false;
    }
    return true;
}

const char *perf_group_explain(int cause)
{
    switch (cause) {
    case ENOENT:
    case EOPNOTSUPP:
        return "no PMU here counts this event; a virtual machine often has none";
    case EACCES:
    case EPERM:
        return "no permission; it takes root, CAP_PERFMON or a lower kernel.perf_event_paranoid";
    case EBUSY:
        return "another tool has the PMU to itself";
    case EINVAL:
        return "the kernel does not accept this event on every CPU";
    case EMFILE:
        return "it would take too many open files; raise their hard limit";
    case ENOSYS:
        return "the kernel has no perf events";
    default:
        return strerror(cause);
    }
}
