#include "collector/slurm/poller/snapshot.h"

#include <stdlib.h>
#include <string.h>

#include "lib/base/text.h"

enum tag { TAG_JOB = 'j', TAG_NODE = 'n', TAG_END = 'e' };

void snapshot_add(struct snapshot *snapshot, const struct record *record, unsigned flags)
{
    const struct snapshot_entry entry = {record_copy(record), flags};

    if (record->kind == &kind_attempt)
        VECTOR_PUSH(&snapshot->jobs, entry);
    else
        VECTOR_PUSH(&snapshot->nodes, entry);
}

static int compare_id(const void *id, const void *job)
{
    const struct snapshot_entry *entry = job;

    return number_compare(*(const int64_t *)id, record_get(entry->record, ATTEMPT_JOB));
}

static int compare_jobs(const void *a, const void *b)
{
    const int64_t id = record_get(((const struct snapshot_entry *)a)->record, ATTEMPT_JOB);

    return compare_id(&id, b);
}

static int compare_name(const void *name, const void *node)
{
    return strcmp(name,
                  record_get_text(((const struct snapshot_entry *)node)->record, LISTING_NODE));
}

static int compare_nodes(const void *a, const void *b)
{
    return compare_name(record_get_text(((const struct snapshot_entry *)a)->record, LISTING_NODE),
                        b);
}

void snapshot_sort(struct snapshot *snapshot)
{
    VECTOR_SORT(&snapshot->jobs, compare_jobs);
    VECTOR_SORT(&snapshot->nodes, compare_nodes);
}

struct snapshot_entry *snapshot_find_job(const struct snapshot *snapshot, int64_t id)
{
    if (snapshot == NULL || snapshot->jobs.count == 0)
        return NULL;
    return bsearch(&id, snapshot->jobs.items, snapshot->jobs.count, sizeof(struct snapshot_entry),
                   compare_id);
}

struct snapshot_entry *snapshot_find_node(const struct snapshot *snapshot, const char *name)
{
    if (snapshot == NULL || snapshot->nodes.count == 0)
        return NULL;
    return bsearch(name, snapshot->nodes.items, snapshot->nodes.count,
                   sizeof(struct snapshot_entry), compare_name);
}

void snapshot_entry_open(const struct snapshot_entry *entry, struct record *record)
{
    const struct kind *kind = entry->record->kind;

    record_init(record, kind);
    memcpy(record->values, entry->record->values, kind->field_count * sizeof record->values[0]);
}

void snapshot_write_entry(FILE *file, const struct record *record, unsigned flags)
{
    putc_unlocked(record->kind == &kind_attempt ? TAG_JOB : TAG_NODE, file);
    fwrite_unlocked(&flags, sizeof flags, 1, file);
    for (size_t i = 0; i < record->kind->field_count; i++) {
        const char *text = text_or_empty(record->values[i].text);

        if (record->kind->fields[i].is_text)
            fwrite_unlocked(text, strlen(text) + 1, 1, file);
        else
            fwrite_unlocked(&record->values[i].number, sizeof(int64_t), 1, file);
    }
}

void snapshot_write_end(FILE *file, const struct poll_info *info)
{
    putc(TAG_END, file);
    fwrite(info, sizeof *info, 1, file);
}

/* A buffer for each field's text, kept from one entry to the next. */
struct texts {
    char *bytes[RECORD_MAX_FIELDS];
    size_t sizes[RECORD_MAX_FIELDS];
};

static bool read_entry(struct snapshot *snapshot, const struct kind *kind, struct texts *texts,
                       FILE *file)
{
    struct record record;
    unsigned flags;

    record_init(&record, kind);
    if (fread_unlocked(&flags, sizeof flags, 1, file) != 1)
        return false;
    for (int i = 0; i < (int)kind->field_count; i++) {
        if (kind->fields[i].is_text) {
            if (getdelim(&texts->bytes[i], &texts->sizes[i], '\0', file) < 0)
                return false;
            record_set_text(&record, i, texts->bytes[i]);
        } else if (fread_unlocked(&record.values[i].number, sizeof(int64_t), 1, file) != 1) {
            return false;
        }
    }
    snapshot_add(snapshot, &record, flags);
    return true;
}

bool snapshot_read(struct snapshot *snapshot, FILE *file)
{
    struct texts texts = {0};
    int tag;

    while ((tag = getc_unlocked(file)) == TAG_JOB || tag == TAG_NODE) {
        if (!read_entry(snapshot, tag == TAG_JOB ? &kind_attempt : &kind_listing, &texts, file))
            break;
    }
    for (size_t i = 0; i < COUNT_OF(texts.bytes); i++)
        free(texts.bytes[i]);
    snapshot_sort(snapshot);
    return tag == TAG_END && fread(&snapshot->info, sizeof snapshot->info, 1, file) == 1;
}

void snapshot_release(struct snapshot *snapshot)
{
    for (size_t i = 0; i < snapshot->jobs.count; i++)
        free(snapshot->jobs.items[i].record);
    for (size_t i = 0; i < snapshot->nodes.count; i++)
        free(snapshot->nodes.items[i].record);
    free(snapshot->jobs.items);
    free(snapshot->nodes.items);
    *snapshot = (struct snapshot){0};
}
