#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include "lib/base/memory.h"
#include "lib/base/number.h"
#include "lib/sacct/array.h"

static void ranges_steps_and_a_throttle_are_counted(void **state)
{
    int64_t least;

    (void)state;
    assert_int_equal(array_count_tasks("0", NULL), 1);
    assert_int_equal(array_count_tasks("1-99:2,104%5", NULL), 51);
    assert_int_equal(array_count_tasks("0-10:4", NULL), 3);
    assert_int_equal(array_count_tasks("[20,5-10]", &least), 7);
    assert_int_equal(least, 5);
}

static void a_wrong_or_cut_list_has_no_count(void **state)
{
    static const char *const lists[] = {NULL,          "",      "1,4,...", "[1-5", "1-5]",
                                        "5-1",         "1-5:0", "1-5%",    "0x1F", "99999999999",
                                        "0-4294967295"};

    (void)state;
    for (size_t i = 0; i < COUNT_OF(lists); i++)
        assert_int_equal(array_count_tasks(lists[i], NULL), ABSENT);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(ranges_steps_and_a_throttle_are_counted),
        cmocka_unit_test(a_wrong_or_cut_list_has_no_count),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
