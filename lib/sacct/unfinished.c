#include "lib/sacct/unfinished.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "lib/base/memory.h"
#include "lib/base/text.h"
#include "lib/record/kinds/attempt.h"

/* sacct reads the clock anew for each row, and a long dump takes a while. */
#define CLOCK_TOLERANCE_MS (10 * MINUTE_MS)

/* In the file, this is followed by the terminated cluster, host and texts. */
struct head {
    struct timestamp start;
    int64_t age_ms;
    int64_t numbers[ATTEMPT_FIELD_COUNT];
};

struct texts {
    char *items[2 + ATTEMPT_FIELD_COUNT];
    size_t sizes[2 + ATTEMPT_FIELD_COUNT];
};

static bool fail(struct error *error)
{
    return error_set(error, "cannot hold the unfinished jobs in a file in /tmp: %s",
                     strerror(errno));
}

static void write_text(FILE *file, const char *text)
{
    fwrite(text_or_empty(text), strlen(text_or_empty(text)) + 1, 1, file);
}

bool unfinished_hold(struct unfinished *unfinished, const struct record *attempt,
                     struct timestamp start, int64_t age_ms, struct error *error)
{
    struct head head = {.start = start, .age_ms = age_ms};

    if (unfinished->file == NULL && (unfinished->file = tmpfile()) == NULL)
        return fail(error);
    if (start.early != ABSENT && start.early == start.late)
        unfinished->clock = number_max(unfinished->clock, start.early + age_ms);
    for (int i = 0; i < ATTEMPT_FIELD_COUNT; i++)
        head.numbers[i] = record_get(attempt, i);
    fwrite(&head, sizeof head, 1, unfinished->file);
    write_text(unfinished->file, attempt->cluster);
    write_text(unfinished->file, attempt->host);
    for (int i = 0; i < ATTEMPT_FIELD_COUNT; i++) {
        if (kind_attempt.fields[i].is_text)
            write_text(unfinished->file, record_get_text(attempt, i));
    }
    unfinished->count++;
    return !ferror(unfinished->file) || fail(error);
}

static const char *read_text(FILE *file, struct texts *texts, int index)
{
    return getdelim(&texts->items[index], &texts->sizes[index], '\0', file) > 0
               ? texts->items[index]
               : NULL;
}

static bool read_attempt(FILE *file, struct head *head, struct texts *texts, struct record *attempt)
{
    if (fread(head, sizeof *head, 1, file) != 1)
        return false;
    record_init(attempt, &kind_attempt);
    attempt->cluster = read_text(file, texts, 0);
    attempt->host = read_text(file, texts, 1);
    for (int i = 0; i < ATTEMPT_FIELD_COUNT; i++) {
        if (kind_attempt.fields[i].is_text)
            record_set_text(attempt, i, read_text(file, texts, 2 + i));
        else
            record_set(attempt, i, head->numbers[i]);
    }
    return !ferror(file) && !feof(file);
}

/* Of a start in the hour that daylight saving repeats: the one that is age_ms before the dump. */
static void resolve_start(struct record *attempt, struct timestamp start, int64_t age_ms,
                          int64_t at, int64_t clock)
{
    if (start.early == start.late)
        return;
    if (start.early + age_ms < at - CLOCK_TOLERANCE_MS)
        record_set(attempt, ATTEMPT_STARTED, start.late);
    else if (clock > 0)
        record_set(attempt, ATTEMPT_STARTED, start.early);
}

/* Accounting keeps the reason and the priority of a hold after its release, but moves Eligible. */
static void resolve_pending(struct record *attempt, int64_t at)
{
    const int64_t eligible = record_get(attempt, ATTEMPT_ELIGIBLE);

    if (eligible > at) {
        record_set(attempt, ATTEMPT_INACTIVE, 1);
        record_set(attempt, ATTEMPT_ELIGIBLE, ABSENT);
    } else if (eligible > record_get(attempt, ATTEMPT_SUBMITTED)) {
        record_set(attempt, ATTEMPT_INACTIVE, 0);
        if (attempt_reason_is_own(record_get_text(attempt, ATTEMPT_REASON)))
            record_set_text(attempt, ATTEMPT_REASON, NULL);
    }
}

static void emit_as_of(struct record *attempt, int64_t at, attempt_lines_sink *sink, void *context)
{
    attempt->at = at;
    if (record_get(attempt, ATTEMPT_INACTIVE) != ABSENT)
        resolve_pending(attempt, at);
    attempt_lines_attempt(attempt, sink, context);
}

void unfinished_emit(struct record *attempt, struct timestamp start, int64_t age_ms, int64_t at,
                     attempt_lines_sink *sink, void *context)
{
    resolve_start(attempt, start, age_ms, at, at);
    emit_as_of(attempt, at, sink, context);
}

bool unfinished_release(struct unfinished *unfinished, int64_t at, attempt_lines_sink *sink,
                        void *context, struct error *error)
{
    bool is_ok = unfinished->file == NULL || fseek(unfinished->file, 0, SEEK_SET) == 0;
    struct texts texts = {0};

    for (int64_t i = 0; i < unfinished->count && is_ok; i++) {
        struct record attempt;
        struct head head;

        is_ok = read_attempt(unfinished->file, &head, &texts, &attempt);
        if (is_ok) {
            resolve_start(&attempt, head.start, head.age_ms, at, unfinished->clock);
            emit_as_of(&attempt, at, sink, context);
        }
    }
    if (!is_ok)
        fail(error);
    for (size_t i = 0; i < COUNT_OF(texts.items); i++)
        free(texts.items[i]);
    unfinished_free(unfinished);
    return is_ok;
}

void unfinished_free(struct unfinished *unfinished)
{
    if (unfinished->file != NULL)
        fclose(unfinished->file);
    *unfinished = (struct unfinished){0};
}
