#include "lib/analysis/quantity.h"

#include <math.h>
#include <stdio.h>
#include <string.h>

#include "lib/base/memory.h"
#include "lib/base/times.h"

static struct quantity join(struct quantity quantity, const char *first, const char *second)
{
    const size_t used = strlen(quantity.text);

    if (strcmp(quantity.text, "-") != 0)
        snprintf(quantity.text + used, sizeof quantity.text - used, "%s%s", first, second);
    return quantity;
}

struct quantity quantity_number(double number)
{
    struct quantity quantity = {"-"};
    char digits[32];
    char *next = quantity.text;

    if (!(number >= 0 && number < 1e24))
        return quantity;
    snprintf(digits, sizeof digits, "%.*f", number >= 99.95 ? 0 : number >= 9.995 ? 1 : 2, number);

    const size_t whole = strcspn(digits, ".");
    for (size_t i = 0; digits[i] != '\0'; i++) {
        if (i > 0 && i < whole && (whole - i) % 3 == 0)
            *next++ = ',';
        *next++ = digits[i];
    }
    while (digits[whole] == '.' && next[-1] == '0')
        next--;
    next[next[-1] == '.' ? -1 : 0] = '\0';
    return quantity;
}

struct quantity quantity_count(double number, const char *noun)
{
    const struct quantity count = quantity_number(number);

    return join(join(count, " ", noun), strcmp(count.text, "1") == 0 ? "" : "s", "");
}

struct quantity quantity_hours(double hours, const char *resource)
{
    const double seconds = 3600 * hours;
    const char *unit = hours >= 0.1 ? "hour" : seconds >= 99.5 ? "minute" : "second";
    char noun[32];

    snprintf(noun, sizeof noun, "%s-%s", resource, unit);
    if (seconds < 1)
        return join((struct quantity){"under 1 "}, noun, "");
    return quantity_count(hours >= 0.1 ? hours : round(seconds >= 99.5 ? seconds / 60 : seconds),
                          noun);
}

struct quantity quantity_percent(double percent)
{
    const bool is_nearly_all = percent > 99 && percent < 99.95;

    return join(quantity_number(is_nearly_all ? 99 : round(percent)), "%", "");
}

struct quantity quantity_bytes(double bytes)
{
    static const char *const units[] = {"B", "KiB", "MiB", "GiB", "TiB", "PiB", "EiB"};
    size_t unit = 0;

    for (; bytes >= 1000 && unit + 1 < COUNT_OF(units); unit++)
        bytes /= 1024;
    return join(quantity_number(unit > 0 ? bytes : round(bytes)), " ", units[unit]);
}

struct quantity quantity_seconds(double seconds)
{
    struct quantity quantity = {"-"};

    if (seconds >= 0 && seconds < 1e15)
        duration_describe(quantity.text, llround(seconds * 1000));
    return quantity;
}

struct quantity quantity_scaled(double number, const char *unit)
{
    static const char *const prefixes[] = {" ", " k", " M", " G", " T", " P", " E"};
    size_t prefix = 0;

    for (; number >= 999.5 && prefix + 1 < COUNT_OF(prefixes); prefix++)
        number /= 1000;
    return join(quantity_number(number), prefixes[prefix], unit);
}
