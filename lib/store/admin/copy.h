/* Backups, restores and moves: a whole store is copied, or the target stays as it was. */
#ifndef GRIDLOG_STORE_ADMIN_COPY_H
#define GRIDLOG_STORE_ADMIN_COPY_H

#include "lib/store/admin/transfer.h"

struct copy_request {
    const char *from; /* an SQLite file may be of an older version, and is not changed */
    const char *to;
    bool is_to_configured; /* the target is the config's store */
    /* Else a target with lines must be an earlier copy, in a file that is not in use. */
    bool replaces;
    transfer_observer *observe;
    void *context;
};

/* Returns the rows, or -1. A loader that is writing to the target goes on in the copy. */
int64_t copy_store(const struct copy_request *request, struct error *error);

#endif
