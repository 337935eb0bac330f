#include "lib/store/write/jobs/contributions.h"

static enum grid_counter outcome_counter(enum outcome outcome)
{
    switch (outcome) {
    case OUTCOME_SUCCESS:
        return GRID_OUTCOMES_SUCCESS;
    case OUTCOME_CLIENT_ERROR:
        return GRID_OUTCOMES_CLIENT_ERROR;
    case OUTCOME_WITHDRAWN:
        return GRID_OUTCOMES_WITHDRAWN;
    default:
        return GRID_OUTCOMES_NO_REPLY;
    }
}

static void count_stage(struct writer *writer, enum grid_counter counter, int64_t from, int64_t to,
                        int64_t amount)
{
    if (from < to) {
        counters_change(&writer->counters, writer->cluster, from, counter, amount);
        counters_change(&writer->counters, writer->cluster, to, counter, -amount);
    }
}

static void count_eligible_periods(struct writer *writer, const struct attempt_version *version,
                                   int64_t amount)
{
    int64_t counted = version->row->submitted;

    for (size_t i = 0; i < version->periods.count; i++) {
        const int64_t from = number_max(version->periods.items[i].since, counted);
        const int64_t to = number_min(version->periods.items[i].until, version->row->eligible);

        count_stage(writer, GRID_RESULTS_INACTIVE, from, to, -amount);
        count_stage(writer, GRID_RESULTS_UNSENT, from, to, amount);
        counted = number_max(counted, to);
    }
}

static void add_to_totals(struct writer *writer, const struct attempt_row *attempt, int64_t sign)
{
    const int64_t amount = sign * attempt->weight;
    wide_int *totals =
        totals_change(&writer->totals, writer->cluster, attempt->owner, attempt->account);

    totals[TOTAL_ATTEMPTS] += amount;
    totals[TOTAL_CLAIMED_ATTEMPTS] += attempt_row_is_claimed(attempt) ? amount : 0;
    if (attempt->settled != NEVER) {
        const wide_int held_ms = sign * attempt_row_elapsed_at(attempt, NEVER, NEVER);

        totals[TOTAL_CORE_MS] += attempt->cpus * held_ms;
        totals[TOTAL_CLAIMED_CORE_MS] +=
            attempt_row_is_claimed(attempt) ? attempt->cpus * held_ms : 0;
        totals[TOTAL_GPU_MS] += attempt->gpus * held_ms;
    }
}

/* A job that is suspended now holds nothing. */
void contributions_allocate(struct writer *writer, const struct attempt_row *attempt, int64_t sign)
{
    const int64_t until = number_min(attempt->released, attempt->settled);

    if (attempt->job == ABSENT || until <= attempt->started)
        return;
    count_stage(writer, GRID_ALLOCATED_CORES, attempt->started, until, sign * attempt->cpus);
    count_stage(writer, GRID_ALLOCATED_GPUS, attempt->started, until, sign * attempt->gpus);
}

void contributions_add(struct writer *writer, const struct attempt_version *version, int64_t sign)
{
    const struct attempt_row *attempt = version->row;
    const id_list *hosts = &version->hosts;

    if (attempt == NULL)
        return;

    const int64_t amount = sign * attempt->weight;
    count_stage(writer, GRID_RESULTS_INACTIVE, attempt->submitted, attempt->eligible, amount);
    count_eligible_periods(writer, version, amount);
    count_stage(writer, GRID_RESULTS_UNSENT, attempt->eligible, attempt->started, amount);
    count_stage(writer, GRID_RESULTS_IN_PROGRESS, attempt->started, attempt->settled, amount);
    contributions_allocate(writer, attempt, sign);
    count_stage(writer, GRID_RESULTS_DONE, attempt->settled, NEVER, amount);
    if (attempt->outcome != OUTCOME_UNKNOWN)
        count_stage(writer, outcome_counter(attempt->outcome), attempt->settled, NEVER, amount);

    state_history_change(&writer->states,
                         (struct subject){writer->cluster, SUBJECT_SUBMISSION, attempt->submission},
                         LEVEL_HELD, attempt->submitted, attempt->settled, amount);
    for (size_t i = 0; i < hosts->count; i++)
        state_history_change(&writer->states,
                             (struct subject){writer->cluster, SUBJECT_HOST, hosts->items[i]},
                             LEVEL_HELD, attempt->started, attempt->settled, sign);

    add_to_totals(writer, attempt, sign);
}
