/* The store: a database with gridlog's schema. All SQL lives in this folder. */
#ifndef GRIDLOG_STORE_DB_STORE_H
#define GRIDLOG_STORE_DB_STORE_H

#include <stdint.h>

#include "lib/base/error.h"

enum store_mode {
    STORE_READ,   /* it must exist; everything read until closing is one snapshot */
    STORE_WRITE,  /* it is made if it is missing */
    STORE_CHANGE, /* the same, but it must exist */
};

struct store;

/* A location is the path of an SQLite file, or a postgresql:// URL. */
bool store_is_url(const char *location);

/* NULL, with the store untouched, if it is missing, locked, corrupt, foreign or too new. */
struct store *store_open(const char *location, enum store_mode mode, struct error *error);

struct store_versions {
    int64_t from; /* 0 if the store has no tables yet */
    int64_t to;
    int64_t added; /* tables and columns */
};

/* Brings a store to this program's version, in one transaction. */
MUST_CHECK bool store_migrate(const char *location, struct store_versions *versions,
                              struct error *error);

/* Whether everything read so far is sound. After a failure, reads give no rows. */
MUST_CHECK bool store_check(struct store *store, struct error *error);

/* Whether it is still the store that was opened, and of this program's version. */
MUST_CHECK bool store_check_current(struct store *store, struct error *error);

void store_close(struct store *store);

#endif
