#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "lib/base/memory.h"
#include "lib/record/kinds/attempt.h"
#include "lib/record/line.h"
#include "lib/sacct/sacct.h"

static const char dump[] =
    "JobID|JobIDRaw|User|State|Submit|Start|End|Elapsed|ReqMem|AllocTRES|NodeList|JobName\r\n"
    "7_1|9|ada|FAILED|1768896005|1768896010|1768896070|00:01:00|2Gn|cpu=4,node=2|n[1-2]|a|b\r\n"
    "7_1.0|9.0||FAILED|1768896010|1768896010|1768896070|00:01:00||cpu=4,node=2|n[1-2]|c\r\n"
    "7_[2-5%1]|7|ada|PENDING|2026-01-20T08:00:05Z|Unknown|Unknown|00:00:00|2Gn||None assigned|a\r\n"
    "8+0|8|ada|RUNNING|20.01.2026 08:00:05 UTC|1768896010|Unknown|1-00:01:00|1Gc|cpu=1|n3|x\r\n";

/* Whatever the reader hands over must be a line that the store takes. */
static void print_line(void *context, struct record *record)
{
    char line[LINE_SIZE];
    struct error error;

    assert_true(record_check(record, &error));
    assert_true(line_format(line, record) > 0);
    fprintf(context, "%s\n", line);
}

/* Returns the lines; free them. */
static char *read_dump(struct sacct_options options, const char *bytes, size_t length, size_t step)
{
    char *lines;
    size_t size;
    struct error error;
    bool is_sound = true;

    options.host = options.cluster = "alpha";
    options.sink = print_line;
    options.context = open_memstream(&lines, &size);

    struct sacct *reader = sacct_open(&options);
    for (size_t at = 0; at < length && is_sound; at += step)
        is_sound = sacct_feed(reader, bytes + at, step < length - at ? step : length - at, &error);
    if (!is_sound || !sacct_finish(reader, &error))
        fprintf(options.context, "%s\n", error.message);
    sacct_close(reader);
    fclose(options.context);
    return lines;
}

static void the_bytes_may_be_cut_anywhere(void **state)
{
    const struct sacct_options options = {.source = SOURCE_IMPORT};
    char *whole = read_dump(options, dump, strlen(dump), sizeof dump);
    char wide[2 * sizeof dump] = "\xff\xfe";

    (void)state;
    assert_non_null(strstr(whole, " jobs=3 "));
    for (size_t i = 0; i < strlen(dump); i++)
        wide[2 + 2 * i] = dump[i];
    for (size_t step = 1; step < 8; step++) {
        char *from_narrow = read_dump(options, dump, strlen(dump), step);
        char *from_wide = read_dump(options, wide, sizeof wide, step);

        assert_string_equal(from_narrow, whole);
        assert_string_equal(from_wide, whole);
        free(from_narrow);
        free(from_wide);
    }
    free(whole);
}

static void the_pollers_reading_has_its_own_time_and_no_poll_line(void **state)
{
    const struct sacct_options options = {.source = SOURCE_SACCT, .dumped_at = 1769000000000};
    char *lines = read_dump(options, dump, strlen(dump), sizeof dump);

    (void)state;
    assert_non_null(strstr(lines, "at=1769000000000 span=- source=sacct job=7 "));
    assert_non_null(strstr(lines, "at=1768896070000 span=- source=sacct job=9 "));
    assert_null(strstr(lines, "kind=poll"));
    free(lines);
}

static void no_damaged_byte_gives_a_line_that_the_store_would_refuse(void **state)
{
    const struct sacct_options options = {.source = SOURCE_SACCT, .dumped_at = 1769000000000};
    static const char marks[] = "|\n\"9.[\xff";

    (void)state;
    for (size_t at = 0; at < strlen(dump); at++) {
        for (const char *mark = marks; *mark != '\0'; mark++) {
            char damaged[sizeof dump];

            memcpy(damaged, dump, sizeof dump);
            damaged[at] = *mark;
            free(read_dump(options, damaged, strlen(dump), sizeof dump));
        }
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_bytes_may_be_cut_anywhere),
        cmocka_unit_test(the_pollers_reading_has_its_own_time_and_no_poll_line),
        cmocka_unit_test(no_damaged_byte_gives_a_line_that_the_store_would_refuse),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
