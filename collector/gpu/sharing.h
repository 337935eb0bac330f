/*
 * Names the job on each card that one job holds whole, and measures the jobs that hold only a part:
 * a MIG instance by its own figures, and a share of a card or instance by the job's processes.
 */
#ifndef GRIDLOG_COLLECTOR_GPU_SHARING_H
#define GRIDLOG_COLLECTOR_GPU_SHARING_H

#include "collector/gpu/holders.h"

/* What Slurm can give to a job. */
struct gpu_device {
    size_t card;       /* an index of the devices: its own, or that of the instance's card */
    unsigned index;    /* the vendor's, of that card */
    unsigned instance; /* or GPU_NO_INSTANCE */
    struct record *line;
};

/* Zero it, set the first three, and add the cards. Free the holders' items to end. */
struct gpu_sharing {
    const struct gpu_vendor *vendor;
    void *vendor_state;
    const struct reader *reader;

    size_t card_count;
    uint64_t split;                      /* the cards that are in MIG mode */
    struct gpu_device devices[GPUS_MAX]; /* the cards, and then their instances */
    struct device_files files;           /* by device */
    struct record instance_lines[GPUS_MAX];
    struct holders holders;
};

/* It borrows the line, which the caller fills before each reading. */
void sharing_add_card(struct gpu_sharing *sharing, unsigned index, const struct gpu_file *file,
                      struct record *line);

/* Between readings. It does nothing unless jobs share a card. */
void sharing_poll(struct gpu_sharing *sharing);

/* Sets the holders in the cards' lines, and puts a job record for each holder of a part. */
void sharing_read(struct gpu_sharing *sharing, struct sample *sample, int64_t span);

#endif
