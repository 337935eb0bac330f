#include "rsyslog-module/ship/transfer.h"

#include <inttypes.h>
#include <stdlib.h>

#include "lib/base/clock.h"
#include "lib/base/log.h"
#include "lib/base/number.h"
#include "rsyslog-module/ship/session.h"

/* While both wait, one line in this many is an old one, so that neither kind starves. */
#define REPLAY_EVERY 4

/* A rewind goes at most this share too far. */
#define MARKS 16

enum { LANE_REPEAT, LANE_BACKLOG, LANE_LIVE, LANE_COUNT };

/* A stretch of the spool, sent in order. */
struct lane {
    struct cursor cursor;
    int64_t limit;
    int64_t acknowledged;
    int in_flight;
};

struct flight {
    struct lane *lane;
    int64_t end;
};

/* By this time, this connection had every line before the position acknowledged. */
struct mark {
    int64_t at;
    int64_t position;
};

struct transfer {
    struct spool *spool;
    int64_t rewind_ms;
    struct lane lanes[LANE_COUNT]; /* each ends where the next begins */
    struct lane *chosen;
    struct bookmark at_start;
    bool is_witness;
    struct flight window[SESSION_WINDOW];
    size_t sent;
    struct mark marks[MARKS];
    size_t first_mark;
    size_t end_mark;
    struct log_pause damage_complaint;
};

struct transfer *transfer_begin(struct spool *spool, int64_t acknowledged, int64_t rewind_ms)
{
    const struct bookmark bookmark = spool_bookmark(spool);
    const int64_t bounds[] = {bookmark.settled, acknowledged, spool_end(spool), INT64_MAX};
    struct transfer *transfer = memory_zeroed(1, sizeof *transfer);

    transfer->spool = spool;
    transfer->rewind_ms = rewind_ms;
    transfer->at_start = bookmark;
    transfer->is_witness = clock_steady_ms() >= bookmark.witnessed_at + rewind_ms;
    for (int i = 0; i < LANE_COUNT; i++) {
        transfer->lanes[i].cursor.position = transfer->lanes[i].acknowledged = bounds[i];
        transfer->lanes[i].limit = bounds[i + 1];
    }
    return transfer;
}

static bool take_from(struct transfer *transfer, int index, struct raw_line *line)
{
    struct lane *lane = transfer->chosen = &transfer->lanes[index];
    const bool found = spool_next(transfer->spool, &lane->cursor, lane->limit, line);

    if (lane->cursor.damaged_bytes > 0)
        log_say_rarely(&transfer->damage_complaint,
                       "skipped %" PRId64 " torn or damaged bytes of the spool; `gridlog doctor` "
                       "tells if lines are missing",
                       lane->cursor.damaged_bytes);
    lane->cursor.damaged_bytes = 0;
    lane->in_flight += found;
    return found;
}

bool transfer_next(struct transfer *transfer, struct raw_line *line)
{
    const bool is_replays_turn = transfer->sent % REPLAY_EVERY == 0;

    return (!is_replays_turn && take_from(transfer, LANE_LIVE, line)) ||
           take_from(transfer, LANE_BACKLOG, line) || take_from(transfer, LANE_REPEAT, line) ||
           take_from(transfer, LANE_LIVE, line);
}

/* How far this connection has had lines acknowledged without a gap, from that lane on. */
static int64_t acknowledged_from(const struct transfer *transfer, int index)
{
    const struct lane *lane = &transfer->lanes[index];

    while (lane->in_flight == 0 && lane->cursor.position >= lane->limit)
        lane++;
    return lane->in_flight == 0 ? lane->cursor.position : lane->acknowledged;
}

/*
 * Where no connection lasts, each would repeat more than the one before. So a line is also settled
 * by three that had it acknowledged, each a rewind after the last: that takes three power cuts.
 */
static void save_bookmark(struct transfer *transfer, int64_t settled)
{
    const int64_t *const earlier = transfer->at_start.witnessed;
    const int64_t position = acknowledged_from(transfer, LANE_REPEAT);
    struct bookmark bookmark = spool_bookmark(transfer->spool);

    bookmark.settled = number_max(bookmark.settled, settled);
    if (transfer->is_witness && position > transfer->at_start.settled)
        bookmark = (struct bookmark){
            number_max(bookmark.settled, number_min(position, number_min(earlier[0], earlier[1]))),
            {earlier[1], position},
            clock_steady_ms()};
    spool_set_bookmark(transfer->spool, &bookmark);
}

/* A centre that still answers long after it acknowledged a line has that line on its disk. */
static void settle(struct transfer *transfer, int64_t heard_at)
{
    const int64_t now = clock_steady_ms();
    struct mark *marks = transfer->marks;
    int64_t settled = 0;

    while (transfer->first_mark < transfer->end_mark &&
           marks[transfer->first_mark % MARKS].at + transfer->rewind_ms <= heard_at)
        settled = marks[transfer->first_mark++ % MARKS].position;

    const size_t count = transfer->end_mark - transfer->first_mark;
    const bool is_due =
        count == 0 || (count < MARKS && now - marks[(transfer->end_mark - 1) % MARKS].at >=
                                            transfer->rewind_ms / MARKS);
    if (is_due)
        marks[transfer->end_mark++ % MARKS] =
            (struct mark){now, acknowledged_from(transfer, LANE_REPEAT)};
    if (is_due || settled > 0)
        save_bookmark(transfer, settled);
}

static void land(struct flight *flight)
{
    if (flight->lane != NULL) {
        flight->lane->acknowledged = flight->end;
        flight->lane->in_flight--;
    }
}

void transfer_note_sent(struct transfer *transfer, int64_t heard_at)
{
    struct flight *flight = &transfer->window[transfer->sent++ % SESSION_WINDOW];
    const struct lane *backlog = &transfer->lanes[LANE_BACKLOG];
    const struct lane *front = backlog->cursor.position < backlog->limit ? backlog : backlog + 1;

    land(flight);
    *flight = (struct flight){transfer->chosen, transfer->chosen->cursor.position};
    spool_note_sent(transfer->spool, front->cursor.position);
    settle(transfer, heard_at);
}

int64_t transfer_end(struct transfer *transfer, bool closed_in_order)
{
    for (int i = 0; closed_in_order && i < LANE_COUNT; i++)
        transfer->lanes[i].in_flight = 0;

    save_bookmark(transfer, 0);

    const int64_t acknowledged = acknowledged_from(transfer, LANE_BACKLOG);
    spool_note_sent(transfer->spool, acknowledged);
    for (int i = 0; i < LANE_COUNT; i++)
        spool_dir_release(&transfer->lanes[i].cursor);
    free(transfer);
    return acknowledged;
}
