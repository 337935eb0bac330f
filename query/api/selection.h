/* The options that select jobs, which every read about several jobs shares. */
#ifndef GRIDLOG_QUERY_API_SELECTION_H
#define GRIDLOG_QUERY_API_SELECTION_H

#include "lib/analysis/lists/job_list.h"
#include "query/api/reads.h"

/* For a read's parameters, with its help for --start and --end. */
/* clang-format off */
#define SELECTION_FLAGS(start_help, end_help) \
    {"user", "LIST", "only these users' jobs", .letter = 'u', .alias = "users"}, \
    {"me", NULL, .help = "only your own"}, \
    {"account", "LIST", "only these accounts'", .letter = 'A', .alias = "accounts"}, \
    {"partition", "LIST", "only in these partitions", .letter = 'p'}, \
    {"qos", "LIST", "only with these qualities of service", .letter = 'q'}, \
    {"jobs", "LIST", "only these jobs, as in 123,124_7", .letter = 'j'}, \
    {"state", "LIST", "only in these states, as in failed,timeout", .letter = 's', \
     .alias = "states"}, \
    {"hosts", "LIST", "only those that ran on one of these hosts", .letter = 'w', \
     .alias = "nodelist"}, \
    {"name", "LIST", .help = "only those so named, as in 'md-*'"}, \
    {"application", "LIST", .help = "only those that ran one of these"}, \
    {"finding", "LIST", .help = "only with one of these findings, or with any"}, \
    {"start", "TIME", start_help, .letter = 'S', .alias = "starttime"}, \
    {"end", "TIME", end_help, .letter = 'E', .alias = "endtime"}
/* clang-format on */

/* The filter's `from` and `to` are the defaults. Free it, also after a failure. */
MUST_CHECK bool selection_read(const struct request *request, struct job_filter *filter,
                               struct error *error);

/*
 * Puts `partial`, and `unknown`: the values that no job has which the caller may see. The command
 * tells of those on standard error. `has_match` spares some of the looking.
 */
void selection_describe(const struct analysis_scope *scope, const struct request *request,
                        bool has_match, json_object *reply);

/* Adds to `unknown` the names of --hosts that are not among these, if any. Every caller may know.
 */
void selection_put_unknown_hosts(const struct request *request, const grid_hosts *hosts,
                                 json_object *reply);

/* What an entry of `unknown` refers to in the request. Free it. */
char *selection_find_unknown(const struct request *request, json_object *entry);

#endif
