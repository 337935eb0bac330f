#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>

#include <cmocka.h>

#include "collector/task/whole_number.h"
#include "lib/base/memory.h"

static void a_whole_number_is_read_exactly_however_it_is_spelt(void **state)
{
    static const struct {
        const char *text;
        int64_t number;
    } cases[] = {
        {"0", 0},
        {"-0.0", 0},
        {" +5 ", 5},
        {"5.0", 5},
        {"1.5E+3", 1500},
        {"1500e-2", 15},
        {"0e99999999999999999999", 0},
        {"9007199254740993.0", 9007199254740993},
        {"9.223372036854775807e18", INT64_MAX},
    };

    (void)state;
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        int64_t number;

        assert_null(whole_number_parse(cases[i].text, &number));
        assert_int_equal(number, cases[i].number);
    }
}

static void anything_else_is_refused_with_its_cause(void **state)
{
    static const char *const cases[][2] = {
        {"", "is not a number"},
        {"NaN", "is not a number"},
        {"0x10", "is not a number"},
        {"5e", "is not a number"},
        {"1 000", "is not a number"},
        {"-0.1", "is negative"},
        {"15e-1", "is not a whole number"},
        {"1e-99999999999999999999", "is not a whole number"},
        {"9223372036854775808", "is past the limit of 2^63-1"},
        {"1e19", "is past the limit of 2^63-1"},
    };

    (void)state;
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        int64_t number;
        const char *fault = whole_number_parse(cases[i][0], &number);

        assert_string_equal(fault != NULL ? fault : "is taken", cases[i][1]);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_whole_number_is_read_exactly_however_it_is_spelt),
        cmocka_unit_test(anything_else_is_refused_with_its_cause),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
