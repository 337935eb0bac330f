#include "query/cli/table_layout.h"

#include <libsmartcols/libsmartcols.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <wchar.h>

#define LEAST_ID_WIDTH 24
#define ROOMY_TEXT_WIDTH 16
#define LEAST_TEXT_WIDTH 8

/* Of 2026-01-31 08:00:00. */
#define YEAR_WIDTH 5
#define MINUTE_WIDTH 16

struct layout {
    struct layout_column *columns, *end;
    int room;
    int gap;
};

/* Takes one character. Returns its width, or -1 if this locale cannot print it. */
static int take_printable(const char **text)
{
    wchar_t character;
    const size_t length = mbrtowc(&character, *text, MB_CUR_MAX, &(mbstate_t){0});
    const bool is_valid = length > 0 && length <= MB_CUR_MAX;

    *text += is_valid ? length : 1;
    return is_valid ? wcwidth(character) : -1;
}

/* Each byte of one that cannot be printed is shown as \xNN. */
static int take_character(const char **text)
{
    const char *start = *text;
    const int width = take_printable(text);

    return width >= 0 ? width : 4 * (int)(*text - start);
}

/* libsmartcols would do this too, but takes a \x that is in the text already for wider than it is.
 */
static char *make_printable(const char *text)
{
    char *printable = memory_zeroed(4 * strlen(text) + 1, 1);

    for (char *end = printable; *text != '\0';) {
        const char *byte = text;
        const bool is_printable = take_printable(&text) >= 0;

        for (; byte < text; byte++)
            end += snprintf(end, sizeof "\\xNN", is_printable ? "%c" : "\\x%02x",
                            (unsigned char)*byte);
    }
    return printable;
}

static int measure(const char *text)
{
    int width = 0;

    while (*text != '\0')
        width += take_character(&text);
    return width;
}

/* Leaves "+" for what it takes out, as sacct does. Ids differ at their ends, so those stay. */
static void cut(char *text, int width, bool keeps_end)
{
    const int head_room = keeps_end ? (width - 1) / 2 : width - 1;
    const char *head_end = text;
    int rest = measure(text);
    int head = 0;

    if (rest <= width)
        return;

    const char *tail = text;
    for (int taken = 0; *tail != '\0' && (!keeps_end || head + 1 + rest > width);) {
        const int each = take_character(&tail);

        rest -= each;
        taken += each;
        if (taken <= head_room) {
            head = taken;
            head_end = tail;
        }
    }
    text[head_end - text] = '+';
    memmove(text + (head_end - text) + 1, tail, strlen(tail) + 1);
}

static bool fits(const struct layout *layout)
{
    int width = -layout->gap;

    for (const struct layout_column *column = layout->columns; column < layout->end; column++)
        width += column->width > 0 ? column->width + layout->gap : 0;
    return width <= layout->room;
}

static bool is_id(const struct layout_column *column)
{
    return column->look == LOOK_ID || (column->look == LOOK_TEXT && column->is_key);
}

/* Narrows the widest texts first. */
static void narrow_texts(const struct layout *layout, int least)
{
    while (!fits(layout)) {
        struct layout_column *widest = NULL;

        for (struct layout_column *column = layout->columns; column < layout->end; column++) {
            if ((column->look == LOOK_TEXT || column->look == LOOK_ID) &&
                column->width > (is_id(column) ? LEAST_ID_WIDTH : least) &&
                column->width > measure(column->heading) &&
                (widest == NULL || column->width > widest->width))
                widest = column;
        }
        if (widest == NULL)
            return;
        widest->width--;
    }
}

static void measure_column(struct layout_column *column)
{
    column->whole_width = measure(column->heading);
    for (size_t i = 0; i < column->cells.count; i++)
        column->whole_width = (int)number_max(column->whole_width, measure(column->cells.items[i]));
    column->width = column->whole_width;
}

/* Drops the seconds, and the year if all have the same. */
static void shorten_times(struct layout_column *column)
{
    char year[YEAR_WIDTH + 1] = "";
    size_t skipped = YEAR_WIDTH;

    for (size_t i = 0; i < column->cells.count; i++) {
        const char *cell = column->cells.items[i];

        if (strlen(cell) > MINUTE_WIDTH && *year == '\0')
            memcpy(year, cell, YEAR_WIDTH);
        if (strlen(cell) > MINUTE_WIDTH && strncmp(cell, year, YEAR_WIDTH) != 0)
            skipped = 0;
    }
    for (size_t i = 0; i < column->cells.count; i++) {
        char *cell = column->cells.items[i];

        if (strlen(cell) > MINUTE_WIDTH) {
            cell[MINUTE_WIDTH] = '\0';
            memmove(cell, cell + skipped, MINUTE_WIDTH - skipped + 1);
        }
    }
    measure_column(column);
}

/* Starts again from the whole texts, since what was given up meanwhile may leave them room. */
static bool try_to_fit(const struct layout *layout, int least)
{
    for (struct layout_column *column = layout->columns; column < layout->end; column++)
        column->width = column->whole_width;
    narrow_texts(layout, least);
    return fits(layout);
}

static void leave_out(const struct layout *layout, enum spare spare, int least)
{
    for (struct layout_column *column = layout->end;
         !try_to_fit(layout, least) && column > layout->columns;) {
        if ((--column)->spare == spare)
            column->whole_width = 0;
    }
}

static void squeeze(struct layout *layout)
{
    for (struct layout_column *column = layout->columns; column < layout->end; column++) {
        if (column->look == LOOK_TIME && !column->is_key && !fits(layout))
            shorten_times(column);
    }
    if (try_to_fit(layout, ROOMY_TEXT_WIDTH))
        return;
    layout->gap = 1;
    leave_out(layout, SPARE_FIRST, ROOMY_TEXT_WIDTH);
    leave_out(layout, SPARE_LAST, LEAST_TEXT_WIDTH);
}

/* Prints the key columns, and those in [first, end). */
static void print_part(const struct layout *layout, const struct layout_column *first,
                       const struct layout_column *end)
{
    struct libscols_table *table = memory_check(scols_new_table());
    VECTOR(const struct layout_column *) chosen = {0};

    scols_table_set_column_separator(table, layout->gap == 1 ? " " : "  ");
    scols_table_enable_noencoding(table, 1);
    /* Its own squeezing would cut numbers. */
    scols_table_set_termforce(table, SCOLS_TERMFORCE_NEVER);
    for (const struct layout_column *column = layout->columns; column < end; column++) {
        if (column->width == 0 || (column < first && !column->is_key))
            continue;
        memory_check(scols_table_new_column(table, column->heading, 0,
                                            format_is_number(column->look) ? SCOLS_FL_RIGHT : 0));
        VECTOR_PUSH(&chosen, column);
    }
    for (size_t row = 0; row < layout->columns->cells.count; row++) {
        struct libscols_line *line = memory_check(scols_table_new_line(table, NULL));

        for (size_t shown = 0; shown < chosen.count; shown++)
            scols_line_refer_data(line, shown,
                                  make_printable(chosen.items[shown]->cells.items[row]));
    }
    scols_print_table(table);
    scols_unref_table(table);
    free((void *)chosen.items);
}

void table_layout_print(struct layout_column *columns, size_t count, int width)
{
    struct layout layout = {columns, columns + count, width, .gap = 2};
    const struct layout_column *first = columns;
    int keys = 0;
    int used = 0;

    for (struct layout_column *column = columns; column < layout.end; column++)
        measure_column(column);
    squeeze(&layout);
    for (struct layout_column *column = columns; column < layout.end; column++) {
        for (size_t i = 0; column->width > 0 && i < column->cells.count; i++)
            cut(column->cells.items[i], column->width, is_id(column));
        if (used > 0 && keys + used + column->width > width && column->width > 0) {
            print_part(&layout, first, column);
            putchar('\n');
            first = column;
            used = 0;
        }
        *(column->is_key ? &keys : &used) += column->width > 0 ? column->width + layout.gap : 0;
    }
    print_part(&layout, first, layout.end);
}
