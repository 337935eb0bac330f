/* Lists the columns of the tables `capacity_changes` and `load_minutes`, whose rows are sums. */
#ifndef GRIDLOG_STORE_DB_RESOURCE_COLUMNS_H
#define GRIDLOG_STORE_DB_RESOURCE_COLUMNS_H

/* How the nodes that are in one list of partitions changed at one time. */
#define CAPACITY_COLUMNS(X) \
    X(CAPACITY_CORES, cores) \
    X(CAPACITY_GPUS, gpus) \
    X(CAPACITY_DOWN_CORES, down_cores) \
    X(CAPACITY_DOWN_GPUS, down_gpus)

/* The samples whose intervals include one whole minute. */
#define LOAD_COLUMNS(X) \
    X(LOAD_HOSTS, hosts) \
    X(LOAD_SPANS, spans_ms) \
    X(LOAD_BUSY_CORES, busy_cores) \
    X(LOAD_CARDS, cards) \
    X(LOAD_BUSY_GPUS, busy_gpus)

/* What one busy core or GPU adds. */
#define LOAD_UNIT 10000

#define RESOURCE_CONSTANT(constant, name) constant,
enum capacity_column { CAPACITY_COLUMNS(RESOURCE_CONSTANT) CAPACITY_COLUMN_COUNT };
enum load_column { LOAD_COLUMNS(RESOURCE_CONSTANT) LOAD_COLUMN_COUNT };

#define RESOURCE_NAME(constant, name) ", " #name

#endif
