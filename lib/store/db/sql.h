/* A statement that is put together from a field table. */
#ifndef GRIDLOG_STORE_DB_SQL_H
#define GRIDLOG_STORE_DB_SQL_H

#include <stdio.h>

#include "lib/base/memory.h"

struct sql {
    FILE *out;
    char *text;
    size_t length;
};

static inline FILE *sql_begin(struct sql *sql)
{
    sql->out = memory_check(open_memstream(&sql->text, &sql->length));
    return sql->out;
}

/* Free the text, or hand it to db_keep. */
static inline char *sql_end(struct sql *sql)
{
    return memory_check(fclose(sql->out) == 0 ? sql->text : NULL);
}

#endif
