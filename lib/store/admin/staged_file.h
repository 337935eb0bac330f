/*
 * A file that is written as .NAME.part beside its target, and then takes the target's place whole.
 * A signal that ends the program removes it. After SIGKILL, the next one for that target does.
 * A program has one at a time.
 */
#ifndef GRIDLOG_STORE_ADMIN_STAGED_FILE_H
#define GRIDLOG_STORE_ADMIN_STAGED_FILE_H

#include <sys/stat.h>

#include "lib/base/error.h"

struct staged_file {
    char *target; /* with its symbolic links resolved */
    char *folder;
    char *path;
    int fd; /* holds a lock against a second writer */
};

/* Makes it empty, with the owner and mode of any target. Close it also after a failure. */
MUST_CHECK bool staged_file_open(struct staged_file *file, const char *target, struct error *error);

MUST_CHECK bool staged_file_set_owner(struct staged_file *file, const struct stat *model,
                                      struct error *error);

MUST_CHECK bool staged_file_sync(struct staged_file *file, struct error *error);

/* Only the sync of the folder makes the new name outlast a power cut. */
MUST_CHECK bool staged_file_rename(struct staged_file *file, struct error *error);
MUST_CHECK bool staged_file_sync_folder(struct staged_file *file, struct error *error);

/* Removes it, unless it was renamed. */
void staged_file_close(struct staged_file *file);

#endif
