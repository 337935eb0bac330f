#include "collector/perf/event_set.h"

#include <ctype.h>
#include <dirent.h>
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "collector/sampler/scan.h"
#include "lib/base/ini.h"

#define DEFAULT_FOLDER SYSCONFDIR "/gridlog/events"
#define SUFFIX ".conf"
#define FULL "full"
#define BLANKS " \t"
#define WIDTHS (BIT(PART_VECTOR) | BIT(PART_256) | BIT(PART_512))

const char *const role_names[ROLES] = {
    "cycles", "instructions", "flops",      "cache_misses", "branch_misses",
    "memory", "switches",     "migrations", "page_faults",
};

static const struct tag {
    const char *word;
    enum quantity role;
    unsigned parts;
    unsigned specifies;
} tags[] = {
    {"scalar", ROLE_FLOPS, 0, WIDTHS},
    {"vector", ROLE_FLOPS, BIT(PART_VECTOR), BIT(PART_VECTOR)},
    {"128bit", ROLE_FLOPS, BIT(PART_VECTOR), WIDTHS},
    {"256bit", ROLE_FLOPS, BIT(PART_VECTOR) | BIT(PART_256), WIDTHS},
    {"512bit", ROLE_FLOPS, BIT(PART_VECTOR) | BIT(PART_512), WIDTHS},
    {"single", ROLE_FLOPS, 0, BIT(PART_DOUBLE)},
    {"double", ROLE_FLOPS, BIT(PART_DOUBLE), BIT(PART_DOUBLE)},
    {"read", ROLE_MEMORY, 0, BIT(PART_WRITTEN)},
    {"write", ROLE_MEMORY, BIT(PART_WRITTEN), BIT(PART_WRITTEN)},
};

struct parse {
    struct event_set *set;
    const struct cpu_identity *cpu;
    bool names_vendor;
    bool differs;
};

/* Decimal, or hexadecimal after 0x. ABSENT if there is none. */
static int64_t scan_code(const char **cursor)
{
    char *end;

    *cursor += strspn(*cursor, BLANKS);
    if (!isdigit((unsigned char)**cursor))
        return ABSENT;

    const int64_t code = strtoll(*cursor, &end, strncasecmp(*cursor, "0x", 2) == 0 ? 16 : 10);
    *cursor = end;
    return code;
}

void cpu_identify(struct cpu_identity *cpu, const struct reader *reader)
{
    char cpuinfo[2048];

    reader_peek(reader, cpuinfo, sizeof cpuinfo, "/proc/cpuinfo");

    const bool is_arm = *scan_value(cpuinfo, "CPU implementer") != '\0';
    const char *vendor = scan_value(cpuinfo, is_arm ? "CPU implementer" : "vendor_id");
    const char *name = scan_value(cpuinfo, "model name");
    const char *family = scan_value(cpuinfo, "cpu family");
    const char *model = scan_value(cpuinfo, is_arm ? "CPU part" : "model");

    snprintf(cpu->vendor, sizeof cpu->vendor, "%.*s", (int)strcspn(vendor, "\n"), vendor);
    snprintf(cpu->name, sizeof cpu->name, "%.*s", (int)strcspn(name, "\n"), name);
    cpu->family = scan_code(&family);
    cpu->model = scan_code(&model);
}

static bool take_codes(struct parse *parse, const char *list, int64_t own, struct error *error)
{
    const char *cursor = list;
    bool is_listed = false;

    do {
        const int64_t first = scan_code(&cursor);
        cursor += strspn(cursor, BLANKS);

        const int64_t last = scan_prefix(&cursor, "-") ? scan_code(&cursor) : first;
        if (first == ABSENT || last < first)
            return error_set(error, "'%s' is not a list like 85, 96-127, 0xd40", list);
        is_listed |= own >= first && own <= last;
        cursor += strspn(cursor, BLANKS ",");
    } while (*cursor != '\0');
    parse->differs |= !is_listed;
    return true;
}

static bool take_flops_per_cycle(struct parse *parse, const char *value, struct error *error)
{
    const char *rest = value;
    const int64_t flops = scan_code(&rest);
    const char *text = rest + strspn(rest, BLANKS);

    if (flops < 1 || flops > 65536 ||
        (*text != '\0' && (strncasecmp(text, "if", 2) != 0 || !isblank((unsigned char)text[2]))))
        return error_set(error, "'%s' is not like 32, or like 32 if Platinum", value);
    if (*text != '\0')
        text += 2 + strspn(text + 2, BLANKS);
    if (parse->set->flops_per_cycle == ABSENT && strcasestr(parse->cpu->name, text) != NULL)
        parse->set->flops_per_cycle = flops;
    return true;
}

static bool take_cpu_key(struct parse *parse, const struct ini_entry *entry, struct error *error)
{
    if (strcasecmp(entry->key, "vendor") == 0) {
        parse->names_vendor = true;
        parse->differs |= strcasecmp(entry->value, parse->cpu->vendor) != 0;
        return true;
    }
    if (strcasecmp(entry->key, "name") == 0) {
        parse->differs |= strcasestr(parse->cpu->name, entry->value) == NULL;
        return true;
    }
    if (strcasecmp(entry->key, "family") == 0)
        return take_codes(parse, entry->value, parse->cpu->family, error);
    if (strcasecmp(entry->key, "models") == 0)
        return take_codes(parse, entry->value, parse->cpu->model, error);
    if (strcasecmp(entry->key, "flops_per_cycle") == 0)
        return take_flops_per_cycle(parse, entry->value, error);
    return error_set(error, "[cpu] has only vendor, family, models, name and flops_per_cycle");
}

static bool take_weight(struct event *event, const char *word, struct error *error)
{
    int64_t millionths;

    if (event->weight != 0)
        return error_set(error, "'%s' is a second weight", word);
    if (!number_parse(word + (*word == '-'), 6, &millionths) || millionths == 0)
        return error_set(error, "'%s' is not a weight like 4, 0.5 or -256", word);
    event->weight = (double)millionths / (*word == '-' ? -1e6 : 1e6);
    return true;
}

static bool take_word(struct event *event, const char *word, struct error *error)
{
    for (const struct tag *tag = tags; tag < tags + COUNT_OF(tags); tag++) {
        if (tag->role != event->role || strcasecmp(word, tag->word) != 0)
            continue;
        if ((tag->specifies & ~event->unspecified) != 0)
            return error_set(error, "'%s' contradicts or repeats an earlier word", word);
        event->parts |= tag->parts;
        event->unspecified &= ~tag->specifies;
        return true;
    }
    if (word[strspn(word, "0123456789.,-")] == '\0')
        return take_weight(event, word, error);
    return error_set(error, "'%s' is neither a weight nor a word for %s; see gridlog-events(5)",
                     word, role_names[event->role]);
}

static bool parse_event(struct event *event, char *words, struct error *error)
{
    char *rest;
    const char *name = strtok_r(words, BLANKS, &rest);

    if (name == NULL || strlen(name) >= sizeof event->name)
        return error_set(error, "it needs an event, of at most %zu bytes", sizeof event->name - 1);
    memcpy(event->name, name, strlen(name));
    for (const struct tag *tag = tags; tag < tags + COUNT_OF(tags); tag++)
        event->unspecified |= tag->role == event->role ? tag->specifies : 0;
    for (const char *word; (word = strtok_r(NULL, BLANKS, &rest)) != NULL;) {
        if (!take_word(event, word, error))
            return false;
    }
    return true;
}

static bool take_event(struct event_set *set, const struct ini_entry *entry, struct error *error)
{
    struct event *event = &set->events[set->count];
    const bool is_full = strcasecmp(entry->section, FULL) == 0;
    enum quantity role = 0;

    while (role <= ROLE_MEMORY && strcasecmp(entry->key, role_names[role]) != 0)
        role++;
    if (role > ROLE_MEMORY)
        return error_set(error,
                         "[%s] has only cycles, instructions, flops, cache_misses, "
                         "branch_misses and memory",
                         is_full ? FULL : "events");
    if (set->count == SET_MOST_EVENTS)
        return error_set(error, "a set has at most %d events", SET_MOST_EVENTS);
    event->role = role;
    event->line = entry->line;
    event->is_full = is_full;

    char *words = memory_copy_text(entry->value);
    const bool is_parsed = parse_event(event, words, error);
    free(words);
    if (!is_parsed)
        return false;
    for (const struct event *other = set->events; other < event; other++) {
        if (other->role == role && other->is_full == is_full &&
            strcasecmp(other->name, event->name) == 0)
            return error_set(error, "line %d already counts this event", other->line);
    }
    set->count++;
    return true;
}

static bool take_entry(void *context, const struct ini_entry *entry, struct error *error)
{
    struct parse *parse = context;

    for (const char *each = entry->value; *each != '\0'; each++) {
        if (!isascii((unsigned char)*each))
            return error_set(error, "it has a character outside ASCII, such as a no-break space");
    }
    if (strcasecmp(entry->section, "cpu") == 0)
        return take_cpu_key(parse, entry, error);
    if (strcasecmp(entry->section, "events") == 0 || strcasecmp(entry->section, FULL) == 0)
        return take_event(parse->set, entry, error);
    return error_set(error, "it must be under [cpu], [events] or [full]");
}

/* In the full set, the events under [full] replace those of their roles. */
static void select_events(struct event_set *set, bool is_full)
{
    unsigned replaced = 0;
    size_t kept = 0;

    for (size_t i = 0; is_full && i < set->count; i++)
        replaced |= set->events[i].is_full ? BIT(set->events[i].role) : 0;
    for (size_t i = 0; i < set->count; i++) {
        if (set->events[i].is_full == ((replaced & BIT(set->events[i].role)) != 0))
            set->events[kept++] = set->events[i];
    }
    set->count = kept;
}

struct search {
    struct event_set *set;
    const char *name;
    const struct cpu_identity *cpu;
    bool is_full;
    bool is_found;
};

/* Reads the file at the path, or else the text, if it may be the set that is sought. */
static bool try_set(struct search *search, const char *name, const char *path, const char *text,
                    struct error *error)
{
    struct parse parse = {.set = search->set, .cpu = search->cpu};

    if (search->is_found || (*search->name != '\0' && strcasecmp(name, search->name) != 0))
        return true;
    memset(parse.set, 0, sizeof *parse.set);
    parse.set->flops_per_cycle = ABSENT;
    snprintf(parse.set->name, sizeof parse.set->name, "%s%s", name,
             search->is_full ? "-" FULL : "");
    snprintf(parse.set->path, sizeof parse.set->path, "%s", path);

    FILE *file = text != NULL ? fmemopen((char *)text, strlen(text), "r") : fopen(path, "re");
    if (file == NULL)
        return error_set(error, "cannot read %s: %s", path, strerror(errno));

    const bool is_read =
        ini_read(file, path, &(struct ini_handlers){.take = take_entry}, &parse, error);
    fclose(file);
    select_events(parse.set, search->is_full);
    if (is_read && parse.set->count == 0)
        return error_set(error, "%s has no event under [events]", path);
    search->is_found = *search->name != '\0' || (parse.names_vendor && !parse.differs);
    return is_read;
}

static int is_set_file(const struct dirent *entry)
{
    const char *suffix = strrchr(entry->d_name, '.');

    return *entry->d_name != '.' && suffix != NULL && strcasecmp(suffix, SUFFIX) == 0;
}

static bool try_folder(struct search *search, const char *folder, struct error *error)
{
    struct dirent **entries;
    const int count = scandir(folder, &entries, is_set_file, alphasort);
    bool is_sound = true;

    if (count < 0)
        return (errno == ENOENT && strcmp(folder, DEFAULT_FOLDER) == 0) ||
               error_set(error, "cannot list %s: %s", folder, strerror(errno));
    for (int i = 0; i < count; i++) {
        char *path = memory_printf("%s/%s", folder, entries[i]->d_name);

        *strrchr(entries[i]->d_name, '.') = '\0';
        is_sound = is_sound && try_set(search, entries[i]->d_name, path, NULL, error);
        free(path);
        free(entries[i]);
    }
    free(entries);
    return is_sound;
}

static bool try_all(struct search *search, const char *folder, struct error *error)
{
    if (folder != NULL && !try_folder(search, *folder != '\0' ? folder : DEFAULT_FOLDER, error))
        return false;
    for (const struct shipped_set *each = shipped_sets; each->name != NULL; each++) {
        char path[NAME_MAX];

        snprintf(path, sizeof path, "the shipped %s" SUFFIX, each->name);
        if (!try_set(search, each->name, path, each->text, error))
            return false;
    }
    return true;
}

/* Whether the name is "full" or "NAME-full". `base` is then "" or NAME. */
static bool split_full(const char *name, char *base, size_t size)
{
    const char *dash = strrchr(name, '-');

    snprintf(base, size, "%.*s", dash != NULL ? (int)(dash - name) : 0, name);
    return strcasecmp(dash != NULL ? dash + 1 : name, FULL) == 0;
}

bool event_set_choose(struct event_set *set, const char *name, const char *folder,
                      const struct cpu_identity *cpu, struct error *error)
{
    struct search search = {.set = set, .name = name, .cpu = cpu};
    char base[NAME_MAX + 1];

    if (!try_all(&search, folder, error))
        return false;
    if (!search.is_found && split_full(name, base, sizeof base)) {
        search.name = base;
        search.is_full = true;
        if (!try_all(&search, folder, error))
            return false;
    }
    if (!search.is_found && *search.name == '\0') {
        search.name = GENERIC_SET;
        if (!try_all(&search, folder, error))
            return false;
    }
    return search.is_found ||
           error_set(error, "no event set '%s' is shipped or in event_dir; see gridlog-events(5)",
                     name);
}
