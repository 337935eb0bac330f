/* Command-line parsing from one table, which also gives --help, --version and usage errors. */
#ifndef GRIDLOG_BASE_OPTIONS_H
#define GRIDLOG_BASE_OPTIONS_H

#include <stddef.h>
#include <stdint.h>

#include "lib/base/error.h"

#define OPTIONS_MAX 32

struct option_spec {
    const char *name;
    const char *value; /* its placeholder in the help; NULL if it takes none */
    const char *help;
    const char *heading; /* printed above it in the help */
    char letter;         /* its short form, if any */
    unsigned commands;   /* the subcommands that take it, as bits; 0: all */
    enum { OPTION_STORE, OPTION_SHOW_HELP, OPTION_SHOW_VERSION } action;
};

/* The start of a row. Other members may follow by name. */
#define OPTION(long_name, placeholder, text) .name = long_name, .value = placeholder, .help = text
#define OPTION_HELP(text) OPTION("help", NULL, text), .letter = 'h', .action = OPTION_SHOW_HELP
#define OPTION_VERSION(text) OPTION("version", NULL, text), .action = OPTION_SHOW_VERSION

enum operands {
    OPERANDS_NONE,
    OPERANDS_FILES,   /* options may follow them */
    OPERANDS_COMMAND, /* the first one ends the options */
};

struct program {
    const char *name;
    const char *version;
    const char *usage;    /* the help above the options */
    const char *epilogue; /* and below them; may be NULL */
    const struct option_spec *options;
    size_t option_count;
    enum operands operands;
    unsigned command; /* the bit of the subcommand in argv[0]; 0 if there is none */
};

/*
 * Sets given[i] to the last value of options[i], or "" if it takes none, or NULL if it is absent.
 * Returns the operands, which end with NULL. It exits after --help, --version or wrong usage.
 */
char **options_parse(const struct program *program, int argc, char **argv, const char **given);

/* Logs "MESSAGE; see PROGRAM --help", and exits with EXIT_USAGE. */
_Noreturn void options_usage_error(const struct program *program, const char *format, ...)
    PRINTF_LIKE(2, 3);

/* The value of --count, or 0 for NULL. Anything but a positive number is a usage error. */
int64_t options_count(const struct program *program, const char *text);

#endif
