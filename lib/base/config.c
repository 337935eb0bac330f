#include "lib/base/config.h"

#include <errno.h>
#include <fnmatch.h>
#include <ini.h>
#include <stddef.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "lib/base/clock.h"
#include "lib/base/memory.h"
#include "lib/base/number.h"
#include "lib/base/times.h"

struct setting {
    const char *section;
    const char *key;
    size_t offset;
    bool (*parse)(void *target, const char *value, struct error *error);
    const char *preset; /* NULL: empty */
};

static bool parse_text(void *target, const char *value, struct error *error)
{
    return snprintf(target, CONFIG_TEXT_SIZE, "%s", value) < CONFIG_TEXT_SIZE ||
           error_set(error, "the value is longer than %d bytes", CONFIG_TEXT_SIZE - 1);
}

static bool parse_path(void *target, const char *value, struct error *error)
{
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
    return parse_text(target, value, error);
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

#define AT(member) offsetof(struct config, member)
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

bool config_set(struct config *config, const char *section, const char *key, const char *value,
                struct error *error)
{
    const struct setting *setting = find_setting(section, key, error);

    if (setting == NULL)
        return false;
    config->set_on_line[setting - settings] = 0;
    return setting->parse((char *)config + setting->offset, value, error);
}

bool config_blame(const struct config *config, const char *section, const char *key,
                  struct error *error)
{
    const struct setting *setting = find_setting(section, key, error);
    const int line = setting != NULL ? config->set_on_line[setting - settings] : 0;

    return line != 0 && error_wrap(error, "%s:%d: %s", config->path, line, key);
}

struct reading {
    config_taker *take;
    void *context;
    FILE *file;
    int line;
    int failed_line;
    struct error *error;
};

/* The next byte, with CR and CRLF as one newline. */
static int next_byte(FILE *file)
{
    const int byte = getc(file);
    const int next = byte == '\r' ? getc(file) : EOF;

    if (next != '\n' && next != EOF)
        ungetc(next, file);
    return byte == '\r' ? '\n' : byte;
}

/* inih would take an indented line to continue the one above, and would cut a long one. */
static char *read_line(char *line, int size, void *context)
{
    struct reading *reading = context;
    int byte = reading->failed_line == 0 ? next_byte(reading->file) : EOF;
    int used = 0;

    if (byte == EOF)
        return NULL;
    reading->line++;
    for (; byte != '\n' && byte != EOF; byte = next_byte(reading->file)) {
        const bool is_indent = used == 0 && (byte == ' ' || byte == '\t');
        const bool is_comment = used > 0 && (*line == '#' || *line == ';');

        if (byte == '\0' || used == size - 2) {
            if (byte == '\0')
                error_set(reading->error, "the line holds a zero byte; save the file as UTF-8");
            else
                error_set(reading->error, "the line is longer than %d bytes", size - 2);
            reading->failed_line = reading->line;
            return NULL;
        }
        if (!is_indent && !is_comment)
            line[used++] = (char)byte;
    }
    line[used] = '\0';
    return line;
}

/* Takes off quotes, or a `#` comment; inih has taken off a `;` comment. */
static void strip_value(char *value)
{
    char *end = *value == '"' || *value == '\'' ? strchr(value + 1, *value) : NULL;

    if (end != NULL && strchr("#", end[1 + strspn(end + 1, " \t")]) != NULL) {
        *end = '\0';
        memmove(value, value + 1, (size_t)(end - value));
        return;
    }
    for (end = value; *end != '\0'; end++) {
        const size_t blanks = strspn(end, " \t");

        if (end[blanks] == '#' && (blanks > 0 || end == value))
            break;
    }
    *end = '\0';
}

static bool apply(void *context, const struct config_entry *entry, struct error *error)
{
    struct config *config = context;
    const struct setting *setting = find_setting(entry->section, entry->key, error);

    if (setting == NULL)
        return false;
    int *set_on_line = &config->set_on_line[setting - settings];
    if (*set_on_line != 0)
        return error_set(error, "it is already set on line %d", *set_on_line);
    *set_on_line = entry->line;
    return setting->parse((char *)config + setting->offset, entry->value, error);
}

static int on_entry(void *context, const char *section, const char *key, const char *value)
{
    struct reading *reading = context;
    char *bare = memory_copy_text(value);
    char *heading = memory_copy_text(section + strspn(section, " \t"));

    for (char *end = strchr(heading, '\0'); end > heading && strchr(" \t", end[-1]) != NULL;)
        *--end = '\0';
    strip_value(bare);

    const struct config_entry entry = {heading, key, bare, reading->line};
    if (!reading->take(reading->context, &entry, reading->error)) {
        error_wrap(reading->error, "%s", key);
        reading->failed_line = reading->line;
    }
    free(heading);
    free(bare);
    return reading->failed_line == 0;
}

bool config_read_entries(FILE *file, const char *path, config_taker *take, void *context,
                         struct error *error)
{
    struct reading reading = {.take = take, .context = context, .file = file, .error = error};
    const int bad_line = ini_parse_stream(read_line, &reading, on_entry, &reading);

    if (ferror(file))
        return error_set(error, "cannot read the config %s: %s", path, strerror(errno));
    if (bad_line != 0 && bad_line != reading.failed_line)
        return error_set(error, "%s:%d: expected [section], key = value or a # comment, in UTF-8",
                         path, bad_line);
    return reading.failed_line == 0 || error_wrap(error, "%s:%d", path, reading.failed_line);
}

bool config_load(struct config *config, const char *path, struct error *error)
{
    *config = (struct config){0};
    for (const struct setting *each = settings; each < settings + COUNT_OF(settings); each++) {
        if (each->preset != NULL &&
            !each->parse((char *)config + each->offset, each->preset, error))
            return false;
    }

    if (path == NULL)
        path = getenv("GRIDLOG_CONFIG");
    const bool named = path != NULL && *path != '\0';
    if (!named)
        path = CONFIG_DEFAULT_PATH;
    snprintf(config->path, sizeof config->path, "%s", path);
    FILE *file = fopen(path, "re");
    if (file == NULL)
        return (!named && errno == ENOENT) ||
               error_set(error, "cannot read the config %s: %s", path, strerror(errno));
    const bool read = config_read_entries(file, path, apply, config, error);
    fclose(file);
    return read;
}
