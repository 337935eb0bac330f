/* `gridlog-task publish`: reads node samples as JSON lines, and hands them on. */
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <poll.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "collector/task/commands.h"
#include "collector/task/destination.h"
#include "collector/task/json_sample.h"
#include "lib/base/line_reader.h"
#include "lib/base/log.h"
#include "lib/base/times.h"
#include "lib/config/config.h"
#include "lib/output/output.h"

#define DEFAULT_TIMEOUT_MS (10 * SECOND_MS)
#define MAX_LINE_BYTES 65536

struct publish {
    const char *config_path;
    const char *path; /* NULL: standard input */
    struct destination destination;
    struct sample_parser *parser;
    int fd;
    struct line_reader *lines;
    int64_t published;
    int64_t refused;
};

static const char *input_name(const struct publish *publish)
{
    return publish->path != NULL ? publish->path : "standard input";
}

static int parse_timeout(const char *text)
{
    struct error error;
    int64_t ms = DEFAULT_TIMEOUT_MS;

    if (text != NULL && !duration_parse(text, &ms, &error))
        USAGE_ERROR("--timeout: %s", error.message);
    if (ms < 1 || ms > DAY_MS)
        USAGE_ERROR("--timeout is outside the limits of 1ms to 1d");
    return (int)ms;
}

static void refuse_line(struct publish *publish, const struct error *error)
{
    log_say("%s, line %" PRId64 ": %s", input_name(publish), publish->lines->number,
            error->message);
    publish->refused++;
}

/* False only if the destination failed. */
static bool publish_line(struct publish *publish, const char *line, size_t length,
                         struct error *error)
{
    struct record sample;

    if (length > MAX_LINE_BYTES) {
        error_set(error, "the line is longer than %d bytes", MAX_LINE_BYTES);
        refuse_line(publish, error);
        return true;
    }
    if (strspn(line, " \t") == length)
        return true;
    if (!sample_parse(publish->parser, line, length, &sample, error)) {
        refuse_line(publish, error);
        return true;
    }
    publish->published++;
    return destination_put(&publish->destination, &sample, error);
}

static bool publish_what_was_read(struct publish *publish, bool has_ended, struct error *error)
{
    struct raw_line line;

    while ((has_ended ? line_reader_rest : line_reader_next)(publish->lines, &line)) {
        if (!publish_line(publish, line.bytes, line.length, error))
            return false;
    }
    return destination_flush(&publish->destination, error);
}

static bool begins_as_utf16(const struct line_reader *lines)
{
    return lines->position == 0 && lines->chunk_length >= 2 &&
           (memcmp(lines->chunk, "\xff\xfe", 2) == 0 || memcmp(lines->chunk, "\xfe\xff", 2) == 0);
}

static bool publish_all(struct publish *publish, struct error *error)
{
    for (ssize_t length = 1; length > 0;) {
        const int64_t first_line = publish->lines->number + 1;

        while ((length = line_reader_fill(publish->lines, publish->fd)) < 0 && errno == EAGAIN)
            poll(&(struct pollfd){.fd = publish->fd, .events = POLLIN}, 1, -1);
        if (length < 0)
            return error_set(error, "cannot read %s: %s", input_name(publish), strerror(errno));
        if (begins_as_utf16(publish->lines))
            return error_set(error, "%s is UTF-16; save it as UTF-8", input_name(publish));
        if (!publish_what_was_read(publish, length == 0, error))
            return error_wrap(error, "%s, from line %" PRId64 " on, may not be published",
                              input_name(publish), first_line);
    }
    return publish->refused == 0 || error_set(error, "%" PRId64 " published, %" PRId64 " refused",
                                              publish->published, publish->refused);
}

static bool open_and_publish(struct publish *publish, struct error *error)
{
    struct destination *destination = &publish->destination;
    struct config config;

    if (!config_load(&config, publish->config_path, "collector.control collector.epoch", error))
        return false;
    publish->fd = publish->path != NULL ? open(publish->path, O_RDONLY) : STDIN_FILENO;
    if (publish->fd < 0 || fcntl(publish->fd, F_GETFD) < 0)
        return error_set(error, "cannot read %s: %s", input_name(publish), strerror(errno));
    destination->control = named_control_socket(destination->control);
    if (destination->control == NULL)
        destination->control = config.control;
    publish->parser = sample_parser_open(config.epoch_ms);
    publish->lines = line_reader_open(MAX_LINE_BYTES + 1, LINES_END_AT_CR);

    const bool is_done = destination_open(destination, error) && publish_all(publish, error);
    destination_close(destination);
    line_reader_close(publish->lines);
    sample_parser_close(publish->parser);
    return is_done;
}

int publish_main(const struct arguments *arguments)
{
    const char *const *given = arguments->given;
    const char *path = arguments->operands[0];
    struct publish publish = {
        .config_path = given[OPT_CONFIG],
        .path = path != NULL && strcmp(path, "-") != 0 ? path : NULL,
        .destination = {.output = given[OPT_PUBLISH_OUTPUT],
                        .control = given[OPT_CONTROL],
                        .timeout_ms = parse_timeout(given[OPT_TIMEOUT])},
    };
    struct error error;

    if (given[OPT_PUBLISH_OUTPUT] != NULL && !output_check_name(given[OPT_PUBLISH_OUTPUT], &error))
        USAGE_ERROR("%s", error.message);
    if (path != NULL && arguments->operands[1] != NULL)
        USAGE_ERROR("publish reads one file at a time");
    signal(SIGPIPE, SIG_IGN);
    if (open_and_publish(&publish, &error))
        return EXIT_SUCCESS;
    log_say("%s", error.message);
    return EXIT_FAILURE;
}
