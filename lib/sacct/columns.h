/* The columns of sacct that gridlog reads, and a dump's header as a list of them. */
#ifndef GRIDLOG_SACCT_COLUMNS_H
#define GRIDLOG_SACCT_COLUMNS_H

#include <stddef.h>

#include "lib/base/error.h"

enum column {
    COLUMN_JOB_ID,
    COLUMN_JOB_ID_RAW,
    COLUMN_CLUSTER,
    COLUMN_NAME,
    COLUMN_USER,
    COLUMN_UID,
    COLUMN_ACCOUNT,
    COLUMN_PARTITION,
    COLUMN_QOS,
    COLUMN_STATE,
    COLUMN_REASON,
    COLUMN_PRIORITY,
    COLUMN_RESTARTS,
    COLUMN_SUBMIT,
    COLUMN_ELIGIBLE,
    COLUMN_START,
    COLUMN_END,
    COLUMN_ELAPSED,
    COLUMN_ELAPSED_RAW,
    COLUMN_SUSPENDED,
    COLUMN_TIME_LIMIT,
    COLUMN_TIME_LIMIT_RAW,
    COLUMN_EXIT_CODE,
    COLUMN_REQ_TRES,
    COLUMN_REQ_NODES,
    COLUMN_REQ_CPUS,
    COLUMN_REQ_MEM,
    COLUMN_ALLOC_TRES,
    COLUMN_NODES,
    COLUMN_CPUS,
    COLUMN_NODE_LIST,
    COLUMN_USER_CPU,
    COLUMN_SYSTEM_CPU,
    COLUMN_TOTAL_CPU,
    COLUMN_MAX_RSS,
    COLUMN_AVE_RSS,
    COLUMN_TASKS,
    COLUMN_USAGE,
    COLUMN_COUNT,

    /* These are not read. */
    COLUMN_ALTERNATIVES, /* such as intel|amd */
    COLUMN_OTHER_TEXT,
    COLUMN_OTHER,
    COLUMN_UNNAMED, /* as after the last delimiter of sacct --parsable */
};

/* A row's cells by column: trimmed, and NULL for a column that the dump lacks. */
struct row {
    const char *cells[COLUMN_COUNT];
};

/* By a header cell, whatever its letter case, blanks and punctuation. */
enum column column_find(const char *heading);

/* As sacct spells it. */
const char *column_name(enum column column);

/* Whether users write its text, which can then hold the delimiter and line breaks. */
bool column_is_free_text(enum column column);

/* A quick look, to tell which of a row's cells is which: could the column have this one? */
bool column_could_hold(enum column column, const char *cell);

#endif
