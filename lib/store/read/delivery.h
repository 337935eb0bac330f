/* Reading how lines were delivered: streams, their holes and delays, and what was set aside. */
#ifndef GRIDLOG_STORE_READ_DELIVERY_H
#define GRIDLOG_STORE_READ_DELIVERY_H

#include "lib/store/read/grid.h"

#define DELIVERY_ARRIVALS 3

enum delivery_producer { DELIVERY_OTHER, DELIVERY_COLLECTOR, DELIVERY_POLLER };

/* A heartbeat or poll line, with its arrival time by the centre's clock. */
struct delivery_arrival {
    int64_t seq;
    int64_t at;
    int64_t arrived;
};

/* Lines that were loaded without a hole. A line is heard when it arrives, else at its own time. */
struct delivery_range {
    int64_t first_seq;
    int64_t last_seq;
    int64_t first_at;
    int64_t last_at;
    int64_t first_heard;
};

typedef VECTOR(struct delivery_range) delivery_ranges;

/* Some of a stream's holes. */
struct delivery_holes {
    int64_t count;
    int64_t lines;
    int64_t start, end; /* a period that holds each of those lines */
};

struct delivery_stream {
    uint64_t id;
    int64_t host;
    enum delivery_producer producer;
    int64_t epoch; /* 0 if it has none */
    int64_t heard; /* when its last line was */
    int64_t dropped;
    struct delivery_arrival arrivals[DELIVERY_ARRIVALS]; /* newest first */
    size_t arrival_count;

    /* Left for a visitor of its ranges to fill in. */
    int64_t received; /* if it is 0, there is no first or last range */
    struct delivery_range first, last;
    struct delivery_holes holes;
};

typedef VECTOR(struct delivery_stream) delivery_streams;

/*
 * The streams that were heard at or after a time, and each host's last collector and last poller
 * before it, by host and then oldest first. Free the items.
 */
void delivery_read_streams(struct store *store, int64_t since, delivery_streams *streams);

/* `stream` is an index. Before a stream's first range, `earlier` ends at seq 0 and at no time. */
typedef void delivery_range_visitor(void *context, size_t stream,
                                    const struct delivery_range *earlier,
                                    const struct delivery_range *range);

/* Visits each stream's ranges in order, without holding them all. */
void delivery_visit_ranges(struct store *store, const struct delivery_stream *streams, size_t count,
                           delivery_range_visitor *visit, void *context);

typedef VECTOR(int64_t) delivery_hosts;

/* Appends every host that a poller has ever run on. */
void delivery_read_pollers(struct store *store, delivery_hosts *hosts);

/* How many lines the stream's collector had dropped before a time, by its own clock. */
int64_t delivery_dropped_before(struct store *store, const struct delivery_stream *stream,
                                int64_t at);

bool delivery_has_line(struct store *store, uint64_t stream, int64_t seq);

/* Whether the cluster has had a line from anything but an import or a retirement. */
bool delivery_has_live_line(struct store *store, int64_t cluster);

/* By the host's own clock: its last heartbeat or poll up to `now`, or ABSENT. */
int64_t delivery_last_heartbeat(struct store *store, int64_t host, int64_t now);
int64_t delivery_last_poll(struct store *store, int64_t host, int64_t now);

/* When an administrator last retired the host; ABSENT if it is not retired. */
int64_t delivery_retired_at(struct store *store, int64_t host, int64_t now);

/* When the host's listing was withdrawn or lapsed; ABSENT if it is listed, or never was. */
int64_t delivery_unlisted_at(struct store *store, int64_t host, int64_t now);

/* Whether the scheduler had the host powered down, or on its way down or up, at that time. */
bool delivery_is_powered_down(struct store *store, int64_t host, int64_t at);

/* Its texts last for the call. */
struct delivery_reject {
    int64_t at; /* when it was set aside */
    const char *origin;
    const char *reason;
    const char *line;
};

typedef void delivery_reject_visitor(void *context, const struct delivery_reject *reject);

/* Newest first. A narrowed store has none, since they can be anyone's. */
void delivery_visit_rejects(struct store *store, int64_t since, delivery_reject_visitor *visit,
                            void *context);

#endif
