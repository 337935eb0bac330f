#include "lib/store/write/node_state.h"

#include "lib/record/kinds/node.h"
#include "lib/record/kinds/scheduler.h"
#include "lib/store/write/names.h"

/* The host's lines from the one before a time to the one after it. */
#define AROUND(table, columns) \
    "SELECT at, " columns " FROM " table " WHERE host = ?1" \
    " AND at >= coalesce((SELECT max(at) FROM " table " WHERE host = ?1 AND at < ?2), ?2)" \
    " AND at <= coalesce((SELECT min(at) FROM " table " WHERE host = ?1 AND at > ?2), ?2)" \
    " ORDER BY at"

struct history {
    const char *around_sql;
    enum state_level levels[2];
    int level_count;
};

static void contribute(struct writer *writer, const struct history *history, int64_t host,
                       const struct record *record, int64_t sign)
{
    const int64_t at = record->at;
    const int64_t holds_ms = record->kind->holds_ms;
    const struct subject subject = {writer->cluster, SUBJECT_HOST, host};
    struct db_rows *rows =
        db_query(writer->db, history->around_sql, WITH(NUMBER(host), NUMBER(at)));
    int64_t values[COUNT_OF(history->levels)] = {0};

    for (int64_t from = 0; from <= at;) {
        const bool has_next = db_next(rows);
        const int64_t next = has_next ? db_number(rows, 0) : NEVER;
        const int64_t to = next - from > holds_ms ? from + holds_ms : next;

        for (int i = 0; i < history->level_count; i++) {
            state_history_change(&writer->states, subject, history->levels[i], from, to,
                                 sign * values[i]);
            values[i] = has_next && db_number(rows, 1 + i) == 1;
        }
        from = next;
    }
    db_stop(rows);
}

static void put(struct writer *writer, const struct history *history, const struct table *table,
                int64_t host, const struct record *record)
{
    contribute(writer, history, host, record, -1);
    tables_put_sample(writer->db, table, host, record);
    contribute(writer, history, host, record, +1);
}

void node_state_put_listing(struct writer *writer, const struct table *table,
                            const struct record *listing)
{
    static const struct history history = {
        AROUND("listing_samples", "listed, drained"), {LEVEL_LISTED, LEVEL_DRAINED}, 2};

    /* The lines before it, whose effect it might cut short, are gone. */
    if (listing->at < writer->cutoffs.of[TIER_SAMPLES])
        return;
    put(writer, &history, table,
        names_host(writer->store, writer->cluster, record_get_text(listing, LISTING_NODE), NEVER),
        listing);
}

void node_state_put_retirement(struct writer *writer, const struct table *table,
                               const struct record *retirement)
{
    static const struct history history = {
        AROUND("retirement_samples", "retired"), {LEVEL_RETIRED}, 1};

    put(writer, &history, table, writer->host, retirement);
}

/* Lines come stream by stream, so most intervals only extend one of the last few. */
static void extend_level(struct writer *writer, enum state_level level, int64_t from, int64_t to)
{
    state_changes *states = &writer->states;

    for (size_t back = 1; back <= 6 && back < states->count; back += 2) {
        struct state_change *end = &states->items[states->count - back];

        if (end->level == level && end->subject.id == writer->host && end->amount < 0 &&
            end[-1].at <= from && from <= end->at) {
            end->at = number_max(end->at, to);
            return;
        }
    }
    state_history_change(states, (struct subject){writer->cluster, SUBJECT_HOST, writer->host},
                         level, from, to, 1);
}

void node_state_put_heartbeat(struct writer *writer, const struct record *record)
{
    const int64_t epoch_ms = record_role(record, record->kind->heartbeat).number;

    extend_level(writer, LEVEL_ONLINE, record->at,
                 record->at + record_heartbeat_timeout(epoch_ms) + 1);
    extend_level(writer, LEVEL_KNOWN, record->at, record->at + GRID_HOST_MEMORY_MS + 1);
    /* Until the next sample is due, and some time for it to arrive. */
    if (record->kind == &kind_node && record_get(record, NODE_JOBS) > 0)
        extend_level(writer, LEVEL_OCCUPIED, record->at, record->at + epoch_ms * 3 / 2);
}
