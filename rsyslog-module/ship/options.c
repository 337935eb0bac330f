#include "rsyslog-module/ship/options.h"

#include <getopt.h>
#include <stdio.h>
#include <stdlib.h>

#include "lib/base/clock.h"
#include "lib/base/log.h"
#include "lib/base/memory.h"
#include "lib/base/times.h"

static const char help[] =
    "Usage: gridlog-ship [OPTION]...\n"
    "       gridlog-ship [OPTION]... --resend --start TIME --end TIME [FILE]...\n"
    "       gridlog-ship [OPTION]... --cap FILE\n"
    "Spool the syslog lines on standard input, and ship them to a centre; rsyslog's omprog\n"
    "runs this. Or send a period's lines again, from the spool and the raw files, or from FILE.\n"
    "\n"
    "  -c, --config FILE       the config; else $GRIDLOG_CONFIG, else " CONFIG_DEFAULT_PATH "\n"
    "      --centre HOST:PORT  instead of the config's [ship] centre; several with commas\n"
    "      --spool DIR         instead of the config's [ship] spool\n"
    "      --spool-size SIZE   instead of the config's [ship] spool_size\n"
    "      --raw FILE          instead of the config's [ship] raw\n"
    "      --resend            send again the lines from --start to --end, and end\n"
    "      --start TIME        ISO-8601, a date, or like now-2h\n"
    "      --end TIME          the same; all of that second counts\n"
    "      --cap FILE          rotate this raw file, and end; rsyslog runs this\n"
    "  -h, --help              show this help\n"
    "  -V, --version           show the version\n";

enum {
    FLAG_CONFIG,
    FLAG_CENTRE,
    FLAG_SPOOL,
    FLAG_SIZE,
    FLAG_RAW,
    FLAG_START,
    FLAG_END,
    FLAG_RESEND,
    FLAG_CAP,
    FLAGS
};

static const struct option known[] = {
    [FLAG_CONFIG] = {"config", required_argument, NULL, FLAG_CONFIG},
    [FLAG_CENTRE] = {"centre", required_argument, NULL, FLAG_CENTRE},
    [FLAG_SPOOL] = {"spool", required_argument, NULL, FLAG_SPOOL},
    [FLAG_SIZE] = {"spool-size", required_argument, NULL, FLAG_SIZE},
    [FLAG_RAW] = {"raw", required_argument, NULL, FLAG_RAW},
    [FLAG_START] = {"start", required_argument, NULL, FLAG_START},
    [FLAG_END] = {"end", required_argument, NULL, FLAG_END},
    [FLAG_RESEND] = {"resend", no_argument, NULL, FLAG_RESEND},
    [FLAG_CAP] = {"cap", required_argument, NULL, FLAG_CAP},
    {"help", no_argument, NULL, 'h'},
    {"version", no_argument, NULL, 'V'},
    {0},
};

static _Noreturn void refuse_usage(const char *cause)
{
    log_say("%s; see gridlog-ship --help", cause);
    exit(EXIT_USAGE);
}

static _Noreturn void refuse_flag(int flag, struct error *error)
{
    error_wrap(error, "--%s", known[flag].name);
    refuse_usage(error->message);
}

static void read_flags(const char *given[FLAGS], int argc, char **argv)
{
    for (int option; (option = getopt_long(argc, argv, "c:hV", known, NULL)) != -1;) {
        if (option == 'h' || option == 'V') {
            fputs(option == 'h' ? help : "gridlog-ship " PACKAGE_VERSION "\n", stdout);
            exit(log_finish(EXIT_SUCCESS));
        }
        if (option == '?')
            refuse_usage("wrong usage");
        given[option == 'c' ? FLAG_CONFIG : option] = option == FLAG_RESEND ? "" : optarg;
    }
}

static void read_period(struct resend *resend, const char *given[FLAGS])
{
    const int64_t now = clock_wall_ms();
    struct error error;

    if (given[FLAG_START] == NULL || given[FLAG_END] == NULL)
        refuse_usage("--resend needs --start and --end");
    if (!time_parse_from(given[FLAG_START], now, &resend->start, &error))
        refuse_flag(FLAG_START, &error);
    if (!time_parse_from(given[FLAG_END], now, &resend->end, &error))
        refuse_flag(FLAG_END, &error);
    if (resend->end < resend->start)
        refuse_usage("--end is before --start");
    resend->end += SECOND_MS - 1 - resend->end % SECOND_MS;
}

static void override(struct config *config, const char *given[FLAGS], int flag, const char *key)
{
    struct error error;

    if (given[flag] != NULL && !config_set(config, "ship", key, given[flag], &error))
        refuse_flag(flag, &error);
}

/* With the flags that say where this shipper's lines are and go. */
static char *describe_command(const char *given[FLAGS])
{
    static const int flags[] = {FLAG_CONFIG, FLAG_CENTRE, FLAG_SPOOL, FLAG_RAW};
    char *command = memory_copy_text("gridlog-ship");

    for (size_t i = 0; i < COUNT_OF(flags); i++) {
        if (given[flags[i]] != NULL) {
            char *longer =
                memory_printf("%s --%s %s", command, known[flags[i]].name, given[flags[i]]);

            free(command);
            command = longer;
        }
    }
    return command;
}

void options_parse(struct options *options, int argc, char **argv)
{
    const char *given[FLAGS] = {0};
    struct error error;

    read_flags(given, argc, argv);
    options->command = describe_command(given);
    options->capped = given[FLAG_CAP];
    options->resends = given[FLAG_RESEND] != NULL;
    options->resend =
        (struct resend){.files = argv + optind, .file_count = (size_t)(argc - optind)};
    if (options->resends && options->capped != NULL)
        refuse_usage("--cap does not go with --resend");
    if (options->resends)
        read_period(&options->resend, given);
    else if (optind < argc || given[FLAG_START] != NULL || given[FLAG_END] != NULL)
        refuse_usage("--start, --end and files go with --resend");
    if (given[FLAG_CENTRE] != NULL &&
        !route_parse_centres(&options->route, given[FLAG_CENTRE], &error))
        refuse_flag(FLAG_CENTRE, &error);

    if (config_load(&options->config, given[FLAG_CONFIG], "ship tls", &error)) {
        override(&options->config, given, FLAG_CENTRE, "centre");
        override(&options->config, given, FLAG_SPOOL, "spool");
        override(&options->config, given, FLAG_SIZE, "spool_size");
        override(&options->config, given, FLAG_RAW, "raw");
        if (options->capped != NULL || route_configure(&options->route, &options->config, &error))
            return;
    }
    log_say("%s", error.message);

    /* rsyslog stops writing a file that is not rotated, so that goes on with what was read. */
    if (options->capped == NULL)
        exit(EXIT_FAILURE);
}
