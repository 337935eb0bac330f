/*
 * The course of a job on one host, in slices that outlive its samples. A slice spans at most a
 * sixteenth of the incarnation's age at that point, so a day has about 110 and a month 190.
 */
#ifndef GRIDLOG_STORE_WRITE_PROFILES_H
#define GRIDLOG_STORE_WRITE_PROFILES_H

#include "lib/record/kinds/job.h"
#include "lib/store/db/tables.h"
#include "lib/store/read/grid.h"

/* X(constant, name, a job field, another to add or -1, what turns their unit into the name's) */
/* clang-format off */
#define TRACES(X) \
    X(TRACE_CPU, cpus_busy, JOB_CPU_USER_US, JOB_CPU_SYSTEM_US, 1e-6) \
    X(TRACE_MEMORY, mem_used_bytes, JOB_MEM_USED_BYTES, -1, 1) \
    X(TRACE_GPU, gpu_busy_pct, JOB_GPU_BUSY_PCT, -1, 1) \
    X(TRACE_GFLOPS, gflops, JOB_GFLOPS, -1, 1) \
    X(TRACE_BANDWIDTH, mem_gb_per_s, JOB_MEM_GB_PER_S, -1, 1) \
    X(TRACE_IPC, ipc, JOB_IPC, -1, 1) \
    X(TRACE_IO, io_bytes_per_s, JOB_READ_BYTES, JOB_WRITE_BYTES, 1) \
    X(TRACE_FABRIC, fabric_bytes_per_s, JOB_FABRIC_BYTES, -1, 1) \
    X(TRACE_POWER, power_w, JOB_ENERGY_J, -1, 1)
/* clang-format on */

enum trace { TRACES(FIELD_CONSTANT) TRACE_COUNT };

extern const char *const trace_names[TRACE_COUNT];

struct slice {
    int64_t since;
    int64_t until;
    double level[TRACE_COUNT]; /* the mean, in the unit of the trace's name */
    int64_t ms[TRACE_COUNT];   /* the time in which it was measured; 0 for a gap */
};

typedef void slice_visitor(void *context, const struct slice *slice);

/* Of one host and incarnation, oldest first. */
struct profile_choice {
    int64_t job;
    int64_t host;
    int64_t incarnation;
};

void profiles_visit(struct store *store, const struct profile_choice *choice, slice_visitor *visit,
                    void *context);

/* The same with a slice for each sample in [from, to), as far as the samples are still kept. */
void profiles_visit_samples(struct store *store, const struct profile_choice *choice, int64_t from,
                            int64_t to, slice_visitor *visit, void *context);

/* The time that the lines are dated in. Where their intervals overlap, it counts once. */
struct profile_extent {
    int64_t since; /* NEVER if there is none */
    int64_t dated_ms;
};

struct profile_extent profiles_read_extent(struct store *store,
                                           const struct profile_choice *choice);

/* Appends the samples that are still kept, in the order of their writing and not of their dates. */
void profiles_read_lines(struct store *store, const struct profile_choice *choice,
                         kept_samples *lines);

struct slice profiles_slice(const struct record *job);

/* For the loader. */
struct db;
struct db_batch;
void profiles_create(struct db *db);

/* Adds the slices of some lines of one host and incarnation, which it reorders, to a batch. */
void profiles_gather(int64_t host, const struct record **lines, size_t count,
                     struct db_batch *slices);
void profiles_write(struct db *db, struct db_batch *slices);

#endif
