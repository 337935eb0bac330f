#include "lib/store/write/first_seen.h"

#include <stdlib.h>
#include <string.h>

/* The row of the batch itself has this for its workunit. */
#define WHOLE_BATCH ""

struct first {
    char *owner;
    char *account;
    int64_t at;
    int64_t weight;
    int64_t members; /* a row with none is as good as gone */
};

/* The rows of one batch or workunit: nearly always one. */
struct siblings {
    bool are_batch;
    VECTOR(struct first) rows;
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
    const bool batch = siblings->are_batch;

    for (size_t i = 0; i < siblings->rows.count; i++) {
        const struct first *row = &siblings->rows.items[i];
        const int64_t amount = sign * row->weight;

        if (row->members == 0)
            continue;
        if (leads(siblings, row, ANY))
            counters_change(&writer->counters, writer->cluster, row->at,
                            batch ? GRID_TOTAL_BATCHES : GRID_TOTAL_WORKUNITS, amount);

        wide_int *totals =
            usage_totals_of(writer->db, &writer->totals, writer->cluster, row->owner, row->account);
        if (leads(siblings, row, SAME_ACCOUNT))
            totals[batch ? TOTAL_ACCOUNT_BATCHES : TOTAL_ACCOUNT_WORKUNITS] += amount;
        if (leads(siblings, row, SAME_OWNER))
            totals[batch ? TOTAL_OWNER_BATCHES : TOTAL_OWNER_WORKUNITS] += amount;
    }
}

/* Reads the siblings, and returns the result's own row among them, which it adds if need be. */
static struct first *read_siblings(struct db *db, const struct result *result, const char *workunit,
                                   struct siblings *siblings)
{
    struct db_rows *rows = db_query(db,
                                    "SELECT owner, account, first_at, weight, members FROM firsts"
                                    " WHERE batch = ?1 AND workunit = ?2",
                                    WITH(NUMBER(result->batch), TEXT(workunit)));

    while (db_next(rows))
        VECTOR_PUSH(&siblings->rows,
                    (struct first){memory_copy_text(db_text(rows, 0)),
                                   memory_copy_text(db_text(rows, 1)), db_number(rows, 2),
                                   db_number(rows, 3), db_number(rows, 4)});
    for (size_t i = 0; i < siblings->rows.count; i++) {
        struct first *row = &siblings->rows.items[i];

        if (strcmp(row->owner, result->owner) == 0 && strcmp(row->account, result->account) == 0)
            return row;
    }
    VECTOR_PUSH(&siblings->rows, (struct first){memory_copy_text(result->owner),
                                                memory_copy_text(result->account), NEVER, 0, 0});
    return &siblings->rows.items[siblings->rows.count - 1];
}

static void save(struct writer *writer, int64_t batch, const char *workunit,
                 const struct first *row)
{
    const struct value values[] = {
        NUMBER(batch),           TEXT(workunit),  TEXT(row->owner),    TEXT(row->account),
        NUMBER(writer->cluster), NUMBER(row->at), NUMBER(row->weight), NUMBER(row->members),
    };

    if (row->members > 0)
        db_run(writer->db,
               "INSERT INTO firsts (batch, workunit, owner, account, cluster, first_at, weight,"
               " members) VALUES (?1, ?2, ?3, ?4, ?5, ?6, ?7, ?8)"
               " ON CONFLICT (batch, workunit, owner, account)"
               " DO UPDATE SET first_at = ?6, weight = ?7, members = ?8",
               (struct db_arguments){values, COUNT_OF(values)});
    else
        db_run(writer->db,
               "DELETE FROM firsts"
               " WHERE batch = ?1 AND workunit = ?2 AND owner = ?3 AND account = ?4",
               (struct db_arguments){values, 4});
}

/* The first of the row's members but this result. */
static int64_t find_next_first(struct db *db, const struct result *result, const char *workunit)
{
    return db_ask(db,
                  "SELECT submitted FROM results WHERE batch = ?1 AND ?2 IN ('', workunit)"
                  " AND owner = ?3 AND account = ?4 AND id != ?5 ORDER BY submitted LIMIT 1",
                  WITH(NUMBER(result->batch), TEXT(workunit), TEXT(result->owner),
                       TEXT(result->account), NUMBER(result->id)));
}

static void change(struct writer *writer, const struct result *result, const char *workunit,
                   bool joins)
{
    struct siblings siblings = {.are_batch = strcmp(workunit, WHOLE_BATCH) == 0};
    struct first *row = read_siblings(writer->db, result, workunit, &siblings);

    contribute(writer, &siblings, -1);
    row->members += joins ? 1 : -1;
    if (joins) {
        row->at = number_min(row->at, result->submitted);
        row->weight = siblings.are_batch ? 1 : result->weight;
    } else if (row->members > 0 && row->at == result->submitted) {
        row->at = number_max(find_next_first(writer->db, result, workunit), row->at);
    }
    contribute(writer, &siblings, +1);
    save(writer, result->batch, workunit, row);

    for (size_t i = 0; i < siblings.rows.count; i++) {
        free(siblings.rows.items[i].owner);
        free(siblings.rows.items[i].account);
    }
    free(siblings.rows.items);
}

void first_seen_join(struct writer *writer, const struct result *result)
{
    change(writer, result, WHOLE_BATCH, true);
    change(writer, result, result->workunit, true);
}

void first_seen_leave(struct writer *writer, const struct result *result)
{
    change(writer, result, WHOLE_BATCH, false);
    change(writer, result, result->workunit, false);
}
