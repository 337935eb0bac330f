/* gridlog-load: under omprog at the centre, it keeps the store up with the archive. */
#include <poll.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "lib/base/clock.h"
#include "lib/base/log.h"
#include "lib/base/memory.h"
#include "lib/base/number.h"
#include "lib/base/options.h"
#include "lib/base/privilege.h"
#include "lib/base/signals.h"
#include "lib/config/config.h"
#include "lib/store/write/loader.h"
#include "rsyslog-module/immark.h"
#include "rsyslog-module/load/ingest.h"

/* How long lines gather into a batch, and how often a quiet archive or a stalled store is tried. */
#define GATHER_MS 250
#define RETRY_MS SECOND_MS

/* After so many lines the next gather for all of RETRY_MS, since a commit has its own cost. */
#define BUSY_LINES 100

/* Within omprog's closeTimeout of 5 s. What is left stays in the archive. */
#define AFTER_SIGNAL_MS (2 * SECOND_MS)
#define NEVER INT64_MAX

enum { OPT_CONFIG, OPT_DB, OPT_ARCHIVE, OPT_RULEBASE };

static const struct option_spec options[] = {
    [OPT_CONFIG] = {OPTION("config", "FILE",
                           "the config; else $GRIDLOG_CONFIG, else " CONFIG_DEFAULT_PATH),
                    .letter = 'c'},
    [OPT_DB] = {OPTION("db", "PATH", "instead of the config's [store] db")},
    [OPT_ARCHIVE] = {OPTION("archive", "FILE", "instead of the config's [store] archive")},
    [OPT_RULEBASE] = {OPTION("rulebase", "FILE",
                             "a liblognorm rulebase, instead of the built-in one")},
    {OPTION_HELP("show this help")},
    {OPTION_VERSION("show the version"), .letter = 'V'},
};

static const struct program program = {
    .name = "gridlog-load",
    .version = PACKAGE_VERSION,
    .usage = "Usage: gridlog-load [-c FILE] [--db PATH] [--archive FILE] [--rulebase FILE]\n"
             "Load the archive into the store, and follow it until standard input ends.\n"
             "rsyslog's omprog runs this, with a copy of each new line on standard input.\n",
    .options = options,
    .option_count = COUNT_OF(options),
};

static void override(struct config *config, const char *key, const char *value)
{
    struct error error;

    if (value != NULL && !config_set(config, "store", key, value, &error))
        options_usage_error(&program, "--%s: %s", key, error.message);
}

/* What comes from rsyslog: the live copy, and the request to stop. */
struct feed {
    struct line_reader *reader;
    struct live *live;
    int64_t lines;      /* since the last step */
    bool ended;         /* all of standard input has been read */
    bool hung_up;       /* rsyslog has closed it, though some may be unread */
    int64_t give_up_at; /* set by a signal */
};

static void read_feed(struct feed *feed)
{
    struct raw_line line;

    feed->ended = line_reader_fill(feed->reader, STDIN_FILENO) <= 0;
    while (line_reader_next(feed->reader, &line)) {
        feed->lines++;
        if (!immark_is_mark(line))
            live_hold(feed->live, line);
    }
}

/* Waits once, at most this long, and takes what came. False if nothing did. */
static bool poll_feed(struct feed *feed, int64_t timeout_ms)
{
    const bool wanted = !live_is_full(feed->live);
    struct pollfd watched[] = {
        {.fd = feed->ended || (feed->hung_up && !wanted) ? -1 : STDIN_FILENO,
         .events = wanted ? POLLIN : 0},
        {.fd = feed->give_up_at == NEVER ? signals_fd() : -1, .events = POLLIN}};

    if (poll(watched, COUNT_OF(watched), (int)timeout_ms) <= 0)
        return false;
    if (watched[1].revents != 0)
        feed->give_up_at = clock_steady_ms() + AFTER_SIGNAL_MS;
    feed->hung_up |= (watched[0].revents & POLLHUP) != 0;
    if (watched[0].revents != 0 && wanted)
        read_feed(feed);
    return true;
}

static bool is_stopping(const struct feed *feed)
{
    return feed->ended || feed->hung_up || feed->give_up_at != NEVER;
}

/* Takes the live copy until the next step is due, and a little longer while more is waiting. */
static void await_step(struct feed *feed, enum ingest_progress progress)
{
    int64_t due = clock_steady_ms() + (progress == INGEST_BEHIND ? 0 : RETRY_MS);
    const int64_t gather_ms = feed->lines >= BUSY_LINES ? RETRY_MS : GATHER_MS;

    for (feed->lines = 0;;) {
        const int64_t now = clock_steady_ms();

        if (progress != INGEST_STALLED && !live_is_empty(feed->live))
            due = number_min(due, live_is_full(feed->live) ? now : now + gather_ms);
        if (!poll_feed(feed, is_stopping(feed) ? 0 : number_max(due - now, 0)) ||
            now > due + GATHER_MS)
            return;
    }
}

static bool run(struct ingest *ingest, struct feed *feed)
{
    for (;;) {
        const bool stopping = is_stopping(feed);
        const enum ingest_progress progress = ingest_step(ingest);

        await_step(feed, progress);
        if (stopping && progress == INGEST_STALLED)
            return false;
        if ((stopping && progress == INGEST_CAUGHT_UP && live_is_empty(feed->live)) ||
            clock_steady_ms() >= feed->give_up_at)
            return ingest_can_read_archive(ingest);
    }
}

#define USED_SETTINGS \
    "store.db store.archive store.keep_samples store.keep_rollups store.keep_jobs senders"

/* SQLite gives its journal files to the owner of the database. */
#define FOR_ANOTHERS_STORE \
    (PRIVILEGE(CAP_DAC_OVERRIDE) | PRIVILEGE(CAP_CHOWN) | PRIVILEGE(CAP_FOWNER))

int main(int argc, char **argv)
{
    const char *given[COUNT_OF(options)];
    struct error error;
    struct config config;
    struct feed feed = {.give_up_at = NEVER};

    options_parse(&program, argc, argv, given);
    signal(SIGPIPE, SIG_IGN);
    /* The umask of rsyslog's unit on RHEL would shut the server's group out of a new store. */
    umask(umask(0) & ~(mode_t)S_IRGRP);
    if (!signals_block(0, &error) ||
        !config_load(&config, given[OPT_CONFIG], USED_SETTINGS, &error) ||
        !privilege_keep_only(FOR_ANOTHERS_STORE, &error)) {
        log_say("%s", error.message);
        return EXIT_FAILURE;
    }
    override(&config, "db", given[OPT_DB]);
    override(&config, "archive", given[OPT_ARCHIVE]);

    feed.live = live_open();
    feed.reader = line_reader_open(LOADER_MAX_RAW_BYTES + 1, LINES_RESTART_AT_ZERO);
    struct ingest *ingest = ingest_open(&config, given[OPT_RULEBASE], feed.live, &error);
    const bool done = ingest != NULL && run(ingest, &feed);

    if (ingest != NULL)
        ingest_close(ingest);
    else
        log_say("%s", error.message);
    line_reader_close(feed.reader);
    live_close(feed.live);
    return done ? EXIT_SUCCESS : EXIT_FAILURE;
}
