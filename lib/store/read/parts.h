/* Reads the samples of nodes' parts: sockets, GPUs, ports and file systems. Most have no host
 * index. */
#ifndef GRIDLOG_STORE_READ_PARTS_H
#define GRIDLOG_STORE_READ_PARTS_H

#include "lib/store/read/samples.h"

/* Visits in no order the samples in the choice's range: of these hosts, or with NULL of all. */
void parts_visit(struct store *store, const struct sample_choice *choice, const grid_hosts *hosts,
                 sample_visitor *visit, void *context);

/* Visits in no order the samples that the choice's host has at these times. */
void parts_visit_at(struct store *store, const struct sample_choice *choice, const int64_t *times,
                    size_t count, sample_visitor *visit, void *context);

#endif
