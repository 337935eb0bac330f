/* The types of value that a config key can have: for each, its C type and its parser. */
#ifndef GRIDLOG_CONFIG_VALUES_H
#define GRIDLOG_CONFIG_VALUES_H

#include <stdint.h>

#include "lib/base/error.h"

#define CONFIG_TEXT_SIZE 4096 /* holds any value but a list */

enum { COUNT_BY_CGROUP, COUNT_BY_CPUS };
enum { SUSPEND_YES, SUSPEND_ALONE, SUSPEND_NO };

#define CONFIG_TYPE(name, c_type) \
    typedef c_type config_type_##name; \
    MUST_CHECK bool config_parse_##name(void *target, const char *value, struct error *error)

CONFIG_TYPE(text, const char *);
CONFIG_TYPE(path, const char *); /* any text of 1 to CONFIG_TEXT_SIZE - 1 bytes */
CONFIG_TYPE(name, const char *);
CONFIG_TYPE(output, const char *);
CONFIG_TYPE(interval, int64_t); /* these four in milliseconds */
CONFIG_TYPE(awake, int64_t);
CONFIG_TYPE(lifetime, int64_t);
CONFIG_TYPE(retention, int64_t); /* INT64_MAX: for ever */
CONFIG_TYPE(spool_size, int64_t);
CONFIG_TYPE(peak, int64_t);   /* in thousandths */
CONFIG_TYPE(transport, bool); /* true: plain, not TLS */
CONFIG_TYPE(count_by, int);
CONFIG_TYPE(suspend, int);
CONFIG_TYPE(switch, bool);
CONFIG_TYPE(digest, bool);  /* true: weekly */
CONFIG_TYPE(severity, int); /* 0 off, 1 warning, 2 critical */
CONFIG_TYPE(count, int64_t);
CONFIG_TYPE(seconds, double);
CONFIG_TYPE(percent, double);
CONFIG_TYPE(bytes, double);
CONFIG_TYPE(number, double);
CONFIG_TYPE(factor, double);

#endif
