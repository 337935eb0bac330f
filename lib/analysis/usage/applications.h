/* Names the application that a command belongs to, by the shipped list and the site's own. */
#ifndef GRIDLOG_ANALYSIS_USAGE_APPLICATIONS_H
#define GRIDLOG_ANALYSIS_USAGE_APPLICATIONS_H

#include "lib/base/error.h"

struct applications;

/* The text of conf/applications.conf. */
extern const char *const applications_shipped[];

/* With an empty path it reads the default file, which alone may be missing. It cannot fail. */
struct applications *applications_open(const char *path);
void applications_close(struct applications *applications);

/* Fails if the site's file could not be read whole. Names are then not to be shown. */
MUST_CHECK bool applications_check(const struct applications *applications, struct error *error);

/* The application's name, else the command itself. NULL for a launcher, and for NULL. */
const char *applications_name(struct applications *applications, const char *command);

/* Whether a word of --application means this command: its application's name, or its own. */
bool applications_mean(struct applications *applications, const char *word, const char *command);

typedef void pattern_visitor(void *context, const char *pattern);

/* Visits patterns for all the commands that the word means, and perhaps for more. */
void applications_visit_patterns(const struct applications *applications, const char *word,
                                 pattern_visitor *visit, void *context);

#endif
