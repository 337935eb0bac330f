#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "lib/base/hostlist.h"
#include "lib/base/memory.h"
#include "lib/base/text.h"
#include "lib/record/kinds/attempt.h"
#include "lib/record/line.h"
#include "lib/sacct/attempt_lines.h"

struct seen {
    struct record *attempt;
    int64_t parts;
    int64_t placed_nodes;
};

static void see(void *context, struct record *record)
{
    struct seen *seen = context;
    char line[LINE_SIZE];
    struct error error;

    record->seq = INT64_MAX;
    assert_null(seen->attempt);
    assert_true(record_check(record, &error));
    assert_true(line_format(line, record) > 0);
    if (record->kind == &kind_attempt) {
        seen->attempt = record_copy(record);
        return;
    }
    assert_int_equal(record_get(record, PLACEMENT_PART), seen->parts++);
    seen->placed_nodes += hostlist_count(record_get_text(record, PLACEMENT_NODE_LIST), &error);
}

/* With every number as long as it can be. */
static struct record make_attempt(void)
{
    struct record attempt;

    record_init(&attempt, &kind_attempt);
    attempt.cluster = "alpha";
    attempt.host = "ctl";
    attempt.at = attempt.span = TIME_MAX_MS;
    for (int i = 0; i < ATTEMPT_FIELD_COUNT; i++) {
        if (!kind_attempt.fields[i].is_text)
            record_set(&attempt, i, kind_attempt.fields[i].limit);
    }
    record_set_text(&attempt, ATTEMPT_SOURCE, SOURCE_INFERRED);
    record_set_text(&attempt, ATTEMPT_STATE, "OUT_OF_MEMORY");
    return attempt;
}

static void a_text_is_cut_between_characters(void **state)
{
    (void)state;
    assert_int_equal(attempt_lines_cut_length("abc", 9), 3);
    assert_int_equal(attempt_lines_cut_length("a\U0001F600b", 4), 1);
    assert_int_equal(attempt_lines_cut_length("a\U0001F600b", 5), 5);
    assert_int_equal(attempt_lines_cut_length("\x80\x80\x80\x80\x80\x80", 5), 5);
}

static void the_worst_texts_are_cut_only_to_their_fields(void **state)
{
    static const int texts[] = {ATTEMPT_NAME,   ATTEMPT_USER,      ATTEMPT_ACCOUNT,    ATTEMPT_QOS,
                                ATTEMPT_REASON, ATTEMPT_PARTITION, ATTEMPT_ARRAY_TASKS};
    struct record attempt = make_attempt();
    struct seen seen = {0};
    char bytes[1000] = "";

    (void)state;
    memset(bytes, 0xff, sizeof bytes - 1);
    for (size_t i = 0; i < COUNT_OF(texts); i++)
        record_set_text(&attempt, texts[i], bytes);
    attempt_lines_attempt(&attempt, see, &seen);
    assert_int_equal(strlen(record_get_text(seen.attempt, ATTEMPT_NAME)), 128);
    assert_int_equal(strlen(record_get_text(seen.attempt, ATTEMPT_USER)), 64);
    free(seen.attempt);

    seen = (struct seen){0};
    attempt.cluster = bytes + sizeof bytes - 1 - RECORD_CLUSTER_MAX;
    attempt.host = bytes + sizeof bytes - 1 - RECORD_HOST_MAX;
    attempt_lines_attempt(&attempt, see, &seen);
    assert_non_null(seen.attempt);
    free(seen.attempt);
}

static void one_long_bracket_is_spread_over_placements(void **state)
{
    static char list[80000] = "n[0";
    struct record attempt = make_attempt();
    struct seen seen = {0};
    char *end = list + strlen(list);

    (void)state;
    for (int i = 1; i < 10000; i++)
        end += sprintf(end, ",%d", 2 * i);
    *end = ']';
    record_set_text(&attempt, ATTEMPT_NODE_LIST, list);
    attempt_lines_attempt(&attempt, see, &seen);
    assert_int_equal(seen.placed_nodes, 10000);
    assert_null(record_get_text(seen.attempt, ATTEMPT_NODE_LIST));
    free(seen.attempt);
}

static void a_wrong_node_list_costs_only_itself(void **state)
{
    struct record attempt = make_attempt();
    struct seen seen = {0};

    (void)state;
    record_set_text(&attempt, ATTEMPT_NODE_LIST, "n[1-");
    attempt_lines_attempt(&attempt, see, &seen);
    assert_int_equal(seen.parts, 0);
    assert_null(record_get_text(seen.attempt, ATTEMPT_NODE_LIST));
    free(seen.attempt);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_text_is_cut_between_characters),
        cmocka_unit_test(the_worst_texts_are_cut_only_to_their_fields),
        cmocka_unit_test(one_long_bracket_is_spread_over_placements),
        cmocka_unit_test(a_wrong_node_list_costs_only_itself),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
