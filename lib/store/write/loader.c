#include "lib/store/write/loader.h"

#include <ctype.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>

#include "lib/record/arrival.h"
#include "lib/record/line.h"
#include "lib/record/normalizer.h"
#include "lib/store/db/internal.h"
#include "lib/store/db/partitions.h"
#include "lib/store/write/dispatch.h"
#include "lib/store/write/rejects.h"

/* About 20 MB, and a commit of well under a second. */
#define BATCH_LINES 16384

/* A batch is tried again at once so many times. Only another program can cause a second. */
#define MOST_DEADLOCKS 10

struct batch {
    VECTOR(struct record *) records;
    rejects rejects;
    int64_t loaded; /* those of the records that were new */
    int64_t refused;
    int deadlocks; /* after one, it keeps all other loaders out */
};

/* A batch that a thread is committing. Until it is joined, all this is the thread's. */
struct background_commit {
    struct batch batch;
    struct store *store;
    struct read_offset position; /* its path is NULL if there is none */
    bool is_committed;
    struct error error;
};

struct loader {
    struct normalizer *normalizer;
    struct senders *senders; /* may be NULL */
    struct batch batch;
    struct background_commit *background_commit; /* may be NULL */
    pthread_t thread;
    struct loader_counts counts;
};

struct loader *loader_open(const char *rulebase, struct error *error)
{
    struct normalizer *normalizer = normalizer_open(rulebase, error);

    if (normalizer == NULL)
        return NULL;

    struct loader *loader = memory_zeroed(1, sizeof *loader);
    loader->normalizer = normalizer;
    return loader;
}

bool loader_check_senders(struct loader *loader, const struct config *config,
                          enum senders_need need, struct error *error)
{
    loader->senders = senders_open(config, need, error);
    return loader->senders != NULL;
}

static void clear_batch(struct batch *batch)
{
    for (size_t i = 0; i < batch->records.count; i++)
        free(batch->records.items[i]);
    rejects_clear(&batch->rejects);
    free(batch->records.items);
    free(batch->rejects.items);
    *batch = (struct batch){0};
}

static void count_batch(struct loader_counts *counts, const struct batch *batch)
{
    counts->loaded += batch->loaded;
    counts->repeated += (int64_t)batch->records.count - batch->loaded;
    counts->refused += batch->refused;
    counts->rejected += (int64_t)batch->rejects.count;
}

/* Puts a batch that was not committed in front of the lines that were added since. */
static void take_back(struct loader *loader, struct batch *failed)
{
    struct batch *later = &loader->batch;

    for (size_t i = 0; i < later->records.count; i++)
        VECTOR_PUSH(&failed->records, later->records.items[i]);
    for (size_t i = 0; i < later->rejects.count; i++)
        VECTOR_PUSH(&failed->rejects, later->rejects.items[i]);
    later->records.count = later->rejects.count = 0;
    clear_batch(later);
    *later = *failed;
}

bool loader_await(struct loader *loader, struct error *error)
{
    struct background_commit *background_commit = loader->background_commit;

    if (background_commit == NULL)
        return true;
    pthread_join(loader->thread, NULL);

    const bool is_committed = background_commit->is_committed;
    if (is_committed) {
        count_batch(&loader->counts, &background_commit->batch);
        clear_batch(&background_commit->batch);
    } else {
        *error = background_commit->error;
        take_back(loader, &background_commit->batch);
    }
    free(background_commit);
    loader->background_commit = NULL;
    return is_committed;
}

void loader_close(struct loader *loader)
{
    struct error ignored;

    if (loader == NULL)
        return;
    loader_await(loader, &ignored);
    clear_batch(&loader->batch);
    normalizer_close(loader->normalizer);
    senders_close(loader->senders);
    free(loader);
}

/* No value can hold one: `=` is encoded. */
const char *loader_find_start(const char *from, const char *end)
{
    for (const char *mark = from; (mark = memmem(mark, (size_t)(end - mark), " kind=", 6));
         mark++) {
        const char *digits = mark;

        while (digits > from && isdigit((unsigned char)digits[-1]))
            digits--;
        if (digits < mark && digits - from >= 2 && memcmp(digits - 2, "v=", 2) == 0)
            return digits - 2;
    }
    return end;
}

int64_t loader_newest_version(const char *raw, size_t length)
{
    const char *const end = raw + length;
    int64_t newest = 0;

    for (const char *start = loader_find_start(raw, end); start < end;
         start = loader_find_start(start + 1, end))
        newest = number_max(newest, strtoll(start + strlen("v="), NULL, 10));
    return newest;
}

static const char *trim_end(const char *start, const char *end)
{
    while (end > start && isspace((unsigned char)end[-1]))
        end--;
    return end;
}

static bool is_remark(const char *start, const char *end)
{
    return start == end ||
           (end - start >= 6 && memcmp(start, "-- ", 3) == 0 && memcmp(end - 3, " --", 3) == 0);
}

static bool add_line(struct loader *loader, const char *raw, const char *start, const char *end,
                     int64_t arrived, struct error *reason)
{
    /* No line holds a quote, so one closes a string around it, as in `journalctl -o json`. */
    const char *quote = memchr(start, '"', (size_t)(end - start));
    struct record record;

    end = trim_end(start, quote != NULL ? quote : end);
    if (!normalizer_read(loader->normalizer, start, (size_t)(end - start), &record, reason) ||
        (loader->senders != NULL &&
         !senders_check(loader->senders, raw, (size_t)(start - raw), &record, reason)))
        return false;
    record.arrived = arrived;
    VECTOR_PUSH(&loader->batch.records, record_copy(&record));
    return true;
}

enum loader_verdict loader_add(struct loader *loader, const char *raw, size_t length,
                               const char *origin, struct error *reason)
{
    const char *const end = trim_end(raw, raw + length);
    const char *start = loader_find_start(raw, end);
    enum loader_verdict verdict = start < end ? LOADER_TAKEN : LOADER_FOREIGN;

    if (is_remark(raw, end))
        return LOADER_BLANK;
    if (length > LOADER_MAX_RAW_BYTES || start == end) {
        error_set(reason, length > LOADER_MAX_RAW_BYTES
                              ? LINE_TOO_LONG
                              : "not a gridlog line: it has no 'v=N kind='");
        rejects_add(&loader->batch.rejects, raw, (size_t)(end - raw), origin, reason->message);
        return start < end ? LOADER_MALFORMED : LOADER_FOREIGN;
    }

    /* After a crash or a full disk, a cut line has no newline, and a whole one follows it. */
    for (const char *from = raw, *next; start < end; from = start = next) {
        next = loader_find_start(start + 1, end);
        if (!add_line(loader, raw, start, next, arrival_read(from, (size_t)(start - from)),
                      reason)) {
            rejects_add(&loader->batch.rejects, from, (size_t)(next - from), origin,
                        reason->message);
            verdict = LOADER_MALFORMED;
        }
    }
    return verdict;
}

bool loader_is_pending(const struct loader *loader)
{
    return loader->background_commit != NULL ||
           loader->batch.records.count + loader->batch.rejects.count > 0;
}

bool loader_is_full(const struct loader *loader)
{
    return loader->batch.records.count + loader->batch.rejects.count >= BATCH_LINES;
}

static bool commit_records(struct batch *batch, struct store *store, size_t first, size_t end,
                           const struct read_offset *position, struct error *error)
{
    const bool is_last = end == batch->records.count;

    if (!(batch->deadlocks > 0 ? store_begin_writing : store_begin_shared)(store, error))
        return false;
    if (is_last && position != NULL)
        read_offsets_write(store->db, position);

    const int64_t loaded =
        first < end ? dispatch_records(store, batch->records.items + first, end - first) : 0;
    if (is_last)
        rejects_write(store->db, &batch->rejects);
    if (!store_end_writing(store, error))
        return false;
    batch->loaded += loaded;
    return true;
}

static void set_aside(struct batch *batch, size_t index, const char *reason)
{
    struct record **record = &batch->records.items[index];
    char line[LINE_SIZE];

    /* It is only to be read, so it may be one that passes a limit. */
    (void)!line_format(line, *record);
    rejects_add(&batch->rejects, line, strlen(line), "the database", reason);
    batch->refused++;
    free(*record);
    memmove((void *)record, record + 1, (--batch->records.count - index) * sizeof(struct record *));
}

/* What the database refuses is halved until the line at fault is alone, and can be set aside. */
static bool commit_batch(struct batch *batch, struct store *store,
                         const struct read_offset *position, struct error *error)
{
    for (size_t i = 0; i < batch->records.count; i++)
        partitions_prepare(store, batch->records.items[i]->kind, batch->records.items[i]->at);

    for (size_t first = 0, length = batch->records.count;;) {
        const size_t left = batch->records.count - first;
        const size_t end = first + (length < left ? length : left);

        if (commit_records(batch, store, first, end, position, error)) {
            if (end == batch->records.count)
                return true;
            first = end;
            length *= 2;
        } else if (db_has_deadlocked(store->db) && batch->deadlocks < MOST_DEADLOCKS) {
            batch->deadlocks++;
        } else if (!db_has_refused(store->db) || first == end) {
            return false;
        } else if (end - first > 1) {
            length = (end - first) / 2;
        } else {
            set_aside(batch, first, error->message);
        }
    }
}

bool loader_commit(struct loader *loader, struct store *store, const struct read_offset *position,
                   struct error *error)
{
    if (!loader_await(loader, error) || !commit_batch(&loader->batch, store, position, error))
        return false;
    count_batch(&loader->counts, &loader->batch);
    clear_batch(&loader->batch);
    return true;
}

static void *commit_in_background(void *context)
{
    struct background_commit *background_commit = context;
    const struct read_offset *position = &background_commit->position;

    background_commit->is_committed =
        commit_batch(&background_commit->batch, background_commit->store,
                     position->path != NULL ? position : NULL, &background_commit->error);
    return NULL;
}

bool loader_commit_behind(struct loader *loader, struct store *store,
                          const struct read_offset *position, struct error *error)
{
    if (!loader_await(loader, error))
        return false;

    struct background_commit *background_commit = memory_zeroed(1, sizeof *background_commit);
    *background_commit = (struct background_commit){.batch = loader->batch, .store = store};
    if (position != NULL)
        background_commit->position = *position;

    const int status =
        pthread_create(&loader->thread, NULL, commit_in_background, background_commit);
    if (status != 0) {
        free(background_commit);
        return error_set(error, "cannot start a thread: %s", strerror(status));
    }
    loader->background_commit = background_commit;
    loader->batch = (struct batch){0};
    return true;
}

struct loader_counts loader_counts(const struct loader *loader)
{
    return loader->counts;
}
