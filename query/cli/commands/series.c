/* gridlog series: prints the grid's counters over time, with sparklines on a terminal. */
#include <stdio.h>

#include "lib/store/read/grid.h"
#include "query/api/axis.h"
#include "query/cli/table.h"

static const char *const headings[GRID_COUNTER_COUNT] = {
    [GRID_TOTAL_HOSTS] = "HOSTS",
    [GRID_ONLINE_HOSTS] = "ONLINE",
    [GRID_IDLE_HOSTS] = "IDLE",
    [GRID_RESULTS_INACTIVE] = "HELD",
    [GRID_RESULTS_UNSENT] = "PENDING",
    [GRID_RESULTS_IN_PROGRESS] = "RUNNING",
    [GRID_OUTCOMES_SUCCESS] = "COMPLETED",
    [GRID_OUTCOMES_CLIENT_ERROR] = "FAILED",
    [GRID_OUTCOMES_NO_REPLY] = "NODE-FAIL",
    [GRID_OUTCOMES_WITHDRAWN] = "CANCELLED",
};

static void draw(json_object *reply, size_t count)
{
    json_object *samples = reply_get(reply, "samples");

    putchar('\n');
    for (int counter = 0; counter < GRID_COUNTER_COUNT; counter++) {
        json_object *column = reply_get(reply, grid_counter_names[counter]);
        json_object *greatest = format_greatest(column, samples, 0, count);

        if (headings[counter] != NULL && json_object_get_int64(greatest) > 0)
            printf("%-10s %s  max %s\n", headings[counter],
                   format_sparkline(column, samples, 0, count).text,
                   format_value(greatest, LOOK_NUMBER).text);
    }
}

static void show(json_object *reply, enum format format)
{
    static const struct table_column lead[] = {{"time", "TIME", LOOK_TIME},
                                               {"samples", NULL, LOOK_NUMBER}};
    json_object *samples = reply_get(reply, "samples");
    struct table *table = table_open(format);

    table_add_columns(table, lead, COUNT_OF(lead));
    for (int counter = 0; counter < GRID_COUNTER_COUNT; counter++)
        table_add_columns(
            table,
            &(struct table_column){grid_counter_names[counter], headings[counter], LOOK_NUMBER}, 1);
    for (size_t i = 0; i < reply_length(samples); i++) {
        const bool is_gap =
            format == FORMAT_TABLE && json_object_get_int64(reply_at(samples, i)) == 0;

        table_put_own(table, axis_bucket_time(reply, i));
        table_put(table, reply_at(samples, i));
        for (int counter = 0; counter < GRID_COUNTER_COUNT; counter++)
            table_put(table,
                      is_gap ? NULL : reply_at(reply_get(reply, grid_counter_names[counter]), i));
    }
    table_close(table);
    if (format == FORMAT_TABLE)
        puts("\nCompleted, failed, node fail and cancelled are totals up to that time.");
    if (format == FORMAT_TABLE && format_can_draw())
        draw(reply, reply_length(samples));
}

const struct command command_series = {
    .name = "series",
    .summary = "The grid's counters over time",
    .read = &api_series,
    .show = show,
};
