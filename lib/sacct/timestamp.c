#include "lib/sacct/timestamp.h"

#include <ctype.h>
#include <stdio.h>
#include <string.h>
#include <strings.h>
#include <time.h>

#include "lib/base/clock.h"
#include "lib/base/memory.h"
#include "lib/base/number.h"
#include "lib/sacct/cells.h"

#define DIGITS "0123456789"
#define DAY_SECONDS 86400
#define MOVED_SIZE 64
#define SACCT_TIME_WIDTH 19

/* Slurm writes "no time" as 0 or as 2^32-1, and some releases print those as dates. */
#define FIRST_REAL_SECOND (INT64_C(2) * DAY_SECONDS)
#define LAST_REAL_SECOND (INT64_C(0xffffffff) - FIRST_REAL_SECOND)

/* One of a date's three parts. */
struct part {
    int number;
    int digits; /* 0 for a month's name */
};

static bool take_number(const char **cursor, struct part *part)
{
    *part = (struct part){0};
    for (; part->digits < 4 && isdigit((unsigned char)**cursor); part->digits++)
        part->number = part->number * 10 + (*(*cursor)++ - '0');
    return part->digits > 0;
}

static bool take_part(const char **cursor, struct part *part)
{
    static const char *const months[] = {"Jan", "Feb", "Mar", "Apr", "May", "Jun",
                                         "Jul", "Aug", "Sep", "Oct", "Nov", "Dec"};

    if (take_number(cursor, part))
        return true;
    for (size_t i = 0; i < COUNT_OF(months); i++) {
        if (strncasecmp(*cursor, months[i], 3) == 0)
            part->number = (int)i + 1;
    }
    while (isalpha((unsigned char)**cursor))
        ++*cursor;
    return part->number > 0;
}

static enum date_order find_order(const struct part parts[3], char mark, enum date_order *known)
{
    if (parts[0].digits == 0)
        return DATE_ORDER_MONTH_FIRST;
    if (parts[1].digits == 0 || parts[0].number == parts[1].number)
        return DATE_ORDER_DAY_FIRST;
    if (*known == DATE_ORDER_UNKNOWN && (mark == '.' || parts[0].number > 12))
        *known = DATE_ORDER_DAY_FIRST;
    else if (*known == DATE_ORDER_UNKNOWN && parts[1].number > 12)
        *known = DATE_ORDER_MONTH_FIRST;
    return *known;
}

static enum timestamp_verdict take_date(const char **cursor, enum date_order *known,
                                        struct tm *civil)
{
    struct part parts[3];
    char mark = '\0';

    for (int i = 0; i < 3; i++) {
        if (i > 0) {
            mark = **cursor;
            *cursor += strspn(*cursor, "-/., ");
        }
        if (!take_part(cursor, &parts[i]))
            return TIMESTAMP_WRONG;
    }

    const bool is_year_first = parts[0].digits == 4;
    if (!is_year_first && parts[2].digits != 4)
        return TIMESTAMP_WRONG;

    const enum date_order order =
        is_year_first ? DATE_ORDER_MONTH_FIRST : find_order(parts, mark, known);
    const struct part *rest = parts + is_year_first;
    civil->tm_year = parts[is_year_first ? 0 : 2].number - 1900;
    civil->tm_mon = rest[order == DATE_ORDER_DAY_FIRST].number - 1;
    civil->tm_mday = rest[order != DATE_ORDER_DAY_FIRST].number;
    return order == DATE_ORDER_UNKNOWN ? TIMESTAMP_NEEDS_ORDER : TIMESTAMP_READ;
}

/* Returns how many of hour, minute and second there are. */
static int take_clock(const char **cursor, struct tm *civil)
{
    int *const fields[] = {&civil->tm_hour, &civil->tm_min, &civil->tm_sec};
    struct part part;
    int count = 0;

    *cursor += strspn(*cursor, "Tt,- ");
    for (; count < 3 && take_number(cursor, &part); *cursor += count < 3 && **cursor == ':')
        *fields[count++] = part.number;
    if (**cursor == '.' || **cursor == ',')
        *cursor += 1 + strspn(*cursor + 1, "0");
    *cursor += strspn(*cursor, " \u202f");
    if ((strncasecmp(*cursor, "AM", 2) == 0 || strncasecmp(*cursor, "PM", 2) == 0) &&
        civil->tm_hour <= 12) {
        civil->tm_hour = civil->tm_hour % 12 + (toupper((unsigned char)**cursor) == 'P' ? 12 : 0);
        *cursor += 2 + strspn(*cursor + 2, " ");
    }
    return count;
}

/* Of a zone's name, like CEST, that the local zone has within a day of the time. */
static bool read_zone_name(const char *text, time_t seconds, int64_t *offset)
{
    struct tm civil;

    for (time_t near = seconds - DAY_SECONDS; near <= seconds + DAY_SECONDS; near += DAY_SECONDS) {
        if (localtime_r(&near, &civil) != NULL && strcasecmp(text, civil.tm_zone) == 0) {
            *offset = civil.tm_gmtoff;
            return true;
        }
    }
    return false;
}

static bool read_offset(const char *text, time_t seconds, int64_t *offset)
{
    struct tm zone = {0};

    *offset = *text != '\0' ? 0 : ABSENT;
    if (*text == '\0' || strcasecmp(text, "UTC") == 0 || strcasecmp(text, "GMT") == 0)
        return true;
    if (isalpha((unsigned char)text[1]))
        return read_zone_name(text, seconds, offset);
    text = strptime(text, "%z", &zone);
    *offset = zone.tm_gmtoff;
    return text != NULL && *text == '\0';
}

/* As if it were UTC. False if the calendar or the clock has no such reading. */
static bool count_seconds(const struct tm *civil, time_t *seconds)
{
    struct tm normal = *civil;

    *seconds = timegm(&normal);
    return normal.tm_mon == civil->tm_mon && normal.tm_mday == civil->tm_mday &&
           normal.tm_hour == civil->tm_hour && normal.tm_min == civil->tm_min;
}

static long offset_at(time_t instant)
{
    struct tm civil;

    return localtime_r(&instant, &civil) != NULL ? civil.tm_gmtoff : 0;
}

static enum timestamp_verdict set_instants(struct timestamp *stamp, int64_t early, int64_t late)
{
    if (early >= FIRST_REAL_SECOND && late <= LAST_REAL_SECOND)
        *stamp = (struct timestamp){early * SECOND_MS, late * SECOND_MS};
    return TIMESTAMP_READ;
}

static enum timestamp_verdict find_local(time_t seconds, struct timestamp *stamp,
                                         struct error *error)
{
    const long before = offset_at(seconds - DAY_SECONDS);
    const long after = offset_at(seconds + DAY_SECONDS);
    const bool is_before = before == after || offset_at(seconds - before) == before;
    const bool is_after = before == after || offset_at(seconds - after) == after;

    if (!is_before && !is_after) {
        error_set(error, "is skipped by daylight saving in this time zone");
        return TIMESTAMP_SKIPPED;
    }
    return set_instants(stamp, seconds - (is_before ? before : after),
                        seconds - (is_after ? after : before));
}

static enum timestamp_verdict refuse(struct error *error, const char *why)
{
    error_set(error,
              "%s; import the file that sacct writes with SLURM_TIME_FORMAT=%%s, or save times "
              "like 2026-01-31 08:00:05",
              why);
    return TIMESTAMP_WRONG;
}

static enum timestamp_verdict read_bare_number(const char *cell, struct timestamp *stamp,
                                               struct error *error)
{
    int64_t seconds;

    if (strspn(cell, DIGITS) == 5)
        return refuse(error, "is a spreadsheet's count of days");
    if (!cell_number(cell, &seconds, error))
        return TIMESTAMP_WRONG;
    if (seconds > 0 && seconds < 100000000)
        return refuse(error, "is not a time");
    return set_instants(stamp, seconds, seconds);
}

static const char *skip_weekday(const char *cell)
{
    static const char *const days[] = {"Mon", "Tue", "Wed", "Thu", "Fri", "Sat", "Sun"};

    for (size_t i = 0; i < COUNT_OF(days) && isalpha((unsigned char)*cell); i++) {
        if (strncasecmp(cell, days[i], 3) == 0) {
            cell += strcspn(cell, ", ");
            return cell + strspn(cell, ", ");
        }
    }
    return cell;
}

/* strftime's %c has the year after the clock, as in Jan 31 08:00:05 2026. This puts it first. */
static const char *move_year(const char *cell, char moved[MOVED_SIZE])
{
    const char *year = strrchr(cell, ' ');

    if (year == NULL || strspn(year + 1, DIGITS) != 4 || year[5] != '\0' ||
        year - cell >= MOVED_SIZE - 5 || !isalpha((unsigned char)*cell) || !strchr(cell, ':'))
        return cell;
    snprintf(moved, MOVED_SIZE, "%s %.*s", year + 1, (int)(year - cell), cell);
    return moved;
}

enum timestamp_verdict timestamp_read(const char *cell, enum date_order *order,
                                      struct timestamp *stamp, struct error *error)
{
    struct tm civil = {0};
    char moved[MOVED_SIZE];
    int64_t offset;
    time_t seconds;

    *stamp = (struct timestamp){ABSENT, ABSENT};
    if (cell_is_void(cell))
        return TIMESTAMP_READ;
    if (cell[strspn(cell, DIGITS ".,Ee+")] == '\0')
        return read_bare_number(cell, stamp, error);

    const bool may_be_cut = strlen(cell) == SACCT_TIME_WIDTH && skip_weekday(cell) != cell;
    cell = move_year(skip_weekday(cell), moved);

    const enum timestamp_verdict verdict = take_date(&cell, order, &civil);
    if (verdict == TIMESTAMP_WRONG && may_be_cut)
        return refuse(error, "has lost its year, since an older sacct cuts times at 19 characters");
    if (verdict == TIMESTAMP_WRONG)
        return refuse(error, "is not a date with a year of four digits");
    if (take_clock(&cell, &civil) < 3)
        return refuse(error, "has lost its seconds, without which a job cannot be told again");
    if (verdict == TIMESTAMP_NEEDS_ORDER) {
        error_set(error, "may have the day or the month first; say which with --date-order");
        return verdict;
    }
    if (!count_seconds(&civil, &seconds))
        return refuse(error, "is not a time");
    if (!read_offset(cell, seconds, &offset))
        return refuse(error, "is not a time of this zone, or of the one that --timezone gives");
    if (offset == ABSENT)
        return find_local(seconds, stamp, error);
    return set_instants(stamp, seconds - offset, seconds - offset);
}
