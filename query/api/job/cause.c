/* Says in words why an attempt is in its state. */
#include <signal.h>
#include <stdlib.h>
#include <string.h>

#include "query/api/job/job_json.h"

/* Slurm also reports its own errors as signals, such as 53 and 125, but only past this. */
#define LAST_STANDARD_SIGNAL SIGSYS

static bool repeats_state(const char *reason)
{
    static const char *const repeats[] = {"None",        "NonZeroExitCode", "TimeLimit",
                                          "DeadLine",    "OutOfMemory",     "NodeDown",
                                          "RaisedSignal"};

    for (size_t i = 0; i < COUNT_OF(repeats); i++) {
        if (strncmp(reason, repeats[i], strlen(repeats[i])) == 0)
            return true;
    }
    return false;
}

/* In any state but FAILED, the status and the signal are those with which Slurm ended the job. */
json_object *cause_describe(const struct job_analysis *analysis, const char *reason,
                            int64_t exit_code, int64_t signal)
{
    const bool has_failed = strcmp(analysis->state, "FAILED") == 0;
    char *text = NULL;

    if (has_failed && signal > 0 && signal <= LAST_STANDARD_SIGNAL)
        text = memory_printf("signal %d (%s)", (int)signal, strsignal((int)signal));
    else if (has_failed && exit_code > 0)
        text = memory_printf("exit status %d", (int)exit_code);
    else if (strcmp(analysis->state, ATTEMPT_END_MISSED) == 0)
        text = memory_copy_text("its end was not seen");
    else if (strcmp(analysis->state, ATTEMPT_VANISHED) == 0)
        text = memory_copy_text("Slurm forgot it before it had ended");
    else if (reason != NULL && strcmp(reason, "None") != 0 &&
             !(analysis->is_done && repeats_state(reason)))
        text = memory_printf("reason: %s", reason);

    json_object *cause = reply_text(text);
    free(text);
    return cause;
}
