#include <inttypes.h>
#include <stdio.h>
#include <string.h>

#include "lib/base/log.h"
#include "lib/base/signals.h"
#include "query/cli/command.h"
#include "query/simulate/cluster.h"

#define MOST_NODES 1000000
#define HOURS_DECIMALS 4

static const struct flag flags[] = {
    {"nodes", "N", "how many nodes the cluster has", true},
    {"hours", "H", "how much history to write, such as 24 or 0.5", true},
    {"seed", "S", "a whole number that decides what happens (default: 1)", false},
    {"end", "TIME", "the end of the history (default: now)", false},
    {"epoch", "DURATION", "the time between samples (default: 60s)", false},
    {"live", NULL, "go on in real time after the history", false},
    {"for", "DURATION", "with --live: stop after this long", false},
    {"relp", "HOST:PORT", "send the lines to a centre, and not to standard output", false},
    {"connections", "N", "with --relp: how many (default: one for each host)", false},
    {0},
};

struct wishes {
    struct plan plan;
    int64_t end, last; /* of the history, and of all lines */
    int64_t connections;
};

static bool read_size(const struct request *request, struct wishes *wishes, struct error *error)
{
    struct plan *plan = &wishes->plan;
    int64_t nodes = 0, seed = 1;

    if (!request_count(request, "nodes", &nodes, error) ||
        !request_count(request, "seed", &seed, error))
        return false;
    if (nodes < 1 || nodes > MOST_NODES)
        return error_set(error, "--nodes: choose from 1 to %d", MOST_NODES);
    plan->node_count = (size_t)nodes;
    plan->seed = (uint64_t)seed;
    plan->name = request_text(request, "cluster");
    if (plan->name == NULL)
        plan->name = "simulated";
    if (*plan->name == '\0' || strlen(plan->name) > RECORD_CLUSTER_MAX)
        return error_set(error, "--cluster: a name has 1 to %d bytes", RECORD_CLUSTER_MAX);
    wishes->connections = nodes + 1;
    if (!request_count(request, "connections", &wishes->connections, error))
        return false;
    wishes->connections = number_min(wishes->connections, nodes + 1);
    return wishes->connections > 0 || error_set(error, "--connections: choose at least 1");
}

static bool read_times(const struct request *request, struct wishes *wishes, struct error *error)
{
    const char *hours = request_text(request, "hours");
    struct plan *plan = &wishes->plan;
    int64_t scaled, lasts = TIME_MAX_MS;

    plan->epoch = MINUTE_MS;
    wishes->end = request->now;
    if (!request_duration(request, "epoch", &plan->epoch, error) ||
        !request_duration(request, "for", &lasts, error) ||
        !request_time(request, "end", &wishes->end, error))
        return false;
    if (plan->epoch < SECOND_MS || plan->epoch > HOUR_MS || plan->epoch % SECOND_MS != 0)
        return error_set(error, "--epoch: choose whole seconds from 1s to 1h");
    if (!number_parse(hours, HOURS_DECIMALS, &scaled))
        return error_set(error, "--hours: '%s' is not a number such as 24 or 0.5", hours);

    const int64_t ms_per_unit = HOUR_MS / number_scale(HOURS_DECIMALS);
    if (scaled > wishes->end / ms_per_unit - HOUR_MS / ms_per_unit)
        return error_set(error, "--hours: %s hours before the end is before 1970", hours);
    plan->start =
        number_floor(wishes->end, plan->epoch) - number_ceil(scaled * ms_per_unit, plan->epoch);
    wishes->last = wishes->end;
    if (request_text(request, "live") != NULL)
        wishes->last += number_min(lasts, TIME_MAX_MS - wishes->end);
    return true;
}

static bool check_company(const struct invocation *invocation, struct error *error)
{
    const struct request *request = &invocation->request;

    if (request_text(request, "for") != NULL && request_text(request, "live") == NULL)
        return error_set(error, "--for needs --live");
    if (request_text(request, "relp") != NULL)
        return true;
    if (request_text(request, "connections") != NULL)
        return error_set(error, "--connections needs --relp");
    return invocation->format == FORMAT_TABLE ||
           error_set(error, "the lines go to standard output, so --json and --csv need --relp");
}

static void play(const struct wishes *wishes, struct sim_output *outlet)
{
    struct cluster *cluster = cluster_open(&wishes->plan, outlet);

    for (int64_t at; (at = cluster_next_time(cluster)) <= wishes->last;) {
        if (at > wishes->end) {
            sim_output_flush(outlet);
            signals_sleep(number_max(0, at - clock_wall_ms()));
        }
        if (signals_stop_requested() || sim_output_has_failed(outlet))
            break;
        cluster_step(cluster);
    }
    cluster_close(cluster);
}

static json_object *run(struct invocation *invocation, struct error *error)
{
    const struct request *request = &invocation->request;
    struct wishes wishes;
    int64_t lines;

    if (!check_company(invocation, error) || !read_size(request, &wishes, error) ||
        !read_times(request, &wishes, error))
        return NULL;

    struct sim_output *outlet =
        sim_output_open(request_text(request, "relp"), (size_t)wishes.connections, error);
    if (outlet == NULL)
        return NULL;
    signals_catch();
    play(&wishes, outlet);
    if (!sim_output_close(outlet, &lines, error)) {
        error_wrap(error, "after %" PRId64 " lines", lines);
        return NULL;
    }

    json_object *reply = reply_new();
    reply_put(reply, "cluster", reply_text(wishes.plan.name));
    reply_put(reply, "lines", reply_number(lines));
    return reply;
}

static void show(json_object *reply, enum format format)
{
    if (format == FORMAT_CSV)
        printf("lines\n%s\n", reply_get_text(reply, "lines"));
    else
        log_say("wrote %s simulated lines", reply_get_text(reply, "lines"));
}

const struct command command_simulate = {
    .name = "simulate",
    .summary = "Write the lines of a made-up cluster",
    .flags = flags,
    .run = run,
    .show = show,
};
