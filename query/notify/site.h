/* What the config adds to every mail: links to the dashboard, and the site's own words. */
#ifndef GRIDLOG_QUERY_NOTIFY_SITE_H
#define GRIDLOG_QUERY_NOTIFY_SITE_H

#include "lib/config/config.h"
#include "query/notify/document.h"

struct page {
    const char *type; /* job, user and so on */
    const char *name; /* these are optional */
    const char *cluster;
    int64_t submitted; /* of a job's run */
    int64_t from, to;
};

/* NULL if the config has no URL. Free it. */
char *site_url(const struct config *config, struct page page);

/* Below a rule: the site's text and help address. Notes may follow. */
void site_add_footer(const struct config *config, struct document *document);

/* Local, to the minute: "Mon 21 Sep 2026, 14:14 CEST". */
struct excerpt site_time(int64_t ms);

/* Rounded down to its two largest units: "45 s", "20 min", "6 h 14 min", "3 d 4 h". */
struct excerpt site_duration(double seconds);

#endif
