#include "collector/slurm/poller/accounting.h"

#include <inttypes.h>
#include <stdlib.h>

#include "collector/slurm/poller/sacct_query.h"
#include "collector/slurm/poller/signals.h"
#include "lib/base/log.h"

/* These bound one run of sacct, and with it the load on slurmdbd and the poller's memory. */
#define SLICE_MS (6 * HOUR_MS)
#define MOST_IDS 1000

#define LONGEST_GAP_MS (31 * DAY_MS)
#define LONGEST_PAUSE_MS (10 * MINUTE_MS)

/* slurmdbd learns of an end a little late. The pauses double from 1 s, to about 17 min in all. */
#define MOST_TRIES 11

struct inquiry {
    struct doubt doubt;
    int64_t previous;
    int64_t due_ms;
    int tries;
    bool is_answered;
};

struct accounting {
    const char *program;
    attempt_lines_sink *say;
    void *context;

    int64_t gap_since; /* ABSENT if there is no gap */
    int64_t gap_until;
    VECTOR(struct inquiry) inquiries;

    struct sacct_query query;
    bool is_running;
    bool asks_for_gap;
    int64_t pause_ms;
    int64_t paused_until_ms;
    struct log_pause complaint;

    const struct snapshot *now; /* while a query is read */
};

struct accounting *accounting_open(const char *program, attempt_lines_sink *say, void *context)
{
    struct accounting *accounting = memory_zeroed(1, sizeof *accounting);

    accounting->program = program;
    accounting->say = say;
    accounting->context = context;
    accounting->gap_since = ABSENT;
    return accounting;
}

void accounting_add_gap(struct accounting *accounting, int64_t since, int64_t until)
{
    if (accounting->gap_since != ABSENT)
        since = number_min(since, accounting->gap_since);
    if (until - since > LONGEST_GAP_MS)
        log_say("asking sacct for the last 31 days only; load earlier jobs with gridlog import");
    accounting->gap_since = number_max(number_min(since, until), until - LONGEST_GAP_MS);
    accounting->gap_until = until;
}

void accounting_add_doubt(struct accounting *accounting, const struct doubt *doubt,
                          int64_t previous)
{
    VECTOR_PUSH(&accounting->inquiries, (struct inquiry){.doubt = *doubt, .previous = previous});
}

int64_t accounting_settled_until(const struct accounting *accounting, int64_t at)
{
    if (accounting->gap_since != ABSENT)
        at = number_min(at, accounting->gap_since);
    for (size_t i = 0; i < accounting->inquiries.count; i++)
        at = number_min(at, accounting->inquiries.items[i].previous);
    return at;
}

static int compare_inquiries(const void *a, const void *b)
{
    return number_compare(((const struct inquiry *)a)->doubt.job,
                          ((const struct inquiry *)b)->doubt.job);
}

static size_t find_first_inquiry(const struct accounting *accounting, int64_t job)
{
    size_t low = 0;

    for (size_t high = accounting->inquiries.count; low < high;) {
        const size_t middle = low + (high - low) / 2;

        if (accounting->inquiries.items[middle].doubt.job < job)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

/* Whether any inquiry is about this attempt's job and time. */
static bool answer_inquiries(struct accounting *accounting, const struct record *attempt)
{
    const int64_t job = record_get(attempt, ATTEMPT_JOB);
    bool is_wanted = false;

    for (size_t i = find_first_inquiry(accounting, job);
         i < accounting->inquiries.count && accounting->inquiries.items[i].doubt.job == job; i++) {
        struct inquiry *inquiry = &accounting->inquiries.items[i];

        if (record_get(attempt, ATTEMPT_ENDED) < number_floor(inquiry->doubt.since, SECOND_MS))
            continue;
        is_wanted = true;
        inquiry->is_answered |= inquiry->doubt.submitted == ABSENT ||
                                inquiry->doubt.submitted == record_get(attempt, ATTEMPT_SUBMITTED);
    }
    return is_wanted;
}

/* slurmctld's own word stands, and what ended after its answer is for the next poll to see. */
static bool is_news(const struct snapshot *now, const struct record *attempt)
{
    const struct job_row *job = snapshot_find_job(now, record_get(attempt, ATTEMPT_JOB));
    const int64_t ended = record_get(attempt, ATTEMPT_ENDED);

    return ended != ABSENT && ended <= now->about.at &&
           (job == NULL ||
            record_get(job->record, ATTEMPT_SUBMITTED) != record_get(attempt, ATTEMPT_SUBMITTED));
}

static void take(void *context, struct record *record)
{
    struct accounting *accounting = context;

    if (record->kind != &kind_attempt ||
        (is_news(accounting->now, record) &&
         (answer_inquiries(accounting, record) || accounting->asks_for_gap)))
        accounting->say(accounting->context, record);
}

static void drop_finished_inquiries(struct accounting *accounting)
{
    size_t kept = 0;

    for (size_t i = 0; i < accounting->inquiries.count; i++) {
        const struct inquiry *inquiry = &accounting->inquiries.items[i];

        if (!inquiry->is_answered && inquiry->tries < MOST_TRIES)
            accounting->inquiries.items[kept++] = *inquiry;
    }
    accounting->inquiries.count = kept;
}

/* The inquiries become one gap, which takes no memory however long sacct stays away. */
static void pause_after_failure(struct accounting *accounting, int64_t at, const char *why)
{
    log_say_rarely(&accounting->complaint, "%s failed, and will be asked again: %s",
                   accounting->program, why);
    if (accounting->inquiries.count > 0)
        accounting_add_gap(accounting, accounting_settled_until(accounting, at), at);
    accounting->inquiries.count = 0;
    accounting->pause_ms = number_min(2 * accounting->pause_ms + SECOND_MS, LONGEST_PAUSE_MS);
    accounting->paused_until_ms = clock_steady_ms() + accounting->pause_ms;
}

static void finish_query(struct accounting *accounting, const struct snapshot *now)
{
    struct error error;

    accounting->now = now;
    VECTOR_SORT(&accounting->inquiries, compare_inquiries);
    if (sacct_query_read(&accounting->query, take, accounting, &error)) {
        if (accounting->asks_for_gap)
            accounting->gap_since =
                accounting->query.until < accounting->gap_until ? accounting->query.until : ABSENT;
        drop_finished_inquiries(accounting);
        accounting->pause_ms = 0;
        accounting->complaint = (struct log_pause){0};
    } else {
        pause_after_failure(accounting, now->about.at, error.message);
    }
    child_close(&accounting->query.child);
    accounting->is_running = false;
}

/* Lists the ids of the inquiries that are due, and returns the start of their span, or ABSENT. */
static int64_t list_due(struct accounting *accounting, char ids[MOST_IDS * 11 + 1])
{
    const int64_t now_ms = clock_steady_ms();
    int64_t since = TIME_MAX_MS;
    size_t count = 0;

    for (size_t i = 0; i < accounting->inquiries.count && count < MOST_IDS; i++) {
        struct inquiry *inquiry = &accounting->inquiries.items[i];

        if (inquiry->due_ms > now_ms)
            continue;
        inquiry->due_ms = now_ms + (SECOND_MS << inquiry->tries++);
        since = number_min(since, inquiry->doubt.since);
        ids += sprintf(ids, "%s%" PRId64, count++ > 0 ? "," : "", inquiry->doubt.job);
    }
    return count > 0 ? since : ABSENT;
}

static bool start_query(struct accounting *accounting, int64_t at)
{
    char ids[MOST_IDS * 11 + 1];
    struct error error;

    if (clock_steady_ms() < accounting->paused_until_ms || signals_ask_to_stop())
        return false;

    const bool for_gap = accounting->gap_since != ABSENT;
    const int64_t since = for_gap ? accounting->gap_since : list_due(accounting, ids);
    if (since == ABSENT)
        return false;
    accounting->asks_for_gap = for_gap;
    accounting->is_running =
        sacct_query_start(&accounting->query, accounting->program, number_min(since, at),
                          for_gap ? number_min(since + SLICE_MS, accounting->gap_until) : at,
                          for_gap ? NULL : ids, &error);
    if (!accounting->is_running)
        pause_after_failure(accounting, at, error.message);
    return accounting->is_running;
}

void accounting_work(struct accounting *accounting, const struct snapshot *now, int64_t ms)
{
    const int64_t until = clock_steady_ms() + ms;

    while ((accounting->is_running || start_query(accounting, now->about.at)) &&
           child_wait(&accounting->query.child, until - clock_steady_ms()))
        finish_query(accounting, now);
}

void accounting_close(struct accounting *accounting)
{
    child_close(&accounting->query.child);
    free(accounting->inquiries.items);
    free(accounting);
}
