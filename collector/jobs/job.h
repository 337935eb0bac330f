/* Reads the cgroups and processes of one incarnation of a job, and of its steps. */
#ifndef GRIDLOG_COLLECTOR_JOBS_JOB_H
#define GRIDLOG_COLLECTOR_JOBS_JOB_H

#include "collector/jobs/cgroup.h"
#include "collector/jobs/job_state.h"
#include "collector/jobs/step_size.h"
#include "collector/sampler/folder.h"
#include "collector/sampler/loop.h"
#include "lib/control/notice.h"
#include "lib/record/kinds/step.h"

/* The name of whatever has been seen to use the most CPU time; a launcher only if nothing else. */
struct command {
    char name[JOB_COMMAND_MAX + 1];
    int64_t cpu_us;
};

struct step {
    char name[JOB_STEP_NAME_MAX + 1];
    struct cgroup cgroup; /* of its tasks */
    struct cgroup daemon; /* of its slurmstepd, on v2 */
    struct step_processes members;
    struct step_size size;
    int64_t began;
    int64_t clock_offset;     /* the wall clock less the steady one, when it was found */
    int64_t clock_step;       /* by how much that had changed at its last reading */
    int64_t read_at;          /* ABSENT until it has been */
    int64_t used[USED_KINDS]; /* the greatest that was read, or ABSENT */
    struct cpu_split cpu;
    struct cpu_split daemon_cpu;
    int64_t peak;
    struct command command;
    bool is_listed;
    bool has_ended; /* by the plugin's notice */
    bool has_line;
};

/* The time that a job has had of one of its CPUs, on cgroup v1. */
struct cpu_use {
    int64_t ns;
    int64_t written_ns;
};

/* The wait for a job's eldest process to end. */
struct exit_watch {
    struct loop_watch watch;
    struct job_context *context;
    int64_t pid;      /* 0 while none is watched */
    int64_t readings; /* that it has caused since the last sample */
};

/* The looks at a job's processes in its first epoch. */
struct early_looks {
    struct loop_timer timer;
    struct job_context *context; /* NULL until they begin */
    int64_t wait_ms;
};

struct job {
    struct node_job info;
    uint64_t inode;
    struct cgroup cgroup;
    struct job_state *state;
    int64_t began_steady_ms;
    VECTOR(struct step) steps;
    struct cpu_split past_steps_cpu;
    bool has_notices;
    bool step_has_ended;        /* with the plugin's notice */
    bool may_have_missed_steps; /* one may have ended with no notice */
    struct command command;
    struct early_looks looks;
    struct exit_watch exit;

    /* The last reading. */
    int64_t read_at;
    int64_t read_steady_ms;
    bool is_known[USED_KINDS]; /* whether the state's total is up to date */
    struct cpu_split cpu;
    int64_t oom_kills;
    struct cgroup_memory memory;
    int64_t peak;
    int64_t stalls_us[STALLS];
    struct process_totals count;
    VECTOR(struct cpu_use) cpu_uses; /* as info.cpus */
    bool is_between_steps;           /* no step was under way, so the totals may be final */
    bool is_drained;                 /* its processes had all ended, so the peaks may be final */

    /* Where its next line's interval begins. */
    int64_t written_at;
    int64_t written_steady_ms;
    int64_t written[USED_KINDS];
    int64_t written_stalls_us[STALLS];
    int64_t written_refaulted;
    bool follows_sample; /* it begins at the previous sample */
    bool has_lines;
    int64_t node_jobs; /* jobs on the node since then, with this one */

    bool is_found;  /* by the search under way */
    bool is_new;    /* nothing has been read */
    bool is_closed; /* it is over, though its folder may linger */
};

/* What all jobs are read with. */
struct job_context {
    struct cgroup_tree tree;
    struct process_count processes;
    const struct reader *reader;
    struct sample *sample;
    bool node_had_oom_kill; /* or may have had, since the last sample */

    /* The node's count of transparent huge pages stands in for a job's own, which v1 lacks. */
    int64_t node_huge_faulted;
    struct reader vmstat_reader;
    struct kept_file vmstat;
};

/*
 * Takes a reading, and writes a line for each step that has gone. With a notice it reads only the
 * processes of a step that ends, and writes that step's line. False if the cgroup has gone.
 */
MUST_CHECK bool job_read(struct job *job, struct job_context *context, const struct notice *notice);

/* Under a SLUID, looks for the id in the titles of the step daemons. */
void job_find_id(struct job *job, struct job_context *context);

/* Writes the lines of the steps that have none yet. */
void job_end_steps(struct job *job, struct sample *sample);

void job_free(struct job *job);

/* In totals.c. This keeps what a step has used, before it is forgotten. */
void totals_carry_step(struct job *job, const struct layout *layout, const struct step *step);

/* It follows a reading of the job and its steps. */
void totals_advance(struct job *job, const struct layout *layout);

MUST_CHECK bool job_open_folder(const struct job *job, const struct layout *layout,
                                struct folder *folder);

/* In job_command.c. The third begins the early looks, once; the last is always safe. */
void job_command_offer(struct command *command, const char *name, int64_t cpu_us);
void job_command_take_busiest(struct job *job, struct step *step,
                              const struct step_processes *members);
void job_command_watch(struct job *job, struct job_context *context);
void job_command_stop(struct job *job);

/* In job_exit.c. The first follows a reading; the second is always safe. */
void job_exit_watch(struct job *job, struct job_context *context);
void job_exit_stop(struct job *job);

/* In job_memory.c. The node is read before its jobs; the last of these follows totals_advance. */
void job_memory_read_node(struct job_context *context);
void job_memory_read(struct job *job, struct job_context *context);
void job_memory_advance(struct job *job, struct job_context *context, const struct notice *notice);

/* In lines.c. This makes the last reading the start of the next line's interval. */
void lines_mark(struct job *job);

/* These two make the job's line due, and then call lines_mark. */
void lines_fill_epoch(struct job *job, const struct sample *sample);
void lines_fill_last(struct job *job, const struct sample *sample);

/* Writes a step's line: with the notice of its end, or with NULL if it has vanished. */
void lines_put_step(const struct job *job, const struct step *step, const struct notice *notice,
                    struct sample *sample);

#endif
