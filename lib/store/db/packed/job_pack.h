/*
 * Packs the job rows of one hour into bytes, with the columns that `report` and `waste` sum.
 * A row is a mask of the columns that differ from the row before, and then their differences, all
 * as varints. A text is its index among the pack's texts, followed by itself the first time.
 */
#ifndef GRIDLOG_STORE_DB_PACKED_JOB_PACK_H
#define GRIDLOG_STORE_DB_PACKED_JOB_PACK_H

#include "lib/base/hash_map.h"
#include "lib/store/db/job_row.h"

struct job_row_columns job_pack_columns(void);

#define JOB_PACK_COLUMN_COUNT 30

/* Zero it to begin. */
struct job_pack {
    VECTOR(unsigned char) bytes;
    uint64_t last[JOB_PACK_COLUMN_COUNT];
    struct hash_map texts;
};

void job_pack_add(struct job_pack *pack, const struct job_row *row);

/* Leaves only `bytes`, whose items are to be freed. */
void job_pack_finish(struct job_pack *pack);

/* False if the bytes are not a pack; some rows may have been visited by then. */
MUST_CHECK bool job_pack_visit(const unsigned char *bytes, size_t size,
                               void (*visit)(void *context, const struct job_row *row),
                               void *context);

#endif
