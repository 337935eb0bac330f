/* Lines that were set aside, with their reasons. The store keeps the newest 10,000. */
#ifndef GRIDLOG_STORE_WRITE_REJECTS_H
#define GRIDLOG_STORE_WRITE_REJECTS_H

#include "lib/store/db/db.h"

struct reject {
    int64_t digest;
    char *origin;
    char *reason;
    char *line;
};

typedef VECTOR(struct reject) rejects;

void rejects_add(rejects *pending, const char *line, size_t length, const char *origin,
                 const char *reason);

/* A line that is there already is not added again. */
void rejects_write(struct db *db, const rejects *pending);

void rejects_clear(rejects *pending);

#endif
