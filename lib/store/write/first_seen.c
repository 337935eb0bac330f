#include "lib/store/write/first_seen.h"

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
};

/* The rows of one submission or job: nearly always one. */
struct siblings {
    bool are_submission;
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
    const bool submission = siblings->are_submission;

    for (size_t i = 0; i < siblings->rows.count; i++) {
        const struct first *row = &siblings->rows.items[i];
        const int64_t amount = sign * row->weight;

        if (row->members == 0)
            continue;
        if (leads(siblings, row, ANY))
            counters_change(&writer->counters, writer->cluster, row->at,
                            submission ? GRID_TOTAL_BATCHES : GRID_TOTAL_WORKUNITS, amount);

        wide_int *totals = writer_totals(writer, row->owner, row->account);
        if (leads(siblings, row, SAME_ACCOUNT))
            totals[submission ? TOTAL_ACCOUNT_SUBMISSIONS : TOTAL_ACCOUNT_JOBS] += amount;
        if (leads(siblings, row, SAME_OWNER))
            totals[submission ? TOTAL_OWNER_SUBMISSIONS : TOTAL_OWNER_JOBS] += amount;
    }
}

/* Reads the siblings, and returns the attempt's own row among them, which it adds if need be. */
static struct first *read_siblings(struct db *db, const struct attempt_row *attempt,
                                   const char *job_key, struct siblings *siblings)
{
    struct db_rows *rows = db_query(db,
                                    "SELECT owner, account, first_at, weight, members FROM firsts"
                                    " WHERE batch = ?1 AND workunit = ?2",
                                    WITH(NUMBER(attempt->submission), TEXT(job_key)));

    while (db_next(rows))
        VECTOR_PUSH(&siblings->rows,
                    (struct first){memory_copy_text(db_text(rows, 0)),
                                   memory_copy_text(db_text(rows, 1)), db_number(rows, 2),
                                   db_number(rows, 3), db_number(rows, 4)});
    for (size_t i = 0; i < siblings->rows.count; i++) {
        struct first *row = &siblings->rows.items[i];

        if (strcmp(row->owner, attempt->owner) == 0 && strcmp(row->account, attempt->account) == 0)
            return row;
    }
    VECTOR_PUSH(&siblings->rows, (struct first){memory_copy_text(attempt->owner),
                                                memory_copy_text(attempt->account), NEVER, 0, 0});
    return &siblings->rows.items[siblings->rows.count - 1];
}

static void save(struct writer *writer, int64_t submission, const char *job_key,
                 const struct first *row)
{
    const struct value values[] = {
        NUMBER(submission),      TEXT(job_key),   TEXT(row->owner),    TEXT(row->account),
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

/* The first of the row's members but this attempt. */
static int64_t find_next_first(struct db *db, const struct attempt_row *attempt,
                               const char *job_key)
{
    return db_ask(db,
                  "SELECT submitted FROM results WHERE batch = ?1 AND ?2 IN ('', workunit)"
                  " AND owner = ?3 AND account = ?4 AND id != ?5 ORDER BY submitted LIMIT 1",
                  WITH(NUMBER(attempt->submission), TEXT(job_key), TEXT(attempt->owner),
                       TEXT(attempt->account), NUMBER(attempt->id)));
}

static void change(struct writer *writer, const struct attempt_row *attempt, const char *job_key,
                   bool joins)
{
    struct siblings siblings = {.are_submission = strcmp(job_key, WHOLE_SUBMISSION) == 0};
    struct first *row = read_siblings(writer->db, attempt, job_key, &siblings);

    contribute(writer, &siblings, -1);
    row->members += joins ? 1 : -1;
    if (joins) {
        row->at = number_min(row->at, attempt->submitted);
        row->weight = siblings.are_submission ? 1 : attempt->weight;
    } else if (row->members > 0 && row->at == attempt->submitted) {
        row->at = number_max(find_next_first(writer->db, attempt, job_key), row->at);
    }
    contribute(writer, &siblings, +1);
    save(writer, attempt->submission, job_key, row);

    for (size_t i = 0; i < siblings.rows.count; i++) {
        free(siblings.rows.items[i].owner);
        free(siblings.rows.items[i].account);
    }
    free(siblings.rows.items);
}

void first_seen_join(struct writer *writer, const struct attempt_row *attempt)
{
    change(writer, attempt, WHOLE_SUBMISSION, true);
    change(writer, attempt, attempt->job_key, true);
}

void first_seen_leave(struct writer *writer, const struct attempt_row *attempt)
{
    change(writer, attempt, WHOLE_SUBMISSION, false);
    change(writer, attempt, attempt->job_key, false);
}
