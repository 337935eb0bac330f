/* What a command of `gridlog` consists of, the list of them, and one invocation of a command. */
#ifndef GRIDLOG_QUERY_CLI_COMMAND_H
#define GRIDLOG_QUERY_CLI_COMMAND_H

#include "query/api/reads.h"
#include "query/api/reply_writer.h"

enum format { FORMAT_TABLE, FORMAT_JSON, FORMAT_CSV };

struct invocation {
    const struct command *command;
    struct config config;
    struct request request; /* every flag, by its name */
    const char *db;
    const char *server; /* if it is not NULL, reads go there */
    enum format format;
    char *const *operands;
    size_t operand_count;
    struct reply_writer writer;
    bool has_printed_rows; /* of a reply that is not whole yet */
    bool is_in_job;        /* see run_in_job; it must then neither fail the job nor hold it up */
};

struct command {
    const char *name;
    const char *summary;
    const struct api_read *read;  /* answers it, here or at a server; its parameters are flags */
    const struct flag *flags;     /* further flags, which only `run` uses */
    const char *operand;          /* its placeholder; NULL if the command takes none */
    const char *optional_operand; /* the same for a second, which it may have */
    bool takes_many;              /* with a read and no `run`: each is answered in turn */

    const char *settings;       /* the config's sections and keys that it needs without a server */
    bool is_client;             /* it takes --server without a read, and always needs `settings` */
    bool reports_config_faults; /* so it runs despite them */

    /* Optional: adds the parameters that its format needs to the request. */
    void (*complete)(struct invocation *invocation);

    /* Optional: runs in place of the read. NULL is a failure, and so is a reply marked as one. */
    json_object *(*run)(struct invocation *invocation, struct error *error);

    /* Optional: the same without its operand, which it then needs only outside a Slurm job. */
    json_object *(*run_in_job)(struct invocation *invocation, struct error *error);

    /* Optional: prints a reply as a table or as CSV. */
    void (*show)(json_object *reply, enum format format);

    /* Optional: the status of a reply, or with NULL of a failure, in place of 0 and 1. */
    int (*exit_status)(json_object *reply);
};

/* In the order of the help: a command for each read, and then the others. */
#define COMMANDS(X) \
    READS(X) X(load) X(import) X(db) X(simulate) X(serve) X(watch) X(token) X(notify) X(digest)

#define COMMAND_DECLARATION(name) extern const struct command command_##name;
COMMANDS(COMMAND_DECLARATION)

/* Answers from a fresh snapshot of the store, as of --now or else the present. */
json_object *command_read_store(struct invocation *invocation, read_function *answer,
                                struct error *error);

json_object *command_ask_server(const struct invocation *invocation, const struct api_read *read,
                                const char *method, struct error *error);

/* Asks the server if there is one, and else the store. */
json_object *command_read(struct invocation *invocation, const struct api_read *read,
                          struct error *error);

/* Answers the command's read for each operand. It prints all but the end of what it returns. */
json_object *command_answer(struct invocation *invocation, struct error *error);

/* Prints a reply, or what is left of it, in the invocation's format. */
void command_print(struct invocation *invocation, json_object *reply);

/* Prints a failure where the format has a place for one, and spoils the rows printed so far. */
void command_print_failure(struct invocation *invocation, const struct error *error);

#endif
