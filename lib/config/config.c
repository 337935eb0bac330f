#include "lib/config/config.h"

#include <assert.h>
#include <errno.h>
#include <search.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>
#include <sys/stat.h>

#include "lib/base/ini.h"
#include "lib/base/log.h"
#include "lib/base/memory.h"
#include "lib/base/number.h"
#include "lib/base/spelling.h"

static const struct config_key *find_setting(const char *section, const char *key,
                                             struct error *error)
{
    const struct config_key *elsewhere = NULL;

    for (size_t i = 0; i < CONFIG_KEY_COUNT; i++) {
        if (strcasecmp(key, config_keys[i].key) != 0)
            continue;
        if (strcasecmp(section, config_keys[i].section) == 0)
            return &config_keys[i];
        elsewhere = &config_keys[i];
    }
    if (elsewhere != NULL)
        error_set(error, "this key belongs under [%s]", elsewhere->section);
    else
        error_set(error, "there is no such key in [%s]; see gridlog.conf(5)", section);
    return NULL;
}

static bool is_word(const char *text, size_t length, const char *word)
{
    return strlen(word) == length && strncmp(text, word, length) == 0;
}

/* Marks the settings in a list like "grid collector.host". */
static void mark_listed(bool marks[CONFIG_KEY_COUNT], const char *list)
{
    for (size_t length; (length = strcspn(list, " ")) > 0; list += length + (list[length] == ' ')) {
        const size_t dot = strcspn(list, ". ");
        bool is_known = false;

        for (size_t i = 0; i < CONFIG_KEY_COUNT; i++) {
            if (is_word(list, dot, config_keys[i].section) &&
                (dot == length || is_word(list + dot + 1, length - dot - 1, config_keys[i].key)))
                is_known = marks[i] = true;
        }
        assert(is_known);
    }
}

/* Marks the settings that a heading may stand for. Lines before any heading may be anything. */
static void mark_section(bool marks[CONFIG_KEY_COUNT], const char *section)
{
    int least = SPELLING_UNLIKE;

    for (size_t i = 0; i < CONFIG_KEY_COUNT; i++)
        least = (int)number_min(least, spelling_distance(section, config_keys[i].section));

    const bool is_unknown = least == SPELLING_UNLIKE && *section != '\0';
    for (size_t i = 0; i < CONFIG_KEY_COUNT; i++)
        marks[i] = is_unknown ? config_keys[i].has_risky_default
                              : spelling_distance(section, config_keys[i].section) == least;
}

/*
 * Marks the settings that a faulty line may have been meant for: the one that it names; else those
 * of its section that are spelt alike, and any elsewhere that is spelt more so. If none of its
 * section is alike, and the key is not just misplaced, all of the section.
 */
static void mark_intended(bool marks[CONFIG_KEY_COUNT], const struct ini_entry *entry)
{
    bool is_in_section[CONFIG_KEY_COUNT] = {0};
    int distances[CONFIG_KEY_COUNT];
    int least_here = SPELLING_UNLIKE;
    int least = SPELLING_UNLIKE;

    mark_section(is_in_section, entry->section);
    for (size_t i = 0; i < CONFIG_KEY_COUNT; i++) {
        distances[i] = spelling_distance(entry->key, config_keys[i].key);
        least = (int)number_min(least, distances[i]);
        if (is_in_section[i])
            least_here = (int)number_min(least_here, distances[i]);
    }
    for (size_t i = 0; i < CONFIG_KEY_COUNT; i++) {
        if (!is_in_section[i])
            marks[i] = distances[i] == least && least < least_here;
        else if (least_here == SPELLING_UNLIKE)
            marks[i] = least > 0;
        else
            marks[i] = least_here == 0 ? distances[i] == 0 : distances[i] < SPELLING_UNLIKE;
    }
}

static int compare_texts(const void *left, const void *right)
{
    return strcmp(left, right);
}

const char *config_keep_text(const char *text)
{
    static void *kept;
    const char *const *node = tfind(text, &kept, compare_texts);

    if (node == NULL)
        node = memory_check(tsearch(memory_copy_text(text), &kept, compare_texts));
    return *node;
}

/* A refused value changes nothing. */
static bool store_value(struct config *config, const struct config_key *setting, const char *value,
                        struct error *error)
{
    struct config changed = *config;

    if (!setting->parse((char *)&changed + setting->offset, value, error))
        return false;
    *config = changed;
    return true;
}

static bool keep_value(struct config *config, const struct config_key *setting, const char *value,
                       struct error *error)
{
    return store_value(config, setting, setting->is_text ? config_keep_text(value) : value, error);
}

bool config_set(struct config *config, const char *section, const char *key, const char *value,
                struct error *error)
{
    const struct config_key *setting = find_setting(section, key, error);

    if (setting == NULL)
        return false;
    config->set_on_line[setting - config_keys] = 0;
    return keep_value(config, setting, value, error);
}

bool config_blame(const struct config *config, const char *section, const char *key,
                  struct error *error)
{
    const struct config_key *setting = find_setting(section, key, error);
    const int line = setting != NULL ? config->set_on_line[setting - config_keys] : 0;

    return line != 0 && error_wrap(error, "%s:%d: %s", config->path, line, key);
}

/* With a visitor, the file is only checked, and the config is scratch space. */
struct file_pass {
    struct config *config;
    config_fault_visitor *visit;
    void *context;
};

static bool take_entry(void *context, const struct ini_entry *entry, struct error *error)
{
    const struct file_pass *pass = context;
    const struct config_key *setting = find_setting(entry->section, entry->key, error);

    if (setting == NULL)
        return false;
    int *set_on_line = &pass->config->set_on_line[setting - config_keys];
    if (*set_on_line != 0)
        return error_set(error, "it is already set on line %d", *set_on_line);
    *set_on_line = entry->line;
    return (pass->visit != NULL ? store_value : keep_value)(pass->config, setting, entry->value,
                                                            error);
}

static void take_fault(void *context, const struct ini_entry *entry, const char *message)
{
    const struct file_pass *pass = context;
    struct config *config = pass->config;
    bool is_intended[CONFIG_KEY_COUNT];

    if (pass->visit != NULL) {
        pass->visit(pass->context, message);
        return;
    }
    if (config->fault_count++ == 0)
        config->first_fault = config_keep_text(message);
    mark_intended(is_intended, entry);
    for (size_t i = 0; i < CONFIG_KEY_COUNT; i++) {
        if (is_intended[i] && config->fault_of[i] == NULL)
            config->fault_of[i] = config_keep_text(message);
    }
}

static bool read_file(struct file_pass *pass, bool may_be_missing, struct error *error)
{
    static const struct ini_handlers handlers = {take_entry, take_fault};
    const char *path = pass->config->path;
    FILE *file = fopen(path, "re");

    if (file == NULL)
        return (may_be_missing && errno == ENOENT) ||
               error_set(error, "cannot read the config %s: %s", path, strerror(errno));

    const bool is_read = ini_read(file, path, &handlers, pass, error);
    fclose(file);
    return is_read;
}

bool config_read(struct config *config, const char *path, struct error *error)
{
    *config = (struct config){0};
    for (const struct config_key *each = config_keys; each < config_keys + CONFIG_KEY_COUNT;
         each++) {
        void *target = (char *)config + each->offset;

        if (each->is_text)
            *(const char **)target = "";
        if (each->default_value != NULL && !each->parse(target, each->default_value, error))
            return false;
    }

    if (path == NULL)
        path = getenv("GRIDLOG_CONFIG");
    const bool is_given = path != NULL && *path != '\0';
    config->path = is_given ? config_keep_text(path) : CONFIG_DEFAULT_PATH;
    return read_file(&(struct file_pass){.config = config}, !is_given, error);
}

bool config_require(const struct config *config, const char *used, struct error *error)
{
    bool is_used[CONFIG_KEY_COUNT] = {0};

    mark_listed(is_used, used);
    for (size_t i = 0; i < CONFIG_KEY_COUNT; i++) {
        if (is_used[i] && config->fault_of[i] != NULL)
            return error_set(error, "%s", config->fault_of[i]);
    }
    return true;
}

void config_warn(const struct config *config)
{
    if (config->fault_count == 1)
        log_say("ignoring %s", config->first_fault);
    else if (config->fault_count > 1)
        log_say("ignoring %zu faulty lines, which 'gridlog doctor' lists, such as %s",
                config->fault_count, config->first_fault);
}

bool config_load(struct config *config, const char *path, const char *used, struct error *error)
{
    if (!config_read(config, path, error) || !config_require(config, used, error))
        return false;
    config_warn(config);
    return true;
}

void config_visit_faults(const struct config *config, config_fault_visitor *visit, void *context)
{
    struct config scratch = {.path = config->path};
    struct stat status;
    struct error error;

    /* A pipe cannot be read again. */
    if (stat(config->path, &status) == 0 && !S_ISREG(status.st_mode)) {
        if (config->first_fault != NULL)
            visit(context, config->first_fault);
    } else if (!read_file(&(struct file_pass){&scratch, visit, context}, true, &error)) {
        visit(context, error.message);
    }
}
