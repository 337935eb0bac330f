#include "lib/store/read/result.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "lib/base/memory.h"

struct result *result_copy(const struct result *result)
{
    struct result copy = *result;
    const char **texts[] = {&copy.workunit, &copy.owner, &copy.account,
                            &copy.label,    &copy.name,  &copy.state};
    size_t size = sizeof copy;

    for (size_t i = 0; i < COUNT_OF(texts); i++)
        size += strlen(*texts[i]) + 1;

    char *block = memory_check(malloc(size));
    char *room = block + sizeof copy;
    for (size_t i = 0; i < COUNT_OF(texts); i++) {
        const char *original = *texts[i];

        *texts[i] = room;
        room = stpcpy(room, original) + 1;
    }
    return memcpy(block, &copy, sizeof copy);
}

const char *result_state_at(const struct result *result, int64_t now)
{
    const struct attempt_state *stated = attempt_find_state(result->state);
    const enum attempt_phase phase = now < result->started   ? ATTEMPT_IS_PENDING
                                     : now < result->settled ? ATTEMPT_IS_RUNNING
                                                             : ATTEMPT_IS_ENDED;

    if (stated != NULL && stated->phase == phase)
        return stated->name;
    if (phase != ATTEMPT_IS_ENDED)
        return phase == ATTEMPT_IS_PENDING ? "PENDING" : "RUNNING";
    return result->outcome == OUTCOME_NO_REPLY ? ATTEMPT_VANISHED : RESULT_END_MISSED;
}

int64_t result_known_until(const struct result *result, int64_t now, int64_t horizon)
{
    /* A running task's next line is not due yet. */
    if (result->job == ABSENT && now < result->settled)
        return now;
    if (result->released != NEVER)
        return number_min(now, result->released);

    const int64_t heard = result->settled - RESULT_TIMEOUT_MS;
    if (now <= heard + RESULT_FRESH_MS)
        return now;
    /* A poller that goes on past the timeout without restating the attempt has lost sight of it. */
    return horizon < result->settled ? number_max(heard, horizon) : heard;
}

int64_t result_elapsed_at(const struct result *result, int64_t now, int64_t horizon)
{
    if (now < result->started)
        return 0;
    return number_max(
        result_known_until(result, now, horizon) - result->started - result->suspended_ms, 0);
}

char *result_elapsed_sql(const char *now, const char *horizon)
{
    return memory_printf("CASE WHEN %s < started THEN 0 ELSE max(min(%s, CASE"
                         " WHEN job IS NULL AND %s < settled THEN settled"
                         " WHEN released <> %" PRId64 " THEN released"
                         " WHEN %s <= settled - %" PRId64 " THEN settled"
                         " ELSE max(settled - %" PRId64
                         ", CASE WHEN %s < settled THEN %s ELSE 0 END) END)"
                         " - started - suspended_ms, 0) END",
                         now, now, now, NEVER, now, (int64_t)(RESULT_TIMEOUT_MS - RESULT_FRESH_MS),
                         (int64_t)RESULT_TIMEOUT_MS, horizon, horizon);
}
