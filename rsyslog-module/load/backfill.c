#include "rsyslog-module/load/backfill.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "lib/base/log.h"
#include "lib/store/read/delivery.h"
#include "lib/store/read/kept_files.h"
#include "rsyslog-module/load/follower.h"

/* Passing over these takes about as long as committing a full batch. */
#define MAX_LINES_PER_STEP 131072

struct backfill {
    const struct config *config;
    const char *rulebase;
    struct store *store;
    struct loader *loader; /* while a file or a reload is being read */

    kept_files files;
    size_t next_file;
    gzFile file;
    struct line_reader *reader;

    struct read_offset reload;
    int64_t least_version;
    struct follower *follower;
};

struct backfill *backfill_open(const struct config *config, const char *rulebase,
                               struct store *store)
{
    struct backfill *backfill = memory_zeroed(1, sizeof *backfill);

    *backfill = (struct backfill){.config = config,
                                  .rulebase = rulebase,
                                  .store = store,
                                  .files = kept_files_list(config->archive),
                                  .reload.path = config->archive};
    return backfill;
}

static void end_reading(struct backfill *backfill)
{
    if (backfill->file != NULL) {
        gzclose(backfill->file);
        line_reader_close(backfill->reader);
    }
    if (backfill->follower != NULL)
        follower_close(backfill->follower);
    loader_close(backfill->loader);
    backfill->file = NULL;
    backfill->follower = NULL;
    backfill->loader = NULL;
}

/* Skips a file whose first line is in the store, unless this loader stopped part-way through it. */
static bool begin_file(struct backfill *backfill, const struct kept_file *file, struct error *error)
{
    struct read_offset place = {.path = file->path};

    if (!read_offsets_find(backfill->store, &place, error))
        return false;
    if (place.offset <= 0 && delivery_has_line(backfill->store, file->stream, 1))
        return true;
    if ((backfill->file = gzopen(file->path, "rbe")) == NULL) {
        log_say("cannot read %s, whose lines the store lacks: %s", file->path, strerror(errno));
        return true;
    }
    log_say("loading %s, whose lines the store lacks", file->path);
    backfill->reader = line_reader_open(LOADER_MAX_RAW_BYTES + 1, LINES_RESTART_AT_ZERO);
    /* Its lines came from no sender, and no site's rulebase was made for them. */
    backfill->loader = loader_open(NULL, error);
    return backfill->loader != NULL;
}

static bool load_from_file(struct backfill *backfill, const char *path, struct error *error)
{
    struct read_offset place = {.path = path};
    struct raw_line line;
    int code;

    while (place.offset != READ_OFFSET_DONE && !loader_is_full(backfill->loader)) {
        if (line_reader_next(backfill->reader, &line)) {
            loader_add(backfill->loader, line.bytes, line.length, path, error);
            place.offset = backfill->reader->line_start;
        } else if (line_reader_fill_gzip(backfill->reader, backfill->file) <= 0) {
            place.offset = READ_OFFSET_DONE;
        }
    }
    if (!loader_commit(backfill->loader, backfill->store, &place, error))
        return false;
    if (place.offset != READ_OFFSET_DONE)
        return true;
    gzerror(backfill->file, &code);
    if (code != Z_OK)
        log_say("%s is cut short or damaged; its last lines are lost", path);
    end_reading(backfill);
    return true;
}

static bool step_files(struct backfill *backfill, struct error *error)
{
    const struct kept_file *file = &backfill->files.items[backfill->next_file];

    if (backfill->file == NULL && !begin_file(backfill, file, error))
        return false;
    if (backfill->file != NULL && !load_from_file(backfill, file->path, error))
        return false;
    backfill->next_file += backfill->file == NULL;
    return true;
}

static bool begin_reload(struct backfill *backfill, struct error *error)
{
    if (!read_offsets_find_reload(backfill->store, &backfill->reload, &backfill->least_version,
                                  error))
        return false;
    if (backfill->least_version == 0)
        return true;
    log_say("reading the archive again, for what the store lacks of its lines");
    backfill->follower = follower_open(&backfill->reload);
    backfill->loader = loader_open(backfill->rulebase, error);
    return backfill->loader != NULL &&
           loader_check_senders(backfill->loader, backfill->config, SENDERS_REQUIRED, error);
}

static bool step_reload(struct backfill *backfill, struct error *error)
{
    struct raw_line line;
    const char *origin;
    bool has_more = true;

    follower_begin(backfill->follower);
    for (int lines = 0; lines < MAX_LINES_PER_STEP && !loader_is_full(backfill->loader) &&
                        (has_more = follower_next(backfill->follower, &line, &origin));
         lines++) {
        if (loader_newest_version(line.bytes, line.length) >= backfill->least_version)
            loader_add(backfill->loader, line.bytes, line.length, origin, error);
    }

    /* An archive that cannot be read is tried again at the loader's next start. */
    struct read_offset place = follower_end(backfill->follower);
    if (!has_more && !follower_has_failed(backfill->follower))
        place.offset = READ_OFFSET_DONE;
    if (!loader_commit(backfill->loader, backfill->store, &place, error))
        return false;
    if (place.offset == READ_OFFSET_DONE)
        log_say("the archive has been read again");
    if (!has_more)
        end_reading(backfill);
    return true;
}

enum backfill_progress backfill_step(struct backfill *backfill, struct error *error)
{
    if (backfill->next_file < backfill->files.count)
        return step_files(backfill, error) ? BACKFILL_KEPT_FILES : BACKFILL_FAILED;
    if (backfill->follower == NULL && !begin_reload(backfill, error))
        return BACKFILL_FAILED;
    if (backfill->follower == NULL)
        return BACKFILL_IDLE;
    return step_reload(backfill, error) ? BACKFILL_RELOAD : BACKFILL_FAILED;
}

void backfill_close(struct backfill *backfill)
{
    if (backfill == NULL)
        return;
    end_reading(backfill);
    kept_files_free(&backfill->files);
    free(backfill);
}
