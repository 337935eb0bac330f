/*
 * Defines the interface to one vendor's GPUs, whose functions run in a child process and may block.
 * To add a vendor, write a file like nvml.c, and list it in vendor.c and Makemodule.am.
 */
#ifndef GRIDLOG_COLLECTOR_GPU_VENDOR_H
#define GRIDLOG_COLLECTOR_GPU_VENDOR_H

#include "collector/sampler/reader.h"
#include "lib/record/kinds/gpu.h"

#define GPU_MOST_PROCESSES 1024

struct gpu_identity {
    char uuid[96];
    char model[96];
    char path[32]; /* of the device file that Slurm allows or denies to a job */
    unsigned major;
    unsigned minor;
};

/* Momentary values, of which the source takes the mean. */
struct gpu_poll {
    int64_t busy_pct;
    int64_t milliwatts;
};

struct gpu_reading {
    struct record line;  /* for memory, temperature, and whatever else the card measures itself */
    bool counts_energy;  /* else the polls of power stand in */
    int64_t millijoules; /* a running total */
    bool has_activity;   /* it measures its use over whole intervals */
};

/* Its state begins as zeros. Cards are numbered from 0. What a card lacks is left ABSENT. */
struct gpu_vendor {
    const char *name;
    const char *driver_path; /* it exists once the driver is loaded */
    const char *pci_id;      /* as in a PCI device's file `vendor` */
    size_t state_size;

    /* Counts the cards, of which there must be some. It may keep the reader. */
    bool (*open)(void *state, const struct reader *reader, unsigned *count, struct error *error);

    /* These two return NULL, or why the card does not answer. The span may be ABSENT. */
    const char *(*open_card)(void *state, unsigned card, struct gpu_identity *identity);
    const char *(*read)(void *state, unsigned card, int64_t span, struct gpu_reading *reading);

    void (*poll)(void *state, unsigned card, struct gpu_poll *poll);

    /* Returns how many processes use the card. */
    size_t (*list_processes)(void *state, unsigned card, unsigned pids[GPU_MOST_PROCESSES]);

    void (*close)(void *state); /* also after `open` has failed */
};

/* The first vendor whose driver is loaded, which is the only one that is read. Or NULL. */
const struct gpu_vendor *gpu_vendor_find(const struct reader *reader);

/* NULL if there is one; else the paths that were tried, good until the next call. */
const char *gpu_vendor_find_missing(const struct reader *reader);

/* Also before its driver is loaded. */
bool gpu_vendor_has_any_card(const struct reader *reader);

#endif
