#include "lib/sacct/header.h"

#include <ctype.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static const char *find_delimiter(const char *text, const char *delimiter)
{
    if (delimiter[1] == '\0')
        return strchrnul(text, *delimiter);

    const char *found = strstr(text, delimiter);
    return found != NULL ? found : text + strlen(text);
}

/* Copies a quoted cell and returns its end, or NULL if the quotes do not enclose a whole cell. */
static const char *take_quoted(const char *text, const char *delimiter, char **to, bool *is_open)
{
    char *next = *to;

    for (text++; *text != '"' || text[1] == '"'; text++) {
        if (*text == '\0') {
            *is_open = true;
            return NULL;
        }
        *next++ = *text;
        text += *text == '"';
    }
    text += 1 + strspn(text + 1, " ");
    if (find_delimiter(text, delimiter) != text)
        return NULL;
    *to = next;
    return text;
}

void header_cut(const struct header *header, const char *text, struct pieces *pieces)
{
    const size_t size = strlen(text) + 1;

    if (size > pieces->room_size) {
        pieces->room_size = 2 * size;
        pieces->room = memory_check(realloc(pieces->room, pieces->room_size));
    }
    pieces->list.count = 0;
    pieces->ends_in_quotes = false;

    char *to = pieces->room;
    for (const char *from = text;; from += strlen(header->delimiter)) {
        const char *end = NULL;
        const char *cell = to;

        while (*from == ' ')
            from++;
        if (header->has_quoting && *from == '"')
            end = take_quoted(from, header->delimiter, &to, &pieces->ends_in_quotes);
        if (end == NULL) {
            end = find_delimiter(from, header->delimiter);
            to = mempcpy(to, from, (size_t)(end - from));
        }
        while (to > cell && to[-1] == ' ')
            to--;
        *to++ = '\0';
        while (*cell == ' ')
            cell++;
        VECTOR_PUSH(&pieces->list,
                    (struct piece){cell, (size_t)(from - text), (size_t)(end - text)});
        if (*(from = end) == '\0')
            return;
    }
}

void header_free_pieces(struct pieces *pieces)
{
    free(pieces->list.items);
    free(pieces->room);
}

/* Returns how many of the columns are known. */
static int try_delimiter(struct header *header, const char *line, const char *delimiter,
                         size_t length)
{
    struct pieces pieces = {0};
    int known = 0;

    if (length == 0 || length >= HEADER_DELIMITER_SIZE)
        return 0;
    *header = (struct header){0};
    memcpy(header->delimiter, delimiter, length);
    header->has_quoting = strchr(line, '"') != NULL || (length == 1 && strchr(",;\t", *delimiter));
    header_cut(header, line, &pieces);
    for (size_t i = 0; i < pieces.list.count && pieces.list.count <= HEADER_MAX_COLUMNS; i++) {
        const enum column column = column_find(pieces.list.items[i].text);

        header->columns[header->count++] = column;
        if (column < COLUMN_COUNT && !header->has[column]) {
            header->has[column] = true;
            known++;
        }
    }
    header_free_pieces(&pieces);
    return known;
}

static bool is_of_heading(char byte)
{
    return isalnum((unsigned char)byte) || byte == ' ' || byte == '"';
}

bool header_parse(struct header *header, const char *line)
{
    const char *run = line;
    size_t run_length = 0;

    while (is_of_heading(*run))
        run++;
    while (run[run_length] != '\0' && !is_of_heading(run[run_length]))
        run_length++;

    /* What stands between these two may be any text, even one with letters. */
    const char *between = strncmp(line, "JobID", 5) == 0 ? line + 5 : "";
    const char *raw = strstr(between, "JobIDRaw");
    const struct {
        const char *text;
        size_t length;
    } delimiters[] = {
        {run, run_length}, {"|", 1},  {",", 1},
        {";", 1},          {"\t", 1}, {between, raw != NULL ? (size_t)(raw - between) : 0},
    };
    int best = 0;

    for (size_t i = 0; i < COUNT_OF(delimiters); i++) {
        struct header trial;
        const int known = try_delimiter(&trial, line, delimiters[i].text, delimiters[i].length);
        const bool is_header = known > 2 || (known == 2 && trial.has[COLUMN_JOB_ID]);

        if (is_header && (known > best || (known == best && delimiters[i].text == between &&
                                           strpbrk(trial.delimiter, "\" ") == NULL &&
                                           trial.count == header->count))) {
            *header = trial;
            best = known;
        }
    }
    return best > 0;
}

static bool holds_all(const struct header *header, const struct pieces *pieces, size_t first,
                      size_t end, size_t shift)
{
    for (size_t i = first; i < end; i++) {
        if (!column_could_hold(header->columns[i], pieces->list.items[i + shift].text))
            return false;
    }
    return true;
}

bool header_is_whole(const struct header *header, const struct pieces *pieces)
{
    size_t tail = header->count;

    if (pieces->list.count < header->count || pieces->ends_in_quotes)
        return false;
    while (tail > 0 && !column_is_free_text(header->columns[tail - 1]))
        tail--;
    return tail == 0 ||
           holds_all(header, pieces, tail, header->count, pieces->list.count - header->count);
}

bool header_may_continue(const struct header *header, const struct pieces *pieces)
{
    if (pieces->ends_in_quotes)
        return true;
    if (header_is_whole(header, pieces))
        return column_is_free_text(header->columns[header->count - 1]);
    for (size_t i = 0; i < pieces->list.count && i < header->count; i++) {
        if (column_is_free_text(header->columns[i]))
            return true;
    }
    return false;
}

static bool is_anchor(enum column column)
{
    return column == COLUMN_JOB_ID || column == COLUMN_JOB_ID_RAW || column == COLUMN_STATE ||
           column == COLUMN_SUBMIT;
}

bool header_is_row_start(const struct header *header, const struct pieces *pieces)
{
    const size_t count = pieces->list.count;
    const size_t spare = count > header->count ? count - header->count : 0;
    bool has_anchor = false;

    for (size_t i = 0; i < count && i < header->count; i++) {
        const enum column column = header->columns[i];

        /* The last piece of a row that was cut short may be only half a cell. */
        if (has_anchor && (column_is_free_text(column) || i + 1 == count))
            break;
        if (!is_anchor(column))
            continue;
        if (!column_could_hold(column, pieces->list.items[i].text) &&
            !column_could_hold(column, pieces->list.items[i + spare].text))
            return false;
        has_anchor = true;
    }
    return has_anchor && count > 1;
}

/*
 * Each free column may push the columns after it some pieces to the right. Finds the least shift
 * of each column's last piece that the cells allow. The last free column takes what is left.
 */
static bool find_least_shifts(const struct header *header, const struct pieces *pieces,
                              size_t shifts[])
{
    const size_t spare = pieces->list.count - header->count;
    size_t shift = 0;

    for (size_t first = 0, end; first < header->count; first = end) {
        for (end = first + 1; end < header->count && !column_is_free_text(header->columns[end]);)
            end++;
        if (column_is_free_text(header->columns[first])) {
            shift = end == header->count ? spare : shift;
            while (shift < spare && !holds_all(header, pieces, first, end, shift))
                shift++;
        }
        for (size_t i = first; i < end; i++)
            shifts[i] = shift;
    }
    return shift == spare;
}

/* Whether columns between two free ones could as well lie further right, with other values. */
static bool has_other_reading(const struct header *header, const struct pieces *pieces,
                              const size_t shifts[])
{
    size_t shift = pieces->list.count - header->count;

    for (size_t end = header->count, first = end; first-- > 0;) {
        if (!column_is_free_text(header->columns[first]))
            continue;
        while (shift > shifts[first] && !holds_all(header, pieces, first, end, shift))
            shift--;
        for (size_t i = first + 1; i < end; i++) {
            if (header->columns[i] < COLUMN_COUNT &&
                strcmp(pieces->list.items[i + shift].text,
                       pieces->list.items[i + shifts[i]].text) != 0)
                return true;
        }
        end = first;
    }
    return false;
}

/* Whether a free column's text can be these pieces. Only a name is taken to be just anything. */
static bool could_span(const struct header *header, enum column column, const struct piece *first,
                       const struct piece *last)
{
    if (column != COLUMN_ALTERNATIVES)
        return column == COLUMN_NAME || (*first->text != '\0' && *last->text != '\0');
    for (const struct piece *piece = first; piece <= last; piece++) {
        if (*piece->text == '\0' || strpbrk(piece->text, " \n") != NULL)
            return false;
    }
    return strcmp(header->delimiter, "|") == 0;
}

/*
 * The least shifts leave spare pieces with the last free column that can have them, the holder.
 * Gives them to the column that they suit. False if that leaves the job's name in doubt.
 */
static bool settle_spare(const struct header *header, const struct pieces *pieces, size_t holder,
                         size_t shifts[])
{
    const struct piece *const items = pieces->list.items;
    const size_t spare = shifts[holder] - (holder > 0 ? shifts[holder - 1] : 0);
    size_t owner = holder;
    bool has_owner = false;
    bool passes_name = false;
    bool is_in_doubt = false;

    for (size_t i = holder + 1; spare > 0 && i-- > 0;) {
        const enum column column = header->columns[i];
        const struct piece *last = &items[i + shifts[i] + (i < holder ? spare : 0)];

        if (!column_is_free_text(column)) {
            if (column < COLUMN_COUNT ? strcmp(last->text, items[i + shifts[i]].text) != 0
                                      : !column_could_hold(column, last->text))
                break;
            continue;
        }

        const bool suits =
            could_span(header, column, &items[i + (i > 0 ? shifts[i - 1] : 0)], last);
        passes_name |= column == COLUMN_NAME && (has_owner || suits);
        if (suits && column == COLUMN_ALTERNATIVES) {
            owner = i;
            is_in_doubt = false;
            break;
        }
        is_in_doubt |= suits && has_owner && passes_name;
        owner = suits && !has_owner ? i : owner;
        has_owner |= suits;
    }
    for (size_t i = owner; i < holder; i++)
        shifts[i] += spare;
    return !is_in_doubt;
}

bool header_fill_row(const struct header *header, const struct pieces *pieces, char *text,
                     struct row *row, struct error *error)
{
    const size_t count = pieces->list.count;
    size_t shifts[HEADER_MAX_COLUMNS];
    bool has_name = true;

    if (count > header->count && strcmp(header->delimiter, ",") == 0)
        return error_set(error,
                         "it has %zu cells and the header %zu; Slurm's lists hold commas, "
                         "so dump with another --delimiter",
                         count, header->count);
    if (count < header->count || !find_least_shifts(header, pieces, shifts))
        return error_set(error, "it has %zu cell%s and the header %zu", count,
                         count == 1 ? "" : "s", header->count);
    if (count > header->count && has_other_reading(header, pieces, shifts))
        return error_set(error, "a text holds the delimiter, and the cells around it cannot be "
                                "told apart; dump with another --delimiter");
    for (size_t i = 0; count > header->count && i < header->count; i++)
        has_name &= settle_spare(header, pieces, i, shifts);
    *row = (struct row){0};
    for (size_t i = 0; i < header->count; i++) {
        const struct piece *first = &pieces->list.items[i + (i > 0 ? shifts[i - 1] : 0)];
        const struct piece *last = &pieces->list.items[i + shifts[i]];
        const enum column column = header->columns[i];

        if (column >= COLUMN_COUNT || row->cells[column] != NULL ||
            (column == COLUMN_NAME && !has_name))
            continue;
        text[last->to] = '\0';
        row->cells[column] = first == last ? first->text : text + first->from;
    }
    return true;
}
