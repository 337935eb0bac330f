/* Parses an sacct dump's header, and splits rows into cells by its delimiter and columns. */
#ifndef GRIDLOG_SACCT_HEADER_H
#define GRIDLOG_SACCT_HEADER_H

#include "lib/base/memory.h"
#include "lib/sacct/columns.h"

#define HEADER_MAX_COLUMNS 512
#define HEADER_DELIMITER_SIZE 65

struct header {
    char delimiter[HEADER_DELIMITER_SIZE];
    bool has_quoting; /* sacct itself quotes nothing */
    size_t count;
    enum column columns[HEADER_MAX_COLUMNS];
    bool has[COLUMN_COUNT];
};

/* A row's text, cut at every delimiter. Zero it to begin. */
struct pieces {
    VECTOR(struct piece {
        const char *text; /* trimmed and unquoted */
        size_t from;      /* where it stood in the row's text */
        size_t to;
    })
    list;
    bool ends_in_quotes; /* the last quote was never closed, and was taken as text */
    char *room;
    size_t room_size;
};

/* False, with the header untouched, if the line is no header. */
bool header_parse(struct header *header, const char *line);

void header_cut(const struct header *header, const char *text, struct pieces *pieces);

/* Whether the pieces are a row, or the start of one, rather than more of somebody's text. */
bool header_is_row_start(const struct header *header, const struct pieces *pieces);

/* Whether there is a piece for each column, and the last pieces suit the last columns. */
bool header_is_whole(const struct header *header, const struct pieces *pieces);

/* Whether a row's text can break off in its last piece because that holds a line break. */
bool header_may_continue(const struct header *header, const struct pieces *pieces);

/*
 * Says which piece is which cell. Spare pieces are parts of users' texts. The row borrows from the
 * pieces, and from `text`, which was cut into them and is changed.
 */
MUST_CHECK bool header_fill_row(const struct header *header, const struct pieces *pieces,
                                char *text, struct row *row, struct error *error);

void header_free_pieces(struct pieces *pieces);

#endif
