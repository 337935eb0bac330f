#include "lib/store/db/rollup_row.h"

#include <stdlib.h>
#include <string.h>

#include "lib/store/db/db.h"

/* A stored sum stops here, where two still add up in 63 bits, and then reads as a gap. */
#define CEILING 4600000000000000000
#define LOW_BITS 24
#define QUOTED(number) #number
#define SPELLED(number) QUOTED(number)
#define WEIGHT(row) "coalesce(" row "@_with, " row "covered_ms)"
#define MEAN_OF(sum) \
    " WHEN " WEIGHT("") " < " SPELLED(CEILING) " THEN CAST(round(" sum \
                                               " / " WEIGHT("") ") AS INTEGER) END END"
#define MERGED_WEIGHT \
    "CASE WHEN coalesce(old.@_with, excluded.@_with) IS NOT NULL" \
    " THEN min(" WEIGHT("old.") " + " WEIGHT("excluded.") ", " SPELLED(CEILING) ") END"

void rollup_row_begin(struct rollup_row *rollup, const struct kind *kind)
{
    rollup->kind = kind;
    rollup->first_at = INT64_MAX;
    rollup->last_at = rollup->samples = rollup->covered_ms = 0;
    memset(rollup->of, 0, kind->field_count * sizeof rollup->of[0]);
}

static bool is_additive(const struct field *field)
{
    return field->rollup == ROLLUP_SUM || field->rollup == ROLLUP_MEAN;
}

void rollup_row_add(struct rollup_row *rollup, const struct record *sample, const int *fields,
                    size_t count)
{
    const struct kind *kind = rollup->kind;
    const int64_t order = 2 * sample->at + (record_role(sample, kind->published).number == 1);
    const int64_t span = number_max(sample->span, 1);
    const int64_t weight = kind->weight != NULL ? record_role(sample, kind->weight).number : span;

    rollup->first_at = number_min(rollup->first_at, sample->at);
    rollup->last_at = number_max(rollup->last_at, sample->at);
    if (sample->loaded_as == 0) {
        rollup->samples++;
        rollup->covered_ms = number_min(rollup->covered_ms + number_max(sample->span, 0), CEILING);
    }
    for (size_t i = 0; i < (fields != NULL ? count : rollup->kind->field_count); i++) {
        const size_t index = fields != NULL ? (size_t)fields[i] : i;
        const struct field *field = &rollup->kind->fields[index];
        const struct value *value = &sample->values[index];

        if (!record_is_uncounted(sample, (int)index))
            continue;
        rollup_add(&rollup->of[index], field->rollup, value->text != NULL ? 0 : value->number,
                   field->rollup == ROLLUP_MEAN  ? weight
                   : field->rollup == ROLLUP_SUM ? span
                                                 : order);
        if (value->text != NULL && rollup->of[index].weight == order)
            rollup->texts[index] = value->text;
    }
}

static int count_columns(const struct field *field)
{
    if (field->need == FIELD_KEY)
        return 0;
    if (field->rollup == ROLLUP_LEAST || field->rollup == ROLLUP_GREATEST)
        return 1;

    const bool is_large = field->type == FIELD_BYTES || field->type == FIELD_BYTES_PER_S;
    return field->rollup == ROLLUP_MEAN && is_large ? 3 : 2;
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
        return ", @_with = " MERGED_WEIGHT
               ", \"@\" = min(old.\"@\" + excluded.\"@\", " SPELLED(CEILING) ")";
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

char *rollup_row_merge_sql(const struct kind *kind)
{
    const struct field *const end = kind->fields + kind->field_count;
    struct sql sql;
    FILE *out = sql_begin(&sql);

    fputs("first_at = min(old.first_at, excluded.first_at),"
          " last_at = max(old.last_at, excluded.last_at), samples = old.samples + excluded.samples,"
          " covered_ms = min(old.covered_ms + excluded.covered_ms, " SPELLED(CEILING) ")",
          out);
    for (const struct field *field = kind->fields; field < end; field++) {
        if (field->need != FIELD_KEY)
            print_with_name(out, merge_pattern(field), field->name);
        if (count_columns(field) == 3)
            print_with_name(out, ", @_low = old.@_low + excluded.@_low", field->name);
    }
    return sql_end(&sql);
}

char *rollup_row_result_sql(const struct field *field)
{
    const char *value = "\"@\"";
    struct sql sql;
    FILE *out = sql_begin(&sql);

    if (is_additive(field)) {
        print_with_name(
            out, "CASE WHEN \"@\" < " SPELLED(CEILING) " THEN CASE WHEN " WEIGHT("") " = 0 THEN ",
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

void rollup_row_saturate(struct rollup_row *rollup)
{
    for (size_t i = 0; i < rollup->kind->field_count; i++) {
        const struct field *field = &rollup->kind->fields[i];
        struct rollup_value *of = &rollup->of[i];

        if (!is_additive(field))
            continue;
        of->weight = below_ceiling(of->weight);
        of->is_too_great |= of->amount >> (count_columns(field) == 3 ? LOW_BITS : 0) >= CEILING ||
                            (of->weight == CEILING && field->rollup == ROLLUP_MEAN);
    }
}

static void write_field(const struct rollup_row *rollup, size_t index, struct value *columns)
{
    const struct field *field = &rollup->kind->fields[index];
    const struct rollup_value *of = &rollup->of[index];
    const int shift = count_columns(field) == 3 ? LOW_BITS : 0;

    if (is_additive(field)) {
        columns[0] = NUMBER(of->is_too_great ? CEILING : below_ceiling(of->amount >> shift));
        columns[1] = NUMBER(of->weight == rollup->covered_ms ? ABSENT : below_ceiling(of->weight));
        columns[2] = NUMBER((int64_t)(of->amount & ((1 << shift) - 1)));
    } else {
        columns[0] = !of->is_set      ? NUMBER(ABSENT)
                     : field->is_text ? TEXT(rollup->texts[index])
                                      : NUMBER((int64_t)of->amount);
        columns[1] = NUMBER(of->is_set && field->rollup != ROLLUP_TOTAL ? of->weight : -1);
    }
}

void rollup_row_write(const struct rollup_row *rollup, struct db_arguments lead,
                      struct db_bulk *bulk)
{
    struct value values[12 + 3 * RECORD_MAX_FIELDS];
    struct value *next = mempcpy(values, lead.values, lead.count * sizeof *values);

    *next++ = NUMBER(rollup->first_at);
    *next++ = NUMBER(rollup->last_at);
    *next++ = NUMBER(rollup->samples);
    *next++ = NUMBER(rollup->covered_ms);
    for (size_t i = 0; i < rollup->kind->field_count; i++) {
        write_field(rollup, i, next);
        next += count_columns(&rollup->kind->fields[i]);
    }
    db_bulk_add(bulk, (struct db_arguments){values, (size_t)(next - values)});
}

static void read_field(struct db_rows *rows, int column, struct rollup_row *rollup, size_t index)
{
    const struct field *field = &rollup->kind->fields[index];
    const int columns = count_columns(field);
    struct rollup_value *of = &rollup->of[index];

    if (field->is_text)
        rollup->texts[index] = db_text(rows, column);

    const int64_t number = !field->is_text                ? db_number(rows, column)
                           : rollup->texts[index] != NULL ? 0
                                                          : ABSENT;
    *of = (struct rollup_value){number, columns > 1 ? db_number(rows, column + 1) : 0,
                                number != ABSENT, false};
    if (is_additive(field)) {
        of->weight = of->weight != ABSENT ? of->weight : rollup->covered_ms;
        of->is_set = of->weight > 0 || field->need == FIELD_REQUIRED;
        of->is_too_great =
            number == CEILING || (of->weight == CEILING && field->rollup == ROLLUP_MEAN);
    }
    if (columns == 3)
        of->amount = of->amount * (1 << LOW_BITS) + db_number(rows, column + 2);
}

void rollup_row_read(struct db_rows *rows, int column, struct rollup_row *rollup, const int *fields,
                     size_t count)
{
    rollup->first_at = db_number(rows, column++);
    rollup->last_at = db_number(rows, column++);
    rollup->samples = db_number(rows, column++);
    rollup->covered_ms = db_number(rows, column++);
    for (size_t i = 0; i < (fields != NULL ? count : rollup->kind->field_count); i++) {
        const size_t index = fields != NULL ? (size_t)fields[i] : i;

        if (rollup->kind->fields[index].need != FIELD_KEY)
            read_field(rows, column, rollup, index);
        column += count_columns(&rollup->kind->fields[index]);
    }
}
