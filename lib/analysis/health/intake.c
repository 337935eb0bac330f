/* Faults that no host shows: no line has ever come, or the store discards those that do. */
#include "lib/analysis/health/visit.h"
#include "lib/base/times.h"
#include "lib/store/admin/retention.h"

static void check_empty(const struct visit *visit, const grid_clusters *clusters)
{
    const bool is_empty = clusters->count == 0;

    for (size_t i = 0; i < clusters->count; i++) {
        if (delivery_has_live_line(visit->store, clusters->items[i].id))
            return;
    }
    problems_remedy(problems_add(visit->reply, is_empty ? SEVERITY_CRITICAL : SEVERITY_WARNING,
                                 "empty", NULL, NULL, "%s",
                                 is_empty ? "the store has never had a line"
                                          : "no line has ever come from a collector or a poller"),
                    "Check the centre's rsyslog and gridlog-load's log, and that this is the store "
                    "that it loads. On a node: systemctl status gridlogd rsyslog, and read "
                    "gridlog-ship's log.");
}

static void check_horizons(const struct visit *visit)
{
    const struct cutoffs horizons = retention_read(visit->store);
    int64_t latest = 0;
    char time[TIME_TEXT_SIZE];

    for (int tier = 0; tier < TIER_COUNT; tier++)
        latest = number_max(latest, horizons.of[tier]);
    if (latest <= visit->present)
        return;
    time_format_utc(time, latest);
    problems_remedy(problems_add(visit->reply, SEVERITY_CRITICAL, "retention", NULL, NULL,
                                 "the store was pruned up to %s, which is in the future, and "
                                 "discards new data until then",
                                 time),
                    "It was pruned under a wrong clock. Check that this machine's is right, then "
                    "run: gridlog db repair");
}

/* For as long as the archive is likely to make a rebuild worth it. */
static void check_lost_jobs(const struct visit *visit)
{
    const int64_t until = retention_jobs_lost_at(visit->store);
    char time[TIME_TEXT_SIZE];

    if (until == ABSENT || until > visit->present || until < visit->now - 30 * DAY_MS)
        return;
    time_format_utc(time, until);
    problems_remedy(problems_add(visit->reply, SEVERITY_WARNING, "retention", NULL, NULL,
                                 "the jobs that ended before %s were pruned under a wrong clock",
                                 time),
                    "Restore a backup, or move the store aside and load the archive into a new "
                    "one; see gridlog-db(1).");
}

void intake_check(const struct visit *visit, const grid_clusters *clusters)
{
    check_empty(visit, clusters);
    check_horizons(visit);
    check_lost_jobs(visit);
}
