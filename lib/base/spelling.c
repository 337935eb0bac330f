#include "lib/base/spelling.h"

#include <ctype.h>
#include <stdbool.h>
#include <string.h>
#include <strings.h>

#define WORD_ENDS "_-. "

static bool is_same_letter(char a, char b)
{
    return tolower((unsigned char)a) == tolower((unsigned char)b);
}

static bool is_within(const char *a, const char *b, int edits)
{
    while (*a != '\0' && is_same_letter(*a, *b)) {
        a++;
        b++;
    }
    if (*a == '\0' || *b == '\0')
        return strlen(a) + strlen(b) <= (size_t)edits;
    if (edits-- == 0)
        return false;
    return is_within(a + 1, b, edits) || is_within(a, b + 1, edits) ||
           is_within(a + 1, b + 1, edits) ||
           (is_same_letter(a[0], b[1]) && is_same_letter(a[1], b[0]) &&
            is_within(a + 2, b + 2, edits));
}

int spelling_distance(const char *typed, const char *name)
{
    const int most_edits = strlen(name) < 5 ? 1 : 2;
    const size_t word = strcspn(name, WORD_ENDS);

    for (int edits = 0; edits <= most_edits; edits++) {
        if (is_within(typed, name, edits))
            return edits;
    }
    return strcspn(typed, WORD_ENDS) == word && strncasecmp(typed, name, word) == 0
               ? 3
               : SPELLING_UNLIKE;
}
