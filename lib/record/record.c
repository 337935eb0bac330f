#include "lib/record/record.h"

#include <assert.h>
#include <stdlib.h>
#include <string.h>

#include "lib/base/memory.h"

int kind_find_field(const struct kind *kind, const char *name)
{
    for (size_t i = 0; i < kind->field_count; i++) {
        if (strcmp(kind->fields[i].name, name) == 0)
            return (int)i;
    }
    return -1;
}

void record_init(struct record *record, const struct kind *kind)
{
    assert(kind->field_count <= RECORD_MAX_FIELDS);
    record->kind = kind;
    record->cluster = record->host = NULL;
    record->stream = 0;
    record->loaded_as = 0;
    record->seq = record->at = record->span = record->arrived = ABSENT;
    for (size_t i = 0; i < kind->field_count; i++)
        record->values[i] = (struct value){.number = ABSENT};
}

static size_t text_size(const char *text)
{
    return text != NULL ? strlen(text) + 1 : 0;
}

static char *move_text(const char **text, char *room)
{
    const char *original = *text;

    if (original == NULL)
        return room;
    *text = room;
    return stpcpy(room, original) + 1;
}

struct record *record_copy(const struct record *record)
{
    const size_t count = record->kind->field_count;
    const size_t fixed = offsetof(struct record, values) + count * sizeof record->values[0];
    size_t size = fixed + text_size(record->cluster) + text_size(record->host);

    for (size_t i = 0; i < count; i++)
        size += text_size(record->values[i].text);

    struct record *copy = memcpy(memory_check(malloc(size)), record, fixed);
    char *room = move_text(&copy->host, move_text(&copy->cluster, (char *)copy + fixed));
    for (size_t i = 0; i < count; i++)
        room = move_text(&copy->values[i].text, room);
    return copy;
}

void record_set(struct record *record, int field, int64_t number)
{
    const struct field *row = &record->kind->fields[field];

    assert(!row->is_text);
    record->values[field].number = number >= 0 && number <= row->limit ? number : ABSENT;
}

void record_set_text(struct record *record, int field, const char *text)
{
    assert(record->kind->fields[field].is_text);
    record->values[field].text = text != NULL && *text != '\0' ? text : NULL;
}

bool record_is_from(const struct record *record, const char *source)
{
    const char *stated = record_role(record, record->kind->source).text;

    return stated != NULL && strcmp(stated, source) == 0;
}

bool record_check(const struct record *record, struct error *error)
{
    const struct kind *kind = record->kind;

    if (record->cluster == NULL || *record->cluster == '\0')
        return error_set(error, "cluster needs a value");
    if (record->host == NULL || *record->host == '\0')
        return error_set(error, "host needs a value");
    if (record->at < 0 || record->at > TIME_MAX_MS)
        return error_set(error, "at needs a time from 1970 to 9999");
    for (size_t i = 0; i < kind->field_count; i++) {
        if (kind->fields[i].need != FIELD_OPTIONAL && !record_has(record, (int)i))
            return error_set(error, "%s needs a value", kind->fields[i].name);
    }
    return kind->check == NULL || kind->check(record, error);
}

int64_t record_heartbeat_timeout(int64_t epoch_ms)
{
    return number_max(3 * number_max(epoch_ms, 0), 30 * SECOND_MS);
}
