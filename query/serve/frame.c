#include "query/serve/frame.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdio_ext.h>
#include <stdlib.h>
#include <string.h>

#include "lib/record/kinds/node.h"
#include "lib/store/read/acl.h"
#include "lib/store/read/newest.h"
#include "lib/store/read/ticks.h"
#include "query/api/reply.h"

#define FRAME_VERSION 1

static const int topology[] = {NODE_MACHINE, NODE_CPU_MODEL,  NODE_SOCKETS,        NODE_CORES,
                               NODE_CPUS,    NODE_NUMA_NODES, NODE_MEM_TOTAL_BYTES};
static const int figures[] = {
    NODE_CPU_BUSY_PCT, NODE_LOAD1,  NODE_THREADS,      NODE_THREADS_RUNNING, NODE_MEM_USED_BYTES,
    NODE_JOBS,         NODE_GFLOPS, NODE_MEM_GB_PER_S, NODE_POWER_W,         NODE_GPU_BUSY_PCT};

/* Hosts are written as text: a tree of 10,000 would cost more than reading them. */
struct drawing {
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

static void put_value(FILE *out, const char *key, const struct field *field, struct value value)
{
    char digits[NUMBER_TEXT_SIZE] = "null";
    json_object *text = reply_text(value.text);

    if (!field->is_text && value.number != ABSENT)
        number_format(digits, value.number, field->decimals);
    fputs(",\"", out);
    fputs(key, out);
    fputs("\":", out);
    fputs(text != NULL ? json_object_to_json_string_ext(text, JSON_C_TO_STRING_NOSLASHESCAPE)
                       : digits,
          out);
    json_object_put(text);
}

static void put_fields(FILE *out, const struct record *sample, const int *fields, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        const struct field *field = &kind_node.fields[fields[i]];

        put_value(out, field->name, field,
                  sample != NULL ? sample->values[fields[i]] : (struct value){.number = ABSENT});
    }
}

static void add_up(int64_t *sum, int64_t value)
{
    if (value != ABSENT)
        *sum = *sum == ABSENT ? value : *sum + number_min(value, INT64_MAX - *sum);
}

static void count_host(struct drawing *drawing, const struct record *sample)
{
    const int64_t busy = record_get(sample, NODE_CPU_BUSY_PCT);
    const int64_t cpus = record_get(sample, NODE_CPUS);

    add_up(&drawing->threads, record_get(sample, NODE_THREADS));
    add_up(&drawing->memory, record_get(sample, NODE_MEM_USED_BYTES));
    if (busy != ABSENT && cpus != ABSENT) {
        add_up(&drawing->cpus, cpus);
        drawing->busy += (wide_int)busy * cpus;
    }
}

static bool draw_host(void *context, int64_t host, const struct record *sample)
{
    struct drawing *drawing = context;
    const struct field *name = &kind_node.fields[NODE_MACHINE];
    const bool is_online =
        drawing->now - sample->at <= record_patience(record_get(sample, NODE_EPOCH));
    FILE *out = drawing->hosts;

    (void)host;
    fprintf(out, "%s{\"ts\":%" PRId64 ",\"online\":%s", drawing->host_count++ > 0 ? "," : "",
            sample->at, is_online ? "true" : "false");
    put_value(out, "cluster", name, (struct value){.text = drawing->cluster});
    put_value(out, "host_id", name, (struct value){.text = sample->host});
    put_fields(out, sample, topology, COUNT_OF(topology));
    put_fields(out, is_online ? sample : NULL, figures, COUNT_OF(figures));
    fputc('}', out);
    if (is_online)
        count_host(drawing, sample);
    return true;
}

static void draw_hosts(struct drawing *drawing, int64_t cluster)
{
    grid_hosts all = {0}, shown = {0};

    grid_read_hosts(drawing->store, cluster, &all);
    grid_read_states(drawing->store, &all, drawing->now);
    for (size_t i = 0; i < all.count; i++) {
        if (all.items[i].state < GRID_HOST_RETIRED)
            VECTOR_PUSH(&shown, all.items[i]);
    }
    newest_visit(drawing->store, &kind_node, &shown, drawing->now, draw_host, drawing);
    free(shown.items);
    grid_free_hosts(&all);
}

static void draw_clusters(struct drawing *drawing)
{
    grid_clusters clusters = {0};

    grid_read_clusters(drawing->store, &clusters);
    for (size_t i = 0; i < clusters.count; i++) {
        const int64_t id = clusters.items[i].id;
        const struct tick_newest newest = ticks_find_newest(drawing->store, id, drawing->now);

        drawing->cluster = clusters.items[i].name;
        drawing->is_stale &= newest.at == ABSENT || newest.is_stale;
        grid_add_changes(drawing->store, id, 0, drawing->now + 1, &drawing->counts);
        draw_hosts(drawing, id);
    }
    grid_free_clusters(&clusters);
}

static json_object *draw_head(const struct drawing *drawing, bool is_sound, int64_t elapsed_ms)
{
    json_object *head = reply_object();
    const int64_t busy =
        drawing->cpus != ABSENT ? number_divide(drawing->busy, drawing->cpus) : ABSENT;

    reply_put(head, "version", reply_number(FRAME_VERSION));
    reply_put(head, "ts", reply_number(drawing->now));
    reply_put(head, "elapsed_seconds", reply_decimal(elapsed_ms, 3));
    reply_put(head, "stale", json_object_new_boolean(!is_sound || drawing->is_stale));
    for (int i = 0; i < GRID_COUNTER_COUNT; i++)
        reply_put(head, grid_counter_names[i],
                  reply_number(is_sound ? drawing->counts.of[i] : ABSENT));
    reply_put(head, "threads", reply_number(is_sound ? drawing->threads : ABSENT));
    reply_put(head, "cpu_busy_pct", reply_decimal(is_sound ? busy : ABSENT, 2));
    reply_put(head, "mem_used_bytes", reply_number(is_sound ? drawing->memory : ABSENT));
    return head;
}

bool frame_build(struct frame *frame, const char *db, int64_t elapsed_ms, struct error *error)
{
    static const acl_grants nobody;
    struct drawing drawing = {.store = store_open(db, STORE_READ, error),
                              .is_stale = true,
                              .threads = ABSENT,
                              .memory = ABSENT,
                              .cpus = ABSENT};
    char *hosts;
    size_t length;

    drawing.now = clock_wall_ms();
    drawing.hosts = memory_check(open_memstream(&hosts, &length));
    __fsetlocking(drawing.hosts, FSETLOCKING_BYCALLER);
    if (drawing.store != NULL) {
        acl_narrow(drawing.store, &nobody);
        draw_clusters(&drawing);
    }
    fclose(drawing.hosts);

    const bool is_sound = drawing.store != NULL && store_check(drawing.store, error);
    json_object *head = draw_head(&drawing, is_sound, elapsed_ms);
    const char *text = memory_check((void *)json_object_to_json_string_length(head, 0, &length));
    frame->text = memory_printf("%.*s,\"hosts\":[%s]}\n", (int)length - 1, text,
                                is_sound ? (char *)memory_check(hosts) : "");
    frame->length = strlen(frame->text);
    json_object_put(head);
    free(hosts);
    store_close(drawing.store);
    return is_sound;
}
