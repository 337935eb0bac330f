#include "collector/perf/figures.h"

#include <math.h>

#include "collector/sampler/counter.h"

/* Twenty ticks. An idle CPU also spends cycles, on waking up, that no tick calls busy. */
#define LEAST_BUSY_US 200000
#define LEAST_BUSY_PART 20

struct core_fields {
    int gflops;
    int vector_pct;
    int ipc;
    int clock_ghz;
    int counted_pct;
};

#define CORE_FIELDS(KIND) \
    (struct core_fields) \
    { \
        KIND##_GFLOPS, KIND##_VECTOR_PCT, KIND##_IPC, KIND##_CLOCK_GHZ, KIND##_COUNTED_PCT \
    }

void busy_time_add(struct busy_time *time, const struct sample *sample, size_t cpu)
{
    if (cpu >= sample->cpu_time_count || !sample->cpu_times[cpu].measured) {
        time->busy_us = time->all_us = ABSENT;
        return;
    }

    const int64_t *us = sample->cpu_times[cpu].us;
    const int64_t busy = amount_add(amount_add(us[CPU_USER], us[CPU_SYSTEM]), us[CPU_IRQ]);
    time->busy_us = amount_add(time->busy_us, busy);
    time->all_us = amount_add(time->all_us, amount_add(busy, us[CPU_UNUSED]));
}

int64_t busy_time_for_clock(struct busy_time time)
{
    return time.busy_us >= LEAST_BUSY_US && time.busy_us >= time.all_us / LEAST_BUSY_PART
               ? time.busy_us
               : ABSENT;
}

unsigned busy_time_spoiled_roles(struct busy_time time)
{
    return time.busy_us != ABSENT && time.busy_us >= time.all_us - time.all_us / 20
               ? 0
               : BIT(ROLE_CYCLES) | BIT(ROLE_INSTRUCTIONS);
}

void figure_set(struct record *record, int field, double figure)
{
    const double scaled = figure * (double)number_scale(record->kind->fields[field].decimals) + 0.5;

    record_set(record, field, scaled >= 0 && scaled < 0x1p63 ? (int64_t)scaled : ABSENT);
}

static double ratio(const struct counts *counts, enum quantity part, enum quantity whole)
{
    return counts_get(counts, part) / counts_get(counts, whole);
}

/* A rate per nanosecond is the rate in 10^9 per second. */
static double giga_rate(const struct counts *counts, enum quantity quantity, struct clocks window)
{
    return counts_get(counts, quantity) / (double)window.wall_ns;
}

void figures_set_cores(struct record *record, const struct counts *counts, struct clocks window,
                       int64_t busy_us)
{
    struct core_fields fields = CORE_FIELDS(NODE);

    if (record->kind != &kind_node)
        fields = record->kind == &kind_job ? CORE_FIELDS(JOB) : CORE_FIELDS(SOCKET);
    figure_set(record, fields.gflops, giga_rate(counts, ROLE_FLOPS, window));
    figure_set(record, fields.vector_pct, 100 * ratio(counts, PART_VECTOR, ROLE_FLOPS));
    figure_set(record, fields.ipc, ratio(counts, ROLE_INSTRUCTIONS, ROLE_CYCLES));
    if (busy_us != ABSENT)
        figure_set(record, fields.clock_ghz,
                   counts_get(counts, ROLE_CYCLES) / (1000 * (double)busy_us));
    if ((counts->counted & HARDWARE_ROLES) != 0)
        figure_set(record, fields.counted_pct, 100 * (1 - counts->missed));
}

static struct busy_time find_busy_time(const struct sample *sample, int socket)
{
    struct busy_time time = {0};

    for (size_t cpu = 0; cpu < sample->topology.cpus.count; cpu++) {
        const struct cpu_place *place = &sample->topology.cpus.items[cpu];

        if (place->online && (socket == NOT_KNOWN || place->socket == socket))
            busy_time_add(&time, sample, cpu);
    }
    return time;
}

static void set_socket(struct record *line, const struct counts *counts, struct clocks window)
{
    figure_set(line, SOCKET_DOUBLE_PCT, 100 * ratio(counts, PART_DOUBLE, ROLE_FLOPS));
    figure_set(line, SOCKET_BITS256_PCT, 100 * ratio(counts, PART_256, ROLE_FLOPS));
    figure_set(line, SOCKET_BITS512_PCT, 100 * ratio(counts, PART_512, ROLE_FLOPS));
    figure_set(line, SOCKET_GINSTR_PER_S, giga_rate(counts, ROLE_INSTRUCTIONS, window));
    figure_set(line, SOCKET_CACHE_MPKI, 1000 * ratio(counts, ROLE_CACHE_MISSES, ROLE_INSTRUCTIONS));
    figure_set(line, SOCKET_BRANCH_MPKI,
               1000 * ratio(counts, ROLE_BRANCH_MISSES, ROLE_INSTRUCTIONS));
    figure_set(line, SOCKET_MEM_GB_PER_S, giga_rate(counts, ROLE_MEMORY, window));
    figure_set(line, SOCKET_MEM_WRITE_PCT, 100 * ratio(counts, PART_WRITTEN, ROLE_MEMORY));
    figure_set(line, SOCKET_FLOPS_PER_BYTE, ratio(counts, ROLE_FLOPS, ROLE_MEMORY));
    figure_set(line, SOCKET_SWITCHES, counts_get(counts, ROLE_SWITCHES));
    figure_set(line, SOCKET_MIGRATIONS, counts_get(counts, ROLE_MIGRATIONS));
    figure_set(line, SOCKET_PAGE_FAULTS, counts_get(counts, ROLE_FAULTS));
}

void figures_set_node(struct sample *sample, const struct counts *sockets, struct clocks window,
                      bool idle_spins)
{
    struct counts node = sockets[sample->sockets.count];

    for (size_t i = 0; i < sample->sockets.count; i++) {
        struct record *line = &sample->sockets.items[i];
        const struct busy_time time = find_busy_time(sample, (int)i);
        struct counts socket = sockets[i];

        socket.invalid |= idle_spins ? busy_time_spoiled_roles(time) : 0;
        figures_set_cores(line, &socket, window, busy_time_for_clock(time));
        set_socket(line, &socket, window);
        counts_add(&node, &socket);
        node.invalid |= BIT(ROLE_MEMORY) & ~socket.counted;
    }
    figures_set_cores(&sample->node, &node, window,
                      busy_time_for_clock(find_busy_time(sample, NOT_KNOWN)));
    figure_set(&sample->node, NODE_MEM_GB_PER_S, giga_rate(&node, ROLE_MEMORY, window));
}
