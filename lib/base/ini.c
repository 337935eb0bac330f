#include "lib/base/ini.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "lib/base/line_reader.h"

#define BLANKS " \t\v\f"
#define MAX_LINE_BYTES (1 << 20)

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
static bool parse_heading(char **section, char *text, struct ini_entry *entry)
{
    char *rest = cut_comment(text + 1);

    free(*section);
    entry->section = *section = memory_copy_text(trim(strsep(&rest, "]")));
    entry->key = "";
    if (rest == NULL)
        return false;
    if (is_blank_or_comment(rest) || strchr(rest, '=') == NULL)
        return true;
    entry->key = first_word(trim(rest));
    return false;
}

/* False if the line is malformed. Sets the entry's value if the line has one. */
static bool parse_line(char **section, char *text, struct ini_entry *entry)
{
    if (is_blank_or_comment(text))
        return true;
    if (*text == '[')
        return parse_heading(section, text, entry);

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

static bool take_line(struct line_reader *lines, char **section, const char *path,
                      const struct ini_handlers *handlers, void *context, struct error *error)
{
    struct ini_entry entry = {.section = *section, .line = (int)lines->number};

    if (memchr(lines->text.items, '\0', lines->text.count) != NULL)
        return error_set(error, "%s:%d: the line holds a zero byte; save the file as UTF-8", path,
                         entry.line);
    if (lines->text.count > MAX_LINE_BYTES)
        return error_set(error, "%s:%d: the line is longer than the limit of 1 MiB", path,
                         entry.line);
    if (!parse_line(section, trim(lines->text.items), &entry))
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
    struct line_reader *lines = line_reader_open(MAX_LINE_BYTES + 1, LINES_END_AT_CR);
    char *section = memory_copy_text("");
    bool is_ok = true;

    for (struct raw_line line; is_ok && line_reader_read(lines, file, &line);)
        is_ok = take_line(lines, &section, path, handlers, context, error);
    if (ferror(file))
        is_ok = error_set(error, "cannot read the config %s: %s", path, strerror(errno));
    line_reader_close(lines);
    free(section);
    return is_ok;
}
