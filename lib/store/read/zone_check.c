#include "lib/store/read/zone_check.h"

#include <stdlib.h>
#include <string.h>

#include "lib/store/db/attempt_row.h"
#include "lib/store/db/internal.h"
#include "lib/store/read/snapshots.h"

/* Zones differ by a multiple of this, from UTC-12 to UTC+14. */
#define ZONE_OFFSET_MS (15 * MINUTE_MS)
#define ZONE_RANGE_MS (26 * HOUR_MS)

/* slurmctld and accounting each read the clock. */
#define TOLERANCE_MS (2 * SECOND_MS)

/* How well a pair of attempts shows that they are one. */
enum evidence {
    EVIDENCE_NONE,
    EVIDENCE_FAINT,  /* only the submit times can be compared, and a requeue would look the same */
    EVIDENCE_WEAK,   /* only the submit times can be compared */
    EVIDENCE_STRONG, /* the other times agree too, or the two were there at once */
};

/* An attempt of the dump that the store has, with the same or with shifted times. */
struct match {
    uint32_t job;
    uint16_t cluster;
    int8_t offsets; /* of ZONE_OFFSET_MS */
    uint8_t evidence : 2;
    uint8_t is_polled : 1;
};

struct zone_check {
    struct db *db;
    VECTOR(struct match) matches;
};

struct zone_check *zone_check_open(struct store *store)
{
    struct zone_check *check = memory_zeroed(1, sizeof *check);

    check->db = store->db;
    return check;
}

static const struct attempt_state *state_of(const struct record *line)
{
    return attempt_find_state(record_get_text(line, ATTEMPT_STATE));
}

/* The poller only guesses the time of an end that it infers. */
static int64_t find_end(const struct record *line)
{
    return record_is_from(line, SOURCE_INFERRED) ? ABSENT : record_get(line, ATTEMPT_ENDED);
}

/* As far as both tell. If not, the id was reused or the job requeued. */
static bool is_same_job(const struct record *a, const struct record *b)
{
    static const int fields[] = {ATTEMPT_USER,     ATTEMPT_UID,       ATTEMPT_ACCOUNT,
                                 ATTEMPT_NAME,     ATTEMPT_ARRAY_JOB, ATTEMPT_RESTARTS,
                                 ATTEMPT_NODE_LIST};

    for (size_t i = 0; i < COUNT_OF(fields); i++) {
        const struct value *x = &a->values[fields[i]];
        const struct value *y = &b->values[fields[i]];

        if (x->text != NULL && y->text != NULL
                ? strcmp(x->text, y->text) != 0
                : x->number != ABSENT && y->number != ABSENT && x->number != y->number)
            return false;
    }
    return true;
}

/* Two attempts with one id are never there at once, whatever daylight saving does between. */
static bool overlaps(const struct record *earlier, const struct record *later)
{
    const int64_t last_seen =
        state_of(earlier)->phase != ATTEMPT_IS_ENDED
            ? earlier->at
            : number_max(find_end(earlier), record_get(earlier, ATTEMPT_STARTED));

    return last_seen > record_get(later, ATTEMPT_SUBMITTED) + MINUTE_MS;
}

/* A requeue submits a job as it ends, and so does scrontab, which may run it once a day. */
static bool follows(const struct record *earlier, const struct record *later, int64_t shift)
{
    const enum outcome outcome = state_of(earlier)->outcome;
    const int64_t ended = record_get(earlier, ATTEMPT_ENDED);

    return ended != ABSENT && llabs(record_get(later, ATTEMPT_SUBMITTED) - ended) <= MINUTE_MS &&
           ((outcome != OUTCOME_SUCCESS && outcome != OUTCOME_CLIENT_ERROR) ||
            shift >= DAY_MS - HOUR_MS);
}

/* `shift` is the positive difference of their submit times. */
static enum evidence compare(const struct record *earlier, const struct record *later,
                             int64_t shift)
{
    const int64_t times[][2] = {
        {record_get(earlier, ATTEMPT_STARTED), record_get(later, ATTEMPT_STARTED)},
        {find_end(earlier), find_end(later)}};
    enum evidence evidence =
        state_of(earlier)->phase > state_of(later)->phase ? EVIDENCE_FAINT : EVIDENCE_WEAK;

    if (!is_same_job(earlier, later))
        return EVIDENCE_NONE;
    if (overlaps(earlier, later))
        return EVIDENCE_STRONG;
    /* Work that is repeated each day is far more common than zones that are a day apart. */
    if (shift == DAY_MS || follows(earlier, later, shift) ||
        (times[1][0] != ABSENT && times[1][1] != ABSENT && state_of(earlier) != state_of(later)))
        return EVIDENCE_NONE;
    for (size_t i = 0; i < COUNT_OF(times); i++) {
        if (times[i][0] == ABSENT || times[i][1] == ABSENT)
            continue;
        if (llabs(times[i][1] - times[i][0] - shift) > TOLERANCE_MS)
            return EVIDENCE_NONE;
        evidence = EVIDENCE_STRONG;
    }
    return evidence;
}

static void weigh(struct db *db, int64_t attempt, const struct record *line, struct match *match)
{
    struct record *stored = snapshots_merge(db, attempt);
    const int64_t shift = match->offsets * ZONE_OFFSET_MS;

    if (stored == NULL)
        return;
    match->evidence = shift > 0 ? compare(stored, line, shift) : compare(line, stored, -shift);
    match->is_polled = !record_is_from(stored, SOURCE_IMPORT);
    free(stored);
}

void zone_check_add(struct zone_check *check, const struct record *line)
{
    char ident[ATTEMPT_IDENT_SIZE];

    attempt_row_ident(ident, line);

    struct db_rows *rows =
        db_query(check->db,
                 "SELECT id, cluster, (?3 - submitted) / ?5 FROM results WHERE ident = ?2"
                 " AND +cluster = (SELECT id FROM clusters WHERE name = ?1)"
                 " AND abs(?3 - submitted) <= ?4 AND (?3 - submitted) % ?5 = 0",
                 WITH(TEXT(line->cluster), TEXT(ident), NUMBER(record_get(line, ATTEMPT_SUBMITTED)),
                      NUMBER(ZONE_RANGE_MS), NUMBER(ZONE_OFFSET_MS)));
    while (db_next(rows)) {
        struct match match = {.job = (uint32_t)record_get(line, ATTEMPT_JOB),
                              .cluster = (uint16_t)db_number(rows, 1),
                              .offsets = (int8_t)db_number(rows, 2)};

        if (match.offsets != 0)
            weigh(check->db, db_number(rows, 0), line, &match);
        if (match.offsets == 0 || match.evidence != EVIDENCE_NONE)
            VECTOR_PUSH(&check->matches, match);
    }
}

static int compare_jobs(const void *left, const void *right)
{
    const struct match *a = left;
    const struct match *b = right;

    return a->cluster != b->cluster ? number_compare(a->cluster, b->cluster)
                                    : number_compare(a->job, b->job);
}

/*
 * Sums up one job's matches, from *next on. A job that matches at several shifts recurs, as
 * scrontab's do, and shows nothing.
 */
static struct match judge_job(const struct zone_check *check, size_t *next)
{
    const struct match *items = check->matches.items;
    struct match job = items[*next];
    bool recurs = false;

    for (; *next < check->matches.count && compare_jobs(&job, &items[*next]) == 0; ++*next) {
        recurs |= items[*next].offsets != job.offsets;
        if (items[*next].evidence > job.evidence)
            job = items[*next];
    }
    if (recurs)
        job.evidence = EVIDENCE_NONE;
    return job;
}

struct zone_clash zone_check_judge(struct zone_check *check)
{
    int64_t jobs[EVIDENCE_STRONG + 1] = {0};
    struct match best = {0};

    VECTOR_SORT(&check->matches, compare_jobs);
    for (size_t next = 0; next < check->matches.count;) {
        const struct match job = judge_job(check, &next);

        jobs[job.evidence]++;
        if (job.evidence > best.evidence)
            best = job;
    }

    /* One requeue in 900 is a zone offset after its submit, so weak evidence is voted on. */
    if (jobs[EVIDENCE_STRONG] == 0 &&
        jobs[EVIDENCE_WEAK] + jobs[EVIDENCE_FAINT] / 2 <= jobs[EVIDENCE_NONE])
        return (struct zone_clash){0};
    return (struct zone_clash){jobs[EVIDENCE_STRONG] + jobs[EVIDENCE_WEAK] + jobs[EVIDENCE_FAINT],
                               best.job, best.offsets * ZONE_OFFSET_MS, best.is_polled};
}

void zone_check_close(struct zone_check *check)
{
    if (check != NULL)
        free(check->matches.items);
    free(check);
}
