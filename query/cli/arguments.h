/* A command's arguments, and the help that describes them. */
#ifndef GRIDLOG_QUERY_CLI_ARGUMENTS_H
#define GRIDLOG_QUERY_CLI_ARGUMENTS_H

#include "query/cli/command.h"

/*
 * Fills in the request, format and operands for invocation->command; argv[0] is its name.
 * False on wrong usage, with the format still set.
 */
MUST_CHECK bool arguments_parse(struct invocation *invocation, int argc, char **argv,
                                struct error *error);

/* Whether this word is a flag of every command, and takes the next word as its value. */
bool arguments_takes_value(const char *word);

void arguments_print_help(const struct command *command);

#endif
