/* CPU time of the node, of each socket and of each CPU; context switches, interrupts and forks. */
#include <stdlib.h>
#include <unistd.h>

#include "collector/sampler/source.h"

#define PATH "/proc/stat"

/* Idle and iowait time can step back a little. More than this is a restart. */
#define SLACK_US 100000

enum { USER, NICE, SYSTEM, IDLE, IOWAIT, IRQ, SOFTIRQ, STEAL, GUEST, GUEST_NICE, COLUMNS };
enum { SWITCHES, INTERRUPTS, FORKS, EVENTS };

struct history {
    struct counter states[CPU_STATES];
    int64_t last_reading; /* in which this CPU was listed */
};

struct cpu {
    struct kept_file file;
    int64_t reading;
    int64_t listed;
    int64_t total_us[COLUMNS];
    struct counter events[EVENTS];
    VECTOR(struct history) histories; /* by CPU number */
    VECTOR(struct cpu_time) times;    /* by CPU number */
    VECTOR(struct cpu_time) sockets;
};

static void scan_times(const char *text, int64_t us_per_tick, int64_t us[COLUMNS])
{
    for (int i = 0; i < COLUMNS; i++)
        us[i] = amount_times(scan_number(&text), us_per_tick);
}

/* The kernel moves time between idle and iowait after the fact, but their sum holds. */
static void advance_cpu(struct cpu *cpu, size_t number, const int64_t us[COLUMNS])
{
    const int64_t totals[CPU_STATES] = {
        [CPU_USER] = amount_add(us[USER], us[NICE]),     [CPU_SYSTEM] = us[SYSTEM],
        [CPU_IRQ] = amount_add(us[IRQ], us[SOFTIRQ]),    [CPU_STEAL] = us[STEAL],
        [CPU_UNUSED] = amount_add(us[IDLE], us[IOWAIT]), [CPU_IOWAIT] = us[IOWAIT],
    };

    while (cpu->histories.count <= number) {
        VECTOR_PUSH(&cpu->histories, (struct history){.last_reading = ABSENT});
        VECTOR_PUSH(&cpu->times, (struct cpu_time){0});
    }
    struct history *history = &cpu->histories.items[number];
    struct cpu_time *time = &cpu->times.items[number];

    time->measured = history->last_reading == cpu->reading - 1;
    if (!time->measured)
        *history = (struct history){0};
    history->last_reading = cpu->reading;
    for (int i = 0; i < CPU_STATES; i++)
        time->us[i] = counter_advance_loosely(&history->states[i], totals[i], SLACK_US);
    time->us[CPU_IOWAIT] = number_min(time->us[CPU_IOWAIT], time->us[CPU_UNUSED]);
}

/* Moves past the cpu lines. False if one is past the limit. */
static bool parse_cpus(struct cpu *cpu, const char **text)
{
    const int64_t us_per_tick = 1000000 / sysconf(_SC_CLK_TCK);
    int64_t us[COLUMNS];

    cpu->reading++;
    cpu->listed = 0;
    for (size_t i = 0; i < cpu->times.count; i++)
        cpu->times.items[i].measured = false;
    for (; scan_prefix(text, "cpu"); *text = scan_next_line(*text)) {
        if (**text == ' ') {
            scan_times(*text, us_per_tick, cpu->total_us);
            continue;
        }
        const int64_t number = scan_number(text);
        if (number >= MAX_CPUS)
            return false;
        if (number != ABSENT) {
            scan_times(*text, us_per_tick, us);
            advance_cpu(cpu, (size_t)number, us);
            cpu->listed++;
        }
    }
    return true;
}

static void add_time(struct cpu_time *sum, const struct cpu_time *time)
{
    for (int i = 0; i < CPU_STATES; i++)
        sum->us[i] = amount_add(sum->us[i], time->us[i]);
}

struct share_fields {
    int busy;
    int states[CPU_STATES];
};

static const struct share_fields node_fields = {
    NODE_CPU_BUSY_PCT,
    {[CPU_USER] = NODE_CPU_USER_PCT,
     [CPU_SYSTEM] = NODE_CPU_SYSTEM_PCT,
     [CPU_IRQ] = NODE_CPU_IRQ_PCT,
     [CPU_STEAL] = NODE_CPU_STEAL_PCT,
     [CPU_IOWAIT] = NODE_CPU_IOWAIT_PCT},
};

static const struct share_fields socket_fields = {
    SOCKET_CPU_BUSY_PCT,
    {[CPU_USER] = SOCKET_CPU_USER_PCT,
     [CPU_SYSTEM] = SOCKET_CPU_SYSTEM_PCT,
     [CPU_IRQ] = SOCKET_CPU_IRQ_PCT,
     [CPU_STEAL] = SOCKET_CPU_STEAL_PCT,
     [CPU_IOWAIT] = SOCKET_CPU_IOWAIT_PCT},
};

static void set_shares(struct record *record, const struct share_fields *fields,
                       const int64_t us[CPU_STATES])
{
    const int64_t busy = amount_add(amount_add(us[CPU_USER], us[CPU_SYSTEM]), us[CPU_IRQ]);
    const int64_t all = amount_add(amount_add(busy, us[CPU_STEAL]), us[CPU_UNUSED]);

    record_set(record, fields->busy, amount_percent(busy, all));
    for (int i = 0; i < CPU_STATES; i++) {
        if (i != CPU_UNUSED)
            record_set(record, fields->states[i], amount_percent(us[i], all));
    }
}

/* From each CPU's own line, because the kernel's total jumps when a CPU comes or goes. */
static void report_times(struct cpu *cpu, struct sample *sample)
{
    struct cpu_time node = {0};

    for (cpu->sockets.count = 0; cpu->sockets.count < sample->sockets.count;)
        VECTOR_PUSH(&cpu->sockets, (struct cpu_time){0});
    for (size_t i = 0; i < cpu->times.count; i++) {
        const int socket = sample_socket_of(sample, (int64_t)i);

        if (!cpu->times.items[i].measured)
            continue;
        add_time(&node, &cpu->times.items[i]);
        if (socket != NOT_KNOWN)
            add_time(&cpu->sockets.items[socket], &cpu->times.items[i]);
    }
    set_shares(&sample->node, &node_fields, node.us);
    for (size_t i = 0; i < sample->sockets.count; i++)
        set_shares(&sample->sockets.items[i], &socket_fields, cpu->sockets.items[i].us);
    if (record_get(&sample->node, NODE_CPUS) == ABSENT)
        record_set(&sample->node, NODE_CPUS, cpu->listed);
    sample->cpu_times = cpu->times.items;
    sample->cpu_time_count = cpu->times.count;
}

static void report_events(struct cpu *cpu, const char *text, struct sample *sample)
{
    static const char *const keys[EVENTS] = {"ctxt ", "intr ", "processes "};
    int64_t counts[EVENTS];

    scan_keyed(text, 0, keys, counts, EVENTS);
    for (int i = 0; i < EVENTS; i++)
        counts[i] = counter_advance(&cpu->events[i], counts[i]);
    record_set(&sample->node, NODE_SWITCHES_PER_S,
               amount_per_second(counts[SWITCHES], sample->span));
    record_set(&sample->node, NODE_INTERRUPTS_PER_S,
               amount_per_second(counts[INTERRUPTS], sample->span));
    record_set(&sample->node, NODE_FORKS, counts[FORKS]);
}

static bool read_cpu(void *state, struct reader *reader, struct sample *sample, struct error *error)
{
    struct cpu *cpu = state;
    const char *text = reader_read_piece(reader, &cpu->file, PATH, error);

    if (text == NULL)
        return false;
    if (!parse_cpus(cpu, &text))
        return error_set(error, "%s" PATH " is past the limit of %d CPUs", reader->root, MAX_CPUS);
    if (cpu->listed == 0)
        return reader_reject(reader, PATH, "a line for any CPU", error);
    report_times(cpu, sample);
    report_events(cpu, text, sample);
    return true;
}

static void show_cpu(const void *state)
{
    static const char *const columns[COLUMNS] = {
        "user", "nice",    "system", "idle",  "iowait",
        "irq",  "softirq", "steal",  "guest", "guest_nice",
    };
    const struct cpu *cpu = state;

    source_show(cpu->listed, "cpu.cpus");
    for (int i = 0; i < COLUMNS; i++)
        source_show(cpu->total_us[i], "cpu.%s_us", columns[i]);
    source_show(counter_total(&cpu->events[SWITCHES]), "cpu.switches");
    source_show(counter_total(&cpu->events[INTERRUPTS]), "cpu.interrupts");
    source_show(counter_total(&cpu->events[FORKS]), "cpu.forks");
}

static void close_cpu(void *state)
{
    struct cpu *cpu = state;

    free(cpu->histories.items);
    free(cpu->times.items);
    free(cpu->sockets.items);
    kept_file_close(&cpu->file);
}

const struct source source_cpu = {
    .name = "cpu",
    .place = SOURCE_IN_LOOP,
    .provides = SOURCE_CPU_TIMES,
    .needs = SOURCE_TOPOLOGY,
    .state_size = sizeof(struct cpu),
    .read = read_cpu,
    .show = show_cpu,
    .close = close_cpu,
};
