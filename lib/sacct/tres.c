#include "lib/sacct/tres.h"

#include <ctype.h>
#include <string.h>
#include <strings.h>

#include "lib/base/number.h"

#define MAX_DIGITS 18

const char *tres_take_size(const char *text, int64_t bare_unit, int64_t *bytes)
{
    static const char letters[] = "KMGTP";
    wide_int digits = 0;
    wide_int scale = 1;
    int count = 0;

    for (bool is_fraction = false;; text++) {
        if (*text == '.' && !is_fraction && count > 0) {
            is_fraction = true;
        } else if (isdigit((unsigned char)*text) && count++ < MAX_DIGITS) {
            digits = digits * 10 + (*text - '0');
            scale *= is_fraction ? 10 : 1;
        } else {
            break;
        }
    }
    if (count == 0 || count > MAX_DIGITS)
        return NULL;

    const char *letter = *text != '\0' ? strchr(letters, toupper((unsigned char)*text)) : NULL;
    const int64_t unit = letter != NULL ? INT64_C(1) << 10 * (letter - letters + 1) : bare_unit;
    *bytes = number_divide(digits * unit, scale);
    return *bytes != ABSENT ? text + (letter != NULL) : NULL;
}

int64_t tres_rounded_away(const char *text)
{
    int64_t bytes = 0;

    if (text != NULL && strncmp(text, "0.00", 4) == 0 && isalpha((unsigned char)text[4]))
        tres_take_size((char[]){'0', '.', '0', '0', '5', text[4], '\0'}, 0, &bytes);
    return bytes;
}

static bool is_named(const char *item, size_t length, const char *name)
{
    return length == strlen(name) && strncasecmp(item, name, length) == 0;
}

static bool take_item(const char *item, struct tres *tres, int64_t *typed_gpus)
{
    const size_t length = strcspn(item, "=,");
    int64_t typed = 0;
    int64_t *amount;

    if (item[length] != '=')
        return false;
    if (is_named(item, length, "cpu"))
        amount = &tres->cpus;
    else if (is_named(item, length, "mem"))
        amount = &tres->mem_bytes;
    else if (is_named(item, length, "node"))
        amount = &tres->nodes;
    else if (is_named(item, length, "gres/gpu"))
        amount = &tres->gpus;
    else if (strncasecmp(item, "gres/gpu:", strlen("gres/gpu:")) == 0)
        amount = &typed;
    else
        return true;

    const int64_t bare_unit = amount == &tres->mem_bytes ? TRES_MEBIBYTE : 1;
    const char *rest = tres_take_size(item + length + 1, bare_unit, amount);
    if (amount == &tres->mem_bytes && tres_rounded_away(item + length + 1) > 0)
        *amount = ABSENT;
    return rest != NULL && (*rest == ',' || *rest == '\0') &&
           !__builtin_add_overflow(*typed_gpus, typed, typed_gpus);
}

bool tres_parse(const char *text, struct tres *tres)
{
    struct tres found = {ABSENT, ABSENT, ABSENT, ABSENT};
    int64_t typed_gpus = 0;

    *tres = found;
    if (text == NULL || *text == '\0')
        return true;
    for (; *text != '\0'; text += strspn(text, ", ")) {
        if (!take_item(text, &found, &typed_gpus))
            return false;
        text += strcspn(text, ",");
    }
    /* gres/gpu counts the typed ones too; a site may track only those. */
    if (found.gpus == ABSENT)
        found.gpus = typed_gpus;
    *tres = found;
    return true;
}
