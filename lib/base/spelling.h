/* How alike two names are, for telling which one a typo was meant to be. */
#ifndef GRIDLOG_BASE_SPELLING_H
#define GRIDLOG_BASE_SPELLING_H

#define SPELLING_UNLIKE 4

/*
 * 0 if they differ in letter case at most. 1 or 2 for so many letters added, dropped, changed or
 * swapped, of which a name under five letters may have one. 3 if they begin with the same word,
 * as keep_raw and keep_jobs do. Else SPELLING_UNLIKE.
 */
int spelling_distance(const char *typed, const char *name);

#endif
