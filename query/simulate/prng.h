/* Random numbers that a seed fixes (SplitMix64). Not for secrets. */
#ifndef GRIDLOG_QUERY_SIMULATE_PRNG_H
#define GRIDLOG_QUERY_SIMULATE_PRNG_H

#include <stdbool.h>
#include <stdint.h>

struct prng {
    uint64_t state;
};

static inline uint64_t prng_next(struct prng *prng)
{
    uint64_t bits = prng->state += UINT64_C(0x9e3779b97f4a7c15);

    bits = (bits ^ bits >> 30) * UINT64_C(0xbf58476d1ce4e5b9);
    bits = (bits ^ bits >> 27) * UINT64_C(0x94d049bb133111eb);
    return bits ^ bits >> 31;
}

/* From 0 to count - 1. */
static inline int64_t prng_below(struct prng *prng, int64_t count)
{
    return (int64_t)(prng_next(prng) % (uint64_t)count);
}

static inline double prng_between(struct prng *prng, double least, double most)
{
    return least + (most - least) * (double)(prng_next(prng) >> 11) * 0x1p-53;
}

static inline bool prng_of(struct prng *prng, double probability)
{
    return prng_between(prng, 0, 1) < probability;
}

/* The value, off by at most this share of it. */
static inline double prng_jitter(struct prng *prng, double value, double share)
{
    return value * prng_between(prng, 1 - share, 1 + share);
}

#endif
