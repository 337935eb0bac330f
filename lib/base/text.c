#include "lib/base/text.h"

#include <fnmatch.h>
#include <locale.h>
#include <stdio.h>
#include <string.h>
#include <wchar.h>
#include <wctype.h>

/* Those that set the direction of text would also turn round what follows it on the line. */
static bool is_control(wchar_t character)
{
    return iswcntrl((wint_t)character) || (character >= 0x202a && character <= 0x202e) ||
           (character >= 0x2066 && character <= 0x2069);
}

/* Returns the thread's locale before. */
static locale_t use_utf8(void)
{
    static _Atomic(locale_t) utf8;

    if (utf8 == (locale_t)0)
        utf8 = newlocale(LC_CTYPE_MASK, "C.UTF-8", (locale_t)0);
    return uselocale(utf8);
}

bool text_matches_any_case(const char *pattern, const char *text)
{
    const locale_t before = use_utf8();
    const bool matches = fnmatch(pattern, text, FNM_CASEFOLD) == 0;

    uselocale(before);
    return matches;
}

/* The length of the non-ASCII character that begins the text, or 0 if it must be escaped. */
static size_t wide_length(const char *text, enum text_use use)
{
    mbstate_t state = {0};
    wchar_t character;
    const locale_t before = use_utf8();
    const size_t length = mbrtowc(&character, text, strnlen(text, 4), &state);
    const bool suits =
        length <= 4 && character <= 0x10ffff && (use == TEXT_FOR_STORE || !is_control(character));
    uselocale(before);
    return suits ? length : 0;
}

size_t text_escape(char *escaped, size_t size, const char *text, enum text_use use)
{
    size_t used = 0;

    while (*text != '\0') {
        const unsigned char byte = (unsigned char)*text;
        const size_t length = byte >= 0x80 ? wide_length(text, use)
                                           : use == TEXT_FOR_STORE || (byte >= ' ' && byte != 0x7f);

        if (used + (length > 0 ? length : 4) >= size)
            break;
        if (length > 0) {
            memcpy(escaped + used, text, length);
            used += length;
            text += length;
        } else {
            used += (size_t)snprintf(escaped + used, size - used, "\\x%02x", byte);
            text++;
        }
    }
    escaped[used] = '\0';
    return used;
}

/* FNV-1a. */
uint64_t text_hash(const char *bytes, size_t length)
{
    uint64_t hash = UINT64_C(0xcbf29ce484222325);

    for (size_t i = 0; i < length; i++)
        hash = (hash ^ (unsigned char)bytes[i]) * UINT64_C(0x100000001b3);
    return hash;
}
