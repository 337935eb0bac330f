/* Keeps the table of hosts that are known to have GPUs. A host stays in it for good. */
#ifndef GRIDLOG_STORE_WRITE_GPU_HOSTS_H
#define GRIDLOG_STORE_WRITE_GPU_HOSTS_H

#include "lib/store/db/db.h"
#include "lib/store/write/job_marks.h"

/* Marks the jobs that took a new one for a host without GPUs. It leaves `hosts` empty. */
void gpu_hosts_write(struct db *db, id_list *hosts, struct job_marks *marks);

/* For a migration: appends the hosts that the stored samples and listings show to have GPUs. */
void gpu_hosts_recall(struct db *db, id_list *hosts);

#endif
