/* The JSON of an attempt's identity, state, times and allocation. */
#include <stdlib.h>

#include "lib/base/hostlist.h"
#include "query/api/job/job_json.h"

static const char *name_outcome(enum outcome outcome)
{
    static const char *const names[] = {
        [OUTCOME_SUCCESS] = "success",
        [OUTCOME_CLIENT_ERROR] = "client_error",
        [OUTCOME_NO_REPLY] = "no_reply",
        [OUTCOME_WITHDRAWN] = "withdrawn",
    };

    return (size_t)outcome < COUNT_OF(names) ? names[outcome] : NULL;
}

/* The record's value for a field of the attempt kind, if the record's kind has that field. */
static struct value find_value(const struct record *record, int attempt_field)
{
    const int field = record != NULL
                          ? kind_find_field(record->kind, kind_attempt.fields[attempt_field].name)
                          : -1;

    return field >= 0 ? record->values[field] : (struct value){.number = ABSENT};
}

static void put_fields(json_object *entry, const struct record *record, int first, int last)
{
    for (int field = first; field <= last; field++)
        reply_put(entry, kind_attempt.fields[field].name,
                  reply_value(&kind_attempt.fields[field], find_value(record, field)));
}

static json_object *list_hosts(const grid_hosts *hosts)
{
    const char **names = memory_zeroed(hosts->count + 1, sizeof *names);

    for (size_t i = 0; i < hosts->count; i++)
        names[i] = hosts->items[i].name;

    char *list = hostlist_compress(names, hosts->count);
    json_object *text = reply_text(hosts->count > 0 ? list : NULL);
    free(list);
    free((void *)names);
    return text;
}

static void put_times(json_object *entry, const struct job_analysis *analysis, int64_t now)
{
    const struct attempt_row *result = analysis->result;
    const int64_t elapsed = analysis->elapsed_ms;

    reply_put(entry, "submitted", reply_time(result->submitted));
    reply_put(entry, "eligible", reply_time(now >= result->eligible ? result->eligible : ABSENT));
    reply_put(entry, "started", reply_time(analysis->has_started ? result->started : ABSENT));
    reply_put(entry, "ended", reply_time(analysis->has_ended ? result->settled : ABSENT));
    reply_put(entry, "elapsed_seconds", reply_decimal(elapsed, 3));
    reply_put(entry, "core_seconds",
              reply_decimal(number_divide((wide_int)result->cpus * elapsed, 1), 3));
    reply_put(entry, "gpu_seconds",
              analysis->stats.request.may_hold_gpus
                  ? NULL
                  : reply_decimal(number_divide((wide_int)result->gpus * elapsed, 1), 3));
}

json_object *result_describe(const struct job_analysis *analysis, int64_t now)
{
    const struct attempt_row *result = analysis->result;
    const struct record *record = analysis->record;
    const struct attempt_state *stated = attempt_find_state(result->state);
    const bool is_current = stated != NULL && stated == attempt_find_state(analysis->state);
    json_object *entry = reply_object();

    reply_put(entry, "id", reply_text(result->label));
    reply_put(entry, "job", reply_number(result->job));
    reply_put(entry, "name", reply_text(result->name));
    reply_put(entry, "user", reply_text(result->owner));
    reply_put(entry, "account", reply_text(result->account));
    reply_put(entry, "account_claimed", json_object_new_boolean(attempt_row_is_claimed(result)));
    reply_put(entry, "state", reply_text(analysis->state));
    reply_put(entry, "outcome",
              reply_text(analysis->is_done ? name_outcome(result->outcome) : NULL));
    reply_put(entry, "count", reply_number(result->weight));
    put_times(entry, analysis, now);
    put_fields(entry, is_current ? record : NULL, ATTEMPT_REASON, ATTEMPT_REASON);
    put_fields(entry, analysis->is_done ? record : NULL, ATTEMPT_EXIT_CODE, ATTEMPT_SIGNAL);
    reply_put(entry, "cause",
              cause_describe(analysis, is_current ? find_value(record, ATTEMPT_REASON).text : NULL,
                             find_value(record, ATTEMPT_EXIT_CODE).number,
                             find_value(record, ATTEMPT_SIGNAL).number));
    put_fields(entry, record, ATTEMPT_SOURCE, ATTEMPT_SOURCE);
    put_fields(entry, record, ATTEMPT_ARRAY_JOB, ATTEMPT_ARRAY_TASK);
    put_fields(entry, record, ATTEMPT_HET_JOB, ATTEMPT_RESTARTS);
    put_fields(entry, record, ATTEMPT_PARTITION, ATTEMPT_QOS);
    put_fields(entry, record, ATTEMPT_TIME_LIMIT_S, ATTEMPT_REQ_GPUS);
    put_fields(entry, analysis->has_started ? record : NULL, ATTEMPT_NODES, ATTEMPT_GPUS);
    if (analysis->stats.request.may_hold_gpus) {
        put_fields(entry, NULL, ATTEMPT_GPUS, ATTEMPT_GPUS);
        put_fields(entry, NULL, ATTEMPT_REQ_GPUS, ATTEMPT_REQ_GPUS);
    }
    if (analysis->has_started && analysis->hosts.count > 0)
        reply_put(entry, "nodes", reply_number((int64_t)analysis->hosts.count));
    reply_put(entry, "node_list", analysis->has_started ? list_hosts(&analysis->hosts) : NULL);
    return entry;
}
