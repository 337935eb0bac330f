/*
 * Writing results. When one changes, its old contribution to everything derived is taken back and
 * the new one is added, so only its latest form matters and never the order of its lines.
 */
#ifndef GRIDLOG_STORE_WRITE_RESULTS_H
#define GRIDLOG_STORE_WRITE_RESULTS_H

#include "lib/store/read/result.h"
#include "lib/store/write/writer.h"

/* What results_read_row needs, from the table `results`. */
#define RESULT_COLUMNS \
    "workunit, owner, account, label, name, state, id, batch, job, weight, cpus, gpus, submitted," \
    " eligible, started, released, settled, suspended_ms, outcome"

/* Without repeats. */
typedef VECTOR(int64_t) result_hosts;

/* Its texts last until the next row. */
struct result results_read_row(struct db_rows *rows);

/* The id of the result that these name, which is made at first sight. */
int64_t results_find(struct writer *writer, const char *ident, int64_t submitted);

/* The same, but ABSENT if there is none. */
int64_t results_look_up(struct writer *writer, const char *ident, int64_t submitted);

/* Whether a line of this time is about a result that may have been counted and then pruned. */
bool results_is_pruned(struct writer *writer, const char *ident, int64_t submitted, int64_t at);

void results_put(struct writer *writer, const struct result *result, const result_hosts *hosts);

/* Takes back all that results_put added. The row stays, and no read sees it. */
void results_withdraw(struct writer *writer, int64_t id);

/* Notes that a result was unsent for a time, although it became eligible again only later. */
void results_add_spell(struct writer *writer, int64_t id, int64_t since, int64_t until);

/* Puts all the results of one batch into another. */
void results_move(struct writer *writer, int64_t from_batch, int64_t to_batch);

#endif
