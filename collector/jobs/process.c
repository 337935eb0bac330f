#include "collector/jobs/process.h"

#include <errno.h>
#include <string.h>
#include <unistd.h>

#include "collector/sampler/counter.h"
#include "collector/sampler/folder.h"
#include "collector/sampler/scan.h"
#include "lib/base/memory.h"

/* Columns of /proc/PID/stat, as proc(5) numbers them. */
enum {
    STATE = 3,
    MINFLT = 10,
    CMINFLT,
    MAJFLT,
    UTIME = 14,
    STIME,
    CUTIME,
    CSTIME,
    NUM_THREADS = 20,
    STARTTIME = 22,
    VSIZE,
    RSS,
    STARTCODE = 26,
    PROCESSOR = 39,
    COLUMNS
};

const char *process_path(char path[PROCESS_PATH_SIZE], int64_t pid, const char *name)
{
    stpcpy(stpcpy(path + number_format(path, pid, 0), "/"), name);
    return path;
}

static bool read_file(int proc, int64_t pid, const char *name, char *text, size_t size)
{
    char path[PROCESS_PATH_SIZE];

    return folder_read(proc, process_path(path, pid, name), text, size);
}

static int64_t ticks_to_us(const char *column)
{
    return amount_times(scan_number(&column), 1000000 / sysconf(_SC_CLK_TCK));
}

/* 42 (any name) R 1 42 ... */
static bool parse_stat(const char *text, struct process *process)
{
    const char *name = strchr(text, '(');
    const char *end = strrchr(text, ')');
    const char *columns[COLUMNS];

    if (name == NULL || end == NULL || end < name++)
        return false;
    text = end;
    for (int i = STATE; i < COLUMNS; i++) {
        text = strchr(text, ' ');
        if (text == NULL)
            return false;
        columns[i] = ++text;
    }
    *process = (struct process){
        .is_running = *columns[STATE] == 'R',
        .waits_in_exec = *columns[STATE] != 'R' && scan_number(&columns[VSIZE]) > 0 &&
                         scan_number(&columns[STARTCODE]) == 0,
        .cpu = scan_number(&columns[PROCESSOR]),
        .threads = scan_number(&columns[NUM_THREADS]),
        .started_ms = ticks_to_us(columns[STARTTIME]) / 1000,
        .user_us = ticks_to_us(columns[UTIME]),
        .system_us = ticks_to_us(columns[STIME]),
        .faults = amount_add(scan_number(&columns[MINFLT]), scan_number(&columns[MAJFLT])),
        .resident = amount_times(scan_number(&columns[RSS]), getpagesize()),
        .reaped_user_us = ticks_to_us(columns[CUTIME]),
        .reaped_system_us = ticks_to_us(columns[CSTIME]),
        .reaped_faults = scan_number(&columns[CMINFLT]),
    };
    memcpy(process->name, name, (size_t)number_min(end - name, JOB_COMMAND_MAX));
    return process->threads >= 0 && process->threads <= INT32_MAX && process->started_ms >= 0;
}

bool process_read(int proc, int64_t pid, struct process *process)
{
    char text[1280];

    if (!read_file(proc, pid, "stat", text, sizeof text))
        return false;
    errno = EINVAL;
    return parse_stat(text, process);
}

bool process_read_traffic(int proc, int64_t pid, struct traffic *traffic)
{
    static const char *const keys[] = {"rchar:", "wchar:", "read_bytes:", "write_bytes:"};
    int64_t bytes[COUNT_OF(keys)];
    char text[320];

    if (!read_file(proc, pid, "io", text, sizeof text))
        return false;
    scan_keyed(text, 0, keys, bytes, COUNT_OF(keys));
    *traffic = (struct traffic){bytes[0], bytes[1], amount_add(bytes[2], bytes[3]), bytes[3]};
    return true;
}

bool process_read_reaped_traffic(int proc, int64_t pid, struct traffic *traffic)
{
    struct folder threads;
    struct traffic own;
    char path[PROCESS_PATH_SIZE];

    if (!process_read_traffic(proc, pid, traffic) ||
        !folder_open(&threads, proc, process_path(path, pid, "task")))
        return false;
    for (const char *name; (name = folder_next(&threads)) != NULL;) {
        const int64_t thread = scan_number(&name);

        if (thread == ABSENT || !process_read_traffic(threads.fd, thread, &own))
            continue;
        traffic->read = amount_less(traffic->read, own.read);
        traffic->written = amount_less(traffic->written, own.written);
        traffic->storage = amount_less(traffic->storage, own.storage);
        traffic->stored = amount_less(traffic->stored, own.stored);
    }
    folder_close(&threads);
    return !threads.failed;
}

bool process_read_mark(int proc, int64_t pid, int64_t *mark, int64_t *mapped)
{
    /* The last key shows that a long list of groups has not pushed the others out. */
    static const char *const keys[] = {"VmHWM:", "RssFile:", "Threads:"};
    int64_t kib[COUNT_OF(keys)];
    char text[8192];

    if (!read_file(proc, pid, "status", text, sizeof text))
        return false;
    scan_keyed(text, 0, keys, kib, COUNT_OF(keys));
    *mark = amount_times(number_max(kib[0], 0), 1024);
    *mapped = amount_times(number_max(kib[1], 0), 1024);
    errno = EINVAL;
    return kib[2] != ABSENT;
}

int64_t process_read_uid(int proc, int64_t pid)
{
    static const char *const key = "Uid:";
    char text[512];
    int64_t uid;

    read_file(proc, pid, "status", text, sizeof text);
    scan_keyed(text, 0, &key, &uid, 1);
    return uid;
}

/* slurmstepd: [3385.0] */
int64_t process_read_titled_job(int proc, int64_t pid)
{
    char title[64];
    const char *cursor = title;

    read_file(proc, pid, "cmdline", title, sizeof title);

    const int64_t id = scan_prefix(&cursor, "slurmstepd: [") ? scan_number(&cursor) : ABSENT;
    return *cursor == '.' && id <= UINT32_MAX ? id : ABSENT;
}
