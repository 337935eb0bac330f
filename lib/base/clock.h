/* The wall clock and the steady clock. All times and durations are int64_t milliseconds. */
#ifndef GRIDLOG_BASE_CLOCK_H
#define GRIDLOG_BASE_CLOCK_H

#include <stdint.h>

#define SECOND_MS INT64_C(1000)
#define MINUTE_MS (60 * SECOND_MS)
#define HOUR_MS (60 * MINUTE_MS)
#define DAY_MS (24 * HOUR_MS)

/* The last millisecond of the year 9999: no later time can be written in ISO-8601. */
#define TIME_MAX_MS INT64_C(253402300799999)

/* UTC since 1970. It can step. */
int64_t clock_wall_ms(void);

/* For deadlines and intervals. It never steps. */
int64_t clock_steady_ms(void);

#endif
