/*
 * The input as a file of addresses and as the journal of `gridlog notify`, and each of its lines as
 * a threshold by queue, a list of recipients, and a job's name in a mail.
 */
#include <stdlib.h>

#include "query/notify/address_map.h"
#include "query/notify/journal.h"
#include "query/notify/message.h"
#include "tests/fuzz/fuzz.h"

static void try_files(const uint8_t *data, size_t size)
{
    const char *folder = fuzz_fresh_folder();
    char *path = memory_printf("%s/input", folder);
    FILE *file = fopen(path, "we");
    struct address_map map = {0};
    request_words addresses = {0};
    struct error error;

    REQUIRE(file != NULL && fwrite(data, 1, size, file) == size && fclose(file) == 0, path);
    if (address_map_read(&map, path, &error)) {
        for (size_t i = 0; i < map.lists.count; i++)
            REQUIRE(message_read_addresses(map.lists.items[i], &addresses, &error), error.message);
    }

    struct journal *journal = journal_open(folder, "input", JOURNAL_READ_ONLY, FUZZ_NOW, &error);
    REQUIRE(journal == NULL || journal_close(journal, &error), error.message);
    request_free_words(&addresses);
    address_map_free(&map);
    free(path);
}

static size_t count_lines(const char *text, const char *end)
{
    size_t count = 0;

    for (; text < end; text++)
        count += *text == '\n' && text[1] != ' ';
    return count;
}

static void try_mail(const char *text)
{
    const struct notify_config config = {.from = "", .help = ""};
    struct document *body = document_open();
    request_words to = {0};
    struct error error;

    if (message_read_addresses(text, &to, &error) && to.count > 0)
        REQUIRE(strchr("-|/", *to.items[0]) == NULL, to.items[0]);
    document_add(body, BLOCK_TITLE, "%s", text);
    document_cell(body, CELL_STARTS_ROW, "%s", document_excerpt(text, 80).text);
    document_cell(body, 0, "%s", text);

    char *message = message_write(&config, &to, text, body);
    REQUIRE(strstr(body->html, "<script") == NULL && strchr(message, '\r') == NULL, message);
    REQUIRE(count_lines(message, strstr(message, "\n\n")) == 5U + (to.count > 0), message);
    free(message);
    request_free_words(&to);
    document_close(body);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct piece rest = {(const char *)data, size};

    try_files(data, size);
    for (struct piece line; fuzz_split(&rest, "\n", &line);) {
        char *text = fuzz_copy(line);
        const char *setting;
        struct error error;

        if (config_parse_seconds_by_queue(&setting, text, &error))
            REQUIRE(!(by_queue_seconds(setting, (struct queue){"a", "b"}) <
                      by_queue_least_seconds(setting)),
                    text);
        try_mail(text);
        free(text);
    }
    return 0;
}
