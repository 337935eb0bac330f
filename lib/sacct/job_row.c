#include "lib/sacct/job_row.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "lib/base/hostlist.h"
#include "lib/base/memory.h"
#include "lib/sacct/array.h"
#include "lib/sacct/cells.h"
#include "lib/sacct/job_times.h"
#include "lib/sacct/tres.h"

/* Old releases print a request per CPU with this flag left in its count of mebibytes. */
#define PER_CPU_FLAG (INT64_C(0x80000000) * TRES_MEBIBYTE)

/* After the first fault every cell reads as ABSENT, and later faults are not recorded. */
struct reading {
    const char *const *cells;
    struct record *attempt;
    const struct attempt_state *state;
    enum date_order *order;
    enum entry_verdict verdict;
    struct error *error;
};

static void blame(struct reading *reading, enum entry_verdict verdict, enum column column,
                  const char *why)
{
    if (reading->verdict != JOB_ROW_READ)
        return;
    reading->verdict = verdict;
    error_set(reading->error, "%s '%.60s' %s", column_name(column), reading->cells[column], why);
}

static void need(struct reading *reading, enum column column, const char *for_what)
{
    if (reading->verdict != JOB_ROW_READ)
        return;
    reading->verdict = JOB_ROW_NEEDS_COLUMN;
    error_set(reading->error, "%s needs the column %s", for_what, column_name(column));
}

static int64_t get(struct reading *reading, enum column column, cell_parser *parse)
{
    struct error why;
    int64_t value;

    if (!parse(reading->cells[column], &value, &why))
        blame(reading, JOB_ROW_WRONG, column, why.message);
    return reading->verdict == JOB_ROW_READ ? value : ABSENT;
}

static int64_t either(int64_t preferred, int64_t other)
{
    return preferred != ABSENT ? preferred : other;
}

static int64_t times(int64_t amount, int64_t factor)
{
    return number_divide(factor != ABSENT && amount != ABSENT ? (wide_int)amount * factor : -1, 1);
}

static int64_t get_ms(struct reading *reading, enum column column)
{
    return number_divide(get(reading, column, cell_duration), 1000);
}

static struct timestamp get_stamp(struct reading *reading, enum column column)
{
    static const enum entry_verdict verdicts[] = {
        [TIMESTAMP_WRONG] = JOB_ROW_WRONG,
        [TIMESTAMP_NEEDS_ORDER] = JOB_ROW_NEEDS_ORDER,
        [TIMESTAMP_SKIPPED] = JOB_ROW_OUT_OF_ZONE,
    };
    struct timestamp stamp;
    struct error why;
    const enum stamp_verdict verdict =
        timestamp_read(reading->cells[column], reading->order, &stamp, &why);

    if (verdict != TIMESTAMP_READ)
        blame(reading, verdicts[verdict], column, why.message);
    return stamp;
}

static void read_task_list(struct reading *reading, const char *list, struct job_row *entry)
{
    const int64_t count = array_count_tasks(list, NULL);

    if (count == ABSENT)
        blame(reading, JOB_ROW_WRONG, COLUMN_JOB_ID,
              "has no whole list of tasks; run sacct with SLURM_BITSTR_LEN=0 in its environment");
    snprintf(entry->tasks, sizeof entry->tasks, "%.*s", (int)strcspn(list + 1, "]"), list + 1);
    record_set_text(reading->attempt, ATTEMPT_ARRAY_TASKS, entry->tasks);
    record_set(reading->attempt, ATTEMPT_COUNT, count);
}

/* Of 123_4, 123_[5-10] or 123+1. Returns the raw id if the name shows it. */
static int64_t read_compound_id(struct reading *reading, const char *mark, struct job_row *entry)
{
    const bool is_array = *mark == '_';
    const int64_t base = strtoll(reading->cells[COLUMN_JOB_ID], NULL, 10);
    int64_t index = ABSENT;

    if (is_array && mark[1] == '[')
        read_task_list(reading, mark + 1, entry);
    else if (!number_parse(mark + 1, 0, &index))
        blame(reading, JOB_ROW_WRONG, COLUMN_JOB_ID, "is not a job id");
    if (base > UINT32_MAX || index > UINT32_MAX)
        blame(reading, JOB_ROW_WRONG, COLUMN_JOB_ID, "is past the limit of 4,294,967,295");
    if (index != ABSENT && reading->cells[COLUMN_JOB_ID_RAW] == NULL)
        need(reading, COLUMN_JOB_ID_RAW, is_array ? "an array's task" : "a job's component");
    record_set(reading->attempt, is_array ? ATTEMPT_ARRAY_JOB : ATTEMPT_HET_JOB, base);
    record_set(reading->attempt, is_array ? ATTEMPT_ARRAY_TASK : ATTEMPT_HET_OFFSET, index);
    return index == ABSENT ? base : ABSENT;
}

static void read_identity(struct reading *reading, struct job_row *entry)
{
    const char *id = reading->cells[COLUMN_JOB_ID];
    const size_t digits = id != NULL ? strspn(id, "0123456789") : 0;

    record_set(reading->attempt, ATTEMPT_COUNT, 1);

    const int64_t shown = digits > 0 && (id[digits] == '_' || id[digits] == '+')
                              ? read_compound_id(reading, id + digits, entry)
                              : get(reading, COLUMN_JOB_ID, cell_number);
    const int64_t job = either(get(reading, COLUMN_JOB_ID_RAW, cell_number), shown);
    if (job == ABSENT)
        blame(reading, JOB_ROW_WRONG,
              reading->cells[COLUMN_JOB_ID_RAW] != NULL ? COLUMN_JOB_ID_RAW : COLUMN_JOB_ID,
              "is not a job id");
    record_set(reading->attempt, ATTEMPT_JOB, job);
    record_set(reading->attempt, ATTEMPT_RESTARTS, get(reading, COLUMN_RESTARTS, cell_number));
}

static void read_labels(struct reading *reading)
{
    struct record *attempt = reading->attempt;
    const char *const *cells = reading->cells;

    record_set_text(attempt, ATTEMPT_STATE, reading->state->name);
    record_set_text(attempt, ATTEMPT_NAME, cells[COLUMN_NAME]);
    record_set_text(attempt, ATTEMPT_USER, cells[COLUMN_USER]);
    record_set(attempt, ATTEMPT_UID, get(reading, COLUMN_UID, cell_number));
    record_set_text(attempt, ATTEMPT_ACCOUNT, cells[COLUMN_ACCOUNT]);
    record_set_text(attempt, ATTEMPT_PARTITION, cells[COLUMN_PARTITION]);
    record_set_text(attempt, ATTEMPT_QOS, cells[COLUMN_QOS]);

    /* Accounting keeps the last reason that a job waited for, also once it runs. */
    if (reading->state->phase == ATTEMPT_IS_PENDING && !cell_is_void(cells[COLUMN_REASON]))
        record_set_text(attempt, ATTEMPT_REASON, cells[COLUMN_REASON]);
}

static void read_time_limit(struct reading *reading)
{
    static const char *const words[] = {"UNLIMITED", "Partition_Limit"};
    const bool is_raw = reading->cells[COLUMN_TIME_LIMIT_RAW] != NULL;
    const enum column column = is_raw ? COLUMN_TIME_LIMIT_RAW : COLUMN_TIME_LIMIT;

    for (size_t i = 0; i < COUNT_OF(words) && reading->cells[column] != NULL; i++) {
        if (strcasecmp(reading->cells[column], words[i]) == 0) {
            record_set_text(reading->attempt, ATTEMPT_TIME_LIMIT_WORD, words[i]);
            return;
        }
    }
    record_set(reading->attempt, ATTEMPT_TIME_LIMIT_S,
               is_raw ? times(get(reading, column, cell_number), 60)
                      : number_divide(get_ms(reading, column), SECOND_MS));
}

/* Before 23.02, a job that was cancelled in the queue starts at the moment that it ends. */
static bool has_run(const struct reading *reading, const struct job_times *timeline)
{
    const char *nodes = reading->cells[COLUMN_NODE_LIST];

    if (reading->state->phase != ATTEMPT_IS_ENDED)
        return reading->state->phase == ATTEMPT_IS_RUNNING;
    if (timeline->elapsed_ms > 0)
        return true;
    if (reading->cells[COLUMN_START] != NULL && timeline->start.early == ABSENT)
        return false;
    if (timeline->elapsed_ms == ABSENT && timeline->start.early != timeline->end.early)
        return true;
    return nodes != NULL ? !cell_is_void(nodes) : reading->state->outcome != OUTCOME_WITHDRAWN;
}

static struct timestamp shift(struct timestamp stamp, int64_t ms)
{
    return stamp.early != ABSENT ? (struct timestamp){stamp.early + ms, stamp.late + ms} : stamp;
}

static void get_timeline(struct reading *reading, struct job_times *timeline)
{
    const struct timestamp none = {ABSENT, ABSENT};
    const enum attempt_phase phase = reading->state->phase;

    timeline->submit = get_stamp(reading, COLUMN_SUBMIT);
    timeline->eligible = get_stamp(reading, COLUMN_ELIGIBLE);
    timeline->start = phase != ATTEMPT_IS_PENDING ? get_stamp(reading, COLUMN_START) : none;
    timeline->end = phase == ATTEMPT_IS_ENDED ? get_stamp(reading, COLUMN_END) : none;
    timeline->suspended_ms = get_ms(reading, COLUMN_SUSPENDED);
    timeline->elapsed_ms = reading->cells[COLUMN_ELAPSED_RAW] != NULL
                               ? times(get(reading, COLUMN_ELAPSED_RAW, cell_number), SECOND_MS)
                               : get_ms(reading, COLUMN_ELAPSED);
    if (timeline->elapsed_ms == ABSENT)
        return;

    const int64_t length = timeline->elapsed_ms + number_max(timeline->suspended_ms, 0);
    if (phase == ATTEMPT_IS_ENDED && timeline->end.early == ABSENT)
        timeline->end = shift(timeline->start, length);
    else if (timeline->start.early == ABSENT && (length > 0 || !reading->cells[COLUMN_START]))
        timeline->start = shift(timeline->end, -length);
}

/* Of a time without which there is no attempt. */
static int64_t require_instant(struct reading *reading, enum column column, struct timestamp stamp)
{
    if (job_times_instant(stamp) != ABSENT)
        return stamp.early;
    if (reading->cells[column] == NULL)
        need(reading, column, "the end of this job");
    else if (stamp.early == ABSENT)
        blame(reading, JOB_ROW_WRONG, column, "is not a time");
    else
        blame(reading, JOB_ROW_WRONG, column,
              "is in the hour that daylight saving repeats, and nothing tells which; "
              "run sacct with SLURM_TIME_FORMAT=%s in its environment");
    return ABSENT;
}

static void check_span(struct reading *reading, const struct job_times *timeline)
{
    if (timeline->end.late != ABSENT && timeline->start.early > timeline->end.late)
        blame(reading, job_times_doubts_zone(timeline) ? JOB_ROW_OUT_OF_ZONE : JOB_ROW_WRONG,
              COLUMN_END, "is before Start");
    else if (job_times_doubts_zone(timeline))
        blame(reading, JOB_ROW_OUT_OF_ZONE, COLUMN_END,
              "is an hour off Start and Elapsed in this time zone");
}

/* Returns whether the job ran. */
static bool read_times(struct reading *reading, struct job_row *entry)
{
    struct record *attempt = reading->attempt;
    const enum attempt_phase phase = reading->state->phase;
    struct job_times timeline;

    get_timeline(reading, &timeline);

    const bool ran = has_run(reading, &timeline);
    job_times_settle(&timeline);
    check_span(reading, &timeline);
    record_set(attempt, ATTEMPT_SUBMITTED,
               require_instant(reading, COLUMN_SUBMIT, timeline.submit));
    record_set(attempt, ATTEMPT_ELIGIBLE, job_times_instant(timeline.eligible));
    if (phase == ATTEMPT_IS_ENDED)
        record_set(attempt, ATTEMPT_ENDED, require_instant(reading, COLUMN_END, timeline.end));
    if (!ran)
        return false;

    const int64_t started = job_times_instant(timeline.start);
    const int64_t ended = record_get(attempt, ATTEMPT_ENDED);
    int64_t suspended = timeline.suspended_ms;
    if (suspended == ABSENT && started != ABSENT && ended != ABSENT &&
        timeline.elapsed_ms != ABSENT)
        suspended = ended - started - timeline.elapsed_ms;
    record_set(attempt, ATTEMPT_STARTED, started);
    record_set(attempt, ATTEMPT_SUSPENDED_S, number_divide(suspended, SECOND_MS));
    if (phase == ATTEMPT_IS_RUNNING && reading->cells[COLUMN_START] == NULL)
        need(reading, COLUMN_START, "a running job");
    if (phase == ATTEMPT_IS_RUNNING && timeline.elapsed_ms != ABSENT) {
        entry->start = timeline.start;
        entry->age_ms = timeline.elapsed_ms + number_max(suspended, 0);
    }
    return true;
}

static struct tres get_tres(struct reading *reading, enum column column)
{
    const char *cell = reading->cells[column];
    struct tres tres;

    if (!tres_parse(cell, &tres) && !cell_is_void(cell))
        blame(reading, JOB_ROW_WRONG, column, "is not a list like cpu=8,mem=24G,node=1");
    return tres;
}

/* Of CPUs or nodes, of which sacct prints 0 for "not known". */
static int64_t get_amount(struct reading *reading, enum column column)
{
    const int64_t amount = get(reading, column, cell_amount);

    return amount > 0 ? amount : ABSENT;
}

/* Before 21.08 it ends in c for each CPU or n for each node. 0 asks for all that a node has. */
static int64_t get_requested_memory(struct reading *reading, int64_t cpus, int64_t nodes)
{
    const char *cell = reading->cells[COLUMN_REQ_MEM];
    int64_t bytes;

    if (cell_is_void(cell))
        return ABSENT;

    const char *per = tres_take_size(cell, TRES_MEBIBYTE, &bytes);
    if (per == NULL || (*per != '\0' && (strchr("cn?", *per) == NULL || per[1] != '\0'))) {
        blame(reading, JOB_ROW_WRONG, COLUMN_REQ_MEM, "is not a size like 128G, 4000Mc or 64Gn");
        return ABSENT;
    }
    if (bytes == 0 || *per == '?')
        return ABSENT;
    if (*per != '\0' && bytes >= PER_CPU_FLAG)
        return bytes > PER_CPU_FLAG && per[-1] == 'M' ? times(bytes - PER_CPU_FLAG, cpus) : ABSENT;
    return times(bytes, *per == 'c' ? cpus : *per == 'n' ? nodes : 1);
}

static int64_t read_node_list(struct reading *reading)
{
    const char *list = reading->cells[COLUMN_NODE_LIST];
    struct error ignored;

    if (cell_is_void(list))
        return ABSENT;

    const int64_t count = hostlist_count(list, &ignored);
    if (count == ABSENT)
        blame(reading, JOB_ROW_WRONG, COLUMN_NODE_LIST, "is not a host list like n[01-16,20]");
    record_set_text(reading->attempt, ATTEMPT_NODE_LIST, list);
    return count;
}

/* For a job that has not run, sacct gives the request in the columns of the allocation. */
static void read_resources(struct reading *reading, bool ran)
{
    struct record *attempt = reading->attempt;
    struct tres asked = get_tres(reading, COLUMN_REQ_TRES);
    struct tres given = get_tres(reading, COLUMN_ALLOC_TRES);

    given.cpus = either(given.cpus, get_amount(reading, COLUMN_CPUS));
    given.nodes = either(given.nodes, get_amount(reading, COLUMN_NODES));
    asked.cpus = either(asked.cpus, get_amount(reading, COLUMN_REQ_CPUS));
    asked.nodes = either(asked.nodes, get_amount(reading, COLUMN_REQ_NODES));
    if (ran) {
        given.nodes = either(given.nodes, read_node_list(reading));
        record_set(attempt, ATTEMPT_NODES, given.nodes);
        record_set(attempt, ATTEMPT_CPUS, given.cpus);
        record_set(attempt, ATTEMPT_MEM_BYTES, given.mem_bytes);
        record_set(attempt, ATTEMPT_GPUS, given.gpus);
    } else {
        asked.cpus = either(asked.cpus, given.cpus);
        asked.nodes = either(asked.nodes, given.nodes);
    }
    if (asked.mem_bytes == ABSENT)
        asked.mem_bytes = get_requested_memory(reading, either(asked.cpus, given.cpus),
                                               either(asked.nodes, given.nodes));
    record_set(attempt, ATTEMPT_REQ_NODES, asked.nodes);
    record_set(attempt, ATTEMPT_REQ_CPUS, asked.cpus);
    record_set(attempt, ATTEMPT_REQ_MEM_BYTES, asked.mem_bytes);
    record_set(attempt, ATTEMPT_REQ_GPUS, asked.gpus);
}

/* sacct prints zeros where nothing was gathered, and with --allocations. */
static void read_ending(struct reading *reading)
{
    struct record *attempt = reading->attempt;
    const int64_t user = get(reading, COLUMN_USER_CPU, cell_duration);
    const int64_t system = get(reading, COLUMN_SYSTEM_CPU, cell_duration);
    const int64_t total = either(get(reading, COLUMN_TOTAL_CPU, cell_duration),
                                 user != ABSENT && system != ABSENT ? user + system : ABSENT);
    const int64_t peak = get(reading, COLUMN_MAX_RSS, cell_size);

    record_set(attempt, ATTEMPT_EXIT_CODE, get(reading, COLUMN_EXIT_CODE, cell_exit_code));
    record_set(attempt, ATTEMPT_SIGNAL, get(reading, COLUMN_EXIT_CODE, cell_signal));
    if (user > 0 || system > 0 || total > 0) {
        record_set(attempt, ATTEMPT_CPU_USER_US, user);
        record_set(attempt, ATTEMPT_CPU_SYSTEM_US, system);
        record_set(attempt, ATTEMPT_CPU_US, total);
    }
    if (peak > 0)
        record_set(attempt, ATTEMPT_TASK_RSS_PEAK_BYTES, peak);
}

/* A time in Eligible has the last word, once the dump's own time is known. */
static void read_waiting(struct reading *reading)
{
    const char *const *cells = reading->cells;
    const bool is_held = get(reading, COLUMN_PRIORITY, cell_number) == 0;
    const bool is_ineligible =
        cells[COLUMN_ELIGIBLE] != NULL && get_stamp(reading, COLUMN_ELIGIBLE).early == ABSENT;

    if (cells[COLUMN_PRIORITY] != NULL || cells[COLUMN_ELIGIBLE] != NULL ||
        cells[COLUMN_REASON] != NULL)
        record_set(reading->attempt, ATTEMPT_INACTIVE,
                   is_held || is_ineligible || attempt_reason_is_own(cells[COLUMN_REASON]));
}

enum entry_verdict job_row_read(const struct row *row, enum date_order *order,
                                struct job_row *entry, struct error *error)
{
    struct reading reading = {
        .cells = row->cells,
        .attempt = &entry->attempt,
        .state = cell_state(row->cells[COLUMN_STATE]),
        .order = order,
        .error = error,
    };

    record_init(&entry->attempt, &kind_attempt);
    entry->start = (struct timestamp){ABSENT, ABSENT};
    entry->age_ms = ABSENT;
    read_identity(&reading, entry);
    if (reading.state == NULL) {
        blame(&reading, JOB_ROW_WRONG, COLUMN_STATE, "is not one of Slurm's job states");
        return reading.verdict;
    }
    read_labels(&reading);
    read_time_limit(&reading);
    read_resources(&reading, read_times(&reading, entry));
    if (reading.state->phase == ATTEMPT_IS_ENDED)
        read_ending(&reading);
    else if (reading.state->phase == ATTEMPT_IS_PENDING)
        read_waiting(&reading);
    return reading.verdict;
}
