/* Which CPUs are online, and their cores and sockets. An epoch reads only the list of CPUs. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "collector/sampler/source.h"

#define CPU_PATH "/sys/devices/system/cpu"
#define ONLINE_PATH CPU_PATH "/online"
#define MODEL_MAX 48

struct size {
    int64_t cpus;
    int64_t cores; /* ABSENT if any CPU's core is not known */
};

struct survey {
    struct kept_file file;
    struct sample *sample; /* whose topology this keeps */
    char *online;          /* the list that was surveyed */
    char model[MODEL_MAX + 1];
    struct size node;
    VECTOR(struct size) sockets;
    bool sockets_known;
};

/* The value on the first line like `key<blanks>: value`, or NULL. */
static const char *find_value(const char *cpuinfo, const char *key)
{
    for (; *cpuinfo != '\0'; cpuinfo = scan_next_line(cpuinfo)) {
        const char *cursor = cpuinfo;

        if (scan_prefix(&cursor, key) && cursor[strspn(cursor, " \t")] == ':')
            return cursor + strspn(cursor, " \t:");
    }
    return NULL;
}

/* x86 and POWER give a name; Arm gives only the numbers of its maker and part. */
static void parse_model(char model[MODEL_MAX + 1], const char *cpuinfo)
{
    const char *name = find_value(cpuinfo, "model name");
    const char *maker = find_value(cpuinfo, "CPU implementer");
    const char *part = find_value(cpuinfo, "CPU part");
    size_t used = 0;

    if (name == NULL && maker != NULL && part != NULL) {
        snprintf(model, MODEL_MAX + 1, "Arm %.4s:%.5s", maker, part);
        return;
    }
    if (name == NULL)
        name = find_value(cpuinfo, "cpu");
    while (name != NULL && *name != '\0' && *name != '\n' && used < MODEL_MAX) {
        if (scan_prefix(&name, "(R)") || scan_prefix(&name, "(TM)"))
            continue;
        if (*name != ' ' || strchr(" \n", name[1]) == NULL)
            model[used++] = *name;
        name++;
    }
    model[used] = '\0';
}

static int64_t peek_number(const struct reader *reader, int64_t cpu, const char *name)
{
    char text[32];
    const char *cursor = text;

    reader_peek(reader, text, sizeof text, CPU_PATH "/cpu%d/topology/%s", (int)cpu, name);
    return scan_number(&cursor);
}

static int socket_for(struct survey *survey, int64_t package_id)
{
    struct topology *topology = &survey->sample->topology;
    size_t socket = 0;

    if (package_id == ABSENT || package_id > INT32_MAX)
        return NOT_KNOWN;
    while (socket < topology->package_ids.count &&
           topology->package_ids.items[socket] != package_id)
        socket++;
    if (socket == topology->package_ids.count) {
        VECTOR_PUSH(&topology->package_ids, package_id);
        VECTOR_PUSH(&survey->sockets, (struct size){0});
    }
    return (int)socket;
}

static void count_cpu(struct size *size, int64_t new_cores)
{
    size->cpus++;
    size->cores = amount_add(size->cores, new_cores);
}

/* A core goes by its first thread, since core_id repeats between the dies of a package. */
static void add_cpu(struct survey *survey, const struct reader *reader, int64_t cpu,
                    bool core_seen[MAX_CPUS])
{
    struct topology *topology = &survey->sample->topology;
    const int socket = socket_for(survey, peek_number(reader, cpu, "physical_package_id"));
    const int64_t sibling = peek_number(reader, cpu, "thread_siblings_list");
    const int core = sibling >= 0 && sibling < MAX_CPUS ? (int)sibling : NOT_KNOWN;
    const int64_t new_cores = core == NOT_KNOWN ? ABSENT : !core_seen[core];

    while (topology->cpus.count <= (size_t)cpu)
        VECTOR_PUSH(&topology->cpus, (struct cpu_place){.socket = NOT_KNOWN, .core = NOT_KNOWN});
    topology->cpus.items[cpu] = (struct cpu_place){.online = true, .socket = socket, .core = core};
    if (core != NOT_KNOWN)
        core_seen[core] = true;
    count_cpu(&survey->node, new_cores);
    if (socket == NOT_KNOWN)
        survey->sockets_known = false;
    else
        count_cpu(&survey->sockets.items[socket], new_cores);
}

static void forget(struct survey *survey)
{
    struct topology *topology = &survey->sample->topology;

    topology->version++;
    topology->cpus.count = topology->package_ids.count = survey->sockets.count = 0;
    sample_begin_sockets(survey->sample);
    survey->node = (struct size){0};
    free(survey->online);
}

static bool take_survey(struct survey *survey, const struct reader *reader, const char *online,
                        struct error *error)
{
    bool core_seen[MAX_CPUS] = {false};
    char cpuinfo[1024];

    forget(survey);
    survey->online = memory_copy_text(online);
    survey->sockets_known = true;
    for (int64_t first, last, next = 0; scan_range(&online, &first, &last); next = last + 1) {
        if (last >= MAX_CPUS)
            return error_set(error, "%s" ONLINE_PATH " is past the limit of %d CPUs", reader->root,
                             MAX_CPUS);
        if (first < next)
            return reader_reject(reader, ONLINE_PATH, "a rising list of CPUs", error);
        for (int64_t cpu = first; cpu <= last; cpu++)
            add_cpu(survey, reader, cpu, core_seen);
    }
    sample_begin_sockets(survey->sample);
    reader_peek(reader, cpuinfo, sizeof cpuinfo, "/proc/cpuinfo");
    parse_model(survey->model, cpuinfo);
    return survey->node.cpus > 0 || reader_reject(reader, ONLINE_PATH, "a list of CPUs", error);
}

static int64_t socket_count(const struct survey *survey)
{
    return survey->sockets_known ? (int64_t)survey->sockets.count : ABSENT;
}

static bool read_topology(void *state, struct reader *reader, struct sample *sample,
                          struct error *error)
{
    struct survey *survey = state;
    const char *online = reader_read_piece(reader, &survey->file, ONLINE_PATH, error);

    if (online == NULL)
        return false;
    survey->sample = sample;
    if ((survey->online == NULL || strcmp(online, survey->online) != 0) &&
        !take_survey(survey, reader, online, error))
        return false;
    record_set_text(&sample->node, NODE_CPU_MODEL, survey->model);
    record_set(&sample->node, NODE_SOCKETS, socket_count(survey));
    record_set(&sample->node, NODE_CORES, survey->node.cores);
    record_set(&sample->node, NODE_CPUS, survey->node.cpus);
    for (size_t i = 0; i < survey->sockets.count; i++) {
        record_set(&sample->sockets.items[i], SOCKET_CORES, survey->sockets.items[i].cores);
        record_set(&sample->sockets.items[i], SOCKET_CPUS, survey->sockets.items[i].cpus);
    }
    return true;
}

static void show_topology(const void *state, const struct sample *sample)
{
    const struct survey *survey = state;
    char *online = memory_printf("%.*s", (int)strcspn(survey->online, "\n"), survey->online);

    source_show_text(survey->model, "topology.model");
    source_show_text(online, "topology.online");
    source_show(socket_count(survey), "topology.sockets");
    source_show(survey->node.cores, "topology.cores");
    source_show(survey->node.cpus, "topology.cpus");
    for (size_t i = 0; i < survey->sockets.count; i++) {
        const int id = (int)sample->topology.package_ids.items[i];

        source_show(survey->sockets.items[i].cores, "topology.socket%d.cores", id);
        source_show(survey->sockets.items[i].cpus, "topology.socket%d.cpus", id);
    }
    free(online);
}

static void close_topology(void *state)
{
    struct survey *survey = state;

    if (survey->sample != NULL)
        forget(survey);
    free(survey->sockets.items);
    kept_file_close(&survey->file);
}

const struct source source_topology = {
    .name = "topology",
    .place = SOURCE_IN_LOOP,
    .state_size = sizeof(struct survey),
    .read = read_topology,
    .show = show_topology,
    .close = close_topology,
};
