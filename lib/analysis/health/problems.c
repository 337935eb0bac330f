#include "lib/analysis/health/problems.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "lib/base/memory.h"

static const char *const statuses[] = {"ok", "warning", "critical"};

void problems_begin(json_object *reply)
{
    reply_put(reply, "status", reply_text(statuses[SEVERITY_OK]));
    reply_put(reply, "problems", reply_array());
}

enum severity problems_worst(json_object *reply)
{
    const char *status = reply_get_text(reply, "status");
    enum severity severity = SEVERITY_OK;

    while (severity < SEVERITY_UNKNOWN &&
           (status == NULL || strcmp(status, statuses[severity]) != 0))
        severity++;
    return severity;
}

PRINTF_LIKE(3, 0)
static void put_printed(json_object *object, const char *key, const char *format, va_list arguments)
{
    char *text;

    if (vasprintf(&text, format, arguments) < 0)
        text = NULL;
    reply_put(object, key, reply_text(memory_check(text)));
    free(text);
}

json_object *problems_add(json_object *reply, enum severity severity, const char *check,
                          const char *cluster, const char *hosts, const char *format, ...)
{
    json_object *problem = reply_append(reply_get(reply, "problems"), reply_object());
    va_list arguments;

    if (severity > problems_worst(reply))
        reply_put(reply, "status", reply_text(statuses[severity]));
    reply_put(problem, "severity",
              reply_text(severity == SEVERITY_OK ? "note" : statuses[severity]));
    reply_put(problem, "check", reply_text(check));
    reply_put(problem, "cluster", reply_text(cluster));
    reply_put(problem, "hosts", reply_text(hosts));
    va_start(arguments, format);
    put_printed(problem, "text", format, arguments);
    va_end(arguments);
    return problem;
}

void problems_remedy(json_object *problem, const char *format, ...)
{
    va_list arguments;

    va_start(arguments, format);
    put_printed(problem, "remedy", format, arguments);
    va_end(arguments);
}
