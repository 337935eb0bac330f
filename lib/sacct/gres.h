/*
 * Slurm's lists of generic resources, in each spelling that a job or node has:
 * gres:gpu:a100:2, gres/gpu=1, gpu, or gpu:a100:4(S:0-1),shard:8.
 */
#ifndef GRIDLOG_SACCT_GRES_H
#define GRIDLOG_SACCT_GRES_H

#include <stdbool.h>
#include <stdint.h>

#define GRES_TYPES_SIZE 65

/* How many the list, which may be NULL, has of one resource. Other items are skipped. */
int64_t gres_count(const char *list, const char *name);

bool gres_has_other(const char *list, const char *name);

/* Shards and MPS shares, or ABSENT if it has none. The list may also be one of TRES. */
int64_t gres_count_gpu_shares(const char *list);

/* Adds the list's types of GPU that are not in `types` yet, joined by commas, as far as fits. */
void gres_add_gpu_types(const char *list, char types[GRES_TYPES_SIZE]);

#endif
