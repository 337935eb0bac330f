#include "query/cli/import_archive.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <libgen.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/random.h>
#include <time.h>
#include <unistd.h>
#include <zlib.h>

#include "lib/base/log.h"
#include "lib/record/line.h"
#include "lib/store/write/loader.h"
#include "query/cli/input.h"
#include "query/cli/progress.h"

/* As the archive's: the lines name users and their jobs. */
#define FILE_MODE 0640

#define WRITE_MODE "wb3"

#define RANDOM_BITS 20

struct import_archive {
    const char *db;
    char *folder;
    char *path;
    char *draft; /* its name while it is written */
    int fd;
    gzFile file;
    uint64_t stream;
    int64_t seq;
    struct error fault; /* empty until there is one */
};

static char *folder_of(const char *path)
{
    char *copy = memory_copy_text(path);
    char *folder = memory_copy_text(dirname(copy));

    free(copy);
    return folder;
}

char *import_archive_folder(const struct invocation *invocation)
{
    char *folder = folder_of(invocation->config.archive);

    if (invocation->request.is_configured_db && access(folder, F_OK) == 0)
        return folder;
    free(folder);
    return store_is_url(invocation->db) ? memory_copy_text(".") : folder_of(invocation->db);
}

int import_archive_lock(const struct invocation *invocation)
{
    char *folder = import_archive_folder(invocation);
    const int fd = open(folder, O_RDONLY | O_DIRECTORY | O_CLOEXEC);

    if (fd >= 0 && flock(fd, LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK) {
        log_say("waiting for another import or undo in %s", folder);
        flock(fd, LOCK_EX);
    }
    free(folder);
    return fd;
}

int64_t import_archive_time_of(uint64_t stream)
{
    return (int64_t)(stream >> RANDOM_BITS);
}

static bool fail_to_keep(const struct import_archive *archive, struct error *error)
{
    return error_set(error, "cannot keep the lines in %s: %s", archive->folder, strerror(errno));
}

static int create_draft(const struct import_archive *archive)
{
    return open(archive->draft, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, FILE_MODE);
}

struct import_archive *import_archive_open(const struct invocation *invocation, const char *purpose,
                                           struct error *error)
{
    const int64_t now_ms = clock_wall_ms();
    const time_t now = now_ms / SECOND_MS;
    char when[32];
    struct tm civil;
    uint64_t stream;

    if (getrandom(&stream, sizeof stream, 0) != sizeof stream) {
        error_set(error, "cannot draw a random stream id: %s", strerror(errno));
        return NULL;
    }
    /* The greater stream id wins a tie between lines, so ids grow with time. */
    stream = (uint64_t)now_ms << RANDOM_BITS | stream >> (64 - RANDOM_BITS);
    strftime(when, sizeof when, "%Y%m%dT%H%M%SZ", gmtime_r(&now, &civil));

    struct import_archive *archive = memory_zeroed(1, sizeof *archive);
    archive->db = invocation->db;
    archive->stream = stream;
    archive->folder = import_archive_folder(invocation);
    archive->path =
        memory_printf("%s/%s-%s-%016" PRIx64 ".log.gz", archive->folder, purpose, when, stream);
    archive->draft = memory_printf("%s/.%s-%016" PRIx64 ".part", archive->folder, purpose, stream);
    archive->fd = create_draft(archive);
    if (archive->fd < 0) {
        fail_to_keep(archive, error);
        import_archive_close(archive);
        return NULL;
    }
    archive->file = memory_check(gzdopen(archive->fd, WRITE_MODE));
    return archive;
}

void import_archive_put(struct import_archive *archive, struct record *record)
{
    char line[LINE_SIZE];

    record->stream = archive->stream;
    record->seq = ++archive->seq;
    if (archive->fault.message[0] != '\0' || !record_check(record, &archive->fault))
        return;

    const size_t length = line_format(line, record);
    line[length] = '\n';
    if (length == 0)
        error_set(&archive->fault, "a text is too long for a line of the kind %s",
                  record->kind->name);
    else if (gzwrite(archive->file, line, (unsigned)length + 1) == 0)
        fail_to_keep(archive, &archive->fault);
}

static bool copy_amended(gzFile from, gzFile to, const char *old, const char *new)
{
    char line[LINE_SIZE + 1];

    while (gzgets(from, line, sizeof line) != NULL) {
        char *found = strstr(line, old);

        if (found != NULL)
            memcpy(found, new, strlen(old));
        if (gzputs(to, line) < 0)
            return false;
    }
    return gzeof(from);
}

void import_archive_amend(struct import_archive *archive, const char *old, const char *new)
{
    gzFile earlier =
        gzflush(archive->file, Z_FINISH) == Z_OK ? gzopen(archive->draft, "rbe") : NULL;
    const int fd = earlier != NULL && unlink(archive->draft) == 0 ? create_draft(archive) : -1;

    if (fd >= 0) {
        gzclose(archive->file);
        archive->fd = fd;
        archive->file = memory_check(gzdopen(fd, WRITE_MODE));
    }
    if (fd < 0 || !copy_amended(earlier, archive->file, old, new))
        fail_to_keep(archive, &archive->fault);
    gzclose(earlier);
}

bool import_archive_check(const struct import_archive *archive, struct error *error)
{
    return archive->fault.message[0] == '\0' || error_set(error, "%s", archive->fault.message);
}

static bool sync_folder(const char *folder)
{
    const int fd = open(folder, O_RDONLY | O_DIRECTORY | O_CLOEXEC);

    return fd >= 0 && (fsync(fd) | close(fd)) == 0;
}

bool import_archive_rename(const char *folder, const char *from, const char *to,
                           struct error *error)
{
    return (rename(from, to) == 0 && sync_folder(folder)) ||
           error_set(error, "cannot rename %s: %s", from, strerror(errno));
}

static bool finish_file(struct import_archive *archive, struct error *error)
{
    return (gzflush(archive->file, Z_FINISH) == Z_OK && fsync(archive->fd) == 0 &&
            rename(archive->draft, archive->path) == 0 && sync_folder(archive->folder)) ||
           fail_to_keep(archive, error);
}

static bool load_file(const char *path, struct store *store, struct error *error)
{
    struct progress progress = progress_begin("lines");
    struct loader *loader = loader_open(NULL, error);
    struct input *input = loader != NULL ? input_open(path, error) : NULL;
    bool loaded = input != NULL;
    int64_t lines = 0;
    size_t length;

    for (const char *line;
         loaded && (line = input_next(input, LOADER_MAX_RAW_BYTES, &length)) != NULL;) {
        loaded = loader_add(loader, line, length, path, error) == LOADER_TAKEN &&
                 (!loader_is_full(loader) || loader_commit_behind(loader, store, NULL, error));
        if (++lines % 1024 == 0)
            progress_update(&progress, "loading", lines, input_position(input), input_size(input));
    }
    loaded = loaded && loader_commit(loader, store, NULL, error);
    progress_clear(&progress);
    if (input != NULL && !input_close(input, error))
        loaded = false;
    loader_close(loader);
    return loaded || error_wrap(error, "%s is kept, for 'gridlog load' to finish", path);
}

bool import_archive_load(struct import_archive *archive, struct error *error)
{
    if (!import_archive_check(archive, error))
        return false;

    struct store *store = store_open(archive->db, STORE_WRITE, error);
    const bool loaded =
        store != NULL && finish_file(archive, error) && load_file(archive->path, store, error);
    store_close(store);
    return loaded;
}

const char *import_archive_path(const struct import_archive *archive)
{
    return archive->path;
}

void import_archive_close(struct import_archive *archive)
{
    if (archive == NULL)
        return;
    if (archive->file != NULL) {
        gzclose(archive->file);
        unlink(archive->draft);
    }
    free(archive->folder);
    free(archive->path);
    free(archive->draft);
    free(archive);
}
