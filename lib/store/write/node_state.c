#include "lib/store/write/node_state.h"

#include <stdlib.h>

#include "lib/record/kinds/node.h"
#include "lib/record/kinds/scheduler.h"

/* The host's lines from the one before ?2 to the one after ?3. */
#define AROUND(table, columns) \
    "SELECT at, host, " columns " FROM " table " WHERE host = ?1" \
    " AND at >= coalesce((SELECT at FROM " table " WHERE host = ?1 AND at < ?2" \
    "  ORDER BY at DESC LIMIT 1), ?2)" \
    " AND at <= coalesce((SELECT at FROM " table " WHERE host = ?1 AND at > ?3" \
    "  ORDER BY at LIMIT 1), ?3) ORDER BY at"

#define MOST_LEVELS 2

/* A kind of line that sets levels of a host's state. */
struct history {
    const struct kind *kind;
    const char *around_sql;
    int level_count;
    enum state_level levels[MOST_LEVELS];
    int fields[MOST_LEVELS];
};

struct setting {
    int64_t host;
    int64_t at;
    bool is_stored; /* from before this batch */
    bool is_on[MOST_LEVELS];
    struct node_capacity capacity; /* of a listing */
};

typedef VECTOR(struct setting) setting_list;

/* Of two at one time, the new one is last, and leaves the other no length. */
static int compare_settings(const void *left, const void *right)
{
    const struct setting *a = left;
    const struct setting *b = right;

    if (a->host != b->host)
        return number_compare(a->host, b->host);
    return a->at != b->at ? number_compare(a->at, b->at) : b->is_stored - a->is_stored;
}

static void contribute(struct writer *writer, const struct history *history, setting_list *settings,
                       int64_t sign)
{
    const int64_t holds_ms = history->kind->holds_ms;

    VECTOR_SORT(settings, compare_settings);
    for (size_t i = 0; i < settings->count; i++) {
        const struct setting *setting = &settings->items[i];
        const int64_t next =
            i + 1 < settings->count && setting[1].host == setting->host ? setting[1].at : NEVER;
        const int64_t until = next - setting->at > holds_ms ? setting->at + holds_ms : next;

        for (int level = 0; level < history->level_count; level++)
            state_history_change(
                &writer->states, (struct subject){writer->cluster, SUBJECT_HOST, setting->host},
                history->levels[level], setting->at, until, sign * setting->is_on[level]);
        resources_add_node(&writer->resources, writer->cluster, &setting->capacity, setting->at,
                           until, sign);
    }
}

static int compare_lines(const void *left, const void *right)
{
    const struct host_sample *a = left;
    const struct host_sample *b = right;

    return a->host != b->host ? number_compare(a->host, b->host)
                              : number_compare(a->record->at, b->record->at);
}

static setting_list read_around(struct writer *writer, const struct history *history,
                                host_samples *lines)
{
    setting_list settings = {0};
    struct db_bulk wanted = {0};

    VECTOR_SORT(lines, compare_lines);
    for (size_t first = 0, last = 0; last < lines->count; last++) {
        if (last + 1 < lines->count && lines->items[last + 1].host == lines->items[last].host)
            continue;
        db_bulk_add(&wanted,
                    WITH(NUMBER(lines->items[first].host), NUMBER(lines->items[first].record->at),
                         NUMBER(lines->items[last].record->at)));
        first = last + 1;
    }

    struct db_rows *rows = db_query_each(writer->db, history->around_sql, &wanted);
    while (db_next(rows)) {
        struct setting setting = {
            .at = db_number(rows, 0), .host = db_number(rows, 1), .is_stored = true};

        for (int level = 0; level < history->level_count; level++)
            setting.is_on[level] = db_number(rows, 2 + level) == 1;
        if (history->kind == &kind_listing)
            setting.capacity = resources_of_row(&writer->resources, rows, 2);
        VECTOR_PUSH(&settings, setting);
    }
    return settings;
}

static void put(struct writer *writer, const struct history *history, host_samples *lines)
{
    setting_list settings = read_around(writer, history, lines);

    contribute(writer, history, &settings, -1);
    writer_put_samples(writer, lines, 0);
    for (size_t i = 0; i < lines->count; i++) {
        const struct host_sample *line = &lines->items[i];
        struct setting setting = {.host = line->host, .at = line->record->at};

        for (int level = 0; level < history->level_count; level++)
            setting.is_on[level] = record_get(line->record, history->fields[level]) == 1;
        if (history->kind == &kind_listing)
            setting.capacity = resources_of_listing(&writer->resources, line->record);
        if (line->change != TABLE_UNCHANGED)
            VECTOR_PUSH(&settings, setting);
    }
    contribute(writer, history, &settings, +1);
    free(settings.items);
}

void node_state_put_listings(struct writer *writer, host_samples *listings)
{
    static const struct history history = {&kind_listing,
                                           AROUND("listing_samples", RESOURCES_LISTING_COLUMNS),
                                           2,
                                           {LEVEL_LISTED, LEVEL_DRAINED},
                                           {LISTING_LISTED, LISTING_DRAINED}};
    size_t count = 0;

    for (size_t i = 0; i < listings->count; i++) {
        const struct record *listing = listings->items[i].record;

        /* The lines before an older one, whose effect it might cut short, are gone. */
        if (listing->at >= writer->cutoffs.of[TIER_SAMPLES])
            listings->items[count++] =
                (struct host_sample){.host = names_host(&writer->names, writer->cluster,
                                                        record_get_text(listing, LISTING_NODE)),
                                     .record = listing};
    }
    listings->count = count;
    if (count > 0)
        writer->resources.frozen_until = resources_frozen_until(writer->db);
    put(writer, &history, listings);
}

void node_state_put_retirements(struct writer *writer, host_samples *retirements)
{
    static const struct history history = {&kind_retirement,
                                           AROUND("retirement_samples", "retired"),
                                           1,
                                           {LEVEL_RETIRED},
                                           {RETIREMENT_RETIRED}};

    put(writer, &history, retirements);
}

/* Lines come stream by stream, so most intervals only extend one of the last few. */
static void extend_level(struct writer *writer, int64_t host, enum state_level level, int64_t from,
                         int64_t to)
{
    state_changes *states = &writer->states;

    for (size_t back = 1; back <= 6 && back < states->count; back += 2) {
        struct state_change *end = &states->items[states->count - back];

        if (end->level == level && end->subject.id == host && end->amount < 0 &&
            end[-1].at <= from && from <= end->at) {
            end->at = number_max(end->at, to);
            return;
        }
    }
    state_history_change(states, (struct subject){writer->cluster, SUBJECT_HOST, host}, level, from,
                         to, 1);
}

void node_state_put_heartbeat(struct writer *writer, int64_t host, const struct record *record)
{
    const int64_t epoch_ms = record_role(record, record->kind->heartbeat).number;

    extend_level(writer, host, LEVEL_ONLINE, record->at,
                 record->at + record_heartbeat_timeout(epoch_ms) + 1);
    extend_level(writer, host, LEVEL_KNOWN, record->at, record->at + GRID_HOST_MEMORY_MS + 1);
    /* Until the next sample is due, and some time for it to arrive. */
    if (record->kind == &kind_node && record_get(record, NODE_JOBS) > 0)
        extend_level(writer, host, LEVEL_OCCUPIED, record->at, record->at + epoch_ms * 3 / 2);
}
