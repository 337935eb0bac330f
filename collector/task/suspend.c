/* The collector watches this very process, so it asks, and then becomes the command. */
#include <errno.h>
#include <getopt.h>
#include <poll.h>
#include <string.h>
#include <strings.h>
#include <unistd.h>

#include "collector/task/child.h"
#include "collector/task/commands.h"
#include "lib/base/log.h"
#include "lib/config/config.h"
#include "lib/control/client.h"

/* Closing a large node's counters takes a while, and other ranks may be ahead in the queue. */
#define ANSWER_WAIT_MS (30 * SECOND_MS)
#define QUEUE_STEP_MS 20

struct request {
    const char *config_path;
    const char *control;
    bool is_for_job;
};

static int take_option(struct request *request, int option, char **argv)
{
    switch (option) {
    case 'u':
        request->is_for_job = strcasecmp(optarg, "job") == 0;
        return request->is_for_job || strcasecmp(optarg, "command") == 0
                   ? GO_ON
                   : usage_error("--until needs command or job, not '%.40s'", optarg);
    case 's':
        request->control = optarg;
        return GO_ON;
    case 'c':
        request->config_path = optarg;
        return GO_ON;
    case 'h':
        return usage_help();
    case 'V':
        return usage_version();
    default:
        return usage_bad_option(option, argv);
    }
}

static int parse_options(struct request *request, int argc, char **argv)
{
    static const struct option options[] = {
        {"until", required_argument, NULL, 'u'},  {"control", required_argument, NULL, 's'},
        {"config", required_argument, NULL, 'c'}, {"help", no_argument, NULL, 'h'},
        {"version", no_argument, NULL, 'V'},      {0},
    };

    for (int option; (option = getopt_long(argc, argv, "+:c:h", options, NULL)) != -1;) {
        const int status = take_option(request, option, argv);

        if (status != GO_ON)
            return status;
    }
    return optind < argc ? GO_ON : usage_error("name the command to run");
}

static bool ask(const char *control, bool is_for_job, struct error *error)
{
    const int64_t give_up_at = clock_steady_ms() + ANSWER_WAIT_MS;
    struct packet packet;
    int fd;

    while ((fd = client_connect(control, error)) < 0 && errno == EAGAIN &&
           clock_steady_ms() < give_up_at)
        poll(NULL, 0, QUEUE_STEP_MS);
    if (fd < 0)
        return error_wrap(error, "no collector answers at %s", control);
    packet_begin(&packet, VERB_SUSPEND);
    packet_add_number(&packet, "job", slurm_number("SLURM_JOB_ID"), 0);
    packet_add_text(&packet, "until", is_for_job ? "job" : "command");

    const enum client_result result = client_ask(fd, &packet, ANSWER_WAIT_MS, error);
    close(fd);
    return result == CLIENT_OK;
}

static bool suspend(const struct request *request, struct error *error)
{
    const char *named = named_control_socket(request->control);
    struct config config;

    if (named != NULL)
        return ask(named, request->is_for_job, error);
    return config_load(&config, request->config_path, "collector.control", error) &&
           ask(config.control, request->is_for_job, error);
}

int suspend_main(int argc, char **argv)
{
    struct request request = {.is_for_job = strcmp(argv[0], SUSPEND_ALIAS) == 0};
    struct error error;
    const int status = parse_options(&request, argc, argv);

    if (status != GO_ON)
        return status;
    if (!suspend(&request, &error))
        log_say("the counters were not released: %s; the command runs anyway", error.message);
    child_execute(argv + optind);
}
