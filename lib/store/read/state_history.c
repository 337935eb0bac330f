#include "lib/store/read/state_history.h"

bool state_history_host_is_counted(const struct state_row *state)
{
    return state->of[LEVEL_LISTED] > 0 || state->of[LEVEL_ONLINE] ||
           (state->of[LEVEL_KNOWN] && state->of[LEVEL_RETIRED] == 0);
}

/* The scheduler knows to the second when a job ends; a collector, only by its next epoch. */
bool state_history_host_is_idle(const struct state_row *state)
{
    return state->of[LEVEL_ONLINE] && state->of[LEVEL_HELD] == 0 &&
           (state->of[LEVEL_LISTED] > 0 || !state->of[LEVEL_OCCUPIED]);
}

struct state_row state_history_read_row(struct db_rows *rows)
{
    struct state_row state = {.at = db_number(rows, 0)};

    for (int level = 0; level < LEVEL_COUNT; level++)
        state.of[level] = db_number(rows, 1 + level);
    return state;
}

void state_history_read(struct db *db, enum subject_kind kind, const int64_t *ids, size_t count,
                        int64_t at, struct state_row *found)
{
    struct db_bulk wanted = {0};

    for (size_t i = 0; i < count; i++) {
        db_bulk_add(&wanted, WITH(NUMBER(kind), NUMBER(ids[i]), NUMBER(at)));
        found[i] = (struct state_row){0};
    }

    struct db_rows *rows =
        db_query_each(db,
                      "SELECT at, " LEVEL_COLUMNS " FROM state_history"
                      " WHERE kind = ?1 AND subject = ?2 AND at <= ?3 ORDER BY at DESC LIMIT 1",
                      &wanted);
    while (db_next(rows))
        found[db_which(rows)] = state_history_read_row(rows);
}
