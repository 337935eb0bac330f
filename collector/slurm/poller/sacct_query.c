#include "collector/slurm/poller/sacct_query.h"

#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <sys/random.h>
#include <time.h>
#include <unistd.h>

#include "lib/base/log.h"
#include "lib/base/memory.h"
#include "lib/record/kinds/attempt.h"
#include "lib/sacct/sacct.h"

#define TIMEOUT_MS (5 * MINUTE_MS)
#define FLAG_SIZE 48

static int run_in_child(const void *context)
{
    static char settings[][32] = {SACCT_TIME_SETTING, SACCT_LIST_SETTING, "TZ=UTC"};
    char *const *words = context;

    for (size_t i = 0; i < COUNT_OF(settings); i++)
        putenv(settings[i]);
    execvp(words[0], words);
    fprintf(stderr, "cannot run it: %s; set sacct under [slurm] to its path, or to off\n",
            strerror(errno));
    return EXIT_FAILURE;
}

static void format_flag(char flag[FLAG_SIZE], const char *name, int64_t ms)
{
    const time_t seconds = ms / SECOND_MS;
    char *value = stpcpy(flag, name);
    struct tm utc;

    strftime(value, FLAG_SIZE - strlen(name), "%Y-%m-%dT%H:%M:%S", gmtime_r(&seconds, &utc));
}

bool sacct_query_start(struct sacct_query *query, const char *program, int64_t since, int64_t until,
                       const char *jobs, struct error *error)
{
    static const char format[] = SACCT_FORMAT;
    char start[FLAG_SIZE];
    char end[FLAG_SIZE];
    char delimiter[FLAG_SIZE];
    uint64_t nonce;

    if (getrandom(&nonce, sizeof nonce, 0) != sizeof nonce)
        return error_set(error, "cannot draw a random number: %s", strerror(errno));
    query->until = until;
    snprintf(query->delimiter, sizeof query->delimiter, "<%016" PRIx64 ">", nonce);
    snprintf(delimiter, sizeof delimiter, "--delimiter=%s", query->delimiter);
    format_flag(start, "--starttime=", since);
    format_flag(end, "--endtime=", until);

    /* With --state, the span selects by end time. Without, it skips jobs never eligible. */
    char *ids = jobs != NULL ? memory_printf("--jobs=%s", jobs) : NULL;
    const char *const words[] = {program,
                                 "--parsable2",
                                 delimiter,
                                 "--format",
                                 format,
                                 "--noconvert",
                                 "--local",
                                 "--allusers",
                                 "--duplicates",
                                 "--state=BF,CA,CD,DL,F,NF,OOM,PR,RQ,RS,RV,TO",
                                 start,
                                 end,
                                 ids,
                                 NULL};
    const bool has_started =
        captured_child_start(&query->child, run_in_child, words, TIMEOUT_MS, error);
    free(ids);
    return has_started;
}

/*
 * sacct escapes nothing, so a job's name could pose as further rows. Nobody can guess the
 * delimiter: a line without it is the rest of a name, and is left out. Returns the row's length.
 */
static size_t restore_bars(char *line, const char *delimiter)
{
    const char *rest = line;
    char *end = line;

    for (const char *found; (found = strstr(rest, delimiter)) != NULL;) {
        memmove(end, rest, (size_t)(found - rest));
        end += found - rest;
        *end++ = '|';
        rest = found + strlen(delimiter);
    }
    if (rest == line)
        return 0;
    memmove(end, rest, strlen(rest) + 1);
    return strlen(line);
}

static bool feed(struct sacct_query *query, struct sacct *reader, struct error *error)
{
    char *line = NULL;
    size_t size = 0;
    bool is_fine = true;

    while (is_fine && getline(&line, &size, query->child.output) > 0)
        is_fine = sacct_feed(reader, line, restore_bars(line, query->delimiter), error);
    free(line);
    return is_fine && sacct_finish(reader, error);
}

bool sacct_query_read(struct sacct_query *query, attempt_lines_sink *sink, void *context,
                      struct error *error)
{
    /* The output gives each record its own cluster, host and time. */
    const struct sacct_options options = {
        .source = SOURCE_SACCT,
        .host = "-",
        .cluster = "-",
        .overrides_cluster = true,
        .dumped_at = clock_wall_ms(),
        .sink = sink,
        .context = context,
    };

    if (!captured_child_succeeded(&query->child, error))
        return false;

    struct sacct *reader = sacct_open(&options);
    const bool is_read = feed(query, reader, error);
    if (is_read && sacct_counts(reader).bad_rows > 0)
        log_say("left out %" PRId64 " rows of sacct's that could not be read",
                sacct_counts(reader).bad_rows);
    sacct_close(reader);
    return is_read;
}
