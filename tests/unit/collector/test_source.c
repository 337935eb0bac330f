/* What sources need from each other, against their order. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include "collector/sampler/source.h"

static void every_source_follows_those_that_it_needs(void **state)
{
    struct error error = {.message = ""};

    (void)state;
    if (!source_check_needs(sources, &error))
        fail_msg("%s", error.message);
}

static void a_need_that_cannot_be_met_is_refused(void **state)
{
    const struct source cpu = {"cpu", SOURCE_IN_LOOP, .provides = SOURCE_CPU_TIMES};
    const struct source in_loop = {"in_loop", SOURCE_IN_LOOP, .needs = SOURCE_CPU_TIMES};
    const struct source isolated = {"isolated", SOURCE_ANYWHERE, .needs = SOURCE_CPU_TIMES};
    struct error error;

    (void)state;
    assert_true(source_check_needs((const struct source *[]){&cpu, &in_loop, NULL}, &error));
    assert_false(source_check_needs((const struct source *[]){&in_loop, &cpu, NULL}, &error));
    assert_string_equal(error.message, "in_loop comes before a source that it needs");
    assert_false(source_check_needs((const struct source *[]){&cpu, &isolated, NULL}, &error));
    assert_string_equal(error.message, "isolated needs what a child process does not get");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_source_follows_those_that_it_needs),
        cmocka_unit_test(a_need_that_cannot_be_met_is_refused),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
