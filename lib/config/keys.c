#include "lib/config/keys.h"

#define RISKY_DEFAULT .has_risky_default = true

/* clang-format off */
#define ROW(section, key, member, type, ...) \
    {#section, #key, offsetof(struct config, member), config_parse_##type, \
     .is_text = _Generic((config_type_##type)0, const char *: true, default: false), \
     .default_value = __VA_ARGS__},
#define NESTED_ROW(section, key, member, ...) ROW(section, key, section.member, __VA_ARGS__)
#define THRESHOLD_ROW(key, ...) NESTED_ROW(findings, key, key, __VA_ARGS__)

const struct config_key config_keys[] = {
    TOP_LEVEL_KEYS(ROW)
    SERVE_KEYS(NESTED_ROW)
    ACCESS_KEYS(NESTED_ROW)
    REPORT_KEYS(NESTED_ROW)
    NOTIFY_KEYS(NESTED_ROW)
    THRESHOLDS(THRESHOLD_ROW)
};
/* clang-format on */
