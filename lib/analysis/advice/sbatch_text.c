/* Reads and writes the values of sbatch's options. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "lib/analysis/advice/sbatch.h"
#include "lib/base/hostlist.h"
#include "lib/base/text.h"

#define DIGITS "0123456789"
#define GREATEST_NUMBER 4294967295.0

const char *const sbatch_names[SBATCH_NAME_COUNT] = {
    [SBATCH_NODES] = "nodes",
    [SBATCH_NODELIST] = "nodelist",
    [SBATCH_NTASKS] = "ntasks",
    [SBATCH_NTASKS_PER_NODE] = "ntasks-per-node",
    [SBATCH_NTASKS_PER_GPU] = "ntasks-per-gpu",
    [SBATCH_CPUS_PER_TASK] = "cpus-per-task",
    [SBATCH_CPUS_PER_GPU] = "cpus-per-gpu",
    [SBATCH_MINCPUS] = "mincpus",
    [SBATCH_EXCLUSIVE] = "exclusive",
    [SBATCH_GRES] = "gres",
    [SBATCH_GPUS] = "gpus",
    [SBATCH_GPUS_PER_NODE] = "gpus-per-node",
    [SBATCH_GPUS_PER_TASK] = "gpus-per-task",
    [SBATCH_MEM] = "mem",
    [SBATCH_MEM_PER_CPU] = "mem-per-cpu",
    [SBATCH_MEM_PER_GPU] = "mem-per-gpu",
    [SBATCH_TIME] = "time",
    [SBATCH_TIME_MIN] = "time-min",
    [SBATCH_SIGNAL] = "signal",
    [SBATCH_EXCLUDE] = "exclude",
    [SBATCH_PARTITION] = "partition",
};

/* Options that fix the layout: always, or where their value has this in it. */
static const struct placing {
    const char *name;
    const char *part;
} placings[] = {
    {"constraint", "*"},       {"cores-per-socket", ""}, {"distribution", "arbitrary"},
    {"distribution", "plane"}, {"extra-node-info", ""},  {"gpu-bind", "_gpu:"},
    {"gpus-per-socket", ""},   {"nodefile", ""},         {"ntasks-per-socket", ""},
    {"ntasks-per-tres", ""},   {"overcommit", ""},       {"segment", ""},
    {"sockets-per-node", ""},  {"tres-per-task", ""},
};

static bool is_named(const char *option, const char *name)
{
    const size_t length = strcspn(option, "=?/");

    return strlen(name) == length && strncmp(option, name, length) == 0;
}

static int find_name(const char *option)
{
    for (int name = 0; name < SBATCH_NAME_COUNT; name++) {
        if (is_named(option, sbatch_names[name]))
            return name;
    }
    return -1;
}

bool sbatch_matters(const char *name)
{
    for (size_t i = 0; i < COUNT_OF(placings); i++) {
        if (is_named(name, placings[i].name))
            return true;
    }
    return find_name(name) >= 0;
}

bool sbatch_lists(const char *list, const char *name)
{
    for (size_t length; *list != '\0'; list += length + (list[length] == ',')) {
        length = strcspn(list, ",");
        if (length == strlen(name) && strncmp(list, name, length) == 0)
            return true;
    }
    return false;
}

/* Moves past the digits. NAN if there are none, or too many. */
static double take_number(const char **text)
{
    const size_t length = strspn(*text, DIGITS);
    double number = length > 0 ? 0 : NAN;

    for (size_t i = 0; i < length; i++)
        number = 10 * number + *(*text)++ - '0';
    return number <= GREATEST_NUMBER ? number : NAN;
}

static double read_count(const char *text)
{
    const double count = take_number(&text);

    return *text == '\0' ? count : strcasecmp(text, "k") == 0 ? 1024 * count : NAN;
}

/* A count, a range, or a list of those with steps. */
static double read_nodes(const char *text, double *most)
{
    double least = *most = take_number(&text);

    while (*text != '\0' && !isnan(least)) {
        const char mark = *text++;
        const double next = mark == 'k' || mark == 'K' ? 1024 * *most : take_number(&text);

        least = isnan(next) || strchr("-,:kK", mark) == NULL ? NAN : least;
        if (mark != ':')
            *most = fmax(*most, next);
        if (mark == ',')
            least = next < least ? next : least;
    }
    return least;
}

static double read_mebibytes(const char *text)
{
    static const char units[] = "KMGT";
    const double number = take_number(&text);
    const char *unit = *text == '\0' ? &units[1] : strchr(units, *text & ~0x20);

    if (unit == NULL || *unit == '\0' ||
        (*text != '\0' && text[1] != '\0' && strcasecmp(text + 1, "B") != 0 &&
         strcasecmp(text + 1, "iB") != 0))
        return NAN;
    return number == 0 ? INFINITY : ceil(number * pow(1024, (double)(unit - units) - 1));
}

/* M, M:S, H:M:S, D-H, D-H:M or D-H:M:S. */
static double read_minutes(const char *text)
{
    const bool has_days = strchr(text, '-') != NULL;
    double parts[3] = {0};
    double days = 0;
    size_t count = 0;

    if (strcmp(text, "-1") == 0 || strcasecmp(text, "infinite") == 0 ||
        strcasecmp(text, "unlimited") == 0)
        return INFINITY;
    if (has_days && (days = take_number(&text), *text++ != '-'))
        return NAN;
    do
        parts[count++] = take_number(&text);
    while (count < COUNT_OF(parts) && *text == ':' && text++ != NULL);

    const double minutes = has_days || count == 3
                               ? 1440 * days + 60 * parts[0] + parts[1] + parts[2] / 60
                               : parts[0] + parts[1] / 60;
    return *text != '\0' ? NAN : minutes == 0 ? INFINITY : ceil(minutes);
}

/* One item of a list of GPUs: gpu[:TYPE][:COUNT] in --gres, else [TYPE:]COUNT. */
struct gpu_item {
    const char *type;
    size_t type_length;
    const char *count; /* where it is, or would be added; NULL if there is no such item */
    const char *end;
    bool is_alone;
};

static struct gpu_item find_gpus(const char *list, bool is_gres)
{
    struct gpu_item found = {0};

    for (const char *item = list, *end; *item != '\0'; item = end + (*end == ',')) {
        end = item + strcspn(item, ",");
        if (is_gres) {
            if (strncmp(item, "gres/", 5) == 0 || strncmp(item, "gres:", 5) == 0)
                item += 5;
            if (strncmp(item, "gpu", 3) != 0 || strchr(":=,", item[3]) == NULL)
                continue;
            item += 3 + (item + 3 < end);
        }

        const char *count = end;
        while (count > item && strchr(DIGITS, count[-1]) != NULL)
            count--;
        if (count > item && strchr(":=", count[-1]) == NULL)
            count = end;
        found = (struct gpu_item){item, (size_t)(count - item) - (count > item && count < end),
                                  count, end, found.count == NULL};
    }
    return found;
}

static double read_gpus(struct sbatch_request *request, enum sbatch_name name, const char *text)
{
    struct gpu_item item = find_gpus(text, name == SBATCH_GRES);

    if (item.count == NULL)
        return name == SBATCH_GRES ? 0 : NAN;
    if (!item.is_alone)
        request->fixed_by = sbatch_names[name];
    if (item.type_length > 0)
        snprintf(request->gpu_type, sizeof request->gpu_type, "%.*s", (int)item.type_length,
                 item.type);
    return item.count < item.end ? take_number(&item.count) : 1;
}

static double read_nodelist(struct sbatch_request *request, const char *text)
{
    struct error ignored;
    const int64_t count = strchr(text, '/') == NULL ? hostlist_count(text, &ignored) : ABSENT;

    if (count == ABSENT)
        request->fixed_by = sbatch_names[SBATCH_NODELIST];
    return (double)number_max(count, 0);
}

static double read_value(struct sbatch_request *request, enum sbatch_name name, const char *text)
{
    switch (name) {
    case SBATCH_NODES:
        return read_nodes(text, &request->most_nodes);
    case SBATCH_NODELIST:
        return read_nodelist(request, text);
    case SBATCH_EXCLUSIVE: /* =user, =mcs and =topo hold no more than was asked for */
        return *text == '\0' || strcasecmp(text, "exclusive") == 0;
    case SBATCH_GRES:
    case SBATCH_GPUS:
    case SBATCH_GPUS_PER_NODE:
    case SBATCH_GPUS_PER_TASK:
        return read_gpus(request, name, text);
    case SBATCH_MEM:
    case SBATCH_MEM_PER_CPU:
    case SBATCH_MEM_PER_GPU:
        return read_mebibytes(text);
    case SBATCH_TIME:
    case SBATCH_TIME_MIN:
        return read_minutes(text);
    case SBATCH_SIGNAL: /* Slurm may send it a minute sooner still */
        return 1 + ceil((strchr(text, '@') != NULL ? read_count(strchr(text, '@') + 1) : 60) / 60);
    case SBATCH_EXCLUDE:
    case SBATCH_PARTITION:
        return 0;
    default:
        return read_count(text);
    }
}

bool sbatch_read_option(struct sbatch_request *request, const char *option, struct error *error)
{
    const char *text = option + strcspn(option, "=") + (strchr(option, '=') != NULL);
    const int name = find_name(option);

    for (size_t i = 0; i < COUNT_OF(placings); i++) {
        if (is_named(option, placings[i].name) && strcasestr(text, placings[i].part) != NULL)
            request->fixed_by = placings[i].name;
    }
    if (name < 0)
        return true;
    request->text[name] = text;
    request->value[name] = read_value(request, name, text);
    return !isnan(request->value[name]) ||
           error_set(error, "'%.80s' is not a value of --%s; see sbatch(1)%s", text,
                     sbatch_names[name],
                     strchr(text, '$') != NULL ? ". #SBATCH lines take no variables" : "");
}

static char *write_gpus(const struct sbatch_request *request, enum sbatch_name name)
{
    const char *text = text_or_empty(request->text[name]);
    const struct gpu_item item = find_gpus(text, name == SBATCH_GRES);
    const char *type = request->gpu_type;

    if (item.count == NULL)
        return memory_printf("%s%s%s%.0f", name == SBATCH_GRES ? "gpu:" : "", type,
                             *type != '\0' ? ":" : "", request->value[name]);
    return memory_printf("%.*s%s%.0f%s", (int)(item.count - text), text,
                         item.count == item.end ? ":" : "", request->value[name], item.end);
}

struct first_hosts {
    VECTOR(const char *) names;
    size_t most;
};

static void keep_first(void *context, const char *name)
{
    struct first_hosts *hosts = context;

    if (hosts->names.count < hosts->most)
        VECTOR_PUSH(&hosts->names, memory_copy_text(name));
}

/* The batch script runs on the first. */
static char *write_first_hosts(const char *list, double count)
{
    struct first_hosts hosts = {.most = (size_t)count};
    struct error ignored;
    char *first = hostlist_expand(list, keep_first, &hosts, &ignored)
                      ? hostlist_compress(hosts.names.items, hosts.names.count)
                      : memory_copy_text(list);

    for (size_t i = 0; i < hosts.names.count; i++)
        free((void *)hosts.names.items[i]);
    free((void *)hosts.names.items);
    return first;
}

char *sbatch_write_value(const struct sbatch_request *request, enum sbatch_name name)
{
    const double value = request->value[name];
    const bool has_days = strchr(text_or_empty(request->text[name]), '-') != NULL && value >= 1440;

    switch (name) {
    case SBATCH_NODELIST:
        return write_first_hosts(request->text[name], value);
    case SBATCH_GRES:
    case SBATCH_GPUS:
    case SBATCH_GPUS_PER_NODE:
    case SBATCH_GPUS_PER_TASK:
        return write_gpus(request, name);
    case SBATCH_MEM:
    case SBATCH_MEM_PER_CPU:
    case SBATCH_MEM_PER_GPU:
        return fmod(value, 1024) == 0 ? memory_printf("%.0fG", value / 1024)
                                      : memory_printf("%.0fM", value);
    case SBATCH_TIME:
        if (has_days)
            return memory_printf("%.0f-%02.0f:%02.0f:00", floor(value / 1440),
                                 floor(fmod(value, 1440) / 60), fmod(value, 60));
        return memory_printf("%02.0f:%02.0f:00", floor(value / 60), fmod(value, 60));
    default:
        return memory_printf("%.0f", value);
    }
}
