#include "collector/daemon/verify/traffic.h"

#include <errno.h>
#include <sched.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#include "collector/sampler/scan.h"
#include "lib/base/clock.h"
#include "lib/base/subprocess.h"

#define BLOCK_BYTES (1 << 20)
#define BLOCK_WORDS (BLOCK_BYTES / sizeof(uint64_t))
#define LINE_WORDS (64 / sizeof(uint64_t))
#define RUN_MS SECOND_MS

/* Of each core: far more than its share of the caches. All take at most a quarter of what is free.
 */
#define MOST_BLOCKS 256
#define LEAST_BLOCKS 32

struct order {
    enum traffic_kind kind;
    int64_t until_ms;
};

struct answer {
    int64_t blocks;
    int64_t cpu_ms;
    struct error error; /* its message is empty unless the worker could not start */
};

__attribute__((noinline)) static void loop_read(const volatile uint64_t *block)
{
    for (size_t i = 0; i < BLOCK_WORDS; i += LINE_WORDS)
        (void)block[i];
}

__attribute__((noinline)) static void loop_update(volatile uint64_t *block)
{
    for (size_t i = 0; i < BLOCK_WORDS; i += LINE_WORDS)
        block[i]++;
}

bool traffic_pin(int cpu, struct error *error)
{
    cpu_set_t sets[MAX_CPUS / CPU_SETSIZE] = {0};

    CPU_SET_S(cpu, sizeof sets, sets);
    return sched_setaffinity(0, sizeof sets, sets) == 0 ||
           error_set(error, "cannot run on CPU %d: %s; it needs every core of the node", cpu,
                     strerror(errno));
}

/* The memory is first written on the CPU, so that it comes from that CPU's NUMA node. */
static uint64_t *take_memory(int cpu, size_t size, struct error *error)
{
    if (!traffic_pin(cpu, error))
        return NULL;

    void *memory = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (memory == MAP_FAILED) {
        error_set(error, "cannot take %zu MiB of memory: %s", size >> 20, strerror(errno));
        return NULL;
    }
    madvise(memory, size, MADV_HUGEPAGE);
    return memset(memory, 1, size);
}

static _Noreturn void work(int channel, int cpu, int64_t blocks)
{
    struct answer answer = {0};
    uint64_t *memory = take_memory(cpu, (size_t)blocks * BLOCK_BYTES, &answer.error);
    struct order order;
    int64_t next = 0; /* the block that has been out of the caches for longest */

    while (send(channel, &answer, sizeof answer, MSG_NOSIGNAL) > 0 && memory != NULL &&
           recv(channel, &order, sizeof order, 0) == sizeof order) {
        const clock_t began = clock();

        for (answer.blocks = 0; answer.blocks == 0 || clock_steady_ms() < order.until_ms;
             answer.blocks++, next = (next + 1) % blocks) {
            if (order.kind == TRAFFIC_READ)
                loop_read(memory + (size_t)next * BLOCK_WORDS);
            else
                loop_update(memory + (size_t)next * BLOCK_WORDS);
        }
        answer.cpu_ms = (clock() - began) * SECOND_MS / CLOCKS_PER_SEC;
    }
    _exit(EXIT_SUCCESS);
}

static bool await_answers(const struct traffic *traffic, struct traffic_result *result,
                          struct error *error)
{
    *result = (struct traffic_result){.cpu_ms = INT64_MAX};
    for (size_t i = 0; i < traffic->workers.count; i++) {
        struct answer answer;

        if (recv(traffic->workers.items[i].channel, &answer, sizeof answer, 0) != sizeof answer)
            return error_set(error, "a process was killed, perhaps by a limit on memory");
        if (*answer.error.message != '\0')
            return error_set(error, "%s", answer.error.message);
        result->bytes += (double)answer.blocks * BLOCK_BYTES;
        result->cpu_ms = number_min(result->cpu_ms, answer.cpu_ms);
    }
    return true;
}

static bool is_first_thread(const struct topology *topology, size_t cpu)
{
    const struct cpu_place *place = &topology->cpus.items[cpu];

    return place->online && (place->core == NOT_KNOWN || place->core == (int)cpu);
}

static int64_t find_blocks(const struct reader *reader, const struct topology *topology)
{
    char meminfo[512];
    int64_t available_kib;
    int64_t cores = 0;

    for (size_t cpu = 0; cpu < topology->cpus.count; cpu++)
        cores += is_first_thread(topology, cpu);
    reader_peek(reader, meminfo, sizeof meminfo, "/proc/meminfo");
    scan_keyed(meminfo, 0, (const char *const[]){"MemAvailable:"}, &available_kib, 1);
    return cores > 0 ? number_min(available_kib / 4 / cores / (BLOCK_BYTES / 1024), MOST_BLOCKS)
                     : 0;
}

bool traffic_start(struct traffic *traffic, const struct reader *reader,
                   const struct topology *topology, struct error *error)
{
    const int64_t blocks = find_blocks(reader, topology);

    if (blocks < LEAST_BLOCKS)
        return error_set(error, "it needs %d MiB of available memory for each core",
                         4 * LEAST_BLOCKS);
    for (size_t cpu = 0; cpu < topology->cpus.count; cpu++) {
        struct traffic_worker worker;

        if (!is_first_thread(topology, cpu))
            continue;
        worker.pid =
            subprocess_fork_with_channel(SUBPROCESS_KILL_WITH_PARENT | SUBPROCESS_CLOSE_OTHERS,
                                         &worker.channel, "a memory loop", error);
        if (worker.pid < 0)
            return false;
        if (worker.pid == 0)
            work(worker.channel, (int)cpu, blocks);
        VECTOR_PUSH(&traffic->workers, worker);
    }
    return await_answers(traffic, &(struct traffic_result){0}, error);
}

bool traffic_run(const struct traffic *traffic, enum traffic_kind kind,
                 struct traffic_result *result, struct error *error)
{
    const int64_t began = clock_steady_ms();
    struct order order;

    memset(&order, 0, sizeof order);
    order.kind = kind;
    order.until_ms = began + RUN_MS;
    for (size_t i = 0; i < traffic->workers.count; i++)
        send(traffic->workers.items[i].channel, &order, sizeof order, MSG_NOSIGNAL);
    if (!await_answers(traffic, result, error))
        return false;
    result->wall_ms = clock_steady_ms() - began;
    result->bytes *= kind == TRAFFIC_UPDATE ? 2 : 1;
    return true;
}

/* A worker ends when its channel does. */
void traffic_stop(struct traffic *traffic)
{
    for (size_t i = 0; i < traffic->workers.count; i++)
        close(traffic->workers.items[i].channel);
    for (size_t i = 0; i < traffic->workers.count; i++)
        waitpid(traffic->workers.items[i].pid, NULL, 0);
    free(traffic->workers.items);
}
