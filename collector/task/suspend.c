/*
 * `gridlog-task suspend`: has the collector release the hardware counters, and execs the command.
 * The collector watches this pid, so no wrapper has to stay.
 */
#include <errno.h>
#include <poll.h>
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

static bool suspend(const char *const *given, bool is_for_job, struct error *error)
{
    const char *named = named_control_socket(given[OPT_CONTROL]);
    struct config config;

    if (named != NULL)
        return ask(named, is_for_job, error);
    return config_load(&config, given[OPT_CONFIG], "collector.control", error) &&
           ask(config.control, is_for_job, error);
}

int suspend_main(const struct arguments *arguments)
{
    const char *until = arguments->given[OPT_UNTIL];
    const bool is_for_job = until != NULL ? strcasecmp(until, "job") == 0 : arguments->is_hpcmd;
    struct error error;

    if (until != NULL && !is_for_job && strcasecmp(until, "command") != 0)
        USAGE_ERROR("--until needs command or job, not '%.40s'", until);
    if (*arguments->operands == NULL)
        USAGE_ERROR("name the command to run");
    if (!suspend(arguments->given, is_for_job, &error))
        log_say("the counters were not released: %s; the command runs anyway", error.message);
    child_execute(arguments->operands);
}
