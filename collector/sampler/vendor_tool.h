/*
 * Runs a vendor's program from a source's child process, and reads its output.
 * These calls have no timeout: at the source's deadline the collector ends both child and tool.
 */
#ifndef GRIDLOG_COLLECTOR_SAMPLER_VENDOR_TOOL_H
#define GRIDLOG_COLLECTOR_SAMPLER_VENDOR_TOOL_H

#include <stdio.h>
#include <sys/types.h>

#include "lib/base/error.h"

/* Zero it to begin. */
struct vendor_tool {
    const char *name;
    pid_t pid; /* 0 while it does not run */
    int input;
    FILE *output; /* its standard error too */
    char line[1024];
};

/* Looks for arguments[0] in PATH, and then in the folder where its vendor installs it. */
MUST_CHECK bool vendor_tool_start(struct vendor_tool *tool, const char *folder,
                                  const char *const *arguments, struct error *error);

/* Errors are ignored: a tool that has exited is noticed when its output ends. */
void vendor_tool_write(const struct vendor_tool *tool, const char *text);

/* The next line without its end, or the next piece of a very long one. NULL after the last. */
const char *vendor_tool_read_line(struct vendor_tool *tool);

/* Waits for a tool whose output has ended. False unless it exited with 0; the error says how. */
bool vendor_tool_finish(struct vendor_tool *tool, struct error *error);

/* Ends it, if it runs. */
void vendor_tool_stop(struct vendor_tool *tool);

#endif
