#include "collector/perf/rotation.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <linux/perf_event.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>
#include <unistd.h>

#include "collector/perf/pmu.h"
#include "collector/sampler/folder.h"
#include "lib/base/log.h"
#include "lib/base/number.h"

#define INTERVAL_FILE PMU_FOLDER "/%s/perf_event_mux_interval_ms"

static bool write_interval(const char *path, int64_t interval_ms)
{
    const int fd = open(path, O_WRONLY | O_TRUNC | O_NOFOLLOW | O_CLOEXEC);
    const bool is_written = fd >= 0 && dprintf(fd, "%" PRId64 "\n", interval_ms) > 0;

    if (!is_written)
        log_say("cannot set how often the hardware events take turns: %s: %s", path,
                strerror(errno));
    if (fd >= 0)
        close(fd);
    return is_written;
}

/* The kernel's own interval is a tick, which is the resolution of its coarse clock. */
static int64_t tick_ms(void)
{
    struct timespec tick = {0};

    clock_getres(CLOCK_MONOTONIC_COARSE, &tick);
    return number_max(tick.tv_nsec / 1000000, 1);
}

static bool has_waited(const struct perf_group *group)
{
    return (group->roles & HARDWARE_ROLES) != 0 &&
           group->latest.running < group->latest.enabled - group->latest.enabled / 10;
}

/* The cores' PMU has the raw type on x86. On Arm it has a type of its own, and a file `cpus`. */
static bool is_crowded(const struct reader *reader, const char *pmu,
                       const struct perf_groups *groups)
{
    const int64_t type = reader_peek_number(reader, PMU_FOLDER "/%s/type", pmu);
    const bool is_for_cores =
        type == PERF_TYPE_RAW || reader_exists(reader, PMU_FOLDER "/%s/cpus", pmu);

    for (size_t i = 0; i < groups->list.count; i++) {
        const int64_t asked = (int64_t)groups->list.items[i].codes[0]->encoding.type;

        if (has_waited(&groups->list.items[i]) &&
            (asked == PERF_TYPE_HARDWARE || asked == PERF_TYPE_RAW ? is_for_cores : asked == type))
            return true;
    }
    return false;
}

static void slow_pmu(struct rotation *rotation, const struct reader *reader, const char *pmu,
                     int64_t interval_ms)
{
    const int64_t found_ms = reader_peek_number(reader, INTERVAL_FILE, pmu);
    char path[PATH_MAX];

    if (found_ms == ABSENT ||
        !write_interval(reader_path(reader, path, INTERVAL_FILE, pmu), interval_ms))
        return;
    /* A collector that was killed has left its own interval there. */
    VECTOR_PUSH(&rotation->pmus,
                (struct slowed_pmu){memory_copy_text(path),
                                    found_ms == interval_ms ? tick_ms() : found_ms});
}

void rotation_slow(struct rotation *rotation, const struct reader *reader,
                   struct perf_groups *groups, int64_t interval_ms)
{
    struct folder folder;
    bool any_has_waited = false;

    rotation->is_checked = true;
    for (size_t i = 0; i < groups->list.count; i++) {
        perf_group_read(&groups->list.items[i]);
        any_has_waited |= has_waited(&groups->list.items[i]);
    }
    if (!any_has_waited || !folder_open_rooted(&folder, reader, PMU_FOLDER))
        return;
    for (const char *pmu; (pmu = folder_next(&folder)) != NULL;) {
        if (is_crowded(reader, pmu, groups))
            slow_pmu(rotation, reader, pmu, interval_ms);
    }
    folder_close(&folder);
}

void rotation_restore(struct rotation *rotation)
{
    for (size_t i = 0; i < rotation->pmus.count; i++) {
        write_interval(rotation->pmus.items[i].path, rotation->pmus.items[i].usual_ms);
        free(rotation->pmus.items[i].path);
    }
    free(rotation->pmus.items);
    *rotation = (struct rotation){0};
}
