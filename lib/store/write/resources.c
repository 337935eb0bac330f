#include "lib/store/write/resources.h"

#include <search.h>
#include <stdlib.h>

#include "lib/base/text.h"
#include "lib/record/kinds/scheduler.h"
#include "lib/store/write/load_minutes.h"

/* Counts are cut to this, which no node has, so that their sums cannot overflow. */
#define MOST_ON_NODE (1 << 20)

struct sum_row {
    int64_t cluster;
    int64_t at;
    const char *partitions; /* equal lists are one pointer; NULL in `load_minutes` */
    int64_t of[LOAD_COLUMN_COUNT];
};

_Static_assert((int)CAPACITY_COLUMN_COUNT <= (int)LOAD_COLUMN_COUNT, "a row has room for either");

static int compare_rows(const void *left, const void *right)
{
    const struct sum_row *a = left;
    const struct sum_row *b = right;

    if (a->cluster != b->cluster)
        return number_compare(a->cluster, b->cluster);
    if (a->at != b->at || a->partitions == b->partitions)
        return number_compare(a->at, b->at);
    return strcmp(a->partitions, b->partitions);
}

static void add_row(void **tree, const struct sum_row *row)
{
    struct sum_row **found = tfind(row, tree, compare_rows);

    if (found == NULL)
        memory_check(
            tsearch(memcpy(memory_zeroed(1, sizeof *row), row, sizeof *row), tree, compare_rows));
    for (int i = 0; found != NULL && i < LOAD_COLUMN_COUNT; i++)
        (*found)->of[i] += row->of[i];
}

int64_t resources_count_on_node(int64_t count)
{
    return number_min(number_max(count, 0), MOST_ON_NODE);
}

/* As in sreport, a node that drains is not down while jobs still run on it. */
static bool is_down(const struct record *listing)
{
    const char *state = text_or_empty(record_get_text(listing, LISTING_STATE));

    return record_get(listing, LISTING_DRAINED) == 1 &&
           strncmp(state, "ALLOC", strlen("ALLOC")) != 0 &&
           strncmp(state, "MIX", strlen("MIX")) != 0;
}

struct node_capacity resources_of_listing(struct resource_changes *changes,
                                          const struct record *listing)
{
    const char *partitions = text_or_empty(record_get_text(listing, LISTING_PARTITIONS));
    const char *state = text_or_empty(record_get_text(listing, LISTING_STATE));
    const bool is_there =
        record_get(listing, LISTING_LISTED) == 1 && strncmp(state, "FUTURE", strlen("FUTURE")) != 0;
    const int64_t cores = is_there * resources_count_on_node(record_get(listing, LISTING_CPUS));
    const int64_t gpus = is_there * resources_count_on_node(record_get(listing, LISTING_GPUS));

    return (struct node_capacity){hash_map_keep_text(&changes->partition_lists, partitions),
                                  {cores, gpus, is_down(listing) * cores, is_down(listing) * gpus}};
}

struct node_capacity resources_of_row(struct resource_changes *changes, struct db_rows *rows,
                                      int first)
{
    static const int fields[] = {LISTING_LISTED,     LISTING_DRAINED, LISTING_STATE,
                                 LISTING_PARTITIONS, LISTING_CPUS,    LISTING_GPUS};
    struct record listing;

    record_init(&listing, &kind_listing);
    for (int i = 0; i < (int)COUNT_OF(fields); i++)
        listing.values[fields[i]] =
            db_value(rows, first + i, kind_listing.fields[fields[i]].is_text);
    return resources_of_listing(changes, &listing);
}

int64_t resources_frozen_until(struct db *db)
{
    return number_max(db_ask(db, "SELECT at FROM capacity_horizon", WITH_NOTHING), 0);
}

int64_t resources_freeze(struct db *db, int64_t before)
{
    static const char last_sql[] =
        "SELECT at FROM listing_samples WHERE at < ?1 ORDER BY at DESC LIMIT 1";
    const int64_t newest = number_max(db_ask(db, last_sql, WITH(NUMBER(NEVER))), 0);

    /* Whatever the clock says, the time after the newest listing is not frozen. */
    before = number_min(before, newest - kind_listing.holds_ms);

    const int64_t last = db_ask(db, last_sql, WITH(NUMBER(before)));
    if (last != ABSENT)
        db_run(db,
               "INSERT INTO capacity_horizon AS old (one, at) VALUES (1, ?1)"
               " ON CONFLICT (one) DO UPDATE SET at = max(old.at, excluded.at)",
               WITH(NUMBER(last + kind_listing.holds_ms)));
    return before;
}

void resources_add_node(struct resource_changes *changes, int64_t cluster,
                        const struct node_capacity *node, int64_t from, int64_t to, int64_t sign)
{
    struct sum_row begins = {
        cluster, number_max(from, changes->frozen_until), node->partitions, {0}};
    struct sum_row ends = {cluster, to, node->partitions, {0}};

    if (begins.at >= to || node->of[CAPACITY_CORES] + node->of[CAPACITY_GPUS] == 0)
        return;
    for (int i = 0; i < CAPACITY_COLUMN_COUNT; i++) {
        begins.of[i] = sign * node->of[i];
        ends.of[i] = -begins.of[i];
    }
    add_row(&changes->capacity, &begins);
    add_row(&changes->capacity, &ends);
}

void resources_add_load(struct resource_changes *changes, int64_t cluster, int64_t from, int64_t to,
                        const int64_t of[LOAD_COLUMN_COUNT])
{
    struct sum_row row = {.cluster = cluster};

    memcpy(row.of, of, sizeof row.of);
    for (row.at = number_floor(to, MINUTE_MS); row.at > from; row.at -= MINUTE_MS)
        add_row(&changes->load, &row);
}

static void recall_listings(struct db *db, struct resource_changes *changes, int64_t cluster,
                            int64_t host)
{
    struct db_rows *rows =
        db_query(db,
                 "SELECT at, lead(at) OVER (PARTITION BY host ORDER BY at)"
                 ", " RESOURCES_LISTING_COLUMNS " FROM listing_samples WHERE host = ?1",
                 WITH(NUMBER(host)));

    while (db_next(rows)) {
        const struct node_capacity node = resources_of_row(changes, rows, 2);
        const int64_t next = db_number(rows, 1) != ABSENT ? db_number(rows, 1) : NEVER;

        resources_add_node(changes, cluster, &node, db_number(rows, 0),
                           number_min(next, db_number(rows, 0) + kind_listing.holds_ms), 1);
    }
}

/* The hosts' clusters are looked up here, since Citus cannot join them with the samples. */
void resources_recall(struct db *db, struct resource_changes *changes)
{
    struct db_rows *hosts = db_query(db, "SELECT id, cluster FROM hosts ORDER BY id", WITH_NOTHING);
    id_list clusters = {0}; /* by host */

    while (db_next(hosts)) {
        while ((int64_t)clusters.count <= db_number(hosts, 0))
            VECTOR_PUSH(&clusters, db_number(hosts, 1));
        recall_listings(db, changes, db_number(hosts, 1), db_number(hosts, 0));
    }
    load_minutes_recall(db, changes, &clusters);
    free(clusters.items);
}

/* In the order of their keys, which is how every loader locks the rows. */
static void gather(const void *node, VISIT visit, void *bulk)
{
    static const int64_t zeros[LOAD_COLUMN_COUNT];
    const struct sum_row *row = *(struct sum_row *const *)node;
    struct value values[3 + LOAD_COLUMN_COUNT] = {NUMBER(row->cluster), NUMBER(row->at)};
    const int columns = row->partitions != NULL ? CAPACITY_COLUMN_COUNT : LOAD_COLUMN_COUNT;
    size_t count = 2;

    if ((visit != postorder && visit != leaf) || memcmp(row->of, zeros, sizeof zeros) == 0)
        return;
    if (row->partitions != NULL)
        values[count++] = TEXT(row->partitions);
    for (int i = 0; i < columns; i++)
        values[count++] = NUMBER(row->of[i]);
    db_bulk_add(bulk, (struct db_arguments){values, count});
}

#define SUM(constant, name) ", " #name " = old." #name " + excluded." #name
#define IS_ZERO(constant, name) " AND " #name " = 0"

void resources_write(struct db *db, struct resource_changes *changes)
{
    static const char capacity_sums[] = CAPACITY_COLUMNS(SUM);
    static const char load_sums[] = LOAD_COLUMNS(SUM);
    static const struct db_table capacity_table = {
        "capacity_changes", "cluster, at, partitions" CAPACITY_COLUMNS(RESOURCE_NAME),
        "cluster, at, partitions", &capacity_sums[sizeof ","]};
    static const struct db_table load_table = {"load_minutes",
                                               "cluster, at" LOAD_COLUMNS(RESOURCE_NAME),
                                               "cluster, at", &load_sums[sizeof ","]};
    struct db_bulk rows = {0};
    struct db_bulk keys = {0};

    twalk_r(changes->capacity, gather, &rows);
    for (size_t i = 0; i < rows.count; i++)
        db_bulk_add(&keys,
                    (struct db_arguments){&rows.values.items[i * (3 + CAPACITY_COLUMN_COUNT)], 3});
    db_upsert(db, &capacity_table, &rows);
    db_delete(db, capacity_table.name,
              "cluster = ?1 AND at = ?2 AND partitions = ?3" CAPACITY_COLUMNS(IS_ZERO), &keys);
    twalk_r(changes->load, gather, &rows);
    db_upsert(db, &load_table, &rows);
    tdestroy(changes->capacity, free);
    tdestroy(changes->load, free);
    hash_map_free(&changes->partition_lists);
    *changes = (struct resource_changes){0};
}
