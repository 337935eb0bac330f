/*
 * Usage: fault-traffic HOST OUTPUT COPY LINES_PER_SECOND
 * Steady numbered lines through the collector's own producer, each of one finished task, and each
 * also written to the file COPY. A number on standard input adds a burst, and its end ends this.
 */
#include <poll.h>
#include <stdio.h>
#include <stdlib.h>

#include "lib/base/log.h"
#include "lib/output/producer.h"
#include "lib/record/kinds/tasks.h"
#include "lib/record/line.h"

#define PATIENCE_MS (60 * SECOND_MS)

struct traffic {
    struct producer *producer;
    FILE *copy;
    const char *host;
    int64_t wall_less_steady; /* so that no clock step gives two lines one time */
    int64_t at;
    int64_t count;
};

static void emit(struct traffic *traffic)
{
    struct record record;
    char line[LINE_SIZE];

    record_init(&record, &kind_tasks);
    record.cluster = "test";
    record.host = traffic->host;
    record.at = traffic->at =
        number_max(clock_steady_ms() + traffic->wall_less_steady, traffic->at + 1);
    for (int field = 0; field < (int)kind_tasks.field_count; field++) {
        if (kind_tasks.fields[field].need != FIELD_OPTIONAL)
            record_set(&record, field, 0);
    }
    record_set(&record, TASKS_COMPLETED, ++traffic->count);
    record_set(&record, TASKS_SINCE_LAST, 1);
    producer_put(traffic->producer, &record);
    if (line_format(line, &record) > 0)
        fprintf(traffic->copy, "%s\n", line);
}

static bool burst(struct traffic *traffic)
{
    char text[32];

    if (fgets(text, sizeof text, stdin) == NULL)
        return false;
    for (long left = strtol(text, NULL, 10); left > 0; left--) {
        emit(traffic);
        producer_drain(traffic->producer, PATIENCE_MS);
    }
    return true;
}

int main(int argc, char **argv)
{
    struct traffic traffic = {.wall_less_steady = clock_wall_ms() - clock_steady_ms()};
    struct error error = {.message = "wrong usage"};
    int64_t rate;

    if (argc != 5 || !number_parse(argv[4], 0, &rate) || rate < 1 ||
        (traffic.producer = producer_open(argv[2], &error)) == NULL ||
        (traffic.copy = fopen(argv[3], "we")) == NULL) {
        log_say("%s", error.message);
        return EXIT_FAILURE;
    }
    traffic.host = argv[1];
    setvbuf(stdin, NULL, _IONBF, 0);
    setvbuf(traffic.copy, NULL, _IOLBF, 0);

    struct pollfd orders = {.events = POLLIN};
    while (poll(&orders, 1, (int)(SECOND_MS / rate)) == 0 || burst(&traffic)) {
        emit(&traffic);
        producer_flush(traffic.producer);
    }

    /* Only a line shows the producer that rsyslog was started again. */
    emit(&traffic);
    const bool whole =
        producer_drain(traffic.producer, PATIENCE_MS) && producer_dropped(traffic.producer) == 0;
    producer_close(traffic.producer);
    return fclose(traffic.copy) == 0 && whole ? EXIT_SUCCESS : EXIT_FAILURE;
}
