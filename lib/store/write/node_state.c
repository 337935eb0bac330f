#include "lib/store/write/node_state.h"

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
    enum step_level levels[2];
    int level_count;
    int64_t longest;
};

static void contribute(struct writer *writer, const struct history *history, int64_t host,
                       int64_t at, int64_t sign)
{
    const struct subject subject = {writer->cluster, SUBJECT_HOST, host};
    struct db_rows *rows =
        db_query(writer->db, history->around_sql, WITH(NUMBER(host), NUMBER(at)));
    int64_t values[COUNT_OF(history->levels)] = {0};

    for (int64_t from = 0; from <= at;) {
        const bool has_next = db_next(rows);
        const int64_t next = has_next ? db_number(rows, 0) : NEVER;
        const int64_t to = next - from > history->longest ? from + history->longest : next;

        for (int i = 0; i < history->level_count; i++) {
            state_history_change(&writer->steps, subject, history->levels[i], from, to,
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
    contribute(writer, history, host, record->at, -1);
    tables_put_sample(writer->db, table, host, record);
    contribute(writer, history, host, record->at, +1);
}

void node_state_put_listing(struct writer *writer, const struct table *table,
                            const struct record *listing)
{
    static const struct history history = {AROUND("listing_samples", "listed, drained"),
                                           {STEP_LISTED, STEP_DRAINED},
                                           2,
                                           GRID_HOST_MEMORY_MS};

    /* The lines before it, whose effect it might cut short, are gone. */
    if (listing->at < writer->horizons.of[TIER_SAMPLES])
        return;
    put(writer, &history, table,
        names_host(writer->store, writer->cluster, record_get_text(listing, LISTING_NODE), NEVER),
        listing);
}

void node_state_put_retirement(struct writer *writer, const struct table *table,
                               const struct record *retirement)
{
    static const struct history history = {
        AROUND("retirement_samples", "retired"), {STEP_RETIRED}, 1, NEVER};

    put(writer, &history, table, writer->host, retirement);
}
