#include "query/cli/table.h"

#include <libsmartcols/libsmartcols.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

struct table {
    VECTOR(struct table_column) columns;
    size_t next;  /* the next cell's column */
    size_t shown; /* cells of this row so far */
    bool has_header;
    struct libscols_table *scols; /* NULL for CSV */
    struct libscols_line *line;
};

/* Of standard output. */
static enum { HEADER_EACH, HEADER_ONCE, HEADER_PRINTED } csv_header;

void table_share_csv_header(void)
{
    csv_header = HEADER_ONCE;
}

struct table *table_open(enum format format)
{
    struct table *table = memory_zeroed(1, sizeof *table);

    if (format == FORMAT_TABLE) {
        table->scols = memory_check(scols_new_table());
        scols_table_set_column_separator(table->scols, "  ");
        /* A table that is too wide wraps; squeezing it would cut numbers. */
        scols_table_set_termforce(table->scols, SCOLS_TERMFORCE_NEVER);
    }
    return table;
}

void table_add_columns(struct table *table, const struct table_column *columns, size_t count)
{
    for (const struct table_column *column = columns; column < columns + count; column++) {
        const bool is_left = column->look == LOOK_TEXT || column->look == LOOK_TIME;

        VECTOR_PUSH(&table->columns, *column);
        if (table->scols != NULL && column->heading != NULL)
            scols_column_set_safechars(
                memory_check(scols_table_new_column(table->scols, column->heading, 0,
                                                    is_left ? 0 : SCOLS_FL_RIGHT)),
                "\\");
    }
}

static void print_csv_header(struct table *table)
{
    const char *separator = "";

    if (table->has_header || csv_header == HEADER_PRINTED)
        return;
    csv_header = csv_header == HEADER_ONCE ? HEADER_PRINTED : csv_header;
    for (size_t i = 0; i < table->columns.count; i++) {
        if (table->columns.items[i].key != NULL) {
            printf("%s%s", separator, table->columns.items[i].key);
            separator = ",";
        }
    }
    putchar('\n');
    table->has_header = true;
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

static void put_csv(struct table *table, json_object *value)
{
    print_csv_header(table);
    if (table->shown++ > 0)
        putchar(',');
    if (!json_object_is_type(value, json_type_string))
        fputs(value != NULL ? json_object_get_string(value) : "", stdout);
    else if (json_object_get_string_len(value) > 0)
        print_csv_text(format_can_draw() ? format_value(value, LOOK_TEXT).text
                                         : json_object_get_string(value));
}

static void put_cell(struct table *table, json_object *value, enum look look)
{
    if (table->shown == 0)
        table->line = memory_check(scols_table_new_line(table->scols, NULL));
    scols_line_set_data(table->line, table->shown++, format_value(value, look).text);
}

void table_put(struct table *table, json_object *value)
{
    const struct table_column *column = &table->columns.items[table->next++];

    if (table->scols == NULL && column->key != NULL)
        put_csv(table, value);
    if (table->scols != NULL && column->heading != NULL)
        put_cell(table, value, column->look);
    if (table->next == table->columns.count) {
        table->next = table->shown = 0;
        if (table->scols == NULL)
            putchar('\n');
    }
}

void table_put_own(struct table *table, json_object *value)
{
    table_put(table, value);
    json_object_put(value);
}

void table_put_members(struct table *table, json_object *object, const struct table_column *columns,
                       size_t count)
{
    for (size_t i = 0; i < count; i++)
        table_put(table, reply_get(object, columns[i].key));
}

void table_close(struct table *table)
{
    if (table->scols != NULL)
        scols_print_table(table->scols);
    else
        print_csv_header(table);
    scols_unref_table(table->scols);
    free(table->columns.items);
    free(table);
}

void table_print_object(enum format format, json_object *object, const struct table_column *columns,
                        size_t count)
{
    struct table *table = table_open(format);

    table_add_columns(table, columns, count);
    table_put_members(table, object, columns, count);
    table_close(table);
}

void table_print_objects(enum format format, json_object *array, const struct table_column *columns,
                         size_t count)
{
    struct table *table = table_open(format);

    table_add_columns(table, columns, count);
    for (size_t i = 0; i < reply_length(array); i++)
        table_put_members(table, reply_at(array, i), columns, count);
    table_close(table);
}
