/* Builds a frame of the live stream from the store. It names no user, account or job. */
#include <inttypes.h>
#include <stdio.h>
#include <stdio_ext.h>
#include <stdlib.h>

#include "lib/record/kinds/node.h"
#include "lib/store/read/acl.h"
#include "lib/store/read/newest.h"
#include "lib/store/read/ticks.h"
#include "query/api/reply.h"
#include "query/serve/stream.h"

#define FRAME_VERSION 1

static const int topology[] = {NODE_MACHINE, NODE_CPU_MODEL,  NODE_SOCKETS,        NODE_CORES,
                               NODE_CPUS,    NODE_NUMA_NODES, NODE_MEM_TOTAL_BYTES};
static const int figures[] = {
    NODE_CPU_BUSY_PCT, NODE_LOAD1,  NODE_THREADS,      NODE_THREADS_RUNNING, NODE_MEM_USED_BYTES,
    NODE_JOBS,         NODE_GFLOPS, NODE_MEM_GB_PER_S, NODE_POWER_W,         NODE_GPU_BUSY_PCT};

/* A frame is written as text, since a JSON tree of 10,000 hosts costs more than reading them. */
struct frame_builder {
    struct store *store;
    int64_t now;
    const char *cluster;
    FILE *hosts;
    size_t host_count;
    struct grid_counts counts;
    bool is_stale;

    /* Over the hosts that are online. */
    int64_t threads, memory, cpus;
    wide_int busy;
};

static void put_number(FILE *out, const char *key, int64_t number, int decimals)
{
    char digits[NUMBER_TEXT_SIZE] = "null";

    if (number != ABSENT)
        number_format(digits, number, decimals);
    fputs(",\"", out);
    fputs(key, out);
    fputs("\":", out);
    fputs(digits, out);
}

static void put_text(FILE *out, const char *key, const char *text)
{
    json_object *quoted = reply_text(text);

    fprintf(out, ",\"%s\":%s", key,
            json_object_to_json_string_ext(quoted, JSON_C_TO_STRING_NOSLASHESCAPE));
    json_object_put(quoted);
}

static void put_fields(FILE *out, const struct record *sample, const int *fields, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        const struct field *field = &kind_node.fields[fields[i]];

        if (field->is_text)
            put_text(out, field->name, sample != NULL ? sample->values[fields[i]].text : NULL);
        else
            put_number(out, field->name, sample != NULL ? record_get(sample, fields[i]) : ABSENT,
                       field->decimals);
    }
}

static void add_up(int64_t *sum, int64_t value)
{
    if (value != ABSENT)
        *sum = *sum == ABSENT ? value : *sum + number_min(value, INT64_MAX - *sum);
}

static void count_host(struct frame_builder *builder, const struct record *sample)
{
    const int64_t busy = record_get(sample, NODE_CPU_BUSY_PCT);
    const int64_t cpus = record_get(sample, NODE_CPUS);

    add_up(&builder->threads, record_get(sample, NODE_THREADS));
    add_up(&builder->memory, record_get(sample, NODE_MEM_USED_BYTES));
    if (busy != ABSENT && cpus != ABSENT) {
        add_up(&builder->cpus, cpus);
        builder->busy += (wide_int)busy * cpus;
    }
}

static bool add_host(void *context, int64_t host, const struct record *sample)
{
    struct frame_builder *builder = context;
    const bool is_online =
        builder->now - sample->at <= record_heartbeat_timeout(record_get(sample, NODE_EPOCH));
    FILE *out = builder->hosts;

    (void)host;
    fprintf(out, "%s{\"ts\":%" PRId64 ",\"online\":%s", builder->host_count++ > 0 ? "," : "",
            sample->at, is_online ? "true" : "false");
    put_text(out, "cluster", builder->cluster);
    put_text(out, "host_id", sample->host);
    put_fields(out, sample, topology, COUNT_OF(topology));
    put_fields(out, is_online ? sample : NULL, figures, COUNT_OF(figures));
    fputc('}', out);
    if (is_online)
        count_host(builder, sample);
    return true;
}

static void add_hosts(struct frame_builder *builder, int64_t cluster)
{
    grid_hosts all = {0}, shown = {0};

    grid_read_hosts(builder->store, cluster, &all);
    grid_read_states(builder->store, &all, builder->now);
    for (size_t i = 0; i < all.count; i++) {
        if (all.items[i].state < GRID_HOST_RETIRED)
            VECTOR_PUSH(&shown, all.items[i]);
    }
    newest_visit(builder->store, &kind_node, &shown, builder->now, add_host, builder);
    free(shown.items);
    grid_free_hosts(&all);
}

static void add_clusters(struct frame_builder *builder)
{
    grid_clusters clusters = {0};

    grid_read_clusters(builder->store, &clusters);
    for (size_t i = 0; i < clusters.count; i++) {
        const int64_t id = clusters.items[i].id;
        const struct tick_newest newest = ticks_find_newest(builder->store, id, builder->now);

        builder->cluster = clusters.items[i].name;
        builder->is_stale &= newest.at == ABSENT || newest.is_stale;
        grid_add_changes(builder->store, id, 0, builder->now + 1, &builder->counts);
        add_hosts(builder, id);
    }
    grid_free_clusters(&clusters);
}

/* If the store could not be read, the frame has no figures and no hosts. */
static void put_frame(FILE *out, const struct frame_builder *builder, const char *hosts,
                      bool is_sound, int64_t elapsed_ms)
{
    const int64_t busy =
        builder->cpus != ABSENT ? number_divide(builder->busy, builder->cpus) : ABSENT;

    fprintf(out, "{\"version\":%d", FRAME_VERSION);
    put_number(out, "ts", builder->now, 0);
    put_number(out, "elapsed_seconds", elapsed_ms, 3);
    fprintf(out, ",\"stale\":%s", !is_sound || builder->is_stale ? "true" : "false");
    for (int i = 0; i < GRID_COUNTER_COUNT; i++)
        put_number(out, grid_counter_names[i], is_sound ? builder->counts.of[i] : ABSENT, 0);
    put_number(out, "threads", is_sound ? builder->threads : ABSENT, 0);
    put_number(out, "cpu_busy_pct", is_sound ? busy : ABSENT, 2);
    put_number(out, "mem_used_bytes", is_sound ? builder->memory : ABSENT, 0);
    fprintf(out, ",\"hosts\":[%s]}\n", is_sound ? hosts : "");
}

bool frame_build(char **text, size_t *length, const char *db, int64_t elapsed_ms,
                 struct error *error)
{
    static const acl_grants nobody;
    struct frame_builder builder = {.store = store_open(db, STORE_READ, error),
                                    .is_stale = true,
                                    .threads = ABSENT,
                                    .memory = ABSENT,
                                    .cpus = ABSENT};
    char *hosts;
    size_t hosts_length;

    builder.now = clock_wall_ms();
    builder.hosts = memory_check(open_memstream(&hosts, &hosts_length));
    __fsetlocking(builder.hosts, FSETLOCKING_BYCALLER);
    if (builder.store != NULL) {
        acl_narrow(builder.store, &nobody);
        add_clusters(&builder);
    }
    fclose(builder.hosts);

    const bool is_sound = builder.store != NULL && store_check(builder.store, error);
    FILE *out = memory_check(open_memstream(text, length));
    put_frame(out, &builder, memory_check(hosts), is_sound, elapsed_ms);
    fclose(out);
    memory_check(*text);
    free(hosts);
    store_close(builder.store);
    return is_sound;
}
