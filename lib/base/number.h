/*
 * Handles fixed-point numbers, in which 12.34 with two decimals is the integer 1234.
 * Sums of integers, unlike floating-point sums, are the same in any order and in any database.
 */
#ifndef GRIDLOG_BASE_NUMBER_H
#define GRIDLOG_BASE_NUMBER_H

#include <stddef.h>
#include <stdint.h>

#include "lib/base/error.h"

/* A number that is not known: `-` in a line, NULL in the store, null in JSON. */
#define ABSENT INT64_MIN

/* Room for any formatted number and its terminator. */
#define NUMBER_TEXT_SIZE 24

__extension__ typedef __int128 wide_int;

/* Takes only digits, with at most `decimals` of them after a point, and nothing past 2^63-1. */
MUST_CHECK bool number_parse(const char *text, int decimals, int64_t *number);

/* Writes a non-negative number, without trailing zeros after the point. Returns the length. */
size_t number_format(char text[NUMBER_TEXT_SIZE], int64_t number, int decimals);

/* For people, with a binary prefix: 512 B, 1.5 GiB. */
void number_describe_bytes(char text[NUMBER_TEXT_SIZE], double bytes);

/* Of non-negative terms, rounded to nearest. ABSENT if divided by 0, or past 2^63-1. */
int64_t number_divide(wide_int dividend, wide_int divisor);

/* 10 to the power of decimals. */
int64_t number_scale(int decimals);

static inline int64_t number_min(int64_t a, int64_t b)
{
    return a < b ? a : b;
}

static inline int64_t number_max(int64_t a, int64_t b)
{
    return a > b ? a : b;
}

static inline int number_compare(int64_t a, int64_t b)
{
    return (a > b) - (a < b);
}

/* The nearest multiple of step at or below, and at or above. */
static inline int64_t number_floor(int64_t number, int64_t step)
{
    return number - (number % step + step) % step;
}

static inline int64_t number_ceil(int64_t number, int64_t step)
{
    return number_floor(number + step - 1, step);
}

#endif
