#include "lib/store/write/profiles.h"

#include <stdlib.h>
#include <string.h>

#include "lib/store/db/internal.h"
#include "lib/store/read/samples.h"

#define SLICES_PER_AGE 16

/* An amount stops here, where two still add up in 63 bits, and then reads as a gap. */
#define CEILING 4000000000000000000
#define QUOTED(number) #number
#define SPELLED(number) QUOTED(number)

#define NAME(constant, name, ...) #name,
#define RECIPE(constant, name, field, other, factor) {field, other, factor},
#define DECLARED(constant, name, ...) \
    ", " #name " INTEGER DEFAULT 0, " #name "_ms INTEGER DEFAULT 0"
#define LISTED(constant, name, ...) ", " #name ", " #name "_ms"
#define BOUND(...) ", ?, ?"
#define MERGED(constant, name, ...) \
    ", " #name " = min(old." #name " + excluded." #name \
    ", " SPELLED(CEILING) "), " #name "_ms = old." #name "_ms + excluded." #name "_ms"

const char *const trace_names[TRACE_COUNT] = {TRACES(NAME)};

static const struct recipe {
    int field;
    int other;
    double factor;
} recipes[TRACE_COUNT] = {TRACES(RECIPE)};

void profiles_create(struct db *db)
{
    db_script(db, "CREATE TABLE job_profiles (job INTEGER, host INTEGER, incarnation INTEGER,"
                  " slot INTEGER, since INTEGER, until INTEGER" TRACES(
                      DECLARED) ", PRIMARY KEY (job, host, incarnation, slot)) WITHOUT ROWID");
}

/* Bytes times milliseconds are shifted right by this much, so that they fit. */
static int shift_of(const struct field *field)
{
    return strcmp(field->unit, "bytes") == 0 ? 16 : 0;
}

/* What a line adds to a trace: a sum as it is, and a mean times its span. ABSENT for a gap. */
static int64_t amount_of(const struct record *job, const struct recipe *recipe)
{
    const struct field *field = &kind_job.fields[recipe->field];
    const int64_t first = record_get(job, recipe->field);
    const int64_t second = recipe->other >= 0 ? record_get(job, recipe->other) : 0;
    wide_int amount = (wide_int)first + second;

    if (first == ABSENT || second == ABSENT || job->span <= 0 || job->span > job->at)
        return ABSENT;
    if (field->rollup == ROLLUP_MEAN)
        amount = amount * job->span >> shift_of(field);
    return amount < CEILING ? (int64_t)amount : CEILING;
}

static void fill_trace(struct slice *slice, enum trace trace, int64_t amount, int64_t ms)
{
    const struct field *field = &kind_job.fields[recipes[trace].field];
    const int64_t restored =
        field->rollup == ROLLUP_MEAN ? INT64_C(1) << shift_of(field) : SECOND_MS;

    slice->ms[trace] = amount == ABSENT || amount == CEILING ? 0 : ms;
    slice->level[trace] = slice->ms[trace] <= 0
                              ? 0
                              : (double)amount * (double)restored * recipes[trace].factor /
                                    (double)ms / (double)number_scale(field->decimals);
}

/* The slice that a line falls in depends on that line alone, and so not on the order of lines. */
static int64_t find_slot(const struct record *job)
{
    const int64_t age = job->at - record_get(job, JOB_BEGAN);
    int64_t width = SECOND_MS / 2;

    while (2 * width * SLICES_PER_AGE <= age)
        width *= 2;
    return number_floor(job->at, width);
}

static int compare_slots(const void *left, const void *right)
{
    return number_compare(find_slot(*(const struct record *const *)left),
                          find_slot(*(const struct record *const *)right));
}

enum { SINCE = 4, UNTIL, FIRST_TRACE };

static bool is_news(const struct record *job, const struct recipe *recipe)
{
    return record_is_news(job, recipe->field) ||
           (recipe->other >= 0 && record_is_news(job, recipe->other));
}

static void add_line(struct value *row, const struct record *job)
{
    if (job->span <= 0 || job->span > job->at)
        return;
    row[SINCE].number = number_min(row[SINCE].number, job->at - job->span);
    row[UNTIL].number = number_max(row[UNTIL].number, job->at);
    for (int trace = 0; trace < TRACE_COUNT; trace++) {
        const int64_t amount = amount_of(job, &recipes[trace]);
        struct value *pair = &row[FIRST_TRACE + 2 * trace];

        if (amount != ABSENT && is_news(job, &recipes[trace])) {
            pair[0].number = number_min(pair[0].number + amount, CEILING);
            pair[1].number += job->span;
        }
    }
}

void profiles_gather(int64_t host, const struct record **lines, size_t count,
                     struct db_batch *slices)
{
    memory_sort((void *)lines, count, sizeof(struct record *), compare_slots);
    for (size_t i = 0; i < count;) {
        const int64_t slot = find_slot(lines[i]);
        struct value row[FIRST_TRACE + 2 * TRACE_COUNT] = {
            NUMBER(record_get(lines[i], JOB_JOB)), NUMBER(host),
            NUMBER(record_get(lines[i], JOB_INCARNATION)), NUMBER(slot), NUMBER(NEVER)};

        for (; i < count && find_slot(lines[i]) == slot; i++)
            add_line(row, lines[i]);
        if (row[SINCE].number != NEVER)
            db_batch_add(slices, (struct db_arguments){row, COUNT_OF(row)});
    }
}

void profiles_write(struct db *db, struct db_batch *slices)
{
    /* clang-format off */
    db_run_each(db,
                "INSERT INTO job_profiles AS old (job, host, incarnation, slot, since, until"
                TRACES(LISTED) ") VALUES (?, ?, ?, ?, ?, ?" TRACES(BOUND) ")"
                " ON CONFLICT (job, host, incarnation, slot) DO UPDATE SET"
                " since = min(old.since, excluded.since), until = max(old.until, excluded.until)"
                TRACES(MERGED),
                slices);
    /* clang-format on */
}

void profiles_visit(struct store *store, const struct profile_choice *choice, slice_visitor *visit,
                    void *context)
{
    struct db_rows *rows =
        db_query(store->db,
                 "SELECT since, until" TRACES(
                     LISTED) " FROM job_profiles"
                             " WHERE job = ?1 AND host = ?2 AND incarnation = ?3 ORDER BY slot",
                 WITH(NUMBER(choice->job), NUMBER(choice->host), NUMBER(choice->incarnation)));

    while (db_next(rows)) {
        struct slice slice = {.since = db_number(rows, 0), .until = db_number(rows, 1)};

        for (int trace = 0; trace < TRACE_COUNT; trace++)
            fill_trace(&slice, trace, db_number(rows, 2 + 2 * trace),
                       db_number(rows, 3 + 2 * trace));
        visit(context, &slice);
    }
}

struct slice profiles_slice(const struct record *job)
{
    struct slice slice = {.since = job->at - job->span, .until = job->at};

    for (int trace = 0; trace < TRACE_COUNT; trace++)
        fill_trace(&slice, trace, amount_of(job, &recipes[trace]), job->span);
    return slice;
}

struct sample_search {
    const struct profile_choice *choice;
    slice_visitor *visit;
    void *context;
};

static bool pass_sample(void *context, int64_t host, const struct record *job)
{
    const struct sample_search *search = context;

    (void)host;
    if (record_get(job, JOB_JOB) != search->choice->job ||
        record_get(job, JOB_INCARNATION) != search->choice->incarnation || job->span <= 0)
        return true;

    const struct slice slice = profiles_slice(job);
    search->visit(search->context, &slice);
    return true;
}

void profiles_visit_samples(struct store *store, const struct profile_choice *choice, int64_t from,
                            int64_t to, slice_visitor *visit, void *context)
{
    int fields[2 + 2 * TRACE_COUNT] = {JOB_JOB, JOB_INCARNATION};
    size_t count = 2;

    for (const struct recipe *recipe = recipes; recipe < recipes + TRACE_COUNT; recipe++) {
        fields[count++] = recipe->field;
        if (recipe->other >= 0)
            fields[count++] = recipe->other;
    }
    samples_visit(store, &(struct sample_choice){&kind_job, fields, count, choice->host, from, to},
                  pass_sample, &(struct sample_search){choice, visit, context});
}

struct range {
    int64_t since;
    int64_t until;
};

typedef VECTOR(struct range) ranges;

static int compare_ranges(const void *left, const void *right)
{
    return number_compare(((const struct range *)left)->since,
                          ((const struct range *)right)->since);
}

/* The slices' times, with those that touch made one. Free the items. */
static ranges read_ranges(struct store *store, const struct profile_choice *choice)
{
    struct db_rows *rows =
        db_query(store->db,
                 "SELECT since, until FROM job_profiles"
                 " WHERE job = ?1 AND host = ?2 AND incarnation = ?3",
                 WITH(NUMBER(choice->job), NUMBER(choice->host), NUMBER(choice->incarnation)));
    ranges found = {0};
    size_t kept = 0;

    while (db_next(rows))
        VECTOR_PUSH(&found, (struct range){db_number(rows, 0), db_number(rows, 1)});
    VECTOR_SORT(&found, compare_ranges);
    for (size_t i = 0; i < found.count; i++) {
        const struct range next = found.items[i];
        struct range *last = kept > 0 ? &found.items[kept - 1] : NULL;

        /* A sample's date and its span are not read at quite the same moment. */
        if (last != NULL && next.since <= last->until + 2 * SECOND_MS)
            last->until = number_max(last->until, next.until);
        else
            found.items[kept++] = next;
    }
    found.count = kept;
    return found;
}

struct profile_extent profiles_read_extent(struct store *store, const struct profile_choice *choice)
{
    const ranges found = read_ranges(store, choice);
    struct profile_extent extent = {found.count > 0 ? found.items[0].since : NEVER, 0};

    for (size_t i = 0; i < found.count; i++)
        extent.dated_ms += found.items[i].until - found.items[i].since;
    free(found.items);
    return extent;
}

struct written {
    struct record *line;
    const struct record *first; /* of its stream */
};

/* A collector that starts again goes on from the CPU time that the job had reached. */
static int compare_written(const void *left, const void *right)
{
    const struct written *a = left;
    const struct written *b = right;
    int order = 0;

    if (a->first != NULL) {
        order = number_compare(record_get(a->first, JOB_TOTAL_USER_US),
                               record_get(b->first, JOB_TOTAL_USER_US));
        order = order != 0 ? order : number_compare(a->first->at, b->first->at);
    }
    if (order == 0)
        order = (a->line->stream > b->line->stream) - (a->line->stream < b->line->stream);
    return order != 0 ? order : number_compare(a->line->seq, b->line->seq);
}

void profiles_read_lines(struct store *store, const struct profile_choice *choice,
                         kept_samples *lines)
{
    const ranges dated = read_ranges(store, choice);
    char *columns = tables_columns(&kind_job);
    const char *sql = db_keep(
        store->db, memory_printf("SELECT at, span, stream, seq%s FROM job_samples WHERE host = ?1"
                                 " AND at > ?2 AND at <= ?3 AND job = ?4 AND incarnation = ?5",
                                 columns));
    VECTOR(struct written) all = {0};
    struct record line;

    record_init(&line, &kind_job);
    for (size_t i = 0; i < dated.count; i++) {
        struct db_rows *rows = db_query(store->db, sql,
                                        WITH(NUMBER(choice->host), NUMBER(dated.items[i].since),
                                             NUMBER(dated.items[i].until), NUMBER(choice->job),
                                             NUMBER(choice->incarnation)));

        while (db_next(rows)) {
            line.at = db_number(rows, 0);
            line.span = db_number(rows, 1);
            line.stream = (uint64_t)db_number(rows, 2);
            line.seq = db_number(rows, 3);
            tables_read_fields(rows, 4, &line);
            VECTOR_PUSH(&all, (struct written){record_copy(&line), NULL});
        }
    }
    VECTOR_SORT(&all, compare_written);
    for (size_t i = 0; i < all.count; i++) {
        struct written *each = &all.items[i];

        each->first =
            i > 0 && each[-1].line->stream == each->line->stream ? each[-1].first : each->line;
    }
    VECTOR_SORT(&all, compare_written);
    for (size_t i = 0; i < all.count; i++)
        VECTOR_PUSH(lines, all.items[i].line);
    free(all.items);
    free(columns);
    free(dated.items);
}
