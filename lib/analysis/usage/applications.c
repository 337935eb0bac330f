#include "lib/analysis/usage/applications.h"

#include <errno.h>
#include <fnmatch.h>
#include <stdlib.h>
#include <strings.h>

#include "lib/base/ini.h"
#include "lib/base/memory.h"
#include "lib/base/text.h"
#include "lib/record/launchers.h"

#define DEFAULT_PATH SYSCONFDIR "/gridlog/applications.conf"
#define LONGEST_NAME 64
#define MOST_PATTERNS 5000
#define WILDCARDS "*?[\\"
#define SEPARATORS " \t,;\"'"
#define CACHE_SLOTS 1024

struct pattern {
    char *text;
    char *name; /* NULL if its commands are no application */
};

struct applications {
    VECTOR(struct pattern) patterns; /* the last that matches counts */
    bool reads_site_file;
    bool has_failed;
    struct error error;

    struct match {
        char command[COMMAND_NAME_MAX + 1];
        const struct pattern *pattern;
    } cache[CACHE_SLOTS];
};

/* A name keeps the spelling that it had first. */
static const char *find_spelling(const struct applications *applications, const char *name)
{
    for (size_t i = 0; i < applications->patterns.count; i++) {
        if (strcasecmp(text_or_empty(applications->patterns.items[i].name), name) == 0)
            return applications->patterns.items[i].name;
    }
    return name;
}

/* The kernel knows neither a command's folder nor more than the start of its name. */
static char *as_kernel_names(const char *word)
{
    const char *base = strrchr(word, '/') != NULL ? strrchr(word, '/') + 1 : word;

    return memory_check(strndup(
        base, strcspn(base, WILDCARDS) >= COMMAND_NAME_MAX ? COMMAND_NAME_MAX : strlen(base)));
}

static void add_pattern(struct applications *applications, const char *word, const char *name)
{
    VECTOR_PUSH(
        &applications->patterns,
        (struct pattern){as_kernel_names(word), name != NULL ? memory_copy_text(name) : NULL});
}

/* People write a site's commands in capitals, which the programs seldom have. */
static void add_command(struct applications *applications, char *word, const char *name)
{
    bool has_capital = false;

    add_pattern(applications, word, name);
    for (char *each = word; *each != '\0'; each++) {
        has_capital |= *each >= 'A' && *each <= 'Z';
        *each = (char)(*each >= 'A' && *each <= 'Z' ? *each - 'A' + 'a' : *each);
    }
    if (has_capital && applications->reads_site_file)
        add_pattern(applications, word, name);
}

/* A copy with blanks for no-break spaces, and no blank or full stop at its end. */
static char *tidy(const char *text)
{
    char *copy = memory_copy_text(text);

    for (char *space; (space = strstr(copy, "\xc2\xa0")) != NULL;)
        space[0] = space[1] = ' ';
    for (char *end = strchr(copy, '\0'); end > copy && strchr(" .", end[-1]) != NULL;)
        *--end = '\0';
    return copy;
}

static bool take_entry(void *context, const struct ini_entry *entry, struct error *error)
{
    struct applications *applications = context;
    const size_t before = applications->patterns.count;

    if (*entry->section != '\0' && strcasecmp(entry->section, "applications") != 0)
        return error_set(error, "[%.40s] is no section of this file; write [applications]",
                         entry->section);
    if (strlen(entry->key) > LONGEST_NAME || strchr(entry->key, ',') != NULL)
        return error_set(error, "a name has no comma, and at most %d bytes", LONGEST_NAME);

    char *key = tidy(entry->key);
    char *words = tidy(entry->value);
    const char *name = strcasecmp(key, "none") == 0    ? NULL
                       : applications->reads_site_file ? find_spelling(applications, key)
                                                       : key;
    char *rest = NULL;
    for (char *word = strtok_r(words, SEPARATORS, &rest);
         word != NULL && applications->patterns.count <= MOST_PATTERNS;
         word = strtok_r(NULL, SEPARATORS, &rest))
        add_command(applications, word, name);
    free(words);
    free(key);
    if (applications->patterns.count > MOST_PATTERNS)
        return error_set(error, "there are over %d commands; use patterns such as gmx*",
                         MOST_PATTERNS);
    return applications->patterns.count > before ||
           error_set(error, "it has no command; list them, as in GROMACS = gmx gmx_*");
}

static void read_file(struct applications *applications, FILE *file, const char *path)
{
    applications->has_failed |= !ini_read(file, path, &(struct ini_handlers){take_entry, NULL},
                                          applications, &applications->error);
    fclose(file);
}

static void read_shipped(struct applications *applications)
{
    VECTOR(char) text = {0};

    for (const char *const *line = applications_shipped; *line != NULL; line++)
        VECTOR_APPEND(&text, *line, strlen(*line));
    read_file(applications, memory_check(fmemopen(text.items, text.count, "r")), "built in");
    free(text.items);
}

struct applications *applications_open(const char *path)
{
    struct applications *applications = memory_zeroed(1, sizeof *applications);
    const char *chosen = *path != '\0' ? path : DEFAULT_PATH;

    read_shipped(applications);
    applications->reads_site_file = true;

    FILE *file = fopen(chosen, "re");
    if (file != NULL)
        read_file(applications, file, chosen);
    else if (*path != '\0' || errno != ENOENT)
        applications->has_failed =
            !error_set(&applications->error,
                       "cannot read %s, the `applications` of [report] in the config: %s", chosen,
                       strerror(errno));
    return applications;
}

void applications_close(struct applications *applications)
{
    for (size_t i = 0; i < applications->patterns.count; i++) {
        free(applications->patterns.items[i].text);
        free(applications->patterns.items[i].name);
    }
    free(applications->patterns.items);
    free(applications);
}

bool applications_check(const struct applications *applications, struct error *error)
{
    return !applications->has_failed || error_set(error, "%s", applications->error.message);
}

static const struct pattern *find_pattern(struct applications *applications, const char *command)
{
    const size_t length = strnlen(command, COMMAND_NAME_MAX);
    struct match *match = &applications->cache[text_hash(command, length) % CACHE_SLOTS];

    if (strncmp(match->command, command, COMMAND_NAME_MAX) == 0)
        return match->pattern;
    *match = (struct match){0};
    memcpy(match->command, command, length);
    for (size_t i = applications->patterns.count; i-- > 0 && match->pattern == NULL;) {
        if (fnmatch(applications->patterns.items[i].text, match->command, 0) == 0)
            match->pattern = &applications->patterns.items[i];
    }
    return match->pattern;
}

const char *applications_name(struct applications *applications, const char *command)
{
    if (command == NULL || *command == '\0')
        return NULL;

    const struct pattern *pattern = find_pattern(applications, command);
    if (pattern != NULL)
        return pattern->name;
    return launchers_include(command) ? NULL : command;
}

static bool matches(const char *word, const char *text, int flags)
{
    return strpbrk(word, WILDCARDS) != NULL && fnmatch(word, text, flags) == 0;
}

static bool names_application(const char *word, const struct pattern *pattern)
{
    return pattern != NULL && pattern->name != NULL &&
           (strcasecmp(word, pattern->name) == 0 || matches(word, pattern->name, FNM_CASEFOLD));
}

bool applications_mean(struct applications *applications, const char *word, const char *command)
{
    char *cut = as_kernel_names(word);
    const bool is_meant = names_application(word, find_pattern(applications, command)) ||
                          strcmp(word, command) == 0 || strcmp(cut, command) == 0 ||
                          matches(word, command, 0);

    free(cut);
    return is_meant;
}

void applications_visit_patterns(const struct applications *applications, const char *word,
                                 pattern_visitor *visit, void *context)
{
    char *cut = as_kernel_names(word);

    visit(context, word);
    if (strcmp(cut, word) != 0)
        visit(context, cut);
    free(cut);
    for (size_t i = 0; i < applications->patterns.count; i++) {
        const struct pattern *pattern = &applications->patterns.items[i];

        if (!names_application(word, pattern))
            continue;

        /* A wrapped task's command is not cut. */
        char *text = memory_printf("%s*", pattern->text);
        visit(context, strlen(pattern->text) >= COMMAND_NAME_MAX ? text : pattern->text);
        free(text);
    }
}
