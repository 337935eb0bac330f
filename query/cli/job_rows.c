#include "query/cli/job_rows.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "lib/record/kinds/attempt.h"

#define USUAL_IN_TABLE \
    "id,name,user,account,state,submitted,elapsed_seconds,cpus,core_seconds,cpu_pct,mem_pct," \
    "gpu_pct,time_pct,findings"

/* CSV has those up to `findings`, unless others are chosen. */
static const struct job_column {
    struct table_column column;
    const char *alias; /* in sacct or reportseff */
} known[] = {
    {{"id", "JOB", LOOK_ID}, "JobID"},
    {{"job", "RAW-ID", LOOK_NUMBER}, "JobIDRaw"},
    {{"user", "USER", LOOK_TEXT}, NULL},
    {{"account", "ACCOUNT", LOOK_ID}, NULL},
    {{"account_claimed", "CLAIMED", LOOK_TEXT}, NULL},
    {{"partition", "PARTITION", LOOK_TEXT}, NULL},
    {{"state", "STATE", LOOK_ID}, NULL},
    {{"reason", "REASON", LOOK_ID}, NULL},
    {{"outcome", "OUTCOME", LOOK_TEXT}, NULL},
    {{"exit_code", "EXIT", LOOK_NUMBER}, "ExitCode"},
    {{"signal", "SIGNAL", LOOK_NUMBER}, NULL},
    {{"count", "TASKS", LOOK_NUMBER}, NULL},
    {{"submitted", "SUBMITTED", LOOK_TIME}, "Submit"},
    {{"started", "STARTED", LOOK_TIME}, "Start"},
    {{"ended", "ENDED", LOOK_TIME}, "End"},
    {{"elapsed_seconds", "ELAPSED", LOOK_SECONDS}, NULL},
    {{"time_limit_s", "LIMIT", LOOK_SECONDS}, "Timelimit"},
    {{"nodes", "NODES", LOOK_NUMBER}, "NNodes"},
    {{"cpus", "CPUS", LOOK_NUMBER}, "AllocCPUS"},
    {{"gpus", "GPUS", LOOK_NUMBER}, NULL},
    {{"mem_bytes", "MEMORY", LOOK_BYTES}, "ReqMem"},
    {{"core_seconds", "CORE-H", LOOK_HOURS}, "CPUTime"},
    {{"efficiency_pct", "GPU-OR-CPU%", LOOK_WHOLE_PERCENT}, "efficiency"},
    {{"cpu_pct", "CPU%", LOOK_WHOLE_PERCENT}, "CPUEff"},
    {{"mem_pct", "MEM%", LOOK_WHOLE_PERCENT}, "MemEff"},
    {{"gpu_pct", "GPU%", LOOK_WHOLE_PERCENT}, "GPUEff"},
    {{"coverage_pct", "MEASURED%", LOOK_WHOLE_PERCENT}, "coverage"},
    {{"wasted_core_hours", "WASTED-CORE-H", LOOK_DECIMAL}, "waste"},
    {{"wasted_gpu_hours", "WASTED-GPU-H", LOOK_DECIMAL}, NULL},
    {{"node_list", "NODELIST", LOOK_TEXT}, "hosts"},
    {{"name", "NAME", LOOK_TEXT}, "JobName"},
    {{"findings", "FINDINGS", LOOK_TEXT}, NULL},
    {{"time_pct", "TIME%", LOOK_WHOLE_PERCENT}, "TimeEff"},
    {{"qos", "QOS", LOOK_TEXT}, NULL},
    {{"eligible", "ELIGIBLE", LOOK_TIME}, NULL},
    {{"gpu_seconds", "GPU-H", LOOK_HOURS}, NULL},
    {{"energy_j", "KWH", LOOK_KWH}, "energy"},
    {{"command", "COMMAND", LOOK_TEXT}, NULL},
    {{"application", "APPLICATION", LOOK_TEXT}, "app"},
};

/* `job` is a key, and so not the heading of `id`. */
static const struct table_column *find_column(const char *word)
{
    const struct table_column *found = NULL;

    for (const struct job_column *each = known; each < known + COUNT_OF(known); each++) {
        if (strcmp(word, each->column.key) == 0)
            return &each->column;
        if (found == NULL && (request_is_word(word, each->column.key) ||
                              request_is_word(word, each->column.heading) ||
                              (each->alias != NULL && request_is_word(word, each->alias))))
            found = &each->column;
    }
    return found;
}

bool job_rows_choose(const char *list, job_columns *columns, struct error *error)
{
    request_words words = {0};
    bool is_known = true;

    request_split(list, ", ", &words);
    for (size_t i = 0; is_known && i < words.count; i++) {
        char *width = strchr(words.items[i], '%');

        /* Nothing is cut, so sacct's widths, as in JobName%30, are not needed. */
        if (width != NULL && width[1] != '\0')
            *width = '\0';
        is_known = find_column(words.items[i]) != NULL;
        if (is_known)
            VECTOR_PUSH(columns, *find_column(words.items[i]));
        else
            error_set(error, "'%.63s' is not a column; the columns are", words.items[i]);
    }
    for (size_t i = 0; !is_known && i < COUNT_OF(known); i++)
        error_append(error, "%s %s", i > 0 ? "," : "", known[i].column.key);
    request_free_words(&words);
    return is_known;
}

void job_rows_choose_usual(enum format format, job_columns *columns)
{
    struct error unused;

    if (format == FORMAT_TABLE && job_rows_choose(USUAL_IN_TABLE, columns, &unused))
        return;
    for (size_t i = 0; i == 0 || strcmp(known[i - 1].column.key, "findings") != 0; i++)
        VECTOR_PUSH(columns, known[i].column);
}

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

static json_object *join(json_object *names, const char *separator)
{
    struct formatted list = {""};

    for (size_t i = 0; i < reply_length(names); i++)
        snprintf(strchr(list.text, '\0'), sizeof list.text - strlen(list.text), "%s%s",
                 i > 0 ? separator : "", json_object_get_string(reply_at(names, i)));
    return reply_text(list.text);
}

/* As "300 COMPLETED", or in Slurm's codes as "290 CD,10 F". */
static json_object *count_states(json_object *states)
{
    struct formatted list = {""};

    json_object_object_foreach (states, name, count) {
        const struct attempt_state *state = attempt_find_state(name);

        snprintf(strchr(list.text, '\0'), sizeof list.text - strlen(list.text), "%s%s %s",
                 *list.text != '\0' ? "," : "", json_object_get_string(count),
                 state != NULL && json_object_object_length(states) > 1 ? state->code : name);
    }
    return reply_text(list.text);
}

json_object *job_rows_cell(json_object *entry, const char *key, enum format format)
{
    static const char *const requests[][2] = {{"nodes", "req_nodes"},
                                              {"cpus", "req_cpus"},
                                              {"gpus", "req_gpus"},
                                              {"mem_bytes", "req_mem_bytes"}};

    if (strcmp(key, "findings") == 0)
        return join(reply_get(entry, "finding_names"), format == FORMAT_CSV ? " " : ",");
    if (format == FORMAT_TABLE && strcmp(key, "state") == 0 && reply_get(entry, "states") != NULL)
        return count_states(reply_get(entry, "states"));
    for (size_t i = 0; format == FORMAT_TABLE && i < COUNT_OF(requests); i++) {
        if (strcmp(key, requests[i][0]) == 0 && reply_get(entry, key) == NULL)
            key = requests[i][1];
    }
    return json_object_get(reply_get(entry, key));
}

void job_rows_print(enum format format, json_object *entries, const job_columns *chosen)
{
    struct table *table = table_open(format);
    job_columns usual = {0};

    if (chosen == NULL) {
        job_rows_choose_usual(format, &usual);
        chosen = &usual;
    }
    table_add_columns(table, chosen->items, chosen->count);
    for (size_t row = 0; row < reply_length(entries); row++) {
        for (size_t i = 0; i < chosen->count; i++)
            table_put_own(table,
                          job_rows_cell(reply_at(entries, row), chosen->items[i].key, format));
    }
    table_close(table);
    free(usual.items);
}
