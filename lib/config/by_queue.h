/* A threshold that can differ by partition and QOS: "1h, partition long: 4h, qos debug: off". */
#ifndef GRIDLOG_CONFIG_BY_QUEUE_H
#define GRIDLOG_CONFIG_BY_QUEUE_H

#include "lib/config/values.h"

CONFIG_TYPE(seconds_by_queue, const char *);
CONFIG_TYPE(number_by_queue, const char *);

/* Either may be NULL. */
struct queue {
    const char *partition;
    const char *qos;
};

/* The value for its QOS, else for its partition, else for all. `off` is NAN. */
double by_queue_seconds(config_type_seconds_by_queue setting, struct queue queue);
double by_queue_number(config_type_number_by_queue setting, struct queue queue);

/* The least for any queue; NAN if all are off. */
double by_queue_least_seconds(config_type_seconds_by_queue setting);
double by_queue_least_number(config_type_number_by_queue setting);

#endif
