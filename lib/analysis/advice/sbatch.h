/* A request in sbatch's terms: the options that size a job, read from text or from a run. */
#ifndef GRIDLOG_ANALYSIS_ADVICE_SBATCH_H
#define GRIDLOG_ANALYSIS_ADVICE_SBATCH_H

#include "lib/analysis/job_stats.h"

enum sbatch_name {
    SBATCH_NODES,
    SBATCH_NODELIST,
    SBATCH_NTASKS,
    SBATCH_NTASKS_PER_NODE,
    SBATCH_NTASKS_PER_GPU,
    SBATCH_CPUS_PER_TASK,
    SBATCH_CPUS_PER_GPU,
    SBATCH_MINCPUS,
    SBATCH_EXCLUSIVE,
    SBATCH_GRES,
    SBATCH_GPUS,
    SBATCH_GPUS_PER_NODE,
    SBATCH_GPUS_PER_TASK,
    SBATCH_MEM,
    SBATCH_MEM_PER_CPU,
    SBATCH_MEM_PER_GPU,
    SBATCH_TIME,
    SBATCH_TIME_MIN,
    SBATCH_SIGNAL,
    SBATCH_EXCLUDE,
    SBATCH_PARTITION,
    SBATCH_NAME_COUNT,
};

/* The long names, without dashes. */
extern const char *const sbatch_names[SBATCH_NAME_COUNT];

enum sbatch_origin {
    SBATCH_FROM_SCRIPT,
    SBATCH_FROM_SLURM,  /* which does not tell every option that was given from one it implied */
    SBATCH_FROM_TOTALS, /* a guess: one task on each node */
};

/* Zero it to begin. */
struct sbatch_request {
    enum sbatch_origin origin;

    /*
     * 0 if it was not given. Memory is in MiB and times in minutes, with INFINITY for --mem=0 and
     * for no limit. --gres counts its GPUs, --nodelist its nodes, and --signal the minutes by which
     * it comes early.
     */
    double value[SBATCH_NAME_COUNT];
    const char *text[SBATCH_NAME_COUNT]; /* as a script has it, and borrowed; else NULL */
    double most_nodes;
    char gpu_type[64];
    const char *fixed_by; /* an option that places the tasks in a way that advice cannot redo */
};

/* Whether advice depends on the option of this long name. */
bool sbatch_matters(const char *name);

/* Takes NAME or NAME=VALUE, with a long name; a later one replaces an earlier. */
MUST_CHECK bool sbatch_read_option(struct sbatch_request *request, const char *option,
                                   struct error *error);

/* Refuses options that exclude each other. */
MUST_CHECK bool sbatch_check(const struct sbatch_request *request, struct error *error);

struct sbatch_request sbatch_request_of(const struct job_stats *stats);

/* The option's value as sbatch takes it, in the spelling of its text. Free it. */
char *sbatch_write_value(const struct sbatch_request *request, enum sbatch_name name);

/* Whether a list with commas, such as of partitions, has this name. */
bool sbatch_lists(const char *list, const char *name);

/* What the options come to on this many nodes. */
double sbatch_count_tasks(const struct sbatch_request *request, double nodes);
double sbatch_count_gpus(const struct sbatch_request *request, double nodes);

/* Whether the run asked for something else; then `difference` says what. */
bool sbatch_differs(const struct sbatch_request *script, const struct job_stats *run,
                    char *difference, size_t size);

#endif
