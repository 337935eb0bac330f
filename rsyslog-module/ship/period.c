#include "rsyslog-module/ship/period.h"

#include <ctype.h>
#include <stdio.h>
#include <string.h>

#include "lib/base/clock.h"
#include "lib/base/number.h"

bool period_find_record(struct raw_line line, struct raw_line *record, int64_t *at)
{
    const char *const end = line.bytes + line.length;
    const char *start = memmem(line.bytes, line.length, " kind=", 6);
    const char *digit = start != NULL ? memmem(start, (size_t)(end - start), " at=", 4) : NULL;

    if (digit == NULL)
        return false;
    while (start > line.bytes && isdigit((unsigned char)start[-1]))
        start--;
    if (start - line.bytes < 2 || memcmp(start - 2, "v=", 2) != 0)
        return false;
    *record = (struct raw_line){start - 2, (size_t)(end - start) + 2};

    *at = 0;
    for (digit += 4; digit < end && isdigit((unsigned char)*digit) && *at <= TIME_MAX_MS; digit++)
        *at = *at * 10 + (*digit - '0');
    return digit < end && *digit == ' ' && *at <= TIME_MAX_MS;
}

bool period_find_seq(struct raw_line record, char stream[PERIOD_STREAM_SIZE], int64_t *seq)
{
    const char *start = memmem(record.bytes, record.length, " stream=", 8);
    char text[64] = "";
    char digits[NUMBER_TEXT_SIZE];

    if (start == NULL)
        return false;
    memcpy(text, start, (size_t)number_min(record.bytes + record.length - start, sizeof text - 1));
    return sscanf(text, " stream=%16[0-9a-f] seq=%20[0-9]", stream, digits) == 2 &&
           number_parse(digits, 0, seq) && *seq > 0;
}

void period_add(struct period *period, struct raw_line line)
{
    struct raw_line record;
    int64_t at;

    if (!period_find_record(line, &record, &at))
        return;
    period->first_at = period->lines++ > 0 ? number_min(period->first_at, at) : at;
    period->last_at = number_max(period->last_at, at);
}
