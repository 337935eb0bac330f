#include "lib/base/ini.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "lib/base/memory.h"

#define BLANKS " \t\v\f"
#define BYTE_ORDER_MARK "\xef\xbb\xbf"

struct reader {
    FILE *file;
    VECTOR(char) text; /* the current line */
    int line;
    char *section;
};

/* LF, CRLF and CR each end a line. */
static bool read_line(struct reader *reader, struct error *error)
{
    int byte;

    reader->text.count = 0;
    reader->line++;
    while ((byte = getc(reader->file)) != EOF && byte != '\n' && byte != '\r') {
        if (byte == '\0')
            return error_set(error, "the line holds a zero byte; save the file as UTF-8");
        if (reader->text.count == INI_MAX_LINE_BYTES)
            return error_set(error, "the line is longer than the limit of 1 MiB");
        VECTOR_PUSH(&reader->text, (char)byte);
    }
    if (byte == '\r' && (byte = getc(reader->file)) != '\n')
        ungetc(byte, reader->file);
    if (ferror(reader->file))
        return error_set(error, "%s", strerror(errno));
    VECTOR_PUSH(&reader->text, '\0');
    return true;
}

static char *trim(char *text)
{
    text += strspn(text, BLANKS);
    for (char *end = strchr(text, '\0'); end > text && strchr(BLANKS, end[-1]) != NULL;)
        *--end = '\0';
    return text;
}

/* Cuts off a comment that follows a blank, and trims the rest. */
static char *cut_comment(char *text)
{
    for (char *each = text; *each != '\0'; each++) {
        if (strchr(BLANKS, *each) != NULL && (each[1] == '#' || each[1] == ';'))
            each[1] = '\0';
    }
    return trim(text);
}

static bool is_blank_or_comment(const char *text)
{
    return strchr("#;", text[strspn(text, BLANKS)]) != NULL;
}

/* Quotes count only if they enclose all of the value. */
static const char *parse_value(char *text)
{
    char *first = text + strspn(text, BLANKS);
    char *closing = *first == '"' || *first == '\'' ? strchr(first + 1, *first) : NULL;

    if (closing == NULL || !is_blank_or_comment(closing + 1))
        return *first == '#' ? "" : cut_comment(text);
    *closing = '\0';
    return first + 1;
}

static const char *first_word(char *text)
{
    text[strcspn(text, BLANKS "=:")] = '\0';
    return text;
}

/* A remark may follow a heading. A setting may not, since it would be lost. */
static bool parse_heading(struct reader *reader, char *text, struct ini_entry *entry)
{
    char *rest = cut_comment(text + 1);

    free(reader->section);
    entry->section = reader->section = memory_copy_text(trim(strsep(&rest, "]")));
    entry->key = "";
    if (rest == NULL)
        return false;
    if (is_blank_or_comment(rest) || strchr(rest, '=') == NULL)
        return true;
    entry->key = first_word(trim(rest));
    return false;
}

/* False if the line is malformed. Sets the entry's value if the line has one. */
static bool parse_line(struct reader *reader, struct ini_entry *entry)
{
    char *text = trim(reader->text.items);

    if (reader->line == 1 && strncmp(text, BYTE_ORDER_MARK, strlen(BYTE_ORDER_MARK)) == 0)
        text = trim(text + strlen(BYTE_ORDER_MARK));
    if (is_blank_or_comment(text))
        return true;
    if (*text == '[')
        return parse_heading(reader, text, entry);

    char *separator = text + strcspn(text, "=:#;");
    if (separator == text || (*separator != '=' && *separator != ':')) {
        entry->key = first_word(text);
        return false;
    }
    *separator = '\0';
    entry->key = trim(text);
    entry->value = parse_value(separator + 1);
    return true;
}

static bool take_line(struct reader *reader, const char *path, const struct ini_handlers *handlers,
                      void *context, struct error *error)
{
    struct ini_entry entry = {.section = reader->section, .line = reader->line};

    if (!parse_line(reader, &entry))
        error_set(error, "%s:%d: expected [section], key = value or a # comment, in UTF-8%s%.40s%s",
                  path, entry.line, *entry.key != '\0' ? ", at '" : "", entry.key,
                  *entry.key != '\0' ? "'" : "");
    else if (entry.value != NULL && !handlers->take(context, &entry, error))
        error_wrap(error, "%s:%d: %s", path, entry.line, entry.key);
    else
        return true;
    if (handlers->fault != NULL)
        handlers->fault(context, &entry, error->message);
    return handlers->fault != NULL;
}

bool ini_read(FILE *file, const char *path, const struct ini_handlers *handlers, void *context,
              struct error *error)
{
    struct reader reader = {.file = file, .section = memory_copy_text("")};
    bool is_sound = true;

    while (is_sound && !feof(file)) {
        if (read_line(&reader, error))
            is_sound = take_line(&reader, path, handlers, context, error);
        else if (ferror(file))
            is_sound = error_wrap(error, "cannot read the config %s", path);
        else
            is_sound = error_wrap(error, "%s:%d", path, reader.line);
    }
    free(reader.text.items);
    free(reader.section);
    return is_sound;
}
