/*
 * Defines the interface that every source of metrics implements.
 * To add one, write a file in sources/ like load.c, list it in source.c and sources/Makemodule.am,
 * and give its fields their rows in lib/record/kinds/.
 */
#ifndef GRIDLOG_COLLECTOR_SAMPLER_SOURCE_H
#define GRIDLOG_COLLECTOR_SAMPLER_SOURCE_H

#include "collector/sampler/counter.h"
#include "collector/sampler/reader.h"
#include "collector/sampler/sample.h"
#include "collector/sampler/scan.h"

enum source_place {
    SOURCE_ANYWHERE, /* in the loop, unless the config isolates it */
    SOURCE_IN_LOOP,  /* others build on it, or it is about the collector itself */
    SOURCE_IN_CHILD, /* it can hang, or needs a heavy library */
};

/* What one source leaves in the sample for others. Any of it may be missing at run time. */
enum source_data {
    SOURCE_TOPOLOGY = 1 << 0,  /* `topology`, `sockets`, and the node's numbers of cores and CPUs */
    SOURCE_CPU_TIMES = 1 << 1, /* `cpu_times` */
    SOURCE_OOM_KILLS = 1 << 2, /* that field of the node */
    SOURCE_JOBS = 1 << 3,      /* `jobs`, `job_table`, and calls of follow_job */
    SOURCE_COUNTERS = 1 << 4,  /* `counting`, and the counters' fields of each job's line */
    SOURCE_GPUS = 1 << 5,      /* `gpus`, which are complete only in `finish` */
};

/* Its state begins as zeros, and is closed and zeroed again after a failure. */
struct source {
    const char *name;
    enum source_place place;
    unsigned provides; /* these two are sets of source_data */
    unsigned needs;
    size_t state_size;

    /* Takes a reading, and sets its fields of the sample. It allocates only when things change. */
    bool (*read)(void *state, struct reader *reader, struct sample *sample, struct error *error);
    void (*close)(void *state);

    /* The rest is optional. This prints the last reading for --probe, with source_show. */
    void (*show)(const void *state);

    /*
     * For hardware that most nodes lack: names what is missing, or gives NULL. It must not hang.
     * While something is missing, the source is not read, has no process and logs nothing.
     */
    const char *(*find_missing)(const struct reader *reader);

    /* `poll` is called between readings, as often as `poll_ms` says after each. */
    int64_t (*poll_ms)(const void *state);
    void (*poll)(void *state, struct reader *reader);

    /* Node fields that are sums over several sources, and gaps while this one is not read. */
    const int *summed;
    size_t summed_count;

    int64_t start_ms; /* how long the first reading may take in a child process */

    /* Only for SOURCE_IN_LOOP. In `finish`, every source has set its fields, children included. */
    void (*finish)(void *state, struct sample *sample);
    void (*follow_job)(void *state, struct node_job *job, enum job_event event);
};

/* Every source, in the order in which they are called, ending in NULL. */
extern const struct source *const sources[];

/* Whether each source of a list comes after those that provide what it needs, and can reach it. */
MUST_CHECK bool source_check_needs(const struct source *const *list, struct error *error);

/* Whether `disable` and `isolate` name only sources that they can apply to. */
MUST_CHECK bool source_check_config(const struct config *config, struct error *error);

/* Where a source is read under this config. */
enum source_mode { SOURCE_MODE_DISABLED, SOURCE_MODE_LOOP, SOURCE_MODE_CHILD };
enum source_mode source_mode_for(const struct config *config, const struct source *source);

/* The `close` of a source whose state begins with a kept_file, and owns nothing else. */
void source_close_file(void *state);

/* Closes the state and zeroes it. */
void source_reset(const struct source *source, void *state);

/* Prints NAME=VALUE on standard output, the name being formatted. */
void source_show(int64_t number, const char *format, ...) PRINTF_LIKE(2, 3);
void source_show_text(const char *text, const char *format, ...) PRINTF_LIKE(2, 3);

#endif
