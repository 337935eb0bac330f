/* One interval's records while the sources fill them in, and the data that they share. */
#ifndef GRIDLOG_COLLECTOR_SAMPLER_SAMPLE_H
#define GRIDLOG_COLLECTOR_SAMPLER_SAMPLE_H

#include "collector/sampler/node_job.h"
#include "collector/sampler/task_counts.h"
#include "lib/base/memory.h"
#include "lib/config/config.h"
#include "lib/record/kinds/gpu.h"
#include "lib/record/kinds/node.h"
#include "lib/record/kinds/socket.h"

#define MAX_CPUS 4096
#define NOT_KNOWN (-1)

struct cpu_place {
    bool online;
    int socket; /* an index of the sample's sockets, or NOT_KNOWN */
    int core;   /* the lowest CPU of the same core, or NOT_KNOWN */
};

/* It is empty while the topology is not known. */
struct topology {
    unsigned version;              /* it changes when the rest does */
    VECTOR(struct cpu_place) cpus; /* by CPU number */
    VECTOR(int64_t) package_ids;   /* by socket index */
};

/* USER includes niced and guest time, and UNUSED is idle time with IOWAIT included. */
enum { CPU_USER, CPU_SYSTEM, CPU_IRQ, CPU_STEAL, CPU_UNUSED, CPU_IOWAIT, CPU_STATES };

/* How a CPU spent the interval. */
struct cpu_time {
    bool measured;          /* it was online at both ends */
    int64_t us[CPU_STATES]; /* ABSENT after a restart of the count */
};

/* Zero it, and set the last group of members. */
struct sample {
    int64_t at;
    int64_t span; /* ABSENT for a baseline, of which nothing is written */
    struct record node;
    VECTOR(struct record) sockets;     /* by socket index */
    bool is_unknown[NODE_FIELD_COUNT]; /* sums that lack a part */
    struct task_counts tasks;          /* Slurm's jobs and wrapped tasks that have finished */

    /* SOURCE_OOM_KILLS: the node's faults of transparent huge pages since boot, or ABSENT */
    int64_t huge_faults;

    /* SOURCE_TOPOLOGY */
    struct topology topology;

    /* SOURCE_CPU_TIMES, by CPU number */
    const struct cpu_time *cpu_times;
    size_t cpu_time_count;

    /* SOURCE_JOBS. A child process gets only their ids and cgroups, and no table. */
    VECTOR(struct node_job *) jobs;
    bool knows_jobs;             /* in a child: no job is missing from them */
    struct job_table *job_table; /* or NULL */

    /* SOURCE_COUNTERS */
    struct counting *counting; /* or NULL */

    /* SOURCE_GPUS: the records that have been put, without their texts */
    VECTOR(struct record) gpus;

    const struct config *config;
    unsigned config_version; /* it changes with each reload */
    bool is_profile;         /* it is taken by a user, for one command */
    /* These are NULL under --probe, and a child process may use only its output. */
    struct sampler *sampler;
    struct loop *loop;
    void (*put)(void *context, struct record *record); /* the output */
    void *context;
};

/* Empties the records for a new interval. */
void sample_begin(struct sample *sample, int64_t at, int64_t span);

/* Makes an empty record for each socket, as after a change to the topology. */
void sample_begin_sockets(struct sample *sample);

/* NOT_KNOWN for a CPU that is offline, or whose place is not known. */
int sample_socket_of(const struct sample *sample, int64_t cpu);

/* Adds one source's part to a field of the node. A part that is ABSENT makes the sum a gap. */
void sample_add(struct sample *sample, int field, int64_t amount);

/* Writes a further record for this interval. It is done with the record when it returns. */
void sample_put(struct sample *sample, struct record *record);

/* Writes the job's line, if it is due. */
void sample_put_job(struct sample *sample, struct node_job *job);

void sample_release(struct sample *sample);

#endif
