#include "lib/sacct/cells.h"

#include <ctype.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "lib/base/memory.h"
#include "lib/sacct/tres.h"

#define DIGITS "0123456789"
#define OUT_OF_MEMORY_SIGNAL 125

bool cell_is_void(const char *cell)
{
    static const char *const words[] = {"Unknown", "None", "None assigned", "INVALID", "(null)"};

    if (cell == NULL || *cell == '\0')
        return true;
    for (size_t i = 0; i < COUNT_OF(words) && !isdigit((unsigned char)*cell); i++) {
        if (strcasecmp(cell, words[i]) == 0)
            return true;
    }
    return false;
}

const struct attempt_state *cell_state(const char *cell)
{
    char word[24] = "";

    memcpy(word, cell, (size_t)number_min((int64_t)strcspn(cell, " +"), sizeof word - 1));
    return attempt_find_state(word);
}

/* Appends at most ten digits to the number, and returns how many. */
static int take_digits(const char **cursor, int64_t *number)
{
    int count = 0;

    for (; count < 10 && isdigit((unsigned char)**cursor) && *number < INT64_MAX / 100; count++)
        *number = *number * 10 + (*(*cursor)++ - '0');
    return count;
}

static bool is_decimal_mark(char mark)
{
    return mark == '.' || mark == ',';
}

/* Of what stands between thousands, if three digits follow it. */
static size_t group_mark_length(const char *text)
{
    static const char *const marks[] = {",", ".", " ", "'", "\u00a0", "\u202f"};

    for (size_t i = 0; i < COUNT_OF(marks) && *text != '\0'; i++) {
        const size_t length = strlen(marks[i]);

        if (strncmp(text, marks[i], length) == 0 && strspn(text + length, DIGITS) == 3)
            return length;
    }
    return 0;
}

static bool read_exponent_form(const char *cell, int64_t *value, struct error *error)
{
    int64_t exponent = 0;
    int decimals = 0;

    take_digits(&cell, value);
    if (is_decimal_mark(*cell)) {
        cell++;
        decimals = take_digits(&cell, value);
    }
    if (toupper((unsigned char)*cell++) != 'E')
        return error_set(error, "is not a whole number");
    cell += *cell == '+';
    if (take_digits(&cell, &exponent) == 0 || *cell != '\0')
        return error_set(error, "is not a whole number");
    if (exponent > decimals)
        return error_set(error, "was rounded by a spreadsheet; import the file that sacct wrote");

    const int64_t scale = number_scale(decimals - (int)exponent);
    if (*value % scale != 0)
        return error_set(error, "is not a whole number");
    *value /= scale;
    return true;
}

static bool read_plain_form(const char *cell, int64_t *value, struct error *error)
{
    const int leading = take_digits(&cell, value);
    const char *const first_mark = cell;

    for (size_t length; leading <= 3 && (length = group_mark_length(cell)) > 0;) {
        if (*cell != *first_mark)
            break;
        if (strcmp(first_mark, ".000") == 0)
            return error_set(error, "may have decimals or thousands; save numbers without either");
        cell += length;
        take_digits(&cell, value);
    }
    if (is_decimal_mark(*cell) && cell[1] == '0')
        cell += 1 + strspn(cell + 1, "0");
    return *cell == '\0' || error_set(error, "is not a whole number");
}

bool cell_number(const char *cell, int64_t *value, struct error *error)
{
    *value = ABSENT;
    if (cell == NULL || cell_is_void(cell))
        return true;
    if (!isdigit((unsigned char)*cell))
        return error_set(error, "is not a whole number");
    *value = 0;
    if (!(strpbrk(cell, "Ee") != NULL ? read_exponent_form : read_plain_form)(cell, value, error))
        return false;
    return *value <= UINT32_MAX || error_set(error, "is past the limit of 4,294,967,295");
}

bool cell_amount(const char *cell, int64_t *value, struct error *error)
{
    const char *rest = cell != NULL ? tres_take_size(cell, 1, value) : NULL;

    if (rest != NULL && *value <= UINT32_MAX &&
        (*rest == '\0' ? isalpha((unsigned char)rest[-1])
                       : *rest == '-' && rest[1 + strspn(rest + 1, DIGITS)] == '\0')) {
        /* --units makes 0.02K of anything from 16 to 25. */
        *value = strncmp(cell, "0.", 2) == 0 ? ABSENT : *value;
        return true;
    }
    return cell_number(cell, value, error);
}

bool cell_size(const char *cell, int64_t *value, struct error *error)
{
    const char *rest = cell != NULL ? tres_take_size(cell, 1, value) : NULL;

    if (rest != NULL && *rest == '\0' && (isalpha((unsigned char)rest[-1]) || !strchr(cell, '.')))
        return true;
    return cell_number(cell, value, error) || error_set(error, "is not a size like 86488K");
}

/* Numbers with colons between them, which a spreadsheet may have taken for a time of day. */
struct reading {
    int64_t parts[3];
    int count;
    int64_t fraction_us; /* ABSENT if it has none */
};

static bool read_clock(const char *cell, struct reading *reading)
{
    *reading = (struct reading){.fraction_us = ABSENT};
    do {
        if (take_digits(&cell, &reading->parts[reading->count++]) == 0)
            return false;
    } while (reading->count < 3 && *cell == ':' && *++cell != '\0');
    if (is_decimal_mark(*cell)) {
        reading->fraction_us = 0;
        for (int64_t weight = 100000; isdigit((unsigned char)*++cell); weight /= 10)
            reading->fraction_us += weight * (*cell - '0');
    }
    if (strcasecmp(cell, " AM") != 0 && strcasecmp(cell, " PM") != 0)
        return *cell == '\0' && reading->count > 1;
    reading->parts[0] = reading->parts[0] % 12 + (toupper((unsigned char)cell[1]) == 'P' ? 12 : 0);
    return reading->count > 1;
}

bool cell_duration(const char *cell, int64_t *value, struct error *error)
{
    const char *rest = cell;
    struct reading reading;
    int64_t days = 0;

    *value = ABSENT;
    if (cell_is_void(cell))
        return true;
    if (take_digits(&rest, &days) > 0 && *rest == '-')
        cell = rest + 1;
    else
        days = 0;
    if (!read_clock(cell, &reading) || reading.parts[1] > 59 || reading.parts[2] > 59)
        return error_set(error, "is not a length of time like 1-06:00:00");
    if (reading.count == 2 && (reading.fraction_us == ABSENT || days > 0))
        return error_set(error, "lacks its hours or its seconds; save it like 06:00:00");

    int64_t seconds = reading.parts[0] * 60 + reading.parts[1];
    if (reading.count == 3)
        seconds = days * 86400 + seconds * 60 + reading.parts[2];
    if (seconds > TIME_MAX_MS / SECOND_MS)
        return error_set(error, "is longer than the limit of 8,000 years");
    *value = seconds * 1000000 + number_max(reading.fraction_us, 0);
    return true;
}

static bool read_ending(const char *cell, int part, int64_t *value, struct error *error)
{
    struct reading reading;

    *value = ABSENT;
    if (cell_is_void(cell))
        return true;
    if (!read_clock(cell, &reading) || reading.parts[0] > 255 || reading.parts[1] > 255 ||
        reading.parts[2] != 0 || reading.fraction_us > 0)
        return error_set(error, "is not an exit status and a signal like 0:15");

    /* Slurm gives one or the other, so 2:05 is what a spreadsheet made of 0:125. */
    if (reading.parts[0] * 60 + reading.parts[1] == OUT_OF_MEMORY_SIGNAL)
        reading = (struct reading){.parts = {0, OUT_OF_MEMORY_SIGNAL}};
    *value = reading.parts[part];
    return true;
}

bool cell_exit_code(const char *cell, int64_t *value, struct error *error)
{
    return read_ending(cell, 0, value, error);
}

bool cell_signal(const char *cell, int64_t *value, struct error *error)
{
    return read_ending(cell, 1, value, error);
}
