/*
 * Keeps the server's private folder: its signing key, its URL, and service and login files.
 * There is one file for each service, login link and session.
 */
#ifndef GRIDLOG_QUERY_API_ACCESS_KEYS_H
#define GRIDLOG_QUERY_API_ACCESS_KEYS_H

#include <stddef.h>

#include "lib/base/error.h"

#define KEYS_SECRET_BYTES 32

/* Holds the server's URL, for login links that are made at the centre. */
#define KEYS_URL_FILE "url"

struct keys {
    const char *path;
    int folder;
    unsigned char secret[KEYS_SECRET_BYTES];
};

/* Makes the folder and the key if they are missing. Refuses a folder that others can enter. */
MUST_CHECK bool keys_open(struct keys *keys, const char *path, struct error *error);
void keys_close(struct keys *keys);

/* A file's text, or NULL. Free it. */
char *keys_read(const struct keys *keys, const char *name);

/* Whole or not at all. Unless it replaces, a file that exists is a failure with errno EEXIST. */
MUST_CHECK bool keys_write(const struct keys *keys, const char *name, const char *text,
                           bool replaces, struct error *error);

/* Both write 2 * count digits and a terminator. At most KEYS_SECRET_BYTES can be drawn. */
void keys_to_hex(char *hex, const void *bytes, size_t count);
void keys_draw_hex(char *hex, size_t count);

#endif
