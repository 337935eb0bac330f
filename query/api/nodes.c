/* Answers the query `nodes`: each node's task counts and metrics, by time bucket. */
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "lib/base/text.h"
#include "lib/base/times.h"
#include "lib/record/kinds/node.h"
#include "lib/store/admin/retention.h"
#include "lib/store/read/newest.h"
#include "query/api/parts/parts.h"
#include "query/api/reads.h"
#include "query/api/selection.h"

#define SHARED_VALUES 4096

static const struct flag parameters[] = {
    {"start", "TIME", "the start of the range; else an hour before its end", .letter = 'S'},
    {"end", "TIME", "its end; else now", .letter = 'E'},
    {"bucket", "DURATION", .help = "the width of a bucket; else one that gives 13 at most"},
    HOSTS_FLAG,
    {.name = "metric", .value = "NAME", .help = "add a metric, such as cpu_busy_pct"},
    {.name = "part", .value = "PART", .help = "each socket, gpu, port or filesystem of the nodes"},
    {0},
};

const struct api_read api_nodes = {"nodes", read_nodes, .parameters = parameters};

struct node {
    int64_t id;
    const char *name;
    const char *cluster;
    char *machine;
    int64_t machine_order;
    size_t row; /* of its cells */
};

/* Some fields of one kind, rolled up by node and bucket. */
struct block {
    const struct kind *kind;
    int fields[RECORD_MAX_FIELDS]; /* the first is the machine, which has no column */
    size_t field_count;
    size_t hidden_count; /* after those: fields that are only read */
    int64_t *samples;
    struct rollup_value *cells; /* field by field */
    size_t cell_count;
};

struct node_query {
    struct store *store;
    struct axis axis;
    grid_hosts hosts;
    VECTOR(struct node) nodes; /* by id while they are read */
    struct block *block;       /* being read */
};

static bool add_metric(struct block *metrics, const char *name, size_t length, struct error *error)
{
    for (int field = 0; field < NODE_FIELD_COUNT; field++) {
        const struct field *row = &kind_node.fields[field];

        if (row->is_text || strlen(row->name) != length ||
            strncasecmp(row->name, name, length) != 0)
            continue;
        for (size_t i = 0; i < metrics->field_count; i++) {
            if (metrics->fields[i] == field)
                return true;
        }
        metrics->fields[metrics->field_count++] = field;
        return true;
    }
    return error_set(error,
                     "--metric: '%.*s' is not a node metric; gridlog-lines(5) lists them, such as "
                     "cpu_busy_pct and mem_used_bytes",
                     (int)length, name);
}

static bool read_metrics(const struct request *request, struct block *metrics, struct error *error)
{
    static const int usual[] = {NODE_CPU_BUSY_PCT, NODE_MEM_USED_BYTES, NODE_MEM_USED_PCT,
                                NODE_GPU_BUSY_PCT};
    size_t position = 0;

    for (size_t i = 0; i < COUNT_OF(usual) && nodes_is_overview(request); i++)
        metrics->fields[metrics->field_count++] = usual[i];
    for (const char *list; (list = request_next(request, "metric", &position)) != NULL;) {
        do {
            list += strspn(list, ", ");
            if (!add_metric(metrics, list, strcspn(list, ", "), error))
                return false;
            list += strcspn(list, ", ");
        } while (list[strspn(list, ", ")] != '\0');
    }
    return true;
}

static int compare_ids(const void *left, const void *right)
{
    return number_compare(((const struct node *)left)->id, ((const struct node *)right)->id);
}

static const char *name_cluster(const grid_clusters *clusters, int64_t id)
{
    size_t i = 0;

    while (clusters->items[i].id != id)
        i++;
    return clusters->items[i].name;
}

static void find_nodes(struct node_query *query, const grid_clusters *clusters,
                       const struct host_filter *filter)
{
    struct sample_choice choice = {.from = query->axis.start, .to = query->axis.end};
    grid_hosts chosen = {0};

    for (size_t i = 0; i < clusters->count; i++)
        grid_read_hosts(query->store, clusters->items[i].id, &query->hosts);
    for (size_t i = 0; i < query->hosts.count; i++) {
        if (host_filter_has(filter, query->hosts.items[i].name))
            VECTOR_PUSH(&chosen, query->hosts.items[i]);
    }

    bool *has = memory_zeroed(chosen.count + 1, sizeof *has);
    choice.kind = &kind_tasks;
    newest_find_hosts(query->store, &choice, query->axis.width, &chosen, has);
    choice.kind = &kind_node;
    newest_find_hosts(query->store, &choice, query->axis.width, &chosen, has);
    for (size_t i = 0; i < chosen.count; i++) {
        const struct grid_host *host = &chosen.items[i];

        if (has[i])
            VECTOR_PUSH(&query->nodes,
                        (struct node){.id = host->id,
                                      .name = host->name,
                                      .cluster = name_cluster(clusters, host->cluster)});
    }
    VECTOR_SORT(&query->nodes, compare_ids);
    for (size_t i = 0; i < query->nodes.count; i++)
        query->nodes.items[i].row = i;
    free(chosen.items);
    free(has);
}

static void note_machine(struct node *node, const char *machine, int64_t order)
{
    if (order < node->machine_order)
        return;
    node->machine_order = order;
    if (node->machine == NULL || strcmp(node->machine, machine) != 0) {
        free(node->machine);
        node->machine = memory_copy_text(machine);
    }
}

static void add_group(void *context, int64_t host, const struct rollup_row *group)
{
    const struct node_query *query = context;
    const struct block *block = query->block;
    const int machine = block->fields[0];
    struct node *node = bsearch(&(struct node){.id = host}, query->nodes.items, query->nodes.count,
                                sizeof *node, compare_ids);

    if (node == NULL)
        return;

    const size_t cell = node->row * query->axis.count +
                        (size_t)((group->first_at - query->axis.start) / query->axis.width);
    if (group->of[machine].is_set)
        note_machine(node, group->texts[machine], group->of[machine].weight);
    block->samples[cell] += group->samples;
    for (size_t i = 1; i < block->field_count; i++)
        rollup_merge(&block->cells[(i - 1) * block->cell_count + cell],
                     block->kind->fields[block->fields[i]].rollup, &group->of[block->fields[i]]);
}

static void read_block(struct node_query *query, struct block *block)
{
    const struct axis *axis = &query->axis;
    const size_t cells = query->nodes.count * axis->count;
    struct sample_choice choice = {
        block->kind, block->fields, block->field_count + block->hidden_count,
        ABSENT,      axis->start,   axis->end};

    block->samples = memory_zeroed(cells + 1, sizeof *block->samples);
    block->cells = memory_zeroed(cells * (block->field_count - 1) + 1, sizeof *block->cells);
    block->cell_count = cells;
    query->block = block;

    /* A row found through the host index costs about as much as four rows of a scan. */
    if (query->nodes.count * 4 > query->hosts.count) {
        samples_visit_groups(query->store, &choice, axis->width, add_group, query);
        return;
    }
    for (size_t i = 0; i < query->nodes.count; i++) {
        choice.host = query->nodes.items[i].id;
        samples_visit_groups(query->store, &choice, axis->width, add_group, query);
    }
}

static bool check_kept(struct store *store, const struct axis *axis, struct error *error)
{
    const enum tier tier = samples_uses_hours(axis->width) ? TIER_ROLLUPS : TIER_SAMPLES;
    const int64_t cutoff = store_cutoffs(store).of[tier];
    char time[TIME_TEXT_SIZE];

    time_format_utc(time, cutoff);
    return axis->start >= cutoff ||
           error_set_as(error, ERROR_PRUNED,
                        "%s before %s are no longer kept; give a later --start%s", tier_names[tier],
                        time, tier == TIER_SAMPLES ? ", or a --bucket of whole hours" : "");
}

static int compare_names(const void *left, const void *right)
{
    const struct node *a = left;
    const struct node *b = right;
    int order = strcmp(text_or_empty(a->machine), text_or_empty(b->machine));

    order = order != 0 ? order : strcmp(a->name, b->name);
    return order != 0 ? order : strcmp(a->cluster, b->cluster);
}

/* Column 0 is the count of samples. Most values are small, and share their JSON objects. */
static void add_column(const struct node_query *query, const struct block *block, size_t index,
                       json_object *column)
{
    const struct field *field = &block->kind->fields[block->fields[index]];
    json_object *shared[SHARED_VALUES] = {0};

    for (size_t i = 0; i < query->nodes.count; i++) {
        const size_t first = query->nodes.items[i].row * query->axis.count;

        for (size_t cell = first; cell < first + query->axis.count; cell++) {
            int64_t value = block->samples[cell];

            if (index > 0 && (value > 0 || block->kind != &kind_tasks))
                value = rollup_result(&block->cells[(index - 1) * block->cell_count + cell],
                                      field->rollup);
            if (value < 0 || value >= SHARED_VALUES)
                reply_append(column, reply_decimal(value, field->decimals));
            else if (shared[value] != NULL)
                reply_append(column, json_object_get(shared[value]));
            else
                shared[value] = reply_append(column, reply_decimal(value, field->decimals));
        }
    }
}

static void add_overall(const struct node_query *query, const struct block *block, size_t index,
                        json_object *reply)
{
    const struct field *field = &block->kind->fields[block->fields[index]];
    const struct rollup_value *cells = &block->cells[(index - 1) * block->cell_count];
    const size_t count = query->axis.count;
    json_object *values = nodes_begin_overall(reply, field);

    for (size_t i = 0; i < query->nodes.count; i++)
        reply_append(values,
                     nodes_overall(field, cells + query->nodes.items[i].row * count, count, 1));
}

static json_object *answer(struct node_query *query, struct block *tasks, struct block *metrics)
{
    json_object *reply = axis_describe(&query->axis, reply_new());
    json_object *nodes = reply_put(reply, "nodes", reply_array());
    json_object *names = reply_put(reply, "metrics", reply_array());

    read_block(query, tasks);
    if (metrics->field_count > 1)
        read_block(query, metrics);
    VECTOR_SORT(&query->nodes, compare_names);
    for (size_t i = 0; i < query->nodes.count; i++) {
        const struct node *node = &query->nodes.items[i];
        json_object *entry = reply_append(nodes, reply_object());

        reply_put(entry, "host_id", reply_text(node->name));
        reply_put(entry, "machine", reply_text(text_or_empty(node->machine)));
        reply_put(entry, "cluster", reply_text(node->cluster));
        free(node->machine);
    }
    for (size_t i = 0; i < tasks->field_count; i++)
        add_column(query, tasks, i,
                   reply_put(reply, i == 0 ? "samples" : kind_tasks.fields[tasks->fields[i]].name,
                             reply_array()));
    reply_put(reply, "overall", reply_object());
    for (size_t i = 1; i < metrics->field_count; i++) {
        const char *name = kind_node.fields[metrics->fields[i]].name;

        reply_append(names, reply_text(name));
        add_column(query, metrics, i, reply_put(reply, name, reply_array()));
        add_overall(query, metrics, i, reply);
    }
    return reply;
}

json_object *read_nodes(struct store *store, const struct request *request, struct error *error)
{
    struct block tasks = {&kind_tasks, {TASKS_MACHINE}, .field_count = 1};
    struct block metrics = {&kind_node, {NODE_MACHINE}, .field_count = 1};
    struct node_query query = {.store = store};
    struct host_filter filter = {0};
    grid_clusters clusters = {0};
    json_object *reply = NULL;

    if (request_text(request, "part") != NULL)
        return node_parts_read(store, request, error);
    for (int field = TASKS_COMPLETED; field <= TASKS_OUTPUT_BYTES_UPLOADED; field++)
        tasks.fields[tasks.field_count++] = field;
    tasks.fields[tasks.field_count + tasks.hidden_count++] = TASKS_PUBLISHED;
    if (nodes_read_axis(request, 1, &query.axis, error) && check_kept(store, &query.axis, error) &&
        read_metrics(request, &metrics, error) && request_hosts(request, &filter, error) &&
        request_clusters(store, request, &clusters, error)) {
        find_nodes(&query, &clusters, &filter);
        if (axis_check_cells(&query.axis, query.nodes.count, error) &&
            nodes_check_values(request, query.nodes.count * query.axis.count,
                               metrics.field_count - 1, error))
            reply = answer(&query, &tasks, &metrics);
    }
    if (reply != NULL)
        selection_put_unknown_hosts(request, &query.hosts, reply);
    if (reply != NULL && nodes_is_overview(request))
        reply_put(reply, "overview", json_object_new_boolean(true));
    free(tasks.samples);
    free(tasks.cells);
    free(metrics.samples);
    free(metrics.cells);
    free(query.nodes.items);
    grid_free_hosts(&query.hosts);
    grid_free_clusters(&clusters);
    host_filter_free(&filter);
    return reply;
}
