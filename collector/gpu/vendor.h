/*
 * Defines the interface to one vendor's GPUs, whose functions run in a child process and may block.
 * To add a vendor, write a file like nvml.c, and list it in vendor.c and Makemodule.am.
 */
#ifndef GRIDLOG_COLLECTOR_GPU_VENDOR_H
#define GRIDLOG_COLLECTOR_GPU_VENDOR_H

#include "collector/sampler/reader.h"
#include "lib/record/kinds/gpu.h"

#define GPU_MOST_PROCESSES 1024
#define GPU_MOST_INSTANCES 8
#define GPU_NO_INSTANCE UINT_MAX
#define GPU_PATH_SIZE 40

/* The device file that Slurm allows or denies to a job. */
struct gpu_file {
    char path[GPU_PATH_SIZE];
    unsigned major;
    unsigned minor;
};

struct gpu_identity {
    char uuid[96];
    char model[96];
    struct gpu_file file;
    int64_t power_minor; /* as in the line; it begins as ABSENT */
};

/* The reasons for throttling, in the order of their fields: power, heat and brake. */
#define GPU_THROTTLES 3

/* Momentary values, of which the source takes the mean. */
struct gpu_poll {
    int64_t busy_pct;
    int64_t milliwatts;
    int64_t is_throttled[GPU_THROTTLES];
};

struct gpu_reading {
    struct record line; /* for memory, temperature, and whatever else the card measures itself */
    bool counts_energy; /* else the polls of power stand in */
    bool has_activity;  /* it measures its use over whole intervals */
    bool is_stale;      /* the cards must be opened anew */
    int64_t faults;     /* Xid events in the interval that no program causes */

    /* Running totals. */
    int64_t millijoules;
    int64_t ecc_errors;
    int64_t link_bytes;
};

/* A part of a card that has its own memory and processors: a GPU instance of MIG. */
struct gpu_instance {
    unsigned id;
    struct gpu_file file;
    struct record line; /* of the kind gpu; it is not written */
};

struct gpu_process {
    unsigned pid;
    unsigned instance;
    int64_t bytes;
    int64_t busy_pct; /* over the last few seconds */
};

/* It begins as zeros. */
struct gpu_processes {
    bool is_whole;
    bool knows_use;
    size_t count;
    struct gpu_process items[GPU_MOST_PROCESSES];
};

/* Its state begins as zeros. Cards are numbered from 0. What a card lacks is left ABSENT. */
struct gpu_vendor {
    const char *name;
    const char *driver_path;                    /* it exists once the driver is loaded */
    const char *pci_id;                         /* as in a PCI device's file `vendor` */
    bool (*takes_class)(const char *pci_class); /* optional, for its file `class` */
    size_t state_size;

    /* Optional: whether the loaded driver has a card that is read, and not just a display chip. */
    bool (*has_card)(const struct reader *reader);

    /* Counts the cards, of which there must be some. It may keep the reader. */
    bool (*open)(void *state, const struct reader *reader, unsigned *count, struct error *error);

    /* These two return NULL, or why the card does not answer. The span may be ABSENT. */
    const char *(*open_card)(void *state, unsigned card, struct gpu_identity *identity);
    const char *(*read)(void *state, unsigned card, int64_t span, struct gpu_reading *reading);

    void (*poll)(void *state, unsigned card, struct gpu_poll *poll);

    /* Optional, for a card whose line says `mig`. Returns how many it has now. */
    size_t (*read_instances)(void *state, unsigned card, int64_t span,
                             struct gpu_instance instances[GPU_MOST_INSTANCES]);

    void (*list_processes)(void *state, unsigned card, struct gpu_processes *processes);

    void (*close)(void *state); /* optional; also after `open` has failed */
};

/* The first vendor whose driver is loaded, which is the only one that is read. Or NULL. */
const struct gpu_vendor *gpu_vendor_find(const struct reader *reader);

/* NULL if there is one; else the paths that were tried, good until the next call. */
const char *gpu_vendor_find_missing(const struct reader *reader);

/* Also before its driver is loaded. */
bool gpu_vendor_has_any_card(const struct reader *reader);

#endif
