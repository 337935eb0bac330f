/* The fields of a host's task counts, once per epoch. */
#ifndef GRIDLOG_RECORD_KINDS_TASKS_H
#define GRIDLOG_RECORD_KINDS_TASKS_H

#include "lib/record/record.h"

/* clang-format off */
#define TASKS_FIELDS(X) \
    X(TASKS_PUBLISHED, published, UP_TO(1), NONE, KEY, \
      "0 if the collector counted these tasks, 1 if another wrapper published them.") \
    X(TASKS_MACHINE, machine, TEXT(128), NONE, OPTIONAL, \
      "The kernel's host name.") \
    X(TASKS_EPOCH, epoch, EPOCH, NEWEST, OPTIONAL, \
      "The time between samples.") \
    X(TASKS_COMPLETED, tasks_completed, COUNT, NEWEST, REQUIRED, \
      "Tasks that have finished since the producer started.") \
    X(TASKS_FAILED, tasks_failed, COUNT, NEWEST, REQUIRED, \
      "Those of them that failed.") \
    X(TASKS_SINCE_LAST, tasks_since_last, COUNT, SUM, REQUIRED, \
      "Tasks that finished since the previous sample.") \
    X(TASKS_AVG_TASK_DURATION_MS, avg_task_duration_ms, MS, MEAN, REQUIRED, \
      "Their mean duration; 0 with no tasks.") \
    X(TASKS_MAX_TASK_DURATION_MS, max_task_duration_ms, MS, GREATEST, REQUIRED, \
      "The longest of their durations.") \
    X(TASKS_INPUT_BYTES_FETCHED, input_bytes_fetched, BYTES, SUM, OPTIONAL, \
      "Bytes that they read.") \
    X(TASKS_OUTPUT_BYTES_UPLOADED, output_bytes_uploaded, BYTES, SUM, OPTIONAL, \
      "Bytes that they wrote.") \
    X(TASKS_SECONDS_SINCE_HB, seconds_since_hb, SECONDS, NEWEST, REQUIRED, \
      "The age of the producer's last heartbeat.")
/* clang-format on */

enum { TASKS_FIELDS(FIELD_CONSTANT) TASKS_FIELD_COUNT };

extern const struct kind kind_tasks;

#endif
