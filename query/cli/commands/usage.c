/* gridlog usage: prints usage by account or user, with each one's share. */
#include <stdio.h>
#include <string.h>

#include "query/cli/table.h"

static const struct table_column columns[] = {
    {"batches", "BATCHES", LOOK_NUMBER},
    {"workunits", "WORKUNITS", LOOK_NUMBER},
    {"results", "RESULTS", LOOK_NUMBER},
    {"results_inactive", "INACTIVE", LOOK_NUMBER},
    {"results_unsent", "UNSENT", LOOK_NUMBER},
    {"results_in_progress", "RUNNING", LOOK_NUMBER},
    {"results_done", "DONE", LOOK_NUMBER},
    {"outcomes_success", "OK-24H", LOOK_NUMBER},
    {"outcomes_failed", "FAILED-24H", LOOK_NUMBER},
    {"oldest_unsent_seconds", "WAITING", LOOK_SECONDS},
    {"core_seconds", "CORE-H", LOOK_HOURS},
    {"gpu_seconds", "GPU-H", LOOK_HOURS},
    {"results_claimed", "CLAIMED", LOOK_NUMBER},
    {"core_seconds_claimed", "CLAIMED-H", LOOK_HOURS},
};

static json_object *share_of(json_object *column, size_t row, wide_int total)
{
    return reply_decimal(
        number_divide((wide_int)json_object_get_int64(reply_at(column, row)) * 1000, total), 1);
}

static wide_int total_of(json_object *column)
{
    wide_int total = 0;

    for (size_t i = 0; i < reply_length(column); i++)
        total += json_object_get_int64(reply_at(column, i));
    return total;
}

static void show(json_object *reply, enum format format)
{
    static const struct table_column shares[] = {{NULL, "OF-RESULTS", LOOK_PERCENT},
                                                 {NULL, "OF-CORE-H", LOOK_PERCENT}};
    const bool by_user = strcmp(reply_get_text(reply, "group_kind"), "user") == 0;
    json_object *keys = reply_get(reply, "keys");
    json_object *results = reply_get(reply, "results");
    json_object *cores = reply_get(reply, "core_seconds");
    const wide_int totals[] = {total_of(results), total_of(cores)};

    if (format == FORMAT_TABLE && reply_length(keys) == 0) {
        puts("No job or task is known yet.");
        return;
    }

    struct table *table = table_open(format);
    table_add_columns(table, &(struct table_column){"key", by_user ? "USER" : "ACCOUNT", LOOK_TEXT},
                      1);
    table_add_columns(table, columns, COUNT_OF(columns));
    table_add_columns(table, shares, COUNT_OF(shares));
    for (size_t row = 0; row < reply_length(keys); row++) {
        table_put(table, reply_at(keys, row));
        for (size_t i = 0; i < COUNT_OF(columns); i++)
            table_put(table, reply_at(reply_get(reply, columns[i].key), row));
        table_put_own(table, share_of(results, row, totals[0]));
        table_put_own(table, share_of(cores, row, totals[1]));
    }
    table_close(table);
}

const struct command command_usage = {
    .name = "usage",
    .summary = "Who uses the grid",
    .read = &api_usage,
    .show = show,
};
