/* Names the local time zone for another machine, and works in the zone that another has named. */
#ifndef GRIDLOG_BASE_ZONE_H
#define GRIDLOG_BASE_ZONE_H

#include "lib/base/error.h"

#define ZONE_NAME_SIZE 128

/* As Europe/Berlin, or else as a POSIX rule such as CET-1CEST,M3.5.0,M10.5.0/3. */
void zone_name_local(char name[ZONE_NAME_SIZE]);

/* Admits only those two forms, since TZ could name any file, and takes a typo for UTC. */
MUST_CHECK bool zone_check_name(const char *name, struct error *error);

/* Sets TZ, or unsets it for NULL. Returns what it was, to be freed. Not for threads. */
char *zone_switch(const char *name);

#endif
