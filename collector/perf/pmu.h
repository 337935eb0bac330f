/* Encodes perf events of the form PMU/TERMS/, from the PMU's description in sysfs. */
#ifndef GRIDLOG_COLLECTOR_PERF_PMU_H
#define GRIDLOG_COLLECTOR_PERF_PMU_H

#include "collector/perf/event_set.h"

#define PMU_FOLDER "/sys/bus/event_source/devices"

/* Appends a code for each PMU and event that the name's patterns match, and each CPU of the mask.
 */
MUST_CHECK bool pmu_encode(const struct reader *reader, const struct event *event,
                           event_code_list *codes, struct error *error);

#endif
