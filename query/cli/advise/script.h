/* Reads the #SBATCH lines of a batch script as sbatch does, and rewrites them. */
#ifndef GRIDLOG_QUERY_CLI_ADVISE_SCRIPT_H
#define GRIDLOG_QUERY_CLI_ADVISE_SCRIPT_H

#include "lib/analysis/advice/job_needs.h"

/* Slurm's default max_script_size, and the most components that it takes. */
#define SCRIPT_MOST_BYTES (4 << 20)
#define SCRIPT_MOST_COMPONENTS 128

/* Offsets into the text. */
struct span {
    size_t start;
    size_t end;
};

struct directive {
    const char *name; /* in full, however it was written */
    char *option;     /* NAME, or NAME=VALUE without its quotes */
    char *lead;       /* what its value's word has before the value, such as -n or --mem= */
    struct span word;
    struct span value_word; /* the same word, the next, or none */
    size_t line;
    size_t component;
};

struct script {
    const char *text; /* borrowed */
    size_t length;
    size_t commands;                     /* where the first is */
    VECTOR(struct directive) directives; /* those with a name that sbatch is known to have */
    VECTOR(size_t) component_ends;       /* after the last #SBATCH line of each */
};

/* The text ends in a null byte at `length`. Free the script, also after a failure. */
MUST_CHECK bool script_read(struct script *script, const char *text, size_t length,
                            struct error *error);
void script_free(struct script *script);

/* The directive that counts for a component, or NULL. Some hold for the later components too. */
const struct directive *script_find(const struct script *script, size_t component,
                                    const char *name);

/* What its srun and mpirun commands spell out, and whether one may start all of its tasks. */
struct script_steps script_scan_steps(const struct script *script, bool *takes_all_tasks);

/* A bit for each resource that a command would miss if it were lowered. */
unsigned script_scan_reliance(const struct script *script);

/* Replaces a span of the text. Those of one rewrite do not overlap. */
struct edit {
    struct span span;
    char *text;
    size_t position; /* in the order of making */
};

typedef VECTOR(struct edit) edits;

/* Adds the edits that give a component's option this value, or with NULL remove it. */
MUST_CHECK bool rewrite_option(edits *all, const struct script *script, size_t component,
                               const char *name, const char *value, struct error *error);

/* Each sorts the edits. The diff is empty if there are none. Free the text. */
char *rewrite_apply(edits *all, const struct script *script);
char *rewrite_diff(edits *all, const struct script *script, const char *path);

void rewrite_free(edits *all);

#endif
