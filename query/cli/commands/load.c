#include <inttypes.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "lib/base/log.h"
#include "lib/store/read/kept_files.h"
#include "lib/store/write/loader.h"
#include "query/cli/input.h"
#include "query/cli/progress.h"
#include "query/cli/table.h"

#define TOLD_REJECTS 10

static const struct flag flags[] = {
    {.name = "rulebase", .value = "FILE", .help = "a liblognorm rulebase, for the built-in one"},
    {0},
};

struct loading {
    const char *db;
    struct store *store; /* opened for the first batch, so that a wrong file makes no store */
    struct loader *loader;
    struct progress progress;
    int64_t lines;
    int64_t told;
    bool has_read;
    bool store_failed;
    struct error first_fault; /* of a file; empty until there is one */
};

static bool commit(struct loading *loading, bool is_last, struct error *error)
{
    if (loading->store == NULL)
        loading->store = store_open(loading->db, STORE_WRITE, error);
    loading->store_failed =
        loading->store == NULL ||
        !(is_last ? loader_commit(loading->loader, loading->store, NULL, error)
                  : loader_commit_behind(loading->loader, loading->store, error));
    if (loading->store_failed)
        error->code = ERROR_STORE_FAILED;
    return !loading->store_failed;
}

static void tell(struct loading *loading, const char *name, int64_t number, const char *reason)
{
    if (loading->told++ > TOLD_REJECTS)
        return;
    progress_clear(&loading->progress);
    if (loading->told <= TOLD_REJECTS)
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

static bool load_lines(struct loading *loading, struct input *input, struct error *error)
{
    const char *name = input_name(input);
    const char *hint = "";
    int64_t verdicts[LOADER_FOREIGN + 1] = {0};
    int64_t number = 0;
    size_t length;

    for (const char *line; (line = input_next(input, LOADER_MAX_RAW_BYTES, &length)) != NULL;) {
        const enum loader_verdict verdict = loader_add(loading->loader, line, length, name, error);

        if (++number == 1)
            hint = recognize(line, length);
        verdicts[verdict]++;
        if (verdict == LOADER_MALFORMED || verdict == LOADER_FOREIGN)
            tell(loading, name, number, error->message);
        if (++loading->lines % 1024 == 0)
            progress_update(&loading->progress, name, loading->lines, input_position(input),
                            input_size(input));
        if (loader_is_full(loading->loader) && !commit(loading, false, error))
            return false;
    }
    return verdicts[LOADER_FOREIGN] == 0 ||
           verdicts[LOADER_TAKEN] + verdicts[LOADER_MALFORMED] > 0 ||
           error_set(error, "%s has no gridlog line%s", name, hint);
}

static bool load_file(struct loading *loading, const char *path, struct error *error)
{
    struct input *input = input_open(path, error);
    struct error fault;

    if (input == NULL)
        return false;

    const bool loaded = load_lines(loading, input, error);
    if (input_close(input, &fault) || loading->store_failed)
        return loaded;
    *error = fault;
    return false;
}

/* A file that fails keeps none of the others from being loaded. */
static void try_file(struct loading *loading, const char *path, struct error *error)
{
    if (loading->store_failed)
        return;
    if (load_file(loading, path, error))
        loading->has_read = true;
    else if (loading->first_fault.message[0] == '\0')
        loading->first_fault = *error;
    else if (!loading->store_failed)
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
static json_object *load_files(struct loading *loading, const struct invocation *invocation,
                               struct error *error)
{
    const char *archive = invocation->config.archive;
    kept_files kept = is_operand(invocation, archive) ? kept_files_list(archive) : (kept_files){0};

    for (size_t i = 0; i < kept.count; i++) {
        if (!is_operand(invocation, kept.items[i].path))
            try_file(loading, kept.items[i].path, error);
    }
    kept_files_free(&kept);
    for (size_t i = 0; i < invocation->operand_count; i++)
        try_file(loading, invocation->operands[i], error);
    progress_clear(&loading->progress);
    if (loading->store_failed || ((loading->has_read || loader_is_pending(loading->loader)) &&
                                  !commit(loading, true, error)))
        return NULL;

    const struct loader_counts counts = loader_counts(loading->loader);
    json_object *reply = reply_new();
    reply_put(reply, "loaded", reply_number(counts.loaded));
    reply_put(reply, "repeated", reply_number(counts.repeated));
    reply_put(reply, "rejected", reply_number(counts.rejected));
    if (counts.refused > 0)
        log_say("the database refuses %" PRId64 " lines; its table 'rejects' has the reasons",
                counts.refused);
    return *loading->first_fault.message != '\0' ? reply_fail(reply, &loading->first_fault) : reply;
}

static json_object *run(struct invocation *invocation, struct error *error)
{
    struct loading loading = {
        .db = invocation->db,
        .loader = loader_open(request_text(&invocation->request, "rulebase"), error),
        .progress = progress_begin("lines"),
    };
    const bool is_ready =
        loading.loader != NULL &&
        loader_check_senders(loading.loader, &invocation->config, SENDERS_OPTIONAL, error);
    json_object *reply = is_ready ? load_files(&loading, invocation, error) : NULL;

    loader_close(loading.loader);
    store_close(loading.store);
    return reply;
}

static void show(json_object *reply, enum format format)
{
    static const struct sheet_column columns[] = {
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
