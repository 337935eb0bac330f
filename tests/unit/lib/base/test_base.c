/* clang-format off */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <cmocka.h>
/* clang-format on */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "lib/base/clock.h"
#include "lib/base/hostlist.h"
#include "lib/base/line_reader.h"
#include "lib/base/memory.h"
#include "lib/base/number.h"
#include "lib/base/text.h"
#include "lib/base/times.h"

static struct error error;

static void a_number_is_read_exactly_or_not_at_all(void **state)
{
    static const char *const wrong[] = {
        "", "-1", "1e3", "1.234", " 1", "1,5", "92233720368547758.08"};
    char text[NUMBER_TEXT_SIZE];
    int64_t number;

    (void)state;
    assert_true(number_parse("92233720368547758.07", 2, &number));
    assert_int_equal(number, INT64_MAX);
    number_format(text, 1050, 3);
    assert_string_equal(text, "1.05");
    for (size_t i = 0; i < COUNT_OF(wrong); i++)
        assert_false(number_parse(wrong[i], 2, &number));
    assert_int_equal(number_divide(5, 2), 3);
    assert_int_equal(number_divide(5, 0), ABSENT);
}

static void a_duration_takes_units_up_to_years(void **state)
{
    static const struct {
        const char *text;
        int64_t days;
    } right[] = {{"2y", 730}, {"1 Year", 365}, {"3 yrs", 1095}, {"0.2y", 73},
                 {"6w", 42},  {"2 wks", 14},   {"1y2w3d", 382}, {"1y 24 hrs", 366}};
    static const char *const wrong[] = {"y", "6mo", "1y6m", "1y 6", "9000y"};
    char text[TIME_TEXT_SIZE];
    int64_t ms;

    (void)state;
    for (size_t i = 0; i < COUNT_OF(right); i++) {
        assert_true(duration_parse(right[i].text, &ms, &error));
        assert_int_equal(ms, right[i].days * DAY_MS);
    }
    for (size_t i = 0; i < COUNT_OF(wrong); i++)
        assert_false(duration_parse(wrong[i], &ms, &error));
    duration_format(text, 2555 * DAY_MS);
    assert_string_equal(text, "2555d");
    duration_describe(text, 400 * DAY_MS + HOUR_MS);
    assert_string_equal(text, "400d01h");
}

static int64_t time_of(const char *text)
{
    int64_t ms;

    return time_parse_from(text, 10 * HOUR_MS, &ms, &error) ? ms : ABSENT;
}

static void a_time_is_the_same_instant_in_each_spelling(void **state)
{
    static const char *const spellings[] = {"2026-01-31T08:00:00Z", "2026-01-31 09:00",
                                            "2026-01-31t03:00:00-05:00", "1769846400"};

    (void)state;
    for (size_t i = 0; i < COUNT_OF(spellings); i++)
        assert_int_equal(time_of(spellings[i]), 1769846400 * SECOND_MS);
    assert_int_equal(time_of("now-1h30m"), 510 * MINUTE_MS);
}

static void a_time_that_is_no_single_instant_is_refused(void **state)
{
    static const char *const wrong[] = {"2026-02-30", "2026-10-25 02:30", "2026-03-29 02:30",
                                        "31/01/2026", "now-11h",          "2026-01-31T25:00:00Z"};

    (void)state;
    for (size_t i = 0; i < COUNT_OF(wrong); i++)
        assert_int_equal(time_of(wrong[i]), ABSENT);
}

static void control_characters_and_broken_utf8_become_visible(void **state)
{
    char shown[64];

    (void)state;
    text_escape(shown, sizeof shown, "a\033[\xc2\x9b\xff\xc3\xa9", TEXT_FOR_TERMINAL);
    assert_string_equal(shown, "a\\x1b[\\xc2\\x9b\\xff\xc3\xa9");
}

typedef VECTOR(char *) names;

static void gather(void *context, const char *name)
{
    VECTOR_PUSH((names *)context, memory_copy_text(name));
}

static void expect_list(const char *list, size_t count, const char *compressed)
{
    names all = {0};

    assert_true(hostlist_expand(list, gather, &all, &error));
    assert_int_equal(all.count, count);
    assert_int_equal(hostlist_count(list, &error), count);

    char *again = hostlist_compress((const char **)all.items, all.count);
    assert_string_equal(again, compressed);
    free(again);
    for (size_t i = 0; i < all.count; i++)
        free(all.items[i]);
    free((void *)all.items);
}

static void a_host_list_expands_and_compresses(void **state)
{
    (void)state;
    expect_list("", 0, "");
    expect_list("n[098-101,200], login n102", 7, "login,n[098-102,200]");
    expect_list("n[8-11],n09", 5, "n[8-9,09-11]");
    expect_list("r[1-2]g[1,3]-ib", 4, "r1g1-ib,r1g3-ib,r2g1-ib,r2g3-ib");
}

static void a_wrong_or_huge_host_list_is_refused_without_expanding_it(void **state)
{
    static const char *const wrong[] = {"n[",
                                        "n[]",
                                        "n[1-]",
                                        "n[2-1]",
                                        "n[a]",
                                        "n[1,,2]",
                                        "n[0-1000000]",
                                        "[1-999]x[1-999]y[1-9]",
                                        "n[1-99999999999999999999]"};

    (void)state;
    for (size_t i = 0; i < COUNT_OF(wrong); i++)
        assert_false(hostlist_expand(wrong[i], NULL, NULL, &error));
    assert_int_equal(hostlist_count("n[1-1000000]", &error), 1000000);
}

/* The lines, each followed by '|', with '0' for a zero byte. */
static void split(char *lines, const char *bytes, size_t length, size_t step, unsigned flags)
{
    struct line_reader *reader = line_reader_open(8, flags);
    struct raw_line line;

    for (size_t at = 0; at < length + step; at += step) {
        const size_t taken = at >= length ? 0 : step < length - at ? step : length - at;

        if (taken > 0)
            memcpy(reader->chunk, bytes + at, taken);
        line_reader_filled(reader, (ssize_t)taken);
        while ((taken > 0 ? line_reader_next : line_reader_rest)(reader, &line)) {
            for (size_t i = 0; i < line.length; i++)
                *lines++ = (char)(line.bytes[i] != '\0' ? line.bytes[i] : '0');
            *lines++ = '|';
        }
    }
    *lines = '\0';
    assert_int_equal(reader->line_start, length);
    line_reader_close(reader);
}

static void lines_are_the_same_wherever_the_bytes_are_cut(void **state)
{
#define BYTES(text) text, sizeof(text) - 1
    static const struct {
        const char *bytes;
        size_t length;
        const char *lines;
        unsigned flags;
    } cases[] = {
        {BYTES("a\r\n\nb\rc\0d"), "a\r||b\rc0d|", 0},
        {BYTES("a\r\n\nb\r\rc\r\n"), "a||b||c|", LINES_END_AT_CR},
        {BYTES("a\rb\r\nc\rd\n"), "a|b|c\rd|", LINES_END_AT_CR_UNTIL_LF},
        {BYTES("\357\273\277a\n\357\273\277\n\357\273\277123456\n"), "a||\357\273\27712345|", 0},
        {BYTES("123456789012\nb"), "12345678|b|", 0},
        {BYTES("123456789\0a\nb\0\0c\n"), "a|c|", LINES_RESTART_AT_ZERO},
        {BYTES("a\0\0b\n12345\0\0c\n"), "a00b|c|", LINES_RESTART_IF_OVERLONG},
    };
    char lines[64];

    (void)state;
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        for (size_t step = 1; step <= cases[i].length; step++) {
            split(lines, cases[i].bytes, cases[i].length, step, cases[i].flags);
            assert_string_equal(lines, cases[i].lines);
        }
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_number_is_read_exactly_or_not_at_all),
        cmocka_unit_test(a_duration_takes_units_up_to_years),
        cmocka_unit_test(a_time_is_the_same_instant_in_each_spelling),
        cmocka_unit_test(a_time_that_is_no_single_instant_is_refused),
        cmocka_unit_test(control_characters_and_broken_utf8_become_visible),
        cmocka_unit_test(a_host_list_expands_and_compresses),
        cmocka_unit_test(a_wrong_or_huge_host_list_is_refused_without_expanding_it),
        cmocka_unit_test(lines_are_the_same_wherever_the_bytes_are_cut),
    };

    setenv("TZ", "CET-1CEST,M3.5.0,M10.5.0/3", 1);
    return cmocka_run_group_tests(tests, NULL, NULL);
}
