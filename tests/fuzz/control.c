/*
 * What local users send, a message to a line: the control socket's packets, and the JSON of
 * `gridlog-task publish`. Whatever is accepted must make a line that the centre takes.
 */
#include <stdlib.h>
#include <string.h>

#include "collector/daemon/control/wrapped_task.h"
#include "collector/sampler/task_counts.h"
#include "collector/task/json_sample.h"
#include "lib/control/message.h"
#include "lib/control/notice.h"
#include "lib/record/kinds/tasks.h"
#include "tests/fuzz/fuzz.h"

static void check_task(struct record *task)
{
    record_set(task, TASK_UID, 1000);
    fuzz_check_record(task);
}

static void take_task(const struct message *message, struct task_counts *counts)
{
    struct wrapped_task execution = {0};
    struct record report;
    struct record line;
    struct error error;

    if (!message_get_record(message, &kind_task, &report, &error) ||
        !wrapped_task_begin(&execution, &report, FUZZ_NOW, &error))
        return;
    wrapped_task_state_running(&execution, FUZZ_NOW, MINUTE_MS, &line);
    check_task(&line);
    if (!wrapped_task_state_end(&execution, &report, FUZZ_NOW, &line, &error))
        return;
    check_task(&line);
    task_counts_add(counts, false, record_get(&line, TASK_DURATION_MS),
                    record_get(&line, TASK_INPUT_BYTES), record_get(&line, TASK_OUTPUT_BYTES));
}

static void take_packet(struct piece piece, struct task_counts *counts)
{
    struct packet packet = {.length = piece.length};
    struct message message;
    struct notice notice;
    struct record sample;
    struct error error;

    memcpy(packet.bytes, piece.bytes,
           (size_t)number_min((int64_t)piece.length, sizeof packet.bytes));
    if (!message_parse(&message, &packet, &error))
        return;
    take_task(&message, counts);
    if (message_get_record(&message, &kind_tasks, &sample, &error) && record_check(&sample, &error))
        fuzz_check_record(&sample);
    if (notice_unpack(&notice, &message, &error))
        REQUIRE(notice.job >= 0, "a notice has no job");
}

static void take_json(struct piece piece)
{
    struct sample_parser *parser = sample_parser_open(MINUTE_MS);
    char *text = fuzz_copy(piece);
    struct record sample;
    struct error error;

    if (sample_parse(parser, text, piece.length, &sample, &error))
        fuzz_check_record(&sample);
    free(text);
    sample_parser_close(parser);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct piece rest = {(const char *)data, size};
    struct task_counts counts = {0};
    struct record sample;

    for (struct piece piece; fuzz_split(&rest, "\n", &piece);) {
        take_packet(piece, &counts);
        take_json(piece);
    }
    task_counts_take(&counts, &sample);
    sample.at = FUZZ_NOW;
    fuzz_check_record(&sample);
    return 0;
}
