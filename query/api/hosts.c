/* Answers the query `hosts`: each host's state, hardware and load, or only the suspect ones'. */
#include <stdlib.h>

#include "lib/analysis/suspects/suspects.h"
#include "lib/record/kinds/node.h"
#include "lib/record/kinds/scheduler.h"
#include "lib/store/read/acl.h"
#include "lib/store/read/newest.h"
#include "query/api/job/job_json.h"
#include "query/api/selection.h"

static const struct flag parameters[] = {
    HOSTS_FLAG,
    {.name = "suspect", .help = "only those that do worse than their peers, and the evidence"},
    {"start", "TIME", "with --suspect: the start of the period; else 7 days before its end",
     .letter = 'S'},
    {"end", "TIME", "with --suspect: its end; else now", .letter = 'E'},
    {0},
};

const struct api_read api_hosts = {"hosts", read_hosts, .parameters = parameters};

struct column {
    const char *key;
    const struct kind *kind;
    int field;
    bool needs_online; /* it says what the host is doing, which an old sample does not */
};

/* Of two rows with one key, the later one's value is used where it has one. */
static const struct column columns[] = {
    {"machine", &kind_tasks, TASKS_MACHINE, false},
    {"scheduler_state", &kind_listing, LISTING_STATE, false},
    {"reason", &kind_listing, LISTING_REASON, false},
    {"partitions", &kind_listing, LISTING_PARTITIONS, false},
    {"cpus", &kind_listing, LISTING_CPUS, false},
    {"gpus", &kind_listing, LISTING_GPUS, false},
    {"mem_total_bytes", &kind_listing, LISTING_MEM_BYTES, false},
    {"machine", &kind_node, NODE_MACHINE, false},
    {"cpus", &kind_node, NODE_CPUS, false},
    {"mem_total_bytes", &kind_node, NODE_MEM_TOTAL_BYTES, false},
    {"cpu_model", &kind_node, NODE_CPU_MODEL, false},
    {"jobs", &kind_node, NODE_JOBS, true},
    {"cpu_busy_pct", &kind_node, NODE_CPU_BUSY_PCT, true},
    {"mem_used_bytes", &kind_node, NODE_MEM_USED_BYTES, true},
};

struct filling {
    const grid_hosts *hosts;
    json_object *entries;
    int64_t *heard;
    size_t next;
};

static bool fill(void *context, int64_t host, const struct record *sample)
{
    struct filling *filling = context;

    while (filling->hosts->items[filling->next].id != host)
        filling->next++;
    if (sample->kind != &kind_listing)
        filling->heard[filling->next] = number_max(filling->heard[filling->next], sample->at);
    for (const struct column *column = columns; column < columns + COUNT_OF(columns); column++) {
        if (column->kind != sample->kind ||
            (column->needs_online &&
             filling->hosts->items[filling->next].state >= GRID_HOST_OFFLINE))
            continue;

        json_object *value =
            reply_value(&sample->kind->fields[column->field], sample->values[column->field]);
        if (value != NULL)
            reply_put(reply_at(filling->entries, filling->next), column->key, value);
    }
    return true;
}

static void describe(struct store *store, const grid_hosts *hosts, int64_t now,
                     json_object *entries)
{
    static const struct kind *const kinds[] = {&kind_tasks, &kind_listing, &kind_node};
    int64_t *heard = memory_zeroed(hosts->count + 1, sizeof *heard);

    for (size_t i = 0; i < hosts->count; i++) {
        json_object *entry = reply_append(entries, reply_object());

        heard[i] = ABSENT;
        reply_put(entry, "host_id", reply_text(hosts->items[i].name));
        reply_put(entry, "state", reply_text(grid_host_state_names[hosts->items[i].state]));
        for (size_t column = 0; column < COUNT_OF(columns); column++)
            reply_put(entry, columns[column].key, NULL);
    }
    for (size_t i = 0; i < COUNT_OF(kinds); i++)
        newest_visit(store, kinds[i], hosts, now, fill,
                     &(struct filling){hosts, entries, heard, 0});
    for (size_t i = 0; i < hosts->count; i++) {
        json_object *entry = reply_at(entries, i);

        reply_put(entry, "last_heard", reply_time(heard[i]));
        reply_put(entry, "silent_seconds",
                  reply_number(heard[i] != ABSENT ? (now - heard[i]) / SECOND_MS : ABSENT));
    }
    free(heard);
}

static json_object *describe_evidence(const struct evidence *evidence, bool names_jobs)
{
    json_object *entry = reply_object();
    char *text = evidence_describe(evidence);

    reply_put(entry, "kind", reply_text(evidence->kind->name));
    reply_put(entry, "text", reply_text(text));
    reply_put(entry, "figure", reply_real(evidence->figure, 2));
    reply_put(entry, "jobs", reply_number((int64_t)evidence->jobs));
    reply_put(entry, "of_jobs", reply_number((int64_t)evidence->of_jobs));
    reply_put(entry, "users", reply_number((int64_t)evidence->users));
    /* To the hour, since these are the times of single jobs. */
    reply_put(entry, "since", reply_time(number_floor(evidence->since, HOUR_MS)));
    reply_put(entry, "until", reply_time(number_floor(evidence->until, HOUR_MS)));

    json_object *examples = reply_put(entry, "examples", reply_array());
    for (size_t i = 0; names_jobs && i < EVIDENCE_EXAMPLES && i < evidence->jobs; i++)
        reply_append(examples, reply_number(evidence->examples[i]));
    free(text);
    return entry;
}

static int compare_with_name(const void *name, const void *host)
{
    return strcmp(name, ((const struct grid_host *)host)->name);
}

/* All jobs count, as in the grid's counters, but only a caller who may see them all gets ids. */
static void put_suspects(const struct analysis_scope *scope, const struct job_filter *period,
                         const grid_hosts *hosts, json_object *reply)
{
    const bool names_jobs = acl_shows_all(scope->store, scope->cluster);
    json_object *entries = reply_put(reply, "hosts", reply_array());
    VECTOR(const struct suspect *) kept = {0};
    grid_hosts shown = {0};

    acl_narrow(scope->store, NULL);

    suspect_list suspects = suspects_read(scope, period->from, period->to);
    for (size_t i = 0; i < suspects.count && hosts->count > 0; i++) {
        const struct grid_host *host = bsearch(suspects.items[i].host, hosts->items, hosts->count,
                                               sizeof *host, compare_with_name);

        if (host != NULL) {
            VECTOR_PUSH(&shown, *host);
            VECTOR_PUSH(&kept, &suspects.items[i]);
        }
    }
    describe(scope->store, &shown, scope->now, entries);
    for (size_t i = 0; i < kept.count; i++) {
        const struct suspect *suspect = kept.items[i];
        json_object *evidence = reply_put(reply_at(entries, i), "evidence", reply_array());

        reply_put(reply_at(entries, i), "users", reply_number((int64_t)suspect->users));
        for (size_t j = 0; j < suspect->evidence.count; j++)
            reply_append(evidence, describe_evidence(&suspect->evidence.items[j], names_jobs));
    }
    reply_put(reply, "start_time", reply_time(period->from));
    reply_put(reply, "end_time", reply_time(period->to));
    free((void *)kept.items);
    free(shown.items);
    suspects_free(&suspects);
}

static bool read_period(const struct request *request, struct job_filter *period,
                        struct error *error)
{
    if (request_text(request, "suspect") == NULL)
        return (request_text(request, "start") == NULL && request_text(request, "end") == NULL) ||
               request_refuse(error, "--start and --end need --suspect");
    if (!request_time(request, "end", &period->to, error))
        return false;
    period->from = number_max(period->to - SUSPECTS_PERIOD_MS, 0);
    return request_time(request, "start", &period->from, error) &&
           (period->to > period->from ||
            request_refuse(error, "the end is not after the start; give a later --end"));
}

json_object *read_hosts(struct store *store, const struct request *request, struct error *error)
{
    const bool wants_suspects = request_text(request, "suspect") != NULL;
    struct job_filter period = {.to = request->now};
    struct host_filter filter;
    struct analysis_scope scope;
    grid_hosts hosts = {0};
    grid_hosts shown = {0};
    json_object *reply =
        request_hosts(request, &filter, error) && read_period(request, &period, error)
            ? jobs_begin_reply(store, request, &scope, error)
            : NULL;

    if (reply != NULL) {
        grid_read_hosts(store, scope.cluster, &hosts);
        grid_read_states(store, &hosts, request->now);
        for (size_t i = 0; i < hosts.count; i++) {
            if ((wants_suspects || hosts.items[i].state != GRID_HOST_UNKNOWN) &&
                host_filter_has(&filter, hosts.items[i].name))
                VECTOR_PUSH(&shown, hosts.items[i]);
        }
        selection_put_unknown_hosts(request, &hosts, reply);
        if (wants_suspects)
            put_suspects(&scope, &period, &shown, reply);
        else
            describe(store, &shown, request->now, reply_put(reply, "hosts", reply_array()));
    }
    free(shown.items);
    grid_free_hosts(&hosts);
    host_filter_free(&filter);
    return reply;
}
