#include "collector/slurm/poller/convert.h"

#include <string.h>
#include <sys/wait.h>

#include "collector/slurm/poller/request.h"
#include "lib/sacct/array.h"
#include "lib/sacct/tres.h"

/* libslurm exports this, but no header declares it. */
#if SLURM_VERSION_NUMBER >= SLURM_VERSION_NUM(24, 5, 0)
const char *slurm_job_state_reason_string(enum job_state_reason reason);
#define NAME_OF_REASON slurm_job_state_reason_string
#else
char *slurm_job_reason_string(enum job_state_reason reason);
#define NAME_OF_REASON slurm_job_reason_string
#endif

struct flag_name {
    uint32_t flag;
    const char *name;
};

static const char *const job_states[] = {
    [JOB_PENDING] = "PENDING",     [JOB_RUNNING] = "RUNNING",     [JOB_SUSPENDED] = "SUSPENDED",
    [JOB_COMPLETE] = "COMPLETED",  [JOB_CANCELLED] = "CANCELLED", [JOB_FAILED] = "FAILED",
    [JOB_TIMEOUT] = "TIMEOUT",     [JOB_NODE_FAIL] = "NODE_FAIL", [JOB_PREEMPTED] = "PREEMPTED",
    [JOB_BOOT_FAIL] = "BOOT_FAIL", [JOB_DEADLINE] = "DEADLINE",   [JOB_OOM] = "OUT_OF_MEMORY",
};

static const struct flag_name pending_flags[] = {
    {JOB_SPECIAL_EXIT, "SPECIAL_EXIT"},
    {JOB_RESV_DEL_HOLD, "RESV_DEL_HOLD"},
    {JOB_REQUEUE_HOLD, "REQUEUE_HOLD"},
    {JOB_REQUEUE_FED, "REQUEUE_FED"},
    {0, "PENDING"},
};

static const struct flag_name running_flags[] = {
    {JOB_CONFIGURING, "CONFIGURING"},
    {JOB_STOPPED, "STOPPED"},
    {0, "RUNNING"},
};

static const char *const node_states[] = {
    [NODE_STATE_UNKNOWN] = "UNKNOWN",     [NODE_STATE_DOWN] = "DOWN",
    [NODE_STATE_IDLE] = "IDLE",           [NODE_STATE_ERROR] = "ERROR",
    [NODE_STATE_ALLOCATED] = "ALLOCATED", [NODE_STATE_MIXED] = "MIXED",
    [NODE_STATE_FUTURE] = "FUTURE",
};

/* Without COMPLETING and PLANNED, which come and go with every job and backfill cycle. */
static const struct flag_name node_flags[] = {
    {NODE_STATE_DRAIN, "DRAIN"},
    {NODE_STATE_FAIL, "FAIL"},
    {NODE_STATE_NO_RESPOND, "NOT_RESPONDING"},
    {NODE_STATE_INVALID_REG, "INVALID_REG"},
    {NODE_STATE_MAINT, "MAINTENANCE"},
    {NODE_STATE_RES, "RESERVED"},
    {NODE_STATE_POWERED_DOWN, "POWERED_DOWN"},
    {NODE_STATE_POWERING_DOWN, "POWERING_DOWN"},
    {NODE_STATE_POWERING_UP, "POWERING_UP"},
    {NODE_STATE_REBOOT_REQUESTED, "REBOOT_REQUESTED"},
    {NODE_STATE_REBOOT_ISSUED, "REBOOT_ISSUED"},
    {NODE_STATE_CLOUD, "CLOUD"},
};

static int64_t instant(time_t seconds)
{
    return seconds > 0 && seconds <= TIME_MAX_MS / SECOND_MS ? seconds * SECOND_MS : ABSENT;
}

static uint32_t base_state(const slurm_job_info_t *job)
{
    return job->job_state & JOB_STATE_BASE;
}

static bool is_completing(const slurm_job_info_t *job)
{
    return (job->job_state & JOB_COMPLETING) != 0;
}

/* Until the nodes have let go, a requeued job is pending, with its old attempt's submit time. */
static bool is_being_requeued(const slurm_job_info_t *job)
{
    return base_state(job) == JOB_PENDING && is_completing(job);
}

/* Accounting names what follows a change of size by that moment, so the poller does too. */
static bool is_resized(const slurm_job_info_t *job)
{
    return job->resize_time > job->submit_time;
}

/* A job that is cancelled while it waits gets a start time, but no nodes. */
static bool has_run(const slurm_job_info_t *job)
{
    return is_completing(job) ||
           (base_state(job) != JOB_PENDING && job->nodes != NULL && *job->nodes != '\0');
}

static const char *first_flag(const struct flag_name *names, uint32_t state)
{
    while (names->flag != 0 && (state & names->flag) == 0)
        names++;
    return names->name;
}

static const char *name_state(const slurm_job_info_t *job)
{
    const uint32_t base = base_state(job);

    if (is_being_requeued(job))
        return "REQUEUED";
    if ((job->job_state & JOB_REVOKED) != 0)
        return "REVOKED";
    if (base == JOB_PENDING || base == JOB_RUNNING)
        return first_flag(base == JOB_PENDING ? pending_flags : running_flags, job->job_state);
    return base < COUNT_OF(job_states) ? job_states[base] : "FAILED";
}

static void set_identity(const slurm_job_info_t *job, struct record *attempt)
{
    const int64_t tasks = array_count_tasks(job->array_task_str, NULL);

    record_set(attempt, ATTEMPT_JOB, job->job_id);
    record_set(attempt, ATTEMPT_SUBMITTED,
               number_max(instant(is_resized(job) ? job->resize_time : job->submit_time), 0));
    record_set(attempt, ATTEMPT_COUNT, tasks != ABSENT ? tasks : 1);
    record_set(attempt, ATTEMPT_RESTARTS, number_max(job->restart_cnt - is_being_requeued(job), 0));
    if (job->array_job_id != 0) {
        record_set(attempt, ATTEMPT_ARRAY_JOB, job->array_job_id);
        record_set_text(attempt, ATTEMPT_ARRAY_TASKS, job->array_task_str);
        if (tasks == ABSENT && job->array_task_id != NO_VAL)
            record_set(attempt, ATTEMPT_ARRAY_TASK, job->array_task_id);
    }
    if (job->het_job_id != 0) {
        record_set(attempt, ATTEMPT_HET_JOB, job->het_job_id);
        record_set(attempt, ATTEMPT_HET_OFFSET, job->het_job_offset);
    }
    record_set_text(attempt, ATTEMPT_NAME, job->name);
    record_set_text(attempt, ATTEMPT_USER, job->user_name);
    record_set(attempt, ATTEMPT_UID, job->user_id);
    record_set_text(attempt, ATTEMPT_ACCOUNT, job->account);
    record_set_text(attempt, ATTEMPT_PARTITION, job->partition);
    record_set_text(attempt, ATTEMPT_QOS, job->qos);
}

static void set_waiting(const slurm_job_info_t *job, bool is_pending, int64_t now,
                        struct record *attempt)
{
    const char *reason =
        job->state_reason != WAIT_NO_REASON ? NAME_OF_REASON(job->state_reason) : NULL;
    const int64_t eligible = instant(job->eligible_time);
    const bool is_inactive =
        is_pending && (job->priority == 0 || eligible > now || attempt_reason_is_own(reason) ||
                       attempt_reason_is_own(job->state_desc));

    record_set_text(attempt, ATTEMPT_REASON, job->state_desc != NULL ? job->state_desc : reason);
    if (is_pending)
        record_set(attempt, ATTEMPT_INACTIVE, is_inactive);

    /* A job that was cancelled before its begin time never became eligible. */
    const int64_t latest = is_pending ? now : instant(job->start_time);
    if (!is_inactive && eligible != ABSENT && eligible <= latest)
        record_set(attempt, ATTEMPT_ELIGIBLE,
                   number_max(eligible, record_get(attempt, ATTEMPT_SUBMITTED)));
}

/* Slurm gives the moment of the last suspension or resumption, and the time run before it. */
static int64_t seconds_suspended(const slurm_job_info_t *job, time_t started)
{
    const int64_t in_all = job->suspend_time - job->start_time - job->pre_sus_time;

    return number_max(number_min(in_all, job->suspend_time - started), 0);
}

/* The lists of TRES have only what AccountingStorageTRES names, which by default is no GPU. */
static void set_gpus(const slurm_job_info_t *job, int64_t tracked, struct record *attempt)
{
    const int64_t gpus = number_max(tracked, gres_count(job->gres_total, "gpu"));

    record_set(attempt, ATTEMPT_GPUS, gpus);
    record_set(attempt, ATTEMPT_GPUS_TRACKED, gpus == 0 ? 1 : ABSENT);
    record_set(attempt, ATTEMPT_GPU_SHARES, gres_count_gpu_shares(job->gres_total));
}

static void set_run(const slurm_job_info_t *job, struct record *attempt)
{
    const time_t started = is_resized(job) ? job->resize_time : job->start_time;
    struct tres held;

    tres_parse(job->tres_alloc_str, &held);
    record_set(attempt, ATTEMPT_NODES, held.nodes);
    record_set(attempt, ATTEMPT_CPUS, held.cpus);
    record_set(attempt, ATTEMPT_MEM_BYTES, held.mem_bytes);
    set_gpus(job, held.gpus, attempt);

    /* These are the nodes that have not let go yet, and a forecast of the next start. */
    if (!is_completing(job))
        record_set_text(attempt, ATTEMPT_NODE_LIST, job->nodes);
    if (!is_being_requeued(job)) {
        record_set(attempt, ATTEMPT_STARTED, instant(job->start_time));
        record_set(attempt, ATTEMPT_SUSPENDED_S, seconds_suspended(job, started));
        if (base_state(job) == JOB_SUSPENDED)
            record_set(attempt, ATTEMPT_SUSPENDED_SINCE, instant(job->suspend_time));
    }
}

static void set_end(const slurm_job_info_t *job, struct record *attempt)
{
    const int status = (int)job->exit_code;

    record_set(attempt, ATTEMPT_ENDED, instant(job->end_time));
    if (job->exit_code == NO_VAL)
        return;
    record_set(attempt, ATTEMPT_EXIT_CODE, WIFSIGNALED(status) ? 0 : WEXITSTATUS(status));
    record_set(attempt, ATTEMPT_SIGNAL, WIFSIGNALED(status) ? WTERMSIG(status) : 0);
}

unsigned convert_job(const slurm_job_info_t *job, int64_t now, char gpu_types[GRES_TYPES_SIZE],
                     struct record *attempt)
{
    const struct attempt_state *state = attempt_find_state(name_state(job));
    const bool is_emptied = job->array_job_id != 0 && job->array_task_id == NO_VAL &&
                            job->array_task_str == NULL && state->phase == ATTEMPT_IS_ENDED;

    record_init(attempt, &kind_attempt);
    record_set_text(attempt, ATTEMPT_SOURCE, SOURCE_POLL);
    record_set_text(attempt, ATTEMPT_STATE, state->name);
    set_identity(job, attempt);
    request_convert(job, gpu_types, attempt);
    if (!is_being_requeued(job))
        set_waiting(job, state->phase == ATTEMPT_IS_PENDING, now, attempt);
    if (has_run(job))
        set_run(job, attempt);
    if (base_state(job) > JOB_SUSPENDED)
        set_end(job, attempt);
    return (is_completing(job) ? ENTRY_COMPLETING : 0) | (is_resized(job) ? ENTRY_RESIZED : 0) |
           (job->preempt_time != 0 ? ENTRY_PREEMPTED : 0) | (is_emptied ? ENTRY_EMPTIED : 0);
}

static void name_node_state(uint32_t state, char text[CONVERT_STATE_SIZE])
{
    const uint32_t base = state & NODE_STATE_BASE;
    char *end = stpcpy(text, node_states[base < COUNT_OF(node_states) ? base : NODE_STATE_UNKNOWN]);

    for (size_t i = 0; i < COUNT_OF(node_flags); i++) {
        if ((state & node_flags[i].flag) != 0)
            end = stpcpy(stpcpy(end, "+"), node_flags[i].name);
    }
}

unsigned convert_node(const node_info_t *node, char state[CONVERT_STATE_SIZE],
                      struct record *listing)
{
    const bool is_down = (node->node_state & NODE_STATE_BASE) == NODE_STATE_DOWN;
    const bool is_closed = (node->node_state & (NODE_STATE_DRAIN | NODE_STATE_FAIL)) != 0;
    struct tres size;

    name_node_state(node->node_state, state);
    tres_parse(node->tres_fmt_str, &size);
    record_init(listing, &kind_listing);
    record_set_text(listing, LISTING_NODE, node->name);
    record_set(listing, LISTING_LISTED, 1);
    record_set_text(listing, LISTING_STATE, state);
    record_set(listing, LISTING_DRAINED, is_down || is_closed);
    record_set(listing, LISTING_POWERED_DOWN, (node->node_state & NODE_STATE_POWERED_DOWN) != 0);
    record_set_text(listing, LISTING_REASON, node->reason);
    record_set_text(listing, LISTING_PARTITIONS, node->partitions);
    record_set(listing, LISTING_CPUS, node->cpus_efctv);
    record_set(listing, LISTING_MEM_BYTES,
               (int64_t)((node->real_memory - node->mem_spec_limit) * TRES_MEBIBYTE));
    record_set(listing, LISTING_GPUS, number_max(size.gpus, gres_count(node->gres, "gpu")));
    return is_down ? ENTRY_DOWN : 0;
}
