/* Slurm's lists of trackable resources: billing=32,cpu=32,gres/gpu:a100=1,gres/gpu=1,mem=128G. */
#ifndef GRIDLOG_SACCT_TRES_H
#define GRIDLOG_SACCT_TRES_H

#include <stdint.h>

#include "lib/base/error.h"

#define TRES_MEBIBYTE (INT64_C(1) << 20)

/* ABSENT for what is missing or rounded to 0, but a list that names no GPU has 0 of them. */
struct tres {
    int64_t cpus;
    int64_t mem_bytes;
    int64_t nodes;
    int64_t gpus;
};

/* NULL and "" leave all four ABSENT. So does a text that is no such list, which returns false. */
bool tres_parse(const char *text, struct tres *tres);

/*
 * Reads a size like 62.50G, in powers of 1,024; without a letter it counts `bare_unit` bytes.
 * Returns what follows it, or NULL if the text begins with no size.
 */
const char *tres_take_size(const char *text, int64_t bare_unit, int64_t *bytes);

/* If sacct's --units has rounded the size to 0, as in 0.00G, the most bytes it can be. Else 0. */
int64_t tres_rounded_away(const char *text);

#endif
