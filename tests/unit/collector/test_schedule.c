#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include "collector/sampler/schedule.h"
#include "lib/base/clock.h"

#define T INT64_C(1790000040000) /* a whole minute */

struct world {
    struct schedule schedule;
    struct moment now;
};

static void begin(struct world *world, int64_t wall_ms)
{
    *world = (struct world){.schedule.read_boot_ms = 500, .now = {wall_ms, 500}};
    schedule_plan(&world->schedule, MINUTE_MS, world->now);
}

static struct interval take_after(struct world *world, int64_t ms)
{
    world->now.wall_ms += ms;
    world->now.boot_ms += ms;

    const struct interval interval = schedule_take(&world->schedule, world->now);
    schedule_plan(&world->schedule, MINUTE_MS, world->now);
    return interval;
}

static struct interval take_when_due(struct world *world, int64_t late_ms)
{
    return take_after(world, world->schedule.due_ms - world->now.wall_ms + late_ms);
}

static void set_clock(struct world *world, int64_t wall_ms)
{
    world->now.wall_ms = wall_ms;
    schedule_plan(&world->schedule, MINUTE_MS, world->now);
}

static void assert_interval(struct interval interval, int64_t at, int64_t span)
{
    assert_int_equal(interval.at, at);
    assert_int_equal(interval.span, span);
}

static void a_punctual_sample_bears_its_boundary_and_its_true_span(void **state)
{
    struct world world;

    (void)state;
    begin(&world, T - 17000);
    assert_interval(take_when_due(&world, 3), T, 17003);
    assert_interval(take_when_due(&world, 2000), T + 60000, 61997);
}

static void a_late_sample_bears_its_true_time_and_the_next_is_aligned(void **state)
{
    struct world world;

    (void)state;
    begin(&world, T - 1000);
    assert_interval(take_when_due(&world, 130000), T + 130000, 131000);
    assert_interval(take_when_due(&world, 0), T + 180000, 50000);
}

static void a_boundary_too_near_to_measure_is_passed_over(void **state)
{
    struct world world;

    (void)state;
    begin(&world, T - 99);
    assert_interval(take_when_due(&world, 0), T + 60000, 60099);
}

static void a_clock_set_forward_does_not_lengthen_the_span(void **state)
{
    struct world world;

    (void)state;
    begin(&world, T - 30000);
    world.now.wall_ms += DAY_MS;
    assert_interval(take_after(&world, 5000), T + DAY_MS - 25000, 5000);
}

static void a_clock_set_back_twice_repeats_no_time(void **state)
{
    struct world world;

    (void)state;
    begin(&world, T - 1000);
    for (int pass = 0; pass < 3; pass++) {
        for (int64_t i = 0; i < 1000; i++)
            assert_int_equal(take_when_due(&world, 0).at, T + i * MINUTE_MS + pass);
        set_clock(&world, T - 1000);
    }
}

static void a_clock_that_was_a_year_ahead_leaves_no_trace(void **state)
{
    struct world world;

    (void)state;
    begin(&world, T + 365 * DAY_MS - 1000);
    take_when_due(&world, 0);
    set_clock(&world, T - 1000);
    assert_interval(take_when_due(&world, 0), T, 1000);
}

static void a_burst_within_one_millisecond_repeats_no_time(void **state)
{
    struct world world;

    (void)state;
    begin(&world, T + 5);
    for (int64_t i = 0; i < 1000; i++)
        assert_interval(take_after(&world, 0), T + 5 + i, 1);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_punctual_sample_bears_its_boundary_and_its_true_span),
        cmocka_unit_test(a_late_sample_bears_its_true_time_and_the_next_is_aligned),
        cmocka_unit_test(a_boundary_too_near_to_measure_is_passed_over),
        cmocka_unit_test(a_clock_set_forward_does_not_lengthen_the_span),
        cmocka_unit_test(a_clock_set_back_twice_repeats_no_time),
        cmocka_unit_test(a_clock_that_was_a_year_ahead_leaves_no_trace),
        cmocka_unit_test(a_burst_within_one_millisecond_repeats_no_time),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
