#include "collector/perf/pmu.h"

#include <ctype.h>
#include <dirent.h>
#include <errno.h>
#include <fnmatch.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "collector/sampler/sample.h"
#include "collector/sampler/scan.h"

#define TERMS_SIZE 256

struct pmu {
    const struct reader *reader;
    const char *name;
};

static bool peek(const struct pmu *pmu, char *text, size_t size, const char *folder,
                 const char *file)
{
    const bool is_read =
        reader_peek(pmu->reader, text, size, PMU_FOLDER "/%s/%s%s", pmu->name, folder, file);

    text[strcspn(text, "\n")] = '\0';
    return is_read;
}

/* A format is like `config:0-7,32-35`: the value's bits fill those places, the lowest first. */
static bool set_term(const struct pmu *pmu, const char *term, uint64_t value,
                     struct encoding *encoding, struct error *error)
{
    static const char *const words[] = {"config:", "config1:", "config2:"};
    char format[64];
    const char *places = format;
    size_t word = 0;

    if (!peek(pmu, format, sizeof format, "format/", term))
        return error_set(error, "%s has no event or term '%s'", pmu->name, term);
    while (word < COUNT_OF(words) && !scan_prefix(&places, words[word]))
        word++;
    if (word == COUNT_OF(words))
        return error_set(error, "the format of %s of %s is not understood", term, pmu->name);
    for (int64_t bit, last; scan_range(&places, &bit, &last);) {
        for (; bit <= last && bit < 64; bit++, value >>= 1)
            encoding->config[word] |= (value & 1) << bit;
    }
    return value == 0 ||
           error_set(error, "the value of %s is too great for %s (%s)", term, pmu->name, format);
}

static bool set_terms(const struct pmu *pmu, char *terms, struct encoding *encoding,
                      struct error *error)
{
    for (char *term; (term = strsep(&terms, ",")) != NULL;) {
        char *equals = strchr(term, '=');
        const char *digits = equals != NULL ? equals + 1 : "1";
        char *end;
        const uint64_t value = strtoull(digits, &end, strncasecmp(digits, "0x", 2) == 0 ? 16 : 10);

        if (*term == '\0' || !isdigit((unsigned char)*digits) || *end != '\0')
            return error_set(error, "'%s' is not a term like umask=0x0c", term);
        if (equals != NULL)
            *equals = '\0';
        if (!set_term(pmu, term, value, encoding, error))
            return false;
    }
    return true;
}

/* The bytes of one count, where sysfs says so. Else 0. */
static double stated_weight(const struct pmu *pmu, const char *alias)
{
    char file[TERMS_SIZE + sizeof ".scale"];
    char unit[16];
    char scale[64];

    snprintf(file, sizeof file, "%s.unit", alias);
    peek(pmu, unit, sizeof unit, "events/", file);
    snprintf(file, sizeof file, "%s.scale", alias);
    peek(pmu, scale, sizeof scale, "events/", file);
    return strcmp(unit, "MiB") == 0 ? strtod(scale, NULL) * 1024 * 1024 : 0;
}

static bool add_codes(const struct pmu *pmu, struct event_code code, event_code_list *codes,
                      struct error *error)
{
    char mask[1024];
    const char *cursor = mask;
    const size_t before = codes->count;

    if (!peek(pmu, mask, sizeof mask, "", "cpumask")) {
        VECTOR_PUSH(codes, code);
        return true;
    }
    if (code.event->role != ROLE_MEMORY)
        return error_set(error, "%s counts for a whole socket, which suits only memory", pmu->name);
    for (int64_t cpu, last; scan_range(&cursor, &cpu, &last);) {
        for (; cpu <= last && cpu < MAX_CPUS; cpu++) {
            code.cpu = (int)cpu;
            VECTOR_PUSH(codes, code);
        }
    }
    return codes->count > before || error_set(error, "%s has no CPU in its cpumask", pmu->name);
}

static bool encode_on(const struct pmu *pmu, const struct event *event, const char *asked,
                      event_code_list *codes, struct error *error)
{
    struct event_code code = {.event = event, .weight = event->weight, .cpu = EVERY_CPU};
    char terms[TERMS_SIZE];
    int64_t type;

    if (!peek(pmu, terms, sizeof terms, "", "type") || !number_parse(terms, 0, &type))
        return error_set(error, "cannot read the type of %s", pmu->name);
    code.encoding.type = (uint64_t)type;
    if (!peek(pmu, terms, sizeof terms, "events/", asked))
        snprintf(terms, sizeof terms, "%s", asked);
    else if (code.weight == 0)
        code.weight = stated_weight(pmu, asked);
    return set_terms(pmu, terms, &code.encoding, error) && add_codes(pmu, code, codes, error);
}

/* Encodes each of the PMU's named events that matches. Their .scale and .unit files do not. */
static bool encode_matches(const struct pmu *pmu, const struct event *event, const char *pattern,
                           event_code_list *codes, struct error *error)
{
    char path[PATH_MAX];
    DIR *folder = opendir(reader_path(pmu->reader, path, PMU_FOLDER "/%s/events", pmu->name));
    const size_t before = codes->count;
    bool is_sound = true;

    for (const struct dirent *entry;
         folder != NULL && is_sound && (entry = readdir(folder)) != NULL;) {
        if (strchr(entry->d_name, '.') == NULL && fnmatch(pattern, entry->d_name, 0) == 0)
            is_sound = encode_on(pmu, event, entry->d_name, codes, error);
    }
    if (folder != NULL)
        closedir(folder);
    return is_sound && (codes->count > before ||
                        error_set(error, "%s has no event like '%s'", pmu->name, pattern));
}

bool pmu_encode(const struct reader *reader, const struct event *event, event_code_list *codes,
                struct error *error)
{
    char name[EVENT_NAME_SIZE];
    char path[PATH_MAX];
    char *rest = memcpy(name, event->name, sizeof name);
    const char *pattern = strsep(&rest, "/");
    const char *terms = strsep(&rest, "/");
    const size_t before = codes->count;
    bool is_sound = true;

    if (rest == NULL || *rest != '\0' || *terms == '\0')
        return error_set(error, "it is not like PMU/NAME/ or PMU/event=0x04,umask=0x03/");

    DIR *folder = opendir(reader_path(reader, path, PMU_FOLDER));
    if (folder == NULL)
        return error_set(error, "cannot list %s: %s", path, strerror(errno));
    for (const struct dirent *entry; is_sound && (entry = readdir(folder)) != NULL;) {
        const struct pmu pmu = {reader, entry->d_name};

        if (fnmatch(pattern, pmu.name, FNM_PERIOD) != 0)
            continue;
        is_sound = strpbrk(terms, "*?[") != NULL ? encode_matches(&pmu, event, terms, codes, error)
                                                 : encode_on(&pmu, event, terms, codes, error);
    }
    closedir(folder);
    return is_sound && (codes->count > before ||
                        error_set(error, "the kernel has no PMU %s in %s", pattern, path));
}
