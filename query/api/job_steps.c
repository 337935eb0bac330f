#include "query/api/job_steps.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "lib/record/kinds/step.h"
#include "lib/record/rollup.h"
#include "lib/store/read/samples.h"

/* A larger job has only its step_totals. */
#define MOST_PARTS 20000

struct part {
    struct record *step; /* with times by the scheduler's clock, or ABSENT */
    const char *host;
};

typedef VECTOR(struct part) parts;

struct search {
    const struct incarnation *incarnation;
    parts parts;
};

static bool add_part(void *context, int64_t host, const struct record *step)
{
    struct search *search = context;
    const struct incarnation *incarnation = search->incarnation;
    const int64_t began = record_get(step, JOB_STEP_BEGAN);

    (void)host;
    if (record_get(step, JOB_STEP_JOB) != incarnation_get(incarnation, JOB_JOB) ||
        record_get(step, JOB_STEP_INCARNATION) != incarnation_get(incarnation, JOB_INCARNATION))
        return true;

    struct record *placed = record_copy(step);
    placed->at = incarnation_place(incarnation, step->at);
    if (began != ABSENT)
        record_set(placed, JOB_STEP_BEGAN, incarnation_place(incarnation, began));
    VECTOR_PUSH(&search->parts, (struct part){placed, incarnation->name});
    return true;
}

static parts read_parts(struct store *store, const incarnations *own)
{
    int fields[JOB_STEP_FIELD_COUNT];
    struct search search = {0};

    for (int field = 0; field < JOB_STEP_FIELD_COUNT; field++)
        fields[field] = field;
    for (size_t i = 0; i < own->count; i++) {
        const struct job_summary *summary = &own->items[i].summary;
        const int64_t began = record_get(summary->values, JOB_BEGAN);

        search.incarnation = &own->items[i];
        samples_visit(store,
                      &(struct sample_choice){&kind_step, fields, JOB_STEP_FIELD_COUNT,
                                              summary->host,
                                              number_min(began, summary->first_at - HOUR_MS),
                                              number_max(began, summary->values->at) + HOUR_MS},
                      add_part, &search);
    }
    return search.parts;
}

static void free_parts(parts *all)
{
    for (size_t i = 0; i < all->count; i++)
        free(all->items[i].step);
    free(all->items);
}

static json_object *describe_part(const struct part *part)
{
    const struct record *step = part->step;
    json_object *entry = reply_object();

    reply_put(entry, "host_id", reply_text(part->host));
    reply_put(entry, "step", reply_text(record_get_text(step, JOB_STEP_STEP)));
    reply_put(entry, "began", reply_time(record_get(step, JOB_STEP_BEGAN)));
    reply_put(entry, "ended", reply_time(step->at));
    for (int field = JOB_STEP_EXACT; field < JOB_STEP_FIELD_COUNT; field++)
        reply_put(entry, kind_step.fields[field].name,
                  reply_value(&kind_step.fields[field], step->values[field]));
    return entry;
}

static const char *name_of(const struct part *part)
{
    return record_get_text(part->step, JOB_STEP_STEP);
}

/* Named steps, then numbered ones. */
static int compare_parts(const void *left, const void *right)
{
    const struct part *a = left;
    const struct part *b = right;
    int order = (*name_of(a) <= '9') - (*name_of(b) <= '9');

    order = order != 0 ? order : strverscmp(name_of(a), name_of(b));
    order = order != 0 ? order : strcmp(a->host, b->host);
    return order != 0 ? order : number_compare(a->step->at, b->step->at);
}

static int compare_addressed(const void *left, const void *right)
{
    return compare_parts(*(struct part *const *)left, *(struct part *const *)right);
}

static int64_t roll(const struct part *first, const struct part *end, int field, enum rollup rule)
{
    struct rolling rolling = {0};

    for (const struct part *part = first; part < end; part++)
        rolling_add(&rolling, rule, record_get(part->step, field), 1);
    return rolling_result(&rolling, rule);
}

static json_object *describe_total(const struct part *first, const struct part *end)
{
    const int64_t began = roll(first, end, JOB_STEP_BEGAN, ROLLUP_LEAST);
    const int64_t user = roll(first, end, JOB_STEP_CPU_USER_US, ROLLUP_SUM);
    const int64_t system = roll(first, end, JOB_STEP_CPU_SYSTEM_US, ROLLUP_SUM);
    json_object *entry = reply_object();
    const char *command = NULL;
    int64_t ended = 0;
    bool is_timed = began != ABSENT;

    for (const struct part *part = first; part < end; part++) {
        ended = number_max(ended, part->step->at);
        is_timed &= part->step->at != ABSENT;
        command = command != NULL ? command : record_get_text(part->step, JOB_STEP_COMMAND);
    }
    reply_put(entry, "step", reply_text(name_of(first)));
    reply_put(entry, "command", reply_text(command));
    reply_put(entry, "nodes", reply_number(end - first));
    reply_put(entry, "began", reply_time(began));
    reply_put(entry, "elapsed_seconds",
              reply_decimal(is_timed ? number_max(ended - began, 0) : ABSENT, 3));
    reply_put(entry, "cpu_seconds",
              user != ABSENT && system != ABSENT
                  ? reply_decimal(number_divide((wide_int)user + system, 1), 6)
                  : NULL);
    reply_put(entry, "peak_charged_bytes",
              reply_number(roll(first, end, JOB_STEP_PEAK_CHARGED_BYTES, ROLLUP_SUM)));
    reply_put(entry, "failed", reply_number(roll(first, end, JOB_STEP_FAILED, ROLLUP_GREATEST)));
    return entry;
}

static bool is_better(const struct record *step, const struct record *other)
{
    const int order =
        number_compare(record_get(step, JOB_STEP_EXACT), record_get(other, JOB_STEP_EXACT));

    return order != 0 ? order > 0 : step->at > other->at;
}

/* Two collectors on a node each write the step, at slightly different times. */
static void drop_repeats(parts *all)
{
    struct part **sorted = memory_zeroed(all->count, sizeof(struct part *));
    size_t kept = 0;

    for (size_t i = 0; i < all->count; i++)
        sorted[i] = &all->items[i];
    memory_sort((void *)sorted, all->count, sizeof(struct part *), compare_addressed);
    for (size_t i = 1; i < all->count; i++) {
        struct part *earlier = sorted[i - 1];
        struct part *later = sorted[i];

        if (strcmp(earlier->host, later->host) != 0 ||
            strcmp(name_of(earlier), name_of(later)) != 0 ||
            record_get(later->step, JOB_STEP_BEGAN) > earlier->step->at)
            continue;
        if (is_better(earlier->step, later->step)) {
            sorted[i] = earlier;
            earlier = later;
        }
        free(earlier->step);
        earlier->step = NULL;
    }
    for (size_t i = 0; i < all->count; i++) {
        if (all->items[i].step != NULL)
            all->items[kept++] = all->items[i];
    }
    all->count = kept;
    free((void *)sorted);
}

void job_steps_describe(struct store *store, const incarnations *own, json_object *entry)
{
    json_object *listed = reply_put(entry, "steps", reply_array());
    json_object *totals = reply_put(entry, "step_totals", reply_array());
    parts all = read_parts(store, own);

    drop_repeats(&all);
    for (size_t i = 0; i < all.count && all.count <= MOST_PARTS; i++)
        reply_append(listed, describe_part(&all.items[i]));
    VECTOR_SORT(&all, compare_parts);
    for (size_t first = 0, end = 0; first < all.count; first = end) {
        while (end < all.count && strcmp(name_of(&all.items[end]), name_of(&all.items[first])) == 0)
            end++;
        reply_append(totals, describe_total(all.items + first, all.items + end));
    }
    free_parts(&all);
}

bool job_steps_have_batch(struct store *store, const incarnations *own)
{
    parts all = read_parts(store, own);
    bool has_batch = false;

    for (size_t i = 0; i < all.count; i++)
        has_batch |= strcmp(name_of(&all.items[i]), "batch") == 0;
    free_parts(&all);
    return has_batch;
}
