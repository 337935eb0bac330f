/* The packets between the collector and its child processes, which are the same build. */
#ifndef GRIDLOG_COLLECTOR_SAMPLER_WIRE_H
#define GRIDLOG_COLLECTOR_SAMPLER_WIRE_H

#include "collector/sampler/node_job.h"
#include "lib/record/line.h"

/* On a node with more jobs than this, a child is told of none. */
#define WIRE_JOBS_MAX 256

struct wire_job {
    int64_t id;
    int64_t incarnation;
    int cgroup_version;
    char cgroup[CGROUP_PATH_SIZE];
};

/* The packet's length tells how many jobs follow. */
struct wire_request {
    int64_t at;
    int64_t span;
    bool knows_jobs;
    struct wire_job jobs[];
};

/* An answer is any number of records, and then WIRE_DONE or WIRE_FAILED. */
enum wire_type { WIRE_RECORD = 0x67726964, WIRE_DONE, WIRE_FAILED };

struct wire_packet {
    int32_t type;
    int32_t kind;   /* an index of record_kinds */
    int64_t cpu_us; /* in the last packet: the child's CPU time so far */
    int64_t numbers[RECORD_MAX_FIELDS];
    char texts[LINE_SIZE]; /* each text field and its terminator; or why the reading failed */
};

/* False if the texts would not fit in a line. */
MUST_CHECK bool wire_pack(struct wire_packet *packet, const struct record *record);

/* The record borrows its texts from the packet. False if the packet is not a valid record. */
MUST_CHECK bool wire_unpack(struct record *record, const struct wire_packet *packet);

#endif
