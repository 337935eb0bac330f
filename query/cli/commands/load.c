/* gridlog load: loads files of raw lines into the store. */
#include <inttypes.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "lib/base/log.h"
#include "lib/base/number.h"
#include "lib/store/read/kept_files.h"
#include "lib/store/write/loader.h"
#include "query/cli/input.h"
#include "query/cli/journalctl.h"
#include "query/cli/progress.h"
#include "query/cli/row_filling.h"
#include "query/cli/table.h"

#define LOGGED_REJECTS 10

static const struct flag flags[] = {
    {.name = "rulebase", .value = "FILE", .help = "a liblognorm rulebase, for the built-in one"},
    {0},
};

struct load {
    const char *db;
    struct store *store; /* opened for the first batch, so that a wrong file makes no store */
    struct loader *loader;
    struct progress progress;
    int64_t lines;
    int64_t logged;
    bool has_read;
    bool store_failed;
    struct error first_fault; /* of a file; empty until there is one */
};

static bool commit(struct load *load, bool is_last, struct error *error)
{
    if (load->store == NULL)
        load->store = store_open(load->db, STORE_WRITE, error);
    load->store_failed = load->store == NULL || !(is_last ? loader_commit : loader_commit_behind)(
                                                    load->loader, load->store, NULL, error);
    if (load->store_failed)
        error->code = ERROR_STORE_FAILED;
    return !load->store_failed;
}

static void log_reject(struct load *load, const char *name, int64_t number, const char *reason)
{
    if (load->logged++ > LOGGED_REJECTS)
        return;
    progress_clear(&load->progress);
    if (load->logged <= LOGGED_REJECTS)
        log_say("%s:%" PRId64 ": set aside: %s", name, number, reason);
    else
        log_say("more lines are set aside; the store's table 'rejects' has their reasons");
}

/* What a file is, by its first bytes, if that explains why it has no gridlog line. */
static const char *recognize(const char *start, size_t length)
{
    static const char *const marks[][2] = {
        {"\xff\xfe", "; it is UTF-16, so save it as UTF-8"},
        {"\xfe\xff", "; it is UTF-16, so save it as UTF-8"},
        {"\xfd"
         "7zXZ",
         "; unpack it with xz -dc"},
        {"\x28\xb5\x2f\xfd", "; unpack it with zstd -dc"},
        {"BZh", "; unpack it with bzip2 -dc"},
        {"LPKSHHRH", "; read it with journalctl --file"},
        {"JobID", "; sacct's output is for 'gridlog import'"},
    };

    for (size_t i = 0; i < COUNT_OF(marks); i++) {
        if (length >= strlen(marks[i][0]) && memcmp(start, marks[i][0], strlen(marks[i][0])) == 0)
            return marks[i][1];
    }
    return "";
}

/* Lines are read past the loader's limit, for JSON's sake. A power cut's zeros do not count. */
static enum loader_verdict add_line(struct load *load, struct raw_line line, const char *name,
                                    struct error *reason)
{
    const char *zero =
        line.length > LOADER_MAX_RAW_BYTES ? memrchr(line.bytes, '\0', line.length) : NULL;

    if (zero != NULL && zero > line.bytes && zero[-1] == '\0')
        line = (struct raw_line){zero + 1, line.length - (size_t)(zero + 1 - line.bytes)};
    return loader_add(load->loader, line.bytes,
                      (size_t)number_min((int64_t)line.length, LOADER_MAX_RAW_BYTES + 1), name,
                      reason);
}

static bool load_lines(struct load *load, struct input *input, struct error *error)
{
    const char *name = input_name(input);
    const char *hint = "";
    int64_t verdicts[LOADER_FOREIGN + 1] = {0};
    int64_t number = 0;
    struct journalctl journal = {0};
    struct raw_line line;

    while ((line.bytes = input_next(input, JOURNALCTL_MAX_LINE_BYTES, &line.length)) != NULL) {
        if (++number == 1)
            hint = recognize(line.bytes, line.length);

        const enum loader_verdict verdict =
            journalctl_unwrap(&journal, &line) ? add_line(load, line, name, error) : LOADER_BLANK;
        verdicts[verdict]++;
        if (verdict == LOADER_MALFORMED || verdict == LOADER_FOREIGN)
            log_reject(load, name, number, error->message);
        if (++load->lines % 1024 == 0)
            progress_update(&load->progress, name, load->lines, input_position(input),
                            input_size(input));
        if (loader_is_full(load->loader) && !commit(load, false, error))
            return false;
    }
    if (journal.omitted > 0) {
        progress_clear(&load->progress);
        log_say("%s: journalctl left out %" PRId64
                " of the messages as too long; run it with --all",
                name, journal.omitted);
    }
    return (verdicts[LOADER_FOREIGN] == 0 && !journal.has_entries) ||
           verdicts[LOADER_TAKEN] + verdicts[LOADER_MALFORMED] > 0 ||
           error_set(error, "%s has no gridlog line%s", name, hint);
}

static bool load_file(struct load *load, const char *path, struct error *error)
{
    struct input *input = input_open(path, error);
    struct error fault;

    if (input == NULL)
        return false;

    const bool loaded = load_lines(load, input, error);
    if (input_close(input, &fault) || load->store_failed)
        return loaded;
    *error = fault;
    return false;
}

/* A file that fails keeps none of the others from being loaded. */
static void try_file(struct load *load, const char *path, struct error *error)
{
    if (load->store_failed)
        return;
    if (load_file(load, path, error))
        load->has_read = true;
    else if (load->first_fault.message[0] == '\0')
        load->first_fault = *error;
    else if (!load->store_failed)
        log_say("%s", error->message);
}

static bool is_operand(const struct invocation *invocation, const char *path)
{
    for (size_t i = 0; i < invocation->operand_count; i++) {
        if (input_is_same_file(invocation->operands[i], path))
            return true;
    }
    return false;
}

/* The archive brings its kept files with it, since a store without them would look whole. */
static json_object *load_files(struct load *load, const struct invocation *invocation,
                               struct error *error)
{
    const char *archive = invocation->config.archive;
    kept_files kept = is_operand(invocation, archive) ? kept_files_list(archive) : (kept_files){0};

    for (size_t i = 0; i < kept.count; i++) {
        if (!is_operand(invocation, kept.items[i].path))
            try_file(load, kept.items[i].path, error);
    }
    kept_files_free(&kept);
    for (size_t i = 0; i < invocation->operand_count; i++)
        try_file(load, invocation->operands[i], error);
    progress_clear(&load->progress);
    if (load->store_failed ||
        ((load->has_read || loader_is_pending(load->loader)) && !commit(load, true, error)))
        return NULL;

    const struct loader_counts counts = loader_counts(load->loader);
    json_object *reply = reply_new();
    reply_put(reply, "loaded", reply_number(counts.loaded));
    reply_put(reply, "repeated", reply_number(counts.repeated));
    reply_put(reply, "rejected", reply_number(counts.rejected));
    if (counts.refused > 0)
        log_say("the database refuses %" PRId64 " lines; its table 'rejects' has the reasons",
                counts.refused);
    return *load->first_fault.message != '\0' ? reply_fail(reply, &load->first_fault) : reply;
}

static json_object *run(struct invocation *invocation, struct error *error)
{
    struct load load = {
        .db = invocation->db,
        .loader = loader_open(request_text(&invocation->request, "rulebase"), error),
        .progress = progress_begin("lines"),
    };
    const bool is_ready =
        load.loader != NULL &&
        loader_check_senders(load.loader, &invocation->config, SENDERS_OPTIONAL, error);
    json_object *reply = is_ready ? load_files(&load, invocation, error) : NULL;

    loader_close(load.loader);
    store_close(load.store);
    if (load.store != NULL && !load.store_failed)
        row_filling_run(invocation, RENEW_FOR_A_SECOND);
    return reply;
}

static void show(json_object *reply, enum format format)
{
    static const struct table_column columns[] = {
        {.key = "loaded"}, {.key = "repeated"}, {.key = "rejected"}};

    if (format == FORMAT_TABLE)
        printf("Lines: %s loaded, %s already there, %s set aside.\n",
               reply_get_text(reply, "loaded"), reply_get_text(reply, "repeated"),
               reply_get_text(reply, "rejected"));
    else
        table_print_object(format, reply, columns, COUNT_OF(columns));
}

const struct command command_load = {
    .name = "load",
    .summary = "Load raw lines: an archive, journalctl's output, or - for standard input",
    .flags = flags,
    .operand = "FILE",
    .takes_many = true,
    .settings = "senders store.archive",
    .run = run,
    .show = show,
};
