/* The only file that may see liblognorm: its libfastjson and json-c clash in one file. */
#include "lib/record/normalizer.h"

#include <errno.h>
#include <liblognorm.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "lib/base/memory.h"
#include "lib/base/text.h"
#include "lib/record/line.h"

static const char built_in_rules[] =
#include "rulebase.inc"
    ;

struct normalizer {
    ln_ctx context;
    struct error complaint;
    char line[LINE_SIZE];
    char texts[TEXT_ESCAPED_SIZE(LINE_MAX_BYTES)];
    size_t texts_used;
};

static void on_complaint(void *context, const char *message, size_t length)
{
    struct normalizer *normalizer = context;

    if (normalizer->complaint.message[0] == '\0')
        error_set(&normalizer->complaint, "%.*s", (int)length, message);
}

struct normalizer *normalizer_open(const char *rulebase, struct error *error)
{
    if (rulebase != NULL && access(rulebase, R_OK) != 0) {
        error_set(error, "cannot read the rulebase %s: %s", rulebase, strerror(errno));
        return NULL;
    }

    struct normalizer *normalizer = memory_zeroed(1, sizeof *normalizer);
    normalizer->context = memory_check(ln_initCtx());
    ln_setErrMsgCB(normalizer->context, on_complaint, normalizer);
    const int failed = rulebase != NULL
                           ? ln_loadSamples(normalizer->context, rulebase)
                           : ln_loadSamplesFromString(normalizer->context, built_in_rules);
    if (failed != 0 || normalizer->complaint.message[0] != '\0') {
        error_set(error, "liblognorm refuses the rulebase %s: %s",
                  rulebase != NULL ? rulebase : "that is built in", normalizer->complaint.message);
        normalizer_close(normalizer);
        return NULL;
    }
    return normalizer;
}

void normalizer_close(struct normalizer *normalizer)
{
    if (normalizer != NULL)
        ln_exitCtx(normalizer->context);
    free(normalizer);
}

static bool read_text(struct normalizer *normalizer, const char *word, int64_t limit,
                      const char **text, struct error *error)
{
    char decoded[LINE_SIZE];
    char *kept = normalizer->texts + normalizer->texts_used;

    if (!line_decode_text(decoded, sizeof decoded, word))
        return error_set(error, "a %% is not followed by two hexadecimal digits, or by 00");
    if (strlen(decoded) > (size_t)limit)
        return error_set(error, "the text is longer than %d bytes", (int)limit);

    const size_t room = sizeof normalizer->texts - normalizer->texts_used;
    normalizer->texts_used += text_escape(kept, room, decoded, TEXT_FOR_STORE) + 1;
    *text = *kept != '\0' ? kept : NULL;
    return true;
}

static bool read_number(const char *word, int decimals, int64_t limit, int64_t *number,
                        struct error *error)
{
    char most[NUMBER_TEXT_SIZE];

    if (word[0] == '-' && word[1] == '\0')
        return true;
    if (number_parse(word, decimals, number) && *number <= limit)
        return true;
    number_format(most, limit, decimals);
    return error_set(error, "'%.40s' is not a %snumber from 0 to %s", word,
                     decimals == 0 ? "whole " : "", most);
}

static bool read_field(struct normalizer *normalizer, int index, const char *word,
                       struct record *record, struct error *error)
{
    const struct field *field = &record->kind->fields[index];
    struct value *value = &record->values[index];

    return field->is_text ? read_text(normalizer, word, field->limit, &value->text, error)
                          : read_number(word, field->decimals, field->limit, &value->number, error);
}

static bool read_stream(const char *word, uint64_t *stream, struct error *error)
{
    if (strlen(word) != 16 || strspn(word, "0123456789abcdefABCDEF") != 16)
        return error_set(error, "'%.40s' is not 16 hexadecimal digits", word);
    *stream = strtoull(word, NULL, 16);
    return true;
}

/* A key of the header, or a field that a site's rulebase has in another place. */
static bool read_other(struct normalizer *normalizer, const char *key, const char *word,
                       struct record *record, struct error *error)
{
    int64_t version;

    if (strcmp(key, "cluster") == 0)
        return read_text(normalizer, word, RECORD_CLUSTER_MAX, &record->cluster, error);
    if (strcmp(key, "host") == 0)
        return read_text(normalizer, word, RECORD_HOST_MAX, &record->host, error);
    if (strcmp(key, "stream") == 0)
        return read_stream(word, &record->stream, error);
    if (strcmp(key, "seq") == 0)
        return read_number(word, 0, INT64_MAX - 1, &record->seq, error);
    if (strcmp(key, "at") == 0)
        return read_number(word, 0, TIME_MAX_MS, &record->at, error);
    if (strcmp(key, "span") == 0)
        return read_number(word, 0, TIME_MAX_MS, &record->span, error);
    if (strcmp(key, "v") == 0)
        return (number_parse(word, 0, &version) && version >= 1) ||
               error_set(error, "'%.40s' is not a version of the format", word);
    if (strcmp(key, "kind") == 0)
        return true;

    const int index = kind_find_field(record->kind, key);
    return index < 0 || read_field(normalizer, index, word, record, error);
}

/* A rulebase that is older than the tables would turn the newer fields into gaps for good. */
static bool check_rest(const struct kind *kind, const char *rest, struct error *error)
{
    for (size_t i = kind->field_count; kind->fields[--i].since > 0;) {
        const char *name = kind->fields[i].name;

        if (strncmp(rest, name, strlen(name)) == 0 && rest[strlen(name)] == '=')
            return error_set(error, "no rule of the rulebase has these keys, from %s", name);
    }
    return true;
}

static bool read_members(struct normalizer *normalizer, struct fjson_object *members,
                         struct record *record, struct error *error)
{
    const struct kind *kind = record->kind;
    const struct fjson_object_iterator end = fjson_object_iter_end(members);
    struct fjson_object_iterator each = fjson_object_iter_begin(members);
    int expected = (int)kind->field_count - 1; /* liblognorm gives the last field first */

    for (; !fjson_object_iter_equal(&each, &end); fjson_object_iter_next(&each)) {
        const char *key = fjson_object_iter_peek_name(&each);
        struct fjson_object *member = fjson_object_iter_peek_value(&each);
        const bool is_expected = expected >= 0 && strcmp(key, kind->fields[expected].name) == 0;

        if (!is_expected && strcmp(key, "event.tags") == 0)
            continue;
        if (!is_expected && strcmp(key, "rest") == 0) {
            if (!check_rest(kind, text_or_empty(fjson_object_get_string(member)), error))
                return false;
            continue;
        }

        /* An older layout ends at another field, and a site's rulebase can have any order. */
        const int index = is_expected || expected < 0 ? expected : kind_find_field(kind, key);
        const char *word = text_or_empty(fjson_object_get_string(member));
        if (!(index >= 0 ? read_field(normalizer, index, word, record, error)
                         : read_other(normalizer, key, word, record, error)))
            return error_wrap(error, "%s", key);
        expected = index >= 0 ? index - 1 : expected;
    }
    if (record->seq == ABSENT)
        return error_set(error, "seq needs a value");
    return record_check(record, error);
}

static const struct kind *find_kind(const char *line, struct error *error)
{
    const char *name = strstr(line, " kind=");
    char copy[41];

    name = name != NULL ? name + strlen(" kind=") : "";
    const size_t length = (size_t)number_min((int64_t)strcspn(name, " "), sizeof copy - 1);
    *(char *)mempcpy(copy, name, length) = '\0';

    const struct kind *kind = kind_find(copy);
    if (kind == NULL)
        error_set(error, "the kind '%s' is unknown; a newer gridlog may load it", copy);
    return kind;
}

static bool check_frame(const char *line, size_t length, struct error *error)
{
    if (length > LINE_MAX_BYTES)
        return error_set(error, LINE_TOO_LONG);
    if (length < 4 || memcmp(line + length - 4, " end", 4) != 0)
        return error_set(error, "the line is cut: it does not finish with 'end'");
    if (memchr(line, '\0', length) != NULL)
        return error_set(error, "the line holds a NUL byte");
    return true;
}

bool normalizer_read(struct normalizer *normalizer, const char *line, size_t length,
                     struct record *record, struct error *error)
{
    struct fjson_object *members = NULL;
    struct fjson_object *unparsed = NULL;

    if (!check_frame(line, length, error))
        return false;
    *(char *)mempcpy(normalizer->line, line, length) = '\0';
    const struct kind *kind = find_kind(normalizer->line, error);
    if (kind == NULL)
        return false;

    record_init(record, kind);
    normalizer->texts_used = 0;
    bool read = ln_normalize(normalizer->context, normalizer->line, length, &members) == 0;
    if (read) {
        read = read_members(normalizer, memory_check(members), record, error);
    } else {
        fjson_object_object_get_ex(members, "unparsed-data", &unparsed);
        error_set(error, "the keys are not those of a %s line, from '%.40s'", kind->name,
                  text_or_empty(fjson_object_get_string(unparsed)));
    }
    fjson_object_put(members);
    return read;
}
