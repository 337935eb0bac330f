/* Pressure stall information: how much of the time work waited for a CPU, memory or I/O. */
#include <string.h>

#include "collector/sampler/source.h"

#define NO_FIELD (-1)

static const struct {
    const char *name;
    const char *path;
    int some_field;
    int full_field;
} resources[] = {
    {"cpu", "/proc/pressure/cpu", NODE_PSI_CPU_PCT, NO_FIELD},
    {"memory", "/proc/pressure/memory", NODE_PSI_MEM_PCT, NODE_PSI_MEM_FULL_PCT},
    {"io", "/proc/pressure/io", NODE_PSI_IO_PCT, NODE_PSI_IO_FULL_PCT},
};

struct stalls {
    struct kept_file file;
    struct counter some_us;
    struct counter full_us;
};

/* some avg10=0.18 avg60=0.34 avg300=0.10 total=159886802 */
static int64_t parse_total(const char *text, const char *extent)
{
    const char *line = strstr(text, extent);
    const char *total = line != NULL ? strstr(line, "total=") : NULL;

    return total != NULL && total < scan_next_line(line) && scan_prefix(&total, "total=")
               ? scan_number(&total)
               : ABSENT;
}

static void report(struct sample *sample, int field, int64_t stalled_us)
{
    if (field != NO_FIELD)
        record_set(&sample->node, field,
                   amount_percent(stalled_us, amount_times(sample->span, 1000)));
}

static bool read_pressure(void *state, struct reader *reader, struct sample *sample,
                          struct error *error)
{
    struct stalls *stalls = state;

    for (size_t i = 0; i < COUNT_OF(resources); i++, stalls++) {
        const char *text = reader_read_piece(reader, &stalls->file, resources[i].path, error);

        if (text == NULL)
            return false;
        if (strstr(text, "total=") == NULL)
            return reader_reject(reader, resources[i].path, "a total", error);
        report(sample, resources[i].some_field,
               counter_advance(&stalls->some_us, parse_total(text, "some ")));
        report(sample, resources[i].full_field,
               counter_advance(&stalls->full_us, parse_total(text, "full ")));
    }
    return true;
}

static void show_pressure(const void *state)
{
    const struct stalls *stalls = state;

    for (size_t i = 0; i < COUNT_OF(resources); i++) {
        source_show(counter_total(&stalls[i].some_us), "pressure.%s.some_us", resources[i].name);
        source_show(counter_total(&stalls[i].full_us), "pressure.%s.full_us", resources[i].name);
    }
}

static void close_pressure(void *state)
{
    struct stalls *stalls = state;

    for (size_t i = 0; i < COUNT_OF(resources); i++)
        kept_file_close(&stalls[i].file);
}

const struct source source_pressure = {
    .name = "pressure",
    .state_size = COUNT_OF(resources) * sizeof(struct stalls),
    .read = read_pressure,
    .show = show_pressure,
    .close = close_pressure,
};
