/* Which sources the config wants, and where they are read. */
#ifndef GRIDLOG_COLLECTOR_SAMPLER_SOURCE_CHOICE_H
#define GRIDLOG_COLLECTOR_SAMPLER_SOURCE_CHOICE_H

#include "collector/sampler/source.h"
#include "lib/config/config.h"

enum choice { SOURCE_CHOICE_DISABLED, SOURCE_CHOICE_IN_LOOP, SOURCE_CHOICE_IN_CHILD };

/* Whether `disable` and `isolate` name only sources that they can apply to. */
MUST_CHECK bool source_choice_check(const struct config *config, struct error *error);

enum choice source_choice_for(const struct config *config, const struct source *source);

#endif
