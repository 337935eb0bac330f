#include "rsyslog-module/ship/segment.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>
#include <zlib.h>

#include "lib/base/number.h"

#define PREFIX_BYTES 9
#define HEADER_WORDS "gridlog spool "
#define BOOKMARK_BYTES (4 * (SEGMENT_DIGITS + 1) - 1)

static void write_prefix(char prefix[PREFIX_BYTES + 1], struct raw_line line)
{
    snprintf(prefix, PREFIX_BYTES + 1, "%08x ",
             (unsigned)crc32_z(0, (const Bytef *)line.bytes, line.length));
}

size_t segment_encode(char entry[SEGMENT_LONGEST_ENTRY], struct raw_line line)
{
    write_prefix(entry, line);
    memcpy(entry + PREFIX_BYTES, line.bytes, line.length);
    entry[PREFIX_BYTES + line.length] = '\n';
    return PREFIX_BYTES + line.length + 1;
}

static bool is_header(const char *start, const char *newline)
{
    const size_t words = strlen(HEADER_WORDS);

    return (size_t)(newline - start) > words && memcmp(start, HEADER_WORDS, words) == 0 &&
           start + words + strspn(start + words, "0123456789") == newline;
}

static bool is_entry(const char *start, size_t length, struct raw_line *line)
{
    char prefix[PREFIX_BYTES + 1];

    if (length < PREFIX_BYTES || length >= SEGMENT_LONGEST_ENTRY)
        return false;
    *line = (struct raw_line){start + PREFIX_BYTES, length - PREFIX_BYTES};
    write_prefix(prefix, *line);
    return memcmp(start, prefix, PREFIX_BYTES) == 0;
}

enum segment_item segment_decode(struct raw_line *rest, struct raw_line *line)
{
    const char *start = rest->bytes;
    const char *newline = rest->length > 0 ? memchr(start, '\n', rest->length) : NULL;

    if (newline == NULL)
        return SEGMENT_UNFINISHED;

    size_t taken = (size_t)(newline + 1 - start);
    enum segment_item item = SEGMENT_LINE;
    if (is_header(start, newline)) {
        item = taken == strlen(SEGMENT_HEADER) && memcmp(start, SEGMENT_HEADER, taken) == 0
                   ? SEGMENT_OWN_HEADER
                   : SEGMENT_OTHER_HEADER;
    } else if (!is_entry(start, taken - 1, line)) {
        /* A power cut can leave a run of zeros, and a sound entry right behind it. */
        const char *zero = memrchr(start, '\0', taken);

        taken = zero != NULL ? (size_t)(zero + 1 - start) : taken;
        item = SEGMENT_DAMAGE;
    }
    *rest = (struct raw_line){start + taken, rest->length - taken};
    return item;
}

bool segment_decode_position(const char *digits, int64_t *position)
{
    char copy[SEGMENT_DIGITS + 1] = "";

    memcpy(copy, digits, SEGMENT_DIGITS);
    return number_parse(copy, 0, position);
}

size_t segment_encode_bookmark(char entry[SEGMENT_LONGEST_ENTRY], const struct bookmark *bookmark)
{
    char text[4 * NUMBER_TEXT_SIZE];

    snprintf(text, sizeof text, "%0*" PRId64 " %0*" PRId64 " %0*" PRId64 " %0*" PRId64,
             SEGMENT_DIGITS, bookmark->settled, SEGMENT_DIGITS, bookmark->confirmed[0],
             SEGMENT_DIGITS, bookmark->confirmed[1], SEGMENT_DIGITS, bookmark->confirmed_at);
    return segment_encode(entry, (struct raw_line){text, BOOKMARK_BYTES});
}

struct bookmark segment_decode_bookmark(struct raw_line bytes)
{
    struct raw_line line;
    int64_t numbers[4];
    bool is_ok = segment_decode(&bytes, &line) == SEGMENT_LINE && line.length == BOOKMARK_BYTES;

    for (size_t i = 0; is_ok && i < 4; i++)
        is_ok = segment_decode_position(line.bytes + i * (SEGMENT_DIGITS + 1), &numbers[i]);
    return is_ok ? (struct bookmark){numbers[0], {numbers[1], numbers[2]}, numbers[3]}
                 : (struct bookmark){0};
}
