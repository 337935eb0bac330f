/* The doctor's look at one host, which its checks share. */
#ifndef GRIDLOG_ANALYSIS_HEALTH_VISIT_H
#define GRIDLOG_ANALYSIS_HEALTH_VISIT_H

#include "lib/analysis/health/problems.h"
#include "lib/store/read/delivery.h"

struct visit {
    struct store *store;
    json_object *reply;
    int64_t start; /* of the window */
    int64_t now;
    int64_t max_skew;
    int64_t present; /* `now`, or this machine's time if that is later */

    const char *cluster;
    const struct grid_host *host;
    const struct delivery_stream *streams; /* the host's, oldest first */
    size_t stream_count;
    json_object *entry; /* the host's, in the reply */
    bool is_excused;    /* it is silent, and powered down, unlisted or retired */
};

/* Whether only a wrong clock can have given this time. */
static inline bool visit_is_future(const struct visit *visit, int64_t time)
{
    return time > visit->present + MINUTE_MS;
}

/* A time from the future is of unknown age, so only a window that holds all time has it. */
static inline bool visit_is_in_window(const struct visit *visit, int64_t time)
{
    return (visit_is_future(visit, time) ? 0 : time) >= visit->start;
}

struct silence {
    const struct delivery_stream *stream; /* the current one; NULL if there is none */
    int64_t heard;                        /* last; ABSENT if never, or only in the future */
    bool is_silent;
};

/* Of the host's collector or poller. Without a collector, any heartbeat of the host counts. */
struct silence silence_measure(const struct visit *visit, enum delivery_producer producer);

bool silence_is_retired(const struct visit *visit, const struct silence *silence);

/* Why the host may be silent, as the name of a state, or NULL. `polled`: its cluster's last poll.
 */
const char *silence_find_excuse(const struct visit *visit, const struct silence *silence,
                                int64_t polled);

/* Names two collectors that run under the host's name at once. */
void duplicates_check(const struct visit *visit);

/* Counts the host's lines, and names those that are missing. */
void holes_check(const struct visit *visit);

/* Each is ABSENT where it cannot be told. */
struct delay {
    int64_t lag;
    int64_t skew; /* how far the host's clock is ahead of the centre's; negative if behind */
};

struct delay delay_measure(const struct visit *visit, const struct delivery_stream *stream);

/* Whether the clusters have had any line, and the store keeps new ones. It uses no host. */
void intake_check(const struct visit *visit, const grid_clusters *clusters);

/* Groups the lines that were set aside by reason. It uses nothing of the visit's host. */
void rejected_check(const struct visit *visit);

#endif
