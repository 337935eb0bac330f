#include "lib/store/write/jobs/slurm_jobs.h"

#include <stdlib.h>

#include "lib/store/write/jobs/slurm_rows.h"

static struct attempt *want(struct attempts *attempts, const struct record *line)
{
    char ident[ATTEMPT_IDENT_SIZE];

    attempt_row_ident(ident, line);
    return attempts_want(attempts, ident,
                         record_get(line, line->kind == &kind_attempt ? (int)ATTEMPT_SUBMITTED
                                                                      : (int)PLACEMENT_SUBMITTED));
}

/* Returns the attempt of each line. Free the array. */
static struct attempt **read_for_lines(struct attempts *attempts, const host_samples *lines)
{
    struct attempt **found =
        (struct attempt **)memory_zeroed(lines->count + 1, sizeof(struct attempt *));

    for (size_t i = 0; i < lines->count; i++)
        found[i] = want(attempts, lines->items[i].record);
    attempts_read(attempts);
    return found;
}

static bool put_snapshot(struct attempt *attempt, const struct host_sample *line)
{
    return snapshots_put(line->record->kind == &kind_attempt ? &attempt->snapshots
                                                             : &attempt->placements,
                         line->host, line->record);
}

static void merge_snapshots(struct attempts *attempts)
{
    for (size_t i = 0; i < attempts->all.count; i++) {
        struct attempt *attempt = attempts->all.items[i];

        if (attempt->merged == NULL)
            attempt->merged = snapshots_merge_list(&attempt->snapshots);
    }
}

/* Releases both. */
static void finish(struct attempts *attempts, claim_list *claims)
{
    id_list moved = {0};

    for (size_t i = 0; i < attempts->all.count; i++) {
        if (attempts->all.items[i]->merged != NULL)
            submissions_want(claims, slurm_rows_submission_job(attempts->all.items[i]->merged));
    }
    submissions_write(attempts->writer, claims, &moved);
    attempts_read_stale(attempts, moved.items, moved.count);
    merge_snapshots(attempts);
    slurm_rows_write(attempts, claims);
    attempts_free(attempts);
    free(claims->items);
    free(moved.items);
}

/* False if it is too old to be taken. */
static bool put_line(struct attempts *attempts, struct attempt *attempt,
                     const struct host_sample *line)
{
    const struct record *record = line->record;
    const bool is_placement = record->kind == &kind_placement;
    const bool has_end = !is_placement && record_has(record, ATTEMPT_ENDED);

    if (attempts_is_pruned(attempts, attempt,
                           has_end ? record_get(record, ATTEMPT_ENDED) : record->at))
        return false;
    attempt->is_stale |= put_snapshot(attempt, line);
    if (!is_placement && record_has(record, ATTEMPT_UNSENT_SINCE))
        attempts_add_period(attempt, (struct eligible_period){
                                         record_get(record, ATTEMPT_UNSENT_SINCE), record->at});
    return true;
}

static void put_some(struct writer *writer, const host_samples *lines)
{
    struct attempts attempts = {.writer = writer, .kind = &kind_attempt};
    struct attempt **of_line = read_for_lines(&attempts, lines);
    claim_list claims = {0};

    for (size_t i = 0; i < lines->count; i++) {
        if (!put_line(&attempts, of_line[i], &lines->items[i]))
            of_line[i] = NULL;
    }
    merge_snapshots(&attempts);
    for (size_t i = 0; i < lines->count; i++) {
        if (of_line[i] != NULL && lines->items[i].record->kind == &kind_attempt)
            submissions_claim(&claims, slurm_rows_submission_job(of_line[i]->merged),
                              lines->items[i].record);
    }
    free((void *)of_line);
    finish(&attempts, &claims);
}

static size_t set_size(size_t left)
{
    return left < ATTEMPTS_PER_SET ? left : ATTEMPTS_PER_SET;
}

void slurm_jobs_put(struct writer *writer, const host_samples *lines)
{
    for (size_t first = 0; first < lines->count; first += ATTEMPTS_PER_SET)
        put_some(writer, &(host_samples){lines->items + first, set_size(lines->count - first), 0});
}

static struct attempts read_merged(struct writer *writer, const int64_t *ids, size_t count)
{
    struct attempts attempts = {.writer = writer, .kind = &kind_attempt};

    attempts_read_stale(&attempts, ids, count);
    merge_snapshots(&attempts);
    return attempts;
}

void slurm_jobs_refresh_all(struct writer *writer, struct db_rows *rows)
{
    id_list ids = {0};

    db_read_ids(rows, &ids);
    for (size_t first = 0; first < ids.count; first += ATTEMPTS_PER_SET) {
        struct attempts attempts =
            read_merged(writer, ids.items + first, set_size(ids.count - first));

        finish(&attempts, &(claim_list){0});
    }
    free(ids.items);
}

void slurm_jobs_restore(struct writer *writer, const host_samples *lines, const id_list *sorted_ids)
{
    struct attempts attempts = {.writer = writer, .kind = &kind_attempt};
    struct attempt **of_line = read_for_lines(&attempts, lines);

    for (size_t i = 0; i < lines->count; i++) {
        if (id_list_has(sorted_ids->items, sorted_ids->count, of_line[i]->id))
            put_snapshot(of_line[i], &lines->items[i]);
    }
    free((void *)of_line);
    attempts_write(&attempts);
    attempts_free(&attempts);
}

void slurm_jobs_withdraw(struct writer *writer, const id_list *ids)
{
    struct attempts attempts = {.writer = writer, .kind = &kind_attempt};

    attempts_read_stale(&attempts, ids->items, ids->count);
    attempts_write(&attempts);
    attempts_free(&attempts);
}

void slurm_jobs_claim_again(struct writer *writer, const id_list *ids)
{
    struct attempts attempts = read_merged(writer, ids->items, ids->count);
    claim_list claims = {0};

    for (size_t i = 0; i < attempts.all.count; i++) {
        const struct attempt *attempt = attempts.all.items[i];

        for (size_t each = 0; each < attempt->snapshots.count; each++)
            submissions_claim(&claims, slurm_rows_submission_job(attempt->merged),
                              attempt->snapshots.items[each].line);
    }
    finish(&attempts, &claims);
}
