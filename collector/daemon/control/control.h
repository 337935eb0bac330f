/* The control socket, through which wrapped tasks and Slurm report and trusted users publish. */
#ifndef GRIDLOG_COLLECTOR_DAEMON_CONTROL_CONTROL_H
#define GRIDLOG_COLLECTOR_DAEMON_CONTROL_CONTROL_H

#include "collector/daemon/daemon_output.h"
#include "collector/sampler/loop.h"
#include "collector/sampler/node_job.h"
#include "collector/sampler/sample.h"
#include "lib/config/config.h"
#include "lib/control/notice.h"

struct control;

typedef void notice_taker(void *context, const struct notice *notice);

/* It borrows its arguments. If it cannot listen it says so once, and still writes samples. */
struct control *control_open(struct loop *loop, struct daemon_output *outlet,
                             const struct config *config, notice_taker *on_notice, void *context);

/* Before the loop runs: the sample whose jobs may ask for its counters to be suspended. */
void control_lend_sample(struct control *control, struct sample *sample);

/* Counts a task that did not come through the socket. */
void control_count_task(struct control *control, const struct finished_task *task);

/* Takes up a reloaded config. Running tasks are kept. */
void control_configure(struct control *control, const struct config *config);

/* Puts the `tasks` sample for the interval that ends at `at`, and restates each running task. */
void control_sample(struct control *control, int64_t at, int64_t span);

/* Puts a last sample if tasks have finished since the previous one. Close the outlet after it. */
void control_close(struct control *control);

#endif
