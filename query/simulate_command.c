/* gridlog simulate: its flags, and running the simulated cluster in step with the clock. */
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
    {"nodes", "N", "how many nodes the cluster has", .use = FLAG_REQUIRED},
    {"hours", "H", "how much history to write, such as 24 or 0.5", .use = FLAG_REQUIRED},
    {"seed", "S", "a whole number that decides what happens (default: 1)", .use = FLAG_OPTIONAL},
    {"end", "TIME", "the end of the history (default: now)", .use = FLAG_OPTIONAL},
    {"epoch", "DURATION", "the time between samples (default: 60s)", .use = FLAG_OPTIONAL},
    {"full-poll", "DURATION", "the time between polls that restate all (default: 1h)",
     .use = FLAG_OPTIONAL},
    {"live", NULL, "go on in real time after the history", .use = FLAG_OPTIONAL},
    {"for", "DURATION", "with --live: stop after this long", .use = FLAG_OPTIONAL},
    {"relp", "HOST:PORT", "send the lines to a centre, and not to standard output",
     .use = FLAG_OPTIONAL},
    {"connections", "N", "with --relp: how many (default: one for each host)",
     .use = FLAG_OPTIONAL},
    {0},
};

struct simulation {
    struct plan plan;
    int64_t end, last; /* of the history, and of all lines */
    int64_t connections;
};

static bool read_size(const struct request *request, struct simulation *simulation,
                      struct error *error)
{
    struct plan *plan = &simulation->plan;
    int64_t nodes = 0, seed = 1;

    if (!request_count(request, "nodes", &nodes, error) ||
        !request_count(request, "seed", &seed, error))
        return false;
    if (nodes < 1 || nodes > MOST_NODES)
        return request_refuse(error, "--nodes: choose from 1 to %d", MOST_NODES);
    plan->node_count = (size_t)nodes;
    plan->seed = (uint64_t)seed;
    plan->name = request_text(request, "cluster");
    if (plan->name == NULL)
        plan->name = "simulated";
    if (*plan->name == '\0' || strlen(plan->name) > RECORD_CLUSTER_MAX)
        return request_refuse(error, "--cluster: a name has 1 to %d bytes", RECORD_CLUSTER_MAX);
    simulation->connections = nodes + 1;
    if (!request_count(request, "connections", &simulation->connections, error))
        return false;
    simulation->connections = number_min(simulation->connections, nodes + 1);
    return simulation->connections > 0 || request_refuse(error, "--connections: choose at least 1");
}

static bool read_times(const struct request *request, struct simulation *simulation,
                       struct error *error)
{
    const char *hours = request_text(request, "hours");
    struct plan *plan = &simulation->plan;
    int64_t scaled, lasts = TIME_MAX_MS;

    plan->epoch = MINUTE_MS;
    plan->full_poll = HOUR_MS;
    simulation->end = request->now;
    if (!request_duration(request, "epoch", &plan->epoch, error) ||
        !request_duration(request, "full-poll", &plan->full_poll, error) ||
        !request_duration(request, "for", &lasts, error) ||
        !request_time(request, "end", &simulation->end, error))
        return false;
    if (plan->epoch < SECOND_MS || plan->epoch > HOUR_MS || plan->epoch % SECOND_MS != 0)
        return request_refuse(error, "--epoch: choose whole seconds from 1s to 1h");
    if (!number_parse(hours, HOURS_DECIMALS, &scaled))
        return request_refuse(error, "--hours: '%s' is not a number such as 24 or 0.5", hours);

    const int64_t ms_per_unit = HOUR_MS / number_scale(HOURS_DECIMALS);
    if (scaled > simulation->end / ms_per_unit - HOUR_MS / ms_per_unit)
        return request_refuse(error, "--hours: %s hours before the end is before 1970", hours);
    plan->start =
        number_floor(simulation->end, plan->epoch) - number_ceil(scaled * ms_per_unit, plan->epoch);
    simulation->last = simulation->end;
    if (request_text(request, "live") != NULL)
        simulation->last += number_min(lasts, TIME_MAX_MS - simulation->end);
    return true;
}

static bool check_flag_combination(const struct invocation *invocation, struct error *error)
{
    const struct request *request = &invocation->request;

    if (request_text(request, "for") != NULL && request_text(request, "live") == NULL)
        return request_refuse(error, "--for needs --live");
    if (request_text(request, "relp") != NULL)
        return true;
    if (request_text(request, "connections") != NULL)
        return request_refuse(error, "--connections needs --relp");
    return invocation->format == FORMAT_TABLE ||
           request_refuse(error,
                          "the lines go to standard output, so --json and --csv need --relp");
}

static void simulate(const struct simulation *simulation, struct sim_output *output)
{
    struct cluster *cluster = cluster_open(&simulation->plan, output);

    for (int64_t at; (at = cluster_next_time(cluster)) <= simulation->last;) {
        if (at > simulation->end) {
            sim_output_flush(output);
            signals_sleep(number_max(0, at - clock_wall_ms()));
        }
        if (signals_stop_requested() || sim_output_has_failed(output))
            break;
        cluster_step(cluster);
    }
    cluster_close(cluster);
}

static json_object *run(struct invocation *invocation, struct error *error)
{
    const struct request *request = &invocation->request;
    struct simulation simulation;
    int64_t lines;

    if (!check_flag_combination(invocation, error) || !read_size(request, &simulation, error) ||
        !read_times(request, &simulation, error))
        return NULL;

    struct sim_output *output =
        sim_output_open(request_text(request, "relp"), (size_t)simulation.connections, error);
    if (output == NULL)
        return NULL;
    signals_catch();
    simulate(&simulation, output);
    if (!sim_output_close(output, &lines, error)) {
        error_wrap(error, "after %" PRId64 " lines", lines);
        return NULL;
    }

    json_object *reply = reply_new();
    reply_put(reply, "cluster", reply_text(simulation.plan.name));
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
