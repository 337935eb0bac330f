#include "collector/sampler/source_choice.h"

#include <stdio.h>
#include <string.h>
#include <strings.h>

#define SEPARATORS ", \t"

/* Moves to the list's next name, past the one of this length. Returns its length, or 0. */
static size_t next_name(const char **list, size_t length)
{
    *list += length;
    *list += strspn(*list, SEPARATORS);
    return strcspn(*list, SEPARATORS);
}

static bool is_called(const struct source *source, const char *name, size_t length)
{
    return strlen(source->name) == length && strncasecmp(source->name, name, length) == 0;
}

static bool is_listed(const char *list, const struct source *source)
{
    for (size_t length = 0; (length = next_name(&list, length)) > 0;) {
        if (is_called(source, list, length))
            return true;
    }
    return false;
}

static bool reject_name(const char *name, size_t length, struct error *error)
{
    char known[512] = "";

    for (const struct source *const *each = sources; *each != NULL; each++) {
        const size_t used = strlen(known);

        snprintf(known + used, sizeof known - used, "%s%s", used > 0 ? ", " : "", (*each)->name);
    }
    return error_set(error, "there is no source '%.*s'; choose from %s", (int)length, name, known);
}

static bool check_list(const char *list, bool isolating, struct error *error)
{
    for (size_t length = 0; (length = next_name(&list, length)) > 0;) {
        const struct source *const *each = sources;

        while (*each != NULL && !is_called(*each, list, length))
            each++;
        if (*each == NULL)
            return reject_name(list, length, error);
        if (isolating && (*each)->place == SOURCE_IN_LOOP)
            return error_set(error, "%s can only be read by the main process; take it off the list",
                             (*each)->name);
    }
    return true;
}

bool source_choice_check(const struct config *config, struct error *error)
{
    if (!check_list(config->disable, false, error))
        return config_blame(config, "collector", "disable", error);
    return check_list(config->isolate, true, error) ||
           config_blame(config, "collector", "isolate", error);
}

enum choice source_choice_for(const struct config *config, const struct source *source)
{
    if (is_listed(config->disable, source))
        return SOURCE_CHOICE_DISABLED;
    return source->place == SOURCE_IN_CHILD || is_listed(config->isolate, source)
               ? SOURCE_CHOICE_IN_CHILD
               : SOURCE_CHOICE_IN_LOOP;
}
