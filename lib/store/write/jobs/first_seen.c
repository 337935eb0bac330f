#include "lib/store/write/jobs/first_seen.h"

#include <stdlib.h>
#include <string.h>

/* The row of the submission itself has this for its job. */
#define WHOLE_SUBMISSION ""

struct first {
    char *owner;
    char *account;
    int64_t at;
    int64_t weight;
    int64_t members; /* a row with none is as good as gone */
    bool was_stored;
    bool is_changed;
    bool has_lost_first; /* the member that `at` is from has left, and others have stayed */
};

/* The rows of one submission or job: nearly always one. */
struct siblings {
    const struct membership_change *first_change;
    const struct membership_change *end_change;
    struct {
        struct first *items;
        size_t count;
    } rows;
};

typedef VECTOR(struct siblings) sibling_groups;

struct first_writes {
    struct db_bulk added;
    struct db_bulk changed;
    struct db_bulk gone;
};

enum sameness { ANY, SAME_ACCOUNT, SAME_OWNER };

static bool precedes(const struct first *a, const struct first *b)
{
    const int by_owner = strcmp(a->owner, b->owner);

    if (a->at != b->at)
        return a->at < b->at;
    return by_owner != 0 ? by_owner < 0 : strcmp(a->account, b->account) < 0;
}

static bool leads(const struct siblings *siblings, const struct first *row, enum sameness sameness)
{
    for (size_t i = 0; i < siblings->rows.count; i++) {
        const struct first *other = &siblings->rows.items[i];
        const bool competes =
            sameness == ANY || (sameness == SAME_OWNER ? strcmp(other->owner, row->owner)
                                                       : strcmp(other->account, row->account)) == 0;

        if (other->members > 0 && competes && precedes(other, row))
            return false;
    }
    return true;
}

static void contribute(struct writer *writer, const struct siblings *siblings, int64_t sign)
{
    const bool submission = *siblings->first_change->job_key == '\0';

    for (size_t i = 0; i < siblings->rows.count; i++) {
        const struct first *row = &siblings->rows.items[i];
        const int64_t amount = sign * row->weight;

        if (row->members == 0)
            continue;
        if (leads(siblings, row, ANY))
            counters_change(&writer->counters, writer->cluster, row->at,
                            submission ? GRID_TOTAL_BATCHES : GRID_TOTAL_WORKUNITS, amount);

        wide_int *totals =
            totals_change(&writer->totals, writer->cluster, row->owner, row->account);
        if (leads(siblings, row, SAME_ACCOUNT))
            totals[submission ? TOTAL_ACCOUNT_SUBMISSIONS : TOTAL_ACCOUNT_JOBS] += amount;
        if (leads(siblings, row, SAME_OWNER))
            totals[submission ? TOTAL_OWNER_SUBMISSIONS : TOTAL_OWNER_JOBS] += amount;
    }
}

static bool same_membership(const struct attempt_row *a, const struct attempt_row *b)
{
    return a->submission == b->submission && a->weight == b->weight &&
           strcmp(a->job_key, b->job_key) == 0 && strcmp(a->owner, b->owner) == 0 &&
           strcmp(a->account, b->account) == 0;
}

static void note(membership_changes *changes, const struct attempt_row *attempt, bool joins)
{
    if (attempt == NULL)
        return;
    VECTOR_PUSH(changes, (struct membership_change){attempt, WHOLE_SUBMISSION, joins});
    VECTOR_PUSH(changes, (struct membership_change){attempt, attempt->job_key, joins});
}

void first_seen_note(membership_changes *changes, const struct attempt_row *old,
                     const struct attempt_row *new)
{
    if (old != NULL && new != NULL && same_membership(old, new))
        return;
    note(changes, old, false);
    note(changes, new, true);
}

static int compare_subjects(const struct membership_change *a, const struct membership_change *b)
{
    const int order = number_compare(a->attempt->submission, b->attempt->submission);

    return order != 0 ? order : strcmp(a->job_key, b->job_key);
}

/* Of one subject, those that leave come first. */
static int compare_changes(const void *left, const void *right)
{
    const struct membership_change *a = left;
    const struct membership_change *b = right;
    int order = compare_subjects(a, b);

    order = order != 0 ? order : a->joins - b->joins;
    return order != 0 ? order : number_compare(a->attempt->submitted, b->attempt->submitted);
}

static struct first *add_row(struct siblings *siblings, const char *owner, const char *account)
{
    siblings->rows.items = memory_check(
        reallocarray(siblings->rows.items, ++siblings->rows.count, sizeof(struct first)));

    struct first *row = &siblings->rows.items[siblings->rows.count - 1];
    *row = (struct first){memory_copy_text(owner), memory_copy_text(account), .at = NEVER};
    return row;
}

static sibling_groups read_siblings(struct db *db, const membership_changes *changes)
{
    sibling_groups groups = {0};
    struct db_bulk wanted = {0};

    for (size_t first = 0, end; first < changes->count; first = end) {
        const struct membership_change *change = &changes->items[first];

        for (end = first + 1;
             end < changes->count && compare_subjects(change, &changes->items[end]) == 0;)
            end++;
        VECTOR_PUSH(&groups,
                    (struct siblings){.first_change = change, .end_change = changes->items + end});
        db_bulk_add(&wanted, WITH(NUMBER(change->attempt->submission), TEXT(change->job_key)));
    }

    struct db_rows *rows =
        db_query_each(db,
                      "SELECT owner, account, first_at, weight, members FROM first_seen"
                      " WHERE batch = ?1 AND workunit = ?2",
                      &wanted);
    while (groups.count > 0 && db_next(rows)) {
        struct first *row =
            add_row(&groups.items[db_which(rows)], db_text(rows, 0), db_text(rows, 1));

        row->at = db_number(rows, 2);
        row->weight = db_number(rows, 3);
        row->members = db_number(rows, 4);
        row->was_stored = true;
    }
    return groups;
}

static struct first *find_row(struct siblings *siblings, const struct attempt_row *attempt)
{
    for (size_t i = 0; i < siblings->rows.count; i++) {
        struct first *row = &siblings->rows.items[i];

        if (strcmp(row->owner, attempt->owner) == 0 && strcmp(row->account, attempt->account) == 0)
            return row;
    }
    return add_row(siblings, attempt->owner, attempt->account);
}

static void apply(struct siblings *siblings, const struct membership_change *change)
{
    const struct attempt_row *attempt = change->attempt;
    struct first *row = find_row(siblings, attempt);

    row->is_changed = true;
    row->members += change->joins ? 1 : -1;
    if (change->joins) {
        row->has_lost_first &= attempt->submitted > row->at;
        row->at = number_min(row->at, attempt->submitted);
        row->weight = *change->job_key == '\0' ? 1 : attempt->weight;
    } else if (row->members > 0) {
        row->has_lost_first |= attempt->submitted == row->at;
    } else {
        row->has_lost_first = false;
        row->at = NEVER;
    }
}

/* A row's time stays if the members that are left have been pruned. */
static void find_next_firsts(struct db *db, const sibling_groups *groups)
{
    VECTOR(struct first *) asking = {0};
    struct db_bulk wanted = {0};

    for (size_t i = 0; i < groups->count; i++) {
        const struct siblings *siblings = &groups->items[i];

        for (size_t each = 0; each < siblings->rows.count; each++) {
            struct first *row = &siblings->rows.items[each];

            if (!row->has_lost_first)
                continue;
            VECTOR_PUSH(&asking, row);
            db_bulk_add(&wanted, WITH(NUMBER(siblings->first_change->attempt->submission),
                                      TEXT(siblings->first_change->job_key), TEXT(row->owner),
                                      TEXT(row->account)));
        }
    }

    /* The || stops the planner from choosing the indexes by user and account. */
    struct db_rows *rows =
        db_query_each(db,
                      "SELECT submitted FROM results WHERE batch = ?1 AND ?2 IN ('', workunit)"
                      " AND owner || '' = ?3 AND account || '' = ?4 ORDER BY submitted LIMIT 1",
                      &wanted);
    while (asking.count > 0 && db_next(rows)) {
        struct first *row = asking.items[db_which(rows)];

        row->at = number_max(row->at, db_number(rows, 0));
    }
    free((void *)asking.items);
}

/* The bulks take over the rows' texts. */
static void gather(struct first_writes *writes, int64_t cluster, const struct siblings *siblings)
{
    const struct membership_change *change = siblings->first_change;

    for (size_t i = 0; i < siblings->rows.count; i++) {
        const struct first *row = &siblings->rows.items[i];
        struct db_bulk *bulk = row->members <= 0 ? &writes->gone
                               : row->was_stored ? &writes->changed
                                                 : &writes->added;
        const struct value values[] = {
            NUMBER(change->attempt->submission),
            TEXT(change->job_key),
            TEXT(db_bulk_own(bulk, row->owner)),
            TEXT(db_bulk_own(bulk, row->account)),
            NUMBER(cluster),
            NUMBER(row->at),
            NUMBER(row->weight),
            NUMBER(row->members),
        };

        if (row->is_changed)
            db_bulk_add(bulk,
                        (struct db_arguments){values, row->members <= 0 ? 4 : COUNT_OF(values)});
    }
}

void first_seen_write(struct writer *writer, membership_changes *changes)
{
    static const struct db_table table = {
        "first_seen", "batch, workunit, owner, account, cluster, first_at, weight, members",
        "batch, workunit, owner, account", NULL};
    struct first_writes writes = {0};

    VECTOR_SORT(changes, compare_changes);

    const sibling_groups groups = read_siblings(writer->db, changes);
    for (size_t i = 0; i < groups.count; i++) {
        struct siblings *siblings = &groups.items[i];

        contribute(writer, siblings, -1);
        for (const struct membership_change *change = siblings->first_change;
             change < siblings->end_change; change++)
            apply(siblings, change);
    }
    find_next_firsts(writer->db, &groups);
    for (size_t i = 0; i < groups.count; i++) {
        contribute(writer, &groups.items[i], +1);
        gather(&writes, writer->cluster, &groups.items[i]);
        free(groups.items[i].rows.items);
    }
    db_delete(writer->db, table.name,
              "batch = ?1 AND workunit = ?2 AND owner = ?3 AND account = ?4", &writes.gone);
    db_insert(writer->db, &table, &writes.added);
    db_upsert(writer->db, &table, &writes.changed);
    free(groups.items);
    free(changes->items);
}
