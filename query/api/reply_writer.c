#include "query/api/reply_writer.h"

#include <errno.h>
#include <string.h>

#include "lib/base/memory.h"

static void write_value(const struct reply_writer *writer, json_object *value)
{
    const int style = writer->is_indented ? JSON_C_TO_STRING_PRETTY | JSON_C_TO_STRING_SPACED : 0;

    errno = 0;

    /* json-c leaves out the pieces for which it gets no memory, and goes on. */
    const char *text =
        json_object_to_json_string_ext(value, style | JSON_C_TO_STRING_NOSLASHESCAPE);
    fputs(memory_check(errno != ENOMEM ? (void *)text : NULL), writer->out);
}

/* Those before the list, or those after it. */
static void write_members(const struct reply_writer *writer, json_object *reply, bool are_after)
{
    bool is_after = false;

    json_object_object_foreach (reply, key, value) {
        if (strcmp(key, writer->list) == 0) {
            is_after = true;
        } else if (is_after == are_after) {
            fprintf(writer->out, "%s\"%s\":", is_after ? "," : "", key);
            write_value(writer, value);
            fputs(is_after ? "" : ",", writer->out);
        }
    }
}

void reply_write_rows(void *context, json_object *reply, const char *list)
{
    struct reply_writer *writer = context;
    json_object *rows = reply_get(reply, list);
    const bool is_first = *writer->list == '\0';

    if (is_first) {
        snprintf(writer->list, sizeof writer->list, "%s", list);
        fputc('{', writer->out);
        write_members(writer, reply, false);
        fprintf(writer->out, "\"%s\":[", list);
    }
    for (size_t i = 0; i < reply_length(rows); i++) {
        fputs(is_first && i == 0 ? "\n" : ",\n", writer->out);
        write_value(writer, reply_at(rows, i));
    }
}

void reply_write(struct reply_writer *writer, json_object *reply)
{
    if (*writer->list == '\0') {
        write_value(writer, reply);
        fputc('\n', writer->out);
        return;
    }
    reply_write_rows(writer, reply, writer->list);
    fputs("\n]", writer->out);
    write_members(writer, reply, true);
    fputs("}\n", writer->out);
}
