/* gridlog notify: its flags, and printing what was sent. */
#include <stdlib.h>

#include "query/cli/command.h"
#include "query/cli/table.h"
#include "query/notify/notify.h"

static const struct flag flags[] = {
    {.name = "dry-run", .help = "print what is due, and neither send nor remember it"},
    {.name = "preview-digest", .help = "print last week's digests, due or not"},
    {0},
};

static json_object *run(struct invocation *invocation, struct error *error)
{
    return notify(&invocation->request, error);
}

static void print_message(json_object *message, bool is_dry)
{
    json_object *event = reply_get(message, "event");
    const struct formatted subject = format_member(message, "subject", LOOK_TEXT);

    printf("%s to %s", is_dry ? "Would send" : "Sent",
           event != NULL ? "the command" : format_member(message, "to", LOOK_TEXT).text);
    printf(": %s\n", subject.text);
    if (is_dry && event != NULL) {
        char *json =
            format_escape(json_object_to_json_string_ext(event, JSON_C_TO_STRING_NOSLASHESCAPE));

        printf("\n%s\n\n", json);
        free(json);
    } else if (is_dry) {
        printf("\n%s\n", reply_get_text(message, "text"));
    }
}

static void show(json_object *reply, enum format format)
{
    static const struct table_column columns[] = {
        {.key = "channel"}, {.key = "to"}, {.key = "subject"}};
    json_object *messages = reply_get(reply, "messages");

    if (format == FORMAT_CSV)
        table_print_objects(format, messages, columns, COUNT_OF(columns));
    for (size_t i = 0; format == FORMAT_TABLE && i < reply_length(messages); i++)
        print_message(reply_at(messages, i), json_object_get_boolean(reply_get(reply, "dry_run")));
}

const struct command command_notify = {
    .name = "notify",
    .summary = "Send the alerts and digests that are due",
    .flags = flags,
    .settings = "notify",
    .run = run,
    .show = show,
};
