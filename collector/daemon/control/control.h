/* The control socket, through which wrapped tasks and Slurm report and trusted users publish. */
#ifndef GRIDLOG_COLLECTOR_DAEMON_CONTROL_CONTROL_H
#define GRIDLOG_COLLECTOR_DAEMON_CONTROL_CONTROL_H

#include "collector/daemon/daemon_output.h"
#include "collector/sampler/sample.h"

struct control;

/* It borrows its arguments. If it cannot listen it logs that once, and still writes samples. */
struct control *control_open(struct loop *loop, struct daemon_output *output,
                             const struct config *config, struct sample *sample);

/* Takes up a reloaded config. Running tasks are kept. */
void control_configure(struct control *control, const struct config *config);

/* Puts the `tasks` sample for the interval that ends at `at`, and restates each running task. */
void control_sample(struct control *control, int64_t at, int64_t span);

/* Puts a last sample if tasks have finished since the previous one. Close the output after it. */
void control_close(struct control *control);

#endif
