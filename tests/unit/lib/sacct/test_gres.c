#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include "lib/base/memory.h"
#include "lib/base/number.h"
#include "lib/sacct/gres.h"

static void each_release_s_spelling_gives_the_count_and_the_types(void **state)
{
    static const struct {
        const char *list;
        int64_t count;
        const char *types;
    } cases[] = {
        {NULL, 0, ""},
        {"gres:gpu", 1, ""},
        {"gres:gpu:a100", 1, "a100"},
        {"gres/gpu:a100:2,gres/nic:1", 2, "a100"},
        {"cpu=4,gres/gpu=2", 2, ""},
        {"gres/gpu:1g.5gb=3", 3, "1g.5gb"},
        {"gres/gpu:3090:2;gres/gpu:a1:1", 3, "3090,a1"},
        {"gpu:a100:2(S:0,2),gpu:a10:1(S:1),gpu:a100:1,shard:8", 4, "a100,a10"},
        {"gpu:no_consume:4", 4, ""},
        {"gres/gpumem=80G,gres/gpuutil=5,gres:none", 0, ""},
    };

    (void)state;
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        char types[GRES_TYPES_SIZE] = "";

        gres_add_gpu_types(cases[i].list, types);
        assert_string_equal(types, cases[i].types);
        assert_int_equal(gres_count(cases[i].list, "gpu"), cases[i].count);
    }
}

static void a_typed_shard_is_counted_once(void **state)
{
    (void)state;
    assert_int_equal(gres_count_gpu_shares("cpu=1,gres/shard:a100=2,gres/shard=2"), 2);
    assert_int_equal(gres_count_gpu_shares("mps:50"), 50);
    assert_int_equal(gres_count_gpu_shares("gpu:2"), ABSENT);
}

static void other_resources_beside_gpus_are_seen(void **state)
{
    (void)state;
    assert_true(gres_has_other("gres:gpu:a100:2,gres:scratch:9", "gpu"));
    assert_false(gres_has_other("gres/gpu:a100:2,gres/gpu:1", "gpu"));
    assert_false(gres_has_other(NULL, "gpu"));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_release_s_spelling_gives_the_count_and_the_types),
        cmocka_unit_test(a_typed_shard_is_counted_once),
        cmocka_unit_test(other_resources_beside_gpus_are_seen),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
