/* The SPANK plugin's messages to the collector. See docs/control-protocol.md. */
#ifndef GRIDLOG_CONTROL_NOTICE_H
#define GRIDLOG_CONTROL_NOTICE_H

#include "lib/control/message.h"

#define VERB_SLURM "slurm"

enum notice_event { NOTICE_STEP_START, NOTICE_STEP_END, NOTICE_JOB_END };

/* It borrows its texts. What is not known is NULL or ABSENT. */
struct notice {
    enum notice_event event;
    const char *node;
    int64_t job;

    /* Of a step, which always has its name and the time when it began. */
    const char *step;
    int64_t began;
    const char *name;
    int64_t tasks; /* on this node */
    int64_t cpus_per_task;
    int64_t nodes;
    int64_t uid;
    int64_t daemon_pid;
    const char *command;
    bool failed;
    int64_t peak_rss; /* bytes: the greatest high-water mark of its processes that have ended */
};

void notice_pack(const struct notice *notice, struct packet *packet);

MUST_CHECK bool notice_unpack(struct notice *notice, const struct message *message,
                              struct error *error);

#endif
