/* Whole numbers as JSON writers spell them (5, 5.0, 5e3), read exactly, without a double. */
#ifndef GRIDLOG_COLLECTOR_TASK_WHOLE_NUMBER_H
#define GRIDLOG_COLLECTOR_TASK_WHOLE_NUMBER_H

#include <stdint.h>

/* Returns NULL, or what is wrong with the text, as in "is negative". */
const char *whole_number_parse(const char *text, int64_t *number);

#endif
