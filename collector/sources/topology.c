/* Which CPUs are online, and their cores and sockets. An epoch reads only the list of CPUs. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "collector/sampler/source.h"

#define CPU_PATH "/sys/devices/system/cpu"
#define ONLINE_PATH CPU_PATH "/online"
#define PLACE_PATH CPU_PATH "/cpu%d/topology/"
#define MODEL_MAX 48

struct size {
    int64_t cpus;
    int64_t cores; /* ABSENT if any CPU's core is not known */
};

struct topology_state {
    struct kept_file file;
    struct sample *sample; /* whose topology this keeps */
    char *online;          /* the list that was read last */
    char model[MODEL_MAX + 1];
    struct size node;
    VECTOR(struct size) sockets;
    bool sockets_known;
};

/* x86 and POWER give a name; Arm gives only the numbers of its maker and part. */
static void parse_model(char model[MODEL_MAX + 1], const char *cpuinfo)
{
    const char *name = scan_value(cpuinfo, "model name");
    const char *maker = scan_value(cpuinfo, "CPU implementer");
    const char *part = scan_value(cpuinfo, "CPU part");
    size_t used = 0;

    if (*name == '\0' && *maker != '\0' && *part != '\0') {
        snprintf(model, MODEL_MAX + 1, "Arm %.4s:%.5s", maker, part);
        return;
    }
    if (*name == '\0')
        name = scan_value(cpuinfo, "cpu");
    while (*name != '\0' && *name != '\n' && used < MODEL_MAX) {
        if (scan_prefix(&name, "(R)") || scan_prefix(&name, "(TM)"))
            continue;
        if (*name != ' ' || strchr(" \n", name[1]) == NULL)
            model[used++] = *name;
        name++;
    }
    model[used] = '\0';
}

static int socket_for(struct topology_state *source, int64_t package_id)
{
    struct topology *topology = &source->sample->topology;
    size_t socket = 0;

    if (package_id == ABSENT || package_id > INT32_MAX)
        return NOT_KNOWN;
    while (socket < topology->package_ids.count &&
           topology->package_ids.items[socket] != package_id)
        socket++;
    if (socket == topology->package_ids.count) {
        VECTOR_PUSH(&topology->package_ids, package_id);
        VECTOR_PUSH(&source->sockets, (struct size){0});
    }
    return (int)socket;
}

static void count_cpu(struct size *size, int64_t new_cores)
{
    size->cpus++;
    size->cores = amount_add(size->cores, new_cores);
}

/* A core goes by its first thread, since core_id repeats between the dies of a package. */
static void add_cpu(struct topology_state *source, const struct reader *reader, int64_t cpu,
                    bool core_seen[MAX_CPUS])
{
    struct topology *topology = &source->sample->topology;
    const int socket =
        socket_for(source, reader_peek_number(reader, PLACE_PATH "physical_package_id", (int)cpu));
    const int64_t sibling = reader_peek_number(reader, PLACE_PATH "thread_siblings_list", (int)cpu);
    const int core = sibling >= 0 && sibling < MAX_CPUS ? (int)sibling : NOT_KNOWN;
    const int64_t new_cores = core == NOT_KNOWN ? ABSENT : !core_seen[core];

    while (topology->cpus.count <= (size_t)cpu)
        VECTOR_PUSH(&topology->cpus, (struct cpu_place){.socket = NOT_KNOWN, .core = NOT_KNOWN});
    topology->cpus.items[cpu] = (struct cpu_place){.online = true, .socket = socket, .core = core};
    if (core != NOT_KNOWN)
        core_seen[core] = true;
    count_cpu(&source->node, new_cores);
    if (socket == NOT_KNOWN)
        source->sockets_known = false;
    else
        count_cpu(&source->sockets.items[socket], new_cores);
}

static void forget(struct topology_state *source)
{
    struct topology *topology = &source->sample->topology;

    topology->version++;
    topology->cpus.count = topology->package_ids.count = source->sockets.count = 0;
    sample_begin_sockets(source->sample);
    source->node = (struct size){0};
    free(source->online);
}

static bool read_cpus(struct topology_state *source, const struct reader *reader,
                      const char *online, struct error *error)
{
    bool core_seen[MAX_CPUS] = {false};
    char cpuinfo[1024];

    forget(source);
    source->online = memory_copy_text(online);
    source->sockets_known = true;
    for (int64_t first, last, next = 0; scan_range(&online, &first, &last); next = last + 1) {
        if (last >= MAX_CPUS)
            return error_set(error, "%s" ONLINE_PATH " is past the limit of %d CPUs", reader->root,
                             MAX_CPUS);
        if (first < next)
            return reader_reject(reader, ONLINE_PATH, "a rising list of CPUs", error);
        for (int64_t cpu = first; cpu <= last; cpu++)
            add_cpu(source, reader, cpu, core_seen);
    }
    sample_begin_sockets(source->sample);
    reader_peek(reader, cpuinfo, sizeof cpuinfo, "/proc/cpuinfo");
    parse_model(source->model, cpuinfo);
    return source->node.cpus > 0 || reader_reject(reader, ONLINE_PATH, "a list of CPUs", error);
}

static int64_t socket_count(const struct topology_state *source)
{
    return source->sockets_known ? (int64_t)source->sockets.count : ABSENT;
}

static bool read_topology(void *state, struct reader *reader, struct sample *sample,
                          struct error *error)
{
    struct topology_state *source = state;
    const char *online = reader_read_piece(reader, &source->file, ONLINE_PATH, error);

    if (online == NULL)
        return false;
    source->sample = sample;
    if ((source->online == NULL || strcmp(online, source->online) != 0) &&
        !read_cpus(source, reader, online, error))
        return false;
    record_set_text(&sample->node, NODE_CPU_MODEL, source->model);
    record_set(&sample->node, NODE_SOCKETS, socket_count(source));
    record_set(&sample->node, NODE_CORES, source->node.cores);
    record_set(&sample->node, NODE_CPUS, source->node.cpus);
    for (size_t i = 0; i < source->sockets.count; i++) {
        record_set(&sample->sockets.items[i], SOCKET_CORES, source->sockets.items[i].cores);
        record_set(&sample->sockets.items[i], SOCKET_CPUS, source->sockets.items[i].cpus);
    }
    return true;
}

static void show_topology(const void *state)
{
    const struct topology_state *source = state;
    char *online = memory_printf("%.*s", (int)strcspn(source->online, "\n"), source->online);

    source_show_text(source->model, "topology.model");
    source_show_text(online, "topology.online");
    source_show(socket_count(source), "topology.sockets");
    source_show(source->node.cores, "topology.cores");
    source_show(source->node.cpus, "topology.cpus");
    for (size_t i = 0; i < source->sockets.count; i++) {
        const int id = (int)source->sample->topology.package_ids.items[i];

        source_show(source->sockets.items[i].cores, "topology.socket%d.cores", id);
        source_show(source->sockets.items[i].cpus, "topology.socket%d.cpus", id);
    }
    free(online);
}

static void close_topology(void *state)
{
    struct topology_state *source = state;

    if (source->sample != NULL)
        forget(source);
    free(source->sockets.items);
    kept_file_close(&source->file);
}

const struct source source_topology = {
    .name = "topology",
    .place = SOURCE_IN_LOOP,
    .provides = SOURCE_TOPOLOGY,
    .state_size = sizeof(struct topology_state),
    .read = read_topology,
    .show = show_topology,
    .close = close_topology,
};
