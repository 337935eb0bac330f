/* A line is "USED AT COUNT FLAGS KEY", and replaces any earlier one with that key. */
#include "query/notify/journal.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include "lib/base/clock.h"
#include "lib/base/hash_map.h"
#include "lib/base/number.h"
#include "lib/base/text.h"

#define KEPT_MS (35 * DAY_MS)

struct entry {
    int64_t used; /* when a run last asked for it */
    struct mark mark;
    char *key;
};

struct journal {
    char *path;
    int folder; /* locked; -1 unless it is written */
    FILE *out;
    int64_t now;
    struct hash_map by_key;
    VECTOR(struct entry *) entries;
};

static struct entry *find(struct journal *journal, const char *key, bool adds)
{
    const size_t size = TEXT_ESCAPED_SIZE(strlen(key));
    char *escaped = memory_zeroed(size, 1);
    void **place =
        hash_map_at(&journal->by_key, escaped, text_escape(escaped, size, key, TEXT_FOR_TERMINAL));

    if (*place == NULL && adds) {
        struct entry *entry = *place = memory_zeroed(1, sizeof *entry);

        entry->key = memory_copy_text(escaped);
        VECTOR_PUSH(&journal->entries, entry);
    }
    free(escaped);
    return *place;
}

static bool take_line(struct journal *journal, char *line)
{
    int64_t numbers[4];

    for (size_t i = 0; i < COUNT_OF(numbers); i++) {
        if (!number_parse(strsep(&line, " "), 0, &numbers[i]) || line == NULL ||
            numbers[i] > TIME_MAX_MS)
            return false;
    }

    struct entry *entry = find(journal, line, true);
    entry->used = numbers[0];
    entry->mark = (struct mark){numbers[1], numbers[2], numbers[3]};
    return true;
}

/* A last line with no end was being written at a crash. */
static bool read_file(struct journal *journal, struct error *error)
{
    FILE *file = fopen(journal->path, "re");
    char *line = NULL;
    size_t size = 0;
    bool is_sound = true;
    int number = 0;

    if (file == NULL)
        return errno == ENOENT ||
               error_set(error, "cannot read %s: %s", journal->path, strerror(errno));
    for (ssize_t length;
         is_sound && (length = getline(&line, &size, file)) > 0 && line[length - 1] == '\n';) {
        line[length - 1] = '\0';
        number++;
        is_sound = take_line(journal, line) ||
                   error_set(error,
                             "%s:%d: the line is damaged; delete it, which may repeat "
                             "one message",
                             journal->path, number);
    }
    if (is_sound && ferror(file))
        is_sound = error_set(error, "cannot read %s: %s", journal->path, strerror(errno));
    free(line);
    fclose(file);
    return is_sound;
}

static void write_entry(FILE *out, const struct entry *entry)
{
    fprintf(out, "%" PRId64 " %" PRId64 " %" PRId64 " %" PRId64 " %s\n", entry->used,
            entry->mark.at, entry->mark.count, entry->mark.flags, entry->key);
}

bool journal_commit(struct journal *journal, struct error *error)
{
    FILE *out = journal->out;

    return out == NULL || (fflush(out) == 0 && !ferror(out) && fdatasync(fileno(out)) == 0) ||
           error_set(error, "cannot write %s: %s", journal->path, strerror(errno));
}

/* What root writes here must be the service's. */
static bool create(struct journal *journal, const char *path)
{
    struct stat folder;

    unlink(path);
    journal->out = fopen(path, "wxe");
    return journal->out != NULL && fstat(journal->folder, &folder) == 0 &&
           (geteuid() != 0 || fchown(fileno(journal->out), folder.st_uid, folder.st_gid) == 0);
}

static bool rewrite(struct journal *journal, int64_t kept_from, struct error *error)
{
    char *draft = memory_printf("%s.new", journal->path);

    if (journal->out != NULL)
        fclose(journal->out);

    bool is_written = create(journal, draft);
    for (size_t i = 0; is_written && i < journal->entries.count; i++) {
        if (journal->entries.items[i]->used >= kept_from)
            write_entry(journal->out, journal->entries.items[i]);
    }
    is_written = is_written && journal_commit(journal, error) &&
                 rename(draft, journal->path) == 0 && fsync(journal->folder) == 0;
    if (!is_written)
        error_set(error, "cannot write %s: %s", journal->path, strerror(errno));
    free(draft);
    return is_written;
}

static bool lock(struct journal *journal, const char *folder, struct error *error)
{
    if ((mkdir(folder, 0700) != 0 && errno != EEXIST) ||
        (journal->folder = open(folder, O_RDONLY | O_DIRECTORY | O_CLOEXEC)) < 0)
        return error_set(error, "cannot use the folder %s: %s", folder, strerror(errno));
    if (flock(journal->folder, LOCK_EX | LOCK_NB) == 0)
        return true;
    return errno == EWOULDBLOCK
               ? error_set_as(error, ERROR_BUSY, "another run is at work in %s", folder)
               : error_set(error, "cannot lock %s: %s", folder, strerror(errno));
}

static void release(struct journal *journal)
{
    if (journal->out != NULL)
        fclose(journal->out);
    if (journal->folder >= 0)
        close(journal->folder);
    for (size_t i = 0; i < journal->entries.count; i++) {
        free(journal->entries.items[i]->key);
        free(journal->entries.items[i]);
    }
    free((void *)journal->entries.items);
    hash_map_free(&journal->by_key);
    free(journal->path);
    free(journal);
}

/* It is written once before anything is sent, so that a full disk repeats no message. */
struct journal *journal_open(const char *folder, const char *name, enum journal_mode mode,
                             int64_t now, struct error *error)
{
    struct journal *journal = memory_zeroed(1, sizeof *journal);
    const bool writes = mode == JOURNAL_WRITE;

    *journal = (struct journal){memory_printf("%s/%s", folder, name), .folder = -1, .now = now};
    if (mode == JOURNAL_BLANK ||
        ((!writes || lock(journal, folder, error)) && read_file(journal, error) &&
         (!writes || rewrite(journal, 0, error))))
        return journal;
    release(journal);
    return NULL;
}

bool journal_close(struct journal *journal, struct error *error)
{
    int64_t previous = 0;

    /* Age counts from the run before, so that one wrong clock drops nothing. */
    for (size_t i = 0; i < journal->entries.count; i++) {
        if (journal->entries.items[i]->used < journal->now)
            previous = number_max(previous, journal->entries.items[i]->used);
    }

    const bool is_written = journal->folder < 0 || rewrite(journal, previous - KEPT_MS, error);
    release(journal);
    return is_written;
}

struct mark journal_get(struct journal *journal, const char *key)
{
    struct entry *entry = find(journal, key, false);

    if (entry == NULL)
        return (struct mark){0};
    entry->used = journal->now;
    return entry->mark;
}

void journal_put(struct journal *journal, const char *key, struct mark mark)
{
    struct entry *entry = find(journal, key, true);

    entry->used = journal->now;
    entry->mark = mark;
    if (journal->out != NULL)
        write_entry(journal->out, entry);
}
