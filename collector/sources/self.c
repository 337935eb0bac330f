/* What the collector itself costs. The sampler adds the CPU time of child processes. */
#include <time.h>
#include <unistd.h>

#include "collector/sampler/source.h"

#define PATH "/proc/self/statm"

struct self {
    struct kept_file file; /* first, for source_close_file */
    struct counter cpu_us;
    int64_t resident_bytes;
};

static bool read_self(void *state, struct reader *reader, struct sample *sample,
                      struct error *error)
{
    struct self *self = state;
    const char *text = reader_read_piece(reader, &self->file, PATH, error);
    int64_t pages[2]; /* mapped, resident */
    struct timespec used;

    if (text == NULL)
        return false;
    scan_numbers(&text, pages, COUNT_OF(pages));
    self->resident_bytes = amount_times(pages[1], getpagesize());
    if (self->resident_bytes == ABSENT)
        return reader_reject(reader, PATH, "a resident size", error);
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &used);
    record_set(&sample->node, NODE_COLLECTOR_CPU_US,
               counter_advance(&self->cpu_us, used.tv_sec * 1000000 + used.tv_nsec / 1000));
    record_set(&sample->node, NODE_COLLECTOR_RSS_BYTES, self->resident_bytes);
    return true;
}

static void show_self(const void *state)
{
    const struct self *self = state;

    source_show(counter_total(&self->cpu_us), "self.cpu_us");
    source_show(self->resident_bytes, "self.rss_bytes");
}

const struct source source_self = {
    .name = "self",
    .place = SOURCE_IN_LOOP,
    .state_size = sizeof(struct self),
    .read = read_self,
    .show = show_self,
    .close = source_close_file,
};
