#include "rsyslog-module/ship/spool_dir.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "lib/base/number.h"
#include "rsyslog-module/ship/compress.h"

#define SUFFIX ".spool"
#define BLOCK_BYTES 4096
#define BOOKMARK_FILE "settled"
#define OVERRUN_FILE "overrun"

/* A compressed segment ends where the next begins. */
#define UNKNOWN_END INT64_MAX

char *spool_dir_path(const char *folder, int64_t start)
{
    return memory_printf("%s/%0*" PRId64 SUFFIX, folder, SEGMENT_DIGITS, start);
}

static char *compressed_path(const char *folder, int64_t start)
{
    return memory_printf("%s/%0*" PRId64 SUFFIX COMPRESS_SUFFIX, folder, SEGMENT_DIGITS, start);
}

/* Frees the path. What cannot be read is as good as not there. */
static size_t read_part(char *path, int64_t offset, char *bytes, size_t size)
{
    const int fd = open(path, O_RDONLY | O_CLOEXEC);
    const ssize_t length = fd >= 0 ? pread(fd, bytes, size, offset) : 0;

    if (fd >= 0)
        close(fd);
    free(path);
    return length > 0 ? (size_t)length : 0;
}

static enum segment_item first_item(const char *folder, int64_t start)
{
    char bytes[32];
    struct raw_line rest = {bytes,
                            read_part(spool_dir_path(folder, start), 0, bytes, sizeof bytes)};
    struct raw_line line;

    return segment_decode(&rest, &line);
}

void spool_dir_release(struct cursor *cursor)
{
    if (cursor->compressed != NULL)
        gzclose(cursor->compressed);
    cursor->compressed = NULL;
}

/* Reads on after the unread bytes. The segment may have been compressed since the last call. */
static size_t read_more(const char *folder, struct extent segment, struct cursor *cursor)
{
    const int64_t kept = (int64_t)cursor->unread.length;
    const int64_t offset = cursor->position + kept - segment.start;
    const size_t size =
        (size_t)(number_min(segment.end - cursor->position, sizeof cursor->bytes) - kept);
    char *const target = cursor->bytes + kept;

    if (cursor->compressed_start != segment.start)
        spool_dir_release(cursor);
    if (cursor->compressed == NULL) {
        const size_t length =
            read_part(spool_dir_path(folder, segment.start), offset, target, size);
        if (length > 0)
            return length;

        char *path = compressed_path(folder, segment.start);
        cursor->compressed = gzopen(path, "rbe");
        cursor->compressed_start = segment.start;
        free(path);
    }
    if (cursor->compressed == NULL || gzseek(cursor->compressed, offset, SEEK_SET) != offset)
        return 0;
    return (size_t)number_max(gzread(cursor->compressed, target, (unsigned)size), 0);
}

static int64_t measure_end(const char *folder, struct extent segment)
{
    struct cursor cursor = {.position = segment.start};

    for (size_t length; (length = read_more(folder, segment, &cursor)) > 0;)
        cursor.position += (int64_t)length;
    spool_dir_release(&cursor);
    return cursor.position;
}

int64_t spool_dir_disk_bytes(int64_t length)
{
    return number_ceil(length, BLOCK_BYTES);
}

static void add_file(extent_list *segments, DIR *listing, const char *name)
{
    const char *suffix = name + strnlen(name, SEGMENT_DIGITS);
    const bool is_plain = strcmp(suffix, SUFFIX) == 0;
    struct stat status;
    int64_t start;

    if ((is_plain || strcmp(suffix, SUFFIX COMPRESS_SUFFIX) == 0) &&
        segment_decode_position(name, &start) && fstatat(dirfd(listing), name, &status, 0) == 0 &&
        S_ISREG(status.st_mode))
        VECTOR_PUSH(segments,
                    (struct extent){start, is_plain ? start + status.st_size : UNKNOWN_END,
                                    spool_dir_disk_bytes(status.st_size)});
}

static int compare(const void *left, const void *right)
{
    const struct extent *a = left;
    const struct extent *b = right;

    return a->start != b->start ? number_compare(a->start, b->start)
                                : number_compare(a->end, b->end);
}

/* A crash can leave a segment both plain and compressed. The plain file is the one that is read. */
static void merge_duplicates(extent_list *segments)
{
    size_t count = 0;

    for (size_t i = 0; i < segments->count; i++) {
        if (count > 0 && segments->items[count - 1].start == segments->items[i].start)
            segments->items[count - 1].disk_bytes += segments->items[i].disk_bytes;
        else
            segments->items[count++] = segments->items[i];
    }
    segments->count = count;
}

bool spool_dir_list(const char *folder, extent_list *segments, struct error *error)
{
    DIR *listing = opendir(folder);

    if (listing == NULL)
        return errno == ENOENT ||
               error_set(error, "cannot read the spool %s: %s", folder, strerror(errno));
    for (const struct dirent *entry; (entry = readdir(listing)) != NULL;)
        add_file(segments, listing, entry->d_name);
    closedir(listing);
    VECTOR_SORT(segments, compare);
    merge_duplicates(segments);

    for (size_t i = 0; i < segments->count; i++) {
        struct extent *segment = &segments->items[i];

        if (i + 1 < segments->count)
            segment->end = number_min(segment->end, segment[1].start);
        else if (segment->end == UNKNOWN_END)
            segment->end = measure_end(folder, *segment);
        if (first_item(folder, segment->start) == SEGMENT_OTHER_HEADER)
            return error_set(error,
                             "the spool %s is of another version of gridlog-ship; run that "
                             "version, or move the folder aside",
                             folder);
    }
    return true;
}

static bool is_gzip_damaged(const struct cursor *cursor)
{
    int code = Z_OK;

    if (cursor->compressed != NULL)
        gzerror(cursor->compressed, &code);
    return code != Z_OK;
}

/* Reads more when the unread bytes hold no whole item. Skips those that cannot become one. */
static void refill(const char *folder, struct extent segment, struct cursor *cursor)
{
    if (cursor->unread.length == sizeof cursor->bytes) {
        cursor->position += SEGMENT_LONGEST_ENTRY;
        cursor->damaged_bytes += SEGMENT_LONGEST_ENTRY;
        cursor->unread.bytes += SEGMENT_LONGEST_ENTRY;
        cursor->unread.length -= SEGMENT_LONGEST_ENTRY;
    }
    if (cursor->unread.length > 0)
        memmove(cursor->bytes, cursor->unread.bytes, cursor->unread.length);
    cursor->unread.bytes = cursor->bytes;

    const size_t length = read_more(folder, segment, cursor);
    cursor->unread.length += length;
    if (length == 0) {
        cursor->damaged_bytes += is_gzip_damaged(cursor) ? segment.end - cursor->position
                                                         : (int64_t)cursor->unread.length;
        cursor->position = segment.end;
        cursor->unread.length = 0;
    }
}

bool spool_dir_next(const char *folder, struct extent segment, struct cursor *cursor,
                    struct raw_line *line)
{
    if (cursor->position <= segment.start) {
        cursor->position = segment.start;
        cursor->unread.length = 0;
    }
    while (cursor->position < segment.end) {
        const size_t before = cursor->unread.length;
        const enum segment_item item = segment_decode(&cursor->unread, line);
        const int64_t taken = (int64_t)(before - cursor->unread.length);

        cursor->position += taken;
        if (item == SEGMENT_LINE)
            return true;
        if (item == SEGMENT_DAMAGE)
            cursor->damaged_bytes += taken;
        if (item == SEGMENT_UNFINISHED)
            refill(folder, segment, cursor);
    }
    spool_dir_release(cursor);
    return false;
}

int64_t spool_dir_compress(const char *folder, struct extent segment)
{
    char *path = spool_dir_path(folder, segment.start);
    const int64_t size = compress_file(path);

    free(path);
    return size >= 0 ? spool_dir_disk_bytes(size) : segment.disk_bytes;
}

void spool_dir_delete(const char *folder, struct extent segment)
{
    char *paths[] = {spool_dir_path(folder, segment.start), compressed_path(folder, segment.start)};

    for (size_t i = 0; i < COUNT_OF(paths); i++) {
        unlink(paths[i]);
        free(paths[i]);
    }
}

bool spool_dir_is_whole(const char *folder, struct extent segment)
{
    char last = '\0';

    read_part(spool_dir_path(folder, segment.start), segment.end - segment.start - 1, &last, 1);
    return last == '\n' && first_item(folder, segment.start) == SEGMENT_OWN_HEADER;
}

static struct raw_line read_entry(const char *folder, const char *name, char *bytes, size_t size)
{
    return (struct raw_line){bytes,
                             read_part(memory_printf("%s/%s", folder, name), 0, bytes, size)};
}

/* In place, so that it needs no new room on a full disk. */
static void write_entry(const char *folder, const char *name, const char *entry, size_t length)
{
    char *path = memory_printf("%s/%s", folder, name);
    const int fd = open(path, O_WRONLY | O_CREAT | O_CLOEXEC, 0600);

    if (fd >= 0) {
        if (write(fd, entry, length) < 0)
            unlink(path);
        close(fd);
    }
    free(path);
}

struct bookmark spool_dir_read_bookmark(const char *folder)
{
    char bytes[128];

    return segment_decode_bookmark(read_entry(folder, BOOKMARK_FILE, bytes, sizeof bytes));
}

void spool_dir_write_bookmark(const char *folder, const struct bookmark *bookmark)
{
    char entry[SEGMENT_LONGEST_ENTRY];

    write_entry(folder, BOOKMARK_FILE, entry, segment_encode_bookmark(entry, bookmark));
}

int64_t spool_dir_read_overrun(const char *folder)
{
    char digits[SEGMENT_DIGITS] = "";
    int64_t position;

    read_entry(folder, OVERRUN_FILE, digits, sizeof digits);
    return segment_decode_position(digits, &position) ? position : 0;
}

void spool_dir_write_overrun(const char *folder, int64_t position)
{
    char text[NUMBER_TEXT_SIZE];

    snprintf(text, sizeof text, "%0*" PRId64 "\n", SEGMENT_DIGITS, position);
    write_entry(folder, OVERRUN_FILE, text, strlen(text));
}
