/*
 * Translates SQLite's SQL to PostgreSQL's.
 * Outside quotes it rewrites parameters, min and max of several arguments (which must then not be
 * NULL), and the words of a table's definition: INTEGER, `id INTEGER PRIMARY KEY`, TEXT, which then
 * compares by bytes, and WITHOUT ROWID.
 */
#ifndef GRIDLOG_STORE_DB_DIALECT_H
#define GRIDLOG_STORE_DB_DIALECT_H

/* A parameter becomes the prefix and its number. Free the result. */
char *dialect_translate(const char *sql, const char *prefix);

#endif
