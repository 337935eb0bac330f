/* The time axis of a series, and its limits. */
#ifndef GRIDLOG_QUERY_API_AXIS_H
#define GRIDLOG_QUERY_API_AXIS_H

#include "query/api/reply.h"
#include "query/api/request.h"

#define AXIS_MAX_CELLS 200000

struct axis {
    int64_t start; /* rounded down */
    int64_t end;   /* rounded up */
    int64_t width;
    size_t count;
    int64_t asked_start;
    int64_t asked_end;
};

/* From start, end and bucket; by default this length up to now, in `most` buckets or fewer. */
MUST_CHECK bool axis_read_or_choose(const struct request *request, int64_t length, int64_t most,
                                    struct axis *axis, struct error *error);

/* The same in two steps, for an axis that holds defaults: its asked range, and then its width. */
MUST_CHECK bool axis_read_range(const struct request *request, struct axis *axis,
                                struct error *error);
MUST_CHECK bool axis_read_width(const struct request *request, struct axis *axis,
                                struct error *error);

/* The narrowest round width that gives at most so many buckets, and fits the limit on cells. */
int64_t axis_choose_width(const struct axis *axis, size_t nodes, int64_t most, int64_t least_ms);

/* `noun` says what the rows are, as in "nodes". */
MUST_CHECK bool axis_check_rows(const struct axis *axis, size_t rows, const char *noun,
                                struct error *error);

MUST_CHECK static inline bool axis_check_cells(const struct axis *axis, size_t nodes,
                                               struct error *error)
{
    return axis_check_rows(axis, nodes, "nodes", error);
}

/* Adds the axis to a reply, and returns that. */
json_object *axis_describe(const struct axis *axis, json_object *reply);

/* The start of a bucket of such a reply. Release it. */
json_object *axis_bucket_time(json_object *reply, size_t bucket);

#endif
