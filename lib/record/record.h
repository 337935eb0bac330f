/*
 * Defines records, which hold the values of one log line, and the field tables that describe them.
 * A kind's table, in kinds/, drives its line, rule, database table, JSON and manual. See
 * gridlog-lines(5).
 */
#ifndef GRIDLOG_RECORD_RECORD_H
#define GRIDLOG_RECORD_RECORD_H

#include <stddef.h>
#include <stdint.h>

#include "lib/base/clock.h"
#include "lib/base/error.h"
#include "lib/base/number.h"

/* Of the lines and of the store. The first change to either after a release raises it. */
#define RECORD_VERSION 2
#define RECORD_MAX_FIELDS 96
#define RECORD_CLUSTER_MAX 64
#define RECORD_HOST_MAX 128

/* How the values of several samples become one. */
enum rollup {
    ROLLUP_NONE,
    ROLLUP_SUM,
    ROLLUP_MEAN, /* weighted by the samples' spans */
    ROLLUP_LEAST,
    ROLLUP_GREATEST,
    ROLLUP_NEWEST,
    ROLLUP_TOTAL, /* a running total: the greatest is the newest, whatever the clock did */
};

enum field_need {
    FIELD_OPTIONAL,
    FIELD_REQUIRED,
    FIELD_KEY, /* required, and with cluster, host and time it names one sample */
};

/* What a number measures, where storing or printing it depends on that. */
enum field_type {
    FIELD_NUMBER,
    FIELD_PERCENT,
    FIELD_BYTES,
    FIELD_BYTES_PER_S,
    FIELD_US,
    FIELD_MS,
    FIELD_SECONDS,
    FIELD_TIME,
};

struct field {
    const char *name;
    bool is_text;
    int decimals;
    int64_t limit;    /* the greatest value, as stored; for text, the most bytes */
    const char *unit; /* for people; code goes by `type` */
    enum rollup rollup;
    enum field_need need;
    const char *meaning;
    int since; /* the version in which it came; 0 if its kind has always had it */
    enum field_type type;
};

/* The types that a table's row can have. */
#define TYPE_TEXT(bytes) .is_text = true, .limit = (bytes), .unit = "text"
#define TYPE_COUNT .limit = INT64_MAX, .unit = "count"
#define TYPE_UP_TO(most) .limit = (most), .unit = "number"
#define TYPE_BYTES .type = FIELD_BYTES, .limit = INT64_MAX, .unit = "bytes"
#define TYPE_BYTES_PER_S .type = FIELD_BYTES_PER_S, .limit = INT64_MAX, .unit = "bytes/s"
#define TYPE_SECONDS .type = FIELD_SECONDS, .limit = INT64_MAX, .unit = "s"
#define TYPE_MS .type = FIELD_MS, .limit = INT64_MAX, .unit = "ms"
#define TYPE_US .type = FIELD_US, .limit = INT64_MAX, .unit = "us"
#define TYPE_EPOCH .type = FIELD_MS, .limit = HOUR_MS, .unit = "ms"
#define TYPE_TIME .type = FIELD_TIME, .limit = TIME_MAX_MS, .unit = "Unix ms"
#define TYPE_PERCENT .type = FIELD_PERCENT, .decimals = 2, .limit = 10000, .unit = "percent"
#define TYPE_DECIMAL(places, of) .decimals = (places), .limit = INT64_MAX, .unit = (of)

/*
 * A table is a macro of rows X(CONSTANT, name, type, rollup, need, meaning). A field that comes
 * after its kind's release is optional, goes last, and ends its row with `, .since = N`,
 * where N is the present RECORD_VERSION as a number.
 */
#define FIELD_CONSTANT(constant, ...) constant,
#define FIELD_ROW(constant, key, type, how, needed, ...) \
    {.name = #key, \
     TYPE_##type, \
     .rollup = ROLLUP_##how, \
     .need = FIELD_##needed, \
     .meaning = __VA_ARGS__},

/* The store's retention tiers, as in the config's keep_samples, keep_rollups and keep_jobs. */
enum tier { TIER_SAMPLES, TIER_ROLLUPS, TIER_JOBS, TIER_COUNT };

/* Who may send a kind: the line's own host, its cluster's controller, or only `gridlog hosts`. */
enum kind_sender { SENT_BY_HOST, SENT_BY_CONTROLLER, SENT_BY_ADMIN };

/* A silent host stays one of the grid's for this long, and so does one that Slurm listed. */
#define GRID_HOST_MEMORY_MS (7 * DAY_MS)

/* The time of something that has not happened and is not due. */
#define NEVER INT64_MAX

struct record;

struct kind {
    const char *name;
    const char *meaning;
    const struct field *fields;
    size_t field_count;
    enum kind_sender sender;

    bool is_sample; /* stored as it is, in a table of its own; else an event, which is merged */
    bool is_indexed_by_host;
    bool has_hours; /* its samples are also rolled up by the hour */
    enum tier tier;
    int64_t holds_ms; /* a line sets a host's state for this long, and is kept that much longer */

    /* The fields that have a role, or NULL. */
    const struct field *heartbeat; /* the epoch; such a line shows that its host is online */
    const struct field *period;    /* the time between these lines in their producer's stream */
    const struct field *source;    /* SOURCE_POLL, SOURCE_IMPORT and so on */
    const struct field *weight;    /* of a sample in a mean, in place of its span */
    const struct field *published; /* 1: written for another host, and newest at equal times */

    /* Optional: what the table cannot say, such as one field that needs another. */
    bool (*check)(const struct record *record, struct error *error);
};

/* A field's value: text if that is not NULL, else a number, which may be ABSENT. */
struct value {
    int64_t number;
    const char *text;
};

/* It borrows its texts. Empty text is written, and read back, as absent. */
struct record {
    const struct kind *kind;
    const char *cluster;
    const char *host;
    uint64_t stream;
    int64_t seq;
    int64_t at;
    int64_t span;    /* the length of the interval that ends at `at`, or ABSENT */
    int64_t arrived; /* at the centre, or ABSENT. It is no part of the line. */
    int loaded_as;   /* the version whose fields the store has of this line already, or 0 */
    struct value values[RECORD_MAX_FIELDS];
};

/* Every kind, ending in NULL. */
extern const struct kind *const record_kinds[];

/* NULL if there is none of that name. */
const struct kind *kind_find(const char *name);

/* The field's index, or -1. */
int kind_find_field(const struct kind *kind, const char *name);

/* Begins a record in which every value is absent. */
void record_init(struct record *record, const struct kind *kind);

/* A copy with its own texts and only its kind's values, in one block. Free it. */
struct record *record_copy(const struct record *record);

/* Sets a number, scaled by the field's decimals. One outside the field's range becomes a gap. */
void record_set(struct record *record, int field, int64_t number);

void record_set_text(struct record *record, int field, const char *text);

static inline int64_t record_get(const struct record *record, int field)
{
    return record->values[field].number;
}

/* NULL if absent. */
static inline const char *record_get_text(const struct record *record, int field)
{
    return record->values[field].text;
}

/* The value of a field that has a role. It is absent if the kind has no such field. */
static inline struct value record_role(const struct record *record, const struct field *role)
{
    return role != NULL ? record->values[role - record->kind->fields]
                        : (struct value){ABSENT, NULL};
}

static inline bool record_has(const struct record *record, int field)
{
    return record->values[field].text != NULL || record->values[field].number != ABSENT;
}

/* Whether the line's `source` is this one. */
bool record_is_from(const struct record *record, const char *source);

/* Whether the store has yet to count this field of the line. */
static inline bool record_is_uncounted(const struct record *record, int field)
{
    return record->loaded_as == 0 || record->kind->fields[field].since > record->loaded_as;
}

/* Whether the header and every required field is there, and the kind's own check passes. */
MUST_CHECK bool record_check(const struct record *record, struct error *error);

/* How long a host with this epoch, which may be ABSENT, can be silent and still be online. */
int64_t record_heartbeat_timeout(int64_t epoch_ms);

#endif
