#include "lib/analysis/usage/calendar.h"

#include <time.h>

#include "lib/base/clock.h"
#include "lib/base/number.h"

static struct tm local_time(int64_t at)
{
    const time_t seconds = (time_t)(number_floor(at, SECOND_MS) / SECOND_MS);
    struct tm local = {0};

    localtime_r(&seconds, &local);
    return local;
}

/* It grows with the local date. */
static int64_t rank_date(const struct tm *local)
{
    return (int64_t)local->tm_year * 512 + local->tm_yday;
}

/* The first time in (low, high] with this date or a later one. mktime cannot tell it, since some
 * zones skip midnight or have it twice. */
static int64_t find_date(int64_t low, int64_t high, int64_t date)
{
    while (high - low > 1) {
        const int64_t middle = low + (high - low) / 2;
        const struct tm local = local_time(middle);

        *(rank_date(&local) >= date ? &high : &low) = middle;
    }
    return high;
}

calendar_parts calendar_cut(int64_t from, int64_t to, unsigned units)
{
    calendar_parts parts = {0};
    int64_t at = from;

    tzset();
    do {
        const struct tm local = local_time(at);
        const int64_t end = units != 0 ? find_date(at, at + 3 * DAY_MS, rank_date(&local) + 1) : to;
        struct calendar_part part = {.from = at, .to = number_min(end, to)};

        if (units >> CALENDAR_MONTH & 1)
            strftime(part.labels[CALENDAR_MONTH], sizeof *part.labels, "%Y-%m", &local);
        if (units >> CALENDAR_WEEK & 1)
            strftime(part.labels[CALENDAR_WEEK], sizeof *part.labels, "%G-W%V", &local);
        if (units >> CALENDAR_DAY & 1)
            strftime(part.labels[CALENDAR_DAY], sizeof *part.labels, "%F", &local);
        if (parts.count > 0 &&
            memcmp(parts.items[parts.count - 1].labels, part.labels, sizeof part.labels) == 0)
            parts.items[parts.count - 1].to = part.to;
        else
            VECTOR_PUSH(&parts, part);
        at = part.to;
    } while (at < to);
    return parts;
}

size_t calendar_find(const calendar_parts *parts, int64_t at)
{
    size_t low = 0;

    for (size_t high = parts->count - 1; low < high;) {
        const size_t middle = low + (high - low) / 2;

        if (parts->items[middle].to <= at)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

int64_t calendar_month_start(int64_t at)
{
    tzset();

    const struct tm local = local_time(at);
    return number_max(find_date(at - 33 * DAY_MS, at, rank_date(&local) - local.tm_mday + 1), 0);
}

int64_t calendar_months_start(int64_t at, int months)
{
    int64_t start = calendar_month_start(at);

    while (start > 0 && local_time(start).tm_mon % months != 0)
        start = calendar_month_start(start - 1);
    return start;
}
