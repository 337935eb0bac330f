#include "lib/store/read/samples.h"

#include <stdlib.h>

#include "lib/store/db/internal.h"
#include "lib/store/db/packed/series.h"
#include "lib/store/db/tables.h"
#include "lib/store/read/reliance.h"

/* From this width on, a server rolls up a bucket's samples itself. */
#define GROUPED_WIDTH_MS (5 * MINUTE_MS)

static const char *select_chosen(struct db *db, const struct sample_choice *choice,
                                 const char *table, const char *columns, const char *end)
{
    return db_keep(db, memory_printf("SELECT host, %s FROM %s_%s WHERE at >= ?1 AND at < ?2%s %s",
                                     columns, choice->kind->name, table,
                                     choice->host != ABSENT ? " AND host = ?3" : "", end));
}

static struct db_rows *read_chosen(struct db *db, const struct sample_choice *choice,
                                   const char *sql)
{
    const struct value values[] = {NUMBER(choice->from), NUMBER(choice->to), NUMBER(choice->host)};

    return choice->host != ABSENT ? db_query(db, sql, (struct db_arguments){values, 3})
                                  : db_scan(db, sql, (struct db_arguments){values, 2});
}

bool samples_visit(struct store *store, const struct sample_choice *choice, sample_visitor *visit,
                   void *context)
{
    const struct field *fields = choice->kind->fields;
    char *order = tables_order(choice->kind, "");
    struct sql list;
    FILE *out = sql_begin(&list);

    fputs("at, span", out);
    for (size_t i = 0; i < choice->field_count; i++)
        fprintf(out, ", \"%s\"", fields[choice->fields[i]].name);

    char *columns = sql_end(&list);
    struct db_rows *rows =
        read_chosen(store->db, choice, select_chosen(store->db, choice, "samples", columns, order));
    struct record sample;
    bool goes_on = true;

    free(columns);
    free(order);
    record_init(&sample, choice->kind);
    if (choice->host != ABSENT)
        rely_on_host(store, choice->host, choice->from, choice->to);
    while (goes_on && db_next(rows)) {
        sample.at = db_number(rows, 1);
        sample.span = db_number(rows, 2);
        for (int i = 0; i < (int)choice->field_count; i++)
            sample.values[choice->fields[i]] = fields[choice->fields[i]].is_text
                                                   ? TEXT(db_text(rows, 3 + i))
                                                   : NUMBER(db_number(rows, 3 + i));
        rely_on_sample(store, sample.at);
        goes_on = visit(context, db_number(rows, 0), &sample);
    }
    db_stop(rows);
    return goes_on;
}

struct grouping {
    const struct sample_choice *choice;
    group_visitor *visit;
    void *context;
    struct rollup_row rollup;
};

static bool pass_sample(void *context, int64_t host, const struct record *sample)
{
    struct grouping *grouping = context;
    const struct sample_choice *choice = grouping->choice;

    rollup_row_begin(&grouping->rollup, choice->kind);
    rollup_row_add(&grouping->rollup, sample, choice->fields, choice->field_count);
    grouping->visit(grouping->context, host, &grouping->rollup);
    return true;
}

static void visit_hours(struct db *db, struct grouping *grouping)
{
    const struct sample_choice *choice = grouping->choice;
    char *columns = rollup_row_list_columns(choice->kind, choice->fields, choice->field_count);
    struct db_rows *rows = read_chosen(db, choice, select_chosen(db, choice, "hours", columns, ""));

    free(columns);
    while (db_next(rows)) {
        rollup_row_read(rows, 1, &grouping->rollup, choice->fields, choice->field_count);
        grouping->visit(grouping->context, db_number(rows, 0), &grouping->rollup);
    }
}

/* Adds a run of samples that differ only in their times. Most are of a host with no new task. */
static void add_run(struct grouping *grouping, const struct series_sample *first,
                    const struct series_sample *end, struct record *sample)
{
    const struct sample_choice *choice = grouping->choice;
    bool has_amounts = false;

    for (int field = 0; field <= SERIES_LAST_FIELD; field++) {
        sample->values[field] = NUMBER(first->values[field]);
        has_amounts |= kind_tasks.fields[field].rollup == ROLLUP_SUM && first->values[field] > 0;
    }
    sample->values[TASKS_MACHINE] = TEXT(first->machine);
    if (!has_amounts) {
        grouping->rollup.samples += end - first - 1;
        first = end - 1;
    }
    for (; first < end; first++) {
        sample->at = first->at;
        rollup_row_add(&grouping->rollup, sample, choice->fields, choice->field_count);
    }
}

static void visit_series(struct grouping *grouping, int64_t host, const struct series *series,
                         int64_t width)
{
    const struct sample_choice *choice = grouping->choice;
    const struct series_sample *next = series->samples.items;
    const struct series_sample *const end = next + series->samples.count;
    struct record sample;

    record_init(&sample, &kind_tasks);
    while (next < end && next->at < choice->from)
        next++;
    while (next < end && next->at < choice->to) {
        const int64_t until = number_min(number_floor(next->at, width) + width, choice->to);

        rollup_row_begin(&grouping->rollup, &kind_tasks);
        while (next < end && next->at < until) {
            const struct series_sample *first = next++;

            while (next < end && next->at < until && next->repeats)
                next++;
            add_run(grouping, first, next, &sample);
        }
        grouping->visit(grouping->context, host, &grouping->rollup);
    }
}

/* Visits the tasks of the last hours that all have their series. Returns when those begin. */
static int64_t visit_packed_hours(struct db *db, struct grouping *grouping, int64_t width)
{
    struct sample_choice hours = *grouping->choice;

    hours.from = number_floor(hours.from, HOUR_MS);

    struct db_rows *rows = read_chosen(
        db, &hours, select_chosen(db, &hours, "hours", "at", "AND series_samples <> samples"));
    while (db_next(rows))
        hours.from = number_max(hours.from, db_number(rows, 1) + HOUR_MS);

    rows = read_chosen(db, &hours, select_chosen(db, &hours, "hours", "at, series", ""));
    while (db_next(rows)) {
        struct series series = {0};

        if (series_read(db, rows, 2, db_number(rows, 1), &series) && series.samples.count > 0)
            visit_series(grouping, db_number(rows, 0), &series, width);
        series_free(&series);
    }
    return hours.from;
}

static bool is_in_series(const struct sample_choice *choice)
{
    for (size_t i = 0; i < choice->field_count; i++) {
        if (choice->fields[i] > SERIES_LAST_FIELD)
            return false;
    }
    return choice->kind == &kind_tasks;
}

/* In PostgreSQL's own SQL: a field's amount and weight, as rollup_row_add has them. */
static void print_aggregates(FILE *out, const struct kind *kind, const struct field *field)
{
    const char *name = field->name;
    const char *weight = kind->weight != NULL ? kind->weight->name : "max(coalesce(span, 1), 1)";
    const char *tie = kind->published != NULL ? kind->published->name : "0";

    if (field->is_text)
        fprintf(out, ", \"%s\", max(2 * at + %s)", name, tie);
    else if (field->rollup == ROLLUP_SUM)
        fprintf(out, ", sum(\"%s\"), 1", name);
    else if (field->rollup == ROLLUP_MEAN)
        fprintf(out,
                ", sum(CAST(\"%s\" AS NUMERIC) * %s), sum(%s) FILTER (WHERE \"%s\" IS NOT NULL)",
                name, weight, weight, name);
    else if (field->rollup == ROLLUP_LEAST || field->rollup == ROLLUP_GREATEST)
        fprintf(out, ", %s(\"%s\"), 0", field->rollup == ROLLUP_LEAST ? "min" : "max", name);
    else
        for (int part = 2; part > 0; part--)
            fprintf(out,
                    ", (max(ARRAY[2 * at + %s, \"%s\"]) FILTER (WHERE \"%s\" IS NOT NULL))[%d]",
                    tie, name, name, part);
}

static struct rollup_value read_aggregates(struct db_rows *rows, int column,
                                           const struct field *field)
{
    const char *digits = db_text(rows, column);
    struct rollup_value rollup = {.weight = db_number(rows, column + 1), .is_set = digits != NULL};

    rollup.is_too_great = field->rollup == ROLLUP_MEAN && rollup.weight == INT64_MAX;
    for (; digits != NULL && !field->is_text && *digits != '\0' && !rollup.is_too_great; digits++)
        rollup.is_too_great = __builtin_mul_overflow(rollup.amount, 10, &rollup.amount) ||
                              __builtin_add_overflow(rollup.amount, *digits - '0', &rollup.amount);
    return rollup;
}

/* Grouped by host, so that on a distributed table each worker does its own hosts. */
static const char *select_groups(struct db *db, const struct sample_choice *choice, int64_t width)
{
    struct sql columns;
    struct sql groups;

    fputs("min(at), count(*)", sql_begin(&columns));
    fprintf(sql_begin(&groups), "GROUP BY host, at / %lld", (long long)width);
    for (size_t i = 0; i < choice->field_count; i++) {
        const struct field *field = &choice->kind->fields[choice->fields[i]];

        print_aggregates(columns.out, choice->kind, field);
        if (field->is_text)
            fprintf(groups.out, ", \"%s\"", field->name);
    }

    const char *sql = select_chosen(db, choice, "samples", sql_end(&columns), sql_end(&groups));
    free(columns.text);
    free(groups.text);
    return sql;
}

static void visit_server_groups(struct db *db, struct grouping *grouping, int64_t width)
{
    const struct sample_choice *choice = grouping->choice;
    struct db_rows *rows = read_chosen(db, choice, select_groups(db, choice, width));
    struct rollup_row *rollup = &grouping->rollup;

    while (db_next(rows)) {
        rollup->first_at = db_number(rows, 1);
        rollup->samples = db_number(rows, 2);
        for (int i = 0; i < (int)choice->field_count; i++) {
            const int field = choice->fields[i];

            rollup->of[field] = read_aggregates(rows, 3 + 2 * i, &choice->kind->fields[field]);
            rollup->texts[field] = db_text(rows, 3 + 2 * i);
        }
        grouping->visit(grouping->context, db_number(rows, 0), rollup);
    }
}

void samples_visit_groups(struct store *store, const struct sample_choice *choice, int64_t width,
                          group_visitor *visit, void *context)
{
    struct sample_choice rest = *choice;
    struct grouping grouping = {.choice = &rest, .visit = visit, .context = context};

    rollup_row_begin(&grouping.rollup, choice->kind);
    if (samples_uses_hours(width)) {
        visit_hours(store->db, &grouping);
        return;
    }
    if (is_in_series(choice))
        rest.to = number_min(rest.to, visit_packed_hours(store->db, &grouping, width));
    if (rest.from >= rest.to)
        return;
    if (db_is_postgres(store->db) && width >= GROUPED_WIDTH_MS)
        visit_server_groups(store->db, &grouping, width);
    else
        samples_visit(store, &rest, pass_sample, &grouping);
}
