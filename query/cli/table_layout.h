/* Prints a table for people within a width: it squeezes columns, and at last continues below. */
#ifndef GRIDLOG_QUERY_CLI_TABLE_LAYOUT_H
#define GRIDLOG_QUERY_CLI_TABLE_LAYOUT_H

#include "lib/base/memory.h"
#include "query/cli/format.h"

/* When room is short, a column is left out before texts are cut hard, or only after that. */
enum spare { SPARE_NEVER, SPARE_FIRST, SPARE_LAST };

struct layout_column {
    const char *heading;
    enum look look;
    bool is_key;      /* it is repeated where the table continues */
    enum spare spare; /* of several, the rightmost goes first */
    VECTOR(char *) cells;

    int whole_width, width; /* 0 if it is left out */
};

void table_layout_print(struct layout_column *columns, size_t count, int width);

#endif
