#include "query/api/reply.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "lib/base/memory.h"
#include "lib/base/text.h"
#include "lib/base/times.h"

static const char *const code_names[] = {
    [ERROR_FAILED] = "failed",
    [ERROR_BAD_REQUEST] = "bad_request",
    [ERROR_NOT_FOUND] = "not_found",
    [ERROR_AMBIGUOUS_CLUSTER] = "ambiguous_cluster",
    [ERROR_PRUNED] = "pruned",
    [ERROR_TOO_LARGE] = "too_large",
    [ERROR_UNAUTHORIZED] = "unauthorized",
    [ERROR_FORBIDDEN] = "forbidden",
    [ERROR_BUSY] = "busy",
    [ERROR_STORE_FAILED] = "store_failed",
};

json_object *reply_new(void)
{
    json_object *reply = reply_object();

    reply_put(reply, "success", json_object_new_boolean(true));
    reply_put(reply, "message", reply_text(""));
    return reply;
}

json_object *reply_fail(json_object *reply, const struct error *error)
{
    reply = reply != NULL ? reply : reply_new();
    reply_put(reply, "success", json_object_new_boolean(false));
    reply_put(reply, "message", reply_text(error->message));
    reply_put(reply, "code", reply_text(code_names[error->code]));
    return reply;
}

void reply_get_error(json_object *reply, struct error *error)
{
    error_set(error, "%s", text_or_empty(reply_get_text(reply, "message")));
    for (size_t i = 0; i < COUNT_OF(code_names); i++) {
        if (strcmp(code_names[i], text_or_empty(reply_get_text(reply, "code"))) == 0)
            error->code = (enum error_code)i;
    }
}

/* json-c's own goes through snprintf, which was half of the time of a large series. */
static int print_count(json_object *value, struct printbuf *out, int level, int flags)
{
    char text[NUMBER_TEXT_SIZE];

    (void)level;
    (void)flags;
    return printbuf_memappend(out, text, (int)number_format(text, json_object_get_int64(value), 0));
}

json_object *reply_number(int64_t number)
{
    json_object *value = number != ABSENT ? memory_check(json_object_new_int64(number)) : NULL;

    if (number >= 0)
        json_object_set_serializer(value, print_count, NULL, NULL);
    return value;
}

json_object *reply_decimal(int64_t scaled, int decimals)
{
    char text[NUMBER_TEXT_SIZE];

    if (scaled == ABSENT || decimals == 0)
        return reply_number(scaled);
    number_format(text, scaled, decimals);
    return memory_check(
        json_object_new_double_s((double)scaled / (double)number_scale(decimals), text));
}

json_object *reply_real(double number, int decimals)
{
    const double scaled = round(number * (double)number_scale(decimals));

    return scaled >= 0 && scaled < 0x1p63 ? reply_decimal((int64_t)scaled, decimals) : NULL;
}

json_object *reply_text(const char *text)
{
    if (text == NULL)
        return NULL;

    const size_t size = TEXT_ESCAPED_SIZE(strlen(text));
    char *valid = memory_check(malloc(size));
    text_escape(valid, size, text, TEXT_FOR_STORE);

    json_object *value = memory_check(json_object_new_string(valid));
    free(valid);
    return value;
}

json_object *reply_time(int64_t ms)
{
    char text[TIME_TEXT_SIZE];

    if (ms < 0 || ms > TIME_MAX_MS)
        return NULL;
    time_format_utc(text, ms);
    return reply_text(text);
}

json_object *reply_value(const struct field *field, struct value value)
{
    return field->is_text ? reply_text(value.text) : reply_decimal(value.number, field->decimals);
}

json_object *reply_object(void)
{
    return memory_check(json_object_new_object());
}

json_object *reply_array(void)
{
    return memory_check(json_object_new_array());
}

json_object *reply_put(json_object *object, const char *key, json_object *value)
{
    const int failed = json_object_object_add_ex(object, key, value, JSON_C_OBJECT_KEY_IS_CONSTANT);

    memory_check(failed ? NULL : object);
    return value;
}

json_object *reply_append(json_object *array, json_object *value)
{
    memory_check(json_object_array_add(array, value) != 0 ? NULL : array);
    return value;
}

json_object *reply_get(json_object *object, const char *key)
{
    return json_object_object_get(object, key);
}

json_object *reply_at(json_object *array, size_t index)
{
    return array != NULL ? json_object_array_get_idx(array, index) : NULL;
}

size_t reply_length(json_object *array)
{
    return array != NULL ? json_object_array_length(array) : 0;
}

const char *reply_get_text(json_object *object, const char *key)
{
    return json_object_get_string(reply_get(object, key));
}

int64_t reply_get_number(json_object *object, const char *key)
{
    json_object *value = reply_get(object, key);

    return value != NULL ? json_object_get_int64(value) : ABSENT;
}

double reply_get_real(json_object *object, const char *key)
{
    json_object *value = reply_get(object, key);

    return value != NULL ? json_object_get_double(value) : NAN;
}

int64_t reply_as_time(json_object *value)
{
    struct error error;
    int64_t ms;

    return value != NULL && time_parse(json_object_get_string(value), &ms, &error) ? ms : ABSENT;
}
