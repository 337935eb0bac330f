#include "query/cli/arguments.h"

#include <getopt.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "lib/base/text.h"

#define MAX_FLAGS 48

/* getopt_long takes an ambiguous abbreviation unless the options' values differ. */
#define FIRST_FLAG 256

static const struct flag common_flags[] = {
    {.name = "db", .value = "PATH", .help = "the store; else GRIDLOG_DB, else the config's"},
    {.name = "server", .value = "URL", .help = "ask a server instead; else GRIDLOG_SERVER"},
    {"config", "FILE", "the config; else GRIDLOG_CONFIG", .letter = 'c'},
    {.name = "cluster", .value = "NAME", .help = "the cluster"},
    {.name = "now", .value = "TIME", .help = "answer as of this time"},
    {.name = "json", .help = "print JSON"},
    {.name = "csv", .help = "print CSV"},
    {.name = "help", .help = "print this help", .letter = 'h'},
    {0},
};

/* All of a command's flags: its read's parameters, its own, and the common ones. */
struct flag_list {
    struct flag items[MAX_FLAGS];
    int count;
};

static struct flag_list list_flags(const struct command *command)
{
    const struct flag *const parts[] = {command->read != NULL ? command->read->parameters : NULL,
                                        command->flags, common_flags};
    struct flag_list flags = {0};

    for (size_t i = 0; i < COUNT_OF(parts); i++) {
        for (const struct flag *flag = parts[i];
             flag != NULL && flag->name != NULL && flags.count < MAX_FLAGS; flag++)
            flags.items[flags.count++] = *flag;
    }
    return flags;
}

/* `found` is what getopt_long returned. */
static const char *name_flag(const struct flag_list *flags, int found)
{
    for (int i = 0; i < flags->count && found < FIRST_FLAG; i++)
        found = flags->items[i].letter == found ? FIRST_FLAG + i : found;
    return flags->items[found - FIRST_FLAG].name;
}

static bool read_flags(struct invocation *invocation, int argc, char **argv, struct error *error)
{
    struct option options[2 * MAX_FLAGS + 1] = {0};
    char letters[2 * MAX_FLAGS + 2] = ":";
    const struct flag_list flags = list_flags(invocation->command);
    struct option *option = options;
    bool right = true;

    for (int i = 0; i < flags.count; i++) {
        const struct flag *flag = &flags.items[i];

        *option++ = (struct option){flag->name, flag->value != NULL, NULL, FIRST_FLAG + i};
        if (flag->alias != NULL)
            *option++ = (struct option){flag->alias, flag->value != NULL, NULL, FIRST_FLAG + i};
        if (flag->letter != '\0')
            sprintf(strchr(letters, '\0'), "%c%s", flag->letter, flag->value != NULL ? ":" : "");
    }
    for (int found; (found = getopt_long(argc, argv, letters, options, NULL)) != -1;) {
        if (found == ':' && right) {
            right = error_set(error, "%s needs a value", argv[optind - 1]);
        } else if (found == '?' && right) {
            right = optopt > 0 && optopt < FIRST_FLAG
                        ? error_set(error, "-%c is not one of its options", optopt)
                        : error_set(error, "%s is not one of its options", argv[optind - 1]);
        } else if (found != ':' && found != '?') {
            VECTOR_PUSH(&invocation->request.parameters,
                        (struct parameter){name_flag(&flags, found), text_or_empty(optarg)});
        }
    }
    return right;
}

static bool check_required(const struct invocation *invocation, struct error *error)
{
    const struct command *command = invocation->command;
    const struct flag_list flags = list_flags(command);
    bool needs_operand = command->operand != NULL;

    for (const struct flag *flag = flags.items; flag < VECTOR_END(&flags); flag++) {
        const bool is_given = request_text(&invocation->request, flag->name) != NULL;

        if (flag->use == FLAG_REQUIRED && !is_given)
            return error_set(error, "it needs --%s %s: %s", flag->name, flag->value, flag->help);
        needs_operand &= flag->use != FLAG_REPLACES_OPERAND || !is_given;
    }

    const size_t most = command->takes_many
                            ? SIZE_MAX
                            : (size_t)needs_operand + (command->optional_operand != NULL);
    if (needs_operand && invocation->operand_count == 0 && !invocation->is_in_job)
        return error_set(error, "it needs the argument %s%s", command->operand,
                         command->run_in_job != NULL ? ", since SLURM_JOB_ID is not set" : "");
    if (invocation->operand_count > most)
        return error_set(error, "the argument '%s' is one too many", invocation->operands[most]);
    return true;
}

bool arguments_parse(struct invocation *invocation, int argc, char **argv, struct error *error)
{
    struct request *request = &invocation->request;
    const bool right = read_flags(invocation, argc, argv, error);
    const bool json = request_text(request, "json") != NULL;
    const bool csv = request_text(request, "csv") != NULL;

    invocation->format = json ? FORMAT_JSON : csv ? FORMAT_CSV : FORMAT_TABLE;
    invocation->operands = argv + optind;
    invocation->operand_count = (size_t)(argc - optind);
    invocation->is_in_job = optind == argc && invocation->command->run_in_job != NULL &&
                            *text_or_empty(getenv("SLURM_JOB_ID")) != '\0';
    if (optind < argc)
        VECTOR_PUSH(&request->parameters, (struct parameter){"operand", argv[optind]});
    if (right && json && csv)
        return error_set(error, "choose one of --json and --csv");
    return right && (request_text(request, "help") != NULL || check_required(invocation, error));
}

bool arguments_takes_value(const char *word)
{
    for (const struct flag *flag = common_flags; flag->name != NULL; flag++) {
        if (strncmp(word, "--", 2) == 0 && strcmp(word + 2, flag->name) == 0)
            return flag->value != NULL;
    }
    return strcmp(word, "-c") == 0;
}

void arguments_print_help(const struct command *command)
{
    const struct flag_list flags = list_flags(command);

    printf("Usage: gridlog %s", command->name);
    for (const struct flag *flag = flags.items; flag < VECTOR_END(&flags); flag++) {
        if (flag->use == FLAG_REQUIRED)
            printf(" --%s %s", flag->name, flag->value);
    }
    printf(" [OPTION...]%s%s%s", command->operand != NULL ? " " : "",
           text_or_empty(command->operand), command->takes_many ? "..." : "");
    if (command->optional_operand != NULL)
        printf(" [%s]", command->optional_operand);
    printf("\n%s.\n\n", command->summary);
    for (const struct flag *flag = flags.items; flag < VECTOR_END(&flags); flag++) {
        int used = printf("  --%s", flag->name);

        used += flag->letter != '\0' ? printf(", -%c", flag->letter) : 0;
        printf(" %-*s %s\n", 22 - used, text_or_empty(flag->value), flag->help);
    }
    puts("\nA TIME is ISO-8601, a date, or like now-2h, today or 10:00. A DURATION is seconds, or "
         "like 5m.");
}
