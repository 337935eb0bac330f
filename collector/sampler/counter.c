#include "collector/sampler/counter.h"

#include "lib/base/clock.h"

#define WHOLE 10000

int64_t counter_advance_loosely(struct counter *counter, int64_t total, int64_t slack)
{
    const int64_t rise = counter->known && total >= 0 ? total - counter->total : ABSENT;

    /* The higher total stays, or the way back up would be counted twice. */
    if (rise < 0 && rise >= -slack)
        return 0;
    *counter = (struct counter){.total = total, .known = total >= 0};
    return rise >= 0 ? rise : ABSENT;
}

int64_t counter_advance(struct counter *counter, int64_t total)
{
    return counter_advance_loosely(counter, total, 0);
}

int64_t counter_total(const struct counter *counter)
{
    return counter->known ? counter->total : ABSENT;
}

int64_t amount_add(int64_t a, int64_t b)
{
    int64_t sum;

    return a < 0 || b < 0 || __builtin_add_overflow(a, b, &sum) ? ABSENT : sum;
}

int64_t amount_times(int64_t amount, int64_t factor)
{
    int64_t product;

    return amount < 0 || __builtin_mul_overflow(amount, factor, &product) ? ABSENT : product;
}

int64_t amount_less(int64_t a, int64_t b)
{
    return a < 0 || b < 0 ? ABSENT : number_max(a - b, 0);
}

int64_t amount_per_second(int64_t amount, int64_t span_ms)
{
    return number_divide((wide_int)amount * SECOND_MS, span_ms);
}

int64_t amount_percent(int64_t part, int64_t whole)
{
    const int64_t share = number_divide((wide_int)part * WHOLE, whole);

    /* A part and its whole are not always read at the same instant, or by the same clock. */
    return share > WHOLE + WHOLE / 10 ? ABSENT : number_min(share, WHOLE);
}
