#include "query/cli/table.h"

#include <libsmartcols/libsmartcols.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

struct table {
    VECTOR(struct sheet_column) columns;
    size_t next;  /* the next cell's column */
    size_t shown; /* cells of this row so far */
    bool has_header;
    struct libscols_table *scols; /* NULL for CSV */
    struct libscols_line *line;
};

struct table *table_open(enum format format)
{
    struct table *sheet = memory_zeroed(1, sizeof *sheet);

    if (format == FORMAT_TABLE) {
        sheet->scols = memory_check(scols_new_table());
        scols_table_set_column_separator(sheet->scols, "  ");
        /* A table that is too wide wraps; squeezing it would cut numbers. */
        scols_table_set_termforce(sheet->scols, SCOLS_TERMFORCE_NEVER);
    }
    return sheet;
}

void table_add_columns(struct table *sheet, const struct sheet_column *columns, size_t count)
{
    for (const struct sheet_column *column = columns; column < columns + count; column++) {
        const bool is_left = column->look == LOOK_TEXT || column->look == LOOK_TIME;

        VECTOR_PUSH(&sheet->columns, *column);
        if (sheet->scols != NULL && column->heading != NULL)
            scols_column_set_safechars(
                memory_check(scols_table_new_column(sheet->scols, column->heading, 0,
                                                    is_left ? 0 : SCOLS_FL_RIGHT)),
                "\\");
    }
}

static void print_csv_header(struct table *sheet)
{
    const char *separator = "";

    if (sheet->has_header)
        return;
    for (size_t i = 0; i < sheet->columns.count; i++) {
        if (sheet->columns.items[i].key != NULL) {
            printf("%s%s", separator, sheet->columns.items[i].key);
            separator = ",";
        }
    }
    putchar('\n');
    sheet->has_header = true;
}

static void print_csv_text(const char *text)
{
    const bool is_formula = *text != '\0' && strchr("=+-@\t\r", *text) != NULL;
    const bool is_quoted = is_formula || strpbrk(text, ",;\"\t\r\n") != NULL;

    fputs(is_formula ? "\"'" : is_quoted ? "\"" : "", stdout);
    for (; *text != '\0'; text++) {
        if (*text == '"')
            putchar('"');
        putchar(*text);
    }
    fputs(is_quoted ? "\"" : "", stdout);
}

static void put_csv(struct table *sheet, json_object *value)
{
    print_csv_header(sheet);
    if (sheet->shown++ > 0)
        putchar(',');
    if (!json_object_is_type(value, json_type_string))
        fputs(value != NULL ? json_object_get_string(value) : "", stdout);
    else if (json_object_get_string_len(value) > 0)
        print_csv_text(format_can_draw() ? format_value(value, LOOK_TEXT).text
                                         : json_object_get_string(value));
}

static void put_cell(struct table *sheet, json_object *value, enum look look)
{
    if (sheet->shown == 0)
        sheet->line = memory_check(scols_table_new_line(sheet->scols, NULL));
    scols_line_set_data(sheet->line, sheet->shown++, format_value(value, look).text);
}

void table_put(struct table *sheet, json_object *value)
{
    const struct sheet_column *column = &sheet->columns.items[sheet->next++];

    if (sheet->scols == NULL && column->key != NULL)
        put_csv(sheet, value);
    if (sheet->scols != NULL && column->heading != NULL)
        put_cell(sheet, value, column->look);
    if (sheet->next == sheet->columns.count) {
        sheet->next = sheet->shown = 0;
        if (sheet->scols == NULL)
            putchar('\n');
    }
}

void table_put_own(struct table *sheet, json_object *value)
{
    table_put(sheet, value);
    json_object_put(value);
}

void table_put_members(struct table *sheet, json_object *object, const struct sheet_column *columns,
                       size_t count)
{
    for (size_t i = 0; i < count; i++)
        table_put(sheet, reply_get(object, columns[i].key));
}

void table_close(struct table *sheet)
{
    if (sheet->scols != NULL)
        scols_print_table(sheet->scols);
    else
        print_csv_header(sheet);
    scols_unref_table(sheet->scols);
    free(sheet->columns.items);
    free(sheet);
}

void table_print_object(enum format format, json_object *object, const struct sheet_column *columns,
                        size_t count)
{
    struct table *sheet = table_open(format);

    table_add_columns(sheet, columns, count);
    table_put_members(sheet, object, columns, count);
    table_close(sheet);
}

void table_print_objects(enum format format, json_object *array, const struct sheet_column *columns,
                         size_t count)
{
    struct table *sheet = table_open(format);

    table_add_columns(sheet, columns, count);
    for (size_t i = 0; i < reply_length(array); i++)
        table_put_members(sheet, reply_at(array, i), columns, count);
    table_close(sheet);
}
