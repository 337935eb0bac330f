/* Lists the API's queries, called reads; the commands' flags and HTTP routes come from this. */
#ifndef GRIDLOG_QUERY_API_READS_H
#define GRIDLOG_QUERY_API_READS_H

#include "query/api/request.h"

#define API_PREFIX "/api/v1/"
#define API_MOST_REQUEST_BYTES (16 << 10)

/* This parameter carries the client's configured cluster, which counts without --cluster. */
#define API_HOME "home"

/* A flag of a command, or a parameter of a read. A list of them ends in one without a name. */
struct flag {
    const char *name;
    const char *value; /* its placeholder in the help; NULL if it takes none */
    const char *help;
    enum { FLAG_OPTIONAL, FLAG_REQUIRED, FLAG_REPLACES_OPERAND } use;
    char letter;       /* on the command line, its short form, if any */
    const char *alias; /* and another name, which Slurm's commands have for it */
};

/* clang-format off */
#define HOSTS_FLAG {"hosts", "LIST", "only these hosts, as in 'n[001-064]'", .letter = 'w'}
/* clang-format on */

/* NULL if the request is refused. A reply is valid only if store_check passes afterwards. */
typedef json_object *read_function(struct store *store, const struct request *request,
                                   struct error *error);

struct api_read {
    const char *name;
    read_function *answer;
    const struct flag *parameters; /* besides `cluster` and `now`, which all take */
    bool takes_operand;            /* as the parameter `operand`, and the end of its route */
    bool is_for_administrators;
};

/* X(NAME) stands for read_NAME and api_NAME in this folder, and command_NAME in cli/commands. */
#define READS(X) \
    X(stats) \
    X(series) \
    X(nodes) X(usage) X(jobs) X(job) X(advise) X(waste) X(report) X(top) X(hosts) X(doctor)

#define READ_DECLARATION(name) \
    read_function read_##name; \
    extern const struct api_read api_##name;
READS(READ_DECLARATION)

struct health_report;
struct health_problem;

/* An entry of the doctor's `problems`. */
json_object *doctor_describe_problem(const struct health_problem *problem);

/* The report that read_doctor gives as JSON. Release it with health_free, also after a failure. */
MUST_CHECK bool doctor_check(struct store *store, const struct request *request,
                             struct health_report *health, struct error *error);

/* The read's parameter of that name, or NULL. */
const struct flag *reads_find_parameter(const struct api_read *read, const char *name);

/* Answers from a store that was just opened, and closes it. A NULL store has set the error. */
json_object *reads_answer(read_function *answer, struct store *store, struct request *request,
                          struct error *error);

#endif
