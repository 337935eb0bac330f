#include "lib/record/kinds/job.h"

static const struct field fields[] = {JOB_FIELDS(FIELD_ROW)};

const struct kind kind_job = {
    .name = "job",
    .meaning = "One Slurm job on one node, once per epoch and when its cgroup ends. A job's totals "
               "are the sums, over its incarnations, of their greatest totals.",
    .fields = fields,
    .field_count = JOB_FIELD_COUNT,
    .is_sample = true,
};
