#include "rsyslog-module/ship/options.h"

#include <stdlib.h>

#include "lib/base/clock.h"
#include "lib/base/log.h"
#include "lib/base/memory.h"
#include "lib/base/options.h"
#include "lib/base/times.h"

enum {
    OPT_CONFIG,
    OPT_CENTRE,
    OPT_SPOOL,
    OPT_SIZE,
    OPT_RAW,
    OPT_RESEND,
    OPT_START,
    OPT_END,
    OPT_CAP
};

static const struct option_spec specs[] = {
    [OPT_CONFIG] = {OPTION("config", "FILE",
                           "the config; else $GRIDLOG_CONFIG, else " CONFIG_DEFAULT_PATH),
                    .letter = 'c'},
    [OPT_CENTRE] = {OPTION("centre", "HOST:PORT",
                           "instead of the config's [ship] centre; several with commas")},
    [OPT_SPOOL] = {OPTION("spool", "DIR", "instead of the config's [ship] spool")},
    [OPT_SIZE] = {OPTION("spool-size", "SIZE", "instead of the config's [ship] spool_size")},
    [OPT_RAW] = {OPTION("raw", "FILE", "instead of the config's [ship] raw")},
    [OPT_RESEND] = {OPTION("resend", NULL, "send again the lines from --start to --end, and end")},
    [OPT_START] = {OPTION("start", "TIME", "ISO-8601, a date, or like now-2h")},
    [OPT_END] = {OPTION("end", "TIME", "the same; all of that second counts")},
    [OPT_CAP] = {OPTION("cap", "FILE", "rotate this raw file, and end; rsyslog runs this")},
    {OPTION_HELP("show this help")},
    {OPTION_VERSION("show the version"), .letter = 'V'},
};

static const struct program program = {
    .name = "gridlog-ship",
    .version = PACKAGE_VERSION,
    .usage =
        "Usage: gridlog-ship [OPTION]...\n"
        "       gridlog-ship [OPTION]... --resend --start TIME --end TIME [FILE]...\n"
        "       gridlog-ship [OPTION]... --cap FILE\n"
        "Spool the syslog lines on standard input, and ship them to a centre; rsyslog's omprog\n"
        "runs this. Or send a period's lines again, from the spool and the raw files, or from "
        "FILE.\n",
    .options = specs,
    .option_count = COUNT_OF(specs),
    .operands = OPERANDS_FILES,
};

static _Noreturn void refuse_flag(int flag, const struct error *error)
{
    options_usage_error(&program, "--%s: %s", specs[flag].name, error->message);
}

static void read_period(struct resend *resend, const char **given)
{
    const int64_t now = clock_wall_ms();
    struct error error;

    if (given[OPT_START] == NULL || given[OPT_END] == NULL)
        options_usage_error(&program, "--resend needs --start and --end");
    if (!time_parse_from(given[OPT_START], now, &resend->start, &error))
        refuse_flag(OPT_START, &error);
    if (!time_parse_from(given[OPT_END], now, &resend->end, &error))
        refuse_flag(OPT_END, &error);
    if (resend->end < resend->start)
        options_usage_error(&program, "--end is before --start");
    resend->end += SECOND_MS - 1 - resend->end % SECOND_MS;
}

static void override(struct config *config, const char **given, int flag, const char *key)
{
    struct error error;

    if (given[flag] != NULL && !config_set(config, "ship", key, given[flag], &error))
        refuse_flag(flag, &error);
}

/* With the flags that say where this shipper's lines are and go. */
static char *describe_command(const char **given)
{
    static const int flags[] = {OPT_CONFIG, OPT_CENTRE, OPT_SPOOL, OPT_RAW};
    char *command = memory_copy_text("gridlog-ship");

    for (size_t i = 0; i < COUNT_OF(flags); i++) {
        if (given[flags[i]] != NULL) {
            char *longer =
                memory_printf("%s --%s %s", command, specs[flags[i]].name, given[flags[i]]);

            free(command);
            command = longer;
        }
    }
    return command;
}

void ship_options_parse(struct ship_options *options, int argc, char **argv)
{
    const char *given[COUNT_OF(specs)];
    char **files = options_parse(&program, argc, argv, given);
    struct error error;

    options->command = describe_command(given);
    options->capped = given[OPT_CAP];
    options->resends = given[OPT_RESEND] != NULL;
    options->resend = (struct resend){.files = files, .file_count = (size_t)(argv + argc - files)};
    if (options->resends && options->capped != NULL)
        options_usage_error(&program, "--cap does not go with --resend");
    if (options->resends)
        read_period(&options->resend, given);
    else if (*files != NULL || given[OPT_START] != NULL || given[OPT_END] != NULL)
        options_usage_error(&program, "--start, --end and files go with --resend");
    if (given[OPT_CENTRE] != NULL &&
        !route_parse_centres(&options->route, given[OPT_CENTRE], &error))
        refuse_flag(OPT_CENTRE, &error);

    if (config_load(&options->config, given[OPT_CONFIG], "ship tls", &error)) {
        override(&options->config, given, OPT_CENTRE, "centre");
        override(&options->config, given, OPT_SPOOL, "spool");
        override(&options->config, given, OPT_SIZE, "spool_size");
        override(&options->config, given, OPT_RAW, "raw");
        if (options->capped != NULL || route_configure(&options->route, &options->config, &error))
            return;
    }
    log_say("%s", error.message);

    /* rsyslog stops writing a file that is not rotated, so that goes on with what was read. */
    if (options->capped == NULL)
        exit(EXIT_FAILURE);
}
