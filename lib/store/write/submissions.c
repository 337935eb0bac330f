#include "lib/store/write/submissions.h"

#include <stdlib.h>

#include "lib/store/write/attempts.h"

/* slurmctld keeps an ended job, which can be requeued until then, for five minutes by default. */
#define LINGER_MS (10 * MINUTE_MS)

/* An attempt that is known not to be the first joins a submission that ended up to this long
 * before. */
#define RESTART_REACH_MS (30 * DAY_MS)

struct claim {
    int64_t submission;
    int64_t opens;
    int64_t closes;
};

static struct claim claim_of(const struct record *line)
{
    const int64_t submitted = record_get(line, ATTEMPT_SUBMITTED);
    const int64_t ended = record_get(line, ATTEMPT_ENDED);

    return (struct claim){
        .opens = submitted - (record_get(line, ATTEMPT_RESTARTS) > 0 ? RESTART_REACH_MS : 0),
        .closes = number_max(ended != ABSENT ? ended : line->at, submitted) + LINGER_MS,
    };
}

void submissions_claim(struct writer *writer, int64_t job, const struct record *line)
{
    struct claim whole = claim_of(line);
    VECTOR(struct claim) overlapping = {0};
    char name[NUMBER_TEXT_SIZE];

    number_format(name, job, 0);

    struct db_rows *rows = db_query(
        writer->db,
        "SELECT id, opens, closes FROM batches"
        " WHERE cluster = ?1 AND name = ?2 AND closes >= ?3 AND opens <= ?4",
        WITH(NUMBER(writer->cluster), TEXT(name), NUMBER(whole.opens), NUMBER(whole.closes)));
    while (db_next(rows))
        VECTOR_PUSH(&overlapping,
                    (struct claim){db_number(rows, 0), db_number(rows, 1), db_number(rows, 2)});
    if (overlapping.count == 0) {
        db_run(
            writer->db,
            "INSERT INTO batches (cluster, name, scope, opens, closes)"
            " VALUES (?1, ?2, CAST(?3 AS TEXT), ?3, ?4)",
            WITH(NUMBER(writer->cluster), TEXT(name), NUMBER(whole.opens), NUMBER(whole.closes)));
        return;
    }

    for (size_t i = 0; i < overlapping.count; i++) {
        whole.opens = number_min(whole.opens, overlapping.items[i].opens);
        whole.closes = number_max(whole.closes, overlapping.items[i].closes);
        if (i == 0)
            continue;
        attempts_move(writer, overlapping.items[i].submission, overlapping.items[0].submission);
        /* The row stays, since changes that are not yet written name its id. */
        db_run(writer->db, "UPDATE batches SET opens = NULL, closes = NULL WHERE id = ?1",
               WITH(NUMBER(overlapping.items[i].submission)));
    }
    if (whole.opens != overlapping.items[0].opens || whole.closes != overlapping.items[0].closes)
        db_run(writer->db, "UPDATE batches SET opens = ?2, closes = ?3 WHERE id = ?1",
               WITH(NUMBER(overlapping.items[0].submission), NUMBER(whole.opens),
                    NUMBER(whole.closes)));
    free(overlapping.items);
}

int64_t submissions_find(struct writer *writer, int64_t job, int64_t at)
{
    char name[NUMBER_TEXT_SIZE];

    number_format(name, job, 0);
    return db_ask(writer->db,
                  "SELECT id FROM batches"
                  " WHERE cluster = ?1 AND name = ?2 AND closes >= ?3 AND opens <= ?3",
                  WITH(NUMBER(writer->cluster), TEXT(name), NUMBER(at)));
}
