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
struct row_parser {
    const char *const *cells;
    struct record *attempt;
    const struct attempt_state *state;
    enum date_order *order;
    enum job_row_verdict verdict;
    struct error *error;
};

static void reject_cell(struct row_parser *row_parser, enum job_row_verdict verdict,
                        enum column column, const char *why)
{
    if (row_parser->verdict != JOB_ROW_READ)
        return;
    row_parser->verdict = verdict;
    error_set(row_parser->error, "%s '%.60s' %s", column_name(column), row_parser->cells[column],
              why);
}

static void require_column(struct row_parser *row_parser, enum column column, const char *for_what)
{
    if (row_parser->verdict != JOB_ROW_READ)
        return;
    row_parser->verdict = JOB_ROW_NEEDS_COLUMN;
    error_set(row_parser->error, "%s needs the column %s", for_what, column_name(column));
}

static int64_t get(struct row_parser *row_parser, enum column column, cell_parser *parse)
{
    struct error why;
    int64_t value;

    if (!parse(row_parser->cells[column], &value, &why))
        reject_cell(row_parser, JOB_ROW_WRONG, column, why.message);
    return row_parser->verdict == JOB_ROW_READ ? value : ABSENT;
}

static int64_t value_or(int64_t preferred, int64_t other)
{
    return preferred != ABSENT ? preferred : other;
}

static int64_t multiply(int64_t amount, int64_t factor)
{
    return number_divide(factor != ABSENT && amount != ABSENT ? (wide_int)amount * factor : -1, 1);
}

static int64_t get_ms(struct row_parser *row_parser, enum column column)
{
    return number_divide(get(row_parser, column, cell_duration), 1000);
}

static struct timestamp get_stamp(struct row_parser *row_parser, enum column column)
{
    static const enum job_row_verdict verdicts[] = {
        [TIMESTAMP_WRONG] = JOB_ROW_WRONG,
        [TIMESTAMP_NEEDS_ORDER] = JOB_ROW_NEEDS_ORDER,
        [TIMESTAMP_SKIPPED] = JOB_ROW_OUT_OF_ZONE,
    };
    struct timestamp stamp;
    struct error why;
    const enum timestamp_verdict verdict =
        timestamp_read(row_parser->cells[column], row_parser->order, &stamp, &why);

    if (verdict != TIMESTAMP_READ)
        reject_cell(row_parser, verdicts[verdict], column, why.message);
    return stamp;
}

static void read_task_list(struct row_parser *row_parser, const char *list, struct job_row *parsed)
{
    const int64_t count = array_count_tasks(list, NULL);

    if (count == ABSENT)
        reject_cell(
            row_parser, JOB_ROW_WRONG, COLUMN_JOB_ID,
            "has no whole list of tasks; run sacct with SLURM_BITSTR_LEN=0 in its environment");
    snprintf(parsed->tasks, sizeof parsed->tasks, "%.*s", (int)strcspn(list + 1, "]"), list + 1);
    record_set_text(row_parser->attempt, ATTEMPT_ARRAY_TASKS, parsed->tasks);
    record_set(row_parser->attempt, ATTEMPT_COUNT, count);
}

/* Of 123_4, 123_[5-10] or 123+1. Returns the raw id if the name shows it. */
static int64_t read_compound_id(struct row_parser *row_parser, const char *mark,
                                struct job_row *parsed)
{
    const bool is_array = *mark == '_';
    const int64_t base = strtoll(row_parser->cells[COLUMN_JOB_ID], NULL, 10);
    int64_t index = ABSENT;

    if (is_array && mark[1] == '[')
        read_task_list(row_parser, mark + 1, parsed);
    else if (!number_parse(mark + 1, 0, &index))
        reject_cell(row_parser, JOB_ROW_WRONG, COLUMN_JOB_ID, "is not a job id");
    if (base > UINT32_MAX || index > UINT32_MAX)
        reject_cell(row_parser, JOB_ROW_WRONG, COLUMN_JOB_ID, "is past the limit of 4,294,967,295");
    if (index != ABSENT && row_parser->cells[COLUMN_JOB_ID_RAW] == NULL)
        require_column(row_parser, COLUMN_JOB_ID_RAW,
                       is_array ? "an array's task" : "a job's component");
    record_set(row_parser->attempt, is_array ? ATTEMPT_ARRAY_JOB : ATTEMPT_HET_JOB, base);
    record_set(row_parser->attempt, is_array ? ATTEMPT_ARRAY_TASK : ATTEMPT_HET_OFFSET, index);
    return index == ABSENT ? base : ABSENT;
}

static void read_identity(struct row_parser *row_parser, struct job_row *parsed)
{
    const char *id = row_parser->cells[COLUMN_JOB_ID];
    const size_t digits = id != NULL ? strspn(id, "0123456789") : 0;

    record_set(row_parser->attempt, ATTEMPT_COUNT, 1);

    const int64_t shown = digits > 0 && (id[digits] == '_' || id[digits] == '+')
                              ? read_compound_id(row_parser, id + digits, parsed)
                              : get(row_parser, COLUMN_JOB_ID, cell_number);
    const int64_t job = value_or(get(row_parser, COLUMN_JOB_ID_RAW, cell_number), shown);
    if (job == ABSENT)
        reject_cell(row_parser, JOB_ROW_WRONG,
                    row_parser->cells[COLUMN_JOB_ID_RAW] != NULL ? COLUMN_JOB_ID_RAW
                                                                 : COLUMN_JOB_ID,
                    "is not a job id");
    record_set(row_parser->attempt, ATTEMPT_JOB, job);
    record_set(row_parser->attempt, ATTEMPT_RESTARTS,
               get(row_parser, COLUMN_RESTARTS, cell_number));
}

static void read_labels(struct row_parser *row_parser)
{
    struct record *attempt = row_parser->attempt;
    const char *const *cells = row_parser->cells;

    record_set_text(attempt, ATTEMPT_STATE, row_parser->state->name);
    record_set_text(attempt, ATTEMPT_NAME, cells[COLUMN_NAME]);
    record_set_text(attempt, ATTEMPT_USER, cells[COLUMN_USER]);
    record_set(attempt, ATTEMPT_UID, get(row_parser, COLUMN_UID, cell_number));
    record_set_text(attempt, ATTEMPT_ACCOUNT, cells[COLUMN_ACCOUNT]);
    record_set_text(attempt, ATTEMPT_PARTITION, cells[COLUMN_PARTITION]);
    record_set_text(attempt, ATTEMPT_QOS, cells[COLUMN_QOS]);

    /* Accounting keeps the last reason that a job waited for, also once it runs. */
    if (row_parser->state->phase == ATTEMPT_IS_PENDING && !cell_is_void(cells[COLUMN_REASON]))
        record_set_text(attempt, ATTEMPT_REASON, cells[COLUMN_REASON]);
}

static void read_time_limit(struct row_parser *row_parser)
{
    static const char *const words[] = {"UNLIMITED", "Partition_Limit"};
    const bool is_raw = row_parser->cells[COLUMN_TIME_LIMIT_RAW] != NULL;
    const enum column column = is_raw ? COLUMN_TIME_LIMIT_RAW : COLUMN_TIME_LIMIT;

    for (size_t i = 0; i < COUNT_OF(words) && row_parser->cells[column] != NULL; i++) {
        if (strcasecmp(row_parser->cells[column], words[i]) == 0) {
            record_set_text(row_parser->attempt, ATTEMPT_TIME_LIMIT_WORD, words[i]);
            return;
        }
    }
    record_set(row_parser->attempt, ATTEMPT_TIME_LIMIT_S,
               is_raw ? multiply(get(row_parser, column, cell_number), 60)
                      : number_divide(get_ms(row_parser, column), SECOND_MS));
}

/* Before 23.02, a job that was cancelled in the queue starts at the moment that it ends. */
static bool has_run(const struct row_parser *row_parser, const struct job_times *times)
{
    const char *nodes = row_parser->cells[COLUMN_NODE_LIST];

    if (row_parser->state->phase != ATTEMPT_IS_ENDED)
        return row_parser->state->phase == ATTEMPT_IS_RUNNING;
    if (times->elapsed_ms > 0)
        return true;
    if (row_parser->cells[COLUMN_START] != NULL && times->start.early == ABSENT)
        return false;
    if (times->elapsed_ms == ABSENT && times->start.early != times->end.early)
        return true;
    return nodes != NULL ? !cell_is_void(nodes) : row_parser->state->outcome != OUTCOME_WITHDRAWN;
}

static struct timestamp shift(struct timestamp stamp, int64_t ms)
{
    return stamp.early != ABSENT ? (struct timestamp){stamp.early + ms, stamp.late + ms} : stamp;
}

static void get_times(struct row_parser *row_parser, struct job_times *times)
{
    const struct timestamp none = {ABSENT, ABSENT};
    const enum attempt_phase phase = row_parser->state->phase;

    times->submit = get_stamp(row_parser, COLUMN_SUBMIT);
    times->eligible = get_stamp(row_parser, COLUMN_ELIGIBLE);
    times->start = phase != ATTEMPT_IS_PENDING ? get_stamp(row_parser, COLUMN_START) : none;
    times->end = phase == ATTEMPT_IS_ENDED ? get_stamp(row_parser, COLUMN_END) : none;
    times->suspended_ms = get_ms(row_parser, COLUMN_SUSPENDED);
    times->elapsed_ms = row_parser->cells[COLUMN_ELAPSED_RAW] != NULL
                            ? multiply(get(row_parser, COLUMN_ELAPSED_RAW, cell_number), SECOND_MS)
                            : get_ms(row_parser, COLUMN_ELAPSED);
    if (times->elapsed_ms == ABSENT)
        return;

    const int64_t length = times->elapsed_ms + number_max(times->suspended_ms, 0);
    if (phase == ATTEMPT_IS_ENDED && times->end.early == ABSENT)
        times->end = shift(times->start, length);
    else if (times->start.early == ABSENT && (length > 0 || !row_parser->cells[COLUMN_START]))
        times->start = shift(times->end, -length);
}

/* For a time that every attempt must have. */
static int64_t require_instant(struct row_parser *row_parser, enum column column,
                               struct timestamp stamp)
{
    if (job_times_instant(stamp) != ABSENT)
        return stamp.early;
    if (row_parser->cells[column] == NULL)
        require_column(row_parser, column, "the end of this job");
    else if (stamp.early == ABSENT)
        reject_cell(row_parser, JOB_ROW_WRONG, column, "is not a time");
    else
        reject_cell(row_parser, JOB_ROW_WRONG, column,
                    "is in the hour that daylight saving repeats, and nothing tells which; "
                    "run sacct with SLURM_TIME_FORMAT=%s in its environment");
    return ABSENT;
}

static void check_span(struct row_parser *row_parser, const struct job_times *times)
{
    if (times->end.late != ABSENT && times->start.early > times->end.late)
        reject_cell(row_parser, job_times_doubts_zone(times) ? JOB_ROW_OUT_OF_ZONE : JOB_ROW_WRONG,
                    COLUMN_END, "is before Start");
    else if (job_times_doubts_zone(times))
        reject_cell(row_parser, JOB_ROW_OUT_OF_ZONE, COLUMN_END,
                    "is an hour off Start and Elapsed in this time zone");
}

/* Returns whether the job ran. */
static bool read_times(struct row_parser *row_parser, struct job_row *parsed)
{
    struct record *attempt = row_parser->attempt;
    const enum attempt_phase phase = row_parser->state->phase;
    struct job_times times;

    get_times(row_parser, &times);

    const bool ran = has_run(row_parser, &times);
    job_times_resolve(&times);
    check_span(row_parser, &times);
    record_set(attempt, ATTEMPT_SUBMITTED,
               require_instant(row_parser, COLUMN_SUBMIT, times.submit));
    record_set(attempt, ATTEMPT_ELIGIBLE, job_times_instant(times.eligible));
    if (phase == ATTEMPT_IS_ENDED)
        record_set(attempt, ATTEMPT_ENDED, require_instant(row_parser, COLUMN_END, times.end));
    if (!ran)
        return false;

    const int64_t started = job_times_instant(times.start);
    const int64_t ended = record_get(attempt, ATTEMPT_ENDED);
    int64_t suspended = times.suspended_ms;
    if (suspended == ABSENT && started != ABSENT && ended != ABSENT && times.elapsed_ms != ABSENT)
        suspended = ended - started - times.elapsed_ms;
    record_set(attempt, ATTEMPT_STARTED, started);
    record_set(attempt, ATTEMPT_SUSPENDED_S, number_divide(suspended, SECOND_MS));
    if (phase == ATTEMPT_IS_RUNNING && row_parser->cells[COLUMN_START] == NULL)
        require_column(row_parser, COLUMN_START, "a running job");
    if (phase == ATTEMPT_IS_RUNNING && times.elapsed_ms != ABSENT) {
        parsed->start = times.start;
        parsed->age_ms = times.elapsed_ms + number_max(suspended, 0);
    }
    return true;
}

static struct tres get_tres(struct row_parser *row_parser, enum column column)
{
    const char *cell = row_parser->cells[column];
    struct tres tres;

    if (!tres_parse(cell, &tres) && !cell_is_void(cell))
        reject_cell(row_parser, JOB_ROW_WRONG, column, "is not a list like cpu=8,mem=24G,node=1");
    return tres;
}

/* Of CPUs or nodes, of which sacct prints 0 for "not known". */
static int64_t get_amount(struct row_parser *row_parser, enum column column)
{
    const int64_t amount = get(row_parser, column, cell_amount);

    return amount > 0 ? amount : ABSENT;
}

/* Before 21.08 it ends in c for each CPU or n for each node. 0 asks for all that a node has. */
static int64_t get_requested_memory(struct row_parser *row_parser, int64_t cpus, int64_t nodes)
{
    const char *cell = row_parser->cells[COLUMN_REQ_MEM];
    int64_t bytes;

    if (cell_is_void(cell))
        return ABSENT;

    const char *per = tres_take_size(cell, TRES_MEBIBYTE, &bytes);
    if (per == NULL || (*per != '\0' && (strchr("cn?", *per) == NULL || per[1] != '\0'))) {
        reject_cell(row_parser, JOB_ROW_WRONG, COLUMN_REQ_MEM,
                    "is not a size like 128G, 4000Mc or 64Gn");
        return ABSENT;
    }
    if (bytes == 0 || *per == '?')
        return ABSENT;
    if (*per != '\0' && bytes >= PER_CPU_FLAG)
        return bytes > PER_CPU_FLAG && per[-1] == 'M' ? multiply(bytes - PER_CPU_FLAG, cpus)
                                                      : ABSENT;
    if (*per != '\0') {
        record_set_text(row_parser->attempt, ATTEMPT_REQ_MEM_PER, *per == 'c' ? "cpu" : "node");
        record_set(row_parser->attempt, ATTEMPT_REQ_MEM_EACH_BYTES, bytes);
    }
    return multiply(bytes, *per == 'c' ? cpus : *per == 'n' ? nodes : 1);
}

static int64_t read_node_list(struct row_parser *row_parser)
{
    const char *list = row_parser->cells[COLUMN_NODE_LIST];
    struct error ignored;

    if (cell_is_void(list))
        return ABSENT;

    const int64_t count = hostlist_count(list, &ignored);
    if (count == ABSENT)
        reject_cell(row_parser, JOB_ROW_WRONG, COLUMN_NODE_LIST,
                    "is not a host list like n[01-16,20]");
    record_set_text(row_parser->attempt, ATTEMPT_NODE_LIST, list);
    return count;
}

/* For a job that has not run, sacct gives the request in the columns of the allocation. */
static void read_resources(struct row_parser *row_parser, bool ran)
{
    struct record *attempt = row_parser->attempt;
    struct tres asked = get_tres(row_parser, COLUMN_REQ_TRES);
    struct tres given = get_tres(row_parser, COLUMN_ALLOC_TRES);

    given.cpus = value_or(given.cpus, get_amount(row_parser, COLUMN_CPUS));
    given.nodes = value_or(given.nodes, get_amount(row_parser, COLUMN_NODES));
    asked.cpus = value_or(asked.cpus, get_amount(row_parser, COLUMN_REQ_CPUS));
    asked.nodes = value_or(asked.nodes, get_amount(row_parser, COLUMN_REQ_NODES));
    if (ran) {
        given.nodes = value_or(given.nodes, read_node_list(row_parser));
        record_set(attempt, ATTEMPT_NODES, given.nodes);
        record_set(attempt, ATTEMPT_CPUS, given.cpus);
        record_set(attempt, ATTEMPT_MEM_BYTES, given.mem_bytes);
        record_set(attempt, ATTEMPT_GPUS, given.gpus);
        record_set(attempt, ATTEMPT_GPU_SHARES,
                   gres_count_gpu_shares(row_parser->cells[COLUMN_ALLOC_TRES]));
    } else {
        asked.cpus = value_or(asked.cpus, given.cpus);
        asked.nodes = value_or(asked.nodes, given.nodes);
    }
    if (asked.mem_bytes == ABSENT)
        asked.mem_bytes = get_requested_memory(row_parser, value_or(asked.cpus, given.cpus),
                                               value_or(asked.nodes, given.nodes));
    record_set(attempt, ATTEMPT_REQ_NODES, asked.nodes);
    record_set(attempt, ATTEMPT_REQ_CPUS, asked.cpus);
    record_set(attempt, ATTEMPT_REQ_MEM_BYTES, asked.mem_bytes);
    record_set(attempt, ATTEMPT_REQ_GPUS, asked.gpus);
}

/* sacct prints zeros where nothing was gathered, and with --allocations. */
static void read_ending(struct row_parser *row_parser)
{
    struct record *attempt = row_parser->attempt;
    const int64_t user = get(row_parser, COLUMN_USER_CPU, cell_duration);
    const int64_t system = get(row_parser, COLUMN_SYSTEM_CPU, cell_duration);
    const int64_t total = value_or(get(row_parser, COLUMN_TOTAL_CPU, cell_duration),
                                   user != ABSENT && system != ABSENT ? user + system : ABSENT);
    const int64_t peak = get(row_parser, COLUMN_MAX_RSS, cell_size);

    record_set(attempt, ATTEMPT_EXIT_CODE, get(row_parser, COLUMN_EXIT_CODE, cell_exit_code));
    record_set(attempt, ATTEMPT_SIGNAL, get(row_parser, COLUMN_EXIT_CODE, cell_signal));
    if (user > 0 || system > 0 || total > 0) {
        record_set(attempt, ATTEMPT_CPU_USER_US, user);
        record_set(attempt, ATTEMPT_CPU_SYSTEM_US, system);
        record_set(attempt, ATTEMPT_CPU_US, total);
    }
    if (peak > 0)
        record_set(attempt, ATTEMPT_TASK_RSS_PEAK_BYTES, peak);
}

/* A time in Eligible overrides this, once the dump's own time is known. */
static void read_waiting(struct row_parser *row_parser)
{
    const char *const *cells = row_parser->cells;
    const bool is_held = get(row_parser, COLUMN_PRIORITY, cell_number) == 0;
    const bool is_ineligible =
        cells[COLUMN_ELIGIBLE] != NULL && get_stamp(row_parser, COLUMN_ELIGIBLE).early == ABSENT;

    if (cells[COLUMN_PRIORITY] != NULL || cells[COLUMN_ELIGIBLE] != NULL ||
        cells[COLUMN_REASON] != NULL)
        record_set(row_parser->attempt, ATTEMPT_INACTIVE,
                   is_held || is_ineligible || attempt_reason_is_own(cells[COLUMN_REASON]));
}

enum job_row_verdict job_row_read(const struct row *row, enum date_order *order,
                                  struct job_row *parsed, struct error *error)
{
    struct row_parser row_parser = {
        .cells = row->cells,
        .attempt = &parsed->attempt,
        .state = cell_state(row->cells[COLUMN_STATE]),
        .order = order,
        .error = error,
    };

    record_init(&parsed->attempt, &kind_attempt);
    parsed->start = (struct timestamp){ABSENT, ABSENT};
    parsed->age_ms = ABSENT;
    read_identity(&row_parser, parsed);
    if (row_parser.state == NULL) {
        reject_cell(&row_parser, JOB_ROW_WRONG, COLUMN_STATE, "is not one of Slurm's job states");
        return row_parser.verdict;
    }
    read_labels(&row_parser);
    read_time_limit(&row_parser);
    *parsed->gpu_types = '\0';
    gres_add_gpu_types(row->cells[COLUMN_REQ_TRES], parsed->gpu_types);
    record_set_text(&parsed->attempt, ATTEMPT_REQ_GPU_TYPE, parsed->gpu_types);
    read_resources(&row_parser, read_times(&row_parser, parsed));
    if (row_parser.state->phase == ATTEMPT_IS_ENDED)
        read_ending(&row_parser);
    else if (row_parser.state->phase == ATTEMPT_IS_PENDING)
        read_waiting(&row_parser);
    return row_parser.verdict;
}
