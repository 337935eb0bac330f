#include "query/cli/job_rows.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static const struct table_column columns[] = {
    {"id", "ID", LOOK_TEXT},
    {"job", NULL, LOOK_NUMBER},
    {"user", "USER", LOOK_TEXT},
    {"account", "ACCOUNT", LOOK_TEXT},
    {"account_claimed", NULL, LOOK_TEXT},
    {"partition", NULL, LOOK_TEXT},
    {"state", "STATE", LOOK_TEXT},
    {"reason", NULL, LOOK_TEXT},
    {"outcome", NULL, LOOK_TEXT},
    {"exit_code", NULL, LOOK_NUMBER},
    {"signal", NULL, LOOK_NUMBER},
    {"count", NULL, LOOK_NUMBER},
    {"submitted", "SUBMITTED", LOOK_TIME},
    {"started", NULL, LOOK_TIME},
    {"ended", NULL, LOOK_TIME},
    {"elapsed_seconds", "ELAPSED", LOOK_SECONDS},
    {"time_limit_s", NULL, LOOK_SECONDS},
    {"nodes", "NODES", LOOK_NUMBER},
    {"cpus", "CPUS", LOOK_NUMBER},
    {"gpus", "GPUS", LOOK_NUMBER},
    {"mem_bytes", NULL, LOOK_BYTES},
    {"core_seconds", "CORE-H", LOOK_HOURS},
    {"efficiency_pct", "EFF", LOOK_PERCENT},
    {"cpu_pct", NULL, LOOK_PERCENT},
    {"mem_pct", NULL, LOOK_PERCENT},
    {"gpu_pct", NULL, LOOK_PERCENT},
    {"coverage_pct", NULL, LOOK_PERCENT},
    {"wasted_core_hours", NULL, LOOK_NUMBER},
    {"wasted_gpu_hours", NULL, LOOK_NUMBER},
    {"node_list", NULL, LOOK_TEXT},
    {"name", "NAME", LOOK_TEXT},
};

void job_rows_ask_for_all(struct invocation *invocation)
{
    if (invocation->format == FORMAT_CSV && request_text(&invocation->request, "limit") == NULL)
        VECTOR_PUSH(&invocation->request.parameters, (struct parameter){"limit", "0"});
}

void job_rows_mark_claims(json_object *results, enum format format)
{
    for (size_t i = 0; format == FORMAT_TABLE && i < reply_length(results); i++) {
        json_object *result = reply_at(results, i);

        if (json_object_get_boolean(reply_get(result, "account_claimed"))) {
            char *marked = memory_printf("%s (claimed)", reply_get_text(result, "account"));

            reply_put(result, "account", reply_text(marked));
            free(marked);
        }
    }
}

static json_object *join(json_object *names)
{
    struct formatted list = {""};

    for (size_t i = 0; i < reply_length(names); i++)
        snprintf(strchr(list.text, '\0'), sizeof list.text - strlen(list.text), "%s%s",
                 i > 0 ? " " : "", json_object_get_string(reply_at(names, i)));
    return reply_text(list.text);
}

void job_rows_print(enum format format, json_object *entries)
{
    struct table *table = table_open(format);

    table_add_columns(table, columns, COUNT_OF(columns));
    table_add_columns(table, &(struct table_column){"findings", "FINDINGS", LOOK_TEXT}, 1);
    for (size_t i = 0; i < reply_length(entries); i++) {
        table_put_members(table, reply_at(entries, i), columns, COUNT_OF(columns));
        table_put_own(table, join(reply_get(reply_at(entries, i), "finding_names")));
    }
    table_close(table);
}
