/* Reads every source into one sample. One that fails is logged once, and retried less often. */
#ifndef GRIDLOG_COLLECTOR_SAMPLER_SAMPLER_H
#define GRIDLOG_COLLECTOR_SAMPLER_SAMPLER_H

#include "collector/sampler/loop.h"
#include "collector/sampler/source.h"
#include "lib/config/config.h"

struct sampler;

struct sampler_client {
    void (*put)(void *context, struct record *record); /* a source's further record */
    void (*done)(void *context, struct sample *sample);
    void (*ask_for_sample)(void *context); /* needed only with a source that announces jobs */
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

/* Calls `done` at once, or from the loop when the last child has answered or timed out. */
void sampler_take(struct sampler *sampler, int64_t at, int64_t span);

/* Calls each source's follow_job, in the order of the list. */
void sampler_announce_job(struct sampler *sampler, struct node_job *job, enum job_event event);

/* Asks for an extra sample. False during a sample, or with no fabric, mount, RAPL zone or GPU. */
bool sampler_ask_for_sample(struct sampler *sampler);

/* The same on a node with any hardware. */
bool sampler_flush(struct sampler *sampler);

/* It stays in place until the sampler is closed. */
struct sample *sampler_sample(struct sampler *sampler);

void sampler_close(struct sampler *sampler);

#endif
