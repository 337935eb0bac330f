/* One answer of slurmctld, in gridlog's terms, and its way from one process to another. */
#ifndef GRIDLOG_POLLER_SNAPSHOT_H
#define GRIDLOG_POLLER_SNAPSHOT_H

#include <stdio.h>

#include "lib/base/memory.h"
#include "lib/record/kinds/attempt.h"
#include "lib/record/kinds/scheduler.h"

/* What Slurm tells of a job or node beside the fields of its line. */
enum mark {
    /* The job still holds nodes. Its record has the state that it will end in. */
    MARK_COMPLETING = 1 << 0,
    MARK_PREEMPTED = 1 << 1,
    /* The attempt began when the job changed size. */
    MARK_RESIZED = 1 << 2,
    /* The record of an array whose waiting tasks were all cancelled by their ids. */
    MARK_EMPTIED = 1 << 3,
    MARK_DOWN = 1 << 4,
};

/* The record is record_copy's. It has no header, and its texts are not yet cut. */
struct job_row {
    struct record *record;
    unsigned marks;
};

struct circumstances {
    int64_t at;
    int64_t took_ms;
    int64_t booted_at;      /* when slurmctld started */
    int64_t min_job_age_ms; /* 0: it never forgets a job */
    bool is_whole;          /* it hides nothing from this user */
    bool has_accounting;
};

/* Zero it to begin. */
struct snapshot {
    struct circumstances about;
    VECTOR(struct job_row) jobs;  /* attempts, by job id */
    VECTOR(struct job_row) nodes; /* listings, by name */
};

/* Adds a copy of an attempt or listing. Sort after the last. */
void snapshot_add(struct snapshot *snapshot, const struct record *record, unsigned marks);
void snapshot_sort(struct snapshot *snapshot);

/* NULL if there is none, or the snapshot is NULL. */
struct job_row *snapshot_find_job(const struct snapshot *snapshot, int64_t id);
struct job_row *snapshot_find_node(const struct snapshot *snapshot, const char *name);

/* Makes a record that can be changed. It borrows the entry's texts. */
void entry_open(const struct job_row *entry, struct record *record);

/* Writes a snapshot piece by piece: any entries, and then the circumstances. */
void snapshot_write_entry(FILE *file, const struct record *record, unsigned marks);
void snapshot_write_end(FILE *file, const struct circumstances *about);

/* Reads what this same program wrote, and sorts it. False if it is not all there. */
MUST_CHECK bool snapshot_read(struct snapshot *snapshot, FILE *file);

void snapshot_release(struct snapshot *snapshot);

#endif
