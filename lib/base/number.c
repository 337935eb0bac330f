#include "lib/base/number.h"

#include <assert.h>
#include <stdio.h>
#include <string.h>

static bool append_digit(int64_t *number, int digit)
{
    return digit >= 0 && digit <= 9 && !__builtin_mul_overflow(*number, 10, number) &&
           !__builtin_add_overflow(*number, digit, number);
}

bool number_parse(const char *text, int decimals, int64_t *number)
{
    int64_t value = 0;

    do {
        if (!append_digit(&value, *text++ - '0'))
            return false;
    } while (*text != '\0' && *text != '.');
    if (*text == '.' && *++text == '\0')
        return false;
    for (int i = 0; i < decimals; i++) {
        if (!append_digit(&value, *text != '\0' ? *text++ - '0' : 0))
            return false;
    }
    if (*text != '\0')
        return false;
    *number = value;
    return true;
}

/* By hand, because printf would be most of the cost of writing a line. */
size_t number_format(char text[NUMBER_TEXT_SIZE], int64_t number, int decimals)
{
    char digits[NUMBER_TEXT_SIZE];
    char *const end = digits + sizeof digits;
    char *first = end;

    assert(number >= 0);
    for (; decimals > 0 && number % 10 == 0; decimals--)
        number /= 10;
    for (uint64_t rest = (uint64_t)number; rest > 0 || decimals >= 0; rest /= 10) {
        *--first = (char)('0' + rest % 10);
        if (--decimals == 0)
            *--first = '.';
    }

    const size_t length = (size_t)(end - first);
    memcpy(text, first, length);
    text[length] = '\0';
    return length;
}

int64_t number_divide(wide_int dividend, wide_int divisor)
{
    if (dividend < 0 || divisor <= 0)
        return ABSENT;
    const wide_int remainder = dividend % divisor;
    const wide_int quotient = dividend / divisor + (remainder >= divisor - remainder);
    return quotient > INT64_MAX ? ABSENT : (int64_t)quotient;
}

int64_t number_scale(int decimals)
{
    int64_t scale = 1;

    while (decimals-- > 0)
        scale *= 10;
    return scale;
}

void number_describe_bytes(char text[NUMBER_TEXT_SIZE], double bytes)
{
    static const char *const units[] = {"B", "KiB", "MiB", "GiB", "TiB", "PiB", "EiB"};
    size_t unit = 0;

    for (; bytes >= 1024 && unit + 1 < sizeof units / sizeof *units; unit++)
        bytes /= 1024;
    snprintf(text, NUMBER_TEXT_SIZE, "%.*f %s", unit > 0, bytes, units[unit]);
}
