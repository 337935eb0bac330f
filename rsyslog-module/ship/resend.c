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

struct resender {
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
    bool has_skipped; /* some file could not be read, which has been logged */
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

static bool is_wanted(struct resender *resender, struct raw_line line, struct raw_line *record)
{
    int64_t at;

    period_add(&resender->seen, line);
    if (!period_find_record(line, record, &at))
        return false;
    return resender->is_second_pass ? coverage_is_misdated(resender->coverage, *record, at)
                                    : coverage_add(resender->coverage, *record, at);
}

static bool fail_midway(const struct resender *resender)
{
    return error_set(resender->error, "the connection to %s was lost; run the command again",
                     resender->route->centres[resender->centre].text);
}

static bool send_line(struct resender *resender, struct raw_line line)
{
    const struct route *route = resender->route;

    if (resender->session == NULL)
        resender->session =
            session_open(route, &resender->centre, route->centre_count, resender->error);
    if (resender->session == NULL)
        return error_wrap(resender->error, "cannot resend");
    resender->sent++;
    resender->misdated -= resender->is_second_pass;
    return session_send(resender->session, line) || fail_midway(resender);
}

static void skip(struct resender *resender, const char *path, const char *cause)
{
    if (!resender->is_second_pass)
        log_say("cannot read %s: %s", path, cause);
    resender->has_skipped = true;
}

static bool send_spool(struct resender *resender, const char *folder)
{
    extent_list segments = {0};
    struct cursor cursor = {0};
    struct raw_line line;
    struct raw_line record;
    bool is_ok = spool_dir_list(folder, &segments, resender->error);

    for (size_t i = 0; i < segments.count; i++) {
        while (is_ok && spool_dir_next(folder, segments.items[i], &cursor, &line)) {
            if (!is_wanted(resender, line, &record))
                continue;
            VECTOR_PUSH(&resender->spooled, hash_of(record));
            is_ok = send_line(resender, line);
        }
    }
    spool_dir_release(&cursor);
    VECTOR_SORT(&resender->spooled, compare_hashes);
    free(segments.items);
    return is_ok;
}

static bool was_spooled(const struct resender *resender, struct raw_line record)
{
    const int64_t hash = hash_of(record);

    return resender->spooled.count > 0 &&
           bsearch(&hash, resender->spooled.items, resender->spooled.count, sizeof hash,
                   compare_hashes) != NULL;
}

/* A line of a relay's archive goes as the relay sent it, so that its sender is still checked. */
static bool send_kept_line(struct resender *resender, struct raw_line line)
{
    char message[2 * SEGMENT_LONGEST_LINE];
    struct raw_line record;

    while (line.length > 0 && isspace((unsigned char)line.bytes[line.length - 1]))
        line.length--;
    if (!is_wanted(resender, line, &record) || was_spooled(resender, record))
        return true;

    const char *tab = memrchr(line.bytes, '\t', (size_t)(record.bytes - line.bytes));
    const char *blank = tab != NULL ? memrchr(line.bytes, ' ', (size_t)(tab - line.bytes)) : NULL;
    const int length = blank == NULL
                           ? snprintf(message, sizeof message, NODE_HEADER "%.*s",
                                      (int)record.length, record.bytes)
                           : snprintf(message, sizeof message, SENDERS_RELAY_HEADER "%.*s %.*s",
                                      (int)(tab - blank - 1), blank + 1,
                                      (int)(line.bytes + line.length - tab - 1), tab + 1);
    return send_line(resender, (struct raw_line){message, (size_t)length});
}

static bool send_file(struct resender *resender, const char *path)
{
    gzFile file = strcmp(path, "-") == 0 ? gzdopen(dup(STDIN_FILENO), "rb") : gzopen(path, "rbe");

    if (file == NULL) {
        skip(resender, path, strerror(errno));
        return true;
    }

    struct line_reader *reader = line_reader_open(SEGMENT_LONGEST_LINE, LINES_RESTART_AT_ZERO);
    const int64_t seen_before = resender->seen.lines;
    struct raw_line line;
    bool is_ok = true;
    int code;
    while (is_ok && line_reader_fill_gzip(reader, file) > 0) {
        while (is_ok && line_reader_next(reader, &line))
            is_ok = send_kept_line(resender, line);
    }
    const int cause = errno;
    gzerror(file, &code);
    if (is_ok && line_reader_rest(reader, &line))
        is_ok = send_kept_line(resender, line);
    if (code != Z_OK)
        skip(resender, path, code == Z_ERRNO ? strerror(cause) : "it is cut short or damaged");
    else if (reader->position > 0 && resender->seen.lines == seen_before)
        skip(resender, path, "it has no gridlog line, as plain text or under gzip");
    line_reader_close(reader);
    gzclose(file);
    return is_ok;
}

static bool send_files(struct resender *resender, char **paths, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        if (!send_file(resender, paths[i]))
            return false;
    }
    return true;
}

static bool send_raw_files(struct resender *resender, const char *raw)
{
    char *pattern = memory_printf("%s*", raw);
    glob_t found = {0};

    if (glob(pattern, GLOB_ERR, NULL, &found) == GLOB_ABORTED && errno != ENOENT)
        skip(resender, pattern, strerror(errno));

    const bool sent = send_files(resender, found.gl_pathv, found.gl_pathc);
    globfree(&found);
    free(pattern);
    return sent;
}

static bool fail_to_find(const struct resender *resender, const struct config *config)
{
    char first[TIME_TEXT_SIZE];
    char last[TIME_TEXT_SIZE];

    if (resender->seen.lines == 0 && resender->resend->file_count > 0)
        return error_set(resender->error, "there is no line to resend in those files");
    if (resender->seen.lines == 0)
        return error_set(resender->error, "there is no line to resend in %s or %s*", config->spool,
                         config->raw);
    time_format_utc(first, resender->seen.first_at);
    time_format_utc(last, resender->seen.last_at);
    return error_set(resender->error,
                     "no line of that period is kept; there are some from %s to %s", first, last);
}

static bool send_pass(struct resender *resender, const struct config *config)
{
    const struct resend *resend = resender->resend;

    return resend->file_count > 0
               ? send_files(resender, resend->files, resend->file_count)
               : send_spool(resender, config->spool) && send_raw_files(resender, config->raw);
}

static bool send_period(struct resender *resender, const struct config *config)
{
    bool sent = send_pass(resender, config);

    resender->misdated = coverage_finish(resender->coverage);
    resender->is_second_pass = true;
    if (sent && resender->misdated > 0)
        sent = send_pass(resender, config);
    if (resender->session != NULL && !session_close(resender->session) && sent)
        sent = fail_midway(resender);
    return sent;
}

static bool report(const struct resender *resender, const struct config *config)
{
    if (resender->sent == 0)
        return fail_to_find(resender, config);
    printf("The centre %s has acknowledged %" PRId64 " lines.\n",
           resender->route->centres[resender->centre].text, resender->sent);
    fflush(stdout);

    const bool is_covered = coverage_report(resender->coverage);
    if (resender->has_skipped)
        return error_set(resender->error, "the files named above may hold more");
    if (resender->misdated > 0)
        return error_set(resender->error,
                         "%" PRId64 " lines that a wrong clock dated outside the period could not "
                         "be read a second time; run the command again, on files and not a pipe",
                         resender->misdated);
    return is_covered || error_set(resender->error,
                                   "the period is not covered. Name any other copy of the lines "
                                   "as files; `gridlog doctor` tells which the centre still lacks");
}

bool resend_run(const struct resend *resend, const struct config *config, const struct route *route,
                struct error *error)
{
    struct resender resender = {.resend = resend,
                                .route = route,
                                .coverage = coverage_open(resend->start, resend->end),
                                .error = error};
    const bool is_whole = send_period(&resender, config) && report(&resender, config);

    coverage_close(resender.coverage);
    free(resender.spooled.items);
    return is_whole;
}
