#include "collector/daemon/verify/verify.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>
#include <unistd.h>

#include "collector/daemon/verify/loops.h"
#include "collector/daemon/verify/traffic.h"
#include "collector/perf/node_counters.h"
#include "collector/sampler/source.h"
#include "lib/base/clock.h"
#include "lib/base/log.h"
#include "lib/control/client.h"

#define LOOP_MS 250
#define SUSPEND_WAIT_MS (10 * SECOND_MS)
#define ROW "%-13s %-14s %14s %14s  "

/* Interrupts add instructions, and taking turns adds chance. */
#define CORE_TOLERANCE 0.02
#define ROTATED_TOLERANCE 0.05

/* Prefetches and the coherence directory add traffic, and the caches keep some. */
#define MEMORY_TOLERANCE 0.15

extern const struct source source_topology;

struct verification {
    struct node_counters node;
    struct perf_reader reader;
    struct clocks began;
    int passed;
    int failed;
    bool was_disturbed; /* a loop had to share its CPU */
    double peak_gb_per_s;
};

struct check {
    const char *loop;
    enum quantity role;
    bool is_optional;
    double amount;
    double shares[QUANTITIES]; /* of that amount, for the role's parts */
};

static const char *const part_fields[QUANTITIES] = {
    [PART_VECTOR] = "vector_pct", [PART_DOUBLE] = "double_pct",     [PART_256] = "bits256_pct",
    [PART_512] = "bits512_pct",   [PART_WRITTEN] = "mem_write_pct",
};

/* A running collector gives up its counters until this process ends. */
static void suspend_collector(const struct config *config)
{
    struct packet packet;
    struct error error;
    const int fd = client_connect_privately(config->control, &error);

    if (fd < 0)
        return;
    packet_begin(&packet, VERB_SUSPEND);
    if (client_ask(fd, &packet, SUSPEND_WAIT_MS, &error) != CLIENT_OK)
        log_say("the running collector keeps its counters, so stop it if a check fails: %s",
                error.message);
    close(fd);
}

static bool is_counted(const struct verification *run, enum quantity role)
{
    return (run->node.plan->known & BIT(role)) != 0;
}

/* Begins to count a role on one CPU, as for a job, or on every one. */
static void begin(struct verification *run, enum quantity role, int cpu)
{
    run->reader.groups = &run->node.groups;
    for (size_t i = 0; i < run->node.groups.list.count; i++) {
        struct perf_group *group = &run->node.groups.list.items[i];

        if ((group->roles & BIT(role)) != 0 && (cpu == EVERY_CPU || cpu == group->cpu)) {
            perf_group_read(group);
            perf_reader_add(&run->reader, i);
        }
    }
    run->began = node_counters_now(&run->node);
}

static struct counts end(struct verification *run)
{
    struct counts sum = {0};

    perf_reader_read(&run->reader);
    node_counters_collect(&run->node, &run->reader,
                          clocks_between(run->began, node_counters_now(&run->node)));
    for (size_t i = 0; i <= run->node.socket_count; i++)
        counts_add(&sum, &run->node.sockets[i]);
    perf_reader_release(&run->reader);
    return sum;
}

static bool is_right(const struct check *check, const struct counts *counts, struct error *error)
{
    const double measured = counts_get(counts, check->role);
    const double tolerance = check->role == ROLE_MEMORY ? MEMORY_TOLERANCE
                             : counts->missed > 0.05    ? ROTATED_TOLERANCE
                                                        : CORE_TOLERANCE;

    if (isnan(measured))
        return error_set(error, counts->missed >= 1 ? "an event got no counter"
                                                    : "its events counted nothing");
    if (fabs(measured / check->amount - 1) > tolerance)
        return error_set(error, "%.3f times as much", measured / check->amount);
    for (int part = ROLES; part < QUANTITIES; part++) {
        const double share = counts_get(counts, part) / measured;

        if (check->role == (part == PART_WRITTEN ? ROLE_MEMORY : ROLE_FLOPS) &&
            fabs(share - check->shares[part]) > tolerance)
            return error_set(error, "%s is %.0f, not %.0f", part_fields[part], 100 * share,
                             100 * check->shares[part]);
    }
    return true;
}

static void judge(struct verification *run, const struct check *check, const struct counts *counts)
{
    const double measured = counts_get(counts, check->role);
    char amounts[2][32] = {"", "-"};
    struct error error;

    snprintf(amounts[0], sizeof amounts[0], "%.0f", check->amount);
    if (!isnan(measured))
        snprintf(amounts[1], sizeof amounts[1], "%.0f", measured);
    printf(ROW, role_names[check->role], check->loop, amounts[0], amounts[1]);
    if (check->is_optional && measured < CORE_TOLERANCE * check->amount) {
        puts("not counted: the set leaves these out");
    } else if (is_right(check, counts, &error)) {
        puts("pass");
        run->passed++;
    } else {
        printf("fail: %s\n", error.message);
        run->failed++;
    }
    fflush(stdout);
}

static bool has_code(const struct plan *plan, enum quantity role)
{
    for (size_t i = 0; i < plan->codes.count; i++) {
        if (plan->codes.items[i].event->role == role)
            return true;
    }
    return false;
}

/* One set serves chips whose memory controllers differ, so their absence is no failure. */
static void judge_uncounted(struct verification *run, enum quantity role)
{
    const struct plan *plan = run->node.plan;
    const char *fault = plan->faults[role];
    const bool fails = fault != NULL && (role != ROLE_MEMORY || has_code(plan, role));

    if (is_counted(run, role))
        return;
    printf(ROW "%s: %s\n", role_names[role], "-", "-", "-", fails ? "fail" : "not counted",
           fault != NULL ? fault : "the set has no such event");
    run->failed += fails;
}

static void note_time(struct verification *run, int64_t cpu_ms, int64_t wall_ms)
{
    run->was_disturbed |= cpu_ms < wall_ms * 9 / 10;
}

static void check_loop(struct verification *run, const struct known_loop *loop, int cpu)
{
    struct check check = {loop->name, loop->role, .is_optional = loop->is_optional};

    for (int part = ROLES; part < QUANTITIES; part++)
        check.shares[part] = (loop->parts & BIT(part)) != 0;
    begin(run, loop->role, cpu);

    const int64_t began_ms = clock_steady_ms();
    const clock_t began = clock();
    do {
        loop->run();
        check.amount += loop->amount;
    } while (clock_steady_ms() < began_ms + LOOP_MS);
    note_time(run, (clock() - began) * SECOND_MS / CLOCKS_PER_SEC, clock_steady_ms() - began_ms);

    const struct counts counts = end(run);
    judge(run, &check, &counts);
}

/* The last CPU has fewer interrupts than the first. */
static bool check_cores(struct verification *run, struct error *error)
{
    const int cpu = (int)run->node.sample->topology.cpus.count - 1;
    known_loop_list loops = {0};

    if (!traffic_pin(cpu, error))
        return false;
    loops_list(&loops);
    judge_uncounted(run, ROLE_CYCLES);
    judge_uncounted(run, ROLE_INSTRUCTIONS);
    for (size_t i = 0; i < loops.count; i++) {
        if (is_counted(run, loops.items[i].role))
            check_loop(run, &loops.items[i], cpu);
    }
    judge_uncounted(run, ROLE_FLOPS);
    free(loops.items);
    return true;
}

static bool check_traffic(struct verification *run, const struct traffic *traffic,
                          enum traffic_kind kind, struct error *error)
{
    struct check check = {kind == TRAFFIC_READ ? "read" : "update", ROLE_MEMORY,
                          .shares[PART_WRITTEN] = kind == TRAFFIC_READ ? 0 : 0.5};
    struct traffic_result result;

    begin(run, ROLE_MEMORY, EVERY_CPU);

    const bool has_run = traffic_run(traffic, kind, &result, error);
    const struct counts counts = end(run);
    if (!has_run)
        return false;
    check.amount = result.bytes;
    note_time(run, result.cpu_ms, result.wall_ms);
    if (is_counted(run, ROLE_MEMORY))
        judge(run, &check, &counts);

    const double gb_per_s = result.bytes / (double)result.wall_ms / 1e6;
    if (gb_per_s > run->peak_gb_per_s)
        run->peak_gb_per_s = gb_per_s;
    return true;
}

static bool check_memory(struct verification *run, struct error *error)
{
    struct traffic traffic = {0};

    judge_uncounted(run, ROLE_MEMORY);
    fflush(stdout);

    const bool has_run =
        traffic_start(&traffic, run->node.reader, &run->node.sample->topology, error) &&
        check_traffic(run, &traffic, TRAFFIC_READ, error) &&
        check_traffic(run, &traffic, TRAFFIC_UPDATE, error);
    traffic_stop(&traffic);
    return has_run || error_wrap(error, "cannot measure the memory");
}

static bool check_all(struct verification *run, struct error *error)
{
    const struct plan *plan = run->node.plan;

    if (plan->set_fault != NULL)
        return error_set(error, "%s", plan->set_fault);
    suspend_collector(run->node.sample->config);
    node_counters_open(&run->node, HARDWARE_ROLES);
    /* A loop is short, so each group is scaled by its own times and not by when it was read. */
    run->node.groups.follows_tasks = true;
    printf("The event set is %s, from %s.\n\n" ROW "RESULT\n", plan->set.name, plan->set.path,
           "ROLE", "LOOP", "EXPECTED", "MEASURED");
    if (!check_cores(run, error) || !check_memory(run, error))
        return false;
    if (run->was_disturbed)
        puts("\nThe node was not idle: checks can fail, and the peak is too low. Run this again.");
    printf("\nThe peak memory bandwidth, for [collector] in gridlog.conf on nodes like this one:\n"
           "peak_mem_gb_per_s = %.1f\n",
           run->peak_gb_per_s);
    fflush(stdout);
    if (run->failed > 0)
        return error_set(error, "%d of %d checks failed; see Verification in gridlogd(8)",
                         run->failed, run->failed + run->passed);
    return run->passed > 0 || error_set(error, "nothing could be checked");
}

bool verify_print(const struct config *config, const char *root, struct error *error)
{
    struct reader reader = {.root = root};
    struct sample sample = {.config = config};
    struct verification run = {
        .node = {.reader = &reader, .sample = &sample, .state = NODE_COUNTERS_AWAKE}};
    void *topology = memory_zeroed(1, source_topology.state_size);

    sample_begin(&sample, ABSENT, ABSENT);
    run.node.plan = plan_make(&reader, config);

    const bool is_verified =
        source_topology.read(topology, &reader, &sample, error) && check_all(&run, error);
    node_counters_close(&run.node);
    plan_free(run.node.plan);
    source_topology.close(topology);
    free(topology);
    sample_release(&sample);
    reader_release(&reader);
    return is_verified;
}
