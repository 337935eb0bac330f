#include "lib/config/config.h"

#include <assert.h>
#include <errno.h>
#include <fnmatch.h>
#include <search.h>
#include <stddef.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>
#include <sys/stat.h>

#include "lib/base/clock.h"
#include "lib/base/ini.h"
#include "lib/base/log.h"
#include "lib/base/memory.h"
#include "lib/base/number.h"
#include "lib/base/spelling.h"
#include "lib/base/times.h"

struct setting {
    const char *section;
    const char *key;
    size_t offset;
    bool is_text;
    bool (*parse)(void *target, const char *value, struct error *error);
    const char *preset; /* NULL: empty */
};

/* The text is not copied. */
static bool parse_text(void *target, const char *value, struct error *error)
{
    (void)error;
    *(const char **)target = value;
    return true;
}

static bool parse_path(void *target, const char *value, struct error *error)
{
    if (strlen(value) >= CONFIG_TEXT_SIZE)
        return error_set(error, "the value is longer than the limit of %d bytes",
                         CONFIG_TEXT_SIZE - 1);
    return *value != '\0' ? parse_text(target, value, error) : error_set(error, "it needs a value");
}

static bool parse_name(void *target, const char *value, struct error *error)
{
    const size_t length =
        strspn(value, "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789._-");

    if (length == 0 || length > 64 || value[length] != '\0')
        return error_set(error, "'%s' is not a name of 1 to 64 letters, digits, '.', '_' or '-'",
                         value);
    return parse_text(target, value, error);
}

static bool parse_output(void *target, const char *value, struct error *error)
{
    if (strcmp(value, "syslog") != 0 && strcmp(value, "stdout") != 0 &&
        fnmatch("syslog:?*", value, 0) != 0 && fnmatch("file:?*", value, 0) != 0)
        return error_set(error, "'%s' is not syslog, syslog:SOCKET, stdout or file:PATH", value);
    return parse_path(target, value, error);
}

static bool parse_epoch(void *target, const char *value, struct error *error)
{
    int64_t *ms = target;

    if (!duration_parse(value, ms, error))
        return false;
    return (*ms >= SECOND_MS && *ms <= HOUR_MS) ||
           error_set(error, "'%s' is outside the limits of 1s to 1h", value);
}

/* K, M and G are powers of 1,024, however they are spelt. */
static bool parse_spool_size(void *target, const char *value, struct error *error)
{
    static const char units[] = "KkMmGg";
    int64_t *bytes = target;
    char *rest;
    const long long number = strtoll(value, &rest, 10);

    rest += strspn(rest, " ");
    const char *unit = *rest != '\0' ? strchr(units, *rest) : NULL;
    const int shift = unit != NULL ? 10 + 10 * (int)((unit - units) / 2) : 0;
    rest += unit != NULL;
    if (number <= 0 || number > INT64_C(1) << (40 - shift) || number << shift < 128 << 10 ||
        (*rest != '\0' && strcasecmp(rest, "B") != 0 && strcasecmp(rest, "iB") != 0))
        return error_set(error, "'%s' is not a size from 128K to 1024G, such as 64M", value);
    *bytes = number << shift;
    return true;
}

static bool parse_transport(void *target, const char *value, struct error *error)
{
    bool *is_plain = target;

    *is_plain = strcasecmp(value, "plain") == 0;
    return *is_plain || strcasecmp(value, "tls") == 0 ||
           error_set(error, "'%s' is not tls or plain", value);
}

static bool parse_awake(void *target, const char *value, struct error *error)
{
    int64_t *ms = target;

    if (!duration_parse(value, ms, error))
        return false;
    return (*ms >= 100 && *ms <= HOUR_MS) ||
           error_set(error, "'%s' is outside the limits of 100ms to 1h", value);
}

/* Two decimals at most, so that 3.072 is not taken for three by mistake. */
static bool parse_peak(void *target, const char *value, struct error *error)
{
    int64_t hundredths;

    if (!number_parse(value, 2, &hundredths) || hundredths < 10 || hundredths > 1000000000)
        return error_set(
            error, "'%s' is not a plain number from 0.1 to 10000000, like 3072 or 204.8", value);
    *(int64_t *)target = 10 * hundredths;
    return true;
}

static bool find_word(int *target, const char *value, const char *const *words)
{
    for (int i = 0; words[i] != NULL; i++) {
        if (strcasecmp(value, words[i]) == 0) {
            *target = i;
            return true;
        }
    }
    return false;
}

static bool parse_count_by(void *target, const char *value, struct error *error)
{
    return find_word(target, value, (const char *const[]){"cgroup", "cpus", NULL}) ||
           error_set(error, "'%s' is not cgroup or cpus", value);
}

static bool parse_suspend(void *target, const char *value, struct error *error)
{
    return find_word(target, value, (const char *const[]){"yes", "alone", "no", NULL}) ||
           error_set(error, "'%s' is not yes, alone or no", value);
}

static bool parse_retention(void *target, const char *value, struct error *error)
{
    int64_t *ms = target;

    *ms = INT64_MAX;
    if (strcasecmp(value, "forever") == 0)
        return true;
    return duration_parse(value, ms, error) &&
           (*ms >= DAY_MS ||
            error_set(error, "'%s' is under the limit of 1d; write it like 30d, or forever",
                      value));
}

static bool parse_lifetime(void *target, const char *value, struct error *error)
{
    int64_t *ms = target;

    return duration_parse(value, ms, error) &&
           ((*ms >= SECOND_MS && *ms <= 366 * DAY_MS) ||
            error_set(error, "'%s' is outside the limits of 1s to 366d", value));
}

/* A row's offset and is_text. A member of any other type does not compile. */
/* clang-format off */
#define AT(member) \
    offsetof(struct config, member), \
    _Generic(((struct config *)NULL)->member, const char *: true, \
             bool: false, int: false, int64_t: false, double: false)
/* clang-format on */
#define THRESHOLD_ROW(key, type, preset) \
    {"findings", #key, AT(findings.key), thresholds_parse_##type, preset},

static const struct setting settings[] = {
    {"grid", "cluster", AT(cluster), parse_name, "default"},
    {"collector", "host", AT(host), parse_name, NULL},
    {"collector", "epoch", AT(epoch_ms), parse_epoch, "60s"},
    {"collector", "output", AT(output), parse_output, "syslog"},
    {"collector", "control", AT(control), parse_path, "/run/gridlog/control"},
    {"collector", "publishers", AT(publishers), parse_text, NULL},
    {"collector", "disable", AT(disable), parse_text, NULL},
    {"collector", "isolate", AT(isolate), parse_text, NULL},
    {"collector", "awake", AT(awake_ms), parse_awake, NULL},
    {"collector", "event_set", AT(event_set), parse_name, NULL},
    {"collector", "event_dir", AT(event_dir), parse_path, NULL},
    {"collector", "count_jobs_by", AT(count_jobs_by), parse_count_by, "cgroup"},
    {"collector", "suspend", AT(suspend), parse_suspend, "yes"},
    {"collector", "peak_gflops", AT(peak_mflops), parse_peak, NULL},
    {"collector", "peak_mem_gb_per_s", AT(peak_mem_mb_per_s), parse_peak, NULL},
    {"slurm", "period", AT(period_ms), parse_epoch, "10s"},
    {"slurm", "state", AT(state), parse_path, NULL},
    {"slurm", "sacct", AT(sacct), parse_path, "sacct"},
    {"ship", "centre", AT(centre), parse_path, NULL},
    {"ship", "transport", AT(ships_plain), parse_transport, "tls"},
    {"ship", "spool", AT(spool), parse_path, "/var/spool/gridlog"},
    {"ship", "spool_size", AT(spool_bytes), parse_spool_size, "384M"},
    {"ship", "timeout", AT(ship_timeout_ms), parse_epoch, "30s"},
    {"ship", "rewind", AT(rewind_ms), parse_epoch, "5m"},
    {"ship", "raw", AT(raw), parse_path, "/var/log/gridlog/node.log"},
    {"tls", "dir", AT(tls_dir), parse_path, SYSCONFDIR "/gridlog/tls"},
    {"senders", "addresses", AT(sender_addresses), parse_path, NULL},
    {"senders", "relays", AT(relays), parse_text, NULL},
    {"senders", "controllers", AT(controllers), parse_text, NULL},
    {"store", "db", AT(db), parse_path, "/var/lib/gridlog/gridlog.db"},
    {"store", "keep_samples", AT(keep_samples_ms), parse_retention, "30d"},
    {"store", "keep_rollups", AT(keep_rollups_ms), parse_retention, "730d"},
    {"store", "keep_jobs", AT(keep_jobs_ms), parse_retention, "forever"},
    {"store", "archive", AT(archive), parse_path, "/var/log/gridlog/archive.log"},
    {"store", "server", AT(server), parse_path, NULL},
    {"serve", "listen", AT(serve.listen), parse_path, "127.0.0.1:9080"},
    {"serve", "url", AT(serve.url), parse_path, NULL},
    {"serve", "stream_port", AT(serve.stream_port), parse_path, "9000"},
    {"serve", "keys", AT(serve.keys), parse_path, "/var/lib/gridlog-serve"},
    {"serve", "web", AT(serve.web), parse_path, NULL},
    {"serve", "user", AT(serve.user), parse_path, "gridlog"},
    {"serve", "certificate", AT(serve.certificate), parse_path, NULL},
    {"serve", "private_key", AT(serve.private_key), parse_path, NULL},
    {"serve", "authority", AT(serve.authority), parse_path, NULL},
    {"serve", "munge_socket", AT(serve.munge_socket), parse_path, NULL},
    {"serve", "proxy_socket", AT(serve.proxy_socket), parse_path, NULL},
    {"serve", "proxy_group", AT(serve.proxy_group), parse_path, NULL},
    {"serve", "request_timeout", AT(serve.request_timeout_ms), parse_epoch, "10s"},
    {"serve", "token_lifetime", AT(serve.token_lifetime_ms), parse_lifetime, "7d"},
    {"access", "operators", AT(access.operators), parse_text, NULL},
    {"access", "administrators", AT(access.administrators), parse_text, NULL},
    {"access", "coordinators", AT(access.coordinators), parse_text, NULL},
    {"access", "clusters", AT(access.clusters), parse_text, NULL},
    THRESHOLDS(THRESHOLD_ROW) /* the [findings] */
};

_Static_assert(COUNT_OF(settings) <= CONFIG_MAX_SETTINGS, "raise CONFIG_MAX_SETTINGS");

/* The defaults of these delete data or admit people, so a doubtful line counts against them. */
#define RISKY_DEFAULTS "store.keep_samples store.keep_rollups store.keep_jobs senders access"

static const struct setting *find_setting(const char *section, const char *key, struct error *error)
{
    const struct setting *elsewhere = NULL;

    for (size_t i = 0; i < COUNT_OF(settings); i++) {
        if (strcasecmp(key, settings[i].key) != 0)
            continue;
        if (strcasecmp(section, settings[i].section) == 0)
            return &settings[i];
        elsewhere = &settings[i];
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
static void mark_listed(bool marks[CONFIG_MAX_SETTINGS], const char *list)
{
    for (size_t length; (length = strcspn(list, " ")) > 0; list += length + (list[length] == ' ')) {
        const size_t dot = strcspn(list, ". ");
        bool is_known = false;

        for (size_t i = 0; i < COUNT_OF(settings); i++) {
            if (is_word(list, dot, settings[i].section) &&
                (dot == length || is_word(list + dot + 1, length - dot - 1, settings[i].key)))
                is_known = marks[i] = true;
        }
        assert(is_known);
    }
}

/* Marks the settings that a heading may stand for. Lines before any heading may be anything. */
static void mark_section(bool marks[CONFIG_MAX_SETTINGS], const char *section)
{
    int least = SPELLING_UNLIKE;

    for (size_t i = 0; i < COUNT_OF(settings); i++)
        least = (int)number_min(least, spelling_distance(section, settings[i].section));
    if (least == SPELLING_UNLIKE && *section != '\0') {
        mark_listed(marks, RISKY_DEFAULTS);
        return;
    }
    for (size_t i = 0; i < COUNT_OF(settings); i++)
        marks[i] = spelling_distance(section, settings[i].section) == least;
}

/*
 * Marks the settings that a faulty line may have been meant for: the one that it names; else those
 * of its section that are spelt alike, and any elsewhere that is spelt more so. If none of its
 * section is alike, and the key is not just misplaced, all of the section.
 */
static void mark_meant(bool marks[CONFIG_MAX_SETTINGS], const struct ini_entry *entry)
{
    bool is_in_section[CONFIG_MAX_SETTINGS] = {0};
    int distances[CONFIG_MAX_SETTINGS];
    int least_here = SPELLING_UNLIKE;
    int least = SPELLING_UNLIKE;

    mark_section(is_in_section, entry->section);
    for (size_t i = 0; i < COUNT_OF(settings); i++) {
        distances[i] = spelling_distance(entry->key, settings[i].key);
        least = (int)number_min(least, distances[i]);
        if (is_in_section[i])
            least_here = (int)number_min(least_here, distances[i]);
    }
    for (size_t i = 0; i < COUNT_OF(settings); i++) {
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
static bool store_value(struct config *config, const struct setting *setting, const char *value,
                        struct error *error)
{
    struct config changed = *config;

    if (!setting->parse((char *)&changed + setting->offset, value, error))
        return false;
    *config = changed;
    return true;
}

static bool keep_value(struct config *config, const struct setting *setting, const char *value,
                       struct error *error)
{
    return store_value(config, setting, setting->is_text ? config_keep_text(value) : value, error);
}

bool config_set(struct config *config, const char *section, const char *key, const char *value,
                struct error *error)
{
    const struct setting *setting = find_setting(section, key, error);

    if (setting == NULL)
        return false;
    config->set_on_line[setting - settings] = 0;
    return keep_value(config, setting, value, error);
}

bool config_blame(const struct config *config, const char *section, const char *key,
                  struct error *error)
{
    const struct setting *setting = find_setting(section, key, error);
    const int line = setting != NULL ? config->set_on_line[setting - settings] : 0;

    return line != 0 && error_wrap(error, "%s:%d: %s", config->path, line, key);
}

/* With a visitor, the file is only checked, and the config is scratch space. */
struct reading {
    struct config *config;
    config_fault_visitor *visit;
    void *context;
};

static bool take_entry(void *context, const struct ini_entry *entry, struct error *error)
{
    const struct reading *reading = context;
    const struct setting *setting = find_setting(entry->section, entry->key, error);

    if (setting == NULL)
        return false;
    int *set_on_line = &reading->config->set_on_line[setting - settings];
    if (*set_on_line != 0)
        return error_set(error, "it is already set on line %d", *set_on_line);
    *set_on_line = entry->line;
    return (reading->visit != NULL ? store_value : keep_value)(reading->config, setting,
                                                               entry->value, error);
}

static void take_fault(void *context, const struct ini_entry *entry, const char *message)
{
    const struct reading *reading = context;
    struct config *config = reading->config;
    bool is_meant[CONFIG_MAX_SETTINGS];

    if (reading->visit != NULL) {
        reading->visit(reading->context, message);
        return;
    }
    if (config->fault_count++ == 0)
        config->first_fault = config_keep_text(message);
    mark_meant(is_meant, entry);
    for (size_t i = 0; i < COUNT_OF(settings); i++) {
        if (is_meant[i] && config->fault_of[i] == NULL)
            config->fault_of[i] = config_keep_text(message);
    }
}

static bool read_file(struct reading *reading, bool may_be_missing, struct error *error)
{
    static const struct ini_handlers handlers = {take_entry, take_fault};
    const char *path = reading->config->path;
    FILE *file = fopen(path, "re");

    if (file == NULL)
        return (may_be_missing && errno == ENOENT) ||
               error_set(error, "cannot read the config %s: %s", path, strerror(errno));

    const bool is_read = ini_read(file, path, &handlers, reading, error);
    fclose(file);
    return is_read;
}

bool config_read(struct config *config, const char *path, struct error *error)
{
    *config = (struct config){0};
    for (const struct setting *each = settings; each < settings + COUNT_OF(settings); each++) {
        void *target = (char *)config + each->offset;

        if (each->is_text)
            *(const char **)target = "";
        if (each->preset != NULL && !each->parse(target, each->preset, error))
            return false;
    }

    if (path == NULL)
        path = getenv("GRIDLOG_CONFIG");
    const bool is_given = path != NULL && *path != '\0';
    config->path = is_given ? config_keep_text(path) : CONFIG_DEFAULT_PATH;
    return read_file(&(struct reading){.config = config}, !is_given, error);
}

bool config_require(const struct config *config, const char *used, struct error *error)
{
    bool is_used[CONFIG_MAX_SETTINGS] = {0};

    mark_listed(is_used, used);
    for (size_t i = 0; i < COUNT_OF(settings); i++) {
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
    } else if (!read_file(&(struct reading){&scratch, visit, context}, true, &error)) {
        visit(context, error.message);
    }
}
