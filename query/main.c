/* The main of `gridlog`: finds the command, reads the config, runs it and prints the reply. */
#include <errno.h>
#include <locale.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "lib/base/log.h"
#include "query/api/selection.h"
#include "query/cli/arguments.h"
#include "query/cli/format.h"
#include "query/cli/input.h"
#include "query/notify/mail_prog.h"

#define COMMAND_ADDRESS(name) &command_##name,
static const struct command *const commands[] = {COMMANDS(COMMAND_ADDRESS)};

static void print_overview(FILE *out)
{
    fputs("Usage: gridlog COMMAND [OPTION...]\n\n", out);
    for (size_t i = 0; i < COUNT_OF(commands); i++)
        fprintf(out, "  %-8s %s\n", commands[i]->name, commands[i]->summary);
    fputs("\n'gridlog COMMAND --help' lists a command's options. The manual is gridlog(1).\n", out);
}

static const struct command *find_command(const char *name)
{
    for (size_t i = 0; i < COUNT_OF(commands); i++) {
        if (strcmp(commands[i]->name, name) == 0)
            return commands[i];
    }
    return NULL;
}

/* Options may come before the command. Moves it to argv[1]; false if there is none. */
static bool bring_command_forward(int argc, char **argv)
{
    int at = 1;

    while (at < argc && argv[at][0] == '-')
        at += arguments_takes_value(argv[at]) ? 2 : 1;
    if (at >= argc)
        return false;

    char *name = argv[at];
    memmove(argv + 2, argv + 1, (size_t)(at - 1) * sizeof *argv);
    argv[1] = name;
    return true;
}

static const char *from_environment(const char *name)
{
    const char *value = getenv(name);

    return value != NULL && *value != '\0' ? value : NULL;
}

/* Flags come before the environment, and that before the config. */
static bool choose_source(struct invocation *invocation, struct error *error)
{
    const struct command *command = invocation->command;
    const bool can_ask = command->read != NULL || command->is_client;
    const char *db = request_text(&invocation->request, "db");
    const char *server = request_text(&invocation->request, "server");

    if (server != NULL && db != NULL)
        return request_refuse(error, "choose one of --db and --server");
    if (server != NULL && !can_ask)
        return request_refuse(error, "%s does not work through --server; run it at the centre",
                              command->name);
    if (db == NULL && server == NULL) {
        db = from_environment("GRIDLOG_DB");
        server = db == NULL ? from_environment("GRIDLOG_SERVER") : NULL;
    }
    if (db == NULL && server == NULL && *invocation->config.server != '\0')
        server = invocation->config.server;
    invocation->db = db != NULL ? db : invocation->config.db;
    invocation->server = can_ask ? server : NULL;
    return true;
}

static bool require_settings(const struct invocation *invocation, struct error *error)
{
    const struct command *command = invocation->command;
    const struct config *config = &invocation->config;
    const bool has_server = invocation->server != NULL;

    if (command->reports_config_faults)
        return true;
    if (command->settings != NULL && (!has_server || command->is_client) &&
        !config_require(config, command->settings, error))
        return false;
    return config_require(config, "grid store.db store.server", error) &&
           (!has_server ||
            config_require(config, "serve.user serve.authority serve.munge_socket", error));
}

static bool prepare(struct invocation *invocation, struct error *error)
{
    struct request *request = &invocation->request;

    if (!config_read(&invocation->config, request_text(request, "config"), error) ||
        !choose_source(invocation, error) || !require_settings(invocation, error))
        return false;
    config_warn(&invocation->config);
    request->centre = &invocation->config;
    request->db = invocation->db;
    request->is_configured_db = input_is_same_file(invocation->db, invocation->config.db);
    request->configured_cluster = invocation->config.cluster;
    request->thresholds = &invocation->config.findings;
    request->report = &invocation->config.report;
    request->now = clock_wall_ms();
    return request_time(request, "now", &request->now, error);
}

static void tell_of_unknown(const struct request *request, json_object *reply)
{
    json_object *unknown = reply_get(reply, "unknown");

    for (size_t i = 0; i < reply_length(unknown); i++) {
        const char *option = reply_get_text(reply_at(unknown, i), "option");
        char *value = selection_find_unknown(request, reply_at(unknown, i));

        log_say("--%s: '%s' is unknown to the store%s", option, value,
                json_object_get_boolean(reply_get(reply, "partial")) && strcmp(option, "hosts") != 0
                    ? ", among the jobs that you may see"
                    : "");
        free(value);
    }
}

/* Prints the reply, or with NULL the error. Returns the exit status. */
static int finish(struct invocation *invocation, json_object *reply, const struct error *error)
{
    const struct command *command = invocation->command;
    const bool succeeded = json_object_get_boolean(reply_get(reply, "success"));
    const char *message = reply != NULL ? reply_get_text(reply, "message") : error->message;
    const int status = command->exit_status != NULL ? command->exit_status(reply) : !succeeded;

    if (reply != NULL)
        command_print(invocation, reply);
    else
        command_print_failure(invocation, error);
    fflush(stdout);
    tell_of_unknown(&invocation->request, reply);
    if (!succeeded)
        log_say("%s", message);
    json_object_put(reply);
    return invocation->is_in_job ? EXIT_SUCCESS : status;
}

static int invoke(struct invocation *invocation, int argc, char **argv)
{
    const struct command *command = invocation->command;
    json_object *reply = NULL;
    struct error error;

    if (!arguments_parse(invocation, argc, argv, &error)) {
        const struct error cause = error;

        request_refuse(&error, "%s: %s; see 'gridlog %s --help'", command->name, cause.message,
                       command->name);
        finish(invocation, NULL, &error);
        return EXIT_USAGE;
    }
    if (request_text(&invocation->request, "help") != NULL) {
        arguments_print_help(command);
        return EXIT_SUCCESS;
    }
    if (prepare(invocation, &error))
        reply = invocation->is_in_job  ? command->run_in_job(invocation, &error)
                : command->run != NULL ? command->run(invocation, &error)
                                       : command_answer(invocation, &error);
    return finish(invocation, reply, &error);
}

int main(int argc, char **argv)
{
    const char *first = argc > 1 ? argv[1] : "";

    setlocale(LC_CTYPE, "");
    if (strcmp(program_invocation_short_name, "gridlog-mail") == 0)
        return log_finish(mail_prog_main(argc, argv));
    if (strcmp(first, "--version") == 0) {
        puts(PACKAGE_STRING);
        return log_finish(EXIT_SUCCESS);
    }
    if (strcmp(first, "--help") == 0 || strcmp(first, "-h") == 0 || strcmp(first, "help") == 0) {
        print_overview(stdout);
        return log_finish(EXIT_SUCCESS);
    }

    const bool is_named = bring_command_forward(argc, argv);
    struct invocation invocation = {.command = is_named ? find_command(argv[1]) : NULL,
                                    .writer = {stdout, format_can_draw(), ""}};
    if (invocation.command == NULL) {
        if (is_named)
            log_say("'%s' is not a command", argv[1]);
        print_overview(stderr);
        return EXIT_USAGE;
    }

    const int status = invoke(&invocation, argc - 1, argv + 1);
    free(invocation.request.parameters.items);
    return log_finish(status);
}
