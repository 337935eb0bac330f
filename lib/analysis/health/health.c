/* Builds the health report: its texts and problems, and the order of the store's checks. */
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

#include "lib/analysis/health/check.h"

const char *const health_status_names[] = {"ok", "warning", "critical"};

const char *health_text(struct health_report *health, const char *format, ...)
{
    va_list arguments;
    char *text;

    va_start(arguments, format);
    const int length = vasprintf(&text, format, arguments);
    va_end(arguments);
    VECTOR_PUSH(&health->texts, memory_check(length >= 0 ? text : NULL));
    return text;
}

struct health_problem *health_add(struct health_report *health, enum severity severity,
                                  const char *check, const char *text, const char *remedy)
{
    health->status = severity > health->status ? severity : health->status;
    VECTOR_PUSH(&health->problems,
                (struct health_problem){severity, check, .text = text, .remedy = remedy});
    return &health->problems.items[health->problems.count - 1];
}

void health_add_for_host(const struct check_context *context, enum severity severity,
                         const char *check, const char *text, const char *remedy)
{
    struct health_problem *problem = health_add(context->health, severity, check, text, remedy);

    problem->cluster = context->cluster;
    problem->hosts = context->entry->name;
}

void health_check_store(struct health_report *health, struct store *store,
                        const grid_clusters *clusters, health_selector *selects,
                        const void *selection)
{
    struct check_context context = {.store = store,
                                    .health = health,
                                    .selects = selects,
                                    .selection = selection,
                                    .start = health->start,
                                    .now = health->now,
                                    .present = number_max(health->now, clock_wall_ms())};

    hosts_check(context, clusters);
    intake_check(&context, clusters);
    rejected_check(&context);
}

void health_free(struct health_report *health)
{
    for (size_t i = 0; i < health->texts.count; i++)
        free(health->texts.items[i]);
    free((void *)health->texts.items);
    free(health->problems.items);
    free(health->hosts.items);
    free(health->holes.items);
    free(health->breaks.items);
    free(health->rejected.items);
    free(health->disks.items);
    free(health->certificates.items);
}
