/*
 * Replaces stale job rows, a batch at a time. A batch is read from a snapshot, so judging it holds
 * up no loader. It is written only if no other batch was written since that snapshot.
 */
#ifndef GRIDLOG_STORE_WRITE_JOB_ROWS_H
#define GRIDLOG_STORE_WRITE_JOB_ROWS_H

#include "lib/store/read/job_rows.h"
#include "lib/store/write/job_marks.h"

struct row_batch {
    /* The attempts to judge, by cluster and raw id. Each comes with all that share those. */
    job_entries entries;
    bool has_more;
    bool is_busy; /* another program is reading a batch, so this one is empty */

    bool has_due_packs;
    int64_t turn;
    id_list marks;
    id_list replaced;
    struct job_marks follow_ups;
};

/* Begins the snapshot. If marks leave room and `rules` is not ABSENT, it adds rows of other rules.
 */
void job_rows_begin_batch(struct store *store, int64_t rules, struct row_batch *batch);

/* Ends the snapshot, writes each entry's row, and releases all of the batch but its flags. */
MUST_CHECK bool job_rows_end_batch(struct store *store, struct row_batch *batch,
                                   struct error *error);

#endif
