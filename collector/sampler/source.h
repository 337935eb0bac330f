/*
 * A source of metrics. To add one, write a file in sources/ like load.c, list it in source.c and
 * in Makemodule.am, and give its fields their rows in lib/record/kinds/.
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

struct notice;

/* Its state begins as zeros, and is closed and zeroed again after a failure. */
struct source {
    const char *name;
    enum source_place place;
    size_t state_size;

    /* Takes a reading, and sets its fields of the sample. It allocates only when things change. */
    bool (*read)(void *state, struct reader *reader, struct sample *sample, struct error *error);

    /* Prints the last reading, with source_show. */
    void (*show)(const void *state, const struct sample *sample);

    void (*close)(void *state);

    /*
     * Optional, for what most nodes lack: a quick look that cannot hang. While it says no, the
     * source is not read, has no process and is not complained of.
     */
    bool (*is_present)(const struct reader *reader);
    const char *lacking; /* for --probe: what the node then has none of */

    /* Optional: `tend` is called between readings, as often as `tend_ms` says after each. */
    int64_t (*tend_ms)(const void *state);
    void (*tend)(void *state, struct reader *reader);

    /* Node fields that are sums over several sources, and gaps while this one is not read. */
    const int *summed;
    size_t summed_count;

    /* For a child process: it needs the sample's jobs; its first reading may take this long. */
    bool needs_jobs;
    int64_t start_ms;

    /* These are optional, and reach only a source that is read in the loop. */
    void (*conclude)(void *state, struct sample *sample); /* when every child has answered */
    void (*follow_job)(void *state, struct node_job *job, enum job_event event);
    void (*take_notice)(void *state, const struct notice *notice); /* from the SPANK plugin */
};

/* Every source, in the order of reading, ending in NULL. */
extern const struct source *const sources[];

/* Closes the state and zeroes it. */
void source_reset(const struct source *source, void *state);

/* Prints NAME=VALUE on standard output, the name being formatted. */
void source_show(int64_t number, const char *format, ...) PRINTF_LIKE(2, 3);
void source_show_text(const char *text, const char *format, ...) PRINTF_LIKE(2, 3);

#endif
