#include "lib/base/zone.h"

#include <regex.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

#include "lib/base/memory.h"

#define ZONE_FOLDER "/usr/share/zoneinfo/"
#define LONGEST_RULE 96

static bool matches(const char *text, const char *pattern)
{
    regex_t compiled;

    if (regcomp(&compiled, pattern, REG_EXTENDED | REG_NOSUB) != 0)
        return false;

    const bool is_match = regexec(&compiled, text, 0, NULL, 0) == 0;
    regfree(&compiled);
    return is_match;
}

/* A zone's file ends in its rule, between two newlines. It leaves the name alone without one. */
static void read_rule(const char *path, char name[ZONE_NAME_SIZE])
{
    FILE *file = fopen(path, "re");
    char tail[LONGEST_RULE];

    if (file == NULL)
        return;
    if (fseek(file, -(long)sizeof tail, SEEK_END) == 0 && fread(tail, sizeof tail, 1, file) == 1 &&
        tail[sizeof tail - 1] == '\n') {
        const char *before = memrchr(tail, '\n', sizeof tail - 1);

        tail[sizeof tail - 1] = '\0';
        if (before != NULL && before[1] != '\0')
            snprintf(name, ZONE_NAME_SIZE, "%s", before + 1);
    }
    fclose(file);
}

void zone_name_local(char name[ZONE_NAME_SIZE])
{
    const char *set = getenv("TZ");
    const char *value = set != NULL ? set + (*set == ':') : "/etc/localtime";
    char *path = *value == '/' ? realpath(value, NULL) : NULL;
    struct error ignored;

    snprintf(name, ZONE_NAME_SIZE, "%s", zone_check_name(value, &ignored) ? value : "UTC0");
    if (path != NULL && strncmp(path, ZONE_FOLDER, strlen(ZONE_FOLDER)) == 0)
        snprintf(name, ZONE_NAME_SIZE, "%s", path + strlen(ZONE_FOLDER));
    else if (path != NULL)
        read_rule(path, name);
    free(path);
}

static bool is_zone_file(const char *name)
{
    char *path = memory_printf(ZONE_FOLDER "%s", name);
    FILE *file = fopen(path, "re");
    char magic[4];
    const bool is_zone = file != NULL && fread(magic, sizeof magic, 1, file) == 1 &&
                         memcmp(magic, "TZif", sizeof magic) == 0;

    if (file != NULL)
        fclose(file);
    free(path);
    return is_zone;
}

bool zone_check_name(const char *name, struct error *error)
{
    return (strlen(name) < ZONE_NAME_SIZE &&
            (matches(name, "^(UTC|([A-Za-z]{3,}|<[-+0-9A-Za-z]+>)[-+]?[0-9][-+:<>0-9A-Za-z]*"
                           "(,[-+JM0-9][-+:./0-9]*){0,2})$") ||
             (matches(name, "^[A-Za-z][-+_/0-9A-Za-z]*$") && is_zone_file(name)))) ||
           error_set(error,
                     "'%.63s' is not a time zone here; give one such as Europe/Berlin or UTC",
                     name);
}

char *zone_switch(const char *name)
{
    const char *set = getenv("TZ");
    char *former = set != NULL ? memory_copy_text(set) : NULL;

    if (name != NULL)
        setenv("TZ", name, true);
    else
        unsetenv("TZ");
    tzset();
    return former;
}
