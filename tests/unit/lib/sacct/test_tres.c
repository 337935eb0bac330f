#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include "lib/base/memory.h"
#include "lib/base/number.h"
#include "lib/sacct/tres.h"

static struct tres parse(const char *text)
{
    struct tres tres;

    assert_true(tres_parse(text, &tres));
    return tres;
}

static void a_list_gives_cpus_memory_and_nodes(void **state)
{
    const struct tres tres = parse("billing=78,cpu=48,energy=9,mem=62.50G,node=2");

    (void)state;
    assert_int_equal(tres.cpus, 48);
    assert_int_equal(tres.mem_bytes, 64000 * TRES_MEBIBYTE);
    assert_int_equal(tres.nodes, 2);
    assert_int_equal(tres.gpus, 0);
    assert_int_equal(parse("mem=200").mem_bytes, 200 * TRES_MEBIBYTE);
}

static void each_gpu_counts_once(void **state)
{
    (void)state;
    assert_int_equal(parse("gres/gpu:a100=4,gres/gpu=4").gpus, 4);
    assert_int_equal(parse("gres/gpu=4,gres/gpu:a100=3").gpus, 4);
    assert_int_equal(parse("gres/gpu:a100=2,gres/gpu:v100=1").gpus, 3);
    assert_int_equal(parse("gres/gpu=1,gres/gpumem=80G,gres/gpuutil=99").gpus, 1);
}

static void what_a_list_lacks_is_absent(void **state)
{
    (void)state;
    assert_int_equal(parse("cpu=1").mem_bytes, ABSENT);
    assert_int_equal(parse("").gpus, ABSENT);
    assert_int_equal(parse(NULL).cpus, ABSENT);
}

static void a_wrong_list_gives_nothing(void **state)
{
    static const char *const lists[] = {"cpu",
                                        "cpu=",
                                        "cpu=4,mem=2X",
                                        "cpu=4,node=-1",
                                        "cpu=4,mem=99999999P",
                                        "cpu=99999999999999999999"};
    struct tres tres;

    (void)state;
    for (size_t i = 0; i < COUNT_OF(lists); i++) {
        assert_false(tres_parse(lists[i], &tres));
        assert_int_equal(tres.cpus, ABSENT);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_list_gives_cpus_memory_and_nodes),
        cmocka_unit_test(each_gpu_counts_once),
        cmocka_unit_test(what_a_list_lacks_is_absent),
        cmocka_unit_test(a_wrong_list_gives_nothing),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
