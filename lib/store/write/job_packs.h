/*
 * Keeps `job_packs`, which has a row for each hour in which job rows became valid. An hour is open,
 * with no pack, from a change to one of its rows until it is past and is packed again.
 */
#ifndef GRIDLOG_STORE_WRITE_JOB_PACKS_H
#define GRIDLOG_STORE_WRITE_JOB_PACKS_H

#include "lib/store/read/job_rows.h"

/* Opens the hours of the rows that are about to be replaced, and of the entries' new rows. */
void job_packs_open(struct db *db, const id_list *replaced, const job_entries *entries);

bool job_packs_are_due(struct db *db);

/* Packs a few of the hours that are due. Returns whether more are. */
bool job_packs_write_some(struct db *db);

#endif
