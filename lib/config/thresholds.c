#include "lib/config/thresholds.h"

#include <ctype.h>
#include <stdio.h>
#include <string.h>
#include <strings.h>

#include "lib/base/number.h"
#include "lib/base/times.h"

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

bool thresholds_parse_seconds(void *target, const char *value, struct error *error)
{
    int64_t ms;

    if (!duration_parse(value, &ms, error))
        return false;
    *(double *)target = (double)ms / 1000;
    return true;
}

bool thresholds_parse_percent(void *target, const char *value, struct error *error)
{
    double *percent = target;
    const char *rest = take_number(value, percent);

    if (rest == NULL || *percent > 100 || (*rest != '\0' && strcmp(rest, "%") != 0))
        return error_set(error, "'%s' is not a percentage from 0 to 100, such as 60%%", value);
    return *rest != '\0' || strchr(value, '.') == NULL || *percent > 1 ||
           error_set(error, "'%s' could be a fraction; write a percentage, such as 60%%", value);
}

bool thresholds_parse_bytes(void *target, const char *value, struct error *error)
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

bool thresholds_parse_number(void *target, const char *value, struct error *error)
{
    const char *rest = take_number(value, target);

    return (rest != NULL && *rest == '\0') ||
           error_set(error, "'%s' is not a number, such as 10 or 1.5", value);
}

bool thresholds_parse_factor(void *target, const char *value, struct error *error)
{
    return thresholds_parse_number(target, value, error) &&
           (*(double *)target > 1 || error_set(error, "'%s' is not a factor above 1", value));
}
