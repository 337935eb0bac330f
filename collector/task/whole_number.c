#include "collector/task/whole_number.h"

#include <ctype.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>

#include "lib/base/number.h"

#define DIGITS "0123456789"
#define EXPONENT_MAX 1000000
#define TOO_LARGE "is past the limit of 2^63-1"

/* What follows the digits: an optional exponent, and nothing else. */
static bool parse_tail(const char *text, int64_t *exponent)
{
    char *end = (char *)text;

    *exponent = 0;
    if ((*text == 'e' || *text == 'E') &&
        isdigit((unsigned char)text[text[1] == '+' || text[1] == '-' ? 2 : 1]))
        *exponent =
            number_max(number_min(strtoll(text + 1, &end, 10), EXPONENT_MAX), -EXPONENT_MAX);
    return end[strspn(end, " ")] == '\0';
}

static bool append_digit(int64_t *number, int digit)
{
    return !__builtin_mul_overflow(*number, 10, number) &&
           !__builtin_add_overflow(*number, digit, number);
}

const char *whole_number_parse(const char *text, int64_t *number)
{
    text += strspn(text, " ");

    const bool has_minus = *text == '-';
    const char *digit = text + (has_minus || *text == '+');
    const char *point = digit + strspn(digit, DIGITS);
    const char *end = *point == '.' ? point + 1 + strspn(point + 1, DIGITS) : point;
    int64_t places;

    if (point == digit || !parse_tail(end, &places))
        return "is not a number";
    if (has_minus && digit + strspn(digit, "0.") < end)
        return "is negative";
    places += point - digit;
    for (*number = 0; digit < end; digit++) {
        if (digit == point)
            continue;
        if (places-- <= 0) {
            if (*digit != '0')
                return "is not a whole number";
        } else if (!append_digit(number, *digit - '0')) {
            return TOO_LARGE;
        }
    }
    for (; places > 0 && *number > 0; places--) {
        if (!append_digit(number, 0))
            return TOO_LARGE;
    }
    return NULL;
}
