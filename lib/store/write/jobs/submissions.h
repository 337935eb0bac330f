/*
 * Groups the attempts at a Slurm job, or at the jobs of an array, into one submission.
 * Job ids are reused, and a requeue changes the submit time, so neither identifies it. Instead
 * each line claims the id for an interval, and claims that overlap are one submission.
 */
#ifndef GRIDLOG_STORE_WRITE_JOBS_SUBMISSIONS_H
#define GRIDLOG_STORE_WRITE_JOBS_SUBMISSIONS_H

#include "lib/store/write/writer.h"

struct claim {
    int64_t job;
    int64_t opens;
    int64_t closes;
    int64_t submission; /* ABSENT until it has a row */
};

typedef VECTOR(struct claim) claim_list;

/* Adds an attempt line's claim on that job id. */
void submissions_claim(claim_list *claims, int64_t job, const struct record *line);

/* Adds no claim, but has the submissions with that job id read. */
void submissions_want(claim_list *claims, int64_t job);

/*
 * Joins the claims with each other and with the stored ones, and leaves one for each submission.
 * Appends the ids of the attempts whose submission has become part of another.
 */
void submissions_write(struct writer *writer, claim_list *claims, id_list *moved);

/* After that: the submission that has the id at that time, or ABSENT. */
int64_t submissions_find(const claim_list *claims, int64_t job, int64_t at);

#endif
