/* Finds the messages in journalctl's verbose, export and JSON output, a line at a time. */
#ifndef GRIDLOG_QUERY_CLI_JOURNALCTL_H
#define GRIDLOG_QUERY_CLI_JOURNALCTL_H

#include "lib/base/line_reader.h"

/* A line of JSON has the whole entry, with the message perhaps twice. */
#define JOURNALCTL_MAX_LINE_BYTES 32768

/* Zero it to begin. */
struct journalctl {
    bool has_entries; /* of several lines each */
    int64_t omitted;  /* messages that JSON has as null, since they are over 4 KiB */
};

/*
 * False for a line that is an entry's metadata. Otherwise narrows the line to the message, if it
 * is in one of these forms, and leaves any other line as it is.
 */
bool journalctl_unwrap(struct journalctl *reader, struct raw_line *line);

#endif
