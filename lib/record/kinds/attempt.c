#include "lib/record/kinds/attempt.h"

#include <string.h>
#include <strings.h>

#include "lib/base/memory.h"

static const struct attempt_state states[] = {
    {"PENDING", "PD", ATTEMPT_IS_PENDING, OUTCOME_UNKNOWN},
    {"REQUEUE_HOLD", "RH", ATTEMPT_IS_PENDING, OUTCOME_UNKNOWN},
    {"REQUEUE_FED", "RF", ATTEMPT_IS_PENDING, OUTCOME_UNKNOWN},
    {"RESV_DEL_HOLD", "RD", ATTEMPT_IS_PENDING, OUTCOME_UNKNOWN},
    {"SPECIAL_EXIT", "SE", ATTEMPT_IS_PENDING, OUTCOME_UNKNOWN},
    {"RUNNING", "R", ATTEMPT_IS_RUNNING, OUTCOME_UNKNOWN},
    {"CONFIGURING", "CF", ATTEMPT_IS_RUNNING, OUTCOME_UNKNOWN},
    {"SUSPENDED", "S", ATTEMPT_IS_RUNNING, OUTCOME_UNKNOWN},
    {"STOPPED", "ST", ATTEMPT_IS_RUNNING, OUTCOME_UNKNOWN},
    {"SIGNALING", "SI", ATTEMPT_IS_RUNNING, OUTCOME_UNKNOWN},
    {"COMPLETING", "CG", ATTEMPT_IS_RUNNING, OUTCOME_UNKNOWN},
    {"STAGE_OUT", "SO", ATTEMPT_IS_RUNNING, OUTCOME_UNKNOWN},
    {"COMPLETED", "CD", ATTEMPT_IS_ENDED, OUTCOME_SUCCESS},
    {"FAILED", "F", ATTEMPT_IS_ENDED, OUTCOME_CLIENT_ERROR},
    {"TIMEOUT", "TO", ATTEMPT_IS_ENDED, OUTCOME_CLIENT_ERROR},
    {"OUT_OF_MEMORY", "OOM", ATTEMPT_IS_ENDED, OUTCOME_CLIENT_ERROR},
    {"NODE_FAIL", "NF", ATTEMPT_IS_ENDED, OUTCOME_NO_REPLY},
    {"BOOT_FAIL", "BF", ATTEMPT_IS_ENDED, OUTCOME_NO_REPLY},
    {ATTEMPT_VANISHED, ATTEMPT_VANISHED, ATTEMPT_IS_ENDED, OUTCOME_NO_REPLY},
    {"CANCELLED", "CA", ATTEMPT_IS_ENDED, OUTCOME_WITHDRAWN},
    {"PREEMPTED", "PR", ATTEMPT_IS_ENDED, OUTCOME_WITHDRAWN},
    {"DEADLINE", "DL", ATTEMPT_IS_ENDED, OUTCOME_WITHDRAWN},
    {"REQUEUED", "RQ", ATTEMPT_IS_ENDED, OUTCOME_WITHDRAWN},
    {"REVOKED", "RV", ATTEMPT_IS_ENDED, OUTCOME_WITHDRAWN},
    /* Accounting closes a record so, and opens another, when a job changes size. */
    {"RESIZING", "RS", ATTEMPT_IS_ENDED, OUTCOME_UNKNOWN},
};

const struct attempt_state *attempt_state_at(size_t index)
{
    return index < COUNT_OF(states) ? &states[index] : NULL;
}

const struct attempt_state *attempt_find_state(const char *name)
{
    for (size_t i = 0; i < COUNT_OF(states); i++) {
        if (strcasecmp(name, states[i].name) == 0 || strcasecmp(name, states[i].code) == 0)
            return &states[i];
    }
    return NULL;
}

bool attempt_reason_is_own(const char *reason)
{
    static const char *const starts[] = {"JobHeld", "Dependency", "BeginTime", "JobArrayTaskLimit",
                                         "JobHoldMaxRequeue"};

    if (reason == NULL)
        return false;
    for (size_t i = 0; i < COUNT_OF(starts); i++) {
        if (strncasecmp(reason, starts[i], strlen(starts[i])) == 0)
            return true;
    }
    return strcasestr(reason, "requeued held") != NULL ||
           strcasestr(reason, "requeued in held") != NULL;
}

bool attempt_is_suspended(const struct record *attempt)
{
    const int64_t ended = record_get(attempt, ATTEMPT_ENDED);

    return ended != ABSENT ? ended == record_get(attempt, ATTEMPT_SUSPENDED_SINCE)
                           : attempt_find_state(record_get_text(attempt, ATTEMPT_STATE)) ==
                                 attempt_find_state("SUSPENDED");
}
