/* Reads every source into one sample. A source that fails is said once, and retried less often. */
#ifndef GRIDLOG_COLLECTOR_SAMPLER_SAMPLER_H
#define GRIDLOG_COLLECTOR_SAMPLER_SAMPLER_H

#include "collector/sampler/loop.h"
#include "collector/sampler/source.h"
#include "lib/config/config.h"

struct sampler;

struct sampler_client {
    void (*put)(void *context, struct record *record); /* a source's further record */
    void (*done)(void *context, struct sample *sample);
    void (*count_task)(void *context, const struct finished_task *task);
    void (*ask_for_sample)(void *context);
    void *context;
};

/* It borrows loop, root and the list, which ends in NULL. It reads nothing until configured. */
struct sampler *sampler_open(struct loop *loop, const struct source *const *list, const char *root,
                             struct sampler_client client);

/*
 * It borrows the config. Call it again after a change, but not while a sample is under way. Sources
 * that stay where they were keep their last readings.
 */
void sampler_configure(struct sampler *sampler, const struct config *config);

/* Calls `done` at once, or from the loop when the last child has answered or missed its deadline.
 */
void sampler_take(struct sampler *sampler, int64_t at, int64_t span);

/* Also while a sample is under way. Sources may put records, and count tasks. */
void sampler_take_notice(struct sampler *sampler, const struct notice *notice);

/* For what the sources lend. It stays in place until the sampler is closed. */
struct sample *sampler_sample(struct sampler *sampler);

void sampler_close(struct sampler *sampler);

#endif
