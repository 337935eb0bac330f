#include "lib/store/read/grid.h"

#include <stdlib.h>

#include "lib/store/db/internal.h"
#include "lib/store/read/acl.h"
#include "lib/store/write/counters.h"
#include "lib/store/write/state_history.h"

#define NAME(constant, name) #name,
const char *const grid_counter_names[GRID_COUNTER_COUNT] = {GRID_COUNTERS(NAME)};
const char *const grid_batch_state_names[] = {"unknown", "active", "done", "unheard"};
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

void grid_add_changes(struct store *store, int64_t cluster, int64_t from, int64_t to,
                      struct grid_counts *counts)
{
    counters_add_ranges(store->db, cluster, (int64_t[]){from, to}, 1, counts);
}

void grid_add_many_changes(struct store *store, int64_t cluster, const int64_t *bounds,
                           size_t count, struct grid_counts *counts)
{
    counters_add_ranges(store->db, cluster, bounds, count, counts);
}

void grid_forget_hosts(struct grid_counts *counts)
{
    counts->of[GRID_TOTAL_HOSTS] = counts->of[GRID_ONLINE_HOSTS] = ABSENT;
    counts->of[GRID_IDLE_HOSTS] = ABSENT;
}

enum grid_batch_state grid_batch_state(struct store *store, int64_t cluster, const char *name,
                                       int64_t now)
{
    const char *seen =
        *acl_condition(store, cluster) == '\0'
            ? ""
            : acl_statement(store, cluster,
                            " AND EXISTS (SELECT 1 FROM results WHERE batch = batches.id", ")");
    struct db_rows *rows = db_query(
        store->db,
        db_keep(
            store->db,
            memory_printf(
                "SELECT id FROM batches WHERE cluster = ?1 AND name = ?2%s AND (opens IS NOT NULL"
                " OR NOT EXISTS (SELECT 1 FROM batches WHERE cluster = ?1 AND name = ?2%s"
                "  AND opens IS NOT NULL))",
                seen, seen)),
        WITH(NUMBER(cluster), TEXT(name)));
    enum grid_batch_state state = GRID_BATCH_UNKNOWN;

    while (db_next(rows)) {
        const int64_t batch = db_number(rows, 0);
        struct step last;

        state_history_read(store->db, SUBJECT_BATCH, &batch, 1, NEVER, &last);
        if (last.at > now || last.of[STEP_HELD] > 0)
            state = GRID_BATCH_ACTIVE;
        else if (state == GRID_BATCH_UNKNOWN || state == GRID_BATCH_DONE)
            state = db_ask(store->db,
                           "SELECT 1 FROM results JOIN unfinished ON result = id"
                           " WHERE batch = ?1 AND gone = ?2 AND weight > 0 LIMIT 1",
                           WITH(NUMBER(batch), NUMBER(NEVER))) == 1
                        ? GRID_BATCH_UNHEARD
                        : GRID_BATCH_DONE;
    }
    return state;
}

enum grid_batch_state grid_result_state(struct store *store, const struct result *result,
                                        int64_t now)
{
    if (result->settled > now)
        return GRID_BATCH_ACTIVE;
    return db_ask(store->db, "SELECT gone FROM unfinished WHERE result = ?1",
                  WITH(NUMBER(result->id))) == NEVER
               ? GRID_BATCH_UNHEARD
               : GRID_BATCH_DONE;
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
    return db_ask(store->db,
                  "SELECT max(at) FROM ("
                  " SELECT max(at) AS at FROM node_samples WHERE host = ?1 AND at <= ?2 UNION ALL"
                  " SELECT max(at) FROM tasks_samples WHERE host = ?1 AND at <= ?2) AS newest",
                  WITH(NUMBER(host), NUMBER(now)));
}

static enum grid_host_state state_of(const struct step *step, bool was_heard)
{
    if (step->of[STEP_ONLINE]) {
        if (step->of[STEP_DRAINED] > 0)
            return GRID_HOST_DRAINED;
        return state_history_host_is_idle(step) ? GRID_HOST_IDLE : GRID_HOST_BUSY;
    }
    if (state_history_host_is_counted(step))
        return was_heard ? GRID_HOST_OFFLINE : GRID_HOST_NEVER_HEARD;
    if (step->of[STEP_RETIRED] > 0)
        return GRID_HOST_RETIRED;
    return was_heard ? GRID_HOST_FORGOTTEN : GRID_HOST_UNKNOWN;
}

void grid_read_states(struct store *store, grid_hosts *hosts, int64_t now)
{
    int64_t *ids = memory_zeroed(hosts->count + 1, sizeof *ids);
    struct step *steps = memory_zeroed(hosts->count + 1, sizeof *steps);

    for (size_t i = 0; i < hosts->count; i++)
        ids[i] = hosts->items[i].id;
    state_history_read(store->db, SUBJECT_HOST, ids, hosts->count, now, steps);
    for (size_t i = 0; i < hosts->count; i++)
        hosts->items[i].state = state_of(&steps[i], hosts->items[i].first_heard <= now);
    free(steps);
    free(ids);
}
