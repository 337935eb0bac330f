/* Answers the query `hosts`: each host's state, hardware and current load. */
#include <stdlib.h>

#include "lib/record/kinds/node.h"
#include "lib/record/kinds/scheduler.h"
#include "lib/store/read/newest.h"
#include "query/api/reads.h"

static const struct flag parameters[] = {HOSTS_FLAG, {0}};

const struct api_read api_hosts = {"hosts", read_hosts, .parameters = parameters};

struct column {
    const char *key;
    const struct kind *kind;
    int field;
    bool needs_online; /* it says what the host is doing, which an old sample does not */
};

/* Of two rows with one key, the later one's value is used where it has one. */
static const struct column columns[] = {
    {"machine", &kind_tasks, TASKS_MACHINE, false},
    {"scheduler_state", &kind_listing, LISTING_STATE, false},
    {"reason", &kind_listing, LISTING_REASON, false},
    {"partitions", &kind_listing, LISTING_PARTITIONS, false},
    {"cpus", &kind_listing, LISTING_CPUS, false},
    {"gpus", &kind_listing, LISTING_GPUS, false},
    {"mem_total_bytes", &kind_listing, LISTING_MEM_BYTES, false},
    {"machine", &kind_node, NODE_MACHINE, false},
    {"cpus", &kind_node, NODE_CPUS, false},
    {"mem_total_bytes", &kind_node, NODE_MEM_TOTAL_BYTES, false},
    {"cpu_model", &kind_node, NODE_CPU_MODEL, false},
    {"jobs", &kind_node, NODE_JOBS, true},
    {"cpu_busy_pct", &kind_node, NODE_CPU_BUSY_PCT, true},
    {"mem_used_bytes", &kind_node, NODE_MEM_USED_BYTES, true},
};

struct filling {
    const grid_hosts *hosts;
    json_object *entries;
    int64_t *heard;
    size_t next;
};

static bool fill(void *context, int64_t host, const struct record *sample)
{
    struct filling *filling = context;

    while (filling->hosts->items[filling->next].id != host)
        filling->next++;
    if (sample->kind != &kind_listing)
        filling->heard[filling->next] = number_max(filling->heard[filling->next], sample->at);
    for (const struct column *column = columns; column < columns + COUNT_OF(columns); column++) {
        if (column->kind != sample->kind ||
            (column->needs_online &&
             filling->hosts->items[filling->next].state >= GRID_HOST_OFFLINE))
            continue;

        json_object *value =
            reply_value(&sample->kind->fields[column->field], sample->values[column->field]);
        if (value != NULL)
            reply_put(reply_at(filling->entries, filling->next), column->key, value);
    }
    return true;
}

static void describe(struct store *store, const grid_hosts *hosts, int64_t now,
                     json_object *entries)
{
    static const struct kind *const kinds[] = {&kind_tasks, &kind_listing, &kind_node};
    int64_t *heard = memory_zeroed(hosts->count + 1, sizeof *heard);

    for (size_t i = 0; i < hosts->count; i++) {
        json_object *entry = reply_append(entries, reply_object());

        heard[i] = ABSENT;
        reply_put(entry, "host_id", reply_text(hosts->items[i].name));
        reply_put(entry, "state", reply_text(grid_host_state_names[hosts->items[i].state]));
        for (size_t column = 0; column < COUNT_OF(columns); column++)
            reply_put(entry, columns[column].key, NULL);
    }
    for (size_t i = 0; i < COUNT_OF(kinds); i++)
        newest_visit(store, kinds[i], hosts, now, fill,
                     &(struct filling){hosts, entries, heard, 0});
    for (size_t i = 0; i < hosts->count; i++) {
        json_object *entry = reply_at(entries, i);

        reply_put(entry, "last_heard", reply_time(heard[i]));
        reply_put(entry, "silent_seconds",
                  reply_number(heard[i] != ABSENT ? (now - heard[i]) / SECOND_MS : ABSENT));
    }
    free(heard);
}

json_object *read_hosts(struct store *store, const struct request *request, struct error *error)
{
    struct host_filter filter;
    grid_hosts hosts = {0};
    grid_hosts shown = {0};
    int64_t cluster;
    json_object *reply = request_hosts(request, &filter, error)
                             ? request_cluster(store, request, &cluster, error)
                             : NULL;

    if (reply != NULL) {
        grid_read_hosts(store, cluster, &hosts);
        grid_read_states(store, &hosts, request->now);
        for (size_t i = 0; i < hosts.count; i++) {
            if (hosts.items[i].state != GRID_HOST_UNKNOWN &&
                host_filter_has(&filter, hosts.items[i].name))
                VECTOR_PUSH(&shown, hosts.items[i]);
        }
        describe(store, &shown, request->now, reply_put(reply, "hosts", reply_array()));
    }
    free(shown.items);
    grid_free_hosts(&hosts);
    host_filter_free(&filter);
    return reply;
}
