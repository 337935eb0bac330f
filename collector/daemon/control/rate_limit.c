#include "collector/daemon/control/rate_limit.h"

#include <time.h>

/* A sixteenth of the connections is kept for root, and another for users who have only a few. */
#define RESERVE_PARTS 16
#define FEW_CONNECTIONS 4

/*
 * A token bucket, in microseconds: a message costs ten times its CPU time, and at least 2 ms.
 * That allows 5,000 at once and 500 each second, or as many as take a tenth of a core.
 */
#define BUCKET_US INT64_C(10000000)
#define LEAST_COST_US 2000
#define COST_OF_CPU 10

/* A user stops at twice what is left for the others, so the next one always finds room. */
bool rate_limit_has_room(const struct user *user, size_t count, size_t most, struct error *error)
{
    const size_t reserve = most / RESERVE_PARTS;
    const size_t open_to = user->is_trusted ? most : most - reserve;
    const size_t shared = most - 2 * reserve;

    if (count > open_to)
        return error_set(error, "the node is at its limit of %zu connections", open_to);
    return user->is_trusted || user->connections <= FEW_CONNECTIONS ||
           (count <= shared && user->connections <= 2 * (shared - count)) ||
           error_set(error, "uid %u is at its limit of %zu connections", user->uid,
                     user->connections - 1);
}

static int64_t read_us(clockid_t clock)
{
    struct timespec now;

    clock_gettime(clock, &now);
    return (int64_t)now.tv_sec * 1000000 + now.tv_nsec / 1000;
}

bool rate_limit_has_time(const struct user *user)
{
    return user->bucket_full_us - read_us(CLOCK_MONOTONIC) < BUCKET_US;
}

int64_t rate_limit_begin(void)
{
    return read_us(CLOCK_THREAD_CPUTIME_ID);
}

void rate_limit_charge(struct user *user, int64_t began)
{
    const int64_t cost = number_max(COST_OF_CPU * (rate_limit_begin() - began), LEAST_COST_US);

    user->bucket_full_us = number_max(user->bucket_full_us, read_us(CLOCK_MONOTONIC)) + cost;
}
