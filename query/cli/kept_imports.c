#include "query/cli/kept_imports.h"

#include <dirent.h>
#include <errno.h>
#include <glob.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#include "lib/base/log.h"
#include "lib/record/kinds/attempt.h"
#include "lib/record/kinds/scheduler.h"
#include "lib/record/normalizer.h"
#include "lib/store/admin/imports.h"
#include "lib/store/write/loader.h"
#include "query/cli/import_archive.h"
#include "query/cli/input.h"
#include "query/cli/progress.h"

/* An undone import's file is hidden, so that neither the loader nor a shell's `*` finds it. */
#define KEPT_PREFIX "import-"
#define UNDONE_PREFIX ".undone-"

struct import_file {
    char *folder;
    char *path;
    char *undone_path; /* the same as `path`, once an undo has begun */
    uint64_t stream;
};

typedef VECTOR(struct import_file) import_files;
typedef VECTOR(struct record *) records;

/* The imports in the store, and their files. */
struct import_catalog {
    struct store *store;
    struct normalizer *normalizer;
    char *folder; /* where this store's imports are kept */
    import_files files;
    stored_imports stored;
};

/* The record lasts for the call. */
typedef void line_visitor(void *context, const struct record *record, const char *text,
                          size_t length);

/* Visits the file's sound lines that hold the mark. */
static bool visit_lines(const struct import_catalog *catalog, const char *path, const char *mark,
                        line_visitor *visit, void *context, struct error *error)
{
    struct progress progress = progress_begin("lines");
    struct input *input = input_open(path, error);
    int64_t lines = 0;
    size_t length;

    if (input == NULL)
        return false;
    for (const char *line; (line = input_next(input, LOADER_MAX_RAW_BYTES, &length)) != NULL;) {
        const char *start = memmem(line, length, mark, strlen(mark)) != NULL
                                ? loader_find_start(line, line + length)
                                : line + length;
        const size_t rest = (size_t)(line + length - start);
        struct record record;
        struct error ignored;

        if (rest > 0 && normalizer_read(catalog->normalizer, start, rest, &record, &ignored))
            visit(context, &record, start, rest);
        if (++lines % 1024 == 0)
            progress_update(&progress, path, lines, input_position(input), input_size(input));
    }
    progress_clear(&progress);
    return input_close(input, error);
}

static void keep_poll(void *context, const struct record *record, const char *text, size_t length)
{
    (void)text, (void)length;
    VECTOR_PUSH((records *)context, record_copy(record));
}

static bool read_polls(const struct import_catalog *catalog, const struct import_file *file,
                       records *polls, struct error *error)
{
    return visit_lines(catalog, file->path, " kind=poll ", keep_poll, polls, error);
}

static void free_records(records *list)
{
    for (size_t i = 0; i < list->count; i++)
        free(list->items[i]);
    free((void *)list->items);
}

/* Of PREFIX-TIME-STREAM.log.gz: what follows the prefix, and the stream. NULL for other names. */
static const char *parse_name(const char *name, uint64_t *stream)
{
    static const char ending[] = ".log.gz";
    const char *digits = strrchr(name, '-');
    char *end;

    if (strncmp(name, KEPT_PREFIX, strlen(KEPT_PREFIX)) != 0 &&
        strncmp(name, UNDONE_PREFIX, strlen(UNDONE_PREFIX)) != 0)
        return NULL;
    *stream = strtoull(digits + 1, &end, 16);
    return end == digits + 17 && strcmp(end, ending) == 0 ? strchr(name, '-') + 1 : NULL;
}

static void find_files(struct import_catalog *catalog, const char *folder)
{
    DIR *listing = opendir(folder);
    uint64_t stream;

    for (const struct dirent *entry; listing != NULL && (entry = readdir(listing)) != NULL;) {
        const char *rest = parse_name(entry->d_name, &stream);

        if (rest != NULL)
            VECTOR_PUSH(&catalog->files,
                        (struct import_file){
                            memory_copy_text(folder), memory_printf("%s/%s", folder, entry->d_name),
                            memory_printf("%s/" UNDONE_PREFIX "%s", folder, rest), stream});
    }
    if (listing != NULL)
        closedir(listing);
}

static bool is_hidden(const struct import_file *file)
{
    return strcmp(file->path, file->undone_path) == 0;
}

static const struct import_file *find_file(const struct import_catalog *catalog, uint64_t stream)
{
    const struct import_file *found = NULL;

    for (size_t i = 0; i < catalog->files.count; i++) {
        if (catalog->files.items[i].stream == stream && (found == NULL || is_hidden(found)))
            found = &catalog->files.items[i];
    }
    return found;
}

static const struct stored_import *find_stored(const struct import_catalog *catalog,
                                               uint64_t stream)
{
    for (size_t i = 0; i < catalog->stored.count; i++) {
        if (catalog->stored.items[i].stream == stream)
            return &catalog->stored.items[i];
    }
    return NULL;
}

/* Close it even if this fails. */
static bool open_catalog(struct import_catalog *catalog, const struct invocation *invocation,
                         enum store_mode mode, struct error *error)
{
    catalog->folder = import_archive_folder(invocation);
    if ((catalog->normalizer = normalizer_open(NULL, error)) == NULL ||
        (catalog->store = store_open(invocation->db, mode, error)) == NULL)
        return false;
    find_files(catalog, catalog->folder);
    imports_read(catalog->store, &catalog->stored);
    return store_check(catalog->store, error);
}

static void close_catalog(struct import_catalog *catalog)
{
    for (size_t i = 0; i < catalog->files.count; i++) {
        free(catalog->files.items[i].folder);
        free(catalog->files.items[i].path);
        free(catalog->files.items[i].undone_path);
    }
    free(catalog->files.items);
    free(catalog->stored.items);
    free(catalog->folder);
    store_close(catalog->store);
    normalizer_close(catalog->normalizer);
}

json_object *kept_imports_describe(const struct record *poll)
{
    json_object *cluster = reply_object();

    reply_put(cluster, "cluster", reply_text(poll != NULL ? poll->cluster : NULL));
    reply_put(cluster, "start_time", reply_time(poll != NULL ? poll->at - poll->span : ABSENT));
    reply_put(cluster, "end_time", reply_time(poll != NULL ? poll->at : ABSENT));
    return cluster;
}

static const char *name_state(const struct import_file *file, const struct stored_import *stored,
                              const records *polls)
{
    if (file == NULL)
        return "file_missing";
    if (stored == NULL)
        return "not_loaded";
    if (is_hidden(file))
        return "undo_interrupted";
    return polls->count > 0 && stored->lines < polls->items[polls->count - 1]->seq ? "partly_loaded"
                                                                                   : "loaded";
}

/* A row for each of its clusters, or one without a cluster. */
static void list_import(const struct import_catalog *catalog, uint64_t stream, json_object *rows)
{
    const struct import_file *file = find_file(catalog, stream);
    records polls = {0};
    struct error error;

    if (file != NULL && !read_polls(catalog, file, &polls, &error))
        log_say("%s", error.message);
    for (size_t i = 0; i == 0 || i < polls.count; i++) {
        const struct record *poll = i < polls.count ? polls.items[i] : NULL;
        json_object *row = reply_append(rows, kept_imports_describe(poll));

        reply_put(row, "records",
                  reply_number(poll != NULL ? record_get(poll, POLL_JOBS) : ABSENT));
        reply_put(row, "imported_at", reply_time(import_archive_time_of(stream)));
        reply_put(row, "state", reply_text(name_state(file, find_stored(catalog, stream), &polls)));
        reply_put(row, "kept", reply_text(file != NULL ? file->path : NULL));
    }
    free_records(&polls);
}

json_object *kept_imports_list(const struct invocation *invocation, struct error *error)
{
    struct import_catalog catalog = {0};
    json_object *reply = NULL;

    if (open_catalog(&catalog, invocation, STORE_READ, error)) {
        json_object *rows = reply_put(reply = reply_new(), "imports", reply_array());

        for (size_t i = 0; i < catalog.stored.count; i++)
            list_import(&catalog, catalog.stored.items[i].stream, rows);
        for (size_t i = 0; i < catalog.files.count; i++) {
            const struct import_file *file = &catalog.files.items[i];

            if (!is_hidden(file) && find_stored(&catalog, file->stream) == NULL)
                list_import(&catalog, file->stream, rows);
        }
    }
    close_catalog(&catalog);
    return reply;
}

struct undo_plan {
    struct import_catalog catalog;
    const struct import_file *file;
    records polls;
    int64_t since;                    /* the earliest time that its dump covers */
    VECTOR(const char *) other_paths; /* of the imports that it may have overlapped */
    FILE *sacct_lines;                /* from the archive, if they are needed */
};

static bool choose_file(struct undo_plan *plan, const char *name, struct error *error)
{
    struct import_catalog *catalog = &plan->catalog;
    const char *slash = strrchr(name, '/');
    uint64_t stream;

    if (parse_name(slash != NULL ? slash + 1 : name, &stream) == NULL)
        return request_refuse(error,
                              "--undo: %s is not the file that an import kept; "
                              "'gridlog import --list' names those",
                              name);

    /* A file elsewhere that this store lacks is another store's. */
    if (find_stored(catalog, stream) != NULL) {
        char *folder = slash != NULL ? memory_printf("%.*s", (int)(slash - name), name)
                                     : memory_copy_text(".");

        find_files(catalog, folder);
        free(folder);
    }
    plan->file = find_file(catalog, stream);
    return plan->file != NULL || request_refuse(error,
                                                "--undo: %s is missing, or is not of this store; "
                                                "'gridlog import --list' names its imports",
                                                name);
}

static bool read_own_file(struct undo_plan *plan, struct error *error)
{
    if (!read_polls(&plan->catalog, plan->file, &plan->polls, error))
        return false;
    plan->since = INT64_MAX;
    for (size_t i = 0; i < plan->polls.count; i++) {
        const struct record *poll = plan->polls.items[i];

        if (poll->stream != plan->file->stream)
            return error_set(error, "%s holds another import's lines; give it back its own name",
                             plan->file->path);
        plan->since = number_min(plan->since, poll->at - poll->span);
    }
    return plan->polls.count > 0 ||
           error_set(error, "%s lacks an import's last line; restore it from a backup",
                     plan->file->path);
}

static bool find_others(struct undo_plan *plan, bool is_forced, struct error *error)
{
    const struct import_catalog *catalog = &plan->catalog;

    for (size_t i = 0; i < catalog->stored.count; i++) {
        const struct stored_import *other = &catalog->stored.items[i];
        const struct import_file *file = find_file(catalog, other->stream);

        if (other->stream == plan->file->stream || other->dumped_at < plan->since)
            continue;
        if (file != NULL)
            VECTOR_PUSH(&plan->other_paths, file->path);
        else if (!is_forced)
            return error_set(error,
                             "another import may have stated the same jobs, and its file "
                             "%s/" KEPT_PREFIX "*-%016" PRIx64 ".log.gz is missing; put it back, "
                             "or give --force and then import its dump again",
                             catalog->folder, other->stream);
    }
    return true;
}

static void spool_line(void *context, const struct record *record, const char *text, size_t length)
{
    (void)record;
    fprintf(context, "%.*s\n", (int)length, text);
}

static bool fail_to_spool(struct error *error)
{
    return error_set(error, "cannot hold the poller's lines in a file in /tmp: %s",
                     strerror(errno));
}

/* The archive is searched beforehand, so that the loader does not wait for that. */
static bool search_archive(struct undo_plan *plan, const char *archive, struct error *error)
{
    if ((plan->sacct_lines = tmpfile()) == NULL)
        return fail_to_spool(error);

    char *pattern = memory_printf("%s*", archive);
    bool is_sound = true;
    glob_t found = {0};

    if (glob(pattern, 0, NULL, &found) != 0)
        log_say("there is no archive %s, so jobs that the poller took from accounting may now "
                "lack their ends; import a dump of them",
                archive);
    for (size_t i = 0; is_sound && i < found.gl_pathc; i++) {
        struct stat status;

        if (stat(found.gl_pathv[i], &status) != 0 || status.st_mtime * SECOND_MS >= plan->since)
            is_sound = visit_lines(&plan->catalog, found.gl_pathv[i], " source=" SOURCE_SACCT " ",
                                   spool_line, plan->sacct_lines, error);
    }
    globfree(&found);
    free(pattern);
    return is_sound &&
           ((fflush(plan->sacct_lines) == 0 && !ferror(plan->sacct_lines)) || fail_to_spool(error));
}

static void restore_line(void *context, const struct record *record, const char *text,
                         size_t length)
{
    (void)text, (void)length;
    imports_restore(context, record);
}

static bool restore_others(const struct undo_plan *plan, struct undo *undo, struct error *error)
{
    char spool[64];

    for (size_t i = 0; i < plan->other_paths.count; i++) {
        if (!visit_lines(&plan->catalog, plan->other_paths.items[i], "", restore_line, undo, error))
            return false;
    }
    if (plan->sacct_lines == NULL)
        return true;
    snprintf(spool, sizeof spool, "/proc/self/fd/%d", fileno(plan->sacct_lines));
    return visit_lines(&plan->catalog, spool, "", restore_line, undo, error);
}

/*
 * The file is hidden just before the commit, or else the loader would load it again. If the commit
 * does not follow, the store still has the whole import, and the same command finishes the undo.
 */
static int64_t take_out(struct undo_plan *plan, struct error *error)
{
    const struct import_file *file = plan->file;
    struct undo *undo = imports_begin_undo(plan->catalog.store, file->stream, plan->polls.items,
                                           plan->polls.count, error);

    if (undo == NULL)
        return -1;
    if (!restore_others(plan, undo, error) || !imports_finish_undo(undo, error) ||
        !import_archive_rename(file->folder, file->path, file->undone_path, error)) {
        imports_cancel_undo(undo);
        return -1;
    }
    return imports_commit_undo(undo, error);
}

/* Returns how many attempts it changed, or -1. */
static int64_t undo_import(struct undo_plan *plan, const char *archive, bool is_forced,
                           struct error *error)
{
    const struct import_file *file = plan->file;

    if (find_stored(&plan->catalog, file->stream) == NULL)
        return import_archive_rename(file->folder, file->path, file->undone_path, error) ? 0 : -1;
    if (!read_own_file(plan, error) || !find_others(plan, is_forced, error) ||
        (imports_needs_archive(plan->catalog.store, file->stream) &&
         !search_archive(plan, archive, error)))
        return -1;
    return take_out(plan, error);
}

json_object *kept_imports_undo(const struct invocation *invocation, const char *name,
                               bool is_forced, struct error *error)
{
    struct undo_plan plan = {0};
    json_object *reply = NULL;

    if (open_catalog(&plan.catalog, invocation, STORE_CHANGE, error) &&
        choose_file(&plan, name, error)) {
        const int64_t changed = undo_import(&plan, invocation->config.archive, is_forced, error);

        if (changed < 0) {
            error_wrap(error, "cannot undo %s", name);
        } else {
            reply_put(reply = reply_new(), "records", reply_number(changed));
            reply_put(reply, "undone", reply_text(plan.file->undone_path));
        }
    }
    if (plan.sacct_lines != NULL)
        fclose(plan.sacct_lines);
    free((void *)plan.other_paths.items);
    free_records(&plan.polls);
    close_catalog(&plan.catalog);
    return reply;
}
