/* What the health checks share: the host being checked, and how to report a problem. */
#ifndef GRIDLOG_ANALYSIS_HEALTH_CHECK_H
#define GRIDLOG_ANALYSIS_HEALTH_CHECK_H

#include "lib/analysis/health/health.h"
#include "lib/store/read/delivery.h"

struct check_context {
    struct store *store;
    struct health_report *health;
    health_selector *selects;
    const void *selection;
    int64_t start; /* of the window */
    int64_t now;
    int64_t present; /* `now`, or this machine's time if that is later */

    /* Set for the checks of one host. */
    const char *cluster;
    const struct grid_host *host;
    const struct delivery_stream *streams; /* oldest first */
    size_t stream_count;
    struct health_host *entry;
    bool is_excused; /* it is silent, and powered down, unlisted or retired */
};

/* A formatted text that lasts as long as the report. */
const char *health_text(struct health_report *health, const char *format, ...) PRINTF_LIKE(2, 3);

/* Both add a problem. Its texts are literals, or come from health_text. */
struct health_problem *health_add(struct health_report *health, enum severity severity,
                                  const char *check, const char *text, const char *remedy);
void health_add_for_host(const struct check_context *context, enum severity severity,
                         const char *check, const char *text, const char *remedy);

/* Whether only a wrong clock can have given this time. */
static inline bool check_is_future(const struct check_context *context, int64_t time)
{
    return time > context->present + MINUTE_MS;
}

/* A time in the future is of unknown age, so it is only in a window that starts at 0. */
static inline bool check_is_in_window(const struct check_context *context, int64_t time)
{
    return (check_is_future(context, time) ? 0 : time) >= context->start;
}

struct silence {
    const struct delivery_stream *stream; /* the current one; NULL if there is none */
    int64_t heard;                        /* last; ABSENT if never, or only in the future */
    bool is_silent;
};

/* Of the host's collector or poller. Without a collector, any heartbeat of the host counts. */
struct silence silence_measure(const struct check_context *context,
                               enum delivery_producer producer);

bool silence_is_retired(const struct check_context *context, const struct silence *silence);

/* The state that explains the host's silence, or NULL. `polled` is its cluster's last poll. */
const char *silence_find_excuse(const struct check_context *context, const struct silence *silence,
                                int64_t polled);

/* Each is ABSENT where it is unknown. */
struct delay {
    int64_t lag;
    int64_t skew; /* how far the host's clock is ahead of the centre's; negative if behind */
};

struct delay delay_measure(const struct check_context *context,
                           const struct delivery_stream *stream);

/* Fills in what the streams' ranges tell, before any host is checked. */
void holes_count(const struct check_context *context, delivery_streams *streams);

/* The checks, a file each. hosts_check runs the next two for each host. */
void hosts_check(struct check_context context, const grid_clusters *clusters);
void duplicates_check(const struct check_context *context);
void holes_check(const struct check_context *context);
void intake_check(const struct check_context *context, const grid_clusters *clusters);
void rejected_check(struct check_context *context);
void certificates_check(struct health_report *health, const char *folder);

#endif
