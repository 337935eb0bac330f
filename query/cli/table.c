#include "query/cli/table.h"

#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

struct table {
    VECTOR(struct table_column) columns;
    size_t next;  /* the next cell's column */
    size_t shown; /* cells of this row so far */
    bool has_header;
    bool is_csv;
    int width;
    VECTOR(struct layout_column) layout; /* the columns that have a heading */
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

    table->is_csv = format != FORMAT_TABLE;
    table->width = table->is_csv ? 0 : format_width();
    return table;
}

void table_add_columns(struct table *table, const struct table_column *columns, size_t count)
{
    for (const struct table_column *column = columns; column < columns + count; column++) {
        const bool is_first = table->layout.count == 0;

        VECTOR_PUSH(&table->columns, *column);
        if (column->heading != NULL)
            VECTOR_PUSH(&table->layout,
                        (struct layout_column){column->heading, column->look, .is_key = is_first});
    }
}

void table_make_spare(struct table *table, enum spare spare)
{
    if (table->columns.items[table->columns.count - 1].heading != NULL)
        table->layout.items[table->layout.count - 1].spare = spare;
}

void table_make_key(struct table *table)
{
    if (table->columns.items[table->columns.count - 1].heading != NULL)
        table->layout.items[table->layout.count - 1].is_key = true;
}

void table_keep_whole(struct table *table)
{
    table->width = INT_MAX;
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

static void put_cell(struct table *table, json_object *value, const char *label)
{
    const struct table_column *column = &table->columns.items[table->next++];

    if (table->is_csv && column->key != NULL)
        put_csv(table, value);
    if (!table->is_csv && column->heading != NULL) {
        struct layout_column *shown = &table->layout.items[table->shown++];

        VECTOR_PUSH(&shown->cells, label != NULL
                                       ? format_escape(label)
                                       : memory_copy_text(format_value(value, column->look).text));
    }
    if (table->next == table->columns.count) {
        table->next = table->shown = 0;
        if (table->is_csv)
            putchar('\n');
    }
}

void table_put(struct table *table, json_object *value)
{
    put_cell(table, value, NULL);
}

void table_put_label(struct table *table, const char *label)
{
    put_cell(table, NULL, label);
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
    if (table->is_csv)
        print_csv_header(table);
    else if (table->layout.count > 0)
        table_layout_print(table->layout.items, table->layout.count, table->width);
    for (size_t i = 0; i < table->layout.count; i++) {
        for (size_t row = 0; row < table->layout.items[i].cells.count; row++)
            free(table->layout.items[i].cells.items[row]);
        free((void *)table->layout.items[i].cells.items);
    }
    free(table->layout.items);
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
