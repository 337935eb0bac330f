/* A command of the query tool: a file in commands/, and a row of the table in main.c. */
#ifndef GRIDLOG_QUERY_CLI_COMMAND_H
#define GRIDLOG_QUERY_CLI_COMMAND_H

#include "lib/config/config.h"
#include "query/api/reads.h"

enum format { FORMAT_TABLE, FORMAT_JSON, FORMAT_CSV };

struct flag {
    const char *name;
    const char *value; /* its placeholder in the help; NULL if it takes none */
    const char *help;
    bool is_required;
};

/* clang-format off */
#define AXIS_FLAGS \
    {"start", "TIME", "the start of the range, such as now-2h", true}, \
    {"end", "TIME", "the end of the range, such as now", true}, \
    {"bucket", "DURATION", "the width of a bucket, such as 5m", true}
/* clang-format on */

struct invocation {
    const struct command *command;
    struct config config;
    struct request request; /* every flag, by its name */
    const char *db;
    const char *server; /* if it is not NULL, reads go there */
    enum format format;
    char *const *operands;
    size_t operand_count;
    const struct command *const *commands; /* all that there are */
    size_t command_count;
};

struct command {
    const char *name;
    const char *summary;
    const struct flag *flags;     /* its own, ending in one without a name */
    const char *operand;          /* its placeholder; NULL if the command takes none */
    const char *optional_operand; /* the same for a second, which it may have */
    bool takes_many;
    const char *instead_of_operand; /* flags with which it takes none, with blanks between */

    /* The read that answers it, with any operand as the parameter `operand`. The API offers it. */
    read_function *read;
    const char *own_flags; /* those that only `run` heeds, with blanks between */
    bool is_for_administrators;
    bool asks_server; /* though it has no read */

    /* Optional: runs in place of that read. NULL is a failure, and so is a reply marked as one. */
    json_object *(*run)(struct invocation *invocation, struct error *error);

    /* Prints a reply as a table or as CSV. */
    void (*show)(json_object *reply, enum format format);

    /* Optional: the status of a reply, or with NULL of a failure, in place of 0 and 1. */
    int (*exit_status)(json_object *reply);
};

/* Answers from the server, or a fresh snapshot of the store, as of --now or else the present. */
json_object *command_read(struct invocation *invocation, read_function *read, struct error *error);

/* Whether a flag was given with which the command takes no operand. */
bool command_waives_operand(const struct invocation *invocation);

/* The flag of that name if it is a parameter of the command's read, else NULL. */
const struct flag *command_find_parameter(const struct command *command, const char *name);

/* Prints a reply in the invocation's format. */
void command_print(const struct invocation *invocation, json_object *reply);

extern const struct command command_db;
extern const struct command command_doctor;
extern const struct command command_hosts;
extern const struct command command_import;
extern const struct command command_job;
extern const struct command command_jobs;
extern const struct command command_load;
extern const struct command command_nodes;
extern const struct command command_series;
extern const struct command command_serve;
extern const struct command command_simulate;
extern const struct command command_stats;
extern const struct command command_token;
extern const struct command command_usage;
extern const struct command command_waste;
extern const struct command command_watch;

#endif
