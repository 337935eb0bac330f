#include "lib/config/values.h"

#include <ctype.h>
#include <fnmatch.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "lib/base/clock.h"
#include "lib/base/number.h"
#include "lib/base/times.h"

/* The text is not copied. */
bool config_parse_text(void *target, const char *value, struct error *error)
{
    (void)error;
    *(const char **)target = value;
    return true;
}

bool config_parse_path(void *target, const char *value, struct error *error)
{
    if (strlen(value) >= CONFIG_TEXT_SIZE)
        return error_set(error, "the value is longer than the limit of %d bytes",
                         CONFIG_TEXT_SIZE - 1);
    return *value != '\0' ? config_parse_text(target, value, error)
                          : error_set(error, "it needs a value");
}

bool config_parse_name(void *target, const char *value, struct error *error)
{
    const size_t length =
        strspn(value, "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789._-");

    if (length == 0 || length > 64 || value[length] != '\0')
        return error_set(error, "'%s' is not a name of 1 to 64 letters, digits, '.', '_' or '-'",
                         value);
    return config_parse_text(target, value, error);
}

bool config_parse_output(void *target, const char *value, struct error *error)
{
    if (strcmp(value, "syslog") != 0 && strcmp(value, "stdout") != 0 &&
        fnmatch("syslog:?*", value, 0) != 0 && fnmatch("file:?*", value, 0) != 0)
        return error_set(error, "'%s' is not syslog, syslog:SOCKET, stdout or file:PATH", value);
    return config_parse_path(target, value, error);
}

static bool parse_duration(int64_t *ms, const char *value, int64_t least, int64_t most,
                           const char *limits, struct error *error)
{
    return duration_parse(value, ms, error) &&
           ((*ms >= least && *ms <= most) ||
            error_set(error, "'%s' is outside the limits of %s", value, limits));
}

bool config_parse_interval(void *target, const char *value, struct error *error)
{
    return parse_duration(target, value, SECOND_MS, HOUR_MS, "1s to 1h", error);
}

bool config_parse_awake(void *target, const char *value, struct error *error)
{
    return parse_duration(target, value, 100, HOUR_MS, "100ms to 1h", error);
}

bool config_parse_lifetime(void *target, const char *value, struct error *error)
{
    return parse_duration(target, value, SECOND_MS, 366 * DAY_MS, "1s to 366d", error);
}

/* K, M and G are powers of 1,024, however they are spelt. */
bool config_parse_spool_size(void *target, const char *value, struct error *error)
{
    static const char units[] = "KkMmGg";
    int64_t *bytes = target;
    char *rest;
    const long long number = strtoll(value, &rest, 10);

    rest += strspn(rest, " ");
    const char *unit = *rest != '\0' ? strchr(units, *rest) : NULL;
    const int shift = unit != NULL ? 10 + 10 * (int)((unit - units) / 2) : 0;
    rest += unit != NULL;
    if (number <= 0 || number > INT64_C(1) << (40 - shift) || number << shift < 128 << 10 ||
        (*rest != '\0' && strcasecmp(rest, "B") != 0 && strcasecmp(rest, "iB") != 0))
        return error_set(error, "'%s' is not a size from 128K to 1024G, such as 64M", value);
    *bytes = number << shift;
    return true;
}

bool config_parse_transport(void *target, const char *value, struct error *error)
{
    bool *is_plain = target;

    *is_plain = strcasecmp(value, "plain") == 0;
    return *is_plain || strcasecmp(value, "tls") == 0 ||
           error_set(error, "'%s' is not tls or plain", value);
}

/* Two decimals at most, so that 3.072 is not taken for three by mistake. */
bool config_parse_peak(void *target, const char *value, struct error *error)
{
    int64_t hundredths;

    if (!number_parse(value, 2, &hundredths) || hundredths < 10 || hundredths > 1000000000)
        return error_set(
            error, "'%s' is not a plain number from 0.1 to 10000000, like 3072 or 204.8", value);
    *(int64_t *)target = 10 * hundredths;
    return true;
}

static bool find_word(int *target, const char *value, const char *const *words)
{
    for (int i = 0; words[i] != NULL; i++) {
        if (strcasecmp(value, words[i]) == 0) {
            *target = i;
            return true;
        }
    }
    return false;
}

bool config_parse_count_by(void *target, const char *value, struct error *error)
{
    return find_word(target, value, (const char *const[]){"cgroup", "cpus", NULL}) ||
           error_set(error, "'%s' is not cgroup or cpus", value);
}

bool config_parse_suspend(void *target, const char *value, struct error *error)
{
    return find_word(target, value, (const char *const[]){"yes", "alone", "no", NULL}) ||
           error_set(error, "'%s' is not yes, alone or no", value);
}

bool config_parse_switch(void *target, const char *value, struct error *error)
{
    int word;

    if (!find_word(&word, value,
                   (const char *const[]){"off", "on", "no", "yes", "false", "true", NULL}))
        return error_set(error, "'%s' is not on or off", value);
    *(bool *)target = word % 2 == 1;
    return true;
}

bool config_parse_digest(void *target, const char *value, struct error *error)
{
    return config_parse_switch(target, strcasecmp(value, "weekly") == 0 ? "on" : value, error) ||
           error_set(error, "'%s' is not weekly or off", value);
}

bool config_parse_severity(void *target, const char *value, struct error *error)
{
    return find_word(target, value, (const char *const[]){"off", "warning", "critical", NULL}) ||
           error_set(error, "'%s' is not warning, critical or off", value);
}

bool config_parse_count(void *target, const char *value, struct error *error)
{
    int64_t *count = target;

    return (number_parse(value, 0, count) && *count >= 1 && *count <= 1000) ||
           error_set(error, "'%s' is not a whole number from 1 to 1000", value);
}

bool config_parse_retention(void *target, const char *value, struct error *error)
{
    int64_t *ms = target;

    *ms = INT64_MAX;
    if (strcasecmp(value, "forever") == 0)
        return true;
    return duration_parse(value, ms, error) &&
           (*ms >= DAY_MS ||
            error_set(error, "'%s' is under the limit of 1d; write it like 30d, or forever",
                      value));
}

/* Returns what follows the number and its blanks, or NULL if the text does not begin with one. */
static const char *take_number(const char *text, double *number)
{
    const int length = (int)strspn(text, "0123456789.");
    char digits[NUMBER_TEXT_SIZE];
    int64_t millionths;

    if (snprintf(digits, sizeof digits, "%.*s", length, text) >= NUMBER_TEXT_SIZE ||
        !number_parse(digits, 6, &millionths))
        return NULL;
    *number = (double)millionths / 1e6;
    return text + length + strspn(text + length, " \t");
}

bool config_parse_seconds(void *target, const char *value, struct error *error)
{
    int64_t ms;

    if (!duration_parse(value, &ms, error))
        return false;
    *(double *)target = (double)ms / 1000;
    return true;
}

bool config_parse_percent(void *target, const char *value, struct error *error)
{
    double *percent = target;
    const char *rest = take_number(value, percent);

    if (rest == NULL || *percent > 100 || (*rest != '\0' && strcmp(rest, "%") != 0))
        return error_set(error, "'%s' is not a percentage from 0 to 100, such as 60%%", value);
    return *rest != '\0' || strchr(value, '.') == NULL || *percent > 1 ||
           error_set(error, "'%s' could be a fraction; write a percentage, such as 60%%", value);
}

bool config_parse_bytes(void *target, const char *value, struct error *error)
{
    static const char prefixes[] = "KMGT";
    double *bytes = target;
    const char *rest = take_number(value, bytes);
    const char *prefix =
        rest != NULL && *rest != '\0' ? strchr(prefixes, toupper((unsigned char)*rest)) : NULL;

    if (prefix != NULL) {
        *bytes *= (double)(INT64_C(1024) << 10 * (prefix - prefixes));
        rest += tolower((unsigned char)rest[1]) == 'i' ? 2 : 1;
    }
    return (rest != NULL && (*rest == '\0' || strcasecmp(rest, "B") == 0)) ||
           error_set(error, "'%s' is not a size, such as 512M or 4G", value);
}

bool config_parse_number(void *target, const char *value, struct error *error)
{
    const char *rest = take_number(value, target);

    return (rest != NULL && *rest == '\0') ||
           error_set(error, "'%s' is not a number, such as 10 or 1.5", value);
}

bool config_parse_factor(void *target, const char *value, struct error *error)
{
    return config_parse_number(target, value, error) &&
           (*(double *)target > 1 || error_set(error, "'%s' is not a factor above 1", value));
}
