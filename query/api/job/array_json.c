/* The JSON of an array's summary: its states, spreads, outliers and findings. */
#include "query/api/job/job_json.h"

#define MOST_OUTLIERS 100

static void put_spreads(const struct job_array *array, json_object *object)
{
    json_object *spreads = reply_put(object, "spreads", reply_object());
    json_object *starts = reply_put(object, "by_task_starts", reply_array());
    json_object *outliers = reply_put(object, "outliers", reply_array());

    for (int i = 0; i < ARRAY_SPREADS; i++) {
        const struct array_spread *spread = &array->spreads[i];
        json_object *entry =
            reply_put(spreads, spread->name, spread->tasks > 0 ? reply_object() : NULL);

        if (entry == NULL)
            continue;
        reply_put(entry, "tasks", reply_number((int64_t)spread->tasks));
        reply_put(entry, "least", reply_real(spread->least, spread->decimals));
        reply_put(entry, "median", reply_real(spread->median, spread->decimals));
        reply_put(entry, "greatest", reply_real(spread->greatest, spread->decimals));

        json_object *parts = reply_put(entry, "by_task", reply_array());
        for (size_t part = 0; part < spread->parts; part++)
            reply_append(parts, reply_real(spread->by_task[part], spread->decimals));
    }
    for (size_t part = 0; part < array->spreads[0].parts; part++)
        reply_append(starts, reply_text(array->part_starts[part]));
    for (size_t i = 0; i < array->outliers.count && i < MOST_OUTLIERS; i++) {
        const struct array_outlier *outlier = &array->outliers.items[i];
        json_object *entry = reply_append(outliers, reply_object());

        reply_put(entry, "id", reply_text(outlier->id));
        reply_put(entry, "measure", reply_text(outlier->spread->name));
        reply_put(entry, "value", reply_real(outlier->value, outlier->spread->decimals));
        reply_put(entry, "median", reply_real(outlier->spread->median, outlier->spread->decimals));
    }
    reply_put(object, "outlier_count", reply_number((int64_t)array->outliers.count));
}

json_object *job_array_describe(const struct analysis_scope *scope, const attempt_rows *attempts)
{
    json_object *object = reply_object();
    struct job_array array;

    job_array_open(&array, scope, attempts);
    reply_put(object, "tasks", reply_number(array.tasks));
    reply_put(object, "submitted", reply_time(attempts->items[0]->submitted));
    reply_put(object, "last_submitted",
              reply_time(attempts->items[attempts->count - 1]->submitted));

    json_object *states = reply_put(object, "states", reply_object());
    for (size_t i = 0; i < array.states.count; i++)
        reply_put(states, array.states.items[i].name, reply_number(array.states.items[i].tasks));
    reply_put(object, "core_seconds", reply_real(array.core_seconds, 3));
    reply_put(object, "gpu_seconds", reply_real(array.gpu_seconds, 3));
    reply_put(object, "wasted_core_hours", reply_real(array.wasted_core_hours, 3));
    reply_put(object, "wasted_gpu_hours", reply_real(array.wasted_gpu_hours, 3));
    reply_put(object, "coverage_pct", reply_real(array.coverage_pct, 1));
    put_spreads(&array, object);

    json_object *failed = reply_put(object, "failed", reply_array());
    for (size_t i = 0; i < array.failed.count; i++)
        reply_append(failed, reply_text(array.failed.items[i]));
    findings_put_array(&array, object);
    job_array_close(&array);
    return object;
}
