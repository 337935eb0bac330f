#include "lib/store/db/attempt_row.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "lib/base/text.h"
#include "lib/store/db/db.h"

struct attempt_row *attempt_row_copy(const struct attempt_row *attempt)
{
    struct attempt_row copy = *attempt;
    const char **texts[] = {&copy.job_key, &copy.owner, &copy.account,
                            &copy.label,   &copy.name,  &copy.state};
    size_t size = sizeof copy;

    for (size_t i = 0; i < COUNT_OF(texts); i++)
        size += strlen(*texts[i]) + 1;

    char *block = memory_check(malloc(size));
    char *room = block + sizeof copy;
    for (size_t i = 0; i < COUNT_OF(texts); i++) {
        const char *original = *texts[i];

        *texts[i] = room;
        room = stpcpy(room, original) + 1;
    }
    return memcpy(block, &copy, sizeof copy);
}

const char *attempt_row_state_at(const struct attempt_row *attempt, int64_t now)
{
    const struct attempt_state *stated = attempt_find_state(attempt->state);
    const enum attempt_phase phase = now < attempt->started   ? ATTEMPT_IS_PENDING
                                     : now < attempt->settled ? ATTEMPT_IS_RUNNING
                                                              : ATTEMPT_IS_ENDED;

    if (stated != NULL && stated->phase == phase)
        return stated->name;
    if (phase != ATTEMPT_IS_ENDED)
        return phase == ATTEMPT_IS_PENDING ? "PENDING" : "RUNNING";
    return attempt->outcome == OUTCOME_NO_REPLY ? ATTEMPT_VANISHED : ATTEMPT_END_MISSED;
}

int64_t attempt_row_known_until(const struct attempt_row *attempt, int64_t now,
                                int64_t polled_until)
{
    /* A running task's next line is not due yet. */
    if (attempt->job == ABSENT && now < attempt->settled)
        return now;
    if (attempt->released != NEVER)
        return number_min(now, attempt->released);

    const int64_t heard = attempt->settled - ATTEMPT_TIMEOUT_MS;
    if (now <= heard + ATTEMPT_FRESH_MS)
        return now;
    /* A poller that goes on past the timeout without restating the attempt has lost sight of it. */
    return polled_until < attempt->settled ? number_max(heard, polled_until) : heard;
}

int64_t attempt_row_elapsed_at(const struct attempt_row *attempt, int64_t now, int64_t polled_until)
{
    if (now < attempt->started)
        return 0;
    return number_max(attempt_row_known_until(attempt, now, polled_until) - attempt->started -
                          attempt->suspended_ms,
                      0);
}

char *attempt_row_elapsed_sql(const char *now, const char *polled_until)
{
    return memory_printf(
        "CASE WHEN %s < started THEN 0 ELSE max(min(%s, CASE"
        " WHEN job IS NULL AND %s < settled THEN settled"
        " WHEN released <> %" PRId64 " THEN released"
        " WHEN %s <= settled - %" PRId64 " THEN settled"
        " ELSE max(settled - %" PRId64 ", CASE WHEN %s < settled THEN %s ELSE 0 END) END)"
        " - started - suspended_ms, 0) END",
        now, now, now, NEVER, now, (int64_t)(ATTEMPT_TIMEOUT_MS - ATTEMPT_FRESH_MS),
        (int64_t)ATTEMPT_TIMEOUT_MS, polled_until, polled_until);
}

struct attempt_row attempt_row_read(struct db_rows *rows)
{
    return (struct attempt_row){
        .job_key = text_or_empty(db_text(rows, 0)),
        .owner = text_or_empty(db_text(rows, 1)),
        .account = text_or_empty(db_text(rows, 2)),
        .label = text_or_empty(db_text(rows, 3)),
        .name = text_or_empty(db_text(rows, 4)),
        .state = text_or_empty(db_text(rows, 5)),
        .id = db_number(rows, 6),
        .submission = db_number(rows, 7),
        .job = db_number(rows, 8),
        .weight = db_number(rows, 9),
        .cpus = db_number(rows, 10),
        .gpus = db_number(rows, 11),
        .submitted = db_number(rows, 12),
        .eligible = db_number(rows, 13),
        .started = db_number(rows, 14),
        .released = db_number(rows, 15),
        .settled = db_number(rows, 16),
        .suspended_ms = db_number(rows, 17),
        .outcome = (enum outcome)db_number(rows, 18),
    };
}

char *attempt_row_polled_until_sql(const char *cluster, const char *now)
{
    return memory_printf("coalesce((SELECT CASE WHEN %s <= overdue_at THEN %s ELSE last_at END"
                         " FROM polls WHERE polls.cluster = %s AND hour <= %s"
                         " ORDER BY hour DESC LIMIT 1), 0)",
                         now, now, cluster, now);
}

void attempt_row_ident(char ident[ATTEMPT_IDENT_SIZE], const struct record *line)
{
    const bool is_attempt = line->kind == &kind_attempt;
    const int64_t job = record_get(line, is_attempt ? (int)ATTEMPT_JOB : (int)PLACEMENT_JOB);
    const int64_t split = is_attempt ? record_get(line, ATTEMPT_SPLIT) : ABSENT;

    if (split == ABSENT)
        snprintf(ident, ATTEMPT_IDENT_SIZE, "j%" PRId64, job);
    else
        snprintf(ident, ATTEMPT_IDENT_SIZE, "j%" PRId64 ".%" PRId64, job, split);
}
