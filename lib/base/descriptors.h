/* Raises the limit of open files, for programs that hold thousands of connections. */
#ifndef GRIDLOG_BASE_DESCRIPTORS_H
#define GRIDLOG_BASE_DESCRIPTORS_H

#include <stddef.h>

/* Allows as many open files as the hard limit does, and returns that number. */
size_t descriptors_raise_limit(void);

#endif
