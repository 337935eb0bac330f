/*
 * PostgreSQL's daily partitions of the sample tables, which make pruning a day a DROP TABLE.
 * A time that has none goes to a default partition. In SQLite these do nothing.
 *
 * The indexes of KIND_data are those of each partition, since a compressed one has none.
 */
#ifndef GRIDLOG_STORE_DB_PARTITIONS_H
#define GRIDLOG_STORE_DB_PARTITIONS_H

#include "lib/store/db/internal.h"

/* A reader must not hold up loading, so what it keeps from being done is left for later. */
#define PARTITIONS_UNLESS_LOCKED(statements) \
    DB_EXCLUDE_WRITERS \
    "DO $$ DECLARE old_timeout varchar = current_setting('lock_timeout'); BEGIN" \
    " SET LOCAL lock_timeout = 200; " statements \
    " PERFORM set_config('lock_timeout', old_timeout, true);" \
    " EXCEPTION WHEN lock_not_available THEN NULL; END $$"

/* Makes the tables that record which days are compressed, if they are missing. */
void partitions_create_tables(struct db *db);

void partitions_create_default(struct db *db, const struct kind *kind);

/* The statements that give a table the indexes that the partition of this name needs. Free them. */
char *partitions_indexes(const struct kind *kind, const char *name, const char *table);

/* Makes the partition for a sample if it is missing, unless its time is far from the present. */
void partitions_prepare(struct store *store, const struct kind *kind, int64_t at);

/* Free it. */
char *partitions_name(const struct kind *kind, int64_t day);

/* The table that holds a day's samples, and has their key. Free it. */
char *partitions_holder(struct db *db, const struct kind *kind, int64_t day);

/* Appends the days for which the table has a partition, oldest first. */
void partitions_read_days(struct db *db, const char *table, id_list *days);

/* Drops those that end by this time, as far as no reader holds them. Returns how many. */
int64_t partitions_drop(struct db *db, const struct kind *kind, int64_t until);

/* The end of the last compressed day that begins before this time, or 0. */
int64_t partitions_compressed_until(struct db *db, const struct kind *kind, int64_t before);

/* Records that these days, which are sorted, get samples. Leaves those that are compressed. */
void partitions_note_days(struct db *db, const struct kind *kind, id_list *days);

#endif
