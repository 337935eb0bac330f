/* The mail and the event of a weekly digest, for a user, an account or a cluster. */
#ifndef GRIDLOG_QUERY_NOTIFY_DIGEST_TEXT_H
#define GRIDLOG_QUERY_NOTIFY_DIGEST_TEXT_H

#include "query/notify/week.h"

enum digest_type { DIGEST_OF_USER, DIGEST_OF_ACCOUNT, DIGEST_OF_CLUSTER };

extern const char *const digest_type_names[];

struct digest {
    const struct config *config;
    const struct week *week;
    enum digest_type type;
    const char *name;
    struct job_filter *filter;
    struct week_waste waste;
};

/* One line, for the subject. Free it. */
char *digest_summarize(const struct digest *digest);

struct document *digest_write(const struct digest *digest);
void digest_describe(const struct digest *digest, json_object *event);

#endif
