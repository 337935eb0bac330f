/* Reads the store's clusters, their counts of hosts and jobs over time, and their hosts. */
#ifndef GRIDLOG_STORE_READ_GRID_H
#define GRIDLOG_STORE_READ_GRID_H

#include "lib/base/memory.h"
#include "lib/record/kinds/tasks.h"
#include "lib/store/db/attempt_row.h"
#include "lib/store/db/grid_columns.h"
#include "lib/store/db/store.h"

#define GRID_TICK_MS (30 * SECOND_MS)

/* Outcomes are reported over this long. */
#define GRID_OUTCOME_WINDOW_MS DAY_MS

extern const char *const grid_counter_names[GRID_COUNTER_COUNT];

struct grid_counts {
    int64_t of[STORED_COUNTER_COUNT];
};

struct grid_cluster {
    int64_t id;
    char *name;
};

typedef VECTOR(struct grid_cluster) grid_clusters;

/* Every cluster, by name. */
void grid_read_clusters(struct store *store, grid_clusters *clusters);
void grid_free_clusters(grid_clusters *clusters);

/* Adds what changed in [from, to). From 0, that gives the counts just before `to`. */
void grid_add_changes(struct store *store, int64_t cluster, int64_t from, int64_t to,
                      struct grid_counts *counts);

/* The same for [bounds[i], bounds[i + 1]) and counts[i]. */
void grid_add_many_changes(struct store *store, int64_t cluster, const int64_t *bounds,
                           size_t count, struct grid_counts *counts);

/* Makes the counts of hosts absent, for a time that is known only from an import. */
void grid_forget_hosts(struct grid_counts *counts);

enum submission_state {
    SUBMISSION_UNKNOWN,
    SUBMISSION_ACTIVE,
    SUBMISSION_DONE,
    SUBMISSION_UNHEARD
};

extern const char *const submission_state_names[];

/* Those before GRID_HOST_RETIRED are the grid's hosts. */
enum grid_host_state {
    GRID_HOST_BUSY,
    GRID_HOST_IDLE,
    GRID_HOST_DRAINED, /* online */
    GRID_HOST_OFFLINE,
    GRID_HOST_NEVER_HEARD,
    GRID_HOST_RETIRED,
    GRID_HOST_FORGOTTEN, /* not listed, and silent for a week */
    GRID_HOST_UNKNOWN,   /* only a name, such as a controller or a node of an imported job */
};

extern const char *const grid_host_state_names[];

struct grid_host {
    int64_t id;
    int64_t cluster;
    char *name;
    int64_t first_heard;        /* NEVER if it was not; set by grid_read_hosts */
    enum grid_host_state state; /* set by grid_read_states */
};

typedef VECTOR(struct grid_host) grid_hosts;

/* Appends the cluster's hosts, by name. */
void grid_read_hosts(struct store *store, int64_t cluster, grid_hosts *hosts);
void grid_free_hosts(grid_hosts *hosts);

/* The time of its newest sample at or before `now`, or ABSENT. */
int64_t grid_last_heard(struct store *store, int64_t host, int64_t now);

void grid_read_states(struct store *store, grid_hosts *hosts, int64_t now);

#endif
