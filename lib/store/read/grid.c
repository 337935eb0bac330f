#include "lib/store/read/grid.h"

#include <stdlib.h>

#include "lib/record/kinds/node.h"
#include "lib/record/kinds/tasks.h"
#include "lib/store/db/internal.h"
#include "lib/store/read/newest.h"
#include "lib/store/read/state_history.h"

#define NAME(constant, name) #name,
const char *const grid_counter_names[GRID_COUNTER_COUNT] = {GRID_COUNTERS(NAME)};
const char *const submission_state_names[] = {"unknown", "active", "done", "unheard"};
const char *const grid_host_state_names[] = {"busy",        "idle",    "drained",   "offline",
                                             "never_heard", "retired", "forgotten", "unknown"};

void grid_read_clusters(struct store *store, grid_clusters *clusters)
{
    struct db_rows *rows =
        db_query(store->db, "SELECT id, name FROM clusters ORDER BY name", WITH_NOTHING);

    while (db_next(rows))
        VECTOR_PUSH(clusters,
                    (struct grid_cluster){db_number(rows, 0), memory_copy_text(db_text(rows, 1))});
}

void grid_free_clusters(grid_clusters *clusters)
{
    for (size_t i = 0; i < clusters->count; i++)
        free(clusters->items[i].name);
    free(clusters->items);
}

#define LIST(constant, name) ", " #name
#define IN_RANGE " WHERE cluster = ?1 AND width = ?2 AND at >= ?3 AND at < ?4"
#define CHANGES_SQL "SELECT at" STORED_COUNTERS(LIST) " FROM counters" IN_RANGE

/* Ranges of rows to read, and for each the counts that it adds to. */
struct reading {
    int64_t cluster;
    struct db_bulk ranges;
    VECTOR(size_t) targets;
};

static void want_rows(struct reading *reading, size_t target, int64_t width, int64_t from,
                      int64_t to)
{
    if (from >= to)
        return;
    db_bulk_add(&reading->ranges,
                WITH(NUMBER(reading->cluster), NUMBER(width), NUMBER(from), NUMBER(to)));
    VECTOR_PUSH(&reading->targets, target);
}

/* Reads the unaligned ends at each width, and leaves the middle to the next wider one. */
static void want_range(struct reading *reading, size_t target, int64_t from, int64_t to)
{
    size_t level = 0;

    for (; level + 1 < COUNT_OF(counter_widths); level++) {
        const int64_t middle_from = number_ceil(from, counter_widths[level + 1]);
        const int64_t middle_to = number_floor(to, counter_widths[level + 1]);

        if (middle_from >= middle_to)
            break;
        want_rows(reading, target, counter_widths[level], from, middle_from);
        want_rows(reading, target, counter_widths[level], middle_to, to);
        from = middle_from;
        to = middle_to;
    }
    want_rows(reading, target, counter_widths[level], from, to);
}

void grid_add_many_changes(struct store *store, int64_t cluster, const int64_t *bounds,
                           size_t count, struct grid_counts *counts)
{
    struct reading reading = {.cluster = cluster};

    for (size_t i = 0; i < count; i++)
        want_range(&reading, i, bounds[i], bounds[i + 1]);

    struct db_rows *rows = db_query_each(store->db, CHANGES_SQL, &reading.ranges);
    while (reading.targets.count > 0 && db_next(rows)) {
        for (int i = 0; i < STORED_COUNTER_COUNT; i++)
            counts[reading.targets.items[db_which(rows)]].of[i] += db_number(rows, 1 + i);
    }
    free(reading.targets.items);
}

void grid_add_changes(struct store *store, int64_t cluster, int64_t from, int64_t to,
                      struct grid_counts *counts)
{
    grid_add_many_changes(store, cluster, (int64_t[]){from, to}, 1, counts);
}

void grid_forget_hosts(struct grid_counts *counts)
{
    counts->of[GRID_TOTAL_HOSTS] = counts->of[GRID_ONLINE_HOSTS] = ABSENT;
    counts->of[GRID_IDLE_HOSTS] = ABSENT;
}

void grid_read_hosts(struct store *store, int64_t cluster, grid_hosts *hosts)
{
    struct db_rows *rows = db_query(
        store->db, "SELECT id, name, first_heard FROM hosts WHERE cluster = ?1 ORDER BY name",
        WITH(NUMBER(cluster)));

    while (db_next(rows))
        VECTOR_PUSH(hosts, (struct grid_host){db_number(rows, 0), cluster,
                                              memory_copy_text(db_text(rows, 1)),
                                              db_number(rows, 2), GRID_HOST_UNKNOWN});
}

void grid_free_hosts(grid_hosts *hosts)
{
    for (size_t i = 0; i < hosts->count; i++)
        free(hosts->items[i].name);
    free(hosts->items);
}

int64_t grid_last_heard(struct store *store, int64_t host, int64_t now)
{
    return number_max(newest_time(store, &kind_node, host, now),
                      newest_time(store, &kind_tasks, host, now));
}

static enum grid_host_state state_of(const struct state_row *state, bool was_heard)
{
    if (state->of[LEVEL_ONLINE]) {
        if (state->of[LEVEL_DRAINED] > 0)
            return GRID_HOST_DRAINED;
        return state_history_host_is_idle(state) ? GRID_HOST_IDLE : GRID_HOST_BUSY;
    }
    if (state_history_host_is_counted(state))
        return was_heard ? GRID_HOST_OFFLINE : GRID_HOST_NEVER_HEARD;
    if (state->of[LEVEL_RETIRED] > 0)
        return GRID_HOST_RETIRED;
    return was_heard ? GRID_HOST_FORGOTTEN : GRID_HOST_UNKNOWN;
}

void grid_read_states(struct store *store, grid_hosts *hosts, int64_t now)
{
    int64_t *ids = memory_zeroed(hosts->count + 1, sizeof *ids);
    struct state_row *states = memory_zeroed(hosts->count + 1, sizeof *states);

    for (size_t i = 0; i < hosts->count; i++)
        ids[i] = hosts->items[i].id;
    state_history_read(store->db, SUBJECT_HOST, ids, hosts->count, now, states);
    for (size_t i = 0; i < hosts->count; i++)
        hosts->items[i].state = state_of(&states[i], hosts->items[i].first_heard <= now);
    free(states);
    free(ids);
}
