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

/* A command's view of the imports. */
struct survey {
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
static bool visit_lines(const struct survey *survey, const char *path, const char *mark,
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

        if (rest > 0 && normalizer_read(survey->normalizer, start, rest, &record, &ignored))
            visit(context, &record, start, rest);
        if (++lines % 1024 == 0)
            progress_update(&progress, path, lines, input_position(input), input_size(input));
    }
    progress_clear(&progress);
    return input_close(input, error);
}

static void keep_poll(void *context, const struct record *record, const char *text, size_t length)
{
    (void)text;
    (void)length;
    VECTOR_PUSH((records *)context, record_copy(record));
}

static bool read_polls(const struct survey *survey, const struct import_file *file, records *polls,
                       struct error *error)
{
    return visit_lines(survey, file->path, " kind=poll ", keep_poll, polls, error);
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

static void find_files(struct survey *survey, const char *folder)
{
    DIR *listing = opendir(folder);
    uint64_t stream;

    for (const struct dirent *entry; listing != NULL && (entry = readdir(listing)) != NULL;) {
        const char *rest = parse_name(entry->d_name, &stream);

        if (rest != NULL)
            VECTOR_PUSH(&survey->files,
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

static const struct import_file *find_file(const struct survey *survey, uint64_t stream)
{
    const struct import_file *found = NULL;

    for (size_t i = 0; i < survey->files.count; i++) {
        if (survey->files.items[i].stream == stream && (found == NULL || is_hidden(found)))
            found = &survey->files.items[i];
    }
    return found;
}

static const struct stored_import *find_stored(const struct survey *survey, uint64_t stream)
{
    for (size_t i = 0; i < survey->stored.count; i++) {
        if (survey->stored.items[i].stream == stream)
            return &survey->stored.items[i];
    }
    return NULL;
}

/* Close it even if this fails. */
static bool open_survey(struct survey *survey, const struct invocation *invocation,
                        enum store_mode mode, struct error *error)
{
    survey->folder = import_archive_folder(invocation);
    if ((survey->normalizer = normalizer_open(NULL, error)) == NULL ||
        (survey->store = store_open(invocation->db, mode, error)) == NULL)
        return false;
    find_files(survey, survey->folder);
    imports_read(survey->store, &survey->stored);
    return store_check(survey->store, error);
}

static void close_survey(struct survey *survey)
{
    for (size_t i = 0; i < survey->files.count; i++) {
        free(survey->files.items[i].folder);
        free(survey->files.items[i].path);
        free(survey->files.items[i].undone_path);
    }
    free(survey->files.items);
    free(survey->stored.items);
    free(survey->folder);
    store_close(survey->store);
    normalizer_close(survey->normalizer);
}

json_object *kept_imports_describe(const struct record *poll)
{
    json_object *cluster = reply_object();

    reply_put(cluster, "cluster", reply_text(poll->cluster));
    reply_put(cluster, "start_time", reply_time(poll->at - poll->span));
    reply_put(cluster, "end_time", reply_time(poll->at));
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
static void list_import(const struct survey *survey, uint64_t stream, json_object *rows)
{
    const struct import_file *file = find_file(survey, stream);
    records polls = {0};
    struct error error;

    if (file != NULL && !read_polls(survey, file, &polls, &error))
        log_say("%s", error.message);
    for (size_t i = 0; i == 0 || i < polls.count; i++) {
        const struct record *poll = i < polls.count ? polls.items[i] : NULL;
        json_object *row =
            reply_append(rows, poll != NULL ? kept_imports_describe(poll) : reply_object());

        if (poll == NULL) {
            reply_put(row, "cluster", NULL);
            reply_put(row, "start_time", NULL);
            reply_put(row, "end_time", NULL);
        }
        reply_put(row, "records",
                  reply_number(poll != NULL ? record_get(poll, POLL_JOBS) : ABSENT));
        reply_put(row, "imported_at", reply_time(import_archive_time_of(stream)));
        reply_put(row, "state", reply_text(name_state(file, find_stored(survey, stream), &polls)));
        reply_put(row, "kept", reply_text(file != NULL ? file->path : NULL));
    }
    free_records(&polls);
}

json_object *kept_imports_list(const struct invocation *invocation, struct error *error)
{
    struct survey survey = {0};
    json_object *reply = NULL;

    if (open_survey(&survey, invocation, STORE_READ, error)) {
        json_object *rows = reply_put(reply = reply_new(), "imports", reply_array());

        for (size_t i = 0; i < survey.stored.count; i++)
            list_import(&survey, survey.stored.items[i].stream, rows);
        for (size_t i = 0; i < survey.files.count; i++) {
            const struct import_file *file = &survey.files.items[i];

            if (!is_hidden(file) && find_stored(&survey, file->stream) == NULL)
                list_import(&survey, file->stream, rows);
        }
    }
    close_survey(&survey);
    return reply;
}

struct undoing {
    struct survey survey;
    const struct import_file *file;
    records polls;
    int64_t since;                    /* the earliest time that its dump covers */
    VECTOR(const char *) other_paths; /* of the imports that it may have overlapped */
    FILE *sacct_lines;                /* from the archive, if they are needed */
};

static bool choose_file(struct undoing *undoing, const char *name, struct error *error)
{
    struct survey *survey = &undoing->survey;
    const char *slash = strrchr(name, '/');
    uint64_t stream;

    if (parse_name(slash != NULL ? slash + 1 : name, &stream) == NULL)
        return request_refuse(error,
                              "--undo: %s is not the file that an import kept; "
                              "'gridlog import --list' names those",
                              name);

    /* A file elsewhere that this store lacks is another store's. */
    if (find_stored(survey, stream) != NULL) {
        char *folder = slash != NULL ? memory_printf("%.*s", (int)(slash - name), name)
                                     : memory_copy_text(".");

        find_files(survey, folder);
        free(folder);
    }
    undoing->file = find_file(survey, stream);
    return undoing->file != NULL ||
           request_refuse(error,
                          "--undo: %s is missing, or is not of this store; "
                          "'gridlog import --list' names its imports",
                          name);
}

static bool read_own_file(struct undoing *undoing, struct error *error)
{
    if (!read_polls(&undoing->survey, undoing->file, &undoing->polls, error))
        return false;
    undoing->since = INT64_MAX;
    for (size_t i = 0; i < undoing->polls.count; i++) {
        const struct record *poll = undoing->polls.items[i];

        if (poll->stream != undoing->file->stream)
            return error_set(error, "%s holds another import's lines; give it back its own name",
                             undoing->file->path);
        undoing->since = number_min(undoing->since, poll->at - poll->span);
    }
    return undoing->polls.count > 0 ||
           error_set(error, "%s lacks an import's last line; restore it from a backup",
                     undoing->file->path);
}

static bool find_others(struct undoing *undoing, bool is_forced, struct error *error)
{
    const struct survey *survey = &undoing->survey;

    for (size_t i = 0; i < survey->stored.count; i++) {
        const struct stored_import *other = &survey->stored.items[i];
        const struct import_file *file = find_file(survey, other->stream);

        if (other->stream == undoing->file->stream || other->dumped_at < undoing->since)
            continue;
        if (file != NULL)
            VECTOR_PUSH(&undoing->other_paths, file->path);
        else if (!is_forced)
            return error_set(error,
                             "another import may have stated the same jobs, and its file "
                             "%s/" KEPT_PREFIX "*-%016" PRIx64 ".log.gz is missing; put it back, "
                             "or give --force and then import its dump again",
                             survey->folder, other->stream);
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
static bool search_archive(struct undoing *undoing, const char *archive, struct error *error)
{
    if ((undoing->sacct_lines = tmpfile()) == NULL)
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

        if (stat(found.gl_pathv[i], &status) != 0 || status.st_mtime * SECOND_MS >= undoing->since)
            is_sound = visit_lines(&undoing->survey, found.gl_pathv[i], " source=" SOURCE_SACCT " ",
                                   spool_line, undoing->sacct_lines, error);
    }
    globfree(&found);
    free(pattern);
    return is_sound && ((fflush(undoing->sacct_lines) == 0 && !ferror(undoing->sacct_lines)) ||
                        fail_to_spool(error));
}

static void restore_line(void *context, const struct record *record, const char *text,
                         size_t length)
{
    (void)text;
    (void)length;
    imports_restore(context, record);
}

static bool restore_others(const struct undoing *undoing, struct undo *undo, struct error *error)
{
    char spool[64];

    for (size_t i = 0; i < undoing->other_paths.count; i++) {
        if (!visit_lines(&undoing->survey, undoing->other_paths.items[i], "", restore_line, undo,
                         error))
            return false;
    }
    if (undoing->sacct_lines == NULL)
        return true;
    snprintf(spool, sizeof spool, "/proc/self/fd/%d", fileno(undoing->sacct_lines));
    return visit_lines(&undoing->survey, spool, "", restore_line, undo, error);
}

/*
 * The file is hidden just before the commit, or else the loader would load it again. If the commit
 * does not follow, the store still has the whole import, and the same command finishes the undo.
 */
static int64_t take_out(struct undoing *undoing, struct error *error)
{
    const struct import_file *file = undoing->file;
    struct undo *undo = imports_begin_undo(undoing->survey.store, file->stream,
                                           undoing->polls.items, undoing->polls.count, error);

    if (undo == NULL)
        return -1;
    if (!restore_others(undoing, undo, error) || !imports_finish_undo(undo, error) ||
        !import_archive_rename(file->folder, file->path, file->undone_path, error)) {
        imports_cancel_undo(undo);
        return -1;
    }
    return imports_commit_undo(undo, error);
}

/* Returns how many attempts it changed, or -1. */
static int64_t undo_import(struct undoing *undoing, const char *archive, bool is_forced,
                           struct error *error)
{
    const struct import_file *file = undoing->file;

    if (find_stored(&undoing->survey, file->stream) == NULL)
        return import_archive_rename(file->folder, file->path, file->undone_path, error) ? 0 : -1;
    if (!read_own_file(undoing, error) || !find_others(undoing, is_forced, error) ||
        (imports_needs_archive(undoing->survey.store, file->stream) &&
         !search_archive(undoing, archive, error)))
        return -1;
    return take_out(undoing, error);
}

json_object *kept_imports_undo(const struct invocation *invocation, const char *name,
                               bool is_forced, struct error *error)
{
    struct undoing undoing = {0};
    json_object *reply = NULL;

    if (open_survey(&undoing.survey, invocation, STORE_CHANGE, error) &&
        choose_file(&undoing, name, error)) {
        const int64_t changed = undo_import(&undoing, invocation->config.archive, is_forced, error);

        if (changed < 0) {
            error_wrap(error, "cannot undo %s", name);
        } else {
            reply_put(reply = reply_new(), "records", reply_number(changed));
            reply_put(reply, "undone", reply_text(undoing.file->undone_path));
        }
    }
    if (undoing.sacct_lines != NULL)
        fclose(undoing.sacct_lines);
    free((void *)undoing.other_paths.items);
    free_records(&undoing.polls);
    close_survey(&undoing.survey);
    return reply;
}
