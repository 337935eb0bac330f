/* From libslurm's jobs to attempts, for the moments that a real cluster cannot be held in. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdlib.h>

#include <cmocka.h>

#include "collector/slurm/poller/changes.h"
#include "collector/slurm/poller/convert.h"

#define T INT64_C(1790000000)
#define MS(seconds) ((T + (seconds)) * SECOND_MS)

struct watch {
    struct snapshot before;
    int polls;
    bool after_gap;
    struct snapshot said; /* by the last poll, in its order */
    int missed_ends;
};

static void keep(void *context, struct record *record)
{
    struct watch *watch = context;
    struct error error;

    record->cluster = record->host = "test";
    record->at = record->seq = 1;
    if (!record_check(record, &error))
        fail_msg("%s", error.message);
    snapshot_add(&watch->said, record, 0);
}

static void count_missed_end(void *context, const struct missed_end *missed)
{
    (void)missed;
    ((struct watch *)context)->missed_ends++;
}

/* Poll n is at T + 100 n. Returns how many lines it gave. */
static size_t poll_jobs(struct watch *watch, const slurm_job_info_t *jobs, size_t count)
{
    struct snapshot now = {.info = {.at = MS(100 * (watch->polls + 1)), .is_complete = true}};
    struct record record;

    for (size_t i = 0; i < count; i++)
        snapshot_add(&now, &record,
                     convert_job(&jobs[i], now.info.at, (char[GRES_TYPES_SIZE]){0}, &record));
    snapshot_sort(&now);
    snapshot_release(&watch->said);
    watch->missed_ends = 0;
    changes_report(&(struct changes){.before = watch->polls++ > 0 ? &watch->before : NULL,
                                     .now = &now,
                                     .is_continuous = !watch->after_gap,
                                     .emit = keep,
                                     .on_missed_end = count_missed_end,
                                     .context = watch});
    snapshot_release(&watch->before);
    watch->before = now;
    return watch->said.jobs.count;
}

static int64_t said(const struct watch *watch, size_t line, int field)
{
    return record_get(watch->said.jobs.items[line].record, field);
}

static const char *said_text(const struct watch *watch, size_t line, int field)
{
    return record_get_text(watch->said.jobs.items[line].record, field);
}

static slurm_job_info_t pending(uint32_t id)
{
    return (slurm_job_info_t){.job_id = id,
                              .array_task_id = NO_VAL,
                              .job_state = JOB_PENDING,
                              .priority = 1,
                              .submit_time = T,
                              .eligible_time = T + 1,
                              .start_time = T + 5000,
                              .end_time = T + 9000,
                              .time_limit = NO_VAL,
                              .tres_req_str = "cpu=1,mem=1G,node=1"};
}

static slurm_job_info_t running(uint32_t id)
{
    slurm_job_info_t job = pending(id);

    job.job_state = JOB_RUNNING;
    job.start_time = T + 10;
    job.nodes = "n[1-2]";
    job.tres_alloc_str = "cpu=36,mem=2G,node=2,gres/gpu:a100=4,gres/gpu=4";
    return job;
}

static slurm_job_info_t requeued(slurm_job_info_t job, uint16_t restarts, time_t at)
{
    job.job_state = JOB_PENDING;
    job.nodes = NULL;
    job.restart_cnt = restarts;
    job.submit_time = at;
    return job;
}

static slurm_job_info_t waiting_array(uint32_t id, char *tasks)
{
    slurm_job_info_t job = pending(id);

    job.array_job_id = id;
    job.array_task_str = tasks;
    return job;
}

static slurm_job_info_t running_task(uint32_t id, uint32_t array, uint32_t task)
{
    slurm_job_info_t job = running(id);

    job.array_job_id = array;
    job.array_task_id = task;
    return job;
}

static void a_large_id_a_partitions_limit_and_a_whole_allocation_are_stated(void **state)
{
    const slurm_job_info_t job = running(4000000000);

    assert_int_equal(poll_jobs(*state, &job, 1), 1);
    assert_int_equal(said(*state, 0, ATTEMPT_JOB), 4000000000);
    assert_string_equal(said_text(*state, 0, ATTEMPT_TIME_LIMIT_WORD), "Partition_Limit");
    assert_int_equal(said(*state, 0, ATTEMPT_REQ_CPUS), 1);
    assert_int_equal(said(*state, 0, ATTEMPT_CPUS), 36);
    assert_int_equal(said(*state, 0, ATTEMPT_GPUS), 4);
}

static void a_hold_tells_since_when_the_job_had_waited(void **state)
{
    slurm_job_info_t job = pending(1);

    poll_jobs(*state, &job, 1);
    job.priority = 0;
    assert_int_equal(poll_jobs(*state, &job, 1), 1);
    assert_int_equal(said(*state, 0, ATTEMPT_INACTIVE), 1);
    assert_int_equal(said(*state, 0, ATTEMPT_UNSENT_SINCE), MS(1));
    assert_int_equal(poll_jobs(*state, &job, 1), 0);
}

static void a_job_forgotten_while_completing_ends_as_was_announced(void **state)
{
    slurm_job_info_t job = running(1);

    poll_jobs(*state, &job, 1);
    job.job_state = JOB_COMPLETE | JOB_COMPLETING;
    job.end_time = T + 150;
    job.nodes = "n2";
    assert_int_equal(poll_jobs(*state, &job, 1), 1);
    assert_string_equal(said_text(*state, 0, ATTEMPT_STATE), "COMPLETING");
    assert_int_equal(said(*state, 0, ATTEMPT_ENDED), ABSENT);

    assert_int_equal(poll_jobs(*state, NULL, 0), 1);
    assert_string_equal(said_text(*state, 0, ATTEMPT_STATE), "COMPLETED");
    assert_string_equal(said_text(*state, 0, ATTEMPT_NODE_LIST), "n[1-2]");
    assert_int_equal(said(*state, 0, ATTEMPT_ENDED), MS(150));
}

static void a_job_forgotten_while_suspended_has_not_vanished(void **state)
{
    struct watch *watch = *state;
    slurm_job_info_t job = running(1);

    job.job_state = JOB_SUSPENDED;
    job.suspend_time = T + 90;
    job.pre_sus_time = 50;
    poll_jobs(watch, &job, 1);
    assert_int_equal(said(watch, 0, ATTEMPT_SUSPENDED_S), 30);
    assert_int_equal(poll_jobs(watch, NULL, 0), 0);
    assert_int_equal(watch->missed_ends, 1);
}

static void a_preempted_job_is_closed_as_such_also_when_its_restarts_wrap(void **state)
{
    slurm_job_info_t job = running(1);

    job.restart_cnt = UINT16_MAX;
    job.preempt_time = T + 90;
    poll_jobs(*state, &job, 1);
    job = requeued(job, 0, T + 150);
    assert_int_equal(poll_jobs(*state, &job, 1), 2);
    assert_string_equal(said_text(*state, 0, ATTEMPT_STATE), "PREEMPTED");
    assert_int_equal(said(*state, 0, ATTEMPT_ENDED), MS(150));
    assert_int_equal(said(*state, 1, ATTEMPT_CPUS), ABSENT);
}

static void a_job_that_is_requeued_after_its_end_keeps_that_end(void **state)
{
    slurm_job_info_t job = running(1);

    job.job_state = JOB_FAILED;
    job.end_time = T + 50;
    poll_jobs(*state, &job, 1);
    job = requeued(job, 1, T + 150);
    assert_int_equal(poll_jobs(*state, &job, 1), 1);
    assert_string_equal(said_text(*state, 0, ATTEMPT_STATE), "PENDING");
}

static void a_change_of_size_begins_an_attempt_as_it_does_in_accounting(void **state)
{
    slurm_job_info_t job = running(1);

    poll_jobs(*state, &job, 1);
    job.resize_time = T + 150;
    job.tres_alloc_str = "cpu=18,node=1";
    assert_int_equal(poll_jobs(*state, &job, 1), 2);
    assert_string_equal(said_text(*state, 0, ATTEMPT_STATE), "RESIZING");
    assert_int_equal(said(*state, 0, ATTEMPT_CPUS), 36);
    assert_int_equal(said(*state, 1, ATTEMPT_SUBMITTED), MS(150));
    assert_int_equal(said(*state, 1, ATTEMPT_SUBMITTED), MS(150));
}

static void tasks_that_ran_and_were_requeued_between_polls_keep_their_first_attempts(void **state)
{
    const slurm_job_info_t array = waiting_array(7, "1-2");
    const slurm_job_info_t tasks[] = {requeued(running_task(7, 7, 2), 1, T + 150),
                                      requeued(running_task(8, 7, 1), 1, T + 160)};

    poll_jobs(*state, &array, 1);
    assert_int_equal(poll_jobs(*state, tasks, 2), 4);
    for (size_t i = 0; i < 2; i++) {
        assert_string_equal(said_text(*state, 2 * i, ATTEMPT_STATE), "REQUEUED");
        assert_int_equal(said(*state, 2 * i, ATTEMPT_SUBMITTED), MS(0));
        assert_int_equal(said(*state, 2 * i, ATTEMPT_COUNT), 1);
        assert_int_equal(said(*state, 2 * i, ATTEMPT_ARRAY_TASK), 2 - i);
    }
}

static void tasks_that_left_an_array_without_a_record_were_cancelled_except_in_a_gap(void **state)
{
    struct watch *watch = *state;
    slurm_job_info_t jobs[] = {waiting_array(7, "0-30:3%2"), running_task(8, 7, 0)};

    poll_jobs(watch, jobs, 1);
    jobs[0].array_task_str = "3,12-30:3%2";
    assert_int_equal(poll_jobs(watch, jobs, 2), 3);
    assert_int_equal(said(watch, 0, ATTEMPT_COUNT), 8);
    assert_int_equal(said(watch, 2, ATTEMPT_SPLIT), 6);
    assert_int_equal(said(watch, 2, ATTEMPT_COUNT), 2);

    watch->after_gap = true;
    jobs[0].array_task_str = "27,30%2";
    assert_int_equal(poll_jobs(watch, jobs, 1), 1);
    assert_string_equal(said_text(watch, 0, ATTEMPT_SOURCE), SOURCE_POLL);
}

static int begin(void **state)
{
    *state = memory_zeroed(1, sizeof(struct watch));
    return 0;
}

static int end(void **state)
{
    struct watch *watch = *state;

    snapshot_release(&watch->before);
    snapshot_release(&watch->said);
    free(watch);
    return 0;
}

#define WATCHED(test) cmocka_unit_test_setup_teardown(test, begin, end)

int main(void)
{
    const struct CMUnitTest tests[] = {
        WATCHED(a_large_id_a_partitions_limit_and_a_whole_allocation_are_stated),
        WATCHED(a_hold_tells_since_when_the_job_had_waited),
        WATCHED(a_job_forgotten_while_completing_ends_as_was_announced),
        WATCHED(a_job_forgotten_while_suspended_has_not_vanished),
        WATCHED(a_preempted_job_is_closed_as_such_also_when_its_restarts_wrap),
        WATCHED(a_job_that_is_requeued_after_its_end_keeps_that_end),
        WATCHED(a_change_of_size_begins_an_attempt_as_it_does_in_accounting),
        WATCHED(tasks_that_ran_and_were_requeued_between_polls_keep_their_first_attempts),
        WATCHED(tasks_that_left_an_array_without_a_record_were_cancelled_except_in_a_gap),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
