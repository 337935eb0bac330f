#include "query/api/job_array.h"

#include <stdlib.h>
#include <string.h>

#include "lib/analysis/diagnosis.h"

#define FEWEST_FOR_OUTLIERS 4
#define MOST_OUTLIERS 100

/* An outlier is also this many median deviations away, so that a wide spread has none. */
#define DEVIATIONS 5

static const struct measure {
    const char *key;
    const char *figure; /* NULL if the key is the entry's own */
    double least_gap;   /* a smaller difference is noise, whatever the ratio */
} measures[] = {
    {"elapsed_seconds", NULL, 10},
    {"cpu_pct", "cpu_pct", 10},
    {"peak_used_bytes", "peak_used_bytes", 64 << 20},
    {"gpu_busy_pct", "gpu_busy_pct", 10},
    {"gflops", "gflops", 0.1},
};

struct task {
    json_object *entry;
    size_t position;
};

typedef VECTOR(struct task) tasks;

struct outlier {
    const struct task *task;
    const char *measure;
    double value;
    double median;
    double oddness;
};

typedef VECTOR(struct outlier) outliers;

static const char *id_of(const struct task *task)
{
    return reply_get_text(task->entry, "id");
}

static int compare_tasks(const void *left, const void *right)
{
    const struct task *a = left;
    const struct task *b = right;
    const int order = strverscmp(id_of(a), id_of(b));

    return order != 0 ? order : number_compare((int64_t)b->position, (int64_t)a->position);
}

static tasks list_last_attempts(json_object *attempts)
{
    tasks all = {0};
    size_t kept = 0;

    for (size_t i = 0; i < reply_length(attempts); i++)
        VECTOR_PUSH(&all, (struct task){reply_at(attempts, i), i});
    VECTOR_SORT(&all, compare_tasks);
    for (size_t i = 0; i < all.count; i++) {
        if (kept == 0 || strcmp(id_of(&all.items[i]), id_of(&all.items[kept - 1])) != 0)
            all.items[kept++] = all.items[i];
    }
    all.count = kept;
    return all;
}

static void put_states(const tasks *all, json_object *array)
{
    json_object *states = reply_object();
    int64_t total = 0;

    for (size_t i = 0; i < all->count; i++) {
        const char *state = reply_get_text(all->items[i].entry, "state");
        const int64_t count = reply_get_number(all->items[i].entry, "count");

        total += count;
        json_object_object_add(
            states, state, reply_number(number_max(reply_get_number(states, state), 0) + count));
    }
    reply_put(array, "tasks", reply_number(total));
    reply_put(array, "states", states);
}

static void put_sums(json_object *attempts, json_object *array)
{
    static const char *const keys[] = {"core_seconds", "gpu_seconds", "wasted_core_hours",
                                       "wasted_gpu_hours"};
    double covered = 0;
    double elapsed = 0;

    for (size_t key = 0; key < COUNT_OF(keys); key++) {
        double sum = NAN;

        for (size_t i = 0; i < reply_length(attempts); i++) {
            const double value = reply_get_real(reply_at(attempts, i), keys[key]);

            sum = isnan(value) ? sum : fmax(sum, 0) + value;
        }
        reply_put(array, keys[key], reply_real(sum, 3));
    }
    for (size_t i = 0; i < reply_length(attempts); i++) {
        const double seconds = reply_get_real(reply_at(attempts, i), "elapsed_seconds");

        elapsed += seconds;
        covered += fmax(seconds * reply_get_real(reply_at(attempts, i), "coverage_pct"), 0);
    }
    reply_put(array, "coverage_pct", reply_real(covered / elapsed, 1));
}

/* A task that still runs has no length yet. */
static double value_of(const struct task *task, const struct measure *measure)
{
    if (measure->figure != NULL)
        return reply_get_real(reply_get(reply_get(task->entry, "figures"), measure->figure),
                              "value");
    return reply_get(task->entry, "ended") != NULL && reply_get(task->entry, "started") != NULL
               ? reply_get_real(task->entry, measure->key)
               : NAN;
}

static int compare_reals(const void *left, const void *right)
{
    return (*(const double *)left > *(const double *)right) -
           (*(const double *)left < *(const double *)right);
}

static double find_median(double *values, size_t count)
{
    memory_sort(values, count, sizeof *values, compare_reals);
    return (values[(count - 1) / 2] + values[count / 2]) / 2;
}

static json_object *describe_spread(const tasks *all, const struct measure *measure, double factor,
                                    outliers *found)
{
    double *values = memory_zeroed(all->count + 1, sizeof *values);
    size_t count = 0;

    for (size_t i = 0; i < all->count; i++) {
        values[count] = value_of(&all->items[i], measure);
        count += !isnan(values[count]);
    }
    if (count == 0) {
        free(values);
        return NULL;
    }

    const double median = find_median(values, count);
    json_object *spread = reply_object();
    reply_put(spread, "tasks", reply_number((int64_t)count));
    reply_put(spread, "least", reply_real(values[0], 3));
    reply_put(spread, "median", reply_real(median, 3));
    reply_put(spread, "greatest", reply_real(values[count - 1], 3));
    for (size_t i = 0; i < count; i++)
        values[i] = fabs(values[i] - median);

    const double gap = fmax(DEVIATIONS * find_median(values, count), measure->least_gap);
    for (size_t i = 0; i < all->count && count >= FEWEST_FOR_OUTLIERS; i++) {
        const double value = value_of(&all->items[i], measure);
        const double oddness = fmax(value / median, median / value);

        if (fabs(value - median) >= gap && oddness >= factor)
            VECTOR_PUSH(found,
                        (struct outlier){&all->items[i], measure->key, value, median, oddness});
    }
    free(values);
    return spread;
}

static int compare_outliers(const void *left, const void *right)
{
    const struct outlier *a = left;
    const struct outlier *b = right;
    int order = compare_reals(&b->oddness, &a->oddness);

    order = order != 0 ? order : compare_tasks(a->task, b->task);
    return order != 0 ? order : strcmp(a->measure, b->measure);
}

static void put_spreads(const tasks *all, double factor, json_object *array)
{
    json_object *spreads = reply_put(array, "spreads", reply_object());
    json_object *listed = reply_put(array, "outliers", reply_array());
    outliers found = {0};

    for (const struct measure *each = measures; each < measures + COUNT_OF(measures); each++)
        reply_put(spreads, each->key, describe_spread(all, each, factor, &found));
    VECTOR_SORT(&found, compare_outliers);
    for (size_t i = 0; i < found.count && i < MOST_OUTLIERS; i++) {
        json_object *entry = reply_append(listed, reply_object());

        reply_put(entry, "id", reply_text(id_of(found.items[i].task)));
        reply_put(entry, "measure", reply_text(found.items[i].measure));
        reply_put(entry, "value", reply_real(found.items[i].value, 3));
        reply_put(entry, "median", reply_real(found.items[i].median, 3));
    }
    reply_put(array, "outlier_count", reply_number((int64_t)found.count));
    free(found.items);
}

static void put_failures(const tasks *all, json_object *array)
{
    json_object *failed = reply_put(array, "failed", reply_array());

    for (size_t i = 0; i < all->count; i++) {
        const char *outcome = reply_get_text(all->items[i].entry, "outcome");

        if (outcome != NULL &&
            (strcmp(outcome, "client_error") == 0 || strcmp(outcome, "no_reply") == 0))
            reply_append(failed, reply_text(id_of(&all->items[i])));
    }
}

static json_object *find_finding(json_object *entry, const char *name)
{
    json_object *findings = reply_get(entry, "findings");

    for (size_t i = 0; i < reply_length(findings); i++) {
        if (strcmp(reply_get_text(reply_at(findings, i), "name"), name) == 0)
            return reply_at(findings, i);
    }
    return NULL;
}

/* Orders the values of one option, such as 900M and 12G, or 01:30:00 and 12:00:00. */
static double size_of(const char *line)
{
    char *rest = (char *)line + strcspn(line, "0123456789");
    double size = strtod(rest, &rest);

    while (*rest == ':')
        size = 60 * size + strtod(rest + 1, &rest);
    return *rest == 'G' ? 1024 * size : size;
}

/* Keeps the greatest value of each option. */
static void merge_lines(json_object *merged, json_object *lines)
{
    for (size_t i = 0; i < reply_length(lines); i++) {
        const char *line = json_object_get_string(reply_at(lines, i));
        size_t at = 0;

        while (at < reply_length(merged) && strncmp(json_object_get_string(reply_at(merged, at)),
                                                    line, strcspn(line, "=") + 1) != 0)
            at++;
        if (at == reply_length(merged) ||
            size_of(line) > size_of(json_object_get_string(reply_at(merged, at))))
            json_object_array_put_idx(merged, at, reply_text(line));
    }
}

/* One script serves every task, so it may ask for less only where each of them could do with it. */
static json_object *describe_finding(const tasks *all, int rule)
{
    const bool asks_more = rule == RULE_memory_limit || rule == RULE_swapping;
    json_object *lines = reply_array();
    json_object *worst = NULL;
    const char *worst_id = NULL;
    double hours[2] = {0};
    size_t count = 0;
    size_t with_lines = 0;

    for (size_t i = 0; i < all->count; i++) {
        json_object *finding = find_finding(all->items[i].entry, diagnosis_rules[rule]->name);

        if (finding == NULL)
            continue;
        count++;
        with_lines += reply_length(reply_get(finding, "sbatch")) > 0;
        hours[0] += reply_get_real(finding, "core_hours");
        hours[1] += reply_get_real(finding, "gpu_hours");
        merge_lines(lines, reply_get(finding, "sbatch"));
        if (!(reply_get_real(finding, "core_hours") <= reply_get_real(worst, "core_hours"))) {
            worst = finding;
            worst_id = id_of(&all->items[i]);
        }
    }

    json_object *entry = NULL;
    if (worst != NULL && json_object_deep_copy(worst, &entry, NULL) == 0) {
        reply_put(entry, "id", reply_text(worst_id));
        reply_put(entry, "tasks", reply_number((int64_t)count));
        reply_put(entry, "core_hours", reply_real(hours[0], 4));
        reply_put(entry, "gpu_hours", reply_real(hours[1], 4));
        json_object_object_del(entry, "memory_gib_hours");
        reply_put(entry, "sbatch",
                  with_lines == all->count || asks_more ? json_object_get(lines) : reply_array());
    }
    json_object_put(lines);
    return entry;
}

static bool lacks_check(json_object *entry, const char *name)
{
    json_object *unchecked = reply_get(entry, "unchecked");

    for (size_t i = 0; i < reply_length(unchecked); i++) {
        if (strcmp(reply_get_text(reply_at(unchecked, i), "name"), name) == 0)
            return true;
    }
    return reply_get(entry, "started") == NULL;
}

/* What could be checked for none of its tasks. */
static void put_unchecked(const tasks *all, json_object *array)
{
    json_object *common = reply_put(array, "unchecked", reply_array());
    json_object *first = NULL;

    for (size_t i = 0; i < all->count && reply_length(first) == 0; i++)
        first = reply_get(all->items[i].entry, "unchecked");
    for (size_t i = 0; i < reply_length(first); i++) {
        bool is_common = true;

        for (size_t task = 0; task < all->count && is_common; task++)
            is_common =
                lacks_check(all->items[task].entry, reply_get_text(reply_at(first, i), "name"));
        if (is_common)
            reply_append(common, json_object_get(reply_at(first, i)));
    }
}

json_object *job_array_describe(json_object *attempts, const struct thresholds *thresholds)
{
    json_object *array = reply_object();
    const tasks all = list_last_attempts(attempts);

    put_states(&all, array);
    put_sums(attempts, array);
    put_spreads(&all, thresholds->outlier, array);
    put_failures(&all, array);

    json_object *findings = reply_put(array, "findings", reply_array());
    for (int rule = 0; rule < RULE_COUNT; rule++) {
        json_object *finding = describe_finding(&all, rule);

        if (finding != NULL)
            reply_append(findings, finding);
    }
    put_unchecked(&all, array);
    free(all.items);
    return array;
}
