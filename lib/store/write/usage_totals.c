#include "lib/store/write/usage_totals.h"

#include <stdlib.h>
#include <string.h>

wide_int *usage_totals_of(struct db *db, struct totals_change *change, int64_t cluster,
                          const char *owner, const char *account)
{
    if (change->owner == NULL || change->cluster != cluster || strcmp(change->owner, owner) != 0 ||
        strcmp(change->account, account) != 0) {
        usage_totals_flush(db, change);
        change->cluster = cluster;
        change->owner = memory_copy_text(owner);
        change->account = memory_copy_text(account);
    }
    return change->of;
}

static int64_t narrow(wide_int amount)
{
    return amount > INT64_MAX ? INT64_MAX : amount < -INT64_MAX ? -INT64_MAX : (int64_t)amount;
}

void usage_totals_flush(struct db *db, struct totals_change *change)
{
    struct value values[3 + TOTAL_COUNT] = {NUMBER(change->cluster), TEXT(change->owner),
                                            TEXT(change->account)};

    if (change->owner == NULL)
        return;
    for (int i = 0; i < TOTAL_COUNT; i++)
        values[3 + i] = NUMBER(narrow(change->of[i]));
    db_run(
        db,
        "INSERT INTO usage_totals AS old (cluster, owner, account, results, core_ms, gpu_ms,"
        " account_batches, account_workunits, owner_batches, owner_workunits, claimed_results,"
        " claimed_core_ms) VALUES (?1, ?2, ?3, ?4, ?5, ?6, ?7, ?8, ?9, ?10, ?11, ?12)"
        " ON CONFLICT (cluster, owner, account) DO UPDATE SET results = old.results + ?4,"
        " core_ms = old.core_ms + ?5, gpu_ms = old.gpu_ms + ?6,"
        " account_batches = old.account_batches + ?7,"
        " account_workunits = old.account_workunits + ?8,"
        " owner_batches = old.owner_batches + ?9, owner_workunits = old.owner_workunits + ?10,"
        " claimed_results = old.claimed_results + ?11, claimed_core_ms = old.claimed_core_ms + ?12",
        (struct db_arguments){values, COUNT_OF(values)});
    free(change->owner);
    free(change->account);
    *change = (struct totals_change){0};
}
