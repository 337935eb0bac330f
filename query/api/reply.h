/*
 * Builds and reads JSON replies. Tables and CSV are drawn from these, so the three cannot disagree.
 * NULL is JSON's null. Whatever is put into a reply belongs to it; json_object_put releases it.
 */
#ifndef GRIDLOG_QUERY_API_REPLY_H
#define GRIDLOG_QUERY_API_REPLY_H

#include <json-c/json.h>

#include "lib/record/record.h"

/* An object with `success` true and an empty `message`. */
json_object *reply_new(void);

/* Marks a reply as failed, with `message` and `code`. With NULL it makes a new one. Returns it. */
json_object *reply_fail(json_object *reply, const struct error *error);

/* The inverse: the error of a failed reply. */
void reply_get_error(json_object *reply, struct error *error);

/* Each gives null for ABSENT or NULL. */
json_object *reply_number(int64_t number);
json_object *reply_decimal(int64_t scaled, int decimals);
json_object *reply_text(const char *text);
json_object *reply_time(int64_t ms);
json_object *reply_value(const struct field *field, struct value value);

/* Rounded. Null for NAN, and for what is negative or too great to be a figure. */
json_object *reply_real(double number, int decimals);

json_object *reply_object(void);
json_object *reply_array(void);

/* Both return the value. The key must outlive the reply. */
json_object *reply_put(json_object *object, const char *key, json_object *value);
json_object *reply_append(json_object *array, json_object *value);

/* Of null, or of a key that is missing, these give NULL, 0, ABSENT or NAN. */
json_object *reply_get(json_object *object, const char *key);
json_object *reply_at(json_object *array, size_t index);
size_t reply_length(json_object *array);
const char *reply_get_text(json_object *object, const char *key);
int64_t reply_get_number(json_object *object, const char *key);
double reply_get_real(json_object *object, const char *key);
int64_t reply_as_time(json_object *value);

#endif
