/* clang-format off */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <cmocka.h>
/* clang-format on */
#include <stdlib.h>

#include "lib/store/db/dialect.h"

static void expect_translation(const char *sqlite, const char *postgres)
{
    char *translated = dialect_translate(sqlite, "$");

    assert_string_equal(translated, postgres);
    free(translated);
}

static void only_a_min_or_max_of_several_arguments_is_renamed(void **state)
{
    (void)state;
    expect_translation("max(min(a, f(b, c))), max(g(1, 2)), max(x[1, 2]), admin(1, 2)",
                       "max(least(a, f(b, c))), max(g(1, 2)), max(x[1, 2]), admin(1, 2)");
}

static void quoted_text_is_not_translated(void **state)
{
    (void)state;
    expect_translation("?, ?, '? TEXT', \"INTEGER\" INTEGER, ?12",
                       "$1, $2, '? TEXT', \"INTEGER\" BIGINT, $12");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(only_a_min_or_max_of_several_arguments_is_renamed),
        cmocka_unit_test(quoted_text_is_not_translated),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
