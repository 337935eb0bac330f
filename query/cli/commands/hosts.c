/* gridlog hosts: lists hosts or the suspect ones, and retires or restores them. */
#include <stdio.h>
#include <stdlib.h>

#include "lib/base/hostlist.h"
#include "lib/record/kinds/scheduler.h"
#include "lib/store/read/delivery.h"
#include "query/cli/import_archive.h"
#include "query/cli/table.h"

static const struct flag flags[] = {
    {.name = "retire", .value = "LIST", .help = "these hosts, and any poller on them, are gone"},
    {.name = "restore", .value = "LIST", .help = "undo --retire"},
    {.name = "retire-cluster", .value = "NAME", .help = "retire all its hosts and pollers"},
    {.name = "restore-cluster", .value = "NAME", .help = "undo --retire-cluster"},
    {0},
};

static const struct table_column columns[] = {
    {"host_id", "HOST", LOOK_TEXT},
    {"machine", NULL, LOOK_TEXT},
    {"state", "STATE", LOOK_TEXT},
    {"last_heard", NULL, LOOK_TIME},
    {"silent_seconds", "HEARD-AGO", LOOK_SECONDS},
    {"jobs", "JOBS", LOOK_NUMBER},
    {"cpus", "CPUS", LOOK_NUMBER},
    {"cpu_busy_pct", "CPU%", LOOK_PERCENT},
    {"mem_total_bytes", "MEMORY", LOOK_BYTES},
    {"mem_used_bytes", "USED", LOOK_BYTES},
    {"gpus", "GPUS", LOOK_NUMBER},
    {"cpu_model", NULL, LOOK_TEXT},
    {"partitions", NULL, LOOK_TEXT},
    {"scheduler_state", "SLURM", LOOK_TEXT},
    {"reason", "REASON", LOOK_TEXT},
};

static const struct action {
    const char *flag;
    const char *parameter; /* of the read, which takes the flag's value */
    bool retires;
} actions[] = {
    {"retire", "hosts", true},
    {"restore", "hosts", false},
    {"retire-cluster", "cluster", true},
    {"restore-cluster", "cluster", false},
};

static bool has(const delivery_hosts *hosts, int64_t host)
{
    for (size_t i = 0; i < hosts->count; i++) {
        if (hosts->items[i] == host)
            return true;
    }
    return false;
}

/* Unlike read_hosts, it also gives a poller's host, and a node that is heard only in the future. */
static json_object *read_retirable(struct store *store, const struct request *request,
                                   struct error *error)
{
    struct host_filter filter;
    grid_hosts hosts = {0};
    delivery_hosts pollers = {0};
    int64_t cluster;
    json_object *reply = request_hosts(request, &filter, error)
                             ? request_cluster(store, request, &cluster, error)
                             : NULL;

    if (reply != NULL) {
        json_object *names = reply_put(reply, "hosts", reply_object());

        delivery_read_pollers(store, &pollers);
        grid_read_hosts(store, cluster, &hosts);
        grid_read_states(store, &hosts, request->now);
        for (size_t i = 0; i < hosts.count; i++) {
            const struct grid_host *host = &hosts.items[i];

            if (host_filter_has(&filter, host->name) &&
                (host->state != GRID_HOST_UNKNOWN || host->first_heard != NEVER ||
                 has(&pollers, host->id)))
                json_object_object_add(names, host->name, NULL);
        }
    }
    free(pollers.items);
    grid_free_hosts(&hosts);
    host_filter_free(&filter);
    return reply;
}

struct search {
    json_object *known; /* by name */
    struct error *error;
    bool has_missed;
};

static void look_up(void *context, const char *name)
{
    struct search *search = context;

    if (!search->has_missed && !json_object_object_get_ex(search->known, name, NULL))
        search->has_missed =
            !error_set_as(search->error, ERROR_NOT_FOUND,
                          "there is no host '%s'; 'gridlog hosts' lists them", name);
}

static bool check_all_known(json_object *reply, const char *list, struct error *error)
{
    struct search search = {reply_get(reply, "hosts"), error, false};

    if (list != NULL && (!hostlist_expand(list, look_up, &search, error) || search.has_missed))
        return false;
    return json_object_object_length(search.known) > 0 ||
           error_set_as(error, ERROR_NOT_FOUND,
                        "that names no host of the cluster '%s'; 'gridlog hosts' lists them",
                        reply_get_text(reply, "cluster"));
}

static bool write_retirements(const struct invocation *invocation, json_object *reply, bool retires,
                              struct error *error)
{
    struct import_archive *archive = import_archive_open(invocation, "retirement", error);
    struct record record;
    json_object_iter host;

    if (archive == NULL)
        return false;
    record_init(&record, &kind_retirement);
    record.cluster = reply_get_text(reply, "cluster");
    record.at = invocation->request.now;
    record_set(&record, RETIREMENT_RETIRED, retires);
    json_object_object_foreachC(reply_get(reply, "hosts"), host)
    {
        record.host = host.key;
        import_archive_put(archive, &record);
    }

    const bool written = import_archive_load(archive, error);
    import_archive_close(archive);
    return written;
}

static json_object *run(struct invocation *invocation, struct error *error)
{
    struct request *request = &invocation->request;
    const struct action *action = NULL;

    for (size_t i = 0; i < COUNT_OF(actions); i++) {
        if (request_text(request, actions[i].flag) == NULL)
            continue;
        if (action != NULL) {
            request_refuse(error, "choose one of --%s and --%s", action->flag, actions[i].flag);
            return NULL;
        }
        action = &actions[i];
    }
    if (action == NULL)
        return command_read(invocation, &api_hosts, error);
    if (request_text(request, "suspect") != NULL) {
        request_refuse(error, "choose one of --suspect and --%s", action->flag);
        return NULL;
    }
    if (invocation->server != NULL) {
        request_refuse(error,
                       "a server only reads; retire and restore hosts at the centre, with --db");
        return NULL;
    }

    const struct parameter chosen = {action->parameter, request_text(request, action->flag)};
    VECTOR_PUSH(&request->parameters, chosen);

    json_object *before = command_read_store(invocation, read_retirable, error);
    const bool written = before != NULL &&
                         check_all_known(before, request_text(request, "hosts"), error) &&
                         write_retirements(invocation, before, action->retires, error);
    json_object_put(before);
    return written ? command_read(invocation, &api_hosts, error) : NULL;
}

/* A row for each piece of evidence. */
static void show_suspects(json_object *reply, enum format format)
{
    static const struct table_column of_host[] = {{"host_id", "HOST", LOOK_ID},
                                                  {"state", "STATE", LOOK_TEXT}};
    static const struct table_column of_evidence[] = {{"users", "USERS", LOOK_NUMBER},
                                                      {"since", "SINCE", LOOK_TIME},
                                                      {.key = "until"},
                                                      {.key = "kind"},
                                                      {.key = "figure"},
                                                      {.key = "jobs"},
                                                      {.key = "of_jobs"},
                                                      {"text", "EVIDENCE", LOOK_TEXT}};
    json_object *hosts = reply_get(reply, "hosts");

    if (format == FORMAT_TABLE && reply_length(hosts) == 0) {
        printf("No host is suspect in the jobs from %.16s to %.16s %s.\n",
               format_member(reply, "start_time", LOOK_TIME).text,
               format_member(reply, "end_time", LOOK_TIME).text,
               format_zone(reply_get(reply, "end_time")).text);
        return;
    }

    struct table *table = table_open(format);
    table_add_columns(table, of_host, COUNT_OF(of_host));
    table_add_columns(table, of_evidence, COUNT_OF(of_evidence));
    for (size_t i = 0; i < reply_length(hosts); i++) {
        json_object *evidence = reply_get(reply_at(hosts, i), "evidence");

        for (size_t j = 0; j < reply_length(evidence); j++) {
            table_put_members(table, reply_at(hosts, i), of_host, COUNT_OF(of_host));
            table_put_members(table, reply_at(evidence, j), of_evidence, COUNT_OF(of_evidence));
        }
    }
    table_close(table);
}

static void show(json_object *reply, enum format format)
{
    json_object *hosts = reply_get(reply, "hosts");

    if (reply_get(reply, "start_time") != NULL)
        show_suspects(reply, format);
    else if (format == FORMAT_TABLE && reply_length(hosts) == 0)
        puts("No such host has been heard or listed.");
    else
        table_print_objects(format, hosts, columns, COUNT_OF(columns));
}

const struct command command_hosts = {
    .name = "hosts",
    .summary = "Hosts and their state",
    .flags = flags,
    .read = &api_hosts,
    .settings = "store.archive findings",
    .run = run,
    .show = show,
};
