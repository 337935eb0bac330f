/* The columns of a node sample, which `stats` and `nodes` share. */
#ifndef GRIDLOG_QUERY_CLI_COMMANDS_TASKS_H
#define GRIDLOG_QUERY_CLI_COMMANDS_TASKS_H

#include "query/cli/table.h"

static const struct sheet_column task_columns[] = {
    {"tasks_completed", "COMPLETED", LOOK_NUMBER},    {"tasks_failed", "FAILED", LOOK_NUMBER},
    {"tasks_since_last", "NEW", LOOK_NUMBER},         {"avg_task_duration_ms", "AVG", LOOK_MS},
    {"max_task_duration_ms", "MAX", LOOK_MS},         {"input_bytes_fetched", "READ", LOOK_BYTES},
    {"output_bytes_uploaded", "WRITTEN", LOOK_BYTES},
};

#endif
