/*
 * fixed-work SECONDS: repeats some microseconds of fixed work, and prints for each second by how
 * many microseconds its slowest turn was slower than its fastest.
 */
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

#define STEPS_A_TURN 2000
#define SECOND_NS 1000000000

static int64_t now_ns(void)
{
    struct timespec now;

    clock_gettime(CLOCK_MONOTONIC, &now);
    return (int64_t)now.tv_sec * SECOND_NS + now.tv_nsec;
}

static int64_t longest_delay_ns(void)
{
    static volatile double value;
    int64_t fastest = INT64_MAX;
    int64_t slowest = 0;

    for (int64_t began = now_ns(), end = began + SECOND_NS; began < end;) {
        for (int i = 0; i < STEPS_A_TURN; i++)
            value = value * 0.5 + 1;

        const int64_t took = now_ns() - began;
        fastest = took < fastest ? took : fastest;
        slowest = took > slowest ? took : slowest;
        began += took;
    }
    return slowest - fastest;
}

int main(int argc, char **argv)
{
    if (argc != 2) {
        fputs("usage: fixed-work SECONDS\n", stderr);
        return 2;
    }
    for (long left = strtol(argv[1], NULL, 10); left > 0; left--)
        printf("%.1f\n", (double)longest_delay_ns() / 1000);
    return EXIT_SUCCESS;
}
