/* How a store, or the database under it, is opened. */
#ifndef GRIDLOG_STORE_DB_MODE_H
#define GRIDLOG_STORE_DB_MODE_H

enum store_mode {
    STORE_READ,   /* it must exist; everything read until closing is one snapshot */
    STORE_WRITE,  /* it is made if it is missing */
    STORE_CHANGE, /* the same, but it must exist */
};

#endif
