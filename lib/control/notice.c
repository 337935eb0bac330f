#include "lib/control/notice.h"

#include <string.h>

#include "lib/base/memory.h"
#include "lib/base/text.h"
#include "lib/record/kinds/step.h"

static const char *const events[] = {
    [NOTICE_STEP_START] = "step-start",
    [NOTICE_STEP_END] = "step-end",
    [NOTICE_JOB_END] = "job-end",
};

void notice_pack(const struct notice *notice, struct packet *packet)
{
    packet_begin(packet, VERB_SLURM);
    packet_add_text(packet, "event", events[notice->event]);
    packet_add_text(packet, "node", notice->node);
    packet_add_number(packet, "job", notice->job, 0);
    if (notice->event == NOTICE_JOB_END)
        return;
    packet_add_text(packet, "step", notice->step);
    packet_add_number(packet, "began", notice->began, 0);
    packet_add_text(packet, "name", notice->name);
    packet_add_number(packet, "tasks", notice->tasks, 0);
    packet_add_number(packet, "cpus_per_task", notice->cpus_per_task, 0);
    packet_add_number(packet, "nodes", notice->nodes, 0);
    packet_add_number(packet, "uid", notice->uid, 0);
    packet_add_number(packet, "pid", notice->daemon_pid, 0);
    packet_add_text(packet, "command", notice->command);
    packet_add_number(packet, "failed", notice->failed, 0);
    packet_add_number(packet, "peak_rss", notice->peak_rss, 0);
}

static int64_t get_number(const struct message *message, const char *key, int64_t most)
{
    int64_t number;

    return number_parse(text_or_empty(message_get(message, key)), 0, &number) && number <= most
               ? number
               : ABSENT;
}

static bool is_step_name(const char *name)
{
    const size_t length = strspn(name, "0123456789abcdefghijklmnopqrstuvwxyz");

    return length > 0 && length <= JOB_STEP_NAME_MAX && name[length] == '\0';
}

bool notice_unpack(struct notice *notice, const struct message *message, struct error *error)
{
    const char *name = text_or_empty(message_get(message, "event"));
    size_t event = 0;

    while (event < COUNT_OF(events) && strcmp(events[event], name) != 0)
        event++;
    if (event == COUNT_OF(events))
        return error_set(error, "event needs to be step-start, step-end or job-end");
    *notice = (struct notice){
        .event = (enum notice_event)event,
        .node = message_get(message, "node"),
        .job = get_number(message, "job", UINT32_MAX),
        .step = message_get(message, "step"),
        .began = get_number(message, "began", TIME_MAX_MS),
        .name = message_get(message, "name"),
        .tasks = get_number(message, "tasks", UINT32_MAX),
        .cpus_per_task = get_number(message, "cpus_per_task", UINT32_MAX),
        .nodes = get_number(message, "nodes", UINT32_MAX),
        .uid = get_number(message, "uid", UINT32_MAX),
        .daemon_pid = get_number(message, "pid", INT32_MAX),
        .command = message_get(message, "command"),
        .failed = get_number(message, "failed", 1) == 1,
        .peak_rss = get_number(message, "peak_rss", INT64_MAX),
    };
    if (notice->job == ABSENT)
        return error_set(error, "job needs a raw job id");
    if (notice->event == NOTICE_JOB_END)
        return true;
    if (!is_step_name(text_or_empty(notice->step)))
        return error_set(error, "step needs a number, or a name such as batch");
    return notice->began != ABSENT || error_set(error, "began needs a time");
}
