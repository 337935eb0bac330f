/* Reads a host's or a job submission's state at a given time; each row holds until the next. */
#ifndef GRIDLOG_STORE_READ_STATE_HISTORY_H
#define GRIDLOG_STORE_READ_STATE_HISTORY_H

#include "lib/store/db/db.h"
#include "lib/store/db/grid_columns.h"

struct state_row {
    int64_t at;
    int64_t of[LEVEL_COUNT];
};

/* From the columns `at` and LEVEL_COLUMNS. */
struct state_row state_history_read_row(struct db_rows *rows);

/* For each subject, the row in force at that time; zeros if there is none. */
void state_history_read(struct db *db, enum subject_kind kind, const int64_t *ids, size_t count,
                        int64_t at, struct state_row *found);

bool state_history_host_is_counted(const struct state_row *state);
bool state_history_host_is_idle(const struct state_row *state);

#endif
