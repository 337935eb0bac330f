/* The reader of files in the syntax of gridlog.conf(5): [section], key = value and comments. */
#ifndef GRIDLOG_BASE_INI_H
#define GRIDLOG_BASE_INI_H

#include <stdio.h>

#include "lib/base/error.h"

/* Its texts last for the call, and have no blanks, quotes or comment around them. */
struct ini_entry {
    const char *section; /* empty before the first heading */
    const char *key;     /* of a malformed line: its first word, which may be empty */
    const char *value;   /* of a malformed line: NULL */
    int line;
};

struct ini_handlers {
    /* Gets each well-formed entry. The reader puts the path, line and key before an error. */
    bool (*take)(void *context, const struct ini_entry *entry, struct error *error);

    /* Gets each malformed or refused line. If it is NULL, the first such line fails the read. */
    void (*fault)(void *context, const struct ini_entry *entry, const char *message);
};

/* A read error, a zero byte or a line over 1 MiB always fails it. `path` is for messages. */
MUST_CHECK bool ini_read(FILE *file, const char *path, const struct ini_handlers *handlers,
                         void *context, struct error *error);

#endif
