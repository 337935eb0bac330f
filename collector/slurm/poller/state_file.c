#include "collector/slurm/poller/state_file.h"

#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "lib/base/clock.h"
#include "lib/base/memory.h"
#include "lib/base/number.h"

static bool parse_time(const char *text, int64_t *ms)
{
    return number_parse(text, 0, ms) && *ms <= TIME_MAX_MS;
}

bool state_file_load(struct state_file *state, const char *path, struct error *error)
{
    FILE *file = fopen(path, "re");
    char previous[NUMBER_TEXT_SIZE];
    char accounted[NUMBER_TEXT_SIZE];
    struct state_file read;

    *state = (struct state_file){ABSENT, ABSENT};
    if (file == NULL)
        return errno == ENOENT || error_set(error, "cannot read %s: %s", path, strerror(errno));

    const int found = fscanf(file, "previous=%23s accounted=%23s", previous, accounted);
    fclose(file);
    if (found != 2 || !parse_time(previous, &read.previous) ||
        !parse_time(accounted, &read.accounted))
        return error_set(error, "%s is not a state file of gridlog-slurm", path);
    *state = read;
    return true;
}

static bool write_new(const struct state_file *state, const char *path)
{
    unlink(path);

    FILE *file = fopen(path, "wxe");
    if (file == NULL)
        return false;
    fprintf(file, "previous=%" PRId64 "\naccounted=%" PRId64 "\n", state->previous,
            state->accounted);

    /* An empty file after a power cut would hide the downtime that the file is there to reveal. */
    const bool is_written = fflush(file) == 0 && fdatasync(fileno(file)) == 0;
    return fclose(file) == 0 && is_written;
}

bool state_file_save(const struct state_file *state, const char *path, struct error *error)
{
    char *temporary = memory_printf("%s.new", path);
    const bool is_saved = (write_new(state, temporary) && rename(temporary, path) == 0) ||
                          error_set(error, "cannot write %s: %s", path, strerror(errno));

    free(temporary);
    return is_saved;
}
