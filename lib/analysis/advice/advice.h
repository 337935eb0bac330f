/* Turns the needs of a job's runs into one rewrite of its request. See docs/advice.md. */
#ifndef GRIDLOG_ANALYSIS_ADVICE_ADVICE_H
#define GRIDLOG_ANALYSIS_ADVICE_ADVICE_H

#include "lib/analysis/advice/job_needs.h"

/* A resource, or this. */
#define CAUSE_EXCLUSION RESOURCE_COUNT
#define CAUSE_COUNT (RESOURCE_COUNT + 1)

#define ADVICE_NOTE_SIZE 240

extern const char *const advice_resource_names[RESOURCE_COUNT];

struct option_change {
    char *value; /* to set; else NULL */
    bool is_removed;
    unsigned causes; /* a bit for each cause that is safe to follow only with this change */
};

struct advice {
    struct option_change changes[SBATCH_NAME_COUNT];
    char notes[CAUSE_COUNT][ADVICE_NOTE_SIZE]; /* a sentence, such as why nothing changes */
};

void advice_make(struct advice *advice, const struct job_needs *needs);
void advice_free(struct advice *advice);

/* The causes that a finding stands for. */
unsigned advice_causes_of(const struct suggestion *suggestion);

/* The finding's advice, followed by the notes on its causes. Free it. */
char *advice_explain(const struct advice *advice, const struct verdict *verdict);

#endif
