#include "rsyslog-module/load/intake.h"

#include <stdlib.h>

#include "lib/base/log.h"
#include "lib/base/memory.h"
#include "lib/store/admin/retention.h"
#include "lib/store/write/loader.h"
#include "rsyslog-module/load/backfill.h"
#include "rsyslog-module/load/follower.h"

struct intake {
    const struct config *config;
    const char *rulebase;
    struct live *live;
    struct loader *loader;
    struct store *store;       /* NULL after a failure */
    struct backfill *backfill; /* likewise */
    struct follower *follower; /* NULL until the store has first been opened */
    struct place committed;
    struct place reached;
    int64_t archived_in_batch;
    bool has_caught_up;
    struct pruning pruning;
    int64_t pruning_due; /* on the steady clock */
    struct log_pause pruning_complaint;
    struct log_pause store_complaint;
    struct log_pause line_complaint;
    struct log_pause archive_complaint;
};

struct intake *intake_open(const struct config *config, const char *rulebase, struct live *live,
                           struct error *error)
{
    struct loader *loader = loader_open(rulebase, error);

    if (loader == NULL || !loader_check_senders(loader, config, SENDERS_REQUIRED, error)) {
        loader_close(loader);
        return NULL;
    }
    struct intake *intake = memory_zeroed(1, sizeof *intake);
    *intake = (struct intake){.config = config,
                              .rulebase = rulebase,
                              .live = live,
                              .loader = loader,
                              .committed.path = config->archive};
    return intake;
}

static bool is_same_place(const struct place *a, const struct place *b)
{
    return a->inode == b->inode && a->offset == b->offset && a->fingerprint == b->fingerprint;
}

/* A store that was replaced while it could not be written is filled from its own place. */
static bool open_store(struct intake *intake, struct error *error)
{
    struct place place = {.path = intake->committed.path};

    intake->store = store_open(intake->config->db, STORE_WRITE, error);
    if (intake->store == NULL || !read_offsets_find(intake->store, &place, error))
        return false;
    intake->backfill = backfill_open(intake->config, intake->rulebase, intake->store);
    intake->pruning = (struct pruning){.is_done = true};
    intake->pruning_due = 0;
    if (intake->follower != NULL && is_same_place(&place, &intake->committed))
        return true;
    if (intake->follower != NULL)
        follower_close(intake->follower);
    intake->follower = follower_open(&place);
    intake->committed = intake->reached = place;
    return true;
}

static void add(struct intake *intake, struct raw_line line, const char *origin)
{
    struct error reason;
    const enum loader_verdict verdict =
        loader_add(intake->loader, line.bytes, line.length, origin, &reason);

    if (verdict == LOADER_MALFORMED || verdict == LOADER_FOREIGN)
        log_say_rarely(&intake->line_complaint, "%s: set aside in the store's rejects: %s", origin,
                       reason.message);
}

static void fill_batch(struct intake *intake)
{
    struct raw_line line;
    const char *origin;

    follower_begin(intake->follower);
    while (!loader_is_full(intake->loader) && follower_next(intake->follower, &line, &origin)) {
        live_note_archived(intake->live, line);
        add(intake, line, origin);
        intake->archived_in_batch++;
    }
    intake->reached = follower_end(intake->follower);

    while (!loader_is_full(intake->loader) && live_next_missed(intake->live, &line))
        add(intake, line, "rsyslog's live copy");
}

static bool commit(struct intake *intake, struct error *error)
{
    const struct loader_counts before = loader_counts(intake->loader);

    if (!loader_is_pending(intake->loader) && is_same_place(&intake->reached, &intake->committed))
        return store_check_current(intake->store, error);
    if (!loader_commit(intake->loader, intake->store, &intake->reached, error))
        return false;
    if (loader_counts(intake->loader).loaded - before.loaded > intake->archived_in_batch)
        log_say_rarely(&intake->archive_complaint,
                       "loading lines from rsyslog that the archive %s did not get; check that "
                       "its disk has room, and that rsyslog writes to this path",
                       intake->reached.path);
    if (loader_counts(intake->loader).refused > before.refused)
        log_say_rarely(&intake->line_complaint,
                       "the database refuses some lines; the store's rejects have the reasons");
    intake->archived_in_batch = 0;
    intake->committed = intake->reached;
    return true;
}

static enum intake_progress stall(struct intake *intake, const struct error *error)
{
    log_say_rarely(&intake->store_complaint, "%s. Lines wait in the archive meanwhile",
                   error->message);
    backfill_close(intake->backfill);
    store_close(intake->store);
    intake->backfill = NULL;
    intake->store = NULL;
    return INTAKE_STALLED;
}

/* A part at each step, however far behind the loader is. */
static void prune(struct intake *intake)
{
    struct error error;

    if (intake->pruning.is_done && clock_steady_ms() >= intake->pruning_due) {
        const int64_t swept = intake->pruning.orphans_before;
        struct cutoffs next;

        if (!cutoffs_by_lines(intake->store, intake->config, clock_wall_ms(), &next))
            return;
        intake->pruning =
            (struct pruning){.horizons = next, .is_swept = next.of[TIER_JOBS] <= swept};
        intake->pruning_due = clock_steady_ms() + HOUR_MS;
    }
    if (!intake->pruning.is_done && !retention_prune(intake->store, &intake->pruning, &error)) {
        log_say_rarely(&intake->pruning_complaint, "cannot prune: %s", error.message);
        intake->pruning.is_done = true;
    }
}

enum intake_progress intake_step(struct intake *intake)
{
    struct error error;

    if (intake->store == NULL && !open_store(intake, &error))
        return stall(intake, &error);
    fill_batch(intake);

    const bool full = loader_is_full(intake->loader);
    if (!commit(intake, &error))
        return stall(intake, &error);

    const enum backfill_progress backfill = backfill_step(intake->backfill, &error);
    if (backfill == BACKFILL_FAILED)
        return stall(intake, &error);
    if (intake->store_complaint.until_ms != 0)
        log_say("the store can be written again");
    intake->store_complaint = (struct log_pause){0};
    if (!full && !intake->has_caught_up)
        intake->pruning_due = 0;
    intake->has_caught_up |= !full;
    /* Jobs that are past their retention count in the totals only if they come before it. */
    if (backfill != BACKFILL_KEPT_FILES)
        prune(intake);
    return full || backfill != BACKFILL_IDLE ? INTAKE_BEHIND : INTAKE_CAUGHT_UP;
}

bool intake_is_sound(const struct intake *intake)
{
    return intake->follower != NULL && !follower_has_failed(intake->follower);
}

void intake_close(struct intake *intake)
{
    if (intake->follower != NULL)
        follower_close(intake->follower);
    backfill_close(intake->backfill);
    store_close(intake->store);
    loader_close(intake->loader);
    free(intake);
}
