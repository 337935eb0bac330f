#include "lib/store/db/rollup_row.h"

#include <stdlib.h>
#include <string.h>

#include "lib/record/kinds/tasks.h"
#include "lib/store/db/db.h"
#include "lib/store/db/sql.h"

/* A stored sum stops here, where two still add up in 63 bits, and then reads as a gap. */
#define CEILING 4600000000000000000
#define LOW_BITS 24
#define QUOTED(number) #number
#define SPELLED(number) QUOTED(number)
#define MEAN_OF(sum) \
    " WHEN @_with < " SPELLED(CEILING) " THEN CAST(round(" sum " / @_with) AS INTEGER) END END"

void rollup_row_begin(struct rollup_row *rolled, const struct kind *kind)
{
    rolled->kind = kind;
    rolled->first_at = INT64_MAX;
    rolled->last_at = rolled->samples = rolled->covered_ms = 0;
    memset(rolled->of, 0, kind->field_count * sizeof rolled->of[0]);
}

static bool is_additive(const struct field *field)
{
    return field->rollup == ROLLUP_SUM || field->rollup == ROLLUP_MEAN;
}

const char *rollup_row_weight_sql(const struct kind *kind)
{
    return kind == &kind_tasks ? "tasks_since_last" : "max(coalesce(span, 1), 1)";
}

const char *rollup_row_order_sql(const struct kind *kind)
{
    return kind == &kind_tasks ? "2 * at + published" : "2 * at";
}

void rollup_row_add(struct rollup_row *rolled, const struct record *sample, const int *fields,
                    size_t count)
{
    const bool is_tasks = rolled->kind == &kind_tasks;
    const int64_t order = 2 * sample->at + (is_tasks && record_get(sample, TASKS_PUBLISHED) == 1);
    const int64_t span = number_max(sample->span, 1);
    const int64_t weight = is_tasks ? record_get(sample, TASKS_SINCE_LAST) : span;

    rolled->first_at = number_min(rolled->first_at, sample->at);
    rolled->last_at = number_max(rolled->last_at, sample->at);
    if (sample->loaded_as == 0) {
        rolled->samples++;
        rolled->covered_ms = number_min(rolled->covered_ms + number_max(sample->span, 0), CEILING);
    }
    for (size_t i = 0; i < (fields != NULL ? count : rolled->kind->field_count); i++) {
        const size_t index = fields != NULL ? (size_t)fields[i] : i;
        const struct field *field = &rolled->kind->fields[index];
        const struct value *value = &sample->values[index];

        if (!record_is_news(sample, (int)index))
            continue;
        rolling_add(&rolled->of[index], field->rollup, value->text != NULL ? 0 : value->number,
                    field->rollup == ROLLUP_MEAN  ? weight
                    : field->rollup == ROLLUP_SUM ? span
                                                  : order);
        if (value->text != NULL && rolled->of[index].weight == order)
            rolled->texts[index] = value->text;
    }
}

static int count_columns(const struct field *field)
{
    if (field->need == FIELD_KEY)
        return 0;
    if (field->rollup == ROLLUP_LEAST || field->rollup == ROLLUP_GREATEST)
        return 1;
    return field->rollup == ROLLUP_MEAN && strncmp(field->unit, "bytes", strlen("bytes")) == 0 ? 3
                                                                                               : 2;
}

/* A column's default is what write_field gives it for no value, for when a migration adds it. */
static const char *column_type(const struct field *field, int column)
{
    if (is_additive(field))
        return " INTEGER DEFAULT 0";
    return column > 0 ? " INTEGER DEFAULT -1" : field->is_text ? " TEXT" : " INTEGER";
}

static void print_field_columns(FILE *out, const struct field *field, bool with_types)
{
    static const char *const suffixes[] = {"", "_with", "_low"};

    for (int i = 0; i < count_columns(field) && i < (int)COUNT_OF(suffixes); i++)
        fprintf(out, ", \"%s%s\"%s", field->name, suffixes[i],
                with_types ? column_type(field, i) : "");
}

char *rollup_row_list_columns(const struct kind *kind, const int *fields, size_t count)
{
    struct sql sql;
    FILE *out = sql_begin(&sql);

    fputs("first_at, last_at, samples, covered_ms", out);
    for (size_t i = 0; i < (fields != NULL ? count : kind->field_count); i++)
        print_field_columns(out, &kind->fields[fields != NULL ? (size_t)fields[i] : i], false);
    return sql_end(&sql);
}

void rollup_row_print_columns(FILE *out, const struct kind *kind)
{
    fputs(", first_at INTEGER, last_at INTEGER, samples INTEGER, covered_ms INTEGER", out);
    for (size_t i = 0; i < kind->field_count; i++)
        print_field_columns(out, &kind->fields[i], true);
}

/* Prints the pattern with the name in place of each @. */
static void print_with_name(FILE *out, const char *pattern, const char *name)
{
    for (; *pattern != '\0'; pattern++) {
        if (*pattern == '@')
            fputs(name, out);
        else
            fputc(*pattern, out);
    }
}

/* A sum that has no value is not NULL, but 0 with a weight of 0. */
static const char *merge_pattern(const struct field *field)
{
    switch (field->rollup) {
    case ROLLUP_SUM:
    case ROLLUP_MEAN:
        return ", \"@\" = min(old.\"@\" + excluded.\"@\", " SPELLED(
            CEILING) ")"
                     ", @_with = min(old.@_with + excluded.@_with, " SPELLED(CEILING) ")";
    case ROLLUP_LEAST:
        return ", \"@\" = CASE WHEN old.\"@\" IS NULL OR excluded.\"@\" < old.\"@\""
               " THEN excluded.\"@\" ELSE old.\"@\" END";
    case ROLLUP_GREATEST:
    case ROLLUP_TOTAL:
        return ", \"@\" = CASE WHEN old.\"@\" IS NULL OR excluded.\"@\" > old.\"@\""
               " THEN excluded.\"@\" ELSE old.\"@\" END";
    default:
        return ", \"@\" = CASE WHEN excluded.@_with > old.@_with THEN excluded.\"@\" ELSE "
               "old.\"@\" END"
               ", @_with = max(old.@_with, excluded.@_with)";
    }
}

const char *rollup_row_merge_sql(struct db *db, const struct kind *kind, const char *table,
                                 const char *key)
{
    const struct field *const end = kind->fields + kind->field_count;
    struct sql sql;
    FILE *out = sql_begin(&sql);
    char *columns = rollup_row_list_columns(kind, NULL, 0);

    fprintf(out, "INSERT INTO %s AS old (%s, %s) VALUES (?, ?, ?, ?, ?", table, key, columns);
    free(columns);
    for (const char *comma = key; (comma = strchr(comma + 1, ',')) != NULL;)
        fputs(", ?", out);
    for (const struct field *field = kind->fields; field < end; field++)
        fprintf(out, "%.*s", (int)strlen(", ?") * count_columns(field), ", ?, ?, ?");
    fprintf(
        out,
        ") ON CONFLICT (%s) DO UPDATE SET first_at = min(old.first_at, excluded.first_at),"
        " last_at = max(old.last_at, excluded.last_at), samples = old.samples + excluded.samples,"
        " covered_ms = min(old.covered_ms + excluded.covered_ms, " SPELLED(CEILING) ")",
        key);
    for (const struct field *field = kind->fields; field < end; field++) {
        if (field->need != FIELD_KEY)
            print_with_name(out, merge_pattern(field), field->name);
        if (count_columns(field) == 3)
            print_with_name(out, ", @_low = old.@_low + excluded.@_low", field->name);
    }
    return db_keep(db, sql_end(&sql));
}

char *rollup_row_result_sql(const struct field *field)
{
    const char *value = "\"@\"";
    struct sql sql;
    FILE *out = sql_begin(&sql);

    if (is_additive(field)) {
        print_with_name(out,
                        "CASE WHEN \"@\" < " SPELLED(CEILING) " THEN CASE WHEN @_with = 0 THEN ",
                        field->name);
        fputs(field->need == FIELD_REQUIRED ? "0" : "NULL", out);
        if (field->rollup == ROLLUP_SUM)
            value = " ELSE \"@\" END END";
        else if (count_columns(field) == 2)
            value = MEAN_OF("\"@\" * 1.0");
        else
            value = MEAN_OF("(\"@\" * 1.0 * (1 << " SPELLED(LOW_BITS) ") + @_low)");
    }
    print_with_name(out, value, field->name);
    return sql_end(&sql);
}

static int64_t below_ceiling(wide_int amount)
{
    return amount < CEILING ? (int64_t)amount : CEILING;
}

static void write_field(const struct rollup_row *rolled, size_t index, struct value *columns)
{
    const struct field *field = &rolled->kind->fields[index];
    const struct rolling *of = &rolled->of[index];
    const int shift = count_columns(field) == 3 ? LOW_BITS : 0;

    if (is_additive(field)) {
        columns[0] = NUMBER(of->is_too_great ? CEILING : below_ceiling(of->amount >> shift));
        columns[1] = NUMBER(below_ceiling(of->weight));
        columns[2] = NUMBER((int64_t)(of->amount & ((1 << shift) - 1)));
    } else {
        columns[0] = !of->is_set      ? NUMBER(ABSENT)
                     : field->is_text ? TEXT(rolled->texts[index])
                                      : NUMBER((int64_t)of->amount);
        columns[1] = NUMBER(of->is_set && field->rollup != ROLLUP_TOTAL ? of->weight : -1);
    }
}

void rollup_row_write(const struct rollup_row *rolled, struct db_arguments key,
                      struct db_batch *batch)
{
    struct value values[12 + 3 * RECORD_MAX_FIELDS];
    struct value *next = mempcpy(values, key.values, key.count * sizeof *values);

    *next++ = NUMBER(rolled->first_at);
    *next++ = NUMBER(rolled->last_at);
    *next++ = NUMBER(rolled->samples);
    *next++ = NUMBER(rolled->covered_ms);
    for (size_t i = 0; i < rolled->kind->field_count; i++) {
        write_field(rolled, i, next);
        next += count_columns(&rolled->kind->fields[i]);
    }
    db_batch_add(batch, (struct db_arguments){values, (size_t)(next - values)});
}

static void read_field(struct db_rows *rows, int column, struct rollup_row *rolled, size_t index)
{
    const struct field *field = &rolled->kind->fields[index];
    const int columns = count_columns(field);
    struct rolling *of = &rolled->of[index];

    if (field->is_text)
        rolled->texts[index] = db_text(rows, column);

    const int64_t number = !field->is_text                ? db_number(rows, column)
                           : rolled->texts[index] != NULL ? 0
                                                          : ABSENT;
    *of = (struct rolling){number, columns > 1 ? db_number(rows, column + 1) : 0, number != ABSENT,
                           false};
    if (is_additive(field)) {
        of->is_set = of->weight > 0 || field->need == FIELD_REQUIRED;
        of->is_too_great =
            number == CEILING || (of->weight == CEILING && field->rollup == ROLLUP_MEAN);
    }
    if (columns == 3)
        of->amount = of->amount * (1 << LOW_BITS) + db_number(rows, column + 2);
}

void rollup_row_read(struct db_rows *rows, int column, struct rollup_row *rolled, const int *fields,
                     size_t count)
{
    rolled->first_at = db_number(rows, column++);
    rolled->last_at = db_number(rows, column++);
    rolled->samples = db_number(rows, column++);
    rolled->covered_ms = db_number(rows, column++);
    for (size_t i = 0; i < (fields != NULL ? count : rolled->kind->field_count); i++) {
        const size_t index = fields != NULL ? (size_t)fields[i] : i;

        if (rolled->kind->fields[index].need != FIELD_KEY)
            read_field(rows, column, rolled, index);
        column += count_columns(&rolled->kind->fields[index]);
    }
}
