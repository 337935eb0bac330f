/*
 * Raw lines or journalctl's output, through the loader into a store, and every read of that store.
 * No line may make a commit or a read fail, since it would do so for good.
 *
 * So that seeds need not follow the field tables, "+KIND key=value ..." stands for a whole line,
 * in which `*` gives every other number. "?ID" asks for that job.
 */
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "lib/analysis/usage/applications.h"
#include "lib/base/hostlist.h"
#include "lib/config/config.h"
#include "lib/record/line.h"
#include "lib/store/write/loader.h"
#include "lib/store/write/names.h"
#include "query/api/reads.h"
#include "query/cli/journalctl.h"
#include "tests/fuzz/fuzz.h"

/* A longer list is within the limits, and only slow. */
#define MOST_HOSTS 300

static const char *find_value(const char *shorthand, const char *key)
{
    for (const char *blank = strchr(shorthand, ' '); blank != NULL;
         blank = strchr(blank + 1, ' ')) {
        if (strncmp(blank + 1, key, strlen(key)) == 0 && blank[1 + strlen(key)] == '=')
            return blank + 2 + strlen(key);
    }
    return NULL;
}

static void print_pair(FILE *out, const char *shorthand, const char *key, const char *preset)
{
    const char *value = find_value(shorthand, key);

    value = value != NULL ? value : preset;
    fprintf(out, " %s=%.*s", key, (int)strcspn(value, " "), value);
}

static void print_fields(FILE *out, const char *shorthand, const struct kind *kind)
{
    const char *others = find_value(shorthand, "*");
    const int64_t number = others != NULL ? strtoll(others, NULL, 10) : -1;

    for (const struct field *field = kind->fields; field < kind->fields + kind->field_count;
         field++) {
        char preset[NUMBER_TEXT_SIZE] = "-";

        if (number >= 0 && !field->is_text)
            number_format(preset, number_min(number, field->limit), field->decimals);
        print_pair(out, shorthand, field->name, preset);
    }
}

static struct piece expand(const char *shorthand, int number)
{
    char seq[NUMBER_TEXT_SIZE];
    char name[32];
    char *line;
    size_t length;
    FILE *out = memory_check(open_memstream(&line, &length));

    snprintf(name, sizeof name, "%.*s", (int)strcspn(shorthand, " "), shorthand);
    number_format(seq, number, 0);
    fprintf(out, "%s 10.0.0.1\t<134>1 v=1 kind=%s",
            number % 2 ? "2026-09-21T14:14:00.1+00:00" : "2026-09-21T14:15:00Z", name);
    print_pair(out, shorthand, "cluster", "alpha");
    print_pair(out, shorthand, "host", "n1");
    print_pair(out, shorthand, "stream", "00000000000000a1");
    print_pair(out, shorthand, "seq", seq);
    print_pair(out, shorthand, "at", "1790000040000");
    print_pair(out, shorthand, "span", "60000");
    if (kind_find(name) != NULL)
        print_fields(out, shorthand, kind_find(name));
    fputs(" end", out);
    fclose(out);
    return (struct piece){line, length};
}

static bool has_many_hosts(struct piece line)
{
    char *text = fuzz_copy(line);
    char list[LINE_SIZE];
    struct error error;
    bool has_many = false;

    for (char *rest = text, *word; (word = strsep(&rest, " ")) != NULL;) {
        const char *value = strchr(word, '=');

        has_many |= value != NULL && line_decode_text(list, sizeof list, value + 1) &&
                    hostlist_count(list, &error) > MOST_HOSTS;
    }
    free(text);
    return has_many;
}

static bool add_line(struct loader *loader, struct journalctl *journal, struct piece raw,
                     int number)
{
    char *text = fuzz_copy(raw);
    const struct piece line = *text == '+' ? expand(text + 1, number) : raw;
    struct raw_line message = {line.bytes, line.length};
    const bool is_message = journalctl_unwrap(journal, &message);
    struct error reason;
    const bool is_taken =
        is_message && !has_many_hosts(line) &&
        loader_add(loader, message.bytes, message.length, "fuzz", &reason) == LOADER_TAKEN;

    if (*text == '+')
        free((char *)line.bytes);
    free(text);
    return is_taken;
}

static void ask(struct store *store, const char *job, int64_t now)
{
    static read_function *const reads[] = {read_stats,  read_series, read_nodes, read_usage,
                                           read_jobs,   read_job,    read_waste, read_hosts,
                                           read_doctor, read_top};
    static struct config config;
    struct parameter parameters[] = {
        {"start", "now-10m"},       {"end", "now"},   {"bucket", "5m"}, {"metric", "cpu_busy_pct"},
        {"metric", "net_rx_bytes"}, {"operand", job}, {"wait", job},
    };
    const struct request request = {
        .parameters = {parameters, COUNT_OF(parameters), 0},
        .now = now,
        .configured_cluster = "alpha",
        .thresholds = &config.findings,
        .applications = applications_open("/dev/null"),
    };
    struct error error;

    REQUIRE(config_read(&config, "/dev/null", &error), error.message);
    for (size_t i = 0; i < COUNT_OF(reads); i++) {
        json_object_put(reads[i](store, &request, &error));
        REQUIRE(store_check(store, &error), error.message);
    }
    applications_close(request.applications);
}

/* Making a store takes far longer than emptying one. An empty file, read, gives one in memory. */
static struct store *empty_store(void)
{
    static struct store *store;
    static char *wipe;
    struct error error;

    if (store == NULL) {
        char *path = memory_printf("%s/empty.db", fuzz_fresh_folder());

        close(creat(path, 0600));
        store = store_open(path, STORE_READ, &error);
        REQUIRE(store != NULL, error.message);
        free(path);

        struct db_rows *rows = db_query(store->db,
                                        "SELECT group_concat('DELETE FROM ' || name, ';')"
                                        " FROM sqlite_master WHERE type = 'table'",
                                        WITH_NOTHING);
        REQUIRE(db_next(rows), "the store has no table");
        wipe = memory_copy_text(db_text(rows, 0));
        db_stop(rows);
    }
    db_script(store->db, wipe);
    store_forget_hosts(store);
    return store;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    static struct loader *loader;
    struct piece rest = {(const char *)data, size};
    struct store *store = empty_store();
    struct piece job = {"7", 1};
    struct journalctl journal = {0};
    struct error error;
    int taken = 0;

    if (loader == NULL)
        loader = memory_check(loader_open(NULL, &error));
    for (struct piece line; fuzz_split(&rest, "\n", &line);) {
        if (line.length > 0 && *line.bytes == '?')
            job = (struct piece){line.bytes + 1, line.length - 1};
        else if (line.length > 0)
            taken += add_line(loader, &journal, line, taken + 1);
        else
            REQUIRE(loader_commit(loader, store, NULL, &error), error.message);
    }
    REQUIRE(loader_commit(loader, store, NULL, &error), error.message);

    char *id = fuzz_copy(job);
    ask(store, id, size % 4 > 0 ? FUZZ_NOW + 2 * MINUTE_MS : TIME_MAX_MS - DAY_MS);
    free(id);
    return 0;
}
