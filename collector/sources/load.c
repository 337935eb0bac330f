/* Load averages and the number of threads. */
#include "collector/sampler/source.h"

#define PATH "/proc/loadavg"

struct load {
    struct kept_file file; /* first, for source_close_file */
    int64_t hundredths[3];
    int64_t running;
    int64_t threads;
};

/* 0.21 0.37 0.39 1/719 19737 */
static bool parse(struct load *load, const char *text)
{
    for (size_t i = 0; i < COUNT_OF(load->hundredths); i++) {
        const int64_t whole = scan_number(&text);

        if (!scan_prefix(&text, "."))
            return false;
        load->hundredths[i] = amount_add(amount_times(whole, 100), scan_number(&text));
    }
    load->running = scan_number(&text);
    load->threads = scan_prefix(&text, "/") ? scan_number(&text) : ABSENT;
    return load->threads != ABSENT;
}

static bool read_load(void *state, struct reader *reader, struct sample *sample,
                      struct error *error)
{
    struct load *load = state;
    const char *text = reader_read_piece(reader, &load->file, PATH, error);

    if (text == NULL)
        return false;
    if (!parse(load, text))
        return reader_reject(reader, PATH, "three averages and a count of threads", error);
    record_set(&sample->node, NODE_LOAD1, load->hundredths[0]);
    record_set(&sample->node, NODE_LOAD5, load->hundredths[1]);
    record_set(&sample->node, NODE_LOAD15, load->hundredths[2]);
    record_set(&sample->node, NODE_THREADS_RUNNING, amount_less(load->running, 1));
    record_set(&sample->node, NODE_THREADS, load->threads);
    return true;
}

static void show_load(const void *state)
{
    static const int minutes[] = {1, 5, 15};
    const struct load *load = state;

    for (size_t i = 0; i < COUNT_OF(minutes); i++) {
        char average[NUMBER_TEXT_SIZE] = "";

        if (load->hundredths[i] != ABSENT)
            number_format(average, load->hundredths[i], 2);
        source_show_text(average, "load.load%d", minutes[i]);
    }
    source_show(load->running, "load.threads_running");
    source_show(load->threads, "load.threads");
}

const struct source source_load = {
    .name = "load",
    .state_size = sizeof(struct load),
    .read = read_load,
    .show = show_load,
    .close = source_close_file,
};
