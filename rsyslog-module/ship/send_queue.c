#include "rsyslog-module/ship/send_queue.h"

#include <inttypes.h>
#include <stdlib.h>

#include "lib/base/clock.h"
#include "lib/base/log.h"
#include "lib/base/number.h"
#include "rsyslog-module/ship/session.h"

/* While both wait, one line in this many is an old one, so that neither kind starves. */
#define REPLAY_EVERY 4

/* Per rewind period, so a rewind goes at most 1/16 too far. */
#define CHECKPOINTS 16

enum { LANE_REPEAT, LANE_BACKLOG, LANE_LIVE, LANE_COUNT };

/* A stretch of the spool, sent in order. */
struct lane {
    struct cursor cursor;
    int64_t limit;
    int64_t acknowledged;
    int in_flight;
};

struct sent_line {
    struct lane *lane;
    int64_t end;
};

/* By this time, this connection had every line before the position acknowledged. */
struct checkpoint {
    int64_t at;
    int64_t position;
};

struct send_queue {
    struct spool *spool;
    int64_t rewind_ms;
    struct lane lanes[LANE_COUNT]; /* each ends where the next begins */
    struct lane *chosen;
    struct bookmark at_start;
    bool may_confirm;
    struct sent_line window[SESSION_WINDOW];
    size_t sent;
    struct checkpoint checkpoints[CHECKPOINTS];
    size_t first_checkpoint;
    size_t end_checkpoint;
    struct log_pause damage_log_pause;
};

struct send_queue *send_queue_begin(struct spool *spool, int64_t acknowledged, int64_t rewind_ms)
{
    const struct bookmark bookmark = spool_bookmark(spool);
    const int64_t bounds[] = {bookmark.settled, acknowledged, spool_end(spool), INT64_MAX};
    struct send_queue *queue = memory_zeroed(1, sizeof *queue);

    queue->spool = spool;
    queue->rewind_ms = rewind_ms;
    queue->at_start = bookmark;
    queue->may_confirm = clock_steady_ms() >= bookmark.confirmed_at + rewind_ms;
    for (int i = 0; i < LANE_COUNT; i++) {
        queue->lanes[i].cursor.position = queue->lanes[i].acknowledged = bounds[i];
        queue->lanes[i].limit = bounds[i + 1];
    }
    return queue;
}

static bool take_from(struct send_queue *queue, int index, struct raw_line *line)
{
    struct lane *lane = queue->chosen = &queue->lanes[index];
    const bool found = spool_next(queue->spool, &lane->cursor, lane->limit, line);

    if (lane->cursor.damaged_bytes > 0)
        log_say_rarely(&queue->damage_log_pause,
                       "skipped %" PRId64 " torn or damaged bytes of the spool; `gridlog doctor` "
                       "tells if lines are missing",
                       lane->cursor.damaged_bytes);
    lane->cursor.damaged_bytes = 0;
    lane->in_flight += found;
    return found;
}

bool send_queue_next(struct send_queue *queue, struct raw_line *line)
{
    const bool is_replays_turn = queue->sent % REPLAY_EVERY == 0;

    return (!is_replays_turn && take_from(queue, LANE_LIVE, line)) ||
           take_from(queue, LANE_BACKLOG, line) || take_from(queue, LANE_REPEAT, line) ||
           take_from(queue, LANE_LIVE, line);
}

/* How far this connection has had lines acknowledged without a gap, from that lane on. */
static int64_t acknowledged_from(const struct send_queue *queue, int index)
{
    const struct lane *lane = &queue->lanes[index];

    while (lane->in_flight == 0 && lane->cursor.position >= lane->limit)
        lane++;
    return lane->in_flight == 0 ? lane->cursor.position : lane->acknowledged;
}

/*
 * If every connection broke before a line was settled, each would resend more than the last. So a
 * line is also settled once three connections, a rewind period apart, had it acknowledged. Losing
 * it would take three power cuts.
 */
static void save_bookmark(struct send_queue *queue, int64_t settled)
{
    const int64_t *const earlier = queue->at_start.confirmed;
    const int64_t position = acknowledged_from(queue, LANE_REPEAT);
    struct bookmark bookmark = spool_bookmark(queue->spool);

    bookmark.settled = number_max(bookmark.settled, settled);
    if (queue->may_confirm && position > queue->at_start.settled)
        bookmark = (struct bookmark){
            number_max(bookmark.settled, number_min(position, number_min(earlier[0], earlier[1]))),
            {earlier[1], position},
            clock_steady_ms()};
    spool_set_bookmark(queue->spool, &bookmark);
}

/* A centre that still answers long after it acknowledged a line has that line on its disk. */
static void settle(struct send_queue *queue, int64_t heard_at)
{
    const int64_t now = clock_steady_ms();
    struct checkpoint *checkpoints = queue->checkpoints;
    int64_t settled = 0;

    while (queue->first_checkpoint < queue->end_checkpoint &&
           checkpoints[queue->first_checkpoint % CHECKPOINTS].at + queue->rewind_ms <= heard_at)
        settled = checkpoints[queue->first_checkpoint++ % CHECKPOINTS].position;

    const size_t count = queue->end_checkpoint - queue->first_checkpoint;
    const bool is_due =
        count == 0 ||
        (count < CHECKPOINTS && now - checkpoints[(queue->end_checkpoint - 1) % CHECKPOINTS].at >=
                                    queue->rewind_ms / CHECKPOINTS);
    if (is_due)
        checkpoints[queue->end_checkpoint++ % CHECKPOINTS] =
            (struct checkpoint){now, acknowledged_from(queue, LANE_REPEAT)};
    if (is_due || settled > 0)
        save_bookmark(queue, settled);
}

static void note_acknowledged(struct sent_line *sent_line)
{
    if (sent_line->lane != NULL) {
        sent_line->lane->acknowledged = sent_line->end;
        sent_line->lane->in_flight--;
    }
}

void send_queue_note_sent(struct send_queue *queue, int64_t heard_at)
{
    struct sent_line *sent_line = &queue->window[queue->sent++ % SESSION_WINDOW];
    const struct lane *backlog = &queue->lanes[LANE_BACKLOG];
    const struct lane *front = backlog->cursor.position < backlog->limit ? backlog : backlog + 1;

    note_acknowledged(sent_line);
    *sent_line = (struct sent_line){queue->chosen, queue->chosen->cursor.position};
    spool_note_sent(queue->spool, front->cursor.position);
    settle(queue, heard_at);
}

int64_t send_queue_end(struct send_queue *queue, bool closed_in_order)
{
    for (int i = 0; closed_in_order && i < LANE_COUNT; i++)
        queue->lanes[i].in_flight = 0;

    save_bookmark(queue, 0);

    const int64_t acknowledged = acknowledged_from(queue, LANE_BACKLOG);
    spool_note_sent(queue->spool, acknowledged);
    for (int i = 0; i < LANE_COUNT; i++)
        spool_dir_release(&queue->lanes[i].cursor);
    free(queue);
    return acknowledged;
}
