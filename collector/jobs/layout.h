/*
 * Finds where Slurm keeps the cgroups of this node's jobs, below /sys/fs/cgroup.
 *
 *     v1  CONTROLLER/slurm[_NODE]/uid_UID/job_ID/step_STEP
 *     v2  SLICE/[NODE_]slurmstepd.scope/{job_ID or SLUID}/step_STEP
 */
#ifndef GRIDLOG_COLLECTOR_JOBS_LAYOUT_H
#define GRIDLOG_COLLECTOR_JOBS_LAYOUT_H

#include "collector/sampler/node_job.h"
#include "collector/sampler/reader.h"

#define LAYOUT_TOP_SIZE 320
#define LAYOUT_WATCHED_MAX 16

/* The folders of a search that found nothing. Their counts of links show a new subfolder. */
struct watched_folders {
    struct {
        int fd;
        uint64_t links;
    } items[LAYOUT_WATCHED_MAX];
    size_t count;
    int64_t trusted_until_ms; /* by the steady clock */
};

/* Zero it to begin. */
struct layout {
    struct kept_file root;
    int version;                    /* 0 while Slurm has no folder */
    const char *controller;         /* v1: the one whose folders count as the jobs */
    char top[LAYOUT_TOP_SIZE];      /* the folder that holds them */
    char node[RECORD_HOST_MAX + 1]; /* the node's name in that folder's name, or "" */
    struct watched_folders watched;
    bool logged_foreign;
};

/* This node's name, and whether it is from the config or from the kernel. */
struct node_name {
    const char *text;
    bool is_configured;
};

struct job_folder {
    char path[CGROUP_PATH_SIZE];
    uint64_t inode;
    int64_t id;  /* ABSENT under a SLUID */
    int64_t uid; /* ABSENT on v2 */
};

/* Finds the layout if need be, and visits each job. After a failure some may have been left out. */
MUST_CHECK bool layout_visit(struct layout *layout, const struct reader *reader,
                             struct node_name name,
                             void (*visit)(void *context, const struct job_folder *folder),
                             void *context, struct error *error);

/* A path for use with `root.fd`. The controller counts only on v1. Returns `path`. */
const char *layout_path(const struct layout *layout, char path[PATH_MAX], const char *controller,
                        const char *folder, const char *name);

/* Whether the cgroups count CPU time: on v1, only with jobacct_gather/cgroup. */
bool layout_counts_cpu(const struct layout *layout);

/* Whether what the slurmd of that name says is about these jobs. The name may be NULL. */
bool layout_is_of(const struct layout *layout, const char *node);

/* Has the next visit search at once, if Slurm has had no folder. */
void layout_expect(struct layout *layout);

void layout_close(struct layout *layout);

#endif
