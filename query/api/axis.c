#include "query/api/axis.h"

#include <inttypes.h>

#include "lib/base/times.h"

#define MAX_BUCKETS 5000

static int64_t count_buckets(const struct axis *axis, int64_t width)
{
    return (number_ceil(axis->asked_end, width) - number_floor(axis->asked_start, width)) / width;
}

/* A round width that needs no more buckets than this, in seconds. */
static int64_t find_width(const struct axis *axis, int64_t most, int64_t least_ms)
{
    static const int64_t round_seconds[] = {1,   2,   5,    10,   15,   30,    60,    120,  300,
                                            600, 900, 1800, 3600, 7200, 10800, 21600, 43200};
    int64_t width = DAY_MS;

    for (size_t i = 0; i < COUNT_OF(round_seconds); i++) {
        if (round_seconds[i] * SECOND_MS >= least_ms &&
            count_buckets(axis, round_seconds[i] * SECOND_MS) <= most)
            return round_seconds[i];
    }
    while (count_buckets(axis, width) > most)
        width *= 2;
    return width / SECOND_MS;
}

int64_t axis_choose_width(const struct axis *axis, size_t nodes, int64_t most, int64_t least_ms)
{
    return SECOND_MS *
           find_width(axis, number_max(number_min(most, (int64_t)(AXIS_MAX_CELLS / nodes)), 1),
                      least_ms);
}

bool axis_read_width(const struct request *request, struct axis *axis, struct error *error)
{
    const char *text = request_text(request, "bucket");
    const int64_t least = find_width(axis, MAX_BUCKETS, 0);

    if (text != NULL && text[0] != '-' && !request_duration(request, "bucket", &axis->width, error))
        return false;
    if (axis->width < SECOND_MS)
        return error_set(error,
                         "a bucket of %s is under the limit of 1 s; --bucket %" PRId64 " would do",
                         text != NULL ? text : "0", least);
    if (axis->width % SECOND_MS != 0 || axis->width > TIME_MAX_MS)
        return error_set(error,
                         "a bucket of %s is not a whole number of seconds below 8,000 years; "
                         "--bucket %" PRId64 " would do",
                         text, least);
    if (count_buckets(axis, axis->width) > MAX_BUCKETS)
        return error_set_as(error, ERROR_TOO_LARGE,
                            "that range needs %" PRId64 " buckets, and the limit is %d; "
                            "--bucket %" PRId64 " would do, or a shorter range",
                            count_buckets(axis, axis->width), MAX_BUCKETS, least);
    axis->start = number_floor(axis->asked_start, axis->width);
    axis->end = number_ceil(axis->asked_end, axis->width);
    axis->count = (size_t)count_buckets(axis, axis->width);
    return true;
}

bool axis_read_range(const struct request *request, struct axis *axis, struct error *error)
{
    char start[TIME_TEXT_SIZE];
    char end[TIME_TEXT_SIZE];

    if (!request_time(request, "start", &axis->asked_start, error) ||
        !request_time(request, "end", &axis->asked_end, error))
        return false;
    if (axis->asked_end <= axis->asked_start) {
        time_format_utc(start, axis->asked_start);
        time_format_utc(end, axis->asked_end);
        return error_set(error, "the end (%s) is not after the start (%s); give a later --end", end,
                         start);
    }
    return true;
}

bool axis_read_or_choose(const struct request *request, int64_t length, int64_t most,
                         struct axis *axis, struct error *error)
{
    *axis = (struct axis){.asked_end = request->now + 1};
    if (!request_time(request, "end", &axis->asked_end, error))
        return false;
    axis->asked_start = number_max(axis->asked_end - length, 0);
    if (!axis_read_range(request, axis, error))
        return false;
    if (request_text(request, "bucket") == NULL)
        axis->width = axis_choose_width(axis, 1, most, 30 * SECOND_MS);
    return axis_read_width(request, axis, error);
}

bool axis_check_rows(const struct axis *axis, size_t rows, const char *noun, struct error *error)
{
    if (rows * axis->count <= AXIS_MAX_CELLS)
        return true;
    if (rows > AXIS_MAX_CELLS)
        return error_set_as(error, ERROR_TOO_LARGE,
                            "%zu %s pass the limit of %d cells; choose some with --hosts", rows,
                            noun, AXIS_MAX_CELLS);
    return error_set_as(error, ERROR_TOO_LARGE,
                        "%zu %s by %zu buckets are %zu cells, and the limit is %d; "
                        "--bucket %" PRId64 " would do, or fewer --hosts",
                        rows, noun, axis->count, rows * axis->count, AXIS_MAX_CELLS,
                        find_width(axis, (int64_t)(AXIS_MAX_CELLS / rows), 0));
}

json_object *axis_describe(const struct axis *axis, json_object *reply)
{
    reply_put(reply, "start_time", reply_time(axis->start));
    reply_put(reply, "bucket_seconds", reply_number(axis->width / SECOND_MS));
    reply_put(reply, "bucket_count", reply_number((int64_t)axis->count));
    return reply;
}

json_object *axis_bucket_time(json_object *reply, size_t bucket)
{
    return reply_time(reply_as_time(reply_get(reply, "start_time")) +
                      (int64_t)bucket * reply_get_number(reply, "bucket_seconds") * SECOND_MS);
}
