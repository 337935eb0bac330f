#include "query/notify/site.h"

#include <ctype.h>
#include <inttypes.h>
#include <math.h>
#include <time.h>

#include "lib/base/clock.h"

static void put_encoded(FILE *out, const char *before, const char *text)
{
    fputs(before, out);
    for (; *text != '\0'; text++) {
        const unsigned char byte = (unsigned char)*text;

        if (byte < 0x80 && (isalnum(byte) || strchr("-._", byte) != NULL))
            fputc(byte, out);
        else
            fprintf(out, "%%%02X", byte);
    }
}

char *site_url(const struct config *config, struct page page)
{
    const char *base = *config->serve.url != '\0' ? config->serve.url : config->server;
    size_t length = strlen(base);
    char *url;

    while (length > 0 && base[length - 1] == '/')
        length--;
    if (length == 0)
        return NULL;

    const int used = (int)length;
    FILE *out = memory_check(open_memstream(&url, &length));
    fprintf(out, "%.*s/#/%s", used, base, page.type);
    if (page.name != NULL)
        put_encoded(out, "/", page.name);
    if (page.cluster != NULL)
        put_encoded(out, "?cluster=", page.cluster);
    if (page.cluster != NULL && page.submitted > 0)
        fprintf(out, "&submitted=%" PRId64, page.submitted / SECOND_MS);
    if (page.cluster != NULL && page.to > 0)
        fprintf(out, "&from=%" PRId64 "&to=%" PRId64, page.from / SECOND_MS, page.to / SECOND_MS);
    return memory_check(fclose(out) == 0 ? url : NULL);
}

void site_add_footer(const struct config *config, struct document *document)
{
    document_rule(document);
    if (*config->notify.text != '\0')
        document_add(document, BLOCK_NOTE, "%s", config->notify.text);
    if (*config->notify.help != '\0')
        document_add(document, BLOCK_NOTE, "For help: %s", config->notify.help);
}

struct excerpt site_time(int64_t ms)
{
    const time_t seconds = ms / SECOND_MS;
    struct excerpt time = {"-"};
    struct tm local;

    tzset();
    if (ms >= 0 && localtime_r(&seconds, &local) != NULL)
        strftime(time.text, sizeof time.text, "%a %d %b %Y, %R %Z", &local);
    return time;
}

struct excerpt site_duration(double seconds)
{
    static const struct {
        double seconds;
        const char *name;
    } units[] = {{86400, "d"}, {3600, "h"}, {60, "min"}, {1, "s"}};
    struct excerpt duration = {"-"};
    size_t unit = 0;

    if (!(seconds >= 0 && seconds < 1e12))
        return duration;
    while (unit + 1 < COUNT_OF(units) && seconds < units[unit].seconds)
        unit++;

    const int used = snprintf(duration.text, 40, "%.0f %s", floor(seconds / units[unit].seconds),
                              units[unit].name);
    const double rest = fmod(seconds, units[unit].seconds);
    if (unit + 1 < COUNT_OF(units) && rest >= units[unit + 1].seconds &&
        (seconds < 600 || seconds >= 3600))
        snprintf(duration.text + used, 40, " %.0f %s", floor(rest / units[unit + 1].seconds),
                 units[unit + 1].name);
    return duration;
}
