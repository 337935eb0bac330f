#include "query/cli/journalctl.h"

#include <ctype.h>
#include <string.h>

#include "lib/store/write/loader.h"

#define JSON_KEY "\"MESSAGE\""

static const char *skip_blanks(const char *text, const char *end)
{
    while (text < end && isspace((unsigned char)*text))
        text++;
    return text;
}

static bool starts_with(const char *text, const char *end, const char *prefix)
{
    return (size_t)(end - text) >= strlen(prefix) && memcmp(text, prefix, strlen(prefix)) == 0;
}

/* Of export, json-pretty or verbose, whose first line ends with the cursor in brackets. */
static bool begins_entry(const char *text, const char *end)
{
    return starts_with(text, end, "__CURSOR=") || (*text == '{' && text + 1 == end) ||
           (end[-1] == ']' && memmem(text, (size_t)(end - text), " [s=", 4) != NULL);
}

/* Of json, json-sse or json-seq. */
static bool is_json_entry(const char *text, const char *end)
{
    return end[-1] == '}' && (*text == '{' || *text == '\x1e' || starts_with(text, end, "data: {"));
}

/* These fields can repeat the message. */
static bool is_copy(const char *text, const char *end)
{
    text += *text == '"';
    return starts_with(text, end, "SYSLOG_RAW") || starts_with(text, end, "_CMDLINE");
}

/* A gridlog line has no character that JSON escapes, so its text needs no decoding. */
static void unwrap_json(struct journalctl *reader, const char *text, const char *end,
                        struct raw_line *line)
{
    while ((text = memmem(text, (size_t)(end - text), JSON_KEY, strlen(JSON_KEY))) != NULL) {
        text = skip_blanks(text + strlen(JSON_KEY), end);
        if (!starts_with(text, end, ":"))
            continue;
        text = skip_blanks(text + 1, end);
        reader->omitted += starts_with(text, end, "null");

        const char *quote =
            starts_with(text, end, "\"") ? memchr(text + 1, '"', (size_t)(end - text - 1)) : NULL;
        /* After a cut entry, another can follow on the same line. */
        if (quote != NULL &&
            memmem(quote, (size_t)(end - quote), JSON_KEY, strlen(JSON_KEY)) == NULL)
            *line = (struct raw_line){text + 1, (size_t)(quote - text - 1)};
        return;
    }
}

bool journalctl_unwrap(struct journalctl *reader, struct raw_line *line)
{
    const char *end = line->bytes + line->length;
    const char *const text = skip_blanks(line->bytes, end);

    while (end > text && isspace((unsigned char)end[-1]))
        end--;
    if (text == end)
        return true;
    if (starts_with(text, end, JSON_KEY) || is_json_entry(text, end)) {
        unwrap_json(reader, text, end, line);
        return true;
    }
    reader->has_entries |= begins_entry(text, end);
    if (!reader->has_entries)
        return !starts_with(text, end, "-- cursor: ");

    /* A gridlog line outside a message is kept too, since files get cut and joined. */
    return starts_with(text, end, "MESSAGE=") ||
           (!is_copy(text, end) && loader_find_start(text, end) < end);
}
