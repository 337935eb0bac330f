#include "lib/sacct/line_splitter.h"

#include <errno.h>
#include <iconv.h>
#include <stdlib.h>
#include <string.h>

#include "lib/base/memory.h"

#define UTF8_MARK "\xef\xbb\xbf"

struct line_splitter {
    line_splitter_visitor *visit;
    void *context;
    enum { UNDECIDED, AS_IT_IS, UTF16 } encoding;
    iconv_t converter;
    char waiting[4096]; /* bytes that are not decoded yet */
    size_t waiting_length;
    bool has_seen_newline; /* until then, a carriage return ends a line too */
    bool follows_return;
    int64_t number;
    size_t length;
    char line[LINE_SPLITTER_MAX_LINE_BYTES + 1];
};

struct line_splitter *line_splitter_open(line_splitter_visitor *visit, void *context)
{
    struct line_splitter *splitter = memory_zeroed(1, sizeof *splitter);

    splitter->visit = visit;
    splitter->context = context;
    return splitter;
}

static bool end_line(struct line_splitter *splitter, struct error *error)
{
    size_t length = splitter->length;
    char *text = splitter->line;

    splitter->length = 0;
    if (length > LINE_SPLITTER_MAX_LINE_BYTES)
        return splitter->visit(splitter->context, ++splitter->number, NULL, error);
    while (length > 0 && text[length - 1] == '\r')
        length--;
    text[length] = '\0';
    if (strncmp(text, UTF8_MARK, strlen(UTF8_MARK)) == 0)
        text += strlen(UTF8_MARK);
    return splitter->visit(splitter->context, ++splitter->number, text, error);
}

static bool split(struct line_splitter *splitter, const char *bytes, size_t length,
                  struct error *error)
{
    for (size_t i = 0; i < length; i++) {
        const char byte = bytes[i];

        if (byte == '\n' || (byte == '\r' && !splitter->has_seen_newline)) {
            const bool is_new = byte == '\r' || !splitter->follows_return || splitter->length > 0;

            splitter->has_seen_newline = byte == '\n';
            splitter->follows_return = byte == '\r';
            if (is_new && !end_line(splitter, error))
                return false;
        } else if (byte != '\0' && splitter->length <= LINE_SPLITTER_MAX_LINE_BYTES) {
            splitter->line[splitter->length++] = byte;
        }
    }
    return true;
}

static bool decode_waiting(struct line_splitter *splitter, struct error *error)
{
    char decoded[2 * sizeof splitter->waiting];
    char *from = splitter->waiting;
    char *to = decoded;
    size_t room = sizeof decoded;

    while (iconv(splitter->converter, &from, &splitter->waiting_length, &to, &room) == (size_t)-1 &&
           errno == EILSEQ) {
        *to++ = '?';
        room--;
        from += 2;
        splitter->waiting_length -= 2;
    }
    memmove(splitter->waiting, from, splitter->waiting_length);
    return split(splitter, decoded, (size_t)(to - decoded), error);
}

static bool choose_encoding(struct line_splitter *splitter, struct error *error)
{
    if (memcmp(splitter->waiting, "\xff\xfe", 2) != 0 &&
        memcmp(splitter->waiting, "\xfe\xff", 2) != 0) {
        splitter->encoding = AS_IT_IS;
        return split(splitter, splitter->waiting, splitter->waiting_length, error);
    }
    splitter->converter = iconv_open("UTF-8", "UTF-16");
    if ((intptr_t)splitter->converter == -1)
        return error_set(error, "this system cannot read UTF-16; save the file as UTF-8");
    splitter->encoding = UTF16;
    return true;
}

bool line_splitter_feed(struct line_splitter *splitter, const char *bytes, size_t length,
                        struct error *error)
{
    while (length > 0 && splitter->encoding != AS_IT_IS) {
        const size_t room = sizeof splitter->waiting - splitter->waiting_length;
        const size_t taken = length < room ? length : room;

        memcpy(splitter->waiting + splitter->waiting_length, bytes, taken);
        splitter->waiting_length += taken;
        bytes += taken;
        length -= taken;
        if (splitter->encoding == UNDECIDED && splitter->waiting_length >= 2 &&
            !choose_encoding(splitter, error))
            return false;
        if (splitter->encoding == UTF16 && !decode_waiting(splitter, error))
            return false;
    }
    return split(splitter, bytes, length, error);
}

bool line_splitter_finish(struct line_splitter *splitter, struct error *error)
{
    return splitter->length == 0 || end_line(splitter, error);
}

void line_splitter_close(struct line_splitter *splitter)
{
    if (splitter->encoding == UTF16)
        iconv_close(splitter->converter);
    free(splitter);
}
