#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>
#include <string.h>

#include "lib/record/line.h"

/* Each blank takes three bytes in a line. */
static const char *blanks(int64_t count)
{
    static char text[LINE_SIZE];

    memset(text, ' ', LINE_MAX_BYTES);
    return text + LINE_MAX_BYTES - number_min(count, LINE_MAX_BYTES);
}

static void fill(struct record *record, const struct kind *kind)
{
    record_init(record, kind);
    record->cluster = blanks(RECORD_CLUSTER_MAX);
    record->host = blanks(RECORD_HOST_MAX);
    record->seq = INT64_MAX;
    record->at = record->span = TIME_MAX_MS;
    for (int i = 0; i < (int)kind->field_count; i++) {
        const struct field *field = &kind->fields[i];

        /* 99.99 is wider than 100. */
        if (field->is_text)
            record_set_text(record, i, blanks(field->limit));
        else
            record_set(record, i, field->limit - (field->decimals > 0));
    }
}

static void every_kind_fits_a_line_with_the_longest_names_and_values(void **state)
{
    (void)state;
    for (const struct kind *const *kind = record_kinds; *kind != NULL; kind++) {
        struct record record;
        char line[LINE_SIZE];

        assert_in_range((*kind)->field_count, 1, RECORD_MAX_FIELDS);
        fill(&record, *kind);

        const size_t length = line_format(line, &record);
        if (length == 0)
            fail_msg("a %s line can pass %d bytes", (*kind)->name, LINE_MAX_BYTES);
        print_message("%s: %zu fields, %zu bytes\n", (*kind)->name, (*kind)->field_count, length);
    }
}

static void a_later_field_is_optional_and_follows_the_earlier_ones(void **state)
{
    (void)state;
    for (const struct kind *const *kind = record_kinds; *kind != NULL; kind++) {
        assert_int_equal((*kind)->fields[0].since, 0);
        for (size_t i = 1; i < (*kind)->field_count; i++) {
            const struct field *field = &(*kind)->fields[i];

            assert_in_range(field->since, field[-1].since, RECORD_VERSION);
            assert_true(field->since == 0 || field->need == FIELD_OPTIONAL);
        }
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_kind_fits_a_line_with_the_longest_names_and_values),
        cmocka_unit_test(a_later_field_is_optional_and_follows_the_earlier_ones),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
