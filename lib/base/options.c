#include "lib/base/options.h"

#include <assert.h>
#include <getopt.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "lib/base/log.h"
#include "lib/base/number.h"
#include "lib/base/text.h"

/* getopt_long returns this plus the row for a long option, and the letter for a short one. */
#define FIRST_LONG 256

/* Two blanks follow the longest option that has a value. A longer one gets a line of its own. */
static int find_help_column(const struct program *program)
{
    size_t column = 0;

    for (size_t i = 0; i < program->option_count; i++) {
        const struct option_spec *option = &program->options[i];

        if (option->value != NULL && strlen(option->name) + strlen(option->value) > column)
            column = strlen(option->name) + strlen(option->value);
    }
    return (int)(column + strlen("  -c, --   "));
}

static void print_option(const struct option_spec *option, int column)
{
    fputs(text_or_empty(option->heading), stdout);

    int used = option->letter != '\0' ? printf("  -%c, --%s", option->letter, option->name)
                                      : printf("      --%s", option->name);
    if (option->value != NULL)
        used += printf(" %s", option->value);
    if (used + 2 > column) {
        putchar('\n');
        used = 0;
    }
    printf("%*s", column - used, "");
    for (const char *each = option->help; *each != '\0'; each++)
        printf("%c%*s", *each, *each == '\n' ? column : 0, "");
    putchar('\n');
}

static _Noreturn void show_and_exit(const struct program *program, const struct option_spec *option)
{
    if (option->action == OPTION_SHOW_VERSION) {
        printf("%s %s\n", program->name, program->version);
    } else {
        printf("%s\n", program->usage);
        for (size_t i = 0; i < program->option_count; i++)
            print_option(&program->options[i], find_help_column(program));
        if (program->epilogue != NULL)
            printf("\n%s\n", program->epilogue);
    }
    exit(log_finish(EXIT_SUCCESS));
}

void options_usage_error(const struct program *program, const char *format, ...)
{
    struct error error;

    TEXT_FORMAT_INTO(error.message, format);
    log_say("%s; see %s --help", error.message, program->name);
    exit(EXIT_USAGE);
}

/* `found` is what getopt_long returned. */
static size_t find_row(const struct program *program, int found, char **argv)
{
    if (found >= FIRST_LONG)
        return (size_t)(found - FIRST_LONG);
    for (size_t i = 0; i < program->option_count; i++) {
        if (program->options[i].letter == found)
            return i;
    }
    if (found == ':')
        options_usage_error(program, "%s needs a value", argv[optind - 1]);

    const char letter[] = {'-', (char)optopt, '\0'};
    const char *word = optopt != 0 && optopt < FIRST_LONG ? letter : argv[optind - 1];
    if (program->command != 0)
        options_usage_error(program, "%s has no option %.100s", argv[0], word);
    options_usage_error(program, "there is no option %.100s", word);
}

char **options_parse(const struct program *program, int argc, char **argv, const char **given)
{
    struct option longs[OPTIONS_MAX + 1] = {0};
    char letters[sizeof "+:" + (size_t)2 * OPTIONS_MAX] = {0};
    char *letter = stpcpy(letters, program->operands == OPERANDS_COMMAND ? "+:" : ":");
    size_t count = 0;

    assert(program->option_count <= OPTIONS_MAX);
    for (size_t i = 0; i < program->option_count; i++) {
        const struct option_spec *option = &program->options[i];

        given[i] = NULL;
        if (option->commands != 0 && (option->commands & program->command) == 0)
            continue;
        longs[count++] =
            (struct option){option->name, option->value != NULL, NULL, FIRST_LONG + (int)i};
        if (option->letter != '\0')
            letter += sprintf(letter, "%c%s", option->letter, option->value != NULL ? ":" : "");
    }
    for (int found; (found = getopt_long(argc, argv, letters, longs, NULL)) != -1;) {
        const size_t row = find_row(program, found, argv);

        if (program->options[row].action != OPTION_STORE)
            show_and_exit(program, &program->options[row]);
        given[row] = text_or_empty(optarg);
    }
    if (program->operands == OPERANDS_NONE && optind < argc)
        options_usage_error(program, "'%.100s' is not an option", argv[optind]);
    return argv + optind;
}

int64_t options_count(const struct program *program, const char *text)
{
    int64_t count = 0;

    if (text != NULL && (!number_parse(text, 0, &count) || count == 0))
        options_usage_error(program, "--count: '%.100s' is not a whole number above 0", text);
    return count;
}
