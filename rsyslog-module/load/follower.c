#include "rsyslog-module/load/follower.h"

#include <errno.h>
#include <inttypes.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "lib/base/log.h"
#include "lib/base/number.h"
#include "lib/base/text.h"
#include "rsyslog-module/load/log_files.h"

/* Always reaches back over some line's stream and seq. */
#define TAIL_BYTES 4096

/* A place's fingerprint is a hash of its file's head, and one of the bytes before its offset. */
#define TAIL_BITS 32
#define NO_TAIL 0

struct follower {
    struct read_offset place;
    log_file_list files; /* the one being read, then those known to come after it */
    gzFile gzip;         /* that one, if it is under gzip */
    char head[LOG_FILE_HEAD_BYTES];
    size_t head_length;
    struct line_reader *reader;
    uint32_t position_tail; /* as the place's, but after any half-written line */
    bool failed;
    struct log_pause log_pause;
    char origin[PATH_MAX + 32];
};

static int current_fd(const struct follower *follower)
{
    return follower->files.items[0].fd;
}

static uint32_t hash_tail(const char *bytes, int64_t length)
{
    return (uint32_t)text_hash(bytes, (size_t)length) | 1;
}

/* Unlike an inode, these hashes survive a copy and are not used again. */
static int64_t hash_head(const char *head, size_t length, int64_t offset)
{
    return (int64_t)(text_hash(head, (size_t)number_min((int64_t)length, offset)) >>
                     (TAIL_BITS + 1));
}

static uint32_t read_tail(int fd, int64_t offset)
{
    char bytes[TAIL_BYTES];
    const int64_t length = number_min(offset, TAIL_BYTES);

    if (length < 0 || pread(fd, bytes, (size_t)length, offset - length) != length)
        return NO_TAIL;
    return hash_tail(bytes, length);
}

static bool is_unchanged(int fd, int64_t offset, uint32_t tail)
{
    return tail != NO_TAIL && read_tail(fd, offset) == tail;
}

static bool has_head_of(const struct log_file *file, const struct read_offset *place)
{
    char head[LOG_FILE_HEAD_BYTES];
    const size_t length = log_file_read_head(file, head);

    return hash_head(head, length, place->offset) == place->fingerprint >> TAIL_BITS;
}

static void fail(struct follower *follower, const char *path, int cause)
{
    follower->failed = true;
    log_say_rarely(&follower->log_pause, "cannot read the archive %s: %s; check [store] archive",
                   path, strerror(cause));
}

static void close_gzip(struct follower *follower)
{
    if (follower->gzip != NULL)
        gzclose(follower->gzip);
    follower->gzip = NULL;
}

static void begin_first_file(struct follower *follower)
{
    const struct log_file *file = &follower->files.items[0];

    close_gzip(follower);
    follower->head_length = log_file_read_head(file, follower->head);
    lseek(file->fd, 0, file->compression == COMPRESSION_OTHER ? SEEK_END : SEEK_SET);
    if (file->compression == COMPRESSION_GZIP)
        follower->gzip = log_file_open_gzip(file);
    else if (file->compression == COMPRESSION_OTHER)
        log_say("%s is not under gzip; if the store lacks its lines, unpack it for `gridlog load`",
                file->path);
    line_reader_restart(follower->reader, 0);
}

static bool seek_in_gzip(gzFile gzip, const struct read_offset *place)
{
    char bytes[TAIL_BYTES];
    const int64_t length = number_min(place->offset, TAIL_BYTES);
    const uint32_t tail = (uint32_t)place->fingerprint;

    return gzseek(gzip, place->offset - length, SEEK_SET) >= 0 &&
           gzread(gzip, bytes, (unsigned)length) == length &&
           (tail == NO_TAIL || hash_tail(bytes, length) == tail);
}

static bool holds_place(const struct log_file *file, const struct read_offset *place)
{
    return file->compression == COMPRESSION_NONE &&
           is_unchanged(file->fd, place->offset, (uint32_t)place->fingerprint);
}

static void resume_in(struct follower *follower, size_t index)
{
    const struct read_offset *place = &follower->place;

    log_files_drop(&follower->files, index);
    begin_first_file(follower);

    const struct log_file *file = &follower->files.items[0];
    if (follower->gzip != NULL
            ? seek_in_gzip(follower->gzip, place)
            : holds_place(file, place) && lseek(file->fd, place->offset, SEEK_SET) >= 0) {
        line_reader_restart(follower->reader, place->offset);
        return;
    }
    log_say("%s has changed before the line loaded last, as after a power cut; reading it again",
            file->path);
    begin_first_file(follower);
}

static void find_place(struct follower *follower)
{
    const struct read_offset *place = &follower->place;
    log_file_list *files = &follower->files;

    close_gzip(follower);
    log_files_close(files);
    *files = log_files_open(place->path);
    for (size_t i = files->count; place->offset > 0 && i-- > 0;) {
        if (holds_place(&files->items[i], place) || has_head_of(&files->items[i], place)) {
            resume_in(follower, i);
            return;
        }
    }
    if (files->count == 0)
        return;
    if (place->offset > 0)
        log_say("the archive %s no longer holds the line loaded last; reading all of its files",
                place->path);
    begin_first_file(follower);
}

struct follower *follower_open(const struct read_offset *place)
{
    struct follower *follower = memory_zeroed(1, sizeof *follower);

    follower->place = *place;
    follower->reader = line_reader_open(LOADER_MAX_RAW_BYTES + 1, LINES_RESTART_AT_ZERO);
    return follower;
}

void follower_begin(struct follower *follower)
{
    const struct line_reader *reader = follower->reader;
    const char *path = follower->place.path;
    struct stat status;

    follower->failed = false;
    if (stat(path, &status) == 0 && S_ISDIR(status.st_mode))
        fail(follower, path, EISDIR);
    else if (access(path, R_OK) != 0 && errno != ENOENT)
        fail(follower, path, errno);

    if (follower->files.count == 0 ||
        (follower->files.items[0].compression == COMPRESSION_NONE &&
         !is_unchanged(current_fd(follower), reader->position, follower->position_tail)))
        find_place(follower);
}

static bool is_same_file(const struct stat *a, const struct stat *b)
{
    return a->st_dev == b->st_dev && a->st_ino == b->st_ino;
}

static void refresh_head(struct follower *follower)
{
    if (follower->gzip == NULL && follower->head_length < LOG_FILE_HEAD_BYTES)
        follower->head_length = log_file_read_head(&follower->files.items[0], follower->head);
}

static bool is_copy_of_current(const struct follower *follower, const struct log_file *file)
{
    char head[LOG_FILE_HEAD_BYTES];

    return file->compression == COMPRESSION_GZIP &&
           log_file_read_head(file, head) == follower->head_length &&
           memcmp(head, follower->head, follower->head_length) == 0;
}

/* How many of the files were written no later than the one being read. */
static size_t count_finished(struct follower *follower, const log_file_list *found,
                             const struct stat *current)
{
    size_t older = 0;

    refresh_head(follower);
    for (size_t i = found->count; i-- > 0;) {
        if (is_same_file(&found->items[i].status, current))
            return i + 1;
    }
    for (size_t i = 0; i < found->count; i++) {
        if (is_copy_of_current(follower, &found->items[i]))
            return i + 1;
    }
    while (older < found->count && *found->items[older].suffix != '\0' &&
           log_files_compare_age(&found->items[older].status, current) < 0)
        older++;
    return older;
}

/*
 * rsyslog writes to a renamed file until it is told to reopen. Only a line in a newer file shows
 * that it has, so empty files do not count.
 */
static bool find_newer_files(struct follower *follower)
{
    struct stat current;
    struct stat named;

    if (fstat(current_fd(follower), &current) != 0 ||
        (stat(follower->place.path, &named) == 0 && is_same_file(&named, &current)))
        return false;

    log_file_list found = log_files_open(follower->place.path);
    log_files_drop(&found, count_finished(follower, &found, &current));
    for (size_t i = 0; i < found.count; i++)
        VECTOR_PUSH(&follower->files, found.items[i]);
    free(found.items);
    return found.count > 0;
}

/* A compressed file that is damaged ends there, so that it cannot hold up the newer ones. */
static ssize_t fill(struct follower *follower)
{
    int code;

    if (follower->gzip == NULL)
        return line_reader_fill(follower->reader, current_fd(follower));

    const ssize_t length = line_reader_fill_gzip(follower->reader, follower->gzip);
    gzerror(follower->gzip, &code);
    if (length <= 0 && code != Z_OK)
        log_say_rarely(&follower->log_pause, "%s is cut short or damaged; its last lines are lost",
                       follower->files.items[0].path);
    return number_max(length, 0);
}

/* Without the file's head on disk, a power cut would leave a place that no file can be found by. */
static void note_place(struct follower *follower)
{
    const struct line_reader *reader = follower->reader;
    const bool is_plain = follower->gzip == NULL;

    refresh_head(follower);
    if (reader->line_start == 0)
        return;

    const int64_t head = hash_head(follower->head, follower->head_length, reader->line_start);
    if (is_plain && head != follower->place.fingerprint >> TAIL_BITS)
        fdatasync(current_fd(follower));
    follower->place.inode = (int64_t)follower->files.items[0].status.st_ino;
    follower->place.offset = reader->line_start;
    follower->place.fingerprint =
        head << TAIL_BITS |
        (is_plain ? read_tail(current_fd(follower), reader->line_start) : NO_TAIL);
}

static bool next_line(struct follower *follower, struct raw_line *line, int64_t *start)
{
    struct line_reader *reader = follower->reader;

    for (;;) {
        *start = reader->line_start;
        if (line_reader_next(reader, line))
            return true;

        const ssize_t length = fill(follower);
        if (length < 0) {
            fail(follower, follower->files.items[0].path, errno);
            return false;
        }
        if (length > 0)
            continue;
        /* On finding newer files, read once more: a line may have come since the last read. */
        if (follower->files.count == 1) {
            if (!find_newer_files(follower))
                return false;
        } else if (line_reader_rest(reader, line)) {
            return true;
        } else {
            note_place(follower);
            log_files_drop(&follower->files, 1);
            begin_first_file(follower);
        }
    }
}

bool follower_next(struct follower *follower, struct raw_line *line, const char **origin)
{
    int64_t start;

    if (follower->files.count == 0 || !next_line(follower, line, &start))
        return false;
    snprintf(follower->origin, sizeof follower->origin, "%s, byte %" PRId64,
             follower->files.items[0].path, start);
    *origin = follower->origin;
    return true;
}

struct read_offset follower_end(struct follower *follower)
{
    const struct line_reader *reader = follower->reader;

    if (follower->files.count > 0) {
        note_place(follower);
        follower->position_tail = read_tail(current_fd(follower), reader->position);
    }
    return follower->place;
}

bool follower_has_failed(const struct follower *follower)
{
    return follower->failed;
}

void follower_close(struct follower *follower)
{
    close_gzip(follower);
    log_files_close(&follower->files);
    line_reader_close(follower->reader);
    free(follower);
}
