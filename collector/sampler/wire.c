#include "collector/sampler/wire.h"

#include <string.h>

#include "lib/base/text.h"

bool wire_pack(struct wire_packet *packet, const struct record *record)
{
    size_t used = 0;

    *packet = (struct wire_packet){.type = WIRE_RECORD};
    while (record_kinds[packet->kind] != record->kind)
        packet->kind++;
    for (size_t i = 0; i < record->kind->field_count; i++) {
        packet->numbers[i] = record->values[i].number;
        if (!record->kind->fields[i].is_text)
            continue;

        const char *text = text_or_empty(record->values[i].text);
        const size_t size = strlen(text) + 1;
        if (size > sizeof packet->texts - used)
            return false;
        memcpy(packet->texts + used, text, size);
        used += size;
    }
    return true;
}

static const struct kind *kind_at(int32_t index)
{
    const struct kind *const *kind = record_kinds;

    for (; *kind != NULL && index != 0; kind++)
        index -= index > 0;
    return *kind;
}

bool wire_unpack(struct record *record, const struct wire_packet *packet)
{
    const struct kind *kind = kind_at(packet->kind);
    size_t used = 0;

    if (packet->type != WIRE_RECORD || kind == NULL)
        return false;
    record_init(record, kind);
    for (int i = 0; i < (int)kind->field_count; i++) {
        if (!kind->fields[i].is_text) {
            record_set(record, i, packet->numbers[i]);
            continue;
        }
        const size_t room = sizeof packet->texts - used;
        const size_t length = strnlen(packet->texts + used, room);
        if (length == room || length > (size_t)kind->fields[i].limit)
            return false;
        record_set_text(record, i, packet->texts + used);
        used += length + 1;
    }
    return true;
}
