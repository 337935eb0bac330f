/* Encodes values in PostgreSQL's binary formats: as parameters, as arrays, and as rows for COPY. */
#ifndef GRIDLOG_STORE_DB_POSTGRES_ENCODING_H
#define GRIDLOG_STORE_DB_POSTGRES_ENCODING_H

#include <libpq-fe.h>

#include "lib/store/db/engine.h"

/* A statement's parameters, as libpq takes them. */
struct parameters {
    int count;
    Oid *types;
    char **values;
    int *sizes;
    int *formats;
};

enum column_type postgres_column_type(Oid type);

/* The type of a NULL is left to the server, which takes it from where the parameter stands. */
struct parameters postgres_encode_values(struct db_arguments arguments);

/* An array for each column of the bulk, of the type of these columns, or with NULL of its values.
 */
struct parameters postgres_encode_arrays(const struct db_bulk *bulk, const struct columns *columns);

void postgres_free_parameters(struct parameters *parameters);

/* The whole input of a COPY, to be freed. NULL if a value is not exactly of its column's type. */
char *postgres_encode_rows(const struct db_bulk *bulk, const struct columns *columns, size_t *size);

#endif
