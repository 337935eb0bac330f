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
    };

    setenv("TZ", "CET-1CEST,M3.5.0,M10.5.0/3", 1);
    return cmocka_run_group_tests(tests, NULL, NULL);
}
