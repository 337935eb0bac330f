/* A request's parameters, from the command line or a URL, and how to parse their values. */
#ifndef GRIDLOG_QUERY_API_REQUEST_H
#define GRIDLOG_QUERY_API_REQUEST_H

#include "lib/config/config.h"
#include "lib/store/read/grid.h"
#include "query/api/reply.h"

struct parameter {
    const char *name;
    const char *value; /* empty for a flag that takes none */
};

/* Takes the rows that a reply's list has so far. The members before the list are complete. */
typedef void row_sink(void *context, json_object *reply, const char *list);

/* It borrows its texts. */
struct request {
    VECTOR(struct parameter) parameters;
    int64_t now;
    const char *configured_cluster;
    const struct thresholds *thresholds;
    const struct report_config *report;
    struct applications *applications; /* while a read is answered */
    size_t most_metric_values;         /* of a node series; 0 for no limit */
    row_sink *sink;                    /* NULL if the reply is wanted whole */
    void *sink_context;

    /* For checks of the centre's own files. NULL if the caller may not know of them. */
    const struct config *centre;
    const char *db;
    bool is_configured_db;       /* `db` is the config's store, to which the archive belongs */
    const struct caller *caller; /* set by the server */
};

/* Both make a bad_request error and return false. The second puts "--NAME: " before a message. */
#define request_refuse(error, ...) error_set_as(error, ERROR_BAD_REQUEST, __VA_ARGS__)
bool request_blame(const char *name, struct error *error);

/*
 * Call it after each row of a list that can be long. Now and then it hands the rows to the sink
 * and drops them. They were read from the store, unless that is NULL.
 */
void request_flush_rows(const struct request *request, struct store *store, json_object *reply,
                        const char *list);

/* The last value of that name, or NULL. */
const char *request_text(const struct request *request, const char *name);

/* The next value of that name from *position, which starts at 0. NULL after the last. */
const char *request_next(const struct request *request, const char *name, size_t *position);

typedef VECTOR(char *) request_words;

/*
 * The words of each value of that name, without blanks around them. Brackets hold a word together.
 * A value that has none gives one that is empty.
 */
request_words request_list(const struct request *request, const char *name, const char *separators);
void request_split(const char *list, const char *separators, request_words *words);
void request_free_words(request_words *words);

/* Whether it is that word in any letter case, also with `-` for `_`. */
bool request_is_word(const char *typed, const char *word);

/* Each leaves its result as it is if the request has no such value. */
MUST_CHECK bool request_time(const struct request *request, const char *name, int64_t *ms,
                             struct error *error);
MUST_CHECK bool request_duration(const struct request *request, const char *name, int64_t *ms,
                                 struct error *error);
MUST_CHECK bool request_count(const struct request *request, const char *name, int64_t *count,
                              struct error *error);

/* The index among `choices`, which end in NULL, in any letter case. */
MUST_CHECK bool request_choice(const struct request *request, const char *name,
                               const char *const *choices, int *choice, struct error *error);

/* The named cluster, else all. Free them, also after a failure. */
MUST_CHECK bool request_clusters(struct store *store, const struct request *request,
                                 grid_clusters *clusters, struct error *error);

/*
 * Begins the reply for the named cluster, else the only one, else the configured one. In a store
 * that has none the id is ABSENT, which reads as a cluster with nothing in it.
 */
json_object *request_cluster(struct store *store, const struct request *request, int64_t *cluster,
                             struct error *error);

/* Puts `partial`: whether the caller may not see all jobs, so that no share of them is known. */
void request_put_partial(struct store *store, int64_t cluster, json_object *reply);

/* The names in --hosts, sorted. */
struct host_filter {
    bool is_set;
    VECTOR(char *) names;
};

MUST_CHECK bool request_hosts(const struct request *request, struct host_filter *filter,
                              struct error *error);
void host_filter_sort(struct host_filter *filter);
bool host_filter_has(const struct host_filter *filter, const char *host);
void host_filter_free(struct host_filter *filter);

#endif
