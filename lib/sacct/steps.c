#include "lib/sacct/steps.h"

#include <ctype.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "lib/sacct/cells.h"
#include "lib/sacct/tres.h"

/* Shells and srun exit with this plus the signal that ended their program. */
#define SIGNALED_EXIT 128

struct step {
    int64_t tasks;
    int64_t cpus;
    int64_t nodes;
    int64_t max_rss;
    int64_t mean_rss;
    int64_t total_rss;
    int64_t max_rss_bound; /* each of these two is 0 unless --units has rounded the size to 0 */
    int64_t total_rss_bound;
    int64_t cpu_us;
    int64_t signal;
};

static bool read_cell(const struct row *row, enum column column, cell_parser *parse, int64_t *value,
                      struct error *error)
{
    return parse(row->cells[column], value, error) ||
           error_wrap(error, "%s '%.60s'", column_name(column), row->cells[column]);
}

static bool cell_rounded_away(const char *cell, int64_t *value, struct error *error)
{
    (void)error;
    *value = tres_rounded_away(cell);
    return true;
}

/* An item of TRESUsageInTot. One that has overflowed, as some releases print it, is ABSENT. */
static int64_t read_usage(const char *list, const char *key, cell_parser *parse)
{
    char text[32] = "";
    struct error ignored;
    int64_t value;

    for (; list != NULL && *list != '\0'; list += strspn(list, ", ")) {
        const size_t length = strcspn(list, ",");

        if (strncasecmp(list, key, strlen(key)) == 0 && length < sizeof text)
            *(char *)mempcpy(text, list + strlen(key), length - strlen(key)) = '\0';
        list += length;
    }
    return parse(text, &value, &ignored) ? value : ABSENT;
}

static int64_t read_or_absent(const struct row *row, enum column column, cell_parser *parse)
{
    struct error ignored;
    int64_t value;

    return parse(row->cells[column], &value, &ignored) ? value : ABSENT;
}

static bool read_step(const struct row *row, struct step *step, struct error *error)
{
    struct tres held;

    tres_parse(row->cells[COLUMN_ALLOC_TRES], &held);
    *step = (struct step){
        .cpus = held.cpus > 0 ? held.cpus : read_or_absent(row, COLUMN_CPUS, cell_amount),
        .nodes = held.nodes > 0 ? held.nodes : read_or_absent(row, COLUMN_NODES, cell_amount),
        .mean_rss = read_or_absent(row, COLUMN_AVE_RSS, cell_size),
        .total_rss = read_usage(row->cells[COLUMN_USAGE], "mem=", cell_size),
        .max_rss_bound = tres_rounded_away(row->cells[COLUMN_MAX_RSS]),
        .total_rss_bound = read_usage(row->cells[COLUMN_USAGE], "mem=", cell_rounded_away),
        .cpu_us = read_usage(row->cells[COLUMN_USAGE], "cpu=", cell_duration),
        .signal = read_or_absent(row, COLUMN_EXIT_CODE, cell_signal),
    };
    return read_cell(row, COLUMN_MAX_RSS, cell_size, &step->max_rss, error) &&
           read_cell(row, COLUMN_TASKS, cell_amount, &step->tasks, error);
}

static void add_peak(struct step_sums *sums, const struct step *step, bool is_launched)
{
    const int64_t tasks = step->tasks > 0 ? step->tasks : !is_launched || step->cpus == 1;
    const int64_t each = step->mean_rss > 0 ? step->mean_rss : number_max(step->max_rss, 0);
    const int64_t total =
        step->total_rss > 0 ? step->total_rss : number_divide((wide_int)each * tasks, 1);
    const int64_t bound = step->total_rss_bound > 0
                              ? step->total_rss_bound
                              : number_divide((wide_int)step->max_rss_bound * tasks, 1);

    if (total <= 0) {
        sums->lacks_peak |= each > 0 || (step->max_rss_bound > 0 && bound <= 0);
        sums->rounded_bytes = number_max(sums->rounded_bytes, bound);
    }
    sums->peak_bytes = number_max(sums->peak_bytes, number_max(total, step->max_rss));
    sums->task_peak_bytes = number_max(sums->task_peak_bytes, step->max_rss);
}

static void widen(int64_t *most, int64_t size)
{
    *most = *most != ABSENT && size > 0 ? number_max(*most, size) : ABSENT;
}

bool step_sums_add(struct step_sums *sums, const char *id, const struct row *row,
                   struct error *error)
{
    const char *name = strchr(id, '.') != NULL ? strchr(id, '.') + 1 : "0";
    const bool is_launched = !isalpha((unsigned char)*name);
    struct step step;

    if (!read_step(row, &step, error))
        return false;
    sums->count++;
    sums->cpu_us = number_min(sums->cpu_us + number_max(step.cpu_us, 0), INT64_MAX / 2);
    sums->signals |= step.signal > 0 && step.signal < 64 ? UINT64_C(1) << step.signal : 0;
    sums->has_batch |= strcasecmp(name, "batch") == 0;
    sums->has_interactive |= strcasecmp(name, "interactive") == 0;
    add_peak(sums, &step, is_launched);
    if (!is_launched)
        return true;
    sums->launched++;
    sums->next_number =
        number_max(sums->next_number, number_min(strtoll(name, NULL, 10), UINT32_MAX) + 1);
    widen(&sums->tasks, step.tasks);
    widen(&sums->cpus, step.cpus);
    widen(&sums->nodes, step.nodes);

    /* The components of a heterogeneous step run together, and each row has only its own size. */
    if (strchr(name, '+') != NULL)
        sums->tasks = ABSENT;
    return true;
}

/* TotalCPU lacks the processes that were killed, and on some releases nearly all. */
static void apply_cpu_time(const struct step_sums *sums, struct record *attempt)
{
    const int64_t total = number_max(record_get(attempt, ATTEMPT_CPU_US), 0);

    if (sums->cpu_us - total <= total / 10 + 1000 * SECOND_MS)
        return;
    record_set(attempt, ATTEMPT_CPU_US, sums->cpu_us);
    record_set(attempt, ATTEMPT_CPU_USER_US, ABSENT);
    record_set(attempt, ATTEMPT_CPU_SYSTEM_US, ABSENT);
}

/* Before 25.11 sacct prints 137 as 9. Programs choose 1 and 2 themselves too often to tell. */
static void restore_exit_code(const struct step_sums *sums, struct record *attempt)
{
    const int64_t code = record_get(attempt, ATTEMPT_EXIT_CODE);

    if (code > SIGINT && code < 64 && (sums->signals >> code & 1) != 0)
        record_set(attempt, ATTEMPT_EXIT_CODE, SIGNALED_EXIT + code);
}

void step_sums_apply(const struct step_sums *sums, struct record *attempt)
{
    if (sums->count == 0)
        return;
    record_set(attempt, ATTEMPT_STEPS, sums->count);
    if (sums->has_batch || sums->has_interactive)
        record_set(attempt, ATTEMPT_BATCH, sums->has_batch);
    if (record_get(attempt, ATTEMPT_ENDED) == ABSENT)
        return;
    apply_cpu_time(sums, attempt);
    restore_exit_code(sums, attempt);
    if (sums->task_peak_bytes > number_max(record_get(attempt, ATTEMPT_TASK_RSS_PEAK_BYTES), 0))
        record_set(attempt, ATTEMPT_TASK_RSS_PEAK_BYTES, sums->task_peak_bytes);
    if (sums->peak_bytes > sums->rounded_bytes && !sums->lacks_peak && !sums->has_bad_row)
        record_set(attempt, ATTEMPT_RSS_PEAK_BYTES, sums->peak_bytes);

    /* Steps are numbered from 0, so fewer rows than that mean that some were left out. */
    if (sums->launched >= sums->next_number && !sums->has_bad_row)
        record_set(attempt, ATTEMPT_SRUN_STEPS, sums->launched);
    record_set(attempt, ATTEMPT_STEP_TASKS, sums->tasks);
    record_set(attempt, ATTEMPT_STEP_CPUS, sums->cpus);
    record_set(attempt, ATTEMPT_STEP_NODES, sums->nodes);
}
