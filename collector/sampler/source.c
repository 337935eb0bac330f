#include "collector/sampler/source.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>
#include <strings.h>

#include "lib/base/text.h"

#define SEPARATORS ", \t"
#define PASSED_TO_CHILD (SOURCE_TOPOLOGY | SOURCE_JOBS)

/* clang-format off */
#define SOURCES(X) \
    X(topology) X(cpu) X(load) X(memory) X(paging) X(numa) X(pressure) X(network) X(disk) \
    X(fabric) X(lustre) X(nfs) X(gpfs) X(energy) X(meter) X(jobs) X(counters) X(gpu) X(shares) \
    X(self)
/* clang-format on */

#define DECLARE(name) extern const struct source source_##name;
#define LIST(name) &source_##name,

SOURCES(DECLARE)
const struct source *const sources[] = {SOURCES(LIST) NULL};

bool source_check_needs(const struct source *const *list, struct error *error)
{
    unsigned provided = 0;

    for (const struct source *source; (source = *list) != NULL; list++) {
        if ((source->needs & ~provided) != 0)
            return error_set(error, "%s comes before a source that it needs", source->name);
        if (source->place != SOURCE_IN_LOOP && (source->needs & ~PASSED_TO_CHILD) != 0)
            return error_set(error, "%s needs what a child process does not get", source->name);
        if (source->follow_job != NULL && (source->needs & SOURCE_JOBS) == 0)
            return error_set(error, "%s follows jobs, so it needs SOURCE_JOBS", source->name);
        provided |= source->provides;
    }
    return true;
}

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

bool source_check_config(const struct config *config, struct error *error)
{
    if (!check_list(config->disable, false, error))
        return config_blame(config, "collector", "disable", error);
    return check_list(config->isolate, true, error) ||
           config_blame(config, "collector", "isolate", error);
}

enum source_mode source_mode_for(const struct config *config, const struct source *source)
{
    if (is_listed(config->disable, source))
        return SOURCE_MODE_DISABLED;
    return source->place == SOURCE_IN_CHILD || is_listed(config->isolate, source)
               ? SOURCE_MODE_CHILD
               : SOURCE_MODE_LOOP;
}

void source_close_file(void *state)
{
    kept_file_close(state);
}

void source_reset(const struct source *source, void *state)
{
    source->close(state);
    memset(state, 0, source->state_size);
}

PRINTF_LIKE(2, 0) static void show(const char *value, const char *format, va_list arguments)
{
    char line[512];
    char shown[TEXT_ESCAPED_SIZE(sizeof line)];

    vsnprintf(line, sizeof line, format, arguments);
    text_escape(shown, sizeof shown, line, TEXT_FOR_TERMINAL);
    printf("%s=", shown);
    text_escape(shown, sizeof shown, *value != '\0' ? value : "-", TEXT_FOR_TERMINAL);
    puts(shown);
}

void source_show(int64_t number, const char *format, ...)
{
    char digits[NUMBER_TEXT_SIZE] = "";
    va_list arguments;

    if (number >= 0)
        number_format(digits, number, 0);
    va_start(arguments, format);
    show(digits, format, arguments);
    va_end(arguments);
}

void source_show_text(const char *text, const char *format, ...)
{
    va_list arguments;

    va_start(arguments, format);
    show(text, format, arguments);
    va_end(arguments);
}
