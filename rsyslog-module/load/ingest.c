#include "rsyslog-module/load/ingest.h"

#include <stdlib.h>

#include "lib/analysis/lists/job_cache.h"
#include "lib/base/log.h"
#include "lib/base/memory.h"
#include "lib/store/admin/retention.h"
#include "lib/store/write/loader.h"
#include "rsyslog-module/load/backfill.h"
#include "rsyslog-module/load/follower.h"

/* While a batch of so many lines is committed, the next is read. Then a step follows at once. */
#define FLOOD_LINES 2048

struct ingest {
    const struct config *config;
    const char *rulebase;
    struct live *live;
    struct loader *loader;
    struct store *store;       /* NULL after a failure */
    struct backfill *backfill; /* likewise */
    struct follower *follower; /* NULL until the store has first been opened */
    struct read_offset committed;
    struct read_offset reached;
    int64_t archived_in_batch;
    bool has_caught_up;
    struct pruning pruning;
    int64_t pruning_due; /* on the steady clock */
    struct log_pause pruning_log_pause;
    int64_t filling_due; /* likewise */
    struct log_pause filling_log_pause;
    struct log_pause store_log_pause;
    struct log_pause line_log_pause;
    struct log_pause archive_log_pause;
};

struct ingest *ingest_open(const struct config *config, const char *rulebase, struct live *live,
                           struct error *error)
{
    struct loader *loader = loader_open(rulebase, error);

    if (loader == NULL || !loader_check_senders(loader, config, SENDERS_REQUIRED, error)) {
        loader_close(loader);
        return NULL;
    }
    struct ingest *ingest = memory_zeroed(1, sizeof *ingest);
    *ingest = (struct ingest){.config = config,
                              .rulebase = rulebase,
                              .live = live,
                              .loader = loader,
                              .committed.path = config->archive};
    return ingest;
}

static bool is_same_place(const struct read_offset *a, const struct read_offset *b)
{
    return a->inode == b->inode && a->offset == b->offset && a->fingerprint == b->fingerprint;
}

/* A store that was replaced while it could not be written is filled from the offset that it
 * records. */
static bool open_store(struct ingest *ingest, struct error *error)
{
    struct read_offset place = {.path = ingest->committed.path};

    ingest->store = store_open(ingest->config->db, STORE_WRITE, error);
    if (ingest->store == NULL || !read_offsets_find(ingest->store, &place, error))
        return false;
    ingest->backfill = backfill_open(ingest->config, ingest->rulebase, ingest->store);
    ingest->pruning = (struct pruning){.is_done = true};
    ingest->pruning_due = 0;
    if (ingest->follower != NULL && is_same_place(&place, &ingest->committed))
        return true;
    if (ingest->follower != NULL)
        follower_close(ingest->follower);
    ingest->follower = follower_open(&place);
    ingest->committed = ingest->reached = place;
    return true;
}

static void add(struct ingest *ingest, struct raw_line line, const char *origin)
{
    struct error reason;
    const enum loader_verdict verdict =
        loader_add(ingest->loader, line.bytes, line.length, origin, &reason);

    if (verdict == LOADER_MALFORMED || verdict == LOADER_FOREIGN)
        log_say_rarely(&ingest->line_log_pause, "%s: set aside in the store's rejects: %s", origin,
                       reason.message);
}

static void read_archive(struct ingest *ingest)
{
    struct raw_line line;
    const char *origin;

    follower_begin(ingest->follower);
    while (!loader_is_full(ingest->loader) && follower_next(ingest->follower, &line, &origin)) {
        live_note_archived(ingest->live, line);
        add(ingest, line, origin);
        ingest->archived_in_batch++;
    }
    ingest->reached = follower_end(ingest->follower);
}

static void fill_batch(struct ingest *ingest)
{
    struct raw_line line;

    read_archive(ingest);
    while (!loader_is_full(ingest->loader) && live_next_missed(ingest->live, &line))
        add(ingest, line, "rsyslog's live copy");
}

static bool commit_and_read_on(struct ingest *ingest, struct error *error)
{
    if (!loader_commit_behind(ingest->loader, ingest->store, &ingest->reached, error))
        return false;
    read_archive(ingest);
    return loader_await(ingest->loader, error);
}

static bool commit(struct ingest *ingest, struct error *error)
{
    const struct loader_counts before = loader_counts(ingest->loader);
    const struct read_offset reached = ingest->reached;
    const int64_t archived = ingest->archived_in_batch;
    /* A batch that fails takes in the lines that were read meanwhile, and would grow at each try.
     */
    const bool reads_on = archived >= FLOOD_LINES && ingest->store_log_pause.until_ms == 0;

    if (!loader_is_pending(ingest->loader) && is_same_place(&ingest->reached, &ingest->committed))
        return store_check_current(ingest->store, error);
    if (!(reads_on ? commit_and_read_on(ingest, error)
                   : loader_commit(ingest->loader, ingest->store, &reached, error)))
        return false;
    if (loader_counts(ingest->loader).loaded - before.loaded > archived)
        log_say_rarely(&ingest->archive_log_pause,
                       "loading lines from rsyslog that the archive %s did not get; check that "
                       "its disk has room, and that rsyslog writes to this path",
                       ingest->reached.path);
    if (loader_counts(ingest->loader).refused > before.refused)
        log_say_rarely(&ingest->line_log_pause,
                       "the database refuses some lines; the store's rejects have the reasons");
    ingest->archived_in_batch -= archived;
    ingest->committed = reached;
    return true;
}

static enum ingest_progress stall(struct ingest *ingest, const struct error *error)
{
    log_say_rarely(&ingest->store_log_pause, "%s. Lines wait in the archive meanwhile",
                   error->message);
    backfill_close(ingest->backfill);
    store_close(ingest->store);
    ingest->backfill = NULL;
    ingest->store = NULL;
    return INGEST_STALLED;
}

/* Prunes a little at each step, however far behind the loader is. */
static void prune(struct ingest *ingest)
{
    struct error error;

    if (ingest->pruning.is_done && clock_steady_ms() >= ingest->pruning_due) {
        const int64_t swept = ingest->pruning.orphans_before;
        struct cutoffs next;

        if (!cutoffs_by_lines(ingest->store, ingest->config, clock_wall_ms(), &next))
            return;
        ingest->pruning =
            (struct pruning){.cutoffs = next, .is_swept = next.of[TIER_JOBS] <= swept};
        ingest->pruning_due = clock_steady_ms() + HOUR_MS;
    }
    if (!ingest->pruning.is_done && !retention_prune(ingest->store, &ingest->pruning, &error)) {
        log_say_rarely(&ingest->pruning_log_pause, "cannot prune: %s", error.message);
        ingest->pruning.is_done = true;
    }
}

/* Lines come first: while they wait, job rows get a fifth of the time. False if more are due. */
static bool fill_job_rows(struct ingest *ingest, bool is_behind)
{
    const int64_t start = clock_steady_ms();
    struct error error;
    struct job_cache_progress progress;

    if (is_behind && start < ingest->filling_due)
        return false;
    if (!job_cache_step(ingest->store, &ingest->config->findings,
                        start < ingest->filling_due ? JOB_CACHE_STALE : JOB_CACHE_OUTDATED,
                        &progress, &error))
        log_say_rarely(&ingest->filling_log_pause, "cannot write the jobs' rows: %s",
                       error.message);
    if (start >= ingest->filling_due)
        ingest->filling_due = start + 5 * (clock_steady_ms() - start);
    return !progress.has_more;
}

enum ingest_progress ingest_step(struct ingest *ingest)
{
    struct error error;

    if (ingest->store == NULL && !open_store(ingest, &error))
        return stall(ingest, &error);
    fill_batch(ingest);

    const bool is_flood =
        loader_is_full(ingest->loader) || ingest->archived_in_batch >= FLOOD_LINES;
    if (!commit(ingest, &error))
        return stall(ingest, &error);

    const enum backfill_progress backfill = backfill_step(ingest->backfill, &error);
    if (backfill == BACKFILL_FAILED)
        return stall(ingest, &error);
    if (ingest->store_log_pause.until_ms != 0)
        log_say("the store can be written again");
    ingest->store_log_pause = (struct log_pause){0};
    if (!is_flood && !ingest->has_caught_up)
        ingest->pruning_due = 0;
    ingest->has_caught_up |= !is_flood;
    /* Jobs that are past their retention count in the totals only if they come before it. */
    if (backfill != BACKFILL_KEPT_FILES)
        prune(ingest);

    const bool is_behind = is_flood || backfill != BACKFILL_IDLE;
    return fill_job_rows(ingest, is_behind) && !is_behind ? INGEST_CAUGHT_UP : INGEST_BEHIND;
}

bool ingest_can_read_archive(const struct ingest *ingest)
{
    return ingest->follower != NULL && !follower_has_failed(ingest->follower);
}

void ingest_close(struct ingest *ingest)
{
    if (ingest->follower != NULL)
        follower_close(ingest->follower);
    backfill_close(ingest->backfill);
    store_close(ingest->store);
    loader_close(ingest->loader);
    free(ingest);
}
