/* gridlog-ship: takes lines from rsyslog's omprog, spools and confirms them, and ships them. */
#include <errno.h>
#include <poll.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "lib/base/clock.h"
#include "lib/base/log.h"
#include "lib/base/privilege.h"
#include "lib/base/signals.h"
#include "rsyslog-module/immark.h"
#include "rsyslog-module/ship/options.h"
#include "rsyslog-module/ship/raw_rotation.h"
#include "rsyslog-module/ship/sender.h"

/* Within omprog's closeTimeout of 5 s. */
#define LAST_TRY_MS (3 * SECOND_MS)

/* To omprog, any reply but OK means that it must keep the line and offer it again. */
static bool reply(const char *text)
{
    return puts(text) >= 0 && fflush(stdout) == 0;
}

static bool take(struct spool *spool, struct raw_line line, struct log_pause *complaint)
{
    struct error error;

    if (line.length == 0 || immark_is_mark(line) || spool_add(spool, line, &error))
        return reply("OK");
    log_say_rarely(complaint, "%s; new lines are left with rsyslog", error.message);
    return reply("the spool cannot be written");
}

/* Ends at the end of input, at a signal, or when rsyslog has gone. False if reading failed. */
static bool take_all(struct spool *spool, int signals)
{
    struct pollfd watched[] = {{.fd = STDIN_FILENO, .events = POLLIN},
                               {.fd = signals, .events = POLLIN}};
    struct line_reader *reader = line_reader_open(SEGMENT_LONGEST_LINE, LINES_RESTART_AT_ZERO);
    struct log_pause complaint = {0};
    struct raw_line line;
    ssize_t length = 1;

    for (bool going = reply("OK"); going;) {
        if (line_reader_next(reader, &line))
            going = take(spool, line, &complaint);
        else if (poll(watched, COUNT_OF(watched), -1) > 0)
            going =
                watched[1].revents == 0 && (length = line_reader_fill(reader, STDIN_FILENO)) > 0;
    }
    if (length < 0)
        log_say("cannot read standard input: %s", strerror(errno));
    else if (length == 0 && line_reader_rest(reader, &line))
        take(spool, line, &complaint);
    line_reader_close(reader);
    return length >= 0;
}

static int ship(const struct ship_options *options)
{
    const struct config *config = &options->config;
    struct sender sender = {.route = &options->route, .rewind_ms = config->rewind_ms};
    struct error error;

    if (signals_block(0, &error) && privilege_keep_only(PRIVILEGE(CAP_DAC_OVERRIDE), &error))
        sender.spool = spool_open(config->spool, config->spool_bytes, options->command, &error);
    if (sender.spool == NULL || !sender_start(&sender, &error)) {
        log_say("%s", error.message);
        return EXIT_FAILURE;
    }

    const bool read = take_all(sender.spool, signals_fd());
    const bool stopped = sender_stop(&sender, LAST_TRY_MS);
    const bool delivered = stopped && sender.acknowledged == spool_end(sender.spool);
    if (!delivered)
        log_say("stopping with lines that the centre may not have; the spool %s keeps them for "
                "the next start",
                config->spool);
    if (!stopped)
        _exit(EXIT_FAILURE);
    spool_close(sender.spool);
    return read && delivered ? EXIT_SUCCESS : EXIT_FAILURE;
}

int main(int argc, char **argv)
{
    static struct ship_options options;
    struct error error;

    ship_options_parse(&options, argc, argv);
    signal(SIGPIPE, SIG_IGN);
    if (!options.resends && options.capped == NULL)
        return ship(&options);
    if (options.resends
            ? resend_run(&options.resend, &options.config, &options.route, &error)
            : raw_rotation_rotate(options.capped, raw_rotation_allowance(&options.config), &error))
        return log_finish(EXIT_SUCCESS);
    log_say("%s", error.message);
    return log_finish(EXIT_FAILURE);
}
