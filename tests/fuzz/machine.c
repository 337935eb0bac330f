/*
 * A made-up machine, read by the sources: files under /proc and /sys, with the output of each
 * vendor's tool as tool/NAME. A line "=====" ends an epoch, and the files after it are changes.
 * A file named notice is a message from the SPANK plugin, and events/ has the site's event sets.
 */
#include <stdlib.h>
#include <string.h>

#include "collector/gpu/holders.h"
#include "collector/perf/pmu.h"
#include "collector/sampler/source.h"
#include "collector/sampler/vendor_tool.h"
#include "lib/control/notice.h"
#include "tests/fuzz/fuzz.h"

#define MOST_EPOCHS 4
#define MOST_SOURCES 32

struct machine {
    struct reader reader;
    struct sample sample;
    void *states[MOST_SOURCES];
};

static const char *root;

/* The linker puts these three in the place of those that start and await a process. */
/* NOLINTBEGIN(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp) */
__typeof__(vendor_tool_start) __wrap_tool_start;
__typeof__(vendor_tool_finish) __wrap_tool_finish;
__typeof__(vendor_tool_stop) __wrap_tool_stop;

bool __wrap_tool_start(struct vendor_tool *tool, const char *folder, const char *const *arguments,
                       struct error *error)
{
    char *path = memory_printf("%s/tool/%s", root, arguments[0]);

    *tool = (struct vendor_tool){.name = arguments[0], .input = -1, .output = fopen(path, "re")};
    tool->pid = tool->output != NULL ? INT32_MAX : 0;
    free(path);
    return tool->output != NULL || error_set(error, "%s is not in %s", tool->name, folder);
}

void __wrap_tool_stop(struct vendor_tool *tool)
{
    if (tool->pid != 0)
        fclose(tool->output);
    tool->pid = 0;
}

bool __wrap_tool_finish(struct vendor_tool *tool, struct error *error)
{
    __wrap_tool_stop(tool);
    return !error_set(error, "%s exited with 0", tool->name);
}
/* NOLINTEND(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp) */

/* These would hand made-up figures to the real kernel or driver. Their parsers are called below. */
static bool is_left_out(const struct source *source)
{
    return strcmp(source->name, "counters") == 0 || strcmp(source->name, "gpu") == 0;
}

static void put(void *context, struct record *record)
{
    (void)context;
    fuzz_check_record(record);
}

static void count_task(void *context, const struct finished_task *task)
{
    (void)context;
    REQUIRE(task->duration_ms >= 0, "a finished task's duration");
}

static void announce(void *announcer, struct node_job *job, enum job_event event)
{
    const struct machine *machine = announcer;

    for (size_t i = 0; sources[i] != NULL; i++) {
        if (!is_left_out(sources[i]) && sources[i]->follow_job != NULL)
            sources[i]->follow_job(machine->states[i], job, event);
    }
}

static void give_notice(struct machine *machine)
{
    struct packet packet;
    struct message message;
    struct notice notice;
    struct error error;

    reader_peek(&machine->reader, packet.bytes, sizeof packet.bytes, "/notice");
    packet.length = strcspn(packet.bytes, "\n");
    if (!message_parse(&message, &packet, &error) || !notice_unpack(&notice, &message, &error))
        return;
    for (size_t i = 0; sources[i] != NULL; i++) {
        if (!is_left_out(sources[i]) && sources[i]->take_notice != NULL)
            sources[i]->take_notice(machine->states[i], &notice);
    }
}

static void read_source(struct machine *machine, const struct source *source, void *state)
{
    struct error error;

    if (is_left_out(source) || (source->is_present && !source->is_present(&machine->reader)))
        return;
    if (source->tend != NULL && machine->sample.span != ABSENT)
        source->tend(state, &machine->reader);
    if (source->read(state, &machine->reader, &machine->sample, &error))
        source->show(state, &machine->sample);
    else
        source_reset(source, state);
}

static void find_holders(const struct machine *machine)
{
    struct holders holders = {0};
    struct record line;

    for (size_t i = 0; i < machine->sample.jobs.count; i++)
        VECTOR_PUSH(&holders.list, (struct holder){.job = machine->sample.jobs.items[i]});
    holders_see_process(&holders, &machine->reader, 0, 50);
    record_init(&line, &kind_gpu);
    holders_describe(&holders, 0, 0, &line);
    free(holders.list.items);
}

static void read_events(const struct reader *reader)
{
    char folder[PATH_MAX];
    struct cpu_identity cpu;
    struct event_set set;
    struct error error;
    event_code_list codes = {0};

    if (!reader_exists(reader, "/events"))
        return;
    cpu_identify(&cpu, reader);
    if (!event_set_choose(&set, "", reader_path(reader, folder, "/events"), &cpu, &error))
        return;
    for (size_t i = 0; i < set.count; i++) {
        const size_t before = codes.count;

        if (pmu_encode(reader, &set.events[i], &codes, &error))
            REQUIRE(codes.count > before, set.events[i].name);
    }
    free(codes.items);
}

static void take_sample(struct machine *machine, int epoch)
{
    struct sample *sample = &machine->sample;

    sample_begin(sample, clock_wall_ms(), epoch > 0 ? MINUTE_MS : ABSENT);
    for (size_t i = 0; sources[i] != NULL; i++)
        read_source(machine, sources[i], machine->states[i]);
    find_holders(machine);
    for (size_t i = 0; sources[i] != NULL; i++) {
        if (!is_left_out(sources[i]) && sources[i]->conclude != NULL)
            sources[i]->conclude(machine->states[i], sample);
    }
    record_set(&sample->node, NODE_EPOCH, MINUTE_MS);
    sample_put(sample, &sample->node);
    for (size_t i = 0; i < sample->sockets.count; i++)
        sample_put(sample, &sample->sockets.items[i]);
    for (size_t i = 0; i < sample->jobs.count; i++)
        sample_put_job(sample, sample->jobs.items[i]);
    give_notice(machine);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct piece rest = {(const char *)data, size};
    struct machine machine = {.reader.root = root = fuzz_fresh_folder()};
    char control[CONFIG_TEXT_SIZE];
    struct config config;
    struct error error;
    struct piece files;

    REQUIRE(config_read(&config, "/dev/null", &error), error.message);
    snprintf(control, sizeof control, "%s/control", root);
    config.control = control;
    machine.sample = (struct sample){.config = &config,
                                     .put = put,
                                     .count_task = count_task,
                                     .announce = announce,
                                     .announcer = &machine};
    for (size_t i = 0; sources[i] != NULL; i++)
        machine.states[i] = memory_zeroed(1, sources[i]->state_size);
    for (int epoch = 0; epoch < MOST_EPOCHS && fuzz_split(&rest, "=====\n", &files); epoch++) {
        fuzz_write_files(files);
        take_sample(&machine, epoch);
    }
    read_events(&machine.reader);
    for (size_t i = 0; sources[i] != NULL; i++) {
        sources[i]->close(machine.states[i]);
        free(machine.states[i]);
    }
    sample_release(&machine.sample);
    reader_release(&machine.reader);
    return 0;
}
