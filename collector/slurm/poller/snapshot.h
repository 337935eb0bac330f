/* The jobs and nodes of one poll, and their serialization from the child process to the poller. */
#ifndef GRIDLOG_COLLECTOR_SLURM_POLLER_SNAPSHOT_H
#define GRIDLOG_COLLECTOR_SLURM_POLLER_SNAPSHOT_H

#include <stdio.h>

#include "lib/base/memory.h"
#include "lib/record/kinds/attempt.h"
#include "lib/record/kinds/scheduler.h"

/* What Slurm tells of a job or node beside the fields of its line. */
enum entry_flag {
    /* The job still holds nodes. Its record has the state that it will end in. */
    ENTRY_COMPLETING = 1 << 0,
    ENTRY_PREEMPTED = 1 << 1,
    /* The attempt began when the job changed size. */
    ENTRY_RESIZED = 1 << 2,
    /* The record of an array whose waiting tasks were all cancelled by their ids. */
    ENTRY_EMPTIED = 1 << 3,
    ENTRY_DOWN = 1 << 4,
};

/* The record is record_copy's. It has no header, and its texts are not yet cut. */
struct snapshot_entry {
    struct record *record;
    unsigned flags;
};

struct poll_info {
    int64_t at;
    int64_t took_ms;
    int64_t booted_at;      /* when slurmctld started */
    int64_t min_job_age_ms; /* 0: it never forgets a job */
    bool is_complete;       /* it hides nothing from this user */
    bool has_accounting;
    bool tracks_gpus; /* accounting does */
};

/* Zero it to begin. */
struct snapshot {
    struct poll_info info;
    VECTOR(struct snapshot_entry) jobs;  /* attempts, by job id */
    VECTOR(struct snapshot_entry) nodes; /* listings, by name */
};

/* Adds a copy of an attempt or listing. Sort after the last. */
void snapshot_add(struct snapshot *snapshot, const struct record *record, unsigned flags);
void snapshot_sort(struct snapshot *snapshot);

/* NULL if there is none, or the snapshot is NULL. */
struct snapshot_entry *snapshot_find_job(const struct snapshot *snapshot, int64_t id);
struct snapshot_entry *snapshot_find_node(const struct snapshot *snapshot, const char *name);

/* Makes a record that can be changed. It borrows the entry's texts. */
void snapshot_entry_open(const struct snapshot_entry *entry, struct record *record);

/* Writes a snapshot piece by piece: any entries, and then the poll_info. */
void snapshot_write_entry(FILE *file, const struct record *record, unsigned flags);
void snapshot_write_end(FILE *file, const struct poll_info *info);

/* Reads what this same program wrote, and sorts it. False if it is not all there. */
MUST_CHECK bool snapshot_read(struct snapshot *snapshot, FILE *file);

void snapshot_release(struct snapshot *snapshot);

#endif
