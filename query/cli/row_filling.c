#include "query/cli/row_filling.h"

#include <poll.h>

#include "lib/analysis/lists/job_cache.h"
#include "lib/base/clock.h"
#include "lib/base/log.h"
#include "query/cli/progress.h"

#define BUSY_WAIT_MS 20

struct filling {
    struct store *store;
    const struct thresholds *thresholds;
    struct progress progress;
    int64_t rows;
};

static bool fill(struct filling *filling, enum job_cache_work work, int64_t until,
                 struct error *error)
{
    struct job_cache_progress step = {.has_more = true};

    while ((step.has_more || step.is_busy) && clock_steady_ms() < until) {
        if (step.is_busy)
            poll(NULL, 0, BUSY_WAIT_MS);
        if (!job_cache_step(filling->store, filling->thresholds, work, &step, error))
            return false;
        filling->rows += step.rows;
        progress_update(&filling->progress, "judging", filling->rows, 0, 0);
    }
    return true;
}

void row_filling_run(const struct invocation *invocation, enum row_renewal renewal)
{
    struct error error;
    struct filling filling = {store_open(invocation->db, STORE_CHANGE, &error),
                              &invocation->config.findings, progress_begin("jobs"), 0};
    const bool is_filled =
        filling.store != NULL && fill(&filling, JOB_CACHE_STALE, NEVER, &error) &&
        fill(&filling, JOB_CACHE_OUTDATED,
             renewal == RENEW_ALL ? NEVER : clock_steady_ms() + SECOND_MS, &error);

    progress_clear(&filling.progress);
    if (!is_filled)
        log_say("cannot write the jobs' rows, so lists of jobs are slower until the next load: %s",
                error.message);
    store_close(filling.store);
}
