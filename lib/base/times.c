#include "lib/base/times.h"

#include <ctype.h>
#include <inttypes.h>
#include <stdio.h>
#include <string.h>
#include <strings.h>
#include <time.h>

#include "lib/base/clock.h"
#include "lib/base/memory.h"
#include "lib/base/number.h"

#define DIGITS "0123456789"
#define YEAR_MS (365 * DAY_MS)
#define DAYS_ROW 2 /* of `units`; nothing is printed in a larger unit */

static const struct {
    int64_t ms;
    const char *names[5];
} units[] = {
    {YEAR_MS, {"y", "yr", "yrs", "year", "years"}},
    {7 * DAY_MS, {"w", "wk", "wks", "week", "weeks"}},
    {DAY_MS, {"d", "day", "days"}},
    {HOUR_MS, {"h", "hr", "hrs", "hour", "hours"}},
    {MINUTE_MS, {"m", "min", "mins", "minute", "minutes"}},
    {SECOND_MS, {"s", "sec", "secs", "second", "seconds"}},
    {1, {"ms"}},
};

static const char *skip_blanks(const char *text)
{
    return text + strspn(text, " \t");
}

static int64_t take_unit(const char **text)
{
    size_t length = 0;

    while (isalpha((unsigned char)(*text)[length]))
        length++;
    for (size_t i = 0; i < COUNT_OF(units); i++) {
        for (size_t j = 0; j < COUNT_OF(units[i].names) && units[i].names[j] != NULL; j++) {
            const char *name = units[i].names[j];

            if (strlen(name) == length && strncasecmp(*text, name, length) == 0) {
                *text += length;
                return units[i].ms;
            }
        }
    }
    return 0;
}

static bool take_thousandths(const char **text, int64_t *thousandths)
{
    const size_t length = strspn(*text, DIGITS ".");
    char digits[NUMBER_TEXT_SIZE];

    snprintf(digits, sizeof digits, "%.*s", (int)length, *text);
    *text = skip_blanks(*text + length);
    return length < sizeof digits && number_parse(digits, 3, thousandths);
}

bool duration_parse(const char *text, int64_t *ms, struct error *error)
{
    const char *rest = skip_blanks(text);
    wide_int total = 0;
    int64_t previous_unit = 0;

    do {
        int64_t thousandths;
        int64_t unit = 0;

        if (take_thousandths(&rest, &thousandths))
            unit = previous_unit == 0 && *rest == '\0' ? SECOND_MS : take_unit(&rest);
        if (unit == 0)
            return error_set(
                error, "'%s' is not a duration; write seconds, or like 30s, 5m, 2h, 1d, 6w, 2y",
                text);
        if (previous_unit == YEAR_MS && unit == MINUTE_MS)
            return error_set(error, "in '%s', m means minutes; write months as days, like 1y180d",
                             text);
        total += (wide_int)thousandths * unit / 1000;
        if (total > TIME_MAX_MS)
            return error_set(error, "'%s' is longer than the limit of 8,000 years", text);
        previous_unit = unit;
        rest = skip_blanks(rest);
    } while (*rest != '\0');
    *ms = (int64_t)total;
    return true;
}

void duration_format(char text[TIME_TEXT_SIZE], int64_t ms)
{
    size_t i = DAYS_ROW;

    while (ms % units[i].ms != 0 || (ms == 0 && units[i].ms > SECOND_MS))
        i++;
    snprintf(text, TIME_TEXT_SIZE, "%" PRId64 "%s", ms / units[i].ms, units[i].names[0]);
}

void duration_describe(char text[TIME_TEXT_SIZE], int64_t ms)
{
    size_t i = DAYS_ROW;

    if (ms < SECOND_MS || (ms < MINUTE_MS && ms % SECOND_MS == 0)) {
        duration_format(text, ms);
    } else if (ms < MINUTE_MS) {
        snprintf(text, TIME_TEXT_SIZE, "%d.%ds", (int)(ms / 1000), (int)(ms % 1000 / 100));
    } else {
        while (ms < units[i].ms)
            i++;
        snprintf(text, TIME_TEXT_SIZE, "%" PRId64 "%s%02d%s", ms / units[i].ms, units[i].names[0],
                 (int)(ms % units[i].ms / units[i + 1].ms), units[i + 1].names[0]);
    }
}

/* A date and time as written, before any zone is applied. */
struct spelling {
    struct tm civil;
    int64_t fraction_ms;
    int64_t offset_seconds; /* ABSENT for local time */
};

static const char *take_first_form(const char *text, const char *const *forms, struct tm *civil)
{
    for (; *forms != NULL; forms++) {
        struct tm trial = *civil;
        const char *rest = strptime(text, *forms, &trial);

        if (rest != NULL) {
            *civil = trial;
            return rest;
        }
    }
    return NULL;
}

static const char *take_fraction(const char *text, int64_t *ms)
{
    if ((*text != '.' && *text != ',') || !isdigit((unsigned char)text[1]))
        return text;
    for (int64_t weight = 100; isdigit((unsigned char)*++text); weight /= 10)
        *ms += weight * (*text - '0');
    return text;
}

static bool take_zone(const char *text, int64_t *offset_seconds)
{
    struct tm zone = {0};

    if (*text == '\0')
        return true;
    if (strcasecmp(text, "Z") != 0 && strcasecmp(text, "UTC") != 0 &&
        strcasecmp(text, "GMT") != 0) {
        text = strptime(text, "%z", &zone);
        if (text == NULL || *skip_blanks(text) != '\0')
            return false;
    }
    *offset_seconds = zone.tm_gmtoff;
    return true;
}

static bool spell_out(const char *text, struct spelling *spelling)
{
    static const char *const dates[] = {"%Y-%m-%d", "%Y/%m/%d", "%Y.%m.%d", NULL};
    static const char *const basic_date[] = {"%Y%m%d", NULL};
    static const char *const clocks[] = {"%H:%M:%S", "%H:%M", "%H%M%S", NULL};
    const size_t leading_digits = strspn(text, DIGITS);

    *spelling = (struct spelling){.offset_seconds = ABSENT};
    if (leading_digits != 4 && leading_digits != 8)
        return false;
    text = take_first_form(text, leading_digits == 4 ? dates : basic_date, &spelling->civil);
    if (text == NULL)
        return false;
    if (*text != '\0' && strchr("Tt ", *text) != NULL && isdigit((unsigned char)text[1])) {
        text = take_first_form(text + 1, clocks, &spelling->civil);
        if (text == NULL)
            return false;
        text = take_fraction(text, &spelling->fraction_ms);
    }
    return take_zone(skip_blanks(text), &spelling->offset_seconds);
}

/* How many instants have this local time (0, 1 or 2); `seconds` is its reading as UTC. */
static int find_local(time_t seconds, int64_t *offset_seconds)
{
    int found = 0;

    tzset();
    for (int days = -1; days <= 1; days += 2) {
        const time_t nearby = seconds + days * 86400;
        struct tm around;
        struct tm there;

        localtime_r(&nearby, &around);
        const time_t candidate = seconds - around.tm_gmtoff;
        localtime_r(&candidate, &there);
        if (there.tm_gmtoff == around.tm_gmtoff && there.tm_gmtoff != *offset_seconds) {
            *offset_seconds = there.tm_gmtoff;
            found++;
        }
    }
    return found;
}

static bool check_range(const char *text, int64_t ms, struct error *error)
{
    return (ms >= 0 && ms <= TIME_MAX_MS) ||
           error_set(error, "'%s' is outside the years 1970 to 9999", text);
}

bool time_parse(const char *text, int64_t *ms, struct error *error)
{
    const char *start = skip_blanks(text);
    struct spelling spelling;

    if ((*start == '@' || strspn(start, DIGITS) > 8) &&
        number_parse(start + (*start == '@'), 3, ms))
        return check_range(text, *ms, error);
    if (!spell_out(start, &spelling))
        return error_set(
            error, "'%s' is not a time; write the year first, like 2026-01-31T08:00:00Z", text);

    const int day = spelling.civil.tm_mday;
    struct tm date = {
        .tm_year = spelling.civil.tm_year, .tm_mon = spelling.civil.tm_mon, .tm_mday = day};
    timegm(&date);
    if (date.tm_mday != day)
        return error_set(error, "'%s' is not a time: that month has no day %d", text, day);

    const time_t seconds = timegm(&spelling.civil);
    if (spelling.offset_seconds == ABSENT) {
        const int instants = find_local(seconds, &spelling.offset_seconds);

        if (instants != 1)
            return error_set(error, "daylight saving %s the local time '%s'; add an offset, like Z",
                             instants == 0 ? "skips" : "repeats", text);
    }
    *ms = (seconds - spelling.offset_seconds) * SECOND_MS + spelling.fraction_ms;
    return check_range(text, *ms, error);
}

/* Returns the rest of the text. A month without a year is the latest that has begun. */
static const char *take_day(const char *text, struct tm *civil)
{
    static const char *const days[] = {"yesterday", "today", "tomorrow"};
    static const char *const marked[] = {"%m/%d/%y", "%m.%d.%y", "%m/%d", "%m.%d", NULL};
    static const char *const bare[] = {"%m%d%y", "%m%d", NULL};
    const size_t digits = strspn(text, DIGITS);
    struct tm date = {.tm_year = -1};

    for (int i = 0; i < (int)COUNT_OF(days); i++) {
        if (strncasecmp(text, days[i], strlen(days[i])) == 0) {
            civil->tm_mday += i - 1;
            timegm(civil);
            return text + strlen(days[i]);
        }
    }

    /* strptime would read 2026 as 2/02/6. */
    const bool is_bare = (digits == 4 || digits == 6) && strncmp(text, "13", 2) < 0;
    const char *rest =
        is_bare || digits <= 2 ? take_first_form(text, is_bare ? bare : marked, &date) : NULL;
    if (rest == NULL || isdigit((unsigned char)*rest))
        return text;
    civil->tm_year =
        date.tm_year >= 0 ? date.tm_year : civil->tm_year - (date.tm_mon > civil->tm_mon);
    civil->tm_mon = date.tm_mon;
    civil->tm_mday = date.tm_mday;
    return rest;
}

static const char *take_clock(const char *text, struct tm *civil)
{
    static const char *const clocks[] = {"%I:%M:%S %p", "%I:%M %p", "%H:%M:%S", "%H:%M", NULL};
    static const struct {
        const char *name;
        int hour;
    } hours[] = {{"midnight", 0}, {"elevenses", 11}, {"noon", 12}, {"fika", 15}, {"teatime", 16}};

    for (size_t i = 0; i < COUNT_OF(hours); i++) {
        if (strncasecmp(text, hours[i].name, strlen(hours[i].name)) == 0) {
            civil->tm_hour = hours[i].hour;
            return text + strlen(hours[i].name);
        }
    }
    return take_first_form(text, clocks, civil);
}

/* Rewrites a day, a time of today, or both, as sacct takes them. False if the text is no such. */
static bool spell_as_iso(const char *text, int64_t now, char iso[TIME_TEXT_SIZE])
{
    const time_t seconds = now / SECOND_MS;
    struct tm today;

    tzset();
    localtime_r(&seconds, &today);

    struct tm civil = {.tm_year = today.tm_year, .tm_mon = today.tm_mon, .tm_mday = today.tm_mday};
    const char *rest = take_day(text, &civil);
    if (rest == text)
        rest = take_clock(text, &civil);
    else if (*skip_blanks(rest) != '\0')
        rest = take_clock(skip_blanks(rest + (*rest == '-' || *rest == 'T')), &civil);
    strftime(iso, TIME_TEXT_SIZE, "%Y-%m-%dT%H:%M:%S", &civil);
    return rest != NULL && *skip_blanks(rest) == '\0';
}

bool time_parse_from(const char *text, int64_t now, int64_t *ms, struct error *error)
{
    const char *rest = skip_blanks(text);
    char iso[TIME_TEXT_SIZE];
    int64_t distance = 0;

    if (strncasecmp(rest, "now", 3) != 0)
        return time_parse(spell_as_iso(rest, now, iso) ? iso : text, ms, error);
    rest = skip_blanks(rest + 3);
    if (*rest != '\0' && *rest != '-' && *rest != '+')
        return error_set(error, "'%s' is not a time; write it like now-2h", text);
    if (*rest != '\0' && !duration_parse(rest + 1, &distance, error))
        return false;
    *ms = *rest == '-' ? now - distance : now + distance;
    return check_range(text, *ms, error);
}

void time_format_utc(char text[TIME_TEXT_SIZE], int64_t ms)
{
    const time_t seconds = ms / SECOND_MS;
    struct tm civil;

    strftime(text, TIME_TEXT_SIZE, "%Y-%m-%dT%H:%M:%SZ", gmtime_r(&seconds, &civil));
}

void time_format_local(char text[TIME_TEXT_SIZE], int64_t ms)
{
    const time_t seconds = ms / SECOND_MS;
    struct tm civil;

    tzset();
    strftime(text, TIME_TEXT_SIZE, "%Y-%m-%d %H:%M:%S %Z", localtime_r(&seconds, &civil));
}
