#include "collector/sampler/source.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

#include "lib/base/text.h"

/* clang-format off */
#define SOURCES(X) \
    X(topology) X(cpu) X(load) X(memory) X(paging) X(numa) X(pressure) X(network) X(disk) \
    X(fabric) X(lustre) X(nfs) X(gpfs) X(energy) X(jobs) X(counters) X(gpu) X(shares) X(self)
/* clang-format on */

#define DECLARE(name) extern const struct source source_##name;
#define LIST(name) &source_##name,

SOURCES(DECLARE)
const struct source *const sources[] = {SOURCES(LIST) NULL};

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
