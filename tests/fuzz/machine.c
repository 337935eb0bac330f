/*
 * A made-up machine, read by the sources: files under /proc and /sys, with the output of each
 * vendor's tool as tool/NAME. A line "=====" ends an epoch, and the files after it are changes.
 * A file named notice is a message from the SPANK plugin, and events/ has the site's event sets.
 */
#include <stdlib.h>
#include <string.h>

#include "collector/gpu/amd_metrics.h"
#include "collector/gpu/amd_topology.h"
#include "collector/gpu/holders.h"
#include "collector/jobs/job_table.h"
#include "collector/perf/pmu.h"
#include "collector/sampler/sampler.h"
#include "collector/sampler/vendor_tool.h"
#include "tests/fuzz/fuzz.h"

#define MOST_EPOCHS 4
#define MOST_SOURCES 32

/* It stands in for the real one, which would read some sources in child processes. */
struct sampler {
    struct reader reader;
    struct sample sample;
    void *states[MOST_SOURCES];
};

static const char *root;

/* The linker puts these three in the place of those that start and await a process. */
/* NOLINTBEGIN(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp) */
__typeof__(vendor_tool_start) __wrap_vendor_tool_start;
__typeof__(vendor_tool_finish) __wrap_vendor_tool_finish;
__typeof__(vendor_tool_stop) __wrap_vendor_tool_stop;

bool __wrap_vendor_tool_start(struct vendor_tool *tool, const char *folder,
                              const char *const *arguments, struct error *error)
{
    char *path = memory_printf("%s/tool/%s", root, arguments[0]);

    *tool = (struct vendor_tool){.name = arguments[0], .input = -1, .output = fopen(path, "re")};
    tool->pid = tool->output != NULL ? INT32_MAX : 0;
    free(path);
    return tool->output != NULL || error_set(error, "%s is not in %s", tool->name, folder);
}

void __wrap_vendor_tool_stop(struct vendor_tool *tool)
{
    if (tool->pid != 0)
        fclose(tool->output);
    tool->pid = 0;
}

bool __wrap_vendor_tool_finish(struct vendor_tool *tool, struct error *error)
{
    __wrap_vendor_tool_stop(tool);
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

bool sampler_ask_for_sample(struct sampler *sampler)
{
    (void)sampler;
    return false;
}

void sampler_announce_job(struct sampler *sampler, struct node_job *job, enum job_event event)
{

    for (size_t i = 0; sources[i] != NULL; i++) {
        if (!is_left_out(sources[i]) && sources[i]->follow_job != NULL)
            sources[i]->follow_job(sampler->states[i], job, event);
    }
}

static void give_notice(struct sampler *sampler)
{
    struct packet packet;
    struct message message;
    struct notice notice;
    struct error error;

    reader_peek(&sampler->reader, packet.bytes, sizeof packet.bytes, "/notice");
    packet.length = strcspn(packet.bytes, "\n");
    if (!message_parse(&message, &packet, &error) || !notice_unpack(&notice, &message, &error))
        return;
    if (sampler->sample.job_table != NULL)
        job_table_take_notice(sampler->sample.job_table, &notice);
    REQUIRE(sampler->sample.tasks.duration_ms >= 0, "the durations of finished tasks");
}

static void read_source(struct sampler *sampler, const struct source *source, void *state)
{
    struct error error;

    if (is_left_out(source) || (source->find_missing && source->find_missing(&sampler->reader)))
        return;
    if (source->poll != NULL && sampler->sample.span != ABSENT)
        source->poll(state, &sampler->reader);
    if (!source->read(state, &sampler->reader, &sampler->sample, &error))
        source_reset(source, state);
    else if (source->show != NULL)
        source->show(state);
}

static void find_holders(const struct sampler *sampler)
{
    struct holders holders = {0};
    struct amd_gpu gpus[GPUS_MAX];
    struct record line;

    if (amd_has_card(&sampler->reader))
        amd_find_gpus(&sampler->reader, gpus);
    for (size_t i = 0; i < sampler->sample.jobs.count; i++)
        VECTOR_PUSH(&holders.list, (struct holder){.job = sampler->sample.jobs.items[i]});
    holders_see_process(&holders, &sampler->reader, 1, 50);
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

static void take_sample(struct sampler *sampler, int epoch)
{
    struct sample *sample = &sampler->sample;

    sample_begin(sample, clock_wall_ms(), epoch > 0 ? MINUTE_MS : ABSENT);
    for (size_t i = 0; sources[i] != NULL; i++)
        read_source(sampler, sources[i], sampler->states[i]);
    find_holders(sampler);
    for (size_t i = 0; sources[i] != NULL; i++) {
        if (!is_left_out(sources[i]) && sources[i]->finish != NULL)
            sources[i]->finish(sampler->states[i], sample);
    }
    record_set(&sample->node, NODE_EPOCH, MINUTE_MS);
    sample_put(sample, &sample->node);
    for (size_t i = 0; i < sample->sockets.count; i++)
        sample_put(sample, &sample->sockets.items[i]);
    for (size_t i = 0; i < sample->jobs.count; i++)
        sample_put_job(sample, sample->jobs.items[i]);
    give_notice(sampler);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct piece rest = {(const char *)data, size};
    struct sampler sampler = {.reader.root = root = fuzz_fresh_folder()};
    char control[CONFIG_TEXT_SIZE];
    struct config config;
    struct error error;
    struct piece files;

    REQUIRE(config_read(&config, "/dev/null", &error), error.message);
    snprintf(control, sizeof control, "%s/control", root);
    config.control = control;
    sampler.sample = (struct sample){.config = &config, .put = put, .sampler = &sampler};
    for (size_t i = 0; sources[i] != NULL; i++)
        sampler.states[i] = memory_zeroed(1, sources[i]->state_size);
    for (int epoch = 0; epoch < MOST_EPOCHS && fuzz_split(&rest, "=====\n", &files); epoch++) {
        fuzz_write_files(files);
        take_sample(&sampler, epoch);
    }
    read_events(&sampler.reader);
    amd_metrics_parse(data, size);
    for (size_t i = 0; sources[i] != NULL; i++) {
        sources[i]->close(sampler.states[i]);
        free(sampler.states[i]);
    }
    sample_release(&sampler.sample);
    reader_release(&sampler.reader);
    return 0;
}
