#include "rsyslog-module/ship/resend.h"

#include <ctype.h>
#include <errno.h>
#include <fcntl.h>
#include <glob.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>
#include <zlib.h>

#include "lib/base/log.h"
#include "lib/base/number.h"
#include "lib/base/text.h"
#include "lib/base/times.h"
#include "lib/record/senders.h"
#include "rsyslog-module/ship/coverage.h"
#include "rsyslog-module/ship/period.h"
#include "rsyslog-module/ship/session.h"
#include "rsyslog-module/ship/spool_dir.h"

#define NODE_HEADER "<134>1 - - gridlog - - - "

struct sending {
    const struct resend *resend;
    const struct route *route;
    struct session *session; /* opened for the first line */
    size_t centre;
    VECTOR(int64_t) spooled; /* the hashes of the records sent from the spool, sorted */
    struct period seen;
    struct coverage *coverage;
    bool is_second_pass; /* for the lines that a wrong clock dated outside the period */
    int64_t misdated;    /* how many of those are still to send */
    int64_t sent;
    bool has_skipped; /* some file could not be read, which has been said */
    struct error *error;
};

static int compare_hashes(const void *a, const void *b)
{
    return number_compare(*(const int64_t *)a, *(const int64_t *)b);
}

static int64_t hash_of(struct raw_line record)
{
    return (int64_t)(text_hash(record.bytes, record.length) >> 1);
}

static bool is_wanted(struct sending *sending, struct raw_line line, struct raw_line *record)
{
    int64_t at;

    period_add(&sending->seen, line);
    if (!period_find_record(line, record, &at))
        return false;
    return sending->is_second_pass ? coverage_is_misdated(sending->coverage, *record, at)
                                   : coverage_add(sending->coverage, *record, at);
}

static bool fail_midway(const struct sending *sending)
{
    return error_set(sending->error, "the connection to %s was lost; run the command again",
                     sending->route->centres[sending->centre].text);
}

static bool send_line(struct sending *sending, struct raw_line line)
{
    const struct route *route = sending->route;

    if (sending->session == NULL)
        sending->session =
            session_open(route, &sending->centre, route->centre_count, sending->error);
    if (sending->session == NULL)
        return error_wrap(sending->error, "cannot resend");
    sending->sent++;
    sending->misdated -= sending->is_second_pass;
    return session_send(sending->session, line) || fail_midway(sending);
}

static void skip(struct sending *sending, const char *path, const char *cause)
{
    if (!sending->is_second_pass)
        log_say("cannot read %s: %s", path, cause);
    sending->has_skipped = true;
}

static bool send_spool(struct sending *sending, const char *folder)
{
    extent_list segments = {0};
    struct cursor cursor = {0};
    struct raw_line line;
    struct raw_line record;
    bool going = spool_dir_list(folder, &segments, sending->error);

    for (size_t i = 0; i < segments.count; i++) {
        while (going && spool_dir_next(folder, segments.items[i], &cursor, &line)) {
            if (!is_wanted(sending, line, &record))
                continue;
            VECTOR_PUSH(&sending->spooled, hash_of(record));
            going = send_line(sending, line);
        }
    }
    spool_dir_release(&cursor);
    VECTOR_SORT(&sending->spooled, compare_hashes);
    free(segments.items);
    return going;
}

static bool was_spooled(const struct sending *sending, struct raw_line record)
{
    const int64_t hash = hash_of(record);

    return sending->spooled.count > 0 &&
           bsearch(&hash, sending->spooled.items, sending->spooled.count, sizeof hash,
                   compare_hashes) != NULL;
}

/* A line of a relay's archive goes as the relay sent it, so that its sender is still checked. */
static bool send_kept_line(struct sending *sending, struct raw_line line)
{
    char message[2 * SEGMENT_LONGEST_LINE];
    struct raw_line record;

    while (line.length > 0 && isspace((unsigned char)line.bytes[line.length - 1]))
        line.length--;
    if (!is_wanted(sending, line, &record) || was_spooled(sending, record))
        return true;

    const char *tab = memrchr(line.bytes, '\t', (size_t)(record.bytes - line.bytes));
    const char *blank = tab != NULL ? memrchr(line.bytes, ' ', (size_t)(tab - line.bytes)) : NULL;
    const int length = blank == NULL
                           ? snprintf(message, sizeof message, NODE_HEADER "%.*s",
                                      (int)record.length, record.bytes)
                           : snprintf(message, sizeof message, SENDERS_RELAY_HEADER "%.*s %.*s",
                                      (int)(tab - blank - 1), blank + 1,
                                      (int)(line.bytes + line.length - tab - 1), tab + 1);
    return send_line(sending, (struct raw_line){message, (size_t)length});
}

static bool send_file(struct sending *sending, const char *path)
{
    gzFile file = strcmp(path, "-") == 0 ? gzdopen(dup(STDIN_FILENO), "rb") : gzopen(path, "rbe");

    if (file == NULL) {
        skip(sending, path, strerror(errno));
        return true;
    }

    struct reader *reader = reader_open(-1, SEGMENT_LONGEST_LINE);
    const int64_t seen_before = sending->seen.lines;
    struct raw_line line;
    bool going = true;
    int code;
    while (going && reader_fill_from(reader, file) > 0) {
        while (going && reader_next(reader, &line))
            going = send_kept_line(sending, line);
    }
    const int cause = errno;
    gzerror(file, &code);
    if (going && reader_rest(reader, &line))
        going = send_kept_line(sending, line);
    if (code != Z_OK)
        skip(sending, path, code == Z_ERRNO ? strerror(cause) : "it is cut short or damaged");
    else if (reader->position > 0 && sending->seen.lines == seen_before)
        skip(sending, path, "it has no gridlog line, as plain text or under gzip");
    reader_close(reader);
    gzclose(file);
    return going;
}

static bool send_files(struct sending *sending, char **paths, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        if (!send_file(sending, paths[i]))
            return false;
    }
    return true;
}

static bool send_raw_files(struct sending *sending, const char *raw)
{
    char *pattern = memory_printf("%s*", raw);
    glob_t found = {0};

    if (glob(pattern, GLOB_ERR, NULL, &found) == GLOB_ABORTED && errno != ENOENT)
        skip(sending, pattern, strerror(errno));

    const bool sent = send_files(sending, found.gl_pathv, found.gl_pathc);
    globfree(&found);
    free(pattern);
    return sent;
}

static bool fail_to_find(const struct sending *sending, const struct config *config)
{
    char first[TIME_TEXT_SIZE];
    char last[TIME_TEXT_SIZE];

    if (sending->seen.lines == 0 && sending->resend->file_count > 0)
        return error_set(sending->error, "there is no line to resend in those files");
    if (sending->seen.lines == 0)
        return error_set(sending->error, "there is no line to resend in %s or %s*", config->spool,
                         config->raw);
    time_format_utc(first, sending->seen.first_at);
    time_format_utc(last, sending->seen.last_at);
    return error_set(sending->error, "no line of that period is kept; there are some from %s to %s",
                     first, last);
}

static bool send_pass(struct sending *sending, const struct config *config)
{
    const struct resend *resend = sending->resend;

    return resend->file_count > 0
               ? send_files(sending, resend->files, resend->file_count)
               : send_spool(sending, config->spool) && send_raw_files(sending, config->raw);
}

static bool send_period(struct sending *sending, const struct config *config)
{
    bool sent = send_pass(sending, config);

    sending->misdated = coverage_finish(sending->coverage);
    sending->is_second_pass = true;
    if (sent && sending->misdated > 0)
        sent = send_pass(sending, config);
    if (sending->session != NULL && !session_close(sending->session) && sent)
        sent = fail_midway(sending);
    return sent;
}

static bool report(const struct sending *sending, const struct config *config)
{
    if (sending->sent == 0)
        return fail_to_find(sending, config);
    printf("The centre %s has acknowledged %" PRId64 " lines.\n",
           sending->route->centres[sending->centre].text, sending->sent);
    fflush(stdout);

    const bool is_covered = coverage_report(sending->coverage);
    if (sending->has_skipped)
        return error_set(sending->error, "the files named above may hold more");
    if (sending->misdated > 0)
        return error_set(sending->error,
                         "%" PRId64 " lines that a wrong clock dated outside the period could not "
                         "be read a second time; run the command again, on files and not a pipe",
                         sending->misdated);
    return is_covered || error_set(sending->error,
                                   "the period is not covered. Name any other copy of the lines "
                                   "as files; `gridlog doctor` tells which the centre still lacks");
}

bool resend_run(const struct resend *resend, const struct config *config, const struct route *route,
                struct error *error)
{
    struct sending sending = {.resend = resend,
                              .route = route,
                              .coverage = coverage_open(resend->start, resend->end),
                              .error = error};
    const bool is_whole = send_period(&sending, config) && report(&sending, config);

    coverage_close(sending.coverage);
    free(sending.spooled.items);
    return is_whole;
}
