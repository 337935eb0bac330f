#include "query/api/job/job_id.h"

#include <stdlib.h>
#include <string.h>

#define DIGITS "0123456789"

int64_t job_id_number(const char *id)
{
    const size_t digits = strspn(id, DIGITS);

    return digits > 0 && digits <= 10 && strchr("_+.", id[digits]) != NULL ? strtoll(id, NULL, 10)
                                                                           : ABSENT;
}

/* Moves the chosen results from one list to the other, and releases the rest. */
static void take(attempt_rows *from, bool (*is_chosen)(const struct attempt_row *, const void *),
                 const void *wanted, attempt_rows *to)
{
    for (size_t i = 0; i < from->count; i++) {
        if (from->items[i]->weight > 0 && is_chosen(from->items[i], wanted)) {
            VECTOR_PUSH(to, from->items[i]);
            from->items[i] = NULL;
        }
    }
    jobs_free_attempts(from);
    *from = (attempt_rows){0};
}

static bool is_job(const struct attempt_row *result, const void *label)
{
    return result->job != ABSENT && (label == NULL || strcmp(result->label, label) == 0);
}

static bool is_task(const struct attempt_row *result, const void *unused)
{
    (void)unused;
    return result->job == ABSENT;
}

static bool is_in_batch(const struct attempt_row *result, const void *batch)
{
    return result->submission == *(const int64_t *)batch;
}

/* An array task that has not started has only the record that it shares with the others. */
static bool waits_as_task(const struct attempt_row *result, const void *wanted)
{
    const char *list = result->job != ABSENT ? strstr(result->label, "_[") : NULL;
    const long task = *(const long *)wanted;

    for (char *next = list != NULL ? (char *)list + 1 : NULL;
         next != NULL && strchr("[,", *next) && *next;) {
        const long first = strtol(next + 1, &next, 10);
        const long last = *next == '-' ? strtol(next + 1, &next, 10) : first;
        const long step = *next == ':' ? strtol(next + 1, &next, 10) : 1;

        if (task >= first && task <= last && step > 0 && (task - first) % step == 0)
            return true;
    }
    return false;
}

static int compare_submitted(const void *left, const void *right)
{
    const struct attempt_row *a = *(struct attempt_row *const *)left;
    const struct attempt_row *b = *(struct attempt_row *const *)right;
    const int order = number_compare(a->submitted, b->submitted);

    return order != 0 ? order : strverscmp(a->label, b->label);
}

static bool is_in_other_array(const struct attempt_row *result, const void *number)
{
    return job_id_number(result->label) != *(const int64_t *)number;
}

static void find_jobs(struct store *store, int64_t cluster, const char *id, int64_t now,
                      attempt_rows *found)
{
    const int64_t number = job_id_number(id);
    char *label = memory_check(strndup(id, strcspn(id, ".")));
    const char *suffix = label + strspn(label, DIGITS);
    char batch[NUMBER_TEXT_SIZE];
    attempt_rows read = {0};

    number_format(batch, number, 0);
    jobs_read_by_submission(store, cluster, batch, now, &read);
    take(&read, is_job, *suffix != '\0' ? label : NULL, found);
    if (*suffix == '\0') {
        jobs_read_by_raw_id(store, cluster, number, now, &read);
        take(&read, is_in_other_array, &number, found);
    } else if (found->count == 0 && *suffix == '_' && job_id_number(suffix + 1) != ABSENT) {
        jobs_read_by_submission(store, cluster, batch, now, &read);
        take(&read, waits_as_task, &(long){strtol(suffix + 1, NULL, 10)}, found);
    }
    free(label);
}

static bool has_submit_time(const attempt_rows *attempts, int64_t time)
{
    for (size_t i = 0; i < attempts->count; i++) {
        if (attempts->items[i]->submitted / SECOND_MS == time / SECOND_MS)
            return true;
    }
    return false;
}

static bool is_settled(const attempt_rows *found, int64_t submitted)
{
    return submitted == NEVER ? found->count > 0 : has_submit_time(found, submitted);
}

/* Keeps the attempts that were found first, unless only the others have the submit time. */
static void keep_better(attempt_rows *found, attempt_rows others, int64_t submitted)
{
    const bool is_better = found->count == 0 || has_submit_time(&others, submitted);

    jobs_free_attempts(is_better ? found : &others);
    if (is_better)
        *found = others;
}

/* A wrapped task or batch can have the same id as a Slurm job. */
static attempt_rows find_all_uses(struct store *store, int64_t cluster, const char *id, int64_t now,
                                  int64_t submitted)
{
    attempt_rows found = {0};

    if (job_id_number(id) != ABSENT)
        find_jobs(store, cluster, id, now, &found);
    if (!is_settled(&found, submitted)) {
        attempt_rows read = {0};
        attempt_rows batch = {0};

        jobs_read_by_submission(store, cluster, id, now, &read);
        take(&read, is_task, NULL, &batch);
        keep_better(&found, batch, submitted);
    }
    if (!is_settled(&found, submitted)) {
        attempt_rows tasks = {0};

        jobs_read_by_task(store, cluster, id, now, &tasks);
        keep_better(&found, tasks, submitted);
    }
    VECTOR_SORT(&found, compare_submitted);
    return found;
}

struct other_uses job_id_find(struct store *store, int64_t cluster, const char *id, int64_t now,
                              int64_t submitted, attempt_rows *results)
{
    attempt_rows found = find_all_uses(store, cluster, id, now, submitted);
    struct other_uses others = {ABSENT, ABSENT};
    size_t known = 0;

    while (known < found.count && job_id_is_submitted_by(found.items[known], submitted))
        known++;

    const int64_t batch = known > 0 ? found.items[known - 1]->submission : ABSENT;
    for (size_t i = 0; i < found.count; i++) {
        if (found.items[i]->submission != batch && i < known)
            others.earlier = found.items[i]->submitted;
        else if (found.items[i]->submission != batch && others.later == ABSENT)
            others.later = found.items[i]->submitted;
    }
    take(&found, is_in_batch, &batch, results);
    return others;
}

enum submission_state job_id_batch_state(struct store *store, int64_t cluster, const char *id,
                                         int64_t now)
{
    enum submission_state state = jobs_submission_state(store, cluster, id, now);
    attempt_rows results = {0};

    if (state != SUBMISSION_UNKNOWN || job_id_number(id) == ABSENT)
        return state;
    find_jobs(store, cluster, id, now, &results);
    for (size_t i = 0; i < results.count && state != SUBMISSION_ACTIVE; i++)
        state = jobs_attempt_state(store, results.items[i], now);
    jobs_free_attempts(&results);
    return state;
}
