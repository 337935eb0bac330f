/*
 * What people type: the input as a config, as applications and as senders' addresses, and each of
 * its lines as every smaller kind of text.
 */
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "lib/analysis/usage/applications.h"
#include "lib/base/address.h"
#include "lib/base/hostlist.h"
#include "lib/base/ini.h"
#include "lib/base/text.h"
#include "lib/base/times.h"
#include "lib/config/config.h"
#include "lib/record/arrival.h"
#include "lib/record/kinds/node.h"
#include "lib/record/launchers.h"
#include "lib/record/line.h"
#include "lib/record/senders.h"
#include "lib/sacct/array.h"
#include "lib/sacct/tres.h"
#include "tests/fuzz/fuzz.h"

#define MOST_ITEMS 500

typedef VECTOR(char *) names;

/* Each line is also tried as the header of a line in the archive. */
static void try_senders(const char *path, struct piece rest)
{
    const struct config config = {
        .sender_addresses = path, .relays = "relay[1-2]", .controllers = "alpha:ctl"};
    struct record record;
    struct error error;

    record_init(&record, &kind_node);
    record.cluster = "alpha";
    record.host = "n1";

    struct senders *senders = senders_open(&config, SENDERS_REQUIRED, &error);
    for (struct piece line; fuzz_split(&rest, "\n", &line);) {
        REQUIRE(arrival_read(line.bytes, line.length) <= TIME_MAX_MS, "a time of arrival");
        if (senders != NULL && senders_check(senders, line.bytes, line.length, &record, &error))
            REQUIRE(line.length > 0, "a line with no sender passes");
    }
    senders_close(senders);
}

/* Each line is also tried as a command, and with | between its words as a command line. */
static void try_applications(const char *path, struct piece rest)
{
    struct applications *applications = applications_open(path);

    for (struct piece line; fuzz_split(&rest, "\n", &line);) {
        char *text = fuzz_copy(line);
        char *words[16];
        char name[COMMAND_NAME_MAX + 1];
        size_t count = 0;

        REQUIRE(applications_mean(applications, text, text), text);
        for (char *more = text; more != NULL && count < COUNT_OF(words);)
            words[count++] = strsep(&more, "|");
        launchers_name_program(words, count, name);
        REQUIRE(strchr(name, '/') == NULL, name);
        if (applications_name(applications, name) == name)
            REQUIRE(!launchers_include(name), name);
        free(text);
    }
    applications_close(applications);
}

static bool check_entry(void *last_line, const struct ini_entry *entry, struct error *error)
{
    (void)error;
    REQUIRE(entry->line > *(int *)last_line, "the order of lines");
    REQUIRE(*entry->key != '\0' && strpbrk(entry->key, "=:\r\n") == NULL, entry->key);
    REQUIRE(strpbrk(entry->section, "]\r\n") == NULL, entry->section);
    REQUIRE(strpbrk(entry->value, "\r\n") == NULL, entry->value);
    *(int *)last_line = entry->line;
    return true;
}

static void count_fault(void *count, const char *message)
{
    REQUIRE(*message != '\0', "a fault without a message");
    ++*(size_t *)count;
}

static void try_config(const char *path)
{
    FILE *file = fopen(path, "re");
    struct config config;
    struct error error;
    size_t faults = 0;
    int last_line = 0;
    const bool is_well_formed =
        ini_read(file, path, &(struct ini_handlers){.take = check_entry}, &last_line, &error);

    fclose(file);
    if (!config_read(&config, path, &error))
        return;
    config_visit_faults(&config, count_fault, &faults);
    REQUIRE(faults == config.fault_count && (is_well_formed || faults > 0), "the faults");
    REQUIRE(config.epoch_ms >= SECOND_MS && config.epoch_ms <= HOUR_MS, "the epoch");
    REQUIRE(config.keep_samples_ms >= DAY_MS && strlen(config.db) < CONFIG_TEXT_SIZE, "[store]");

    const bool suits_all = config_require(
        &config, "grid collector slurm ship tls senders store serve access report findings notify",
        &error);
    REQUIRE(suits_all == (faults == 0), "a fault that would stop no program");
}

static void try_files(const uint8_t *data, size_t size)
{
    const int fd = memfd_create("gridlog.conf", 0);
    char *path = memory_printf("/proc/self/fd/%d", fd);

    REQUIRE(write(fd, data, size) == (ssize_t)size, path);
    try_config(path);
    try_senders(path, (struct piece){(const char *)data, size});
    try_applications(path, (struct piece){(const char *)data, size});
    close(fd);
    free(path);
}

static void try_times(const char *text)
{
    char written[TIME_TEXT_SIZE];
    struct error error;
    int64_t ms;
    int64_t again;

    if (time_parse_from(text, FUZZ_NOW, &ms, &error)) {
        time_format_local(written, ms);
        time_format_utc(written, ms);
        REQUIRE(time_parse(written, &again, &error) && again == ms - ms % SECOND_MS, text);
    }
    if (duration_parse(text, &ms, &error)) {
        duration_describe(written, ms);
        duration_format(written, ms);
        REQUIRE(duration_parse(written, &again, &error) && again == ms, text);
    }
    for (int decimals = 0; decimals <= 3; decimals++) {
        if (!number_parse(text, decimals, &ms))
            continue;
        number_format(written, ms, decimals);
        REQUIRE(number_parse(written, decimals, &again) && again == ms, text);
    }
}

static void add_name(void *context, const char *name)
{
    VECTOR_PUSH((names *)context, memory_copy_text(name));
}

static int compare_names(const void *left, const void *right)
{
    return strcmp(*(char *const *)left, *(char *const *)right);
}

static void require_among(void *context, const char *name)
{
    const names *all = context;

    REQUIRE(bsearch(&name, all->items, all->count, sizeof name, compare_names) != NULL, name);
}

static void try_hostlist(const char *text)
{
    struct error error;
    const int64_t count = hostlist_count(text, &error);
    names all = {0};
    names again = {0};

    if (count <= 0 || count > MOST_ITEMS)
        return;
    REQUIRE(hostlist_expand(text, add_name, &all, &error) && (int64_t)all.count == count, text);

    char *list = hostlist_compress((const char **)all.items, all.count);
    VECTOR_SORT(&all, compare_names);
    REQUIRE(hostlist_expand(list, add_name, &again, &error), list);
    VECTOR_SORT(&again, compare_names);
    for (size_t i = 0; i < again.count; i++)
        require_among(&all, again.items[i]);
    for (size_t i = 0; i < all.count; i++)
        require_among(&again, all.items[i]);
    while (all.count > 0)
        free(all.items[--all.count]);
    while (again.count > 0)
        free(again.items[--again.count]);
    free(all.items);
    free(again.items);
    free(list);
}

static void count_down(void *context, int64_t task)
{
    (void)task;
    --*(int64_t *)context;
}

static void try_slurms(const char *text)
{
    int64_t least;
    int64_t count = array_count_tasks(text, &least);
    struct tres tres;

    if (count != ABSENT && count <= MOST_ITEMS) {
        array_visit_tasks(text, count_down, &count);
        REQUIRE(count == 0, text);
    }
    if (tres_parse(text, &tres))
        REQUIRE(tres.gpus >= 0 || *text == '\0', text);
}

static void try_escapes(const char *text)
{
    char word[LINE_SIZE];
    char decoded[LINE_SIZE];

    if (line_encode_text(word, sizeof word, text) > 0)
        REQUIRE(strpbrk(word, " =\"\n") == NULL &&
                    line_decode_text(decoded, sizeof decoded, word) && strcmp(decoded, text) == 0,
                word);
    if (line_decode_text(decoded, 16, text))
        REQUIRE(strlen(decoded) < 16, text);
    REQUIRE(text_escape(word, 64, text, TEXT_FOR_TERMINAL) < 64 && strchr(word, '\x1b') == NULL,
            word);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct piece rest = {(const char *)data, size};
    struct address address;
    struct error error;

    try_files(data, size);
    for (struct piece line; fuzz_split(&rest, "\n", &line);) {
        char *text = fuzz_copy(line);

        try_times(text);
        try_hostlist(text);
        try_slurms(text);
        try_escapes(text);
        if (address_parse(&address, text, &error))
            REQUIRE(*address.host != '\0' && *address.port != '\0', text);
        free(text);
    }
    return 0;
}
