#include "lib/store/write/jobs/submissions.h"

#include <inttypes.h>
#include <stdlib.h>

/* slurmctld keeps an ended job, which can be requeued until then, for five minutes by default. */
#define LINGER_MS (10 * MINUTE_MS)

/* An attempt that is known not to be the first joins a submission up to this long after its end. */
#define RESTART_REACH_MS (30 * DAY_MS)

static const struct db_table submissions_table = {
    "batches", "id, cluster, name, scope, opens, closes", "id",
    "opens = excluded.opens, closes = excluded.closes"};

struct submission_writes {
    int64_t cluster;
    struct db_bulk changed;
    struct db_bulk merged; /* the ids of those that became part of another */
};

void submissions_claim(claim_list *claims, int64_t job, const struct record *line)
{
    const int64_t submitted = record_get(line, ATTEMPT_SUBMITTED);
    const int64_t ended = record_get(line, ATTEMPT_ENDED);

    VECTOR_PUSH(
        claims,
        (struct claim){
            .job = job,
            .opens = submitted - (record_get(line, ATTEMPT_RESTARTS) > 0 ? RESTART_REACH_MS : 0),
            .closes = number_max(ended != ABSENT ? ended : line->at, submitted) + LINGER_MS,
            .submission = ABSENT,
        });
}

void submissions_want(claim_list *claims, int64_t job)
{
    VECTOR_PUSH(claims, (struct claim){job, ABSENT, ABSENT, ABSENT});
}

static int compare_claims(const void *left, const void *right)
{
    const struct claim *a = left;
    const struct claim *b = right;

    return a->job != b->job ? number_compare(a->job, b->job) : number_compare(a->opens, b->opens);
}

static struct value spell(struct db_bulk *bulk, int64_t number)
{
    return TEXT(db_bulk_own(bulk, memory_printf("%" PRId64, number)));
}

static void add_stored(struct writer *writer, claim_list *claims)
{
    struct db_bulk names = {0};
    id_list jobs = {0};

    for (size_t i = 0; i < claims->count; i++)
        VECTOR_PUSH(&jobs, claims->items[i].job);
    id_list_sort(&jobs);
    for (size_t i = 0; i < jobs.count; i++)
        db_bulk_add(&names, WITH(NUMBER(writer->cluster), spell(&names, jobs.items[i])));

    struct db_rows *rows = db_query_each(writer->db,
                                         "SELECT opens, closes, id FROM batches WHERE cluster = ?1 "
                                         "AND name = ?2 AND opens IS NOT NULL",
                                         &names);
    while (jobs.count > 0 && db_next(rows))
        VECTOR_PUSH(claims, (struct claim){jobs.items[db_which(rows)], db_number(rows, 0),
                                           db_number(rows, 1), db_number(rows, 2)});
    free(jobs.items);
}

/* A new row's scope only has to differ from those of the other rows of its name. */
static void add_row(struct db_bulk *bulk, int64_t cluster, const struct claim *claim)
{
    db_bulk_add(bulk, WITH(NUMBER(claim->submission), NUMBER(cluster), spell(bulk, claim->job),
                           spell(bulk, claim->opens), NUMBER(claim->opens), NUMBER(claim->closes)));
}

/* The row stays, since the state history that is not yet written names its id. */
static void merge_away(struct submission_writes *writes, const struct claim *claim)
{
    add_row(&writes->changed, writes->cluster,
            &(struct claim){claim->job, ABSENT, ABSENT, claim->submission});
    db_bulk_add(&writes->merged, WITH(NUMBER(claim->submission)));
}

/* Takes the claims that overlap, from *next on. The first of them that is stored keeps its id. */
static struct claim join(const claim_list *claims, size_t *next, struct submission_writes *writes)
{
    struct claim whole = claims->items[*next];
    const struct claim *kept = NULL;

    for (; *next < claims->count; ++*next) {
        const struct claim *claim = &claims->items[*next];

        if (claim->job != whole.job || claim->opens > whole.closes)
            break;
        whole.closes = number_max(whole.closes, claim->closes);
        if (claim->submission != ABSENT && kept != NULL)
            merge_away(writes, claim);
        else if (claim->submission != ABSENT)
            kept = claim;
    }
    if (kept == NULL)
        return whole;
    whole.submission = kept->submission;
    if (whole.opens != kept->opens || whole.closes != kept->closes)
        add_row(&writes->changed, writes->cluster, &whole);
    return whole;
}

static void add_new(struct writer *writer, claim_list *claims)
{
    struct db_bulk added = {0};
    id_list ids = {0};
    size_t count = 0;

    for (size_t i = 0; i < claims->count; i++)
        count += claims->items[i].submission == ABSENT;
    db_new_ids(writer->db, submissions_table.name, count, &ids);
    for (struct claim *claim = claims->items; added.count < count; claim++) {
        if (claim->submission == ABSENT) {
            claim->submission = ids.items[added.count];
            add_row(&added, writer->cluster, claim);
        }
    }
    db_insert(writer->db, &submissions_table, &added);
    free(ids.items);
}

void submissions_write(struct writer *writer, claim_list *claims, id_list *moved)
{
    struct submission_writes writes = {.cluster = writer->cluster};
    size_t count = 0;

    add_stored(writer, claims);
    VECTOR_SORT(claims, compare_claims);
    for (size_t next = 0; next < claims->count;) {
        const struct claim whole = join(claims, &next, &writes);

        if (whole.opens != ABSENT)
            claims->items[count++] = whole;
    }
    claims->count = count;
    add_new(writer, claims);
    db_upsert(writer->db, &submissions_table, &writes.changed);
    db_read_ids(
        db_query_each(writer->db, "SELECT id FROM results WHERE batch = ?1", &writes.merged),
        moved);
}

static int compare_with_moment(const void *key, const void *item)
{
    const struct claim *moment = key;
    const struct claim *claim = item;

    return moment->job != claim->job
               ? number_compare(moment->job, claim->job)
               : (moment->opens > claim->closes) - (moment->opens < claim->opens);
}

int64_t submissions_find(const claim_list *claims, int64_t job, int64_t at)
{
    const struct claim *found =
        claims->count > 0 ? bsearch(&(struct claim){.job = job, .opens = at}, claims->items,
                                    claims->count, sizeof *found, compare_with_moment)
                          : NULL;

    return found != NULL ? found->submission : ABSENT;
}
