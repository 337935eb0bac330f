#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "lib/output/retry_ring.h"
#include "lib/record/line.h"

static size_t push(struct retry_ring *ring, long number, int length)
{
    char line[LINE_SIZE];

    return retry_ring_push(ring, line,
                           (size_t)snprintf(line, sizeof line, "%-*ld", length, number));
}

/* The number of the line that was sent, or 0 if none waits. */
static long send_one(struct retry_ring *ring)
{
    size_t length;
    const char *lines = retry_ring_waiting(ring, &length);

    if (length == 0)
        return 0;

    const long number = strtol(lines, NULL, 10);
    retry_ring_advance(ring, (size_t)((const char *)memchr(lines, '\n', length) + 1 - lines));
    return number;
}

static void a_rewind_offers_the_kept_lines_again(void **state)
{
    struct retry_ring ring = {0};

    (void)state;
    retry_ring_reserve(&ring, 8, 3);
    for (long i = 1; i <= 20; i++) {
        assert_int_equal(push(&ring, i, RETRY_RING_LINE_BYTES), 0);
        assert_int_equal(send_one(&ring), i);
    }
    retry_ring_rewind(&ring);
    for (long i = 18; i <= 20; i++)
        assert_int_equal(send_one(&ring), i);
    assert_int_equal(send_one(&ring), 0);
    retry_ring_release(&ring);
}

static void every_line_is_sent_in_order_or_counted_as_lost(void **state)
{
    unsigned short seed[3] = {1, 2, 3};
    struct retry_ring ring = {0};
    long pushed = 0;
    long newest_sent = 0;
    long skipped = 0;
    size_t lost = 0;

    (void)state;
    retry_ring_reserve(&ring, 4, 2);
    for (int step = 0; step < 100000 || newest_sent < pushed; step++) {
        const long choice = step < 100000 ? nrand48(seed) % 100 : 99;

        if (choice < 48) {
            lost += push(&ring, ++pushed, 1 + (int)(nrand48(seed) % LINE_MAX_BYTES));
        } else if (choice < 50) {
            retry_ring_rewind(&ring);
        } else {
            const long number = send_one(&ring);

            assert_true(number > 0 || newest_sent == pushed);
            skipped += number > newest_sent ? number - newest_sent - 1 : 0;
            newest_sent = number > newest_sent ? number : newest_sent;
        }
    }
    assert_true(lost > 0);
    assert_int_equal(skipped, lost);
    retry_ring_release(&ring);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_rewind_offers_the_kept_lines_again),
        cmocka_unit_test(every_line_is_sent_in_order_or_counted_as_lost),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
