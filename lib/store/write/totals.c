#include "lib/store/write/totals.h"

#include <search.h>
#include <stdlib.h>
#include <string.h>

#define COLUMN_NAME(constant, column) ", " #column
#define COLUMN_SUM(constant, column) ", " #column " = old." #column " + excluded." #column

struct totals {
    int64_t cluster;
    const char *owner;
    const char *account;
    wide_int of[TOTAL_COUNT];
};

static int compare_keys(const void *left, const void *right)
{
    const struct totals *a = left;
    const struct totals *b = right;
    int order = number_compare(a->cluster, b->cluster);

    order = order != 0 ? order : strcmp(a->owner, b->owner);
    return order != 0 ? order : strcmp(a->account, b->account);
}

wide_int *totals_change(struct totals_changes *changes, int64_t cluster, const char *owner,
                        const char *account)
{
    struct totals *const *found =
        tfind(&(struct totals){.cluster = cluster, .owner = owner, .account = account},
              &changes->by_key, compare_keys);

    if (found != NULL)
        return (*found)->of;

    const size_t owner_size = strlen(owner) + 1;
    struct totals *totals = memory_zeroed(1, sizeof *totals + owner_size + strlen(account) + 1);
    char *texts = (char *)(totals + 1);
    totals->cluster = cluster;
    totals->owner = memcpy(texts, owner, owner_size);
    totals->account = memcpy(texts + owner_size, account, strlen(account) + 1);
    memory_check(tsearch(totals, &changes->by_key, compare_keys));
    return totals->of;
}

static int64_t narrow(wide_int amount)
{
    return amount > INT64_MAX ? INT64_MAX : amount < -INT64_MAX ? -INT64_MAX : (int64_t)amount;
}

/* In the order of their keys, which is how every loader locks the rows. */
static void gather(const void *node, VISIT visit, void *bulk)
{
    static const wide_int zeros[TOTAL_COUNT];
    const struct totals *totals = *(struct totals *const *)node;
    struct value values[3 + TOTAL_COUNT] = {NUMBER(totals->cluster), TEXT(totals->owner),
                                            TEXT(totals->account)};

    if ((visit != postorder && visit != leaf) || memcmp(totals->of, zeros, sizeof zeros) == 0)
        return;
    for (int i = 0; i < TOTAL_COUNT; i++)
        values[3 + i] = NUMBER(narrow(totals->of[i]));
    db_bulk_add(bulk, (struct db_arguments){values, COUNT_OF(values)});
}

void totals_write(struct db *db, struct totals_changes *changes)
{
    static const char sums[] = TOTALS(COLUMN_SUM);
    static const struct db_table table = {"usage_totals",
                                          "cluster, owner, account" TOTALS(COLUMN_NAME),
                                          "cluster, owner, account", &sums[sizeof ","]};
    struct db_bulk bulk = {0};

    twalk_r(changes->by_key, gather, &bulk);
    db_upsert(db, &table, &bulk);
    tdestroy(changes->by_key, free);
    changes->by_key = NULL;
}
