#include "lib/store/db/postgres_encoding.h"

#include <endian.h>
#include <stdlib.h>

#define BINARY_FORMAT 1

/* As in the catalog pg_type. Parameters have 64 bits, and the server narrows them. */
static const struct {
    Oid own;
    Oid sent;
    Oid array;
    size_t size; /* of an integer */
} types[] = {
    [COLUMN_INT16] = {21, 20, 1016, 2}, [COLUMN_INT32] = {23, 20, 1016, 4},
    [COLUMN_INT64] = {20, 20, 1016, 8}, [COLUMN_NUMBER] = {1700, 20, 1016, 0},
    [COLUMN_TEXT] = {25, 25, 1009, 0},  [COLUMN_BLOB] = {17, 17, 1001, 0},
};

enum column_type postgres_column_type(Oid type)
{
    for (size_t i = 0; i < COUNT_OF(types); i++) {
        if (types[i].own == type)
            return (enum column_type)i;
    }
    return COLUMN_NUMBER;
}

static enum column_type type_of(const struct value *value)
{
    return db_is_blob(value)            ? COLUMN_BLOB
           : db_bytes_of(value) != NULL ? COLUMN_TEXT
                                        : COLUMN_INT64;
}

static char *put_integer(char *out, int64_t number, size_t size)
{
    const uint64_t big = htobe64((uint64_t)number);

    return mempcpy(out, (const char *)&big + sizeof big - size, size);
}

static size_t measure(const struct value *value)
{
    return db_bytes_of(value) != NULL ? db_size_of(value) : sizeof value->number;
}

/* Its length, and then its bytes. */
static char *put_field(char *out, const struct value *value, size_t integer_size)
{
    if (db_is_null(value))
        return put_integer(out, -1, 4);
    if (db_bytes_of(value) == NULL)
        return put_integer(put_integer(out, (int64_t)integer_size, 4), value->number, integer_size);

    const size_t size = db_size_of(value);
    return mempcpy(put_integer(out, (int64_t)size, 4), value->text, size);
}

static struct parameters make_parameters(size_t count)
{
    struct parameters parameters = {
        (int)count, memory_zeroed(count + 1, sizeof(Oid)), memory_zeroed(count + 1, sizeof(char *)),
        memory_zeroed(count + 1, sizeof(int)), memory_zeroed(count + 1, sizeof(int))};

    for (size_t i = 0; i < count; i++)
        parameters.formats[i] = BINARY_FORMAT;
    return parameters;
}

void postgres_free_parameters(struct parameters *parameters)
{
    for (int i = 0; i < parameters->count; i++)
        free(parameters->values[i]);
    free(parameters->types);
    free((void *)parameters->values);
    free(parameters->sizes);
    free(parameters->formats);
}

/* Numbers go as digits, which suit whatever type the server chose when the first was NULL. */
struct parameters postgres_encode_values(struct db_arguments arguments)
{
    struct parameters parameters = make_parameters(arguments.count);

    for (size_t i = 0; i < arguments.count; i++) {
        const struct value *value = &arguments.values[i];

        if (db_is_null(value))
            continue;
        parameters.types[i] = types[type_of(value)].sent;
        parameters.formats[i] = db_is_blob(value);
        if (db_bytes_of(value) == NULL) {
            parameters.values[i] = memory_printf("%lld", (long long)value->number);
        } else {
            parameters.sizes[i] = (int)db_size_of(value);
            parameters.values[i] =
                memcpy(memory_zeroed(1, db_size_of(value) + 1), value->text, db_size_of(value));
        }
    }
    return parameters;
}

static void encode_array(struct parameters *parameters, const struct db_bulk *bulk, size_t column,
                         enum column_type type)
{
    const size_t width = (size_t)parameters->count;
    /* Dimensions, whether it may have a NULL, the elements' type, their count, the first index. */
    const int64_t header[] = {1, 1, types[type].sent, (int64_t)bulk->count, 1};
    size_t size = 4 * (COUNT_OF(header) + bulk->count);

    for (size_t i = column; i < bulk->values.count; i += width)
        size += measure(&bulk->values.items[i]);

    char *out = parameters->values[column] = memory_check(malloc(size));
    for (size_t i = 0; i < COUNT_OF(header); i++)
        out = put_integer(out, header[i], 4);
    for (size_t i = column; i < bulk->values.count; i += width)
        out = put_field(out, &bulk->values.items[i], sizeof(int64_t));
    parameters->types[column] = types[type].array;
    parameters->sizes[column] = (int)(out - parameters->values[column]);
}

struct parameters postgres_encode_arrays(const struct db_bulk *bulk, const struct columns *columns)
{
    const size_t width = db_bulk_at(bulk, 0).count;
    struct parameters parameters = make_parameters(width);

    for (size_t column = 0; column < width; column++) {
        size_t first = column;

        while (first + width < bulk->values.count && db_is_null(&bulk->values.items[first]))
            first += width;
        encode_array(&parameters, bulk, column,
                     columns != NULL ? columns->of.items[column].type
                                     : type_of(&bulk->values.items[first]));
    }
    return parameters;
}

static bool fits(const struct value *value, enum column_type type)
{
    if (db_is_null(value) || type_of(value) == type)
        return true;
    return type_of(value) == COLUMN_INT64 &&
           ((type == COLUMN_INT16 && value->number == (int16_t)value->number) ||
            (type == COLUMN_INT32 && value->number == (int32_t)value->number));
}

char *postgres_encode_rows(const struct db_bulk *bulk, const struct columns *columns, size_t *size)
{
    static const char header[19] = "PGCOPY\n\377\r\n";
    const size_t width = columns->of.count;
    size_t most = sizeof header + 2 * (bulk->count + 1);

    for (size_t i = 0; i < bulk->values.count; i++)
        most += 4 + measure(&bulk->values.items[i]);

    char *bytes = memory_check(malloc(most));
    char *out = mempcpy(bytes, header, sizeof header);
    for (const struct value *row = bulk->values.items; row < VECTOR_END(&bulk->values);
         row += width) {
        out = put_integer(out, (int64_t)width, 2);
        for (size_t i = 0; i < width; i++) {
            if (!fits(&row[i], columns->of.items[i].type)) {
                free(bytes);
                return NULL;
            }
            out = put_field(out, &row[i], types[columns->of.items[i].type].size);
        }
    }
    *size = (size_t)(put_integer(out, -1, 2) - bytes);
    return bytes;
}
