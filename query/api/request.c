#include "query/api/request.h"

#include <stdio.h>
#include <string.h>
#include <strings.h>

#include "lib/base/number.h"
#include "lib/base/times.h"

const char *request_next(const struct request *request, const char *name, size_t *position)
{
    while (*position < request->parameters.count) {
        const struct parameter *parameter = &request->parameters.items[(*position)++];

        if (strcmp(parameter->name, name) == 0)
            return parameter->value;
    }
    return NULL;
}

const char *request_text(const struct request *request, const char *name)
{
    const char *last = NULL;
    size_t position = 0;

    for (const char *value; (value = request_next(request, name, &position)) != NULL;)
        last = value;
    return last;
}

bool request_blame(const char *name, struct error *error)
{
    error->code = ERROR_BAD_REQUEST;
    return error_wrap(error, "--%s", name);
}

bool request_time(const struct request *request, const char *name, int64_t *ms, struct error *error)
{
    const char *text = request_text(request, name);

    return text == NULL || time_parse_from(text, request->now, ms, error) ||
           request_blame(name, error);
}

bool request_duration(const struct request *request, const char *name, int64_t *ms,
                      struct error *error)
{
    const char *text = request_text(request, name);

    return text == NULL || duration_parse(text, ms, error) || request_blame(name, error);
}

bool request_count(const struct request *request, const char *name, int64_t *count,
                   struct error *error)
{
    const char *text = request_text(request, name);

    return text == NULL || number_parse(text, 0, count) ||
           request_refuse(error, "--%s: '%s' is not a whole number", name, text);
}

bool request_choice(const struct request *request, const char *name, const char *const *choices,
                    int *choice, struct error *error)
{
    const char *text = request_text(request, name);
    char list[sizeof error->message / 2] = "";

    if (text == NULL)
        return true;
    for (int i = 0; choices[i] != NULL; i++) {
        const size_t used = strlen(list);

        if (strcasecmp(text, choices[i]) == 0) {
            *choice = i;
            return true;
        }
        snprintf(list + used, sizeof list - used, "%s%s", i > 0 ? ", " : "", choices[i]);
    }
    return request_refuse(error, "--%s: '%s' is not one of %s", name, text, list);
}
