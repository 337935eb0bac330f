#include "lib/store/admin/cutoffs.h"

#include <stdlib.h>

#include "lib/store/db/internal.h"

/* The longest silence that counts as time. */
#define SILENCE_MS DAY_MS

/* The same when a store is first pruned, which can follow the loading of some old files. */
#define FIRST_SILENCE_MS (90 * DAY_MS)

const char *const tier_names[TIER_COUNT] = {"samples", "rollups", "jobs"};

static int64_t keep_of(const struct config *config, enum tier tier)
{
    if (tier == TIER_JOBS)
        return config->keep_jobs_ms;
    return number_max(config->keep_samples_ms, tier == TIER_ROLLUPS ? config->keep_rollups_ms : 0);
}

/* Whole hours, so that a rollup's samples are all kept or all gone; whole days if it can be. */
static int64_t round_down(int64_t at, int64_t keep)
{
    return at <= 0 ? 0 : number_floor(at, keep >= 7 * DAY_MS ? DAY_MS : HOUR_MS);
}

struct cutoffs cutoffs_as_of(const struct config *config, int64_t now)
{
    struct cutoffs cutoffs;

    for (int tier = 0; tier < TIER_COUNT; tier++)
        cutoffs.of[tier] = round_down(now - keep_of(config, tier), keep_of(config, tier));
    return cutoffs;
}

/*
 * The time that more than half of the hosts heard in the last day have reached, at most `now`. A
 * lone host has no vote: the ticks already give its time.
 */
static int64_t find_hosts_time(struct db *db, int64_t now)
{
    VECTOR(int64_t) times = {0};
    struct db_rows *rows =
        db_query(db,
                 "SELECT max((SELECT last_at FROM ledger WHERE ledger.stream = streams.stream"
                 "  ORDER BY first_seq DESC LIMIT 1)) AS reached FROM streams WHERE heard <= ?1"
                 " AND heard >= (SELECT max(heard) FROM streams WHERE heard <= ?1) - ?2"
                 " GROUP BY host ORDER BY reached",
                 WITH(NUMBER(now + DAY_MS), NUMBER(DAY_MS)));

    while (db_next(rows))
        VECTOR_PUSH(&times, db_number(rows, 0));
    if (times.count > 1)
        now = number_min(now, times.items[(times.count - 1) / 2]);
    free(times.items);
    return now;
}

/* Over all clusters: the last tick before a time, and the first from it on. */
#define TICK(pick, side) \
    "SELECT " pick "((SELECT " pick "(tick) FROM ticks WHERE cluster = clusters.id AND tick " side \
    " ?1)) FROM clusters"
#define TICK_BEFORE TICK("max", "<")
#define TICK_FROM TICK("min", ">=")

/* The last time up to this one that an import covers, or ABSENT. */
static int64_t find_import_end(struct db *db, int64_t at)
{
    return db_ask(db, "SELECT max(min(last_at, ?1)) FROM import_ranges WHERE first_at <= ?1",
                  WITH(NUMBER(at)));
}

/*
 * The time from which on `keep` has passed, apart from silences longer than `silence`. Before the
 * first tick all time counts, from the end of the imports if there are any.
 */
static int64_t count_back(struct db *db, int64_t at, int64_t keep, int64_t silence)
{
    for (int64_t earlier; keep > 0 && keep < at; at = earlier) {
        earlier = db_ask(db, TICK_FROM, WITH(NUMBER(at - silence)));
        if (earlier != ABSENT && earlier < at) {
            keep -= at - earlier;
        } else if ((earlier = db_ask(db, TICK_BEFORE, WITH(NUMBER(at)))) == ABSENT) {
            const int64_t imported = find_import_end(db, at);

            return (imported != ABSENT && at - imported > silence ? imported : at) - keep;
        }
    }
    return at - keep;
}

bool cutoffs_by_lines(struct store *store, const struct config *config, int64_t now,
                      struct cutoffs *cutoffs)
{
    const struct cutoffs pruned = store_cutoffs(store);
    const bool is_first = pruned.of[TIER_SAMPLES] == 0 && pruned.of[TIER_JOBS] == 0;
    const int64_t reached = find_hosts_time(store->db, now);
    const int64_t tick = db_ask(store->db, TICK_BEFORE, WITH(NUMBER(reached + 1)));
    const int64_t present = tick != ABSENT ? tick : find_import_end(store->db, now);
    int64_t *of = cutoffs->of;

    *cutoffs = (struct cutoffs){0};
    for (int tier = 0; tier < TIER_COUNT && present != ABSENT; tier++) {
        const int64_t keep = keep_of(config, tier);
        const int64_t silence = is_first ? FIRST_SILENCE_MS : number_min(SILENCE_MS, keep / 4);

        of[tier] = round_down(count_back(store->db, present, keep, silence), keep);
    }
    of[TIER_ROLLUPS] = number_min(of[TIER_ROLLUPS], of[TIER_SAMPLES]);
    return present != ABSENT && store_check(store, &(struct error){0});
}
