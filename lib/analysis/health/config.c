#include "lib/analysis/health/centre.h"

static void report(void *reply, const char *fault)
{
    problems_remedy(problems_add(reply, SEVERITY_WARNING, "config", NULL, NULL, "%s", fault),
                    "Correct the line. Until then, a program that uses the setting cannot start.");
}

void config_check(json_object *reply, const struct config *config)
{
    config_visit_faults(config, report, reply);
}
